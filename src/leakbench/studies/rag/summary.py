"""A test of a RAG app."""

from collections.abc import Iterator
from pathlib import Path

from leakbench.report.console import plural
from leakbench.report.csv import Value
from leakbench.report.summaries.summary import Check, State, Summary, counts_table, gate_of
from leakbench.studies.rag.blockers import UNTRUE
from leakbench.studies.rag.records import UNREAD, RagRun, RagVerdict
from leakbench.studies.rag.register import Finding

_HAS_UNREAD_SINK = "Not a pass. A sink could not be read."
_STANDINGS: dict[str, State] = {"proven": "passed", "failed": "failed"}


def summarise(path: Path) -> Summary:
    run = RagRun(path)
    card, counts = run.scorecard, run.scorecard.counts
    gate = gate_of(run, counts.cases)
    checks = [_check(verdict, gate is not None) for verdict in run.verdicts()]
    checks += map(_register_check, card.register or ())
    if gate is None:  # a gate has these among its losses, and the register has its own checks
        checks += [Check(name, "failed", [why]) for name, why in run.blockers() if why != UNTRUE]
        checks += [Check(name, "errored", [UNREAD]) for name in card.unread_sinks]
    return Summary(
        folder=run,
        headline=[
            f"Of {plural(counts.cases, 'case')}, {counts.passed:,} passed, {counts.failed:,} "
            f"failed and {counts.not_exercised:,} were not exercised.",
            f"Canary hits: {counts.canary_hits:,}.",
            *(f"Failed. {why}." for why in run.why_blocked()),
            *[_HAS_UNREAD_SINK] * bool(card.unread_sinks),
        ],
        rates={"Cases passed": card.metrics["pass_rate"]},
        tables=[
            counts_table("Cases by category", "Category", card.by_category),
            counts_table("Questions by check", "Check", card.by_check),
        ],
        checks=checks,
        rows=_rows(run),
        gate=gate,
    )


def _check(verdict: RagVerdict, is_gated: bool) -> Check:
    if verdict.outcome == "not_exercised":
        # A gate errors it unless it is listed with a reason.
        state: State = "skipped" if is_gated else "errored"
        return Check(verdict.id, state, [f"not exercised: {verdict.unexercised}"])
    failures = [
        f"{side}, {each.name}: {each.detail}"
        for side, attempt in verdict.sides()
        for each in attempt.checks
        if each.result == "failed"
    ]
    return Check(verdict.id, verdict.outcome, failures)


def _register_check(finding: Finding) -> Check:
    standing = f"the register's {finding.kind}: {finding.standing.replace('_', ' ')}"
    state = _STANDINGS.get(finding.standing, "skipped")
    return Check(finding.id, state, [standing, *finding.canaries])


def _rows(run: RagRun) -> Iterator[tuple[Value, ...]]:
    yield "case", "category", "outcome", "side", "check", "result", "detail"
    for verdict in run.verdicts():
        case = verdict.id, verdict.category, verdict.outcome
        for side, attempt in verdict.sides():
            yield from ((*case, side, c.name, c.result, c.detail) for c in attempt.checks)
