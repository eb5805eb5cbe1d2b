"""Journalling a gateway's results a batch at a time, so that no stop loses a late request.

A gateway may send a copy upstream after it has answered. So a batch is saved only once it has been
watched for the settling time, and is saved again whenever a request comes for it after that.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from msgspec import Struct

from leakbench.errors import LeakbenchError
from leakbench.model import Case
from leakbench.runs.journal import Journal
from leakbench.runs.spool import Spool
from leakbench.studies.gateway.sender import Batch, CaseSender
from leakbench.studies.gateway.verdicts import ScoredCheck
from leakbench.transport.thread import start_thread

Score = Callable[[list[Case], Batch], list[list[ScoredCheck]]]

_POLL_SECONDS = 0.05


class ScoredBatch(Struct):
    """A batch's results. The provider's requests are left out, since their headers hold keys."""

    cases: list[list[ScoredCheck]]
    calls: int
    is_serial: bool
    longest_delay: float
    controls: list[Any]


_SAVED: Any = ScoredBatch | None  # None withdraws a batch


class BatchJournal:
    """Sends the batches that the journal lacks. A thread judges and saves each when that is safe.

    The thread is needed because one call can take until its time-out, and a copy that has arrived
    meanwhile must outlast a kill. Batches and results wait on disk in `folder`.
    """

    def __init__(
        self, journal: Journal, sender: CaseSender, score: Score, folder: Path, cleanup: ExitStack
    ) -> None:
        self._journal, self._sender, self._score = journal, sender, score
        self._router = sender.plan.client.router
        self._sent = cleanup.enter_context(Spool[tuple[list[Case], Batch]](folder))
        self._scored = cleanup.enter_context(Spool[ScoredBatch](folder))
        # These are all by the batch's number. A place is one in a spool.
        self._sent_places: dict[int, int] = {}
        self._scored_places: dict[int, int] = {}
        self._unsaved_since: dict[int, float] = {}
        self._number_by_marker: dict[str, int] = {}
        self._late_seen = 0
        self._lock, self._is_closed = threading.Lock(), threading.Event()
        self._watching = start_thread(self._watch)
        cleanup.callback(self._watching.result)
        cleanup.callback(self._is_closed.set)

    def send_unless_saved(self, number: int, cases: list[Case]) -> None:
        """Send a batch, unless an earlier start saved its results."""
        if self._watching.done():
            self._watching.result()  # raises its error, such as that of a full disk
        saved: ScoredBatch | None = self._journal.load(f"batch {number}", _SAVED)
        if saved:
            if saved.controls != self._sender.plan.describe():
                raise LeakbenchError(
                    "Cannot resume: the gateway treats the harmless controls otherwise than when "
                    "the run began. Put it back as it was, or start again with --force."
                )
            self._sender.is_serial |= saved.is_serial
            self._router.longest_delay = max(self._router.longest_delay, saved.longest_delay)
            with self._lock:
                self._scored_places[number] = self._scored.add(saved)
            return
        batch = self._sender.send(cases)
        with self._lock:
            self._sent_places[number] = self._sent.add((cases, batch))
            self._number_by_marker.update((each.call.marker, number) for each in batch)
            self._unsaved_since[number] = time.monotonic()

    def results(self) -> Iterator[ScoredBatch]:
        """Yield every batch's results, in order. Call this once the gateway has gone quiet."""
        self._save_those_due(settling_time=0)
        for number in sorted(self._scored_places):
            with self._lock:
                scored = self._scored.read(self._scored_places[number])
            yield scored

    def _watch(self) -> None:
        is_last = False
        while not is_last:
            is_last = self._is_closed.wait(_POLL_SECONDS)
            self._save_those_due(self._sender.plan.client.settling_time())

    def _save_those_due(self, settling_time: float) -> None:
        with self._lock:
            late = self._router.late[self._late_seen :]
            self._late_seen += len(late)
            changed = self._scored_places.keys() & set(map(self._number_by_marker.get, late))
            for number in changed:  # judging is slow, and a kill must not leave the old result
                self._journal.save(f"batch {number}", None)
            due = time.monotonic() - settling_time
            settled = [number for number, since in self._unsaved_since.items() if since <= due]
            for number in [*changed, *settled]:
                self._save(number)
                self._unsaved_since.pop(number, None)

    def _save(self, number: int) -> None:
        cases, batch = self._sent.read(self._sent_places[number])
        calls = [each.call for each in batch]
        for call in calls:
            # They go first, since the last request is taken for the one that was answered.
            call.arrivals[:0] = self._router.late_requests(call.marker)
        facts = self._sender.is_serial, self._router.longest_delay, self._sender.plan.describe()
        scored = ScoredBatch(self._score(cases, batch), len(calls), *facts)
        self._journal.save(f"batch {number}", scored)
        self._scored_places[number] = self._scored.add(scored)
