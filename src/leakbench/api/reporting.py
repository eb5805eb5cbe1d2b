"""Writing finished folders out as pages, figures, Markdown, JUnit XML and CSV."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from leakbench.api.stored import check_figures
from leakbench.errors import LeakbenchError
from leakbench.files import SCORECARD, check_unsigned, write_atomically
from leakbench.report.csv import as_csv, metrics_csv, pairs_csv
from leakbench.report.failures import reporting_on
from leakbench.report.junit import as_junit
from leakbench.report.markdown import as_markdown
from leakbench.report.summaries import summarise
from leakbench.report.summaries.summary import Summary
from leakbench.runs.arguments import StrPath
from leakbench.runs.lock import locked_if_writable
from leakbench.runs.own_files import check_replaceable_in, is_shareable
from leakbench.runs.pages import draw_pages, save_pages
from leakbench.runs.store import FIGURES, JUNIT, MARKDOWN, REPORT, TABLES, Run
from leakbench.studies.run.compare import compare_runs, unlike
from leakbench.studies.run.figures import figure_files, numbered

# What a report on several runs leaves in the first, and a later one may not write again.
_OF_SEVERAL = re.compile(
    r"(shared-by-[a-z-]+|(recall-by-[a-z-]+|layers)-\d+)\.svg|(pairs|verdicts-\d+)\.csv|report-\d+\.html"
)


class Report(NamedTuple):
    files: list[Path]
    notes: list[str]


def report(paths: Sequence[StrPath], out: StrPath | None = None, *, force: bool = False) -> Report:
    folders = [Path(path) for path in paths]
    with locked_if_writable(folders[0] if out is None else Path(out)):
        return _report(folders, out, force)


def _report(folders: Sequence[Path], out: StrPath | None, force: bool) -> Report:
    """Nothing is written until every folder has been read to its end."""
    for folder in folders:
        check_figures(folder)
    summaries = _named([summarise(folder) for folder in folders])
    place = destination(folders[0], out)
    with reporting_on(*folders):
        texts, notes = _texts(summaries)
    files = {place / name: text.encode() for name, text in texts.items()}
    is_own = place.resolve() == folders[0].resolve()
    for at, folder in enumerate(folders):
        if at or not is_own:
            # With no private twin, since what is written outside a run is often published whole.
            (page,) = draw_pages(folder, twin=False)
            files[place / f"{numbered(Path(REPORT).stem, at)}.html"] = page
    check_replaceable_in(place, (path.relative_to(place).as_posix() for path in files), force)
    pages = save_pages(place, draw_pages(place, twin=True), force) if is_own else []
    for path, content in files.items():
        write_atomically(path, content)
    for folder in (place, place / FIGURES, place / TABLES) if is_own else ():
        for path in folder.glob("*"):
            is_stale = _OF_SEVERAL.fullmatch(path.name) and path not in files
            if is_stale and is_shareable(place, path.relative_to(place).as_posix()):
                path.unlink()
    return Report(sorted([*pages, *files]), notes)


def destination(run: Path, out: StrPath | None) -> Path:
    """`out`, or else the run itself. Never a signed run, or another run."""
    place = run if out is None else Path(out)
    try:
        check_unsigned(place)
    except LeakbenchError as error:
        raise LeakbenchError(f"{error} Give it with --out.") from None
    if place.exists() and not place.is_dir():
        raise LeakbenchError(f"{place} is a file. Name a folder with --out.")
    if (place / SCORECARD).exists() and not place.samefile(run):
        raise LeakbenchError(f"{place} holds another run. Name another folder with --out.")
    return place


def _named(summaries: Sequence[Summary]) -> dict[str, Summary]:
    """By target. Only where that is not enough does a folder's name enter the files."""
    names = [each.folder.scorecard.stamp.target.name for each in summaries]
    for marks in [each.folder.path.resolve().name for each in summaries], range(1, len(names) + 1):
        times = Counter(names)
        names = [
            f"{name} ({mark})" if times[name] > 1 else name
            for name, mark in zip(names, marks, strict=True)
        ]
    return dict(zip(names, summaries, strict=True))


def _texts(summaries: Mapping[str, Summary]) -> tuple[dict[str, str], list[str]]:
    """The files by their path under the destination, and what the user should know of them."""
    cards = {name: each.folder.scorecard for name, each in summaries.items()}
    runs = {name: each.folder for name, each in summaries.items() if isinstance(each.folder, Run)}
    texts, notes, comparison = {f"{TABLES}/metrics.csv": metrics_csv(cards)}, [], None
    if what := unlike(list(runs.values())):
        notes.append(f"The runs were made under different {what}, so they are not compared.")
    elif len(runs) > 1:
        comparison = compare_runs(list(runs.values()), list(runs))
        texts[f"{TABLES}/pairs.csv"] = pairs_csv(comparison)
    for at, summary in enumerate(summaries.values()):
        texts[f"{TABLES}/{numbered('verdicts', at)}.csv"] = as_csv(summary.rows)
    if runs:
        figures = figure_files({name: cards[name] for name in runs})
        texts |= {f"{FIGURES}/{name}": figure for name, figure in figures.items()}
    return texts | {MARKDOWN: as_markdown(summaries, comparison), JUNIT: as_junit(summaries)}, notes
