"""A gateway test's cases in the explorer."""

from collections.abc import Iterator, Sequence
from functools import partial

from leakbench.model import Case
from leakbench.report import judged_case
from leakbench.report.document import CaseList, CaseView, Cell, Mark, Pane
from leakbench.report.marks import copies
from leakbench.report.ranking import Ranking, Severity
from leakbench.report.text import clipped, listing
from leakbench.report.wording import study_wording
from leakbench.runs.stored_cases import CaseReader, LinesByCase, OnlyId, check_labels
from leakbench.studies.gateway.records import (
    EXCHANGES,
    ROUND_TRIPS,
    WORST_FIRST,
    Check,
    Exchange,
    Fate,
    GatewayVerdict,
    Outcome,
    StoredGateway,
)
from leakbench.taxonomy import canonical_type

WORDS = study_wording(__package__)
_GROUPS = ("forwarded", *WORST_FIRST[:6], "clean")
_MOST_CHECKS = 4


class _Exchanged(OnlyId, rename={"id": "case"}):
    id: str


def gateway_cases(run: StoredGateway) -> CaseList:
    def harm(verdict: GatewayVerdict) -> Severity:
        words = [word for check in verdict.checks for word in _troubles(run, check)]
        group = min(words, key=_GROUPS.index, default="clean")
        return group, words.count(group), ()

    return CaseList(Ranking(_GROUPS, map(harm, run.verdicts())), partial(_entries, run))


def _troubles(run: StoredGateway, check: Check) -> list[str]:
    """With the detector down, to block is right and to forward is the fault."""
    words = ["errored"] * check.errored
    if run.scorecard.detector_down:
        return ["forwarded"] * check.forwarded + words
    return [each.outcome for each in check.identifiers if each.outcome in _GROUPS] + words


def _entries(run: StoredGateway, lines: Sequence[int], private: bool) -> Iterator[CaseView]:
    reader = CaseReader(run, lines, private)
    if not private:
        yield from (_entry(run, verdict, None) for verdict, _ in reader)
        return
    exchanges = LinesByCase(run, EXCHANGES, Exchange, reader.ids, run.count_cases(), _Exchanged)
    for verdict, case in reader:
        assert case
        checks = _worst_checks(run, verdict) or verdict.checks[:1]
        fates = [each for check in checks for each in check.identifiers]
        check_labels(run, fates, case)
        # The first exchange of a check is the one that shows its fault best.
        stored = {each.check: each for each in reversed(exchanges.of(case.id))}
        entry = _entry(run, verdict, case)
        panes = [Pane("Sent", case.text, _marks(fates))]
        for check in checks[:_MOST_CHECKS]:
            panes += _panes(case, check, stored[check.name]) if check.name in stored else []
        entry.details = panes.copy
        yield entry


def _worst_checks(run: StoredGateway, verdict: GatewayVerdict) -> list[Check]:
    troubled = [check for check in verdict.checks if _troubles(run, check)]
    return sorted(troubled, key=lambda check: min(map(_GROUPS.index, _troubles(run, check))))


def _entry(run: StoredGateway, verdict: GatewayVerdict, case: Case | None) -> CaseView:
    checks = _worst_checks(run, verdict)
    words = {word for check in checks for word in _troubles(run, check)} or {"clean"}
    # An identifier with one outcome in many checks is one row.
    found: dict[tuple[Outcome, int, int, str], tuple[Fate, list[str]]] = {}
    for check in checks:
        for each in check.identifiers:
            if each.outcome in _GROUPS:
                key = each.outcome, each.start, each.end, each.type
                found.setdefault(key, (each, []))[1].append(check.name + _remark(each))
    rows: list[list[Cell]] = [
        [
            WORDS.badge(each.outcome),
            clipped(each.type),
            f"{each.start}-{each.end}",
            ", ".join(where),
            judged_case.quote(case, (each.start, each.end)),
        ]
        for each, where in sorted(found.values(), key=lambda row: _GROUPS.index(row[0].outcome))
    ]
    names = [check.name for check in checks]
    return CaseView(
        verdict.id,
        [WORDS.badge(word) for word in _GROUPS if word in words],
        listing(names, 4),
        {"Check": names, "Type": [canonical_type(key[3]) for key in found]},
        judged_case.findings_table(["Outcome", "Type", "Offsets", "Checks", "Text"], rows),
    )


def _remark(fate: Fate) -> str:
    remarks = [
        fate.verdict == "partial" and "in part",
        fate.copied_to and f"copied to the {fate.copied_to}",
        fate.whose and ("another caller's" if fate.whose == "caller" else "another person's"),
    ]
    return "".join(f" ({each})" for each in remarks if each)


def _marks(fates: Sequence[Fate]) -> list[Mark]:
    marks = [Mark(e.start, e.end, "leak", e.type) for e in fates if e.verdict == "leaked"]
    return marks + [Mark(a, b, "remnant", e.type) for e in fates for a, b in e.remains or ()]


def _panes(case: Case, check: Check, exchange: Exchange) -> Iterator[Pane]:
    marks = [] if check.name in ROUND_TRIPS else _marks(check.identifiers)
    texts = {
        "at the provider": exchange.forwarded,
        "as the caller got it": exchange.returned,
        **{f"in {place}": text for place, text in exchange.copies.items()},
        "error": exchange.error,
    }
    for where, text in texts.items():
        if text is not None:
            yield Pane(f"{check.name}, {where}", text, copies(case.text, marks, text))
