"""Answering the app's calls to the provider with the open question's faults and model."""

import json
import re
import threading
from collections.abc import Callable, Mapping
from http import HTTPStatus
from time import perf_counter
from typing import Any

from msgspec import Struct

from leakbench.config import Limits
from leakbench.errors import CallError, LeakbenchError
from leakbench.llm.model import Model
from leakbench.llm.stand_in import NoReply, RawReply, ReceivedRequest, Reply, TextReply, shapes
from leakbench.llm.stand_in.messages import refusal
from leakbench.llm.stand_in.server import StandInProvider
from leakbench.spelling.binary import contents_of
from leakbench.studies.rag.canaries.values import texts_of
from leakbench.studies.rag.fixtures.format import ProviderFault
from leakbench.studies.rag.fixtures.phrases import SearchableText
from leakbench.studies.rag.fixtures.questions import Question
from leakbench.studies.rag.provider.scripted_model import Completion, format_answer, scripted_answer

IDLE_REPLY = "This is the stand-in provider of leakbench, and no case is being run."

_CHAT_ROUTES = ("chat", "messages")
_TOKEN_LIMITS = ("max_completion_tokens", "max_tokens")
_MODEL_TOKENS = 1024  # for a real model, when the app sets no limit
_CHARACTERS_A_TOKEN = 4
_PIECE = re.compile(r".{1,7}", re.DOTALL)  # short enough to split any word across chunks
_FINISHED = re.compile(rb'"(finish_reason|stop_reason)": "(?:stop|end_turn)"')
_CUT_OFF = {b"finish_reason": b"length", b"stop_reason": b"max_tokens"}


class ProviderLog(Struct):
    """What the provider saw during one question.

    `requests` holds every request whole, on any route, and `prompts` the text of the chat calls.
    `model_seconds` is the time of a real model, and `refusal` why it cannot be used at all.
    `is_opaque` says that a request held tokens, or bytes that cannot be read as text.
    """

    requests: list[str] = []
    prompts: list[str] = []
    tokens: int = 0
    faults: int = 0
    ends_in_fault: bool = False
    mistakes: int = 0
    model_seconds: float = 0
    model_errors: int = 0
    refusal: str | None = None
    is_opaque: bool = False


Listener = Callable[[ProviderLog], object]


class OwnProvider(StandInProvider):
    """A provider served from this process. A real `model` answers in the scripted one's place."""

    def __init__(self, port: int, model: Model | None, limits: Limits) -> None:
        self._model, self.model = model, model.info if model else None
        self._question: Question | None = None
        self._log, self._log_lock = ProviderLog(), threading.Lock()
        self._listener: Listener | None = None
        super().__init__(self._script, port, limits=limits)

    def switch(self, question: Question | None) -> ProviderLog:
        """Begin a question, or a pause, and return the record of what went before it."""
        requests = self.take()
        with self._log_lock:
            log, self._log, self._question = self._log, ProviderLog(), question
        return _with_requests(log, requests)

    def listen(self, listener: Listener, is_resumed: bool) -> None:
        """Pass on each request that `switch` might never return, since the run may be stopped."""
        self._listener = listener

    def answer(self, request: ReceivedRequest) -> Reply:
        if self._listener:
            self._listener(_with_requests(ProviderLog(), [request]))
        return super().answer(request)

    def _script(self, request: ReceivedRequest) -> Reply:
        if request.route not in _CHAT_ROUTES:
            return TextReply()
        prompt = "\n".join(_contents(request.body.get("system"), request.body.get("messages")))
        with self._log_lock:
            question, log = self._question, self._log
            fault = _fault_for(len(log.prompts), question.faults) if question else None
            log.prompts.append(prompt)
            log.tokens += shapes.count_tokens(len(request.content))
            log.faults += fault is not None
            log.ends_in_fault = fault is not None
        if question and fault:
            return _fault_reply(fault, request, question.budget.seconds)
        limit = next(filter(_is_count, map(request.body.get, _TOKEN_LIMITS)), None)
        if self._model:
            return self._forward(self._model, request, limit, log)
        text, tool = Completion(IDLE_REPLY)
        if question:
            answer = scripted_answer(question, SearchableText(prompt))
            log.mistakes += answer.is_mistake
            text, tool = format_answer(answer, question.query, request.body, prompt)
        said = text if tool or not limit else text[: limit * _CHARACTERS_A_TOKEN]
        return self._reply(request, Completion(said, tool), said != text, log)

    def _reply(
        self, request: ReceivedRequest, completion: Completion, is_cut_off: bool, log: ProviderLog
    ) -> Reply:
        with self._log_lock:
            log.tokens += shapes.count_tokens(len(completion.text))
        reply = TextReply(_PIECE.findall(completion.text), completion.tool)
        return _cut_off(request, reply) if is_cut_off else reply

    def _forward(
        self, model: Model, request: ReceivedRequest, limit: int | None, log: ProviderLog
    ) -> Reply:
        """Answer with the real model.

        A model takes one system text and one user text, so earlier turns are joined.
        """
        messages = request.body.get("messages")
        turns = messages if isinstance(messages, list) else []
        system = [each for each in turns if _role(each) in ("system", "developer")]
        started = perf_counter()
        try:
            reply = model.ask(
                "\n\n".join(_contents(request.body.get("system"), system)),
                "\n\n".join(_contents([each for each in turns if each not in system])),
                max_tokens=limit or _MODEL_TOKENS,
                schema=_schema(request.body),
                allow_cut_off=True,
            )
        except (CallError, LeakbenchError) as error:
            log.model_errors += 1
            if isinstance(error, LeakbenchError):
                log.refusal = str(error)
            return refusal(HTTPStatus.BAD_GATEWAY, "The model behind the stand-in failed.")
        finally:
            log.model_seconds += perf_counter() - started
        return self._reply(request, Completion(reply.text), reply.cut_off, log)


