"""A finished folder's document, and the HTML pages that are rendered from it."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from leakbench.errors import LeakbenchError
from leakbench.files import SCORECARD, private_output, write_atomically
from leakbench.report.document import Document
from leakbench.report.text import visible
from leakbench.runs.gate_view import with_gate
from leakbench.runs.own_files import OwnFiles
from leakbench.runs.store import PRIVATE_REPORT, REPORT
from leakbench.runs.study import AnyStudy

_NAMES = REPORT, PRIVATE_REPORT


def document_of(study: AnyStudy) -> Document:
    """Return a study's view, with the result of the gate that is stored in its folder."""
    with reporting_on(study.path):
        return with_gate(study, study.view())


@contextmanager
def reporting_on(*paths: Path) -> Iterator[None]:
    """Name an unforeseen error by its type and place alone, since its message may quote a text."""
    try:
        yield
    except LeakbenchError:
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        raise LeakbenchError(
            f"No report could be made of {', '.join(map(str, paths))}: "
            f"{type(error).__name__} at {Path(place.filename).name}:{place.lineno}. Unless a "
            f"{SCORECARD} was edited or damaged, this is a bug in leakbench: please report it."
        ) from error


def write_pages(study: AnyStudy) -> None:
    """Write a folder's pages. Its result is saved by then, so a failure here only warns."""
    try:
        save_pages(study.path, draw_pages(study, document_of(study), with_private=True))
    except LeakbenchError as error:
        for name in _NAMES:  # they would show an earlier gate
            with suppress(OSError, LeakbenchError):
                if OwnFiles(study.path).is_own(name):
                    (study.path / name).unlink()
        warning = f"Warning: the result is saved, but without its {REPORT}. {error}"
        logging.getLogger("leakbench").warning(visible(warning))


def draw_pages(study: AnyStudy, document: Document, with_private: bool) -> list[bytes]:
    """Render the shareable page and, if it is wanted and private/ is there, the private one."""
    from leakbench.report.html.render import as_html

    with reporting_on(study.path):
        return as_html(document, with_private and study.has_private())


def save_pages(folder: Path, pages: list[bytes], force: bool = False) -> list[Path]:
    OwnFiles(folder).check_replaceable(_NAMES[: len(pages)], force)
    shareable, private = (folder / name for name in _NAMES)
    write_atomically(shareable, pages[0])
    for page in pages[1:]:
        with private_output(private) as file:
            file.write(page)
    return [shareable, private][: len(pages)]
