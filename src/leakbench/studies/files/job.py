"""Running a redactor on a suite of files, or scoring files that were redacted elsewhere."""

import base64
import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from leakbench.config import Config
from leakbench.errors import LeakbenchError
from leakbench.judging import Judge, load_policy
from leakbench.model import Case, Output, Stamp, TargetInfo
from leakbench.runs.arguments import Progress, check_positive, tracked
from leakbench.runs.calling import Calling, check_workers
from leakbench.runs.executor import Executor
from leakbench.runs.folder import Destination, RunFolder
from leakbench.runs.shareable import Sharing
from leakbench.runs.stamp import make_stamp
from leakbench.runs.store import CASES, PRIVATE
from leakbench.studies import start_run
from leakbench.studies.files.content import Content, Passage
from leakbench.studies.files.reading import FileReader, open_reader, require_extra
from leakbench.studies.files.records import CONTENTS, FilePair, FilesScorecard, FileVerdict
from leakbench.studies.files.redactor import open_redactor
from leakbench.studies.files.study import FilesRun, shared_verdict
from leakbench.studies.files.suite import file_of, load_file_suite
from leakbench.studies.files.tally import tally
from leakbench.studies.files.verdicts import judge_file, lacks_labels
from leakbench.suites import Suite

_FAILED = "The redactor failed, or wrote no file."
_ABSENT = "No redacted file has the original's name."
_AMBIGUOUS = "Several files have this name. Give the redacted files the suite's own folders."


class _Redacted(NamedTuple):
    """A redacted file, the path to show for it, and whether its name is judged too."""

    path: Path
    shown: str
    has_own_name: bool = False


class _Missing(NamedTuple):
    """Why a case has no redacted file, and the target's own message."""

    cause: str
    message: str | None = None


def run(
    suite_path: Path | None,
    target: str | None,
    calling: Calling,
    settings: Config,
    destination: Destination,
    *,
    policy: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> FilesRun:
    """Call a redactor on each file of a suite. With no suite, the files are those of `make`."""
    require_extra()
    check_positive(timeout=calling.timeout)
    check_workers(workers := 1 if calling.workers is None else calling.workers)
    rules = load_policy(policy or settings.defaults.policy)
    with ExitStack() as stack:
        if suite_path is None:
            from leakbench.studies.files.making.suite import make_suite

            suite_path = make_suite(
                Path(stack.enter_context(tempfile.TemporaryDirectory())), seed=seed
            )
        suite, inputs = load_file_suite(suite_path, settings.limits)
        with start_run(FilesRun, destination) as folder:
            redactor = open_redactor(target, calling, settings, inputs, folder.log_path())
            with Executor(redactor, workers=workers) as executor:
                sharing = Sharing.for_suite(suite)
                stamp = make_stamp(suite, sharing, executor.info, rules, seed)
                traces = executor.traces(suite, journal=folder.open_journal(stamp))
                outputs = (
                    (case, _store(folder, number, case, output))
                    for number, (case, ((output,),)) in enumerate(traces, 1)
                )
                cases = tracked(outputs, len(suite), progress)
                scorecard = _judge_all(folder, suite, inputs, cases, stamp, sharing, settings)
            folder.finish(scorecard)
    return folder.result


def score(
    suite_path: Path,
    redacted: Path,
    settings: Config,
    destination: Destination,
    *,
    name: str = "outputs",
    policy: str | None = None,
    progress: Progress | None = None,
) -> FilesRun:
    """Judge the files in a folder, each against the suite's file of the same name."""
    require_extra()
    rules = load_policy(policy or settings.defaults.policy)
    suite, inputs = load_file_suite(suite_path, settings.limits)
    if not redacted.is_dir():
        raise LeakbenchError(
            f"{redacted} is not a folder. Name the one that has the redacted files."
        )
    with start_run(FilesRun, destination) as folder:
        sharing = Sharing.for_suite(suite)
        stamp = make_stamp(suite, sharing, TargetInfo(name), rules)
        cases = tracked(_by_name(suite, redacted), len(suite), progress)
        folder.finish(_judge_all(folder, suite, inputs, cases, stamp, sharing, settings))
    return folder.result


def _store(
    folder: RunFolder[FilesRun], number: int, case: Case, output: Output
) -> _Redacted | _Missing:
    """Keep a redacted file under private/, where its survivors can be looked at."""
    if output.text is None:
        return _Missing(_FAILED, output.error)
    ending = Path(file_of(case.text)).suffix
    name = f"redacted-{number}" + (ending if re.fullmatch(r"\.\w+", ending, re.ASCII) else "")
    with folder.private_file(name) as file:
        file.write(base64.b64decode(output.text))
    return _Redacted(Path(file.name), f"{PRIVATE}/{name}")


def _by_name(suite: Suite, folder: Path) -> Iterator[tuple[Case, _Redacted | _Missing]]:
    """Pair each case with the file at its own path in `folder`, or else the one with its name."""
    by_name = defaultdict(list)
    for path in filter(Path.is_file, folder.rglob("*")):
        by_name[path.name].append(path)
    files = {Path(file_of(case.text)) for case in suite}
    uses = Counter(each.name for each in files)
    for case in suite:
        file = Path(file_of(case.text))
        paths = by_name[file.name]
        if folder / file in paths:
            paths = [folder / file]
        elif len(paths) > 1 or (paths and uses[file.name] > 1):
            yield case, _Missing(_AMBIGUOUS)
            continue
        yield case, _Redacted(paths[0], str(paths[0]), True) if paths else _Missing(_ABSENT)


def _judge_all(
    folder: RunFolder[FilesRun],
    suite: Suite,
    inputs: Path,
    cases: Iterable[tuple[Case, _Redacted | _Missing]],
    stamp: Stamp,
    sharing: Sharing,
    settings: Config,
) -> FilesScorecard:
    judge = Judge(stamp.policy, suite.types, int(stamp.time[:4]))
    sharing.save(folder)

    def verdicts(reader: FileReader) -> Iterator[FileVerdict]:
        for case, redacted in cases:
            pair = _read_pair(reader, judge, case, inputs / file_of(case.text), redacted)
            verdict = shared_verdict(judge, sharing, case, pair)
            folder.add_verdict(verdict)
            folder.add_private(CASES, case)
            folder.add_private(CONTENTS, pair)
            yield verdict

    with open_reader(settings.limits) as reader:
        return FilesScorecard(stamp=stamp, **tally(verdicts(reader)))


def _read_pair(
    reader: FileReader, judge: Judge, case: Case, source: Path, redacted: _Redacted | _Missing
) -> FilePair:
    """Read both files. OCR is slow, so it is used only where it could change a verdict."""
    is_named = isinstance(redacted, _Redacted) and redacted.has_own_name
    name = [Passage(place="file name", text=source.stem)] * is_named

    def with_name(content: Content) -> Content:
        return replace(content, passages=[*content.passages, *name])

    original = with_name(reader.read(source, "text"))
    if lacks_labels(judge, case, original):
        original = with_name(reader.read(source, "all"))
    if isinstance(redacted, _Missing):
        return FilePair(case.id, "", original, Content(unread=[redacted.cause]), redacted.message)
    content = with_name(reader.read(redacted.path, "text"))
    verdict = judge_file(judge, case, original, content)
    has_all = (
        all(each.verdict == "leaked" for each in verdict.identifiers) and not verdict.words_lost
    )
    if not (has_all and all(each.kept for each in verdict.keep)):
        content = with_name(reader.read(redacted.path, "all"))
    return FilePair(case.id, redacted.shown, original, content)
