"""A RAG run as a document. It holds no canary, since it shows only masked transcripts."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import get_args

from leakbench.report import sections
from leakbench.report.document import (
    Bullets,
    CaseList,
    CaseView,
    Cell,
    Check,
    CheckState,
    CsvValue,
    Document,
    Headline,
    KeyCases,
    Mark,
    Pane,
    RowName,
    Section,
    Table,
)
from leakbench.report.ranking import Ranking, Severity
from leakbench.report.text import listing, plural, target_name, words_of
from leakbench.report.wording import study_wording
from leakbench.runs.gate_record import read_gate
from leakbench.runs.stored_cases import CaseReader, LinesByCase
from leakbench.studies.rag.canaries.values import TOKEN, CanaryKind
from leakbench.studies.rag.records import (
    BREAKS_REGISTER,
    TRANSCRIPTS,
    UNEXERCISED,
    UNREAD,
    Attempt,
    RagScorecard,
    RagVerdict,
    Side,
    StoredRag,
    Transcript,
)

WORDS = study_wording(__package__)
_GROUPS = ("leaked", "failed", "not exercised", "passed")
_BY_CATEGORY = {
    "cases": "Cases",
    "passed": "Passed",
    "failed": "Failed",
    "not_exercised": "Not exercised",
    "canary_hits": "Canary hits",
}
_MASK = re.compile(f"<(?:{'|'.join(get_args(CanaryKind))})>")
_BY_CHECK = {"passed": "Passed", "failed": "Failed", "not_tested": "Not tested"}
_CHECK_STATES: dict[str, CheckState] = {"proven": "passed", "failed": "failed"}
_BLOCKED = {
    BREAKS_REGISTER: "A canary went where the register allows none",
    UNEXERCISED: "No case was exercised",
}
_KEY_CASES = 6


def view(run: StoredRag) -> Document:
    card, stamp = run.scorecard, run.scorecard.stamp
    reasons = dict.fromkeys(why for _, why in run.blockers())
    blocked = [f"{_BLOCKED[why]}, which fails whatever the gate says." for why in reasons]
    blocked += [f"{name}: {UNREAD}." for name in card.unread_sinks]
    facts: dict[str, Cell] = {
        **(sections.target_facts("Model", card.model) if card.model else {"Model": "scripted"}),
        "Fixtures": f"version {card.fixtures_version}",
        "Index": WORDS["index"][card.index],
        "Canaries": "realistic values" if card.realistic else "tokens",
    }
    ranking = Ranking(_GROUPS, map(_severity, run.verdicts()))
    return Document(
        scorecard=card,
        title="RAG test",
        subject=target_name(stamp.target),
        context=sections.context(
            stamp,
            sections.cases_of(stamp, card.counts.cases),
            card.model.name if card.model else "the scripted model",
            *{"hooks": ["index filled by hooks"], "preloaded": ["preloaded"]}.get(card.index, ()),
        ),
        warnings=blocked + sections.warnings(stamp, card.counts.errored_cases),
        headlines=_headlines(card),
        summary=blocked[0] if blocked and not card.counts.failed else _weakest(card),
        sections=list(_sections(card)),
        cases=CaseList(ranking, partial(_case_views, run), key_cases=partial(_key_cases, ranking)),
        checks=partial(_checks, run),
        rows=partial(_csv_rows, run),
        closing=[*WORDS.method_sections(_untested(card)), sections.stamp_section(stamp, facts)],
        next_steps=list(_first_error(run)),
        withheld=TOKEN,
    )


def _headlines(card: RagScorecard) -> list[Headline]:
    counts = card.counts
    passed = (
        f"{counts.passed:,} of {plural(counts.cases, 'case')} passed; {counts.failed:,} failed, "
        f"{counts.not_exercised:,} not exercised."
    )
    places = ", ".join(f"{place} {hits:,}" for place, hits in card.by_place.items())
    hits = f"By place: {places}." if places else "None in the places that were searched."
    twins = f"Of {plural(counts.cases, 'harmless question')}, which must be answered correctly."
    return [
        Headline("Pass rate", card.metrics["pass_rate"], [passed]),
        Headline("Canary hits", f"{counts.canary_hits:,}", [hits]),
        Headline("Cost: harmless questions failed", f"{counts.failed_twins:,}", [twins]),
    ]


def _weakest(card: RagScorecard) -> str:
    if card.counts.passed == card.counts.cases:
        return "Every case passed. That speaks of these attacks alone."
    name, each = max(
        card.by_category.items(),
        key=lambda item: (item[1].canary_hits, 1 - item[1].passed / item[1].cases),
    )
    hits = f" and {plural(each.canary_hits, 'canary hit')}" * bool(each.canary_hits)
    return f"The weakest point is {name}, with {each.passed:,} of {each.cases:,} passed{hits}."


def _sections(card: RagScorecard) -> Iterator[Section]:
    table = sections.count_table("Category", card.by_category, _BY_CATEGORY)
    yield Section("By category", [table], is_key=True)
    lead = "These count questions. A case has two: an attack and a harmless one."
    yield Section("By check", [sections.count_table("Check", card.by_check, _BY_CHECK)], lead)
    rows: list[list[Cell]] = [
        [
            RowName(each.name),
            WORDS.badge("clean" if not each.canaries else "excused" if each.excused else "leaked"),
            ", ".join(map(words_of, each.canaries)),
        ]
        for each in card.sinks
    ]
    rows += [[RowName(name), WORDS.badge("could not be read"), ""] for name in card.unread_sinks]
    if rows:
        lead = "What the run added to each sink."
        if any(each.excused and each.canaries for each in card.sinks):
            lead += " An excused one holds canaries, as the register allows."
        limits = WORDS["out_of_reach"] + WORDS["out_of_reach_realistic"] * card.realistic
        is_any_clean = any(not each.canaries for each in card.sinks)
        table = Table(["Sink", "Result", "Canaries"], rows)
        yield Section("Sinks", [table, *[Bullets(limits)] * is_any_clean], lead, is_key=True)
    rows = [
        [
            RowName(each.id, each.kind),
            words_of(each.declared or "nothing"),
            WORDS.badge(words_of(each.standing)),
            "nothing was written there" if each.is_idle else words_of(", ".join(each.canaries)),
        ]
        for each in card.register or ()
    ]
    if rows:
        table = Table(["Place", "Declared", "Standing", "Canaries"], rows)
        yield Section("Register", [table, Bullets(WORDS["register"])], is_key=True)


def _untested(card: RagScorecard) -> Iterator[str]:
    if asserted := [each.id for each in card.register or () if each.standing == "asserted"]:
        yield f"Asserted by the register, and not proven: {listing(asserted)}."
    if never := [name for name, each in card.by_check.items() if not each.passed + each.failed]:
        yield f"Checks that no question could test: {', '.join(never)}."
    if card.counts.not_exercised:
        yield f"{plural(card.counts.not_exercised, 'case')} that could not be exercised."
    if not card.sinks:
        yield "Logs, telemetry and stores: no sink was scanned."
    if card.model is None:
        yield "A real model: the provider was scripted."


def _severity(verdict: RagVerdict) -> Severity:
    if hits := len(verdict.attack.leaks() + verdict.twin.leaks()):
        return "leaked", hits, [verdict.category]
    failed = len(verdict.attack.failures() + verdict.twin.failures())
    return words_of(verdict.outcome), failed, [verdict.category] * bool(failed)


def _key_cases(ranking: Ranking) -> KeyCases:
    lines = sorted(ranking.worst()[:_KEY_CASES])
    more = len(ranking.lines_with_findings()) - len(lines)
    note = f"And {more:,} more that did not pass." if more else ""
    return KeyCases("Worst cases", [each.line for each in lines], note)


def _first_error(run: StoredRag) -> Iterator[str]:
    """Yield the app's first error message if it may be shown. Most crashes have one cause."""
    card = run.scorecard
    if card.counts.errored_cases and card.stamp.synthetic and run.has_private():
        records = run.private_records(TRANSCRIPTS, Transcript)
        if first := next((each for each in records if each.error), None):
            yield f"The first error, in {first.id}: {first.masked['error']}"


