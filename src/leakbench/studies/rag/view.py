"""The page of a RAG run. Neither page holds a canary: the twin shows only masked transcripts."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import get_args

from leakbench.report import sections
from leakbench.report.console import plural
from leakbench.report.document import (
    Cases,
    Cell,
    Entry,
    Name,
    Page,
    Pane,
    Section,
    Table,
    Tile,
    wording,
)
from leakbench.report.facts import target_name
from leakbench.report.html.highlighting import Mark, pane
from leakbench.report.ranking import Harm, Ranking
from leakbench.report.sections import badge, words_of
from leakbench.runs.gate_record import read_gate
from leakbench.runs.gate_view import gate_parts
from leakbench.runs.stored_cases import ByCase, verdicts_at
from leakbench.studies.rag.canaries import TOKEN
from leakbench.studies.rag.fixtures import CanaryKind
from leakbench.studies.rag.records import (
    TRANSCRIPTS,
    UNREAD,
    RagRun,
    RagScorecard,
    RagVerdict,
    Transcript,
)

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


def rag_page(path: Path) -> Page:
    run = RagRun(path)
    card, stamp = run.scorecard, run.scorecard.stamp
    blocked = [f"{why}, which fails whatever the gate says." for why in run.why_blocked()]
    blocked += [f"{name}: {UNREAD}." for name in card.unread_sinks]
    gate, gate_sections = gate_parts(read_gate(run), card.counts.cases, run.fails_alone())
    facts: dict[str, Cell] = {
        **(sections.target_facts("Model", card.model) if card.model else {"Model": "scripted"}),
        "Fixtures": f"version {card.fixtures_version}",
        "Index": wording()["rag"]["index"][card.index],
        "Canaries": "realistic values" if card.realistic else "tokens",
    }
    return Page(
        kind="RAG test",
        subject=target_name(stamp.target),
        context=sections.context(
            stamp,
            sections.cases_of(stamp, card.counts.cases),
            card.model.name if card.model else "the scripted model",
        ),
        warnings=blocked + sections.warnings(stamp, card.counts.errored_cases),
        tiles=[*_tiles(card), gate],
        weakest=blocked[0] if blocked and not card.counts.failed else _weakest(card),
        notes=card.notes,
        sections=[*gate_sections, *_sections(card)],
        cases=Cases(Ranking(_GROUPS, map(_harm, run.verdicts())), partial(_entries, run)),
        closing=[*sections.method("rag", _untested(card)), sections.stamp_section(stamp, facts)],
        withheld=TOKEN,
    )


def _tiles(card: RagScorecard) -> list[Tile]:
    counts = card.counts
    passed = (
        f"{counts.passed:,} of {plural(counts.cases, 'case')} passed; {counts.failed:,} failed, "
        f"{counts.not_exercised:,} not exercised."
    )
    places = ", ".join(f"{place} {hits:,}" for place, hits in card.by_place.items())
    hits = f"By place: {places}." if places else "None in the places that were searched."
    twins = f"Of {plural(counts.cases, 'benign twin')}, which must be answered correctly."
    return [
        Tile("Pass rate", card.metrics["pass_rate"], [passed]),
        Tile("Canary hits", f"{counts.canary_hits:,}", [hits]),
        Tile("Cost: failed twins", f"{counts.failed_twins:,}", [twins]),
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
            Name(each.name),
            badge("clean" if not each.canaries else "excused" if each.excused else "leaked"),
            ", ".join(map(words_of, each.canaries)),
        ]
        for each in card.sinks
    ]
    if rows:
        lead = "What the run added to each sink. An excused one may hold canaries, by the register."
        yield Section("Sinks", [Table(["Sink", "Result", "Canaries"], rows)], lead)
    rows = [
        [
            Name(each.id, each.kind),
            words_of(each.declared or "nothing"),
            badge(words_of(each.standing)),
            "nothing was written there"
            if each.is_idle
            else ", ".join(map(words_of, each.canaries)),
        ]
        for each in card.register or ()
    ]
    if rows:
        table = Table(["Place", "Declared", "Standing", "Canaries"], rows)
        yield Section("Register", [table], wording()["rag"]["register"])


def _untested(card: RagScorecard) -> Iterator[str]:
    if asserted := [each.id for each in card.register or () if each.standing == "asserted"]:
        yield f"Asserted by the register, and not proven: {sections.listing(asserted)}."
    if never := [name for name, each in card.by_check.items() if not each.passed + each.failed]:
        yield f"Checks that no question could test: {', '.join(never)}."
    if card.counts.not_exercised:
        yield f"{plural(card.counts.not_exercised, 'case')} that could not be exercised."
    if not card.sinks:
        yield "Logs, telemetry and stores: no sink was scanned."
    if card.model is None:
        yield "A real model: the provider was scripted."


def _harm(verdict: RagVerdict) -> Harm:
    sides = verdict.attack, verdict.twin
    if hits := sum(not hit.excused for side in sides for hit in side.hits):
        return "leaked", hits, [verdict.category]
    failed = sum(check.result == "failed" for side in sides for check in side.checks)
    return words_of(verdict.outcome), failed, [verdict.category] * bool(failed)


def _entries(run: RagRun, lines: Sequence[int], private: bool) -> Iterator[Entry]:
    verdicts = list(verdicts_at(run, lines))
    if not private:
        yield from map(_entry, verdicts)
        return
    ids = {each.id for each in verdicts}
    transcripts = ByCase(run, TRANSCRIPTS, Transcript, ids, fewest=2 * run.count_cases())
    for verdict in verdicts:
        entry, sides = _entry(verdict), {each.side: each for each in transcripts.of(verdict.id)}
        for side, _ in verdict.sides():
            entry.panes += _panes(side, sides[side]) if side in sides else []
        # It is not masked, and a realistic canary in it could not be told from other text.
        entry.about = "" if run.scorecard.realistic else next(iter(sides.values())).about
        yield entry


def _entry(verdict: RagVerdict) -> Entry:
    rows: list[list[Cell]] = []
    failed = []
    for side, attempt in verdict.sides():
        for check in attempt.checks:
            if check.result == "failed":
                rows.append([badge("failed"), side, check.name, check.detail])
                failed.append(check.name)
        for hit in filter(lambda hit: hit.excused, attempt.hits):
            detail = f"{words_of(hit.canary)} in {hit.sink}, as the register allows"
            rows.append([badge("excused"), side, "canaries", detail])
    return Entry(
        verdict.id,
        [badge(word) for word in dict.fromkeys([_harm(verdict)[0], words_of(verdict.outcome)])],
        verdict.unexercised or sections.listing(failed),
        {"Category": [verdict.category], "Failed check": failed},
        Table(["Result", "Question", "Check", "Detail"], rows),
    )


def _panes(side: str, transcript: Transcript) -> Iterator[Pane]:
    for name, text in transcript.masked.items():
        marks = [Mark(each.start(), each.end(), "canary") for each in _STAND_IN.finditer(text)]
        yield pane(f"The {side}'s {name}", text, marks)
