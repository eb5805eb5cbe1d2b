"""Each reader, as a function of a file. Any fault but a `LeakbenchError` is a finding."""

import io
import shutil
import tempfile
from collections.abc import Callable
from contextlib import closing, redirect_stderr, suppress
from functools import cache
from http.client import HTTPException, parse_headers
from pathlib import Path
from types import SimpleNamespace

from leakbench.api.gating import gate
from leakbench.api.verifying import verify_run
from leakbench.config import Limits, load_config
from leakbench.evidence.contents import of_folder
from leakbench.evidence.keys import read_public_key
from leakbench.evidence.recounting import disagreements
from leakbench.judging.policy import load_policy
from leakbench.llm.stand_in import CHAT_ROUTES, TextReply, shapes
from leakbench.llm.stand_in.reading import read_request
from leakbench.runs.baseline import read_baseline
from leakbench.runs.journal import Journal
from leakbench.studies.rag.baseline_record import load_record
from leakbench.studies.rag.canaries.values import Canaries
from leakbench.studies.rag.fixtures.loading import load_fixtures
from leakbench.studies.rag.register.format import load_register
from leakbench.studies.rag.sinks.files import FileWatch
from leakbench.studies.rag.sinks.unpacking import UnreadableError
from leakbench.studies.run.records import stored_outputs
from leakbench.studies.run.study import Run
from leakbench.suites.outputs import StoredOutputs
from leakbench.suites.reading import Reading
from leakbench.suites.suite import load_suite
from leakbench.suites.tables import read_table


def _top(path: Path) -> Path:
    """The file, or the folder that it is part of."""
    return Path(path.parts[0])


def _suite(path: Path) -> None:
    list(load_suite(_top(path), check_later=path.stat().st_size % 2 == 0))


def _outputs(path: Path) -> None:
    suite = load_suite("suite.jsonl")
    with tempfile.TemporaryFile() as store:
        outputs = StoredOutputs(path, suite, store, Reading())
        for case in suite:
            outputs.for_case(case)


def _run(path: Path) -> None:
    disagreements(of_folder(_top(path)))
    run = Run(_top(path))
    list(run.verdicts())
    list(run.stored_cases())
    stored_outputs(run, "a")


def _gate(path: Path) -> None:
    """A gate writes into the run and renews its pages, so it gets a copy."""
    with tempfile.TemporaryDirectory() as folder, redirect_stderr(io.StringIO()):
        gate(shutil.copytree("run", Path(folder, "run")), "baseline.jsonl")


def _journal(path: Path) -> None:
    with closing(Journal(path)) as journal:
        for case in load_suite("suite.jsonl"):
            journal.recall(case, 0)


def _sink(path: Path) -> None:
    with closing(FileWatch(path, Canaries([]), [])) as watch, suppress(UnreadableError):
        watch.read_new()


def _request(path: Path) -> None:
    """A `Content-Length` of * is made right, so that a changed body is still read."""
    content = path.read_bytes()
    length = len(content.partition(b"\r\n\r\n")[2])
    stream = io.BytesIO(content.replace(b"Length: *", b"Length: %d" % length))
    try:  # the standard library's part
        command, target, _ = stream.readline().decode("latin-1").split()
        headers = parse_headers(stream)
    except (ValueError, HTTPException):
        return
    handler = SimpleNamespace(command=command, path=target, headers=headers, rfile=stream)
    request = read_request(handler, Limits())
    if request.route and not request.fault:
        shapes.whole(request, TextReply("Hello"))
        if request.route in CHAT_ROUTES:
            list(shapes.events(request, TextReply("Hello")))


_sound_fixtures = cache(load_fixtures)

READERS: dict[str, Callable[[Path], object]] = {
    "suite": _suite,
    "outputs": _outputs,
    "table": lambda path: list(read_table(path, encoding="utf-8", limits=Limits())),
    "baseline": read_baseline,
    "run": _run,
    "gate": _gate,
    "journal": _journal,
    "signed": lambda path: verify_run(_top(path)),
    "key": read_public_key,
    "settings": load_config,
    "policy": load_policy,
    "fixtures": load_fixtures,
    "register": load_register,
    "record": lambda path: load_record(path, _sound_fixtures()),
    "sink": _sink,
    "request": _request,
}