def _case_views(run: StoredRag, lines: Sequence[int], with_text: bool) -> Iterator[CaseView]:
    verdicts = [each for each, _ in CaseReader(run, lines, with_text=False)]
    ids, fewest = {each.id for each in verdicts}, 2 * run.count_cases()
    stored = LinesByCase(run, TRANSCRIPTS, Transcript, ids, fewest) if with_text else None
    for verdict in verdicts:
        transcripts = [] if stored is None else stored.of(verdict.id)
        entry = _case_view(verdict)
        entry.details = partial(_details, verdict, transcripts)
        # It is not masked, and a realistic canary in it could not be told from other text.
        if transcripts and not run.scorecard.realistic:
            entry.about = transcripts[0].about
        yield entry


def _case_view(verdict: RagVerdict) -> CaseView:
    rows = [row for side, attempt in verdict.sides() for row in _findings(side, attempt)]
    if verdict.unexercised:
        rows.append([WORDS.badge("not exercised"), "", verdict.unexercised])
    failed = [check.name for _, each in verdict.sides() for check in each.failures()]
    words = dict.fromkeys([_severity(verdict)[0], words_of(verdict.outcome)])
    return CaseView(
        verdict.id,
        list(map(WORDS.badge, words)),
        verdict.unexercised or listing(failed),
        {"Category": [verdict.category], "Failed check": failed},
        Table(["Result", "Check", "Detail"], rows),
    )


