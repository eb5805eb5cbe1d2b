"""A finished folder's HTML pages."""

import logging
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from leakbench.errors import LeakbenchError
from leakbench.files import private_output, write_atomically
from leakbench.report import judged_case
from leakbench.report.console import visible
from leakbench.report.failures import known_kind, reporting_on
from leakbench.report.ranking import Ranking
from leakbench.runs.arguments import StrPath
from leakbench.runs.own_files import check_replaceable_in, is_own
from leakbench.runs.store import PRIVATE, REPORT, RunWriter
from leakbench.studies.run import case_views

_NAMES = REPORT, f"{PRIVATE}/{REPORT}"


class NewRunPages:
    """Ranks a run's cases as they are judged, which saves reading their verdicts back."""

    def __init__(self, writer: RunWriter) -> None:
        self._path, self._ranking = writer.path, Ranking(case_views.GROUPS)
        writer.on_verdict = lambda verdict: self._ranking.add(*judged_case.harm(verdict))

    def write(self) -> None:
        write_pages(self._path, ranking=self._ranking)


def write_pages(path: StrPath, **known: Ranking) -> list[Path]:
    """End a job with its pages. Its result is saved by then, so a failure here only warns."""
    folder = Path(path)
    try:
        return save_pages(folder, draw_pages(folder, twin=True, **known))
    except LeakbenchError as error:
        for name in _NAMES:  # they would show an earlier gate
            with suppress(OSError, LeakbenchError):
                if is_own(folder, name):
                    (folder / name).unlink()
        warning = f"Warning: the result is saved, but without its {REPORT}. {error}"
        logging.getLogger("leakbench").warning(visible(warning))
        return []


def draw_pages(folder: Path, twin: bool, **known: Ranking) -> list[bytes]:
    """report.html and, with `twin` and a private/ to read, its private twin."""
    kind = known_kind(folder)
    with reporting_on(folder):
        from leakbench.report.html.render import render

        build = getattr(import_module(f"leakbench.studies.{kind}.view"), f"{kind}_page")
        return render(build(folder, **known), twin and _has_private(folder, kind))


def save_pages(folder: Path, pages: list[bytes], force: bool = False) -> list[Path]:
    check_replaceable_in(folder, _NAMES[: len(pages)], force)
    shareable, private = (folder / name for name in _NAMES)
    write_atomically(shareable, pages[0])
    for twin in pages[1:]:
        with private_output(private) as file:
            file.write(twin)
    return [shareable, private][: len(pages)]


def _has_private(source: Path, kind: str) -> bool:
    """One that was emptied is as good as gone, but a hunt or a reid may have had nothing for it."""
    folder = source / PRIVATE
    return folder.is_dir() if kind in ("hunt", "reid") else any(folder.glob("*.jsonl"))
