"""The views of a gateway test's cases."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from leakbench.model import Case
from leakbench.report import judged_case
from leakbench.report.document import CaseList, CaseView, Cell, Code, Mark, Pane, Table
from leakbench.report.marks import copies
from leakbench.report.ranking import Ranking, Severity
from leakbench.report.text import clipped, listing
from leakbench.report.wording import study_wording
from leakbench.runs.stored_cases import CaseReader, LinesByCase, OnlyId, check_labels
from leakbench.studies.gateway.records import (
    EXCHANGES,
    WORST_FIRST,
    CheckEvidence,
    CheckVerdict,
    GatewayVerdict,
    IdentifierOutcome,
    StoredGateway,
    group_of,
)
from leakbench.taxonomy import canonical_type

WORDS = study_wording(__package__)
_GROUPS = ("forwarded", *WORST_FIRST[:6], "clean")
_CHECKS_ON_PAGE = 4


class _OnlyCase(OnlyId, rename={"id": "case"}):
    id: str


def gateway_cases(run: StoredGateway) -> CaseList:
    def severity(verdict: GatewayVerdict) -> Severity:
        groups = [group for check in verdict.checks for group in _groups(run, check)]
        worst = min(groups, key=_GROUPS.index, default="clean")
        return worst, groups.count(worst), ()

    return CaseList(Ranking(_GROUPS, map(severity, run.verdicts())), partial(_read, run))


def http_status(check: CheckVerdict) -> str:
    return f"HTTP {check.status}" if check.status else "no answer"


def _groups(run: StoredGateway, check: CheckVerdict) -> list[str]:
    """Return what went wrong in a check. With the detector down, to block is right."""
    errors = ["errored"] * check.errored
    if run.scorecard.detector_down:
        return ["forwarded"] * check.forwarded + errors
    return [each.outcome for each in check.identifiers if each.outcome in _GROUPS] + errors


def _read(run: StoredGateway, lines: Sequence[int], with_text: bool) -> Iterator[CaseView]:
    reader, stored = CaseReader(run, lines, with_text), None
    if with_text:
        cases = run.count_cases()
        stored = LinesByCase(run, EXCHANGES, CheckEvidence, reader.ids, cases, _OnlyCase)
    for verdict, case in reader:
        evidence = {}
        if case and stored is not None:
            check_labels(run, (e for check in verdict.checks for e in check.identifiers), case)
            # The first line of a check is the one that shows its fault best.
            evidence = {each.check: each for each in reversed(stored.of(case.id))}
        checks = [check for check in verdict.checks if _groups(run, check)]
        checks.sort(key=lambda check: min(map(_GROUPS.index, _groups(run, check))))
        groups = {group for check in checks for group in _groups(run, check)} or {"clean"}
        names = [check.name for check in checks]
        found = (each for check in checks for each in check.identifiers if each.outcome in _GROUPS)
        yield CaseView(
            verdict.id,
            [WORDS.badge(group) for group in _GROUPS if group in groups],
            listing(names, 4),
            {"Check": names, "Type": sorted({canonical_type(each.type) for each in found})},
            _findings(verdict, checks, case, evidence),
            partial(_details, verdict, checks or verdict.checks[:1], case, evidence),
        )


def _findings(
    verdict: GatewayVerdict,
    checks: Sequence[CheckVerdict],
    case: Case | None,
    evidence: Mapping[str, CheckEvidence],
) -> Table:
    """Tabulate the faults and the errors. One that many checks share is one row."""
    found: dict[tuple[str, str, str, Code | None], list[str]] = defaultdict(list)
    for check in checks:
        for each in check.identifiers:
            if each.outcome in _GROUPS and each.outcome != "errored":
                what = f"{clipped(each.type)} {each.start}-{each.end}"
                quote = judged_case.quote(case, (each.start, each.end))
                found[each.outcome, what, _remark(each), quote].append(check.name)
        if check.errored:
            error = evidence[check.name].error if check.name in evidence else None
            message = Code(clipped(error)) if error else None
            found["errored", http_status(check), "", message].append(check.name)
    positions = [check.name for check in verdict.checks if group_of(check.name) == "by_position"]
    rows: list[list[Cell]] = []
    for key in sorted(found, key=lambda key: _GROUPS.index(key[0])):
        (outcome, what, remark, text), names = key, found[key]
        if set(positions) <= set(names):
            names = ["every position", *(name for name in names if name not in positions)]
        where = listing(names, 3) + f" ({remark})" * bool(remark)
        rows.append([WORDS.badge(outcome), what, where, text])
    return judged_case.findings_table(["Outcome", "Of", "Checks", "Text"], rows)


def _remark(identifier: IdentifierOutcome) -> str:
    keys = identifier.verdict, identifier.copied_to, identifier.whose
    return ", ".join(WORDS["remarks"][key] for key in keys if key in WORDS["remarks"])


def _details(
    verdict: GatewayVerdict,
    worst: Sequence[CheckVerdict],
    case: Case | None,
    evidence: Mapping[str, CheckEvidence],
) -> Iterator[Pane | Table]:
    """Yield every check's texts and outcomes. The page shows only the texts of the worst few."""
    if case:
        yield Pane("Sent", case.text, _marks([e for check in worst for e in check.identifiers]))
        for at, check in enumerate([*worst, *(e for e in verdict.checks if e not in worst)]):
            if check.name in evidence:
                on_page = at < min(len(worst), _CHECKS_ON_PAGE)
                yield from _panes(case, check, evidence[check.name], on_page)
    rows: list[list[Cell]] = []
    for check in verdict.checks:
        for each in check.identifiers:
            what = clipped(each.type), f"{each.start}-{each.end}", WORDS.badge(each.outcome)
            rows.append([check.name, http_status(check), *what, _remark(each)])
    head = ["Check", "Answer", "Type", "Offsets", "Outcome", ""]
    yield Table(head, rows, "Every check", on_page=False)


def _marks(identifiers: Sequence[IdentifierOutcome]) -> list[Mark]:
    marks = [Mark(e.start, e.end, "leak", e.type) for e in identifiers if e.verdict == "leaked"]
    return marks + [Mark(a, b, "remnant", e.type) for e in identifiers for a, b in e.remains or ()]


def _panes(
    case: Case, check: CheckVerdict, evidence: CheckEvidence, on_page: bool
) -> Iterator[Pane]:
    request = json.dumps(evidence.request, ensure_ascii=False)
    yield Pane(f"{check.name}, the request", request, on_page=False)
    is_marked = on_page and group_of(check.name) != "round_trip"
    marks = _marks(check.identifiers) if is_marked else []
    texts = {
        "as the provider got it": evidence.forwarded,
        "as the caller got it": evidence.returned,
        **{f"a copy in {place}": text for place, text in evidence.copies.items()},
        "error": evidence.error,
    }
    for where, text in texts.items():
        if text is not None:
            yield Pane(f"{check.name}, {where}", text, copies(case.text, marks, text), on_page)
