"""A gateway test's cases in the explorer."""

from collections.abc import Iterator, Sequence
from functools import partial

from leakbench.model import Case
from leakbench.report import judged_case
from leakbench.report.document import Cases, Cell, Entry, Pane
from leakbench.report.html.highlighting import Mark, clipped, pane
from leakbench.report.marks import copies
from leakbench.report.ranking import Harm, Ranking
from leakbench.report.sections import badge, listing
from leakbench.runs.stored_cases import ByCase, Named, cases_at, check_labels, verdicts_at
from leakbench.studies.gateway.records import (
    EXCHANGES,
    ROUND_TRIPS,
    WORST_FIRST,
    Check,
    Exchange,
    Fate,
    GatewayRun,
    GatewayVerdict,
    Outcome,
)
from leakbench.taxonomy import canonical_type

_GROUPS = ("forwarded", *WORST_FIRST[:6], "clean")
_MOST_CHECKS = 4


class _Exchanged(Named, rename={"id": "case"}):
    id: str


def gateway_cases(run: GatewayRun) -> Cases:
    def harm(verdict: GatewayVerdict) -> Harm:
        words = [word for check in verdict.checks for word in _troubles(run, check)]
        group = min(words, key=_GROUPS.index, default="clean")
        return group, words.count(group), ()

    return Cases(Ranking(_GROUPS, map(harm, run.verdicts())), partial(_entries, run))


def _troubles(run: GatewayRun, check: Check) -> list[str]:
    """With the detector down, to block is right and to forward is the fault."""
    words = ["errored"] * check.errored
    if run.scorecard.detector_down:
        return ["forwarded"] * check.forwarded + words
    return [each.outcome for each in check.identifiers if each.outcome in _GROUPS] + words


def _entries(run: GatewayRun, lines: Sequence[int], private: bool) -> Iterator[Entry]:
    verdicts = verdicts_at(run, lines)
    if not private:
        yield from (_entry(run, verdict, None) for verdict in verdicts)
        return
    cases, ids = cases_at(run, lines)
    exchanges = ByCase(run, EXCHANGES, Exchange, ids, run.count_cases(), _Exchanged)
    for verdict, case in zip(verdicts, cases, strict=True):
        checks = _worst_checks(run, verdict) or verdict.checks[:1]
        fates = [each for check in checks for each in check.identifiers]
        check_labels(run, fates, case)
        # The first exchange of a check is the one that shows its fault best.
        stored = {each.check: each for each in reversed(exchanges.of(case.id))}
        entry = _entry(run, verdict, case)
        entry.panes = [pane("Sent", case.text, _marks(fates))]
        for check in checks[:_MOST_CHECKS]:
            entry.panes += _panes(case, check, stored[check.name]) if check.name in stored else []
        yield entry


def _worst_checks(run: GatewayRun, verdict: GatewayVerdict) -> list[Check]:
    troubled = [check for check in verdict.checks if _troubles(run, check)]
    return sorted(troubled, key=lambda check: min(map(_GROUPS.index, _troubles(run, check))))


def _entry(run: GatewayRun, verdict: GatewayVerdict, case: Case | None) -> Entry:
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
            badge(each.outcome),
            clipped(each.type),
            f"{each.start}-{each.end}",
            ", ".join(where),
            judged_case.quote(case, (each.start, each.end)),
        ]
        for each, where in sorted(found.values(), key=lambda row: _GROUPS.index(row[0].outcome))
    ]
    names = [check.name for check in checks]
    return Entry(
        verdict.id,
        [badge(word) for word in _GROUPS if word in words],
        listing(names, 4),
        {"Check": names, "Type": [canonical_type(key[3]) for key in found]},
        judged_case.findings(["Outcome", "Type", "Offsets", "Checks"], rows, len(rows)),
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
            yield pane(f"{check.name}, {where}", text, copies(case.text, marks, text))
