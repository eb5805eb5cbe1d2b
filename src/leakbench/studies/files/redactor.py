"""Calls a redactor of files as a target, so that the executor can journal what it writes."""

import base64
import json
import shutil
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from leakbench.config import Config, over_limit
from leakbench.errors import CallError, LeakbenchError
from leakbench.model import Output, TargetInfo
from leakbench.runs.calling import Calling
from leakbench.studies.files.suite import file_of
from leakbench.targets.command_line import CodeWatch, command_info, require_program, split_command
from leakbench.targets.hosted import Hosted, HostedOptions
from leakbench.targets.target import Call, Options, Setup, Target
from leakbench.transport.log import ProcessLog
from leakbench.transport.process import run_command

_FORMS = "'cmd:TOOL {input} {output}', or py:FILE.py:NAME for a function of those two paths"

Redact = Callable[[Path, Path], object]


class FileRedactor(Target):
    """Takes a case's text, which names a file, and gives the redacted file in base64.

    The tool gets a copy in an empty folder, so it can neither change the input nor see the suite.
    """

    def __init__(self, setup: Setup, inputs: Path, scratch: Path) -> None:
        self._setup, self._inputs, self._scratch = setup, inputs, scratch

    def start(self, cleanup: ExitStack) -> Redact:
        """Load the tool, and return a function that calls it."""
        raise NotImplementedError

    def load(self, cleanup: ExitStack) -> Call:
        redact = self.start(cleanup)

        def call(id: str, text: str, known: Mapping[str, str]) -> Output:
            original = self._inputs / file_of(text)
            with tempfile.TemporaryDirectory(dir=self._scratch.absolute()) as folder:
                source, target = (Path(folder, side, original.name) for side in ("in", "out"))
                source.parent.mkdir()
                target.parent.mkdir()
                self._check_size(original, "The original file")
                try:
                    shutil.copyfile(original, source)
                    redact(source, target)
                    self._check_size(target, "The output file")
                    return Output(text=base64.b64encode(target.read_bytes()).decode())
                except OSError as error:
                    raise CallError(f"A file cannot be used: {error.strerror}.") from None

        return call

    def _check_size(self, path: Path, name: str) -> None:
        if not path.is_file():
            raise CallError(f"{name} is not there.")
        if path.stat().st_size > self._setup.limits.file_bytes:
            raise CallError(over_limit(f"{name}'s size in bytes", "file_bytes", self._setup.limits))


class FileCommand(FileRedactor):
    def __init__(self, setup: Setup, inputs: Path, scratch: Path) -> None:
        super().__init__(setup, inputs, scratch)
        setup.read_options(Options)
        self._argv = split_command(setup.rest, "the cmd: target")
        if "{input}" not in setup.rest or "{output}" not in setup.rest:
            raise LeakbenchError(f"The command must name both of its files. Write it as {_FORMS}.")
        self.info = command_info("cmd", self._argv)

    def start(self, cleanup: ExitStack) -> Redact:
        require_program(self._argv)
        log = cleanup.enter_context(closing(ProcessLog(self._setup.log)))
        code = CodeWatch(self._argv)

        def redact(source: Path, target: Path) -> None:
            code.check()
            argv = [
                str(source).join(
                    part.replace("{output}", str(target)) for part in word.split("{input}")
                )
                for word in self._argv
            ]
            run_command(argv, b"", log, self._setup.limits, self._setup.timeout)

        return redact


class FileFunction(FileRedactor):
    def __init__(self, setup: Setup, inputs: Path, scratch: Path) -> None:
        super().__init__(setup, inputs, scratch)
        source, _, name = setup.rest.rpartition(":")
        if not source or not all(part.isidentifier() for part in name.split(".")):
            raise LeakbenchError("Name the function too, as py:MODULE:NAME or py:FILE.py:NAME.")
        self.info = TargetInfo(f"py:{setup.rest}")
        options, arguments = setup.read_options(HostedOptions), {"source": source, "name": name}
        self._hosted = Hosted(setup, options, self.info, "file_function", arguments)

    def start(self, cleanup: ExitStack) -> Redact:
        hosted = cleanup.enter_context(self._hosted.another())
        return lambda source, target: hosted("", json.dumps([str(source), str(target)]), {})


def open_redactor(
    spec: str | None, calling: Calling, settings: Config, inputs: Path, log: Path
) -> FileRedactor:
    """Find a redactor of files. It works in the private folder that has its `log`."""
    name = spec or settings.defaults.target or ""
    options = settings.targets.get(name, {}) | dict(calling.options or {})
    full_spec = str(options.pop("spec", name))
    kind, _, rest = full_spec.partition(":")
    if kind not in ("cmd", "py"):
        raise LeakbenchError(f"Name a redactor of files with --target: {_FORMS}.")
    timeout = calling.timeout or settings.defaults.timeout
    setup = Setup(kind, rest, options, settings.limits, timeout, log)
    target = (FileCommand if kind == "cmd" else FileFunction)(setup, inputs, log.parent)
    if full_spec != name:
        target.info.config["spec"], target.info.name = target.info.name, name
    return target
