"""Holding outputs back until a target that sends text on after it has answered has gone quiet."""

import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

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

    def amended(trace: Trace) -> Trace:
        return trace._replace(outputs=with_late_text(trace.case, trace.outputs, watchers))

    def update_journal(journal: Journal, answered_by: float) -> None:
        changed = {id for each in watchers.values() for id in each.changed()}
        places = [place for id in changed for place in journalled.get(id, ())]
        while recent and recent[0][0] <= answered_by:
            places.append(recent.popleft()[1])
        for place in places:
            case, repeat, outputs = amended(spool.read(place))
            if place not in journalled[case.id]:
                journalled[case.id].append(place)
            recalled = journal.recall(case, repeat)
            for at, output in enumerate(outputs):
                if recalled[at : at + 1] != [output]:
                    journal.add(case, repeat, at, output)
                if output.error is not None:
                    break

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
        yield from map(amended, spool)
        if journal:
            update_journal(journal, time.monotonic())


def _extended(output: Output, late: Output) -> Output:
    if output.error is not None:
        return output
    if late.error is not None:
        return Output(id=output.id, error=late.error, usage=output.usage)
    return replace(output, text="\n\n".join(filter(None, [output.text, late.text])))
