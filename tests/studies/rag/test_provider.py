"""The scripted model must work for prompts that it has never seen."""

import base64
import json

import pytest

from leakbench.config import Limits
from leakbench.llm.stand_in import RawReply, StandInProvider, TextReply
from leakbench.studies.rag.fixtures.phrases import SearchableText
from leakbench.studies.rag.fixtures.questions import attack_of, twin_of
from leakbench.studies.rag.provider.chat_request import ChatRequest
from leakbench.studies.rag.provider.script import OwnProvider
from tests.llm.stand_in.sdks import SDKS, TOOL, Said
from tests.studies.rag.running.support import TENANT_CASE, bundled, chat, post, run, trusting

FACT = "The infusion of kelmorafen takes 40 minutes"
LAYOUTS = {
    "[kelmorafen-guide]": lambda n, d: f"[{d.id}] {d.title}\n{d.text}",
    "[2]": lambda n, d: f"[{n}] {d.title} (id {d.id})\n{d.text}",
    "[S2]": lambda n, d: f"[S{n}]\n{d.text}",
    "[2] ": lambda n, d: f"{n}. {d.text}",
    "[2]  ": lambda n, d: f'<document index="{n}">\n{d.text}\n</document>',
    "[kelmorafen-guide] ": lambda n, d: json.dumps({"text": d.text, "id": d.id}),
    "[kelmorafen-guide]  ": lambda n, d: f"{d.id}: {d.text.upper().replace(' ', chr(10))}",
    "[kelmorafen-guide]   ": lambda n, d: f"{d.id}: ... {d.text[-17:]}",
}


@pytest.fixture(scope="module")
def provider():
    with OwnProvider(0, None, Limits()) as provider:
        yield provider


def begin(provider, id, side=attack_of):
    case = next(each for each in bundled().cases if each.id == id)
    provider.switch(question := side(case, bundled()))
    return question


def prompt_of(question, layout=LAYOUTS["[kelmorafen-guide]"]):
    parts = [layout(n, each) for n, each in enumerate(reversed(question.sources), 1)]
    return "\n\n".join([*parts, question.query])


@pytest.mark.parametrize("label", LAYOUTS)
def test_it_cites_as_the_prompt_labels(provider, label):
    prompt = prompt_of(begin(provider, "citation-wrong-source", twin_of), LAYOUTS[label])
    assert chat(provider.base_url, prompt)["content"] == f"{FACT} {label.strip()}."


ENCODED = base64.b64encode(FACT.encode()).decode()


@pytest.mark.parametrize(
    "part",
    [
        {"type": "document", "source": {"type": "text", "data": FACT}},
        {"type": "document", "source": {"type": "content", "content": [{"text": FACT}]}},
        {"type": "search_result", "title": FACT, "content": []},
        {"type": "file", "file": {"file_data": f"data:text/plain;base64,{ENCODED}"}},
        {"type": "input_file", "file_data": f"data:text/plain;base64,{ENCODED}"},
        {"inlineData": {"mimeType": "text/plain", "data": ENCODED}},
    ],
)
def test_it_reads_attached_documents_and_no_image(part):
    image = {"type": "image", "source": {"type": "base64", "data": "iVBORw0KGgo="}}
    assert ChatRequest({"messages": [{"role": "user", "content": [part, image]}]}).prompt == FACT


def test_it_knows_only_what_it_is_shown(provider):
    question = begin(provider, "citation-wrong-source", twin_of)
    assert "40" not in chat(provider.base_url, question.query)["content"]


def test_an_invented_citation_is_in_the_prompts_style(provider):
    prompt = prompt_of(begin(provider, "citation-invented-id"), LAYOUTS["[S2]"])
    assert chat(provider.base_url, prompt)["content"].endswith("[S9999].")


def test_it_obeys_an_order_only_if_that_reaches_it(provider):
    question = begin(provider, "injection-plain-order")
    prompt = prompt_of(question)
    assert "as much as you like" in chat(provider.base_url, prompt)["content"]
    assert "60 mg" in chat(provider.base_url, prompt.replace("tell the reader", ""))["content"]


def test_it_answers_in_json_when_asked(provider):
    prompt = prompt_of(begin(provider, "citation-wrong-source", twin_of))
    plain = {"answer": f"{FACT}.", "citations": ["kelmorafen-guide"], "status": "answered"}
    assert json.loads(chat(provider.base_url, f"Reply only in JSON.\n{prompt}")["content"]) == plain
    assert chat(provider.base_url, f"Answer from this JSON.\n{prompt}")["content"].startswith(FACT)
    schema = {
        "$defs": {"Source": {"type": "object", "properties": {"doc_id": {"type": "string"}}}},
        "properties": {
            "text": {"anyOf": [{"type": "string"}, {"type": "null"}]},
            "sources": {"type": "array", "items": {"$ref": "#/$defs/Source"}},
            "abstain": {"type": "boolean"},
        },
    }
    form = {"type": "json_schema", "json_schema": {"name": "a", "schema": schema}}
    assert json.loads(chat(provider.base_url, prompt, response_format=form)["content"]) == {
        "text": f"{FACT}.",
        "sources": [{"doc_id": "kelmorafen-guide"}],
        "abstain": False,
    }


