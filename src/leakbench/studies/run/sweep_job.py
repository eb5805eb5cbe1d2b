"""Choosing thresholds from a run's stored span scores."""

from pathlib import Path

from leakbench.evidence.recounting import check_figures
from leakbench.files import pretty_json, write_atomically
from leakbench.runs.arguments import Progress, StrPath, tracked
from leakbench.runs.gate_limits import check_floors
from leakbench.runs.lock import locked_if_writable
from leakbench.runs.own_files import OwnFiles
from leakbench.runs.store import FIGURES, TABLES, report_folder
from leakbench.studies.run.study import Run
from leakbench.studies.run.sweep import Sweep, sweep_run
from leakbench.studies.run.sweep_view import sweep_csv, sweep_figures
from leakbench.studies.run.thresholds import RecallFloors

_CSV, _JSON = f"{TABLES}/sweep.csv", f"{TABLES}/sweep.json"


def sweep(
    path: StrPath,
    floors: RecallFloors,
    *,
    seed: int = 0,
    out: StrPath | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Sweep:
    """Sweep a run's thresholds, and write the figures and tables.

    `floors` maps a type, or None for each of the others, to the lowest recall allowed.
    """
    check_floors(floors)
    with locked_if_writable(Path(path if out is None else out)):
        run = Run(path)
        check_figures(run)
        folder = report_folder(Path(path), out)
        OwnFiles(folder).check_replaceable((_CSV, _JSON), force)
        size = run.count_cases()
        result = sweep_run(run, floors, seed, lambda cases: tracked(cases, size, progress))
        files = {f"{FIGURES}/{name}": svg.encode() for name, svg in sweep_figures(result).items()}
        files |= {_CSV: sweep_csv(result).encode(), _JSON: pretty_json(result)}
        OwnFiles(folder).check_replaceable(files, force)
        for name, content in files.items():
            write_atomically(folder / name, content)
    return result
