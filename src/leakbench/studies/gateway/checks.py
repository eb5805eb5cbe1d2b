"""A test of a gateway."""

from collections.abc import Iterator

from leakbench.report.document import Check, CsvValue
from leakbench.report.sections import check_of
from leakbench.runs.gate_record import read_gate
from leakbench.studies.gateway.records import GatewayVerdict, StoredGateway

_FAULTS = ("bypassed", "wrong")
_FLAWS = ("missed", "unrestored")  # `gateway` itself does not fail on these


def checks(run: StoredGateway) -> Iterator[Check]:
    card = run.scorecard
    yield from (each for case in run.verdicts() for each in _checks(case, card.detector_down))
    for name, why in card.not_tested.items():
        yield Check(name, "skipped", [f"not tested: {why}"])
    if read_gate(run) is None:  # a gate has these among its own changes
        yield from (Check("the run", "errored", [reason]) for reason in card.unchecked())


def _checks(verdict: GatewayVerdict, detector_down: bool) -> Iterator[Check]:
    """Named as the gate names them."""
    for way in verdict.checks:
        name = f"{verdict.id}/{way.name}"
        bad = [each for each in way.identifiers if each.outcome in (*_FAULTS, *_FLAWS)]
        details = [f"{each.type} {each.start}-{each.end} {each.outcome}" for each in bad]
        if detector_down and way.forwarded:
            yield check_of(name, ["forwarded with the detector down", *details])
        elif any(each.outcome in _FAULTS for each in bad):
            yield check_of(name, details)
        elif way.errored:
            yield check_of(name, details, errored=True)
        else:
            yield Check(name, "skipped" if details else "passed", details)


def rows(run: StoredGateway) -> Iterator[tuple[CsvValue, ...]]:
    yield "case", "check", "type", "start", "end", "outcome"
    for verdict in run.verdicts():
        for way in verdict.checks:
            for each in way.identifiers:
                yield verdict.id, way.name, each.type, each.start, each.end, each.outcome
