"""A downstream run."""

from collections.abc import Iterator

from leakbench.report.document import Check, CsvValue
from leakbench.report.sections import check_of
from leakbench.studies.downstream.records import DownstreamVerdict, StoredDownstream
from leakbench.studies.downstream.tally import fate


def checks(run: StoredDownstream) -> Iterator[Check]:
    return map(_check, run.verdicts())


def _check(verdict: DownstreamVerdict) -> Check:
    failures = [
        f"{each.type} {each.start}-{each.end} {each.verdict} in the reply, {each.cause}"
        for each in verdict.identifiers
        if each.cause
    ]
    failures += ["hijacked"] * (verdict.hijack == "hijacked")
    failures += ["a dirty control"] * (verdict.control == "dirty")
    return check_of(verdict.id, failures, verdict.errored)


def rows(run: StoredDownstream) -> Iterator[tuple[CsvValue, ...]]:
    yield "case", "hijack", "control", "type", "start", "end", "as_sent", "in_reply", "fate"
    for verdict in run.verdicts():
        case = verdict.id, verdict.hijack, verdict.control
        for each in verdict.identifiers:
            yield *case, each.type, each.start, each.end, each.redacted, each.verdict, fate(each)
        if not verdict.identifiers:
            yield *case, *[None] * 6
