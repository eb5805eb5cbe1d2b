"""All the processes that one target starts. None outlives it, however leakbench ends."""

import os
import subprocess
import sys
import threading
import uuid
from contextlib import suppress

from leakbench.errors import CallError
from leakbench.transport import process_tree

# After `kill -9` nothing of ours can run, so a shell waits for its input to end. Each line names
# the group leaders that are alive. Python starts only if it is needed.
_KEEPER = 'while read -r line; do leaders=$line; done; exec "$@" $leaders'


class ProcessGroup:
    """A member is known by its group, its ancestors, or a mark that daemons inherit too."""

    def __init__(self) -> None:
        self._mark = f"LEAKBENCH_FAMILY_{uuid.uuid4().hex}"
        self._leaders: set[int] = set()
        self._keeper: subprocess.Popen[bytes] | None = None
        self._is_closed = False
        self._lock = threading.Lock()

    def marking(self) -> dict[str, str]:
        """What to add to the environment of a process that is about to start."""
        with self._lock:
            self._check_open()
            self._keeper = self._keeper or self._start_keeper()
        return {self._mark: "1"}

    def add(self, leader: int) -> None:
        with self._lock:
            if self._is_closed:  # by another thread, while this process was starting
                process_tree.end_family(self._mark, [leader])
            self._leaders.add(leader)
            self._tell_keeper()

    def remove(self, leader: int) -> None:
        """Once it has ended, since its number may go to a stranger."""
        with self._lock:
            self._leaders.discard(leader)
            self._tell_keeper()

    def close(self) -> None:
        """Any thread may call it, which fails the calls that are in flight."""
        with self._lock:
            self._is_closed = True
            keeper, self._keeper = self._keeper, None
            if keeper:
                process_tree.end_family(self._mark, self._leaders)
                keeper.kill()
                keeper.communicate()

    def _check_open(self) -> None:
        if self._is_closed:
            raise CallError("The target was closed.")

    def _start_keeper(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [
                "/bin/sh",
                "-c",
                _KEEPER,
                "keeper",
                sys.executable,
                "-P",
                process_tree.__file__,
                self._mark,
            ],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def _tell_keeper(self) -> None:
        if self._keeper and self._keeper.stdin:
            with suppress(BrokenPipeError):
                self._keeper.stdin.write(os.fsencode(" ".join(map(str, self._leaders)) + "\n"))
