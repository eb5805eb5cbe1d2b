"""Checking a team's fixtures, register and baseline record, and writing their first versions."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict

from leakbench.config import Limits
from leakbench.errors import LeakbenchError
from leakbench.files import check_replaceable, pretty_json, write_atomically
from leakbench.report.console import heading, say, table
from leakbench.report.text import plural
from leakbench.studies.rag.baseline_record import (
    PROMPT_FILE,
    RECORD_FILE,
    first_record,
    known_failures_file,
    load_record,
)
from leakbench.studies.rag.canaries.guard import shareable
from leakbench.studies.rag.fixtures.format import BUNDLED, CATEGORIES, Category
from leakbench.studies.rag.fixtures.loading import (
    DENYLIST_FILE,
    FIXTURES_FILE,
    fixtures_path,
    load_fixtures,
)
from leakbench.studies.rag.problems import ProblemsError
from leakbench.studies.rag.register.format import REGISTER_FILE, load_register
from leakbench.studies.rag.register.markdown import MARKDOWN_START, register_markdown
from leakbench.studies.rag.study import RagRun, known_failures

_STARTER = BUNDLED.parent / "starter"


class RegisterIds(Struct):
    inputs: list[str]
    processes: list[str]
    sinks: list[str]
    egress: list[str]
    gaps: list[str]


class GateStatus(Struct):
    id: str
    cases: int
    status: Literal["recorded", "pending_owner_run"]


class CheckReport(Struct, kw_only=True):
    """What `rag check --json` prints. A part is null if its file is absent or has problems.

    Each of the `problems` names a file, a case or entry, and a field. `is_malformed` says that one
    of them breaks a file's format, and not only a rule.
    """

    schema: Literal[1] = 1
    passed: bool = True
    cases: list[str] | None = None
    by_category: dict[Category, int] | None = None
    register: RegisterIds | None = None
    gates: list[GateStatus] | None = None
    known_failures: list[str] | None = None
    problems: list[str] = []
    is_malformed: bool = False


def check(
    fixtures: Path | None = None,
    register: Path | None = None,
    record: Path | None = None,
    denylists: Sequence[Path] = (),
    limits: Limits | None = None,
) -> CheckReport:
    """Check the fixtures, the register and the record, and report the problems of all three.

    A file that is not named is the working folder's, if it has one.
    """
    report = CheckReport()
    # The working folder's record is about the working folder's fixtures.
    is_default = fixtures_path(fixtures).resolve() == fixtures_path(None).resolve()
    if record is None and is_default and RECORD_FILE.exists():
        record = RECORD_FILE
    cases = None
    with _noting(report):
        cases = load_fixtures(fixtures, limits, denylists)
        counts = Counter(case.category for case in cases.cases)
        report.cases = [case.id for case in cases.cases]
        report.by_category = {name: counts[name] for name in CATEGORIES}
    with _noting(report):
        if flows := shareable(load_register(register), "the register"):
            parts = (getattr(flows, part) for part in RegisterIds.__struct_fields__)
            report.register = RegisterIds(*([each.id for each in part] for part in parts))
    with _noting(report):
        if record:
            stated = shareable(load_record(record, cases), "the baseline record")
            report.gates = [GateStatus(gate.id, gate.cases, gate.status) for gate in stated.gates]
            if cases and (file := known_failures_file(stated, record)):
                report.known_failures = list(shareable(known_failures(file), "a known failure"))
    return shareable(report, "the report")


def print_check(report: CheckReport, is_bundled: bool) -> None:
    if report.cases is not None and report.by_category is not None:
        title = "Bundled fixtures: " if is_bundled else "Fixtures: "
        say((title, "bold"), plural(len(report.cases), "case"))
        table([name, (str(n), "" if n else "yellow")] for name, n in report.by_category.items())
    if report.register:
        heading("Register")
        table([part, ", ".join(ids) or "none"] for part, ids in asdict(report.register).items())
    if report.gates:
        heading("Gates")
        colours = {"recorded": "green", "pending_owner_run": "yellow"}
        table([e.id, plural(e.cases, "case"), (e.status, colours[e.status])] for e in report.gates)
    if report.known_failures:
        heading("Known failures, whose reasons are in the file that the record names")
        table([id] for id in report.known_failures)
    if report.cases or report.register or report.gates:
        say()
    for line in report.problems:
        say(line, stderr=True)
    if report.passed:
        say(("Check passed.", "bold green"))
    else:
        say(("Check failed: ", "bold red"), f"{plural(len(report.problems), 'problem')}.")


def write_register(
    register: Path | None, out: Path, run: Path | None = None, force: bool = False
) -> None:
    """Render the register as Markdown, with what a `run` showed of it."""
    flows = load_register(register)
    if flows is None:
        raise LeakbenchError(
            f"There is no {REGISTER_FILE} to render. Name one with --register, or run `rag init`."
        )
    if out.suffix.lower() not in (".md", ".markdown"):
        raise LeakbenchError(f"--markdown {out} is Markdown, so its name must end in .md.")
    check_replaceable(out, force, mark=MARKDOWN_START, inputs=[register or REGISTER_FILE])
    findings = (RagRun(run).scorecard.register or []) if run else []
    claims = {(each.id, each.deidentification) for each in (*flows.sinks, *flows.egress)}
    if run and claims != {(each.id, each.declared) for each in findings if each.declared}:
        raise LeakbenchError(f"{run} did not test the register as it is now. Run it again.")
    write_atomically(out, shareable(register_markdown(flows, findings), "the register").encode())


def init() -> tuple[list[Path], list[Path]]:
    """Write the starter files that the working folder lacks. Returns those, and the ones kept."""
    files = {FIXTURES_FILE: BUNDLED.read_bytes()}
    for path in REGISTER_FILE, DENYLIST_FILE, PROMPT_FILE:
        files[path] = (_STARTER / path).read_bytes()
    kept = [path for path in (*files, RECORD_FILE) if os.path.lexists(path)]
    if RECORD_FILE not in kept:
        files[RECORD_FILE] = shareable(pretty_json(first_record(load_fixtures())), "the record")
    written = [path for path in files if path not in kept]
    for path in written:
        write_atomically(path, files[path])
    return written, kept


@contextmanager
def _noting(report: CheckReport) -> Iterator[None]:
    try:
        yield
    except ProblemsError as error:
        report.problems += [f"{error.path}: {line}" for line in error.lines]
        report.passed, report.is_malformed = False, report.is_malformed or error.is_malformed
