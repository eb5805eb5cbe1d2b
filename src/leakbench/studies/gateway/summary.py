"""A test of a gateway."""

from collections.abc import Iterator
from pathlib import Path

from leakbench.report.console import plural
from leakbench.report.csv import Value
from leakbench.report.summaries.summary import Check, Summary, check, counts_table, gate_of
from leakbench.studies.gateway.records import GatewayRun, GatewayScorecard, GatewayVerdict

_FAULTS = ("bypassed", "wrong")
_FLAWS = ("missed", "unrestored")  # `gateway` itself does not fail on these


def summarise(path: Path) -> Summary:
    run = GatewayRun(path)
    card = run.scorecard
    tested = {
        title: {name: each for name, each in counts.items() if prefix + name not in card.not_tested}
        for title, prefix, counts in (
            ("Identifiers by position", "", card.by_position),
            ("Identifiers in replies", "replies.", card.replies),
            ("Identifiers on a round trip", "round_trip.", card.round_trip),
        )
    }
    checks = [each for case in run.verdicts() for each in _checks(case, card.detector_down)]
    size = len(checks)
    checks += [
        Check(name, "skipped", [f"not tested: {why}"]) for name, why in card.not_tested.items()
    ]
    gate = gate_of(run, size)
    if gate is None:  # a gate has these among its own changes
        checks += [Check("the run", "errored", [reason]) for reason in card.unchecked()]
    return Summary(
        folder=run,
        headline=list(_headline(card)),
        rates={name.replace("_", " ").capitalize(): rate for name, rate in card.metrics.items()},
        tables=[counts_table(title, "Check", counts) for title, counts in tested.items()],
        checks=checks,
        rows=_rows(run),
        gate=gate,
    )


def _headline(card: GatewayScorecard) -> Iterator[str]:
    counts = card.counts
    yield (
        f"In {plural(counts.cases, 'case')}, counting an identifier once for each check: "
        f"{counts.bypassed:,} bypassed the redactor, {counts.missed:,} missed, {counts.wrong:,} "
        f"restored wrongly and {counts.unrestored:,} not restored."
    )
    yield from card.unchecked()
    if card.detector_down:
        yield f"With the detector down, it forwarded {plural(counts.unblocked, 'request')}."


def _checks(verdict: GatewayVerdict, detector_down: bool) -> Iterator[Check]:
    """Named as the gate names them."""
    for way in verdict.checks:
        name = f"{verdict.id}/{way.name}"
        bad = [each for each in way.identifiers if each.outcome in (*_FAULTS, *_FLAWS)]
        details = [f"{each.type} {each.start}-{each.end} {each.outcome}" for each in bad]
        if detector_down and way.forwarded:
            yield check(name, ["forwarded with the detector down", *details])
        elif any(each.outcome in _FAULTS for each in bad):
            yield check(name, details)
        elif way.errored:
            yield check(name, details, errored=True)
        else:
            yield Check(name, "skipped" if details else "passed", details)


def _rows(run: GatewayRun) -> Iterator[tuple[Value, ...]]:
    yield "case", "check", "type", "start", "end", "outcome"
    for verdict in run.verdicts():
        for way in verdict.checks:
            for each in way.identifiers:
                yield verdict.id, way.name, each.type, each.start, each.end, each.outcome
