"""Comparing runs."""

from leakbench.api.stored import check_figures
from leakbench.runs.arguments import StrPath
from leakbench.runs.store import Run
from leakbench.studies.run.compare import Comparison, compare_runs


def compare(*runs: Run | StrPath, exact: bool = False) -> Comparison:
    """Each pair of runs on the same cases gets a paired test. `exact` compares the outputs too."""
    opened = [run if isinstance(run, Run) else Run(run) for run in runs]
    for run in opened:
        check_figures(run.path)
    return compare_runs(opened, [str(run.path) for run in opened], exact)
