"""Each kind of folder in the one shape that Markdown, JUnit and CSV are written from."""

from importlib import import_module
from pathlib import Path

from leakbench.report.failures import known_kind, reporting_on
from leakbench.report.summaries.summary import Summary


def summarise(path: Path) -> Summary:
    """It reads every verdict, so a damaged folder is refused here."""
    kind = known_kind(path)
    with reporting_on(path):
        summary: Summary = import_module(
            f"leakbench.studies.{kind}.{'checks' if kind == 'run' else 'summary'}"
        ).summarise(path)
    return summary