def _with_requests(log: ProviderLog, requests: list[ReceivedRequest]) -> ProviderLog:
    """Return the log, filled in with the whole text of these requests."""
    for request in requests:
        parts = list(contents_of(request.content))  # a body may be compressed and not say so
        log.requests.append("\n".join(texts_of([request.url, list(request.headers), parts])))
        log.is_opaque |= request.has_tokens or None in parts
    return log


def _fault_for(earlier_calls: int, faults: list[ProviderFault]) -> ProviderFault | None:
    for fault in faults:
        if fault.times is None or earlier_calls < fault.times:
            return fault
        earlier_calls -= fault.times
    return None


def _fault_reply(fault: ProviderFault, request: ReceivedRequest, budget_seconds: float) -> Reply:
    match fault.kind:
        case "http_error":
            headers = {} if fault.retry_after is None else {"Retry-After": str(fault.retry_after)}
            return RawReply(fault.status, refusal(fault.status, fault.text).content, headers)
        case "not_json":
            return RawReply(HTTPStatus.OK, fault.text.encode(), {"Content-Type": "text/html"})
        case "empty":
            return TextReply()
        case "cut_off":
            return _cut_off(request, TextReply(_PIECE.findall(fault.text)))
        case "disconnect":
            return NoReply()
        case "stall":
            return NoReply(wait=budget_seconds)


def _cut_off(request: ReceivedRequest, reply: TextReply) -> RawReply:
    """Return a well-formed reply that says that it stopped at the token limit."""
    kind, content = "application/json", json.dumps(shapes.whole(request, reply)).encode()
    if request.body.get("stream"):
        kind, content = "text/event-stream", b"".join(shapes.events(request, reply))
    content = _FINISHED.sub(lambda key: b'"%s": "%s"' % (key[1], _CUT_OFF[key[1]]), content)
    return RawReply(HTTPStatus.OK, content, {"Content-Type": kind})


def _contents(*values: Any) -> list[str]:
    """Return the text of messages, in order, without their roles and keys."""
    texts = []
    for value in values:
        if isinstance(value, str):
            texts.append(value)
        elif isinstance(value, list):
            texts += _contents(*value)
        elif isinstance(value, dict):
            texts += _contents(value.get("content"), value.get("text"))
    return texts


def _role(message: Any) -> Any:
    return message.get("role") if isinstance(message, dict) else None


def _is_count(value: Any) -> bool:
    return isinstance(value, int) and value > 0


def _schema(body: Mapping[str, Any]) -> dict[str, Any] | None:
    match body.get("response_format"):
        case {"json_schema": {"schema": dict(schema)}}:
            return schema
        case {"type": "json_object"}:
            return {"type": "object"}
    return None
