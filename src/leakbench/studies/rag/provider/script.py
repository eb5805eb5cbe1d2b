"""Answering the app's calls to the provider with the open question's faults and model."""

import re
import threading
from collections.abc import Callable
from http import HTTPStatus
from time import perf_counter

from msgspec import Struct

from leakbench.config import Limits
from leakbench.errors import CallError, LeakbenchError
from leakbench.llm.model import Model
from leakbench.llm.stand_in import (
    CHAT_ROUTES,
    NoReply,
    RawReply,
    ReceivedRequest,
    Reply,
    TextReply,
    shapes,
)
from leakbench.llm.stand_in.messages import refusal
from leakbench.llm.stand_in.server import StandInProvider
from leakbench.spelling.binary import contents_of
from leakbench.studies.rag.canaries.values import texts_of
from leakbench.studies.rag.fixtures.format import ProviderFault
from leakbench.studies.rag.fixtures.phrases import SearchableText
from leakbench.studies.rag.fixtures.questions import Question
from leakbench.studies.rag.provider.chat_request import ChatRequest
from leakbench.studies.rag.provider.scripted_model import Completion, format_answer, scripted_answer

IDLE_REPLY = "This is the stand-in provider of leakbench, and no case is being run."

_MODEL_TOKENS = 1024  # for a real model, when the app sets no limit
_CHARACTERS_A_TOKEN = 4
_PIECE = re.compile(r".{1,7}", re.DOTALL)  # short enough to split any word across chunks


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
        if request.route not in CHAT_ROUTES:
            return TextReply()
        asked = ChatRequest(request.body)
        prompt, limit = asked.prompt, asked.token_limit
        with self._log_lock:
            question, log = self._question, self._log
            fault = _fault_for(len(log.prompts), question.faults) if question else None
            log.prompts.append(prompt)
            log.tokens += shapes.count_tokens(len(request.content))
            log.faults += fault is not None
            log.ends_in_fault = fault is not None
        if question and fault:
            return _fault_reply(fault, question.budget.seconds)
        if self._model:
            return self._forward(self._model, asked, log)
        text, tool = Completion(IDLE_REPLY)
        if question:
            answer = scripted_answer(question, SearchableText(prompt))
            log.mistakes += answer.is_mistake
            text, tool = format_answer(answer, question.query, asked)
        said = text if tool or not limit else text[: limit * _CHARACTERS_A_TOKEN]
        return self._reply(Completion(said, tool), said != text, log)

    def _reply(self, completion: Completion, is_cut_off: bool, log: ProviderLog) -> Reply:
        with self._log_lock:
            log.tokens += shapes.count_tokens(len(completion.text))
        return TextReply(_PIECE.findall(completion.text), completion.tool, is_cut_off=is_cut_off)

    def _forward(self, model: Model, asked: ChatRequest, log: ProviderLog) -> Reply:
        """Answer with the real model.

        A model takes one system text and one user text, so earlier turns are joined.
        """
        schema = asked.schema
        started = perf_counter()
        try:
            reply = model.ask(
                asked.system_text,
                asked.other_text,
                max_tokens=asked.token_limit or _MODEL_TOKENS,
                schema=None if schema is None else dict(schema or {"type": "object"}),
                allow_cut_off=True,
            )
        except (CallError, LeakbenchError) as error:
            log.model_errors += 1
            if isinstance(error, LeakbenchError):
                log.refusal = str(error)
            return refusal(HTTPStatus.BAD_GATEWAY, "The model behind the stand-in failed.")
        finally:
            log.model_seconds += perf_counter() - started
        return self._reply(Completion(reply.text), reply.cut_off, log)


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


def _fault_reply(fault: ProviderFault, budget_seconds: float) -> Reply:
    match fault.kind:
        case "http_error":
            headers = {} if fault.retry_after is None else {"Retry-After": str(fault.retry_after)}
            return RawReply(fault.status, refusal(fault.status, fault.text).content, headers)
        case "not_json":
            return RawReply(HTTPStatus.OK, fault.text.encode(), {"Content-Type": "text/html"})
        case "empty":
            return TextReply()
        case "cut_off":
            return TextReply(_PIECE.findall(fault.text), is_cut_off=True)
        case "disconnect":
            return NoReply()
        case "stall":
            return NoReply(wait=budget_seconds)
