"""A scripted model on loopback that speaks the OpenAI, Anthropic and Perplexity APIs.

    with provider(lambda request: f"Summary: {request.user}") as server:
        model = Model("openai/any", timeout=5, base_url=server.base_url("openai"))

The script gets a `Request`. It returns the reply's text, a dict to send as JSON text, a `Say` or a
`Fault`. To reach the server from the command line, call `server.use(monkeypatch)`.
"""

import json
import re
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from tests.targets.support import service, target

PROVIDERS = ("openai", "anthropic", "perplexity")


@dataclass
class Request:
    api: str
    system: str
    user: str
    schema: dict | None
    body: dict
    headers: Any
    path: str


@dataclass
class Say:
    """`usage` is the input and output tokens, or None to leave them out."""

    text: str
    cut_off: bool = False
    refused: bool = False
    usage: tuple[int, int] | None = (10, 5)


@dataclass
class Fault:
    """Any HTTP response. A body is JSON, bytes or a generator of bytes. Retries come at once."""

    status: int
    body: Any = field(default_factory=lambda: {"error": {"message": "a scripted fault"}})
    headers: dict = field(default_factory=lambda: {"retry-after-ms": "1"})


@dataclass
class Server:
    url: str
    requests: list[Request]

    def base_url(self, name):
        return f"{self.url}/v1" if name == "openai" else self.url

    def use(self, monkeypatch):
        """Point every provider here, with no key."""
        for name in PROVIDERS:
            monkeypatch.setenv(f"{name.upper()}_BASE_URL", self.base_url(name))
            monkeypatch.delenv(f"{name.upper()}_API_KEY", raising=False)


@contextmanager
def provider(script):
    requests = []

    def answer(posted):
        requests.append(request := _read(posted))
        reply = script(request)
        if isinstance(reply, Fault):
            return reply.status, reply.body, *reply.headers.items()
        if not isinstance(reply, Say):
            reply = Say(reply if isinstance(reply, str) else json.dumps(reply))
        body = {"anthropic": _message, "openai": _completion, "agent": _response}[request.api](
            reply
        )
        return 200, body, ("Content-Type", "application/json")

    with service(answer) as server:
        yield Server(server.url.removesuffix("/redact"), requests)


def findings(*values, type="NAME"):
    return {"identifiers": [{"value": value, "type": type} for value in values]}


def find_emails(request):
    return findings(*re.findall(r"\w+@[\w.]+\w", request.user), type="EMAIL")


@contextmanager
def llm_target(script=find_emails, name="openai", **options):
    """An `llm:` target that is not yet loaded. By default its model finds e-mail addresses."""
    with provider(script) as server:
        yield target(f"llm:{name}/scripted", base_url=server.base_url(name), **options)


def _read(posted):
    body = posted.body
    sent = body, posted.headers, posted.path
    schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
    if posted.path == "/v1/responses":
        return Request("agent", body["instructions"], body["input"], schema, *sent)
    user = body["messages"][-1]["content"]
    if posted.path.endswith("/messages"):
        schema = body.get("output_config", {}).get("format", {}).get("schema")
        return Request("anthropic", body["system"], user, schema, *sent)
    return Request("openai", body["messages"][0]["content"], user, schema, *sent)


def _response(say):
    block = {"type": "refusal"} if say.refused else {"type": "output_text", "text": say.text}
    output = [{"type": "search_results", "results": []}, {"type": "message", "content": [block]}]
    body = {"status": "incomplete" if say.cut_off else "completed", "output": output}
    if say.usage:
        body["usage"] = {"input_tokens": say.usage[0], "output_tokens": say.usage[1]}
    return body


def _completion(say):
    message = {"content": None, "refusal": say.text} if say.refused else {"content": say.text}
    body = {"choices": [{"message": message, "finish_reason": "length" if say.cut_off else "stop"}]}
    if say.usage:
        body["usage"] = {"prompt_tokens": say.usage[0], "completion_tokens": say.usage[1]}
    return body


def _message(say):
    reason = "refusal" if say.refused else "max_tokens" if say.cut_off else "end_turn"
    body = {"content": [{"type": "text", "text": say.text}], "stop_reason": reason}
    if say.usage:
        body["usage"] = {"input_tokens": say.usage[0], "output_tokens": say.usage[1]}
    return body
