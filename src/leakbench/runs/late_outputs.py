"""Holds outputs back until a target that sends text on after it has answered has gone quiet."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from leakbench.errors import LeakbenchError
from leakbench.judging.spans import output_text
from leakbench.model import Case, Output
from leakbench.runs.journal import Journal
from leakbench.runs.spool import Spool
from leakbench.targets.target import Watcher


class Trace(NamedTuple):
    """What stood after each layer in one repeat of a case."""

    case: Case
    repeat: int
    outputs: list[Output]


def with_late_text(
    case: Case, outputs: list[Output], watchers: Mapping[int, Watcher]
) -> list[Output]:
    """Return the outputs with what each watched layer has sent on since it answered.

    The later layers never had that text, so it is added to their outputs too.
    """
    amended = list(outputs)
    for at, watcher in watchers.items():
        if at and outputs[at - 1].error is not None:
            break
        text = output_text(case.text, outputs[at - 1]) if at else case.text
        if late := watcher.late_output(case.id, text, outputs[at].text or ""):
            amended[at:] = [_extended(each, late) for each in amended[at:]]
    return amended


def hold_until_quiet(
    traces: Iterable[Trace], watchers: Mapping[int, Watcher], journal: Journal | None
) -> Iterator[Trace]:
    """Yield the traces, with their late text, once all calls are made and no more text comes.

    A trace enters the journal only after it has been watched for the settling time, and again
    whenever it changes. So a resumed run repeats the calls whose late text may have been missed.
    """
    seconds = max(each.seconds for each in watchers.values())
    recent: deque[tuple[float, int]] = deque()
    journalled: dict[str, list[int]] = defaultdict(list)

    def update_journal(journal: Journal, answered_by: float) -> None:
        changed = {id for each in watchers.values() for id in each.changed()}
        places = [place for id in changed for place in journalled.get(id, ())]
        while recent and recent[0][0] <= answered_by:
            places.append(recent.popleft()[1])
        for place in places:
            trace = _amended(spool.read(place), watchers)
            if place not in journalled[trace.case.id]:
                journalled[trace.case.id].append(place)
            _add_to_journal(journal, trace)

    with Spool[Trace](next(iter(watchers.values())).folder) as spool:
        for trace in traces:
            place = spool.add(trace)
            if journal:
                recent.append((time.monotonic(), place))
                update_journal(journal, time.monotonic() - seconds)
        for watcher in watchers.values():
            watcher.wait()
        if journal:
            update_journal(journal, time.monotonic())
        yield from (_amended(trace, watchers) for trace in spool)
        if journal:
            update_journal(journal, time.monotonic())


class UsedOutputs:
    """Journals the outputs of watched layers for a caller that uses each one at once.

    As in `hold_until_quiet`, an output is journalled only after the settling time. If text comes
    for one that was already used, the job stops, and the journal gets that text for `--resume`.
    """

    def __init__(self, watchers: Mapping[int, Watcher], journal: Journal) -> None:
        self._watchers, self._journal = watchers, journal
        self._seconds = max(each.seconds for each in watchers.values())
        self._answered: dict[str, Trace] = {}
        self._used: dict[str, list[Output]] = {}
        self._recent: deque[tuple[float, str]] = deque()

    def add(self, answered: Trace, used: list[Output]) -> None:
        """Take a call's outputs, as they were answered and with their late text so far."""
        id = answered.case.id
        self._answered[id], self._used[id] = answered, used
        self._recent.append((time.monotonic(), id))
        if self.update_journal():
            self.finish(is_late=True)

    def update_journal(self, is_quiet: bool = False) -> bool:
        """Journal what has settled or changed, and return whether a used output has changed."""
        ids = {id for each in self._watchers.values() for id in each.changed() if id in self._used}
        while self._recent and (is_quiet or self._recent[0][0] <= time.monotonic() - self._seconds):
            ids.add(self._recent.popleft()[1])
        traces = [_amended(self._answered[id], self._watchers) for id in ids]
        for trace in traces:
            _add_to_journal(self._journal, trace)
        return any(trace.outputs != self._used[trace.case.id] for trace in traces)

    def finish(self, is_late: bool = False) -> None:
        """Wait until nothing more comes, journal every output, and refuse any that changed."""
        for watcher in self._watchers.values():
            watcher.wait()
        if self.update_journal(is_quiet=True) or is_late:
            raise LeakbenchError(
                "The target sent text on after it had answered, too late to be judged. Wait "
                "longer for it with --option settle=SECONDS."
            )


def _amended(trace: Trace, watchers: Mapping[int, Watcher]) -> Trace:
    return trace._replace(outputs=with_late_text(trace.case, trace.outputs, watchers))


def _add_to_journal(journal: Journal, trace: Trace) -> None:
    recalled = journal.recall(trace.case, trace.repeat)
    for at, output in enumerate(trace.outputs):
        if recalled[at : at + 1] != [output]:
            journal.add(trace.case, trace.repeat, at, output)
        if output.error is not None:
            break


def _extended(output: Output, late: Output) -> Output:
    if output.error is not None:
        return output
    if late.error is not None:
        return Output(id=output.id, error=late.error, usage=output.usage)
    return replace(output, text="\n\n".join(filter(None, [output.text, late.text])))
