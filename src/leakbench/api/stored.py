"""Holding a stored folder's scorecard to its verdicts, before its figures are shown again."""

from pathlib import Path

from leakbench.evidence.contents import Contents
from leakbench.evidence.recounting import disagreements
from leakbench.files import SCORECARD
from leakbench.report.failures import known_kind
from leakbench.runs.store import VERDICTS
from leakbench.studies.run.checked import damaged


def check_figures(path: Path) -> None:
    known_kind(path)
    files = Contents(
        {
            SCORECARD: lambda: (path / SCORECARD).open("rb"),
            VERDICTS: lambda: (path / VERDICTS).open("rb"),
        }
    )
    try:
        faults = disagreements(files)
    except OSError as error:
        raise damaged(path, f"cannot read {VERDICTS}: {error.strerror}") from None
    if faults:
        raise damaged(path, faults[0].removesuffix("."))
