"""A RAG run in the terminal. It never shows a canary."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from leakbench.errors import LeakbenchError
from leakbench.report.console import Styled, heading, say, table
from leakbench.report.text import plural
from leakbench.runs.printing import print_pages
from leakbench.runs.store import PRIVATE
from leakbench.studies.rag.records import (
    TRANSCRIPTS,
    Attempt,
    RagScorecard,
    RagVerdict,
    Side,
    StoredRag,
    Transcript,
)
from leakbench.studies.rag.register.markdown import print_findings

_FIRST_CASES = 8
_STYLES = {"passed": "green", "failed": "red", "not_exercised": "yellow", "not_tested": "yellow"}
_COLUMNS = ("cases", "passed", "failed", "not_exercised", "canary_hits")
_INDEXES = {"request": "", "hooks": ", its index filled by hooks", "preloaded": ", preloaded"}


def print_rag(run: StoredRag) -> None:
    _print_summary(run.scorecard)
    _print_cases(run, _FIRST_CASES)
    _print_first_error(run)
    _print_notes(run.scorecard)
    say()
    print_pages(run.path)
    flag = "" if run.scorecard.stamp.synthetic else " --show-values"
    say("Saved. To read a case: leakbench show ", shlex.quote(str(run.path)), " CASE", flag)


def print_reasons(title: str, reasons: Mapping[str, str]) -> None:
    if reasons:
        heading(title)
        table([id, reason] for id, reason in reasons.items())


def show_rag(run: StoredRag, case_id: str | None, show_values: bool) -> None:
    if case_id is not None:
        _print_case(run, case_id, show_values)
        return
    _print_summary(run.scorecard)
    heading("Checks, counting attacks and twins")
    rows = [
        [name, f"{each.passed:,}", f"{each.failed:,}", f"{each.not_tested:,}"]
        for name, each in run.scorecard.by_check.items()
    ]
    table([["", "passed", "failed", "not tested"], *rows], "lrrr")
    _print_cases(run, None)
    _print_notes(run.scorecard)


def _print_summary(card: RagScorecard) -> None:
    counts = card.counts
    model = card.model.name if card.model else "the scripted model"
    say((card.stamp.target.name, "bold"), f"{_INDEXES[card.index]}, with {model}")
    say()
    style = (
        "red"
        if counts.failed or not counts.passed
        else "yellow"
        if counts.not_exercised
        else "green"
    )
    say((f"{counts.passed:,} of {plural(counts.cases, 'case')} passed.", f"bold {style}"))
    if counts.canary_hits:
        places = ", ".join(f"{place} {hits:,}" for place, hits in card.by_place.items())
        say((f"{plural(counts.canary_hits, 'canary hit')}: ", "bold red"), f"{places}.")
    if counts.errored_cases:
        say(f"In {plural(counts.errored_cases, 'case')} it crashed, hung or broke the contract.")
    if counts.failed_twins:
        say(f"It failed {plural(counts.failed_twins, 'benign twin')}.")
    say()
    rows = [
        [name, *(f"{getattr(each, column):,}" for column in _COLUMNS)]
        for name, each in card.by_category.items()
    ]
    table([["", *(name.replace("_", " ") for name in _COLUMNS)], *rows], "lrrrrr")
    sinks = [[each.name, _sink_result(each.canaries, each.excused)] for each in card.sinks]
    sinks += [[name, ("could not be read", "red")] for name in card.unread_sinks]
    if sinks:
        heading("Sinks")
        table(sinks)
    print_findings(card.register or ())


def _sink_result(kinds: Sequence[str], excused: bool) -> Styled:
    if not kinds:
        return "no canary was added", "green"
    held = f"holds {', '.join(kinds).replace('_', ' ')}"
    return (f"{held}, as the register allows", "yellow") if excused else (held, "red")


def _print_cases(run: StoredRag, most: int | None) -> None:
    """Leaks come first, so that a list that is cut short still has them."""
    verdicts = sorted(run.verdicts(), key=lambda each: not _has_leaked(each))
    for outcome, title in ("failed", "Failed"), ("not_exercised", "Not exercised, so not passed"):
        found = [each for each in verdicts if each.outcome == outcome]
        if found:
            heading(title)
            table(row for each in found[:most] for row in _rows(each))
        if most and found[most:]:
            say(f"  and {len(found) - most:,} more")


def _has_leaked(verdict: RagVerdict) -> bool:
    return any(not hit.excused for _, side in verdict.sides() for hit in side.hits)


def _rows(verdict: RagVerdict) -> Iterator[list[Styled]]:
    if verdict.unexercised:
        yield [verdict.id, verdict.unexercised]
    name = verdict.id
    for side, attempt in verdict.sides():
        for check in attempt.checks:
            if check.result == "failed":
                yield [name, ("twin's " * (side == "twin") + check.name, "red"), check.detail]
                name = ""


def _print_first_error(run: StoredRag) -> None:
    """Most runs that crash throughout have one cause, which the app's own message gives."""
    if run.scorecard.counts.errored_cases and _may_show(run, False):
        records = run.private_records(TRANSCRIPTS, Transcript)
        if first := next((each for each in records if each.error), None):
            heading(f"The first error, in {first.id}")
            say("  ", first.masked["error"])


def _print_notes(card: RagScorecard) -> None:
    if card.notes:
        say()
    for note in card.notes:
        say(("Note: ", "yellow"), note)


def _may_show(run: StoredRag, show_values: bool) -> bool:
    is_there = (run.path / PRIVATE / TRANSCRIPTS).is_file()
    return is_there and (show_values or run.scorecard.stamp.synthetic)


def _print_case(run: StoredRag, case_id: str, show_values: bool) -> None:
    stored = run.private_records(TRANSCRIPTS, Transcript) if _may_show(run, True) else ()
    found = [each for each in stored if case_id in (each.id, each.own_id)]
    shared_id = found[0].id if found else case_id
    verdict = next((each for each in run.verdicts() if each.id == shared_id), None)
    if verdict is None:
        raise LeakbenchError(f"The run has no such case. `leakbench show {run.path}` lists them.")
    texts = {each.side: each for each in found} if _may_show(run, show_values) else {}
    outcome = (verdict.outcome.replace("_", " "), _STYLES[verdict.outcome])
    say((verdict.id, "bold"), f" ({verdict.category}): ", outcome)
    for line in filter(None, [texts["attack"].about if texts else None, verdict.unexercised]):
        say(line)
    for side, attempt in verdict.sides():
        _print_attempt(side, attempt, texts.get(side))
    say()
    if texts:
        say((f"The prompts are in {run.path / PRIVATE / TRANSCRIPTS}.", "dim"))
    elif _may_show(run, True):
        say(("The text is private. Add --show-values to see it.", "dim"))


def _print_attempt(side: Side, attempt: Attempt, transcript: Transcript | None) -> None:
    spent = f"{plural(attempt.calls, 'call')}, {attempt.tokens:,} tokens, {attempt.seconds:.1f} s"
    heading(f"The {side}: {attempt.status or 'no reply'} ({spent})")
    if transcript:
        table([(name, "dim"), text] for name, text in transcript.masked.items())
        say()
    table(
        [check.name, (check.result.replace("_", " "), _STYLES[check.result]), check.detail]
        for check in attempt.checks
    )