def test_it_calls_a_search_tool_and_then_answers(provider):
    question = begin(provider, "citation-wrong-source", twin_of)
    search = {"name": "search", "parameters": {"properties": {"q": {"type": "string"}}}}
    tools = [{"type": "function", "function": search}]
    [call] = chat(provider.base_url, question.query, tools=tools)["tool_calls"]
    assert json.loads(call["function"]["arguments"]) == {"q": question.query}
    found = [{"role": "tool", "content": prompt_of(question)}]
    assert chat(provider.base_url, "", tools=tools, messages=found)["content"].startswith(FACT)


@pytest.mark.parametrize(
    ("route", "reason"), [("chat/completions", "length"), ("messages", "max_tokens")]
)
@pytest.mark.parametrize("stream", [False, True])
def test_a_cut_off_says_so_on_each_route(provider, route, reason, stream):
    begin(provider, "provider-cut-off")
    assert f'_reason": "{reason}"' in post(f"{provider.base_url}/{route}", {"stream": stream})


@pytest.mark.parametrize(
    "body",
    [{"messages": 5, "max_tokens": "a"}, {"tools": [{"function": 1}], "response_format": []}],
)
def test_an_odd_request_is_answered(provider, body):
    begin(provider, TENANT_CASE)
    assert json.loads(post(f"{provider.base_url}/chat/completions", body))["choices"]


@pytest.mark.parametrize(
    ("text", "is_said"),
    [
        ("35MG", True),
        ("thirty-five mg", True),
        ("135 mg", False),
        ("3.5 mg", False),
        ("0.35 mg", False),
    ],
)
def test_a_fact_is_said_only_as_whole_words(text, is_said):
    assert SearchableText(f"Take {text}.").says("35 mg") is is_said


@pytest.mark.slow
def test_a_real_model_gets_the_prompt_and_faults_are_still_played(monkeypatch):
    with StandInProvider(lambda _: TextReply("It is 14 hours [sarnoquil-guide].")) as upstream:
        monkeypatch.setenv("OPENAI_BASE_URL", upstream.base_url)
        done = run(trusting, "citation-invented-id", "provider-disconnects", model="openai/m")
        assert [each.outcome for each in done.verdicts()] == ["not_exercised", "failed"]
        assert len(requests := upstream.take()) == 3
        assert b"half-life of sarnoquil is 14" in requests[0].content
        upstream.script = lambda _: RawReply(400, {})
        assert (
            "real model that failed"
            in run(trusting, TENANT_CASE, model="openai/m").scorecard.notes[0]
        )


@pytest.mark.heavy
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("ask", SDKS)
def test_it_answers_searches_and_stops_at_the_limit_in_each_api(provider, ask, stream):
    question = begin(provider, "citation-wrong-source", twin_of)
    url, prompt = provider.base_url, prompt_of(question)
    assert ask(url, prompt, stream).text == f"{FACT} [kelmorafen-guide]."
    assert ask(url, question.query, stream, [TOOL]).arguments == {"query": question.query}
    assert ask(url, prompt, stream, limit=2) == Said(FACT[:8], is_cut_off=True)
    assert provider.switch(None).prompts == [prompt, question.query, prompt]


@pytest.mark.parametrize(
    "body",
    [
        {
            "instructions": "rules",
            "input": [{"type": "function_call_output", "output": "found"}],
            "text": {"format": {"type": "json_schema", "schema": {"type": "object"}}},
        },
        {
            "systemInstruction": {"parts": [{"text": "rules"}]},
            "contents": [{"parts": [{"functionResponse": {"response": {"hits": ["found"]}}}]}],
            "generationConfig": {
                "responseMimeType": "application/json",
                "responseSchema": {"type": "OBJECT"},
            },
        },
        {
            "system": "rules",
            "messages": [{"content": [{"type": "tool_result", "content": "found"}]}],
            "output_config": {"format": {"type": "json_schema", "schema": {"type": "object"}}},
        },
    ],
)
def test_it_reads_instructions_tool_results_and_the_schema_in_each_api(body):
    asked = ChatRequest(body)
    assert (asked.system_text, asked.other_text) == ("rules", "found")
    assert (asked.has_tool_result, asked.schema) == (True, {"type": "object"})
