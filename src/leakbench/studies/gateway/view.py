"""A gateway test as a document."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import partial

from leakbench.report import sections
from leakbench.report.document import (
    Badge,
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
from leakbench.studies.gateway.records import (
    EXCHANGES,
    WORST_FIRST,
    CheckEvidence,
    GatewayScorecard,
    Outcome,
    StoredGateway,
)

_TYPES_IN_A_TABLE = 7
_FAILURES = ("bypassed", "wrong")  # a run fails on these without a baseline
_FAULTS = (*_FAILURES, "missed", "unrestored")


def view(run: StoredGateway) -> Document:
    card, stamp = run.scorecard, run.scorecard.stamp
    untested = [f"{check}: {why}" for check, why in card.not_tested.items()]
    if not card.detector_down:
        untested.append("What it does when its detector is down.")
    return Document(
        scorecard=card,
        title="gateway test",
        subject=target_name(stamp.target),
        context=sections.context(
            stamp,
            sections.cases_of(stamp, card.counts.cases),
            plural(card.counts.calls, "call"),
            f"{stamp.target.config['api']} API",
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
    missed = f"{card.by_position['user'].missed:,} of {plural(counts.identifiers, 'identifier')}"
    lines = [f"Over all positions. The detector misses {missed} even as a user turn."]
    if (lost := card.metrics["text_lost"].value) is not None:
        lines.append(f"Cost: {percent(lost)} of other text lost.")
    yield Headline("Recall", card.metrics["recall"], lines)
    line = "Removed as a user turn, but not elsewhere. Each counts once for each check."
    yield Headline("Bypassed", f"{counts.bypassed:,}", [line])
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
            return f"The weakest point is {place}: {plural(totals[check], 'identifier')} {phrase}."
    return "No identifier got through in any check that was tested."


def _sections(run: StoredGateway) -> Iterator[Section]:
    card = run.scorecard
    yield _grid(card)
    if card.faults:
        yield Section("Faults", _faults(card), is_key=True)
    if card.counts.errored_cases:
        yield Section("Errors", [_errors(run)], is_key=True)
    for title, label, prefix, counts in (
        ("By position", "Position", "", card.by_position),
        ("Replies", "Reply", "replies.", card.replies),
        ("Round trip", "Way back", "round_trip.", card.round_trip),
    ):
        if tested := {k: v for k, v in counts.items() if prefix + k not in card.not_tested}:
            fields = next(iter(tested.values())).__struct_fields__
            table = sections.count_table(label, tested, {name: name.title() for name in fields})
            if card.dropped and not prefix:
                table.note = f"Never forwarded: {', '.join(card.dropped)}."
            yield Section(title, [table])
    yield Section("Rates", [sections.rate_table(WORDS["rates"], card.metrics)])


def _grid(card: GatewayScorecard) -> Section:
    """Tabulate the checks by type, with the worst types first, and name the untested checks."""
    ranks: dict[str, list[int]] = defaultdict(list)
    for types in card.grid.values():
        for name, counts in types.items():
            ranks[name] += map(WORST_FIRST.index, counts)
    names = sorted(ranks, key=lambda name: (min(ranks[name]), name))
    blocks: list[Table] = []
    for at in range(0, len(names), _TYPES_IN_A_TABLE):
        some = names[at : at + _TYPES_IN_A_TABLE]
        rows: list[list[Cell]] = [
            [RowLabel(check), *(_cell(types.get(name, {}), check in card.dropped) for name in some)]
            for check, types in card.grid.items()
        ]
        blocks.append(Table(["Check", *(clipped(name, 40) for name in some)], rows, style="narrow"))
    used = {WORST_FIRST[rank] for each in ranks.values() for rank in each}
    key: list[list[Cell]] = [
        [WORDS.badge(name), WORDS["outcomes"][name]] for name in WORST_FIRST if name in used
    ]
    by_reason = defaultdict(list)
    for check, why in card.not_tested.items():
        by_reason[why].append(check)
    untested = [[why, ", ".join(checks)] for why, checks in by_reason.items()]
    blocks += [
        Table([], key, "Outcomes", style="meanings"),
        Table([], untested, "Checks that were not tested"),
    ]
    lead = "The worst outcome of each type in each check."
    return Section("Types and checks", blocks, lead, is_key=True)


def _cell(counts: Mapping[Outcome, int], is_dropped: bool) -> Badge | None:
    """Return the worst outcome, with its share and any errors: `missed 3/4, errored 1`."""
    worst = next((each for each in WORST_FIRST if counts.get(each)), None)
    if worst is None:
        return None
    if worst == "removed" and is_dropped:
        return WORDS.badge("dropped")
    word = worst.upper() if worst in _FAILURES else worst  # it stands out without colour too
    if counts[worst] < (total := sum(counts.values())):
        word += f" {counts[worst]}/{total}"
    if worst != "errored" and (errors := counts.get("errored")):
        word += f", errored {errors}"
    return WORDS.badge(worst)._replace(word=word)


def _faults(card: GatewayScorecard) -> list[Table]:
    rows: list[list[Cell]] = []
    requests: list[list[Cell]] = []
    for each in card.faults:
        check, badge = RowLabel(each.check), WORDS.badge(each.outcome)
        rows.append([check, badge, each.identifiers, Code(each.case), listing(each.types, 6)])
        if each.request:
            request = json.dumps(each.request, ensure_ascii=False)
            requests.append([check, Code(clipped(request, 1000))])
    return [
        Table(["Check", "Fault", "Identifiers", "Shortest case", "Types"], rows),
        Table([], requests, "The shortest request that shows each", key_rows=1),
    ]


def _errors(run: StoredGateway) -> Table:
    cases = defaultdict(list)
    for verdict in run.verdicts():
        for check in (each for each in verdict.checks if each.errored):
            cases[check.name, http_status(check)].append(verdict.id)
    rows: list[list[Cell]] = [
        [RowLabel(check), status, len(ids), Code(ids[0])] for (check, status), ids in cases.items()
    ]
    return Table(["Check", "Answer", "Cases", "First case"], rows)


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
            elif any(each.outcome in _FAILURES for each in bad):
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
