"""Documents a CPU second, from files to a finished run folder, against nervaluate on spans."""

import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from msgspec.structs import replace

from benchmarks.speed import contenders
from benchmarks.speed.row import Row
from benchmarks.speed.workload import accented, by_value, few_types, injected, redacted, write_pair
from leakbench.model import Case

ROUNDS = 5
_TOOLS = Path(__file__).parents[2] / ".tools"
_EVALUATOR = "presidio-evaluator==0.3.2"


@dataclass(frozen=True)
class Job:
    """It is timed on `documents[0]` and on `documents[1]`, and the difference counts.

    The pages cost as much as some thousands of documents, and more when there are worse cases to
    choose from, so a small difference would mostly measure them.
    """

    what: str
    style: str = "spans"
    documents: tuple[int, int] = 2000, 20_000
    notes: Callable[[], list[Case]] = injected
    labels: Callable[[Case], Case] | None = None
    mid_word: bool = False
    scorer: str = "leakbench"
    must: float | None = None
    aim: float | None = None


# Each is compared with the last nervaluate before it.
JOBS = (
    Job("nervaluate 1.2.1", scorer="nervaluate"),
    Job("`score` from spans", must=5, aim=20),
    Job("`score` from text with tags: `<NAME>`", "tags", must=3, aim=10),
    Job("… numbered tags: `[NAME_1]`", "numbered", (2000, 10_000)),
    Job("… `[REDACTED]`", "redacted", (2000, 10_000)),
    Job("… stars", "stars", (2000, 10_000)),
    Job("… tags, in text that is not ASCII", "tags", (2000, 10_000), labels=accented),
    Job("… tags, some of which cut a word in two", "tags", (2000, 10_000), mid_word=True),
    Job("… salted hashes", "hashes", (2000, 6000), must=0.5, aim=1.5),
    Job("… surrogates", "surrogates", (2000, 6000), must=0.5, aim=1.5),
    Job("`score` from spans, with labels given by value", documents=(1000, 3000), labels=by_value),
    Job("presidio-evaluator 0.3.2", documents=(5, 25), scorer="presidio_evaluator"),
    Job("A bare coverage loop", scorer="coverage_loop"),
    Job("nervaluate, seven types", notes=few_types, scorer="nervaluate"),
    Job("`score` from spans, seven types", notes=few_types),
    Job("`score` from text with tags, seven types", "tags", notes=few_types),
)


def rows() -> Iterator[Row]:
    seconds: dict[Job, list[float]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as temporary:
        folders = {job: _write_files(job, Path(temporary, str(at))) for at, job in enumerate(JOBS)}
        for _ in range(ROUNDS):
            for job in JOBS:
                seconds[job].append(_seconds_a_document(job, folders[job]))
    for job in JOBS:
        if job.scorer == "nervaluate":
            yardstick = seconds[job]
        ratios = [theirs / ours for theirs, ours in zip(yardstick, seconds[job], strict=True)]
        detail = f"{1 / median(seconds[job]):,.0f} documents a second"
        yield Row(job.what, ratios, job.must, job.aim, detail=detail)


def _write_files(job: Job, parent: Path) -> list[Path]:
    notes = job.notes()[: job.documents[1]]
    cases = list(map(job.labels, notes)) if job.labels else notes
    outputs = [
        redacted(replace(note, text=case.text), job.style, job.mid_word)
        for note, case in zip(notes, cases, strict=True)
    ]
    for count in job.documents:
        write_pair(parent / str(count), cases, outputs, count)
    return [parent / str(count) for count in job.documents]


def _seconds_a_document(job: Job, folders: Sequence[Path]) -> float:
    python = _evaluators_python() if job.scorer == "presidio_evaluator" else sys.executable
    printed = subprocess.check_output([python, contenders.__file__, job.scorer, *folders])
    for run in folders[0].parent.glob("*/run-*"):
        shutil.rmtree(run)
    return float(printed) / (job.documents[1] - job.documents[0])


def _evaluators_python() -> Path:
    """presidio-evaluator brings 78 packages, so it gets an environment of its own."""
    uv, folder = _TOOLS / "uv" / "bin" / "uv", _TOOLS / "presidio-evaluator"
    python = folder / "bin" / "python"
    subprocess.run([uv, "venv", "-q", "--allow-existing", "-p", sys.executable, folder], check=True)
    subprocess.run([uv, "pip", "install", "-q", "--python", python, _EVALUATOR], check=True)
    return python
