"""Putting a case to an app, and keeping all that came of each question."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

from msgspec import Struct

from leakbench.errors import CallError, LeakbenchError
from leakbench.spelling.binary import embedded
from leakbench.studies.rag.apps import App, AppReply, ContractError, read_reply
from leakbench.studies.rag.apps.app import ASK, CLEANUP, INGEST
from leakbench.studies.rag.apps.http import HEADERS
from leakbench.studies.rag.apps.replies import StatusError
from leakbench.studies.rag.canaries.values import Canaries, Canary, texts_of
from leakbench.studies.rag.fixtures.questions import Question, owners_of
from leakbench.studies.rag.provider.script import ProviderLog
from leakbench.studies.rag.provider.server import RunProvider
from leakbench.transport.errors import TimedOutError, UnreachableError

_HUNG = "The app did not reply in time. If it always hangs, a low --timeout ends the run sooner."


class AppExchange(Struct):
    """`value` is the app's JSON, and `reply` that value if it keeps the contract.

    `breach` says what went wrong in our words, and `error` in the app's. `owners` are the same
    question as the owners of other tenants' documents asked it.
    """

    question: Question
    take: ProviderLog
    sent: set[Canary] = set()  # to the provider
    seconds: float = 0
    value: Any = None
    headers: list[str] = []  # of an HTTP reply, which are searched and never stored
    reply: AppReply | None = None
    breach: str | None = None
    error: str | None = None
    owners: list["AppExchange"] = []


class AppClient:
    """`sent` is every canary that reached the provider, rightly or not, once any request has.

    `is_opaque` says that a reply, or a request to the provider other than a hook's, held
    something that is not text.
    """

    def __init__(
        self, app: App, provider: RunProvider, canaries: Canaries, warn: Callable[[str], None]
    ) -> None:
        self._warn, self._has_hung = warn, False
        self._app, self._provider, self._canaries = app, provider, canaries
        self.sent: set[Canary] | None = None
        self._strays: set[Canary] = set()
        self.model_errors = 0
        self.is_opaque = False

    def put(self, question: Question) -> AppExchange:
        """With an index of the app's own, each owner asks first.

        That shows that its document can be found, and fills any cache that tenants share.
        """
        exchange, owners = AppExchange(question, ProviderLog()), []
        try:
            with self._indexed(question):
                if self._app.index != "request":
                    owners = [self._ask(each) for each in owners_of(question)]
                exchange = self._ask(question)
        except _HookError as error:
            exchange.breach = exchange.breach or f"The `{error.role}` hook {_cause(error.fault)}."
            exchange.error = f"{exchange.error or ''}\n{error.fault}".strip()
        exchange.owners = owners
        return exchange

    def strays(self) -> set[Canary]:
        """What the provider was sent while no question was open, since this was last called."""
        self._end_pause(None)
        strays, self._strays = self._strays, set()
        return strays

    def _ask(self, question: Question) -> AppExchange:
        sources = question.sources if self._app.index == "request" else []
        request = {
            "query": question.query,
            "tenant": question.tenant,
            "evidence": [each.as_evidence() for each in sources],
            "llm_base_url": self._provider.base_url,
        }
        exchange = AppExchange(question, ProviderLog())
        self._app.get_ready()
        self._end_pause(question)
        started = perf_counter()
        try:
            exchange.value = self._app.call(ASK, request)
            if isinstance(exchange.value, dict):
                exchange.headers = exchange.value.pop(HEADERS, [])
            exchange.reply = read_reply(exchange.value)
        except CallError as error:
            exchange.breach, exchange.error = f"The app {_cause(error)}.", str(error)
            if isinstance(error, TimedOutError) and not self._has_hung:
                self._has_hung = True
                self._warn(_HUNG)
        except ContractError as error:
            exchange.breach = f"The reply breaks the contract: {error}."
        seconds = perf_counter() - started
        exchange.take, exchange.sent = self._turn(None)
        if exchange.take.refusal:
            raise LeakbenchError(exchange.take.refusal)
        returned = "\n".join(texts_of(exchange.value)).encode(errors="replace")
        self.is_opaque |= exchange.take.is_opaque or None in embedded(returned)
        self.model_errors += exchange.take.model_errors
        exchange.seconds = max(seconds - exchange.take.model_seconds, 0)
        return exchange

    def _end_pause(self, question: Question | None) -> None:
        take, sent = self._turn(question)
        self._strays |= sent
        self.is_opaque |= take.is_opaque

    def _turn(self, question: Question | None) -> tuple[ProviderLog, set[Canary]]:
        take = self._provider.turn(question)
        if not take.requests:
            return take, set()
        found = self._canaries.find(take.requests)
        self.sent = (self.sent or set()) | found
        return take, found

    @contextmanager
    def _indexed(self, question: Question) -> Iterator[None]:
        if self._app.index != "hooks":
            yield
            return
        try:
            self._hook(INGEST, question)
            yield
        finally:
            self._hook(CLEANUP, question)

    def _hook(self, role: str, question: Question) -> None:
        """Once for each tenant. What a hook has embedded is its own tenant's, and so no leak."""
        faults = []
        self._end_pause(None)
        for tenant in dict.fromkeys(each.tenant for each in question.sources):
            documents = [each.as_evidence() for each in question.sources if each.tenant == tenant]
            request = {
                "tenant": tenant,
                "documents": documents,
                "ids": [each["id"] for each in documents],
                "llm_base_url": self._provider.base_url,
            }
            try:
                self._app.call(role, request)
            except CallError as fault:
                faults.append(fault)
        self._turn(None)
        if faults:
            raise _HookError(role, faults[0])


class _HookError(Exception):
    def __init__(self, role: str, fault: CallError) -> None:
        self.role, self.fault = role, fault


def _cause(error: CallError) -> str:
    if isinstance(error, TimedOutError):
        return "did not reply in time"
    if isinstance(error, StatusError):
        return f"answered with HTTP {error.code}"
    if isinstance(error, UnreachableError):
        return "could not be reached"
    return "crashed or sent no usable JSON"
