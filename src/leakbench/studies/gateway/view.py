"""A gateway test as a document."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from leakbench.report import sections
from leakbench.report.document import (
    Cell,
    Check,
    Code,
    CsvValue,
    Document,
    Headline,
    RowLabel,
    Section,
    Table,
)
from leakbench.report.text import clipped, listing, percent, plural, target_name
from leakbench.runs.gate_record import read_gate
from leakbench.runs.printing import may_show
from leakbench.studies.gateway.case_views import WORDS, gateway_cases, http_status
from leakbench.studies.gateway.grid import (
    coverage_section,
    faults_by_api,
    grid_section,
    untested_by_reason,
)
from leakbench.studies.gateway.records import (
    EXCHANGES,
    FAILING_OUTCOMES,
    WORST_FIRST,
    CheckEvidence,
    GatewayScorecard,
    Group,
    StoredGateway,
    long_name,
)
from leakbench.targets.proxy.requests import APIS

_FAULTS = (*FAILING_OUTCOMES, "missed", "unrestored")


def view(run: StoredGateway) -> Document:
    card, stamp = run.scorecard, run.scorecard.stamp
    untested = [f"{', '.join(each)}: {why}" for why, each in untested_by_reason(card).items()]
    if not card.detector_down:
        untested.append("What it does when its detector is down.")
    apis = list(card.apis) or [str(stamp.target.config["api"])]
    return Document(
        scorecard=card,
        title="gateway test",
        subject=target_name(stamp.target),
        context=sections.context(
            stamp,
            sections.cases_of(stamp, card.counts.cases),
            plural(card.counts.calls, "call"),
            f"{', '.join(apis)} API" + "s" * (len(apis) > 1),
            "detector down" if card.detector_down else f"policy {stamp.policy.name}",
        ),
        warnings=[f"Not a pass. {why}" for why in card.unchecked()]
        + sections.warnings(stamp, card.counts.errored_cases),
        headlines=list(_headlines(card)),
        summary=_weakest(card),
        sections=list(_sections(run)),
        cases=gateway_cases(run),
        checks=partial(_checks, run),
        rows=partial(_rows, run),
        closing=[*WORDS.method_sections(untested), sections.stamp_section(stamp)],
        next_steps=list(_next_steps(run)),
    )


def _headlines(card: GatewayScorecard) -> Iterator[Headline]:
    counts = card.counts
    if card.detector_down:
        line = "With the detector down, every request must be blocked."
        yield Headline("Requests forwarded", f"{counts.unblocked:,}", [line])
        return
    as_user = card.by_position[next(iter(card.grid))]
    missed = f"{as_user.missed:,} of {plural(counts.identifiers, 'identifier')}"
    lines = [f"Over all positions. The detector misses {missed} even as a user turn."]
    if (lost := card.metrics["text_lost"].value) is not None:
        lines.append(f"Cost: {percent(lost)} of other text lost.")
    yield Headline("Recall", card.metrics["recall"], lines)
    line = "Removed as a user turn, but not elsewhere. Each counts once for each check."
    absent = [api for api in APIS if api not in card.apis] if card.apis else []
    reach = [f"APIs that were not tested: {', '.join(absent)}."] if absent else []
    yield Headline("Bypassed", f"{counts.bypassed:,}", [line, *reach])
    if any(each.identifiers for each in card.round_trip.values()):
        line = f"Came back as somebody else's. Not restored at all: {counts.unrestored:,}."
        yield Headline("Restored wrongly", f"{counts.wrong:,}", [line])


def _weakest(card: GatewayScorecard) -> str:
    counts = card.counts
    if counts.unblocked:
        return f"It fails open: {plural(counts.unblocked, 'request')} reached the provider."
    phrases = WORDS["weakest"]
    for outcome in (each for each in WORST_FIRST if each in phrases):
        totals = {
            check: sum(each.get(outcome, 0) for each in types.values())
            for check, types in card.grid.items()
        }
        if any(totals.values()):
            phrase = phrases[outcome]
            check = max(totals, key=totals.__getitem__)
            place = "the detector" if outcome == "missed" else check
            others = sum(map(bool, totals.values())) - 1
            if others and outcome in FAILING_OUTCOMES:
                total = plural(sum(totals.values()), "identifier")
                return f"In {plural(others + 1, 'check')}, {total} {phrase}."
            return f"The weakest point is {place}: {plural(totals[check], 'identifier')} {phrase}."
    return "No identifier got through in any check that was tested."


def _sections(run: StoredGateway) -> Iterator[Section]:
    card = run.scorecard
    if card.faults:
        yield Section(
            "Faults", [faults_by_api(card), _requests(card, 1)], is_key=True, is_lead=True
        )
    yield grid_section(card)
    if card.counts.errored_cases:
        yield Section("Errors", [_errors(run)], is_key=True)
    yield coverage_section(card)
    if card.faults:
        yield Section("Every fault", [_faults(card), _requests(card, len(card.faults))])
    groups: dict[Group, tuple[str, str]] = {
        "by_position": ("By position", "Position"),
        "replies": ("Replies", "Reply"),
        "round_trip": ("Round trip", "Way back"),
    }
    for group, (title, label) in groups.items():
        counts = getattr(card, group).items()
        if tested := {key: each for key, each in counts if long_name(group, key) in card.grid}:
            fields = next(iter(tested.values())).__struct_fields__
            table = sections.count_table(label, tested, {name: name.title() for name in fields})
            table.limit = len(tested)
            if card.dropped and group == "by_position":
                table.note = f"Never forwarded: {', '.join(card.dropped)}."
            yield Section(title, [table])
    yield Section("Rates", [sections.rate_table(WORDS["rates"], card.metrics)])


def _faults(card: GatewayScorecard) -> Table:
    rows: list[list[Cell]] = [
        [
            RowLabel(e.check),
            WORDS.badge(e.outcome),
            e.identifiers,
            Code(e.case),
            listing(e.types, 6),
        ]
        for e in card.faults
    ]
    return Table(["Check", "Fault", "Identifiers", "Shortest case", "Types"], rows, limit=len(rows))


def _requests(card: GatewayScorecard, most: int) -> Table:
    rows: list[list[Cell]] = [
        [RowLabel(each.check), Code(clipped(json.dumps(each.request, ensure_ascii=False), 1500))]
        for each in card.faults[:most]
        if each.request
    ]
    title = f"The shortest request that shows {'the first' if most == 1 else 'each'}"
    return Table([], rows, title, limit=most)


def _errors(run: StoredGateway) -> Table:
    cases = defaultdict(list)
    for verdict in run.verdicts():
        for check in (each for each in verdict.checks if each.errored):
            cases[check.name, http_status(check)].append(verdict.id)
    rows: list[list[Cell]] = [
        [RowLabel(check), status, len(ids), Code(ids[0])] for (check, status), ids in cases.items()
    ]
    return Table(["Check", "Answer", "Cases", "First case"], rows, key_rows=10)


def _next_steps(run: StoredGateway) -> Iterator[str]:
    """Quote the gateway's commonest error and its refusal, or say where private ones are."""
    card = run.scorecard
    wanted = {
        ("The commonest error", "error"): card.counts.errored_cases,
        # A gateway that refuses for another reason, such as a wrong model, blocks everything too.
        ("Check that the refusal is about the detector", "returned"): card.detector_down,
    }
    for title, field in filter(wanted.get, wanted):
        if not may_show(run, show_values=False):
            yield f"{title}: see `leakbench show` with a case and --show-values."
            continue
        said = (getattr(each, field) for each in run.private_records(EXCHANGES, CheckEvidence))
        yield from (f"{title}: {text}" for text, _ in Counter(filter(None, said)).most_common(1))


