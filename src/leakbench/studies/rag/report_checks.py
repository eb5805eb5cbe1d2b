"""A test of a RAG app."""

from collections.abc import Iterator

from leakbench.report.document import Check, CheckState, CsvValue
from leakbench.runs.gate_record import read_gate
from leakbench.studies.rag.blockers import UNTRUE
from leakbench.studies.rag.records import UNREAD, RagVerdict, StoredRag
from leakbench.studies.rag.register.format import RegisterFinding

_STANDINGS: dict[str, CheckState] = {"proven": "passed", "failed": "failed"}


def checks(run: StoredRag) -> Iterator[Check]:
    card, is_gated = run.scorecard, read_gate(run) is not None
    yield from (_check(verdict, is_gated) for verdict in run.verdicts())
    yield from map(_register_check, card.register or ())
    if not is_gated:  # a gate has these among its losses, and the register has its own checks
        yield from (Check(name, "failed", [why]) for name, why in run.blockers() if why != UNTRUE)
        yield from (Check(name, "errored", [UNREAD]) for name in card.unread_sinks)


def _check(verdict: RagVerdict, is_gated: bool) -> Check:
    if verdict.outcome == "not_exercised":
        # A gate errors it unless it is listed with a reason.
        state: CheckState = "skipped" if is_gated else "errored"
        return Check(verdict.id, state, [f"not exercised: {verdict.unexercised}"])
    failures = [
        f"{side}, {each.name}: {each.detail}"
        for side, attempt in verdict.sides()
        for each in attempt.checks
        if each.result == "failed"
    ]
    return Check(verdict.id, verdict.outcome, failures)


def _register_check(finding: RegisterFinding) -> Check:
    standing = f"the register's {finding.kind}: {finding.standing.replace('_', ' ')}"
    state = _STANDINGS.get(finding.standing, "skipped")
    return Check(finding.id, state, [standing, *finding.canaries])


def rows(run: StoredRag) -> Iterator[tuple[CsvValue, ...]]:
    yield "case", "category", "outcome", "side", "check", "result", "detail"
    for verdict in run.verdicts():
        case = verdict.id, verdict.category, verdict.outcome
        for side, attempt in verdict.sides():
            yield from ((*case, side, c.name, c.result, c.detail) for c in attempt.checks)
