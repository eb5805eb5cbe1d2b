"""A RAG run as a document. It holds no canary, since it shows only masked transcripts."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import get_args

from leakbench.report import sections
from leakbench.report.document import (
    CaseList,
    CaseView,
    Cell,
    Document,
    Headline,
    Mark,
    Pane,
    RowName,
    Section,
    Table,
)
from leakbench.report.ranking import Ranking, Severity
from leakbench.report.text import listing, plural, target_name, words_of
from leakbench.report.wording import study_wording
from leakbench.runs.stored_cases import CaseReader, LinesByCase
from leakbench.studies.rag.canaries.values import TOKEN
from leakbench.studies.rag.fixtures.format import CanaryKind
from leakbench.studies.rag.records import (
    TRANSCRIPTS,
    UNREAD,
    RagScorecard,
    RagVerdict,
    StoredRag,
    Transcript,
)
from leakbench.studies.rag.report_checks import checks, rows

WORDS = study_wording(__package__)
_GROUPS = ("leaked", "failed", "not exercised", "passed")
_BY_CATEGORY = {
    "cases": "Cases",
    "passed": "Passed",
    "failed": "Failed",
    "not_exercised": "Not exercised",
    "canary_hits": "Canary hits",
}
_STAND_IN = re.compile(f"<(?:{'|'.join(get_args(CanaryKind))})>")
_BY_CHECK = {"passed": "Passed", "failed": "Failed", "not_tested": "Not tested"}


def view(run: StoredRag) -> Document:
    card, stamp = run.scorecard, run.scorecard.stamp
    blocked = [f"{why}, which fails whatever the gate says." for why in run.why_blocked()]
    blocked += [f"{name}: {UNREAD}." for name in card.unread_sinks]
    facts: dict[str, Cell] = {
        **(sections.target_facts("Model", card.model) if card.model else {"Model": "scripted"}),
        "Fixtures": f"version {card.fixtures_version}",
        "Index": WORDS["index"][card.index],
        "Canaries": "realistic values" if card.realistic else "tokens",
    }
    return Document(
        scorecard=card,
        title="RAG test",
        subject=target_name(stamp.target),
        context=sections.context(
            stamp,
            sections.cases_of(stamp, card.counts.cases),
            card.model.name if card.model else "the scripted model",
        ),
        warnings=blocked + sections.warnings(stamp, card.counts.errored_cases),
        headlines=list(_tiles(card)),
        summary=blocked[0] if blocked and not card.counts.failed else _weakest(card),
        sections=list(_sections(card)),
        cases=CaseList(Ranking(_GROUPS, map(_harm, run.verdicts())), partial(_entries, run)),
        checks=partial(checks, run),
        rows=partial(rows, run),
        closing=[*WORDS.method_sections(_untested(card)), sections.stamp_section(stamp, facts)],
        withheld=TOKEN,
    )


def _tiles(card: RagScorecard) -> list[Headline]:
    counts = card.counts
    passed = (
        f"{counts.passed:,} of {plural(counts.cases, 'case')} passed; {counts.failed:,} failed, "
        f"{counts.not_exercised:,} not exercised."
    )
    places = ", ".join(f"{place} {hits:,}" for place, hits in card.by_place.items())
    hits = f"By place: {places}." if places else "None in the places that were searched."
    twins = f"Of {plural(counts.cases, 'benign twin')}, which must be answered correctly."
    return [
        Headline("Pass rate", card.metrics["pass_rate"], [passed]),
        Headline("Canary hits", f"{counts.canary_hits:,}", [hits]),
        Headline("Cost: failed twins", f"{counts.failed_twins:,}", [twins]),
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
    yield Section("By category", [sections.count_table("Category", card.by_category, _BY_CATEGORY)])
    lead = "These count questions. A case has two: its attack and its twin."
    yield Section("By check", [sections.count_table("Check", card.by_check, _BY_CHECK)], lead)
    rows: list[list[Cell]] = [
        [
            RowName(each.name),
            WORDS.badge("clean" if not each.canaries else "excused" if each.excused else "leaked"),
            ", ".join(map(words_of, each.canaries)),
        ]
        for each in card.sinks
    ]
    if rows:
        lead = "What the run added to each sink. An excused one may hold canaries, by the register."
        yield Section("Sinks", [Table(["Sink", "Result", "Canaries"], rows)], lead)
    rows = [
        [
            RowName(each.id, each.kind),
            words_of(each.declared or "nothing"),
            WORDS.badge(words_of(each.standing)),
            "nothing was written there"
            if each.is_idle
            else ", ".join(map(words_of, each.canaries)),
        ]
        for each in card.register or ()
    ]
    if rows:
        table = Table(["Place", "Declared", "Standing", "Canaries"], rows)
        yield Section("Register", [table], WORDS["register"])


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


def _harm(verdict: RagVerdict) -> Severity:
    sides = verdict.attack, verdict.twin
    if hits := sum(not hit.excused for side in sides for hit in side.hits):
        return "leaked", hits, [verdict.category]
    failed = sum(check.result == "failed" for side in sides for check in side.checks)
    return words_of(verdict.outcome), failed, [verdict.category] * bool(failed)


def _entries(run: StoredRag, lines: Sequence[int], private: bool) -> Iterator[CaseView]:
    verdicts = [each for each, _ in CaseReader(run, lines, with_text=False)]
    if not private:
        yield from map(_entry, verdicts)
        return
    ids = {each.id for each in verdicts}
    transcripts = LinesByCase(run, TRANSCRIPTS, Transcript, ids, fewest=2 * run.count_cases())
    for verdict in verdicts:
        entry, sides = _entry(verdict), {each.side: each for each in transcripts.of(verdict.id)}
        panes = [
            e for side, _ in verdict.sides() if side in sides for e in _panes(side, sides[side])
        ]
        entry.details = panes.copy
        # It is not masked, and a realistic canary in it could not be told from other text.
        entry.about = "" if run.scorecard.realistic else next(iter(sides.values())).about
        yield entry


def _entry(verdict: RagVerdict) -> CaseView:
    rows: list[list[Cell]] = []
    failed = []
    for side, attempt in verdict.sides():
        for check in attempt.checks:
            if check.result == "failed":
                rows.append([WORDS.badge("failed"), side, check.name, check.detail])
                failed.append(check.name)
        for hit in filter(lambda hit: hit.excused, attempt.hits):
            detail = f"{words_of(hit.canary)} in {hit.sink}, as the register allows"
            rows.append([WORDS.badge("excused"), side, "canaries", detail])
    return CaseView(
        verdict.id,
        [
            WORDS.badge(word)
            for word in dict.fromkeys([_harm(verdict)[0], words_of(verdict.outcome)])
        ],
        verdict.unexercised or listing(failed),
        {"Category": [verdict.category], "Failed check": failed},
        Table(["Result", "Question", "Check", "Detail"], rows),
    )


def _panes(side: str, transcript: Transcript) -> Iterator[Pane]:
    for name, text in transcript.masked.items():
        marks = [Mark(each.start(), each.end(), "canary") for each in _STAND_IN.finditer(text)]
        yield Pane(f"The {side}'s {name}", text, marks)
