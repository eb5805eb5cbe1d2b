"""Comparing runs."""

from leakbench.evidence.recounting import check_figures
from leakbench.runs.arguments import StrPath
from leakbench.studies.run.compare import Comparison, compare_runs
from leakbench.studies.run.study import Run


def compare(*runs: Run | StrPath, exact: bool = False) -> Comparison:
    """Compare runs, with a paired test for those on the same cases. `exact` compares outputs."""
    opened = [run if isinstance(run, Run) else Run(run) for run in runs]
    for run in opened:
        check_figures(run)
    return compare_runs(opened, [str(run.path) for run in opened], exact)
