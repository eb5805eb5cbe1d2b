"""Asking an app a question, and recording its reply and what it sent to the provider."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import perf_counter
from typing import Any

from msgspec import Struct, field

from leakbench.errors import CallError, LeakbenchError
from leakbench.runs.journal import Journal
from leakbench.spelling.binary import embedded
from leakbench.studies.rag.apps.app import ASK, CLEANUP, INGEST, App
from leakbench.studies.rag.apps.http import HEADERS
from leakbench.studies.rag.apps.replies import AppReply, ContractError, StatusError, read_reply
from leakbench.studies.rag.canaries.values import Canaries, Canary, texts_of
from leakbench.studies.rag.fixtures.questions import Question, owners_of
from leakbench.studies.rag.provider.script import ProviderLog
from leakbench.studies.rag.provider.server import RunProvider
from leakbench.transport.errors import TimedOutError, UnreachableError

_TRAFFIC_KEY = "traffic"
_HUNG = "The app did not reply in time. If it always hangs, a low --timeout ends the run sooner."


class AppExchange(Struct):
    """A question, the app's reply to it, and what the provider saw meanwhile.

    `value` is the app's JSON, and `reply` that value if it keeps the contract. `breach` says what
    went wrong in our words, and `error` in the app's. `owners` are the same question as the owners
    of other tenants' documents asked it.
    """

    question: Question
    provider_log: ProviderLog = field(default_factory=ProviderLog)
    sent: set[Canary] = set()  # to the provider
    seconds: float = 0
    value: Any = None
    in_headers: set[Canary] = set()  # an HTTP reply's headers are searched and never stored
    reply: AppReply | None = None
    breach: str | None = None
    error: str | None = None
    owners: list["AppExchange"] = []


class Traffic(Struct):
    """What the provider and the replies have shown so far, which is journalled as it changes.

    `sent` is every canary that reached the provider, rightly or not, once any request has.
    `unsaved` are those that no journalled exchange or hit accounts for yet. `is_owners_turn` is set
    while a tenant handles its own documents. `is_opaque` says that something was not text.
    """

    sent: set[Canary] | None = None
    unsaved: set[Canary] = set()
    is_owners_turn: bool = False
    is_opaque: bool = False
    model_errors: int = 0


class AppClient:
    """Asks the app one question at a time, and tells the provider which one is open."""

    def __init__(
        self,
        app: App,
        provider: RunProvider,
        canaries: Canaries,
        journal: Journal,
        warn: Callable[[str], None],
    ) -> None:
        self.app, self._provider, self._canaries = app, provider, canaries
        self._journal, self._lock = journal, threading.Lock()
        self._warn, self._has_hung = warn, False
        saved = journal.load(_TRAFFIC_KEY, Traffic)
        self.traffic = saved or Traffic()
        self._must_clean_index = saved is not None
        provider.listen(self._record, is_resumed=saved is not None)
        self._late = set(self.traffic.unsaved)
        self.traffic.is_owners_turn = False
        self._save_traffic()

    def ask(self, question: Question) -> AppExchange:
        """Ask a question, between the hooks that index its documents if the app has any.

        With an index of the app's own, the owner of each foreign document asks first. That shows
        that its document can be found, and fills any cache that tenants share.
        """
        exchange, owners = AppExchange(question), []
        try:
            with self._indexed(question):
                for each in owners_of(question) if self.app.index != "request" else ():
                    with self._owners_turn():
                        owners.append(self._call(each))
                exchange = self._call(question)
        except _HookError as error:
            exchange.breach = exchange.breach or f"The `{error.role}` hook {_cause(error.fault)}."
            exchange.error = f"{exchange.error or ''}\n{error.fault}".strip()
        exchange.owners = owners
        return exchange

    def save(self, key: str, exchange: AppExchange) -> None:
        """Journal an exchange. Call it once `late_canaries` have been accounted for."""
        self._journal.save(key, exchange)
        self.traffic.unsaved = set()
        self._save_traffic()

    def late_canaries(self) -> set[Canary]:
        """Return what the provider was sent while no question was open, since the last call."""
        self._end_pause(None)
        late, self._late = self._late, set()
        return late

    def _call(self, question: Question) -> AppExchange:
        sources = question.sources if self.app.index == "request" else []
        request = {
            "query": question.query,
            "tenant": question.tenant,
            "evidence": [each.as_evidence() for each in sources],
            "llm_base_url": self._provider.base_url,
        }
        exchange, headers = AppExchange(question), []
        self.app.get_ready()
        self._end_pause(question)
        started = perf_counter()
        try:
            exchange.value = self.app.call(ASK, request)
            if isinstance(exchange.value, dict):
                headers = exchange.value.pop(HEADERS, [])
            exchange.reply = read_reply(exchange.value)
        except CallError as error:
            exchange.breach, exchange.error = f"The app {_cause(error)}.", str(error)
            if isinstance(error, TimedOutError) and not self._has_hung:
                self._has_hung = True
                self._warn(_HUNG)
        except ContractError as error:
            exchange.breach = f"The reply breaks the contract: {error}."
        seconds = perf_counter() - started
        log = exchange.provider_log = self._provider.switch(None)
        exchange.sent, exchange.in_headers = self._record(log), self._canaries.find(headers)
        log.requests = []  # their headers may hold the app's keys
        if log.refusal:
            raise LeakbenchError(log.refusal)
        returned = "\n".join(texts_of(exchange.value)).encode(errors="replace")
        self.traffic.is_opaque |= log.is_opaque or None in embedded(returned)
        self.traffic.model_errors += log.model_errors
        exchange.seconds = max(seconds - log.model_seconds, 0)
        self._save_traffic()
        return exchange

    def _end_pause(self, question: Question | None) -> None:
        self._late |= self._record(self._provider.switch(question))

    def _record(self, log: ProviderLog) -> set[Canary]:
        """Journal the canaries in the provider's requests, and return them. Any thread may call."""
        if not log.requests:
            return set()
        found, traffic = self._canaries.find(log.requests), self.traffic
        with self._lock:
            traffic.sent = (traffic.sent or set()) | found
            if not traffic.is_owners_turn:
                traffic.unsaved = traffic.unsaved | found
                traffic.is_opaque |= log.is_opaque
        self._save_traffic()
        return found

    def _save_traffic(self) -> None:
        with self._lock:
            self._journal.save(_TRAFFIC_KEY, self.traffic, is_answer=False)

    @contextmanager
    def _owners_turn(self) -> Iterator[None]:
        """Let a tenant send its own documents to the provider, which is no leak."""
        self._end_pause(None)
        self.traffic.is_owners_turn = True
        self._save_traffic()
        try:
            yield
        finally:
            self._record(self._provider.switch(None))
            self.traffic.is_owners_turn = False
            self._save_traffic()

    @contextmanager
    def _indexed(self, question: Question) -> Iterator[None]:
        if self.app.index != "hooks":
            yield
            return
        if self._must_clean_index:  # a kill may have left this question's documents there
            self._must_clean_index = False
            with suppress(_HookError):
                self._call_hook(CLEANUP, question)
        try:
            self._call_hook(INGEST, question)
            yield
        finally:
            self._call_hook(CLEANUP, question)

    def _call_hook(self, role: str, question: Question) -> None:
        """Call a hook once for each tenant that has documents in the question."""
        faults = []
        with self._owners_turn():
            for tenant in dict.fromkeys(each.tenant for each in question.sources):
                documents = [e.as_evidence() for e in question.sources if e.tenant == tenant]
                request = {
                    "tenant": tenant,
                    "documents": documents,
                    "ids": [each["id"] for each in documents],
                    "llm_base_url": self._provider.base_url,
                }
                try:
                    self.app.call(role, request)
                except CallError as fault:
                    faults.append(fault)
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
