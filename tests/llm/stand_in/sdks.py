"""One way to ask a model through each official SDK, whole or streamed."""

import json
from typing import Any, NamedTuple

import anthropic
import openai

TOOL = {
    "name": "search",
    "parameters": {"type": "object", "properties": {"query": {"type": "string"}}},
}


class Said(NamedTuple):
    text: str = ""
    reasoning: str = ""
    arguments: Any = None
    is_cut_off: bool = False


def chat(url, prompt, stream, tools=(), limit=900):
    asked = {"model": "m", "messages": [{"role": "user", "content": prompt}], "max_tokens": limit}
    asked["tools"] = [{"type": "function", "function": each} for each in tools]
    with openai.OpenAI(base_url=url, api_key="none", max_retries=0) as client:
        reply = client.chat.completions.create(**asked, stream=stream)
        choices = [each.choices[0] for each in (reply if stream else [reply])]
    parts = [each.delta if stream else each.message for each in choices]
    arguments = "".join(call.function.arguments for e in parts for call in e.tool_calls or ())
    return Said(
        "".join(each.content or "" for each in parts),
        "".join(getattr(each, "reasoning_content", "") for each in parts),
        json.loads(arguments or "null"),
        choices[-1].finish_reason == "length",
    )


def responses(url, prompt, stream, tools=(), limit=900):
    asked = {"model": "m", "input": prompt, "max_output_tokens": limit}
    asked["tools"] = [{"type": "function", **each} for each in tools]
    strict = {"max_retries": 0, "_strict_response_validation": True}
    with openai.OpenAI(base_url=url, api_key="none", **strict) as client:
        if stream:
            with client.responses.stream(**asked) as events:
                *earlier, last = events
            reply = last.response
        else:
            reply = client.responses.create(**asked)
    (item,) = reply.output
    reasoning = "".join(each.text for each in getattr(item, "summary", ()))
    arguments = getattr(item, "arguments", "")
    if stream:
        deltas = "".join(each.delta for each in earlier if each.type.endswith(".delta"))
        assert deltas == reply.output_text + reasoning + arguments
    is_cut_off = reply.status == "incomplete"
    return Said(reply.output_text, reasoning, json.loads(arguments or "null"), is_cut_off)


def messages(url, prompt, stream, tools=(), limit=900):
    asked = {"model": "m", "messages": [{"role": "user", "content": prompt}], "max_tokens": limit}
    asked["tools"] = [{"name": e["name"], "input_schema": e["parameters"]} for e in tools]
    with anthropic.Anthropic(base_url=url, api_key="none", max_retries=0) as client:
        if stream:
            with client.messages.stream(**asked) as events:
                reply = events.get_final_message()
        else:
            reply = client.messages.create(**asked)
    block = reply.content[0].model_dump()
    is_cut_off = reply.stop_reason == "max_tokens"
    return Said(block.get("text", ""), block.get("thinking", ""), block.get("input"), is_cut_off)


def gemini_client(url):
    from google import genai  # it takes seconds

    return genai.Client(vertexai=False, api_key="none", http_options={"base_url": url})


def gemini(url, prompt, stream, tools=(), limit=900):
    offered = [{"function_declarations": [each]} for each in tools]
    config = {"max_output_tokens": limit, "tools": offered or None}
    with gemini_client(url) as client:
        ask = client.models.generate_content_stream if stream else client.models.generate_content
        reply = ask(model="m", contents=prompt, config=config)
        candidates = [each.candidates[0] for each in (reply if stream else [reply])]
    parts = [part for each in candidates for part in each.content.parts]
    return Said(
        "".join(each.text or "" for each in parts if not each.thought),
        "".join(each.text for each in parts if each.thought),
        next((each.function_call.args for each in parts if each.function_call), None),
        candidates[-1].finish_reason == "MAX_TOKENS",
    )


SDKS = (chat, responses, messages, gemini)