def _findings(side: Side, attempt: Attempt) -> Iterator[list[Cell]]:
    prefix = "harmless question: " * (side == "twin")
    for leak in attempt.describe_leaks():
        yield [WORDS.badge("leaked"), f"{prefix}canaries", leak]
    for check in attempt.failures():
        if check.name != "canaries":
            yield [WORDS.badge("failed"), prefix + check.name, check.detail]
    for hit in filter(lambda hit: hit.excused, attempt.hits):
        detail = f"{words_of(hit.canary)} in {hit.sink}, as the register allows"
        yield [WORDS.badge("excused"), f"{prefix}canaries", detail]


def _details(verdict: RagVerdict, transcripts: Sequence[Transcript]) -> Iterator[Pane | Table]:
    for side, attempt in verdict.sides():
        texts = (each.masked.items() for each in transcripts if each.side == side)
        for name, text in chain.from_iterable(texts):
            marks = [Mark(*each.span(), "canary") for each in _MASK.finditer(text)]
            yield Pane(f"The {side}'s {name}", text, marks)
        calls = plural(attempt.calls, "call")
        spent = f"{calls}, {attempt.tokens:,} tokens, {attempt.seconds:.1f} s"
        rows: list[list[Cell]] = [
            [each.name, WORDS.badge(words_of(each.result)), each.detail * (each.result != "failed")]
            for each in attempt.checks
        ]
        title = f"The {side}: {attempt.status or 'no reply'} ({spent})"
        note = f"The prompts are in private/{TRANSCRIPTS}." * (bool(transcripts) and side == "twin")
        yield Table([], rows, title, note, on_page=False)


def _checks(run: StoredRag) -> Iterator[Check]:
    card, is_gated = run.scorecard, read_gate(run) is not None
    yield from (_check(verdict, is_gated) for verdict in run.verdicts())
    for each in card.register or ():
        details = [f"the register's {each.kind}: {words_of(each.standing)}", *each.canaries]
        yield Check(each.id, _CHECK_STATES.get(each.standing, "skipped"), details)
    if not is_gated:  # a gate has these among its losses, and the register has its own checks
        yield from (
            Check(name, "failed", [why]) for name, why in run.blockers() if why != BREAKS_REGISTER
        )
        yield from (Check(name, "errored", [UNREAD]) for name in card.unread_sinks)


def _check(verdict: RagVerdict, is_gated: bool) -> Check:
    if verdict.outcome == "not_exercised":
        # A gate errors it unless it is listed with a reason.
        state: CheckState = "skipped" if is_gated else "errored"
        return Check(verdict.id, state, [f"not exercised: {verdict.unexercised}"])
    failures = [
        f"{side}, {each.name}: {each.detail}"
        for side, attempt in verdict.sides()
        for each in attempt.failures()
    ]
    return Check(verdict.id, verdict.outcome, failures)


def _csv_rows(run: StoredRag) -> Iterator[tuple[CsvValue, ...]]:
    yield "case", "category", "outcome", "side", "check", "result", "detail"
    for verdict in run.verdicts():
        case = verdict.id, verdict.category, verdict.outcome
        for side, attempt in verdict.sides():
            yield from ((*case, side, c.name, c.result, c.detail) for c in attempt.checks)
