"""One folder for each kind of evaluation, and the registry of them."""

from contextlib import AbstractContextManager
from pkgutil import resolve_name

from leakbench.errors import LeakbenchError
from leakbench.runs.arguments import StrPath
from leakbench.runs.folder import Destination, RunFolder, StudyT, run_folder
from leakbench.runs.store import kind_of
from leakbench.runs.study import AnyStudy

# By the `kind` in a scorecard. Only the one in use is imported.
STUDIES = {
    "run": "leakbench.studies.run.study:Run",
    "survey": "leakbench.studies.survey.study:Survey",
    "hunt": "leakbench.studies.hunt.study:Hunt",
    "downstream": "leakbench.studies.downstream.study:Downstream",
    "reid": "leakbench.studies.reid.study:Reidentification",
    "rag": "leakbench.studies.rag.study:RagRun",
    "gateway": "leakbench.studies.gateway.study:GatewayRun",
    "audit": "leakbench.studies.audit.study:Audit",
    "files": "leakbench.studies.files.study:FilesRun",
    "file-check": "leakbench.studies.files.check.study:FileCheck",
}


def find_study(kind: str) -> type[AnyStudy]:
    if kind not in STUDIES:
        raise LeakbenchError(
            f"The folder holds a {kind}, which this version of leakbench does not know. Upgrade it."
        )
    study: type[AnyStudy] = resolve_name(STUDIES[kind])
    return study


def open_study(path: StrPath) -> AnyStudy:
    """Open a finished folder of any kind."""
    return find_study(kind_of(path))(path)


def start_run(
    study: type[StudyT], destination: Destination
) -> AbstractContextManager[RunFolder[StudyT]]:
    """Own a new folder of this study for the length of a job. See `runs.folder.run_folder`."""
    return run_folder(study, destination, find_study)