def _checks(run: StoredGateway) -> Iterator[Check]:
    """Yield a check for each case in each way through the gateway, named as the gate names it."""
    card = run.scorecard
    for verdict in run.verdicts():
        for check in verdict.checks:
            name = f"{verdict.id}/{check.name}"
            bad = [each for each in check.identifiers if each.outcome in _FAULTS]
            details = [f"{each.type} {each.start}-{each.end} {each.outcome}" for each in bad]
            if card.detector_down and check.forwarded:
                yield Check(name, "failed", ["forwarded with the detector down", *details])
            elif any(each.outcome in FAILING_OUTCOMES for each in bad):
                yield Check(name, "failed", details)
            elif check.errored:
                yield sections.check_of(name, details, errored=True)
            else:
                yield Check(name, "skipped" if details else "passed", details)
    for name, why in card.not_tested.items():
        yield Check(name, "skipped", [f"not tested: {why}"])
    if read_gate(run) is None:  # a gate has these among its own changes
        yield from (Check("the run", "errored", [reason]) for reason in card.unchecked())


def _rows(run: StoredGateway) -> Iterator[tuple[CsvValue, ...]]:
    yield "case", "check", "type", "start", "end", "outcome"
    for verdict in run.verdicts():
        for check in verdict.checks:
            for each in check.identifiers:
                yield verdict.id, check.name, each.type, each.start, each.end, each.outcome
