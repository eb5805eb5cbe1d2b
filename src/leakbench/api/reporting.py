"""Writing finished folders out as pages, figures, Markdown, JUnit XML and CSV."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from leakbench.evidence.recounting import check_figures
from leakbench.files import write_atomically
from leakbench.report.csv import as_csv, metrics_csv
from leakbench.report.document import Cell, Document, Overview, RowName, Section, Table
from leakbench.report.html.render import overview_html
from leakbench.report.junit import as_junit
from leakbench.report.markdown import as_markdown
from leakbench.report.text import figure
from leakbench.runs.arguments import StrPath
from leakbench.runs.lock import locked_if_writable
from leakbench.runs.own_files import OwnFiles
from leakbench.runs.pages import document_of, draw_pages, reporting_on, save_pages
from leakbench.runs.store import FIGURES, JUNIT, MARKDOWN, REPORT, TABLES, numbered, report_folder
from leakbench.runs.study import AnyStudy
from leakbench.studies import open_study

# What a report on several runs leaves in the first, and a later one may not write again.
_OF_SEVERAL = re.compile(
    r"(shared-by-[a-z-]+|(recall-by-[a-z-]+|layers)-\d+)\.svg|(pairs|verdicts-\d+)\.csv|report-\d+\.html"
)


class Report(NamedTuple):
    files: list[Path]
    notes: list[str]


def report(paths: Sequence[StrPath], out: StrPath | None = None, *, force: bool = False) -> Report:
    """Write every format of these folders into `out`, or else into the first of them."""
    folders = [Path(path) for path in paths]
    with locked_if_writable(folders[0] if out is None else Path(out)):
        return _report(folders, out, force)


def _report(folders: Sequence[Path], out: StrPath | None, force: bool) -> Report:
    # Nothing is written until every folder has been read to its end.
    studies = _named([open_study(folder) for folder in folders])
    for study in studies.values():
        check_figures(study)
    documents = {name: document_of(study) for name, study in studies.items()}
    place = report_folder(folders[0], out)
    is_in_run = place.resolve() == folders[0].resolve()
    with reporting_on(*folders):
        texts, overview, notes = _texts(studies, documents)
    files = {name: text.encode() for name, text in texts.items()}
    pages = {name: f"{Path(REPORT).stem}-{at}.html" for at, name in enumerate(studies, 1)}
    own_pages: list[bytes] = []
    for at, (name, study) in enumerate(studies.items()):
        # What is written outside a run is often published whole.
        page, *private = draw_pages(study, documents[name], with_private=is_in_run and not at)
        files[pages[name] if overview else REPORT] = page
        own_pages += private
    if overview:
        with reporting_on(*folders):
            files[REPORT] = overview_html(overview, pages)
    own = OwnFiles(place)
    own.check_replaceable(files, force)
    written = save_pages(place, [files.pop(REPORT), *own_pages], force)
    for name, content in files.items():
        write_atomically(place / name, content)
    for folder in (place, place / FIGURES, place / TABLES) if is_in_run else ():
        for path in folder.glob("*"):
            name = path.relative_to(place).as_posix()
            if _OF_SEVERAL.fullmatch(path.name) and name not in files and own.is_shareable(name):
                path.unlink()
    return Report(sorted([*written, *(place / name for name in files)]), notes)


def _named(studies: Sequence[AnyStudy]) -> dict[str, AnyStudy]:
    """Name each by its target. Only where that is not enough does a folder's name enter files."""
    names = [each.scorecard.stamp.target.name for each in studies]
    for marks in [each.path.resolve().name for each in studies], range(1, len(names) + 1):
        times = Counter(names)
        names = [
            f"{name} ({mark})" if times[name] > 1 else name
            for name, mark in zip(names, marks, strict=True)
        ]
    return dict(zip(names, studies, strict=True))


def _texts(
    studies: Mapping[str, AnyStudy], documents: Mapping[str, Document]
) -> tuple[dict[str, str], Overview | None, list[str]]:
    """Return each file but the pages by its path, the overview of several, and any notes."""
    texts = {f"{TABLES}/metrics.csv": metrics_csv(documents), JUNIT: as_junit(documents)}
    for at, document in enumerate(documents.values()):
        texts[f"{TABLES}/{numbered('verdicts', at)}.csv"] = as_csv(document.rows())
    overview = None
    notes: list[str] = []
    for kind in dict.fromkeys(type(each) for each in studies.values()):
        extras = kind.report_extras({k: each for k, each in studies.items() if type(each) is kind})
        texts |= extras.files
        overview = overview or extras.comparison
        notes += extras.notes
    texts[MARKDOWN] = as_markdown(documents, overview)
    if len(studies) > 1 and not overview:
        overview = _uncompared(documents, notes)
    return texts, overview, notes


def _uncompared(documents: Mapping[str, Document], notes: Sequence[str]) -> Overview:
    """List the headlines of results that cannot be compared."""
    rows: list[list[Cell]] = [
        [RowName(name, document.title), each.label, figure(each.value)]
        for name, document in documents.items()
        for each in document.headlines
    ]
    return Overview(
        subject=f"{len(documents)} results",
        summary=" ".join(notes) or "Only runs are compared, so these results are only listed.",
        sections=[Section("Headlines", [Table(["Result", "Measure", "Figure"], rows)])],
    )
