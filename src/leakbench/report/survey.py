"""A survey in the terminal."""

from collections.abc import Mapping
from pathlib import Path

from leakbench.files import SCORECARD
from leakbench.report import facts
from leakbench.report.console import Cell, heading, plural, rate_cells, say, table
from leakbench.report.saved import print_pages
from leakbench.runs.store import PRIVATE, outputs_name
from leakbench.studies.survey.tally import UNMAPPED, Detections, SurveyScorecard

_METRICS = {
    "documents_with_detection": "documents with a detection",
    "text_taken": "letters and digits taken",
}


def print_survey(path: Path, card: SurveyScorecard) -> None:
    target, counts, source = card.stamp.target, card.counts, card.source
    say(
        (facts.target_name(target), "bold"),
        f" on {plural(counts.cases, 'untouched document')}, seed {card.stamp.seed}",
    )
    skipped = ", ".join(f"{count:,} {cause}" for cause, count in source.skipped.items())
    say(
        f"Column `{source.column}` has {plural(source.usable_rows, 'distinct text')} in "
        f"{plural(source.total_rows, 'row')}.",
        f" Skipped: {skipped}." if skipped else "",
    )
    say()
    documents = plural(counts.documents_with_detection, "document")
    say((f"{plural(counts.detections, 'detection')} in {documents}.", "bold"))
    if counts.errored_cases:
        errors = path / PRIVATE / outputs_name(0)
        say(
            (
                f"{plural(counts.errored_cases, 'case')} errored. The errors are in {errors}.",
                "magenta",
            )
        )
    heading("Overall, with 95% intervals")
    table(([name, *rate_cells(card.metrics[key])] for key, name in _METRICS.items()), "lrll")
    if counts.detections:
        _print_slices("By type", card.by_type)
        for regime, slices in card.by_category.items():
            _print_slices(f"By {regime.upper()} category", slices)
    say()
    for note in card.notes:
        say(("Note: ", "yellow"), note)
    say()
    print_pages(path)
    say(f"Saved to {path / SCORECARD}")


def _print_slices(title: str, slices: Mapping[str, Detections]) -> None:
    heading(title)
    rows: list[list[Cell]] = [["", ("detections", "dim"), ("documents", "dim"), "", ""]]
    for name, each in slices.items():
        if each.detections:
            rows.append([name, f"{each.detections:,}", *rate_cells(each.documents)])
    table(rows, "lrrll")
    if absent := [
        name for name, each in slices.items() if not each.detections and name != UNMAPPED
    ]:
        say((f"  None detected: {', '.join(absent)}", "dim"))
