"""Runs a command once, or keeps it running and exchanges lines with it."""

import os
import selectors
import subprocess
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from io import FileIO

from leakbench.config import Limits
from leakbench.errors import CallError
from leakbench.transport.errors import TimedOutError, too_large
from leakbench.transport.log import ProcessLog
from leakbench.transport.process_tree import descendants, kill_all, kill_group

_CHUNK_BYTES = 65536
_POLL_SECONDS = 0.01
_EXIT_SECONDS = 1


def run_command(
    argv: Sequence[str], data: bytes, log: ProcessLog | None, limits: Limits, timeout: float
) -> bytes:
    """Give `data` to a new process, and return its standard output."""
    if log is None:
        with closing(ProcessLog(None)) as nowhere:
            return run_command(argv, data, nowhere, limits, timeout)
    deadline = time.monotonic() + timeout
    child = _Child(argv, log, limits)
    try:
        child.child_stdin.close()
        output = child.communicate(data, timeout, one_line=False)
        status = child.wait(deadline - time.monotonic())
        if status is None:
            raise TimedOutError(timeout)
        if status != 0:
            raise _ended(status)
        return output
    finally:
        child.kill()


class _Child:
    """Runs a process in its own session. `child_stdin` is our copy of its end of `stdin`."""

    header_bytes = 0  # of a reply, which do not count against the limit on its size

    def __init__(self, argv: Sequence[str], log: ProcessLog, limits: Limits) -> None:
        self._limits = limits
        self._group = log.group
        environment = os.environ | self._group.environment()
        self.child_stdin, self.stdin = _pipe()
        self.stdout, its_stdout = _pipe()
        os.set_blocking(self.stdin.fileno(), False)
        try:
            with its_stdout:
                self._process = subprocess.Popen(
                    argv,
                    stdin=self.child_stdin,
                    stdout=its_stdout,
                    stderr=log.fileno(),
                    env=environment,
                    start_new_session=True,
                )
        except OSError as error:
            self._close_pipes()
            raise CallError(f"The command could not start: {error.strerror}.") from None
        self._group.add(self._process.pid)

    def communicate(self, data: bytes, timeout: float, *, one_line: bool) -> bytes:
        """Write `data` to the process, and return its output.

        Both happen together, or a process that answers as it reads would block both sides.
        """
        deadline = time.monotonic() + timeout
        unsent, output, has_line = memoryview(data), bytearray(), False
        with selectors.PollSelector() as selector:
            selector.register(self.stdin, selectors.EVENT_WRITE)
            selector.register(self.stdout, selectors.EVENT_READ)
            while unsent or not has_line:
                if time.monotonic() > deadline:
                    raise TimedOutError(timeout)
                has_exited = self._process.poll() is not None
                ready = [key.fileobj for key, _ in selector.select(_POLL_SECONDS)]
                if self.stdin in ready:
                    unsent = self._write(unsent)
                    if not unsent:
                        selector.unregister(self.stdin)
                        if not one_line:
                            self.stdin.close()
                if self.stdout in ready:
                    chunk = self.stdout.read(_CHUNK_BYTES)
                    if not chunk:
                        break
                    output += chunk
                    has_line = one_line and (has_line or b"\n" in chunk)
                    if len(output) - has_line - self.header_bytes > self._limits.reply_bytes:
                        raise too_large(self._limits)
                elif has_exited:  # something that it started still holds the pipe open
                    break
        return bytes(output)

    def wait(self, seconds: float) -> int | None:
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(seconds)
        return None

    def close(self) -> None:
        """Close its input, wait briefly, and kill what is left.

        The end of its input is how a container or a remote shell learns to stop.
        """
        kill_later = descendants(self._process.pid)
        self.stdin.close()
        self.wait(_EXIT_SECONDS)
        kill_all(kill_later)
        self.kill()

    def kill(self) -> None:
        if self._process.poll() is None:
            kill_all(descendants(self._process.pid))
        kill_group(self._process.pid)
        self._process.wait()
        self._group.remove(self._process.pid)
        self._close_pipes()

    def _write(self, unsent: memoryview) -> memoryview:
        try:
            return unsent[self.stdin.write(unsent[:_CHUNK_BYTES]) or 0 :]
        except BrokenPipeError:
            return unsent[:0]

    def _close_pipes(self) -> None:
        for pipe in (self.child_stdin, self.stdin, self.stdout):
            pipe.close()


class LineProcess(_Child):
    """Runs a long-lived process that answers each line of JSON with one line."""

    def __init__(
        self, argv: Sequence[str], log: ProcessLog, limits: Limits, timeout: float
    ) -> None:
        super().__init__(argv, log, limits)
        self._has_extra_output = False
        try:
            self._wait_until_reading(timeout)
            if _is_readable(self.stdout):  # a start-up banner
                os.write(log.fileno(), self.stdout.read(_CHUNK_BYTES))
        except BaseException:
            self.kill()
            raise

    def exchange(self, message: bytes, timeout: float) -> bytes:
        output = self.communicate(message + b"\n", timeout, one_line=True)
        if not output:
            raise _ended(self.wait(_EXIT_SECONDS))
        line, _, rest = output.partition(b"\n")
        self._has_extra_output = bool(rest)
        return line

    def is_idle(self) -> bool:
        """Return whether it is alive and has written nothing that could pass for a reply."""
        return not (self._has_extra_output or _is_readable(self.stdout))

    def _wait_until_reading(self, timeout: float) -> None:
        """Wait until the process reads its input.

        The protocol has no greeting, so this sends a space, which JSON ignores.
        """
        deadline = time.monotonic() + timeout
        self.stdin.write(b" ")
        with self.child_stdin:
            while True:
                status = self.wait(0)
                if not _is_readable(self.child_stdin):
                    return
                if status is not None:
                    raise _ended(status)
                if time.monotonic() > deadline:
                    raise TimedOutError(timeout)
                time.sleep(_POLL_SECONDS)


def _pipe() -> tuple[FileIO, FileIO]:
    reader, writer = os.pipe()
    return FileIO(reader), FileIO(writer, "w")


def _is_readable(pipe: FileIO) -> bool:
    with selectors.PollSelector() as selector:
        selector.register(pipe, selectors.EVENT_READ)
        return bool(selector.select(0))


def _ended(status: int | None) -> CallError:
    if status is None:
        return CallError("The process closed its standard output.")
    if status < 0:
        return CallError(f"The process was killed by signal {-status}.")
    return CallError(f"The process exited with status {status}.")
