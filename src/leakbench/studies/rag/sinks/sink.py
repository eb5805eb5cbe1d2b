"""A log, folder, database or command in which a canary may turn up."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from msgspec import Struct

from leakbench.config import Limits
from leakbench.errors import CallError, LeakbenchError
from leakbench.studies.rag.canaries.values import Canaries, Canary
from leakbench.studies.rag.sinks.files import FileSnapshot, FileWatch, NewContent
from leakbench.studies.rag.sinks.unpacking import UnreadableError
from leakbench.targets.command_line import command_info, require_program, split_command
from leakbench.transport.errors import TimedOutError
from leakbench.transport.log import LOG_BYTES
from leakbench.transport.process import run_command

COMMAND = "cmd:"
_NAMED = re.compile(r"([A-Za-z][\w-]*)=(.+)", re.DOTALL)
_WITH_ERRORS = ["sh", "-c", 'exec "$@" 2>&1', "sh"]  # `docker logs` prints to both


class SinkSnapshot(Struct):
    """What a sink held when it was last read, and what had been found in it by then."""

    found: set[Canary]
    was_written: bool
    is_opaque: bool
    files: list[FileSnapshot] = []
    lines: list[bytes] = []


class Sink:
    """One `--sink`: `PATH` or `cmd:COMMAND`, with `NAME=` in front to name it.

    `name` is safe to share, and `source` is what follows the name. `found` holds every canary that
    was added since the start, and `was_written` says whether anything at all was. `fault` says why
    the latest read failed, if it did; it may name a file, and so is not for sharing. `is_opaque`
    says that something was added that cannot be read as text.
    """

    def __init__(
        self, spec: str, canaries: Canaries, timeout: float, limits: Limits, skip: Sequence[Path]
    ) -> None:
        named = None if os.path.lexists(spec) else _NAMED.fullmatch(spec)
        self.source = named[2] if named else spec
        self.found: set[Canary] = set()
        self.was_written = self.is_opaque = False
        self.fault: str | None = None
        self._watch: FileWatch | _CommandWatch
        if self.source.startswith(COMMAND):
            argv = split_command(self.source.removeprefix(COMMAND), "--sink")
            require_program(argv)
            shown = command_info("cmd", argv).name
            self._watch = _CommandWatch(argv, canaries, timeout, limits)
        elif self.source.strip():
            shown = self.source
            self._watch = FileWatch(Path(self.source).expanduser(), canaries, skip, limits)
        else:
            raise LeakbenchError("--sink is empty. Give a file, a folder or cmd:COMMAND.")
        self.name = named[1] if named else shown

    @property
    def is_unread(self) -> bool:
        """Whether the sink could hold a canary that was not found."""
        return self.is_opaque or self.fault is not None

    def start(self) -> None:
        """Note what the sink holds, and refuse it if it is there and cannot be read."""
        try:
            self._watch.start()
        except UnreadableError as error:
            raise LeakbenchError(f"The sink {self.name} cannot be read: {error}") from None

    def read_new(self) -> set[Canary]:
        """Return the canaries added since the last read. A busy or absent sink gives none yet."""
        try:
            added = self._watch.read_new()
        except UnreadableError as error:
            self.fault = str(error)
            return set()
        self.fault = None
        self.found |= added.canaries
        self.was_written |= added.anything
        self.is_opaque |= added.is_opaque
        return added.canaries

    def snapshot(self) -> SinkSnapshot:
        flags = self.found, self.was_written, self.is_opaque
        if isinstance(self._watch, FileWatch):
            return SinkSnapshot(*flags, files=self._watch.snapshot())
        return SinkSnapshot(*flags, lines=self._watch.lines)

    def restore(self, saved: SinkSnapshot) -> None:
        """Count as new all that was added since the snapshot, whoever took it."""
        self.found, self.was_written = saved.found, saved.was_written
        self.is_opaque |= saved.is_opaque
        if isinstance(self._watch, FileWatch):
            self._watch.restore(saved.files)
        else:
            self._watch.lines = saved.lines

    def close(self) -> None:
        self._watch.close()


class AppOutput(Sink):
    """What a `py:` or `cmd:` app prints. A register names it with `scan = "/dev/stderr"`."""

    def __init__(self, log: Path, canaries: Canaries, limits: Limits) -> None:
        super().__init__(str(log.absolute()), canaries, 0, limits, ())
        self.name, self.source, self._log = "standard error", "/dev/stderr", log

    def read_new(self) -> set[Canary]:
        self.is_opaque |= self._log.stat().st_size >= LOG_BYTES  # the rest was thrown away
        return super().read_new()


@contextmanager
def watching(
    specs: Iterable[str],
    canaries: Canaries,
    timeout: float = 60,
    limits: Limits | None = None,
    skip: Sequence[Path] = (),
) -> Iterator[list[Sink]]:
    """Open the sinks and note what each holds already. Enter this before the app starts.

    `timeout` is for commands. `skip` names the run's own folder: a sink may hold it, and the run's
    private files there are left out.
    """
    with ExitStack() as stack:
        sinks: list[Sink] = []
        for spec in dict.fromkeys(specs):
            sink = Sink(spec, canaries, timeout, limits or Limits(), skip)
            stack.enter_context(closing(sink)).start()
            if any(other.name == sink.name for other in sinks):
                raise LeakbenchError(
                    f"Two sinks are called {sink.name}. Name each one: --sink NAME=SINK."
                )
            sinks.append(sink)
        yield sinks


class _FailedCommandError(UnreadableError):
    """A sink's command failed, and may succeed later in the run."""


class _CommandWatch:
    """Finds the lines that a command prints and did not print before."""

    def __init__(self, argv: list[str], canaries: Canaries, timeout: float, limits: Limits) -> None:
        self._argv, self._canaries, self._timeout, self._limits = argv, canaries, timeout, limits
        self.lines: list[bytes] = []

    def start(self) -> None:
        # What it reads may not be there yet. Then all that it prints later counts as added.
        with suppress(_FailedCommandError):
            self.lines = self._run()

    def read_new(self) -> NewContent:
        lines = self._run()
        added, self.lines = _new_lines(self.lines, lines), lines
        found, is_opaque = self._canaries.search(b"\n".join(added))
        return NewContent(found, bool(added), is_opaque)

    def close(self) -> None:
        """Do nothing, since no process runs between reads."""

    def _run(self) -> list[bytes]:
        argv = [*_WITH_ERRORS, *self._argv]
        try:
            return run_command(argv, b"", None, self._limits, self._timeout).splitlines()
        except TimedOutError:
            raise UnreadableError(
                f"it did not end within {self._timeout:g} s. It must print what is there and "
                "exit, so leave out a flag such as -f, or raise --timeout."
            ) from None
        except CallError as error:
            raise _FailedCommandError(f"{error} Run it by hand to see why.") from None


def _new_lines(before: list[bytes], after: list[bytes]) -> list[bytes]:
    """Return the lines that were not there before.

    A log grows at its end and may lose its start. A query's rows come in any order.
    """
    for start, line in enumerate(before):
        kept = len(before) - start
        is_likely = kept <= len(after) and line == after[0] and before[-1] == after[kept - 1]
        if is_likely and before[start:] == after[:kept]:
            return after[kept:]
    old = Counter(before)
    new = []
    for line in after:
        old[line] -= 1
        if old[line] < 0:
            new.append(line)
    return new
