"""Tracks the processes that one target starts, so that none outlives leakbench."""

import os
import subprocess
import sys
import threading
import uuid
from contextlib import suppress

from leakbench.errors import CallError
from leakbench.transport import process_tree

# leakbench cannot clean up after `kill -9`, so a watchdog shell waits for its input to end and
# runs `process_tree`. Each line of that input lists the group leaders that are alive.
_WATCHDOG = 'while read -r line; do leaders=$line; done; exec "$@" $leaders'


class ProcessGroup:
    """Tracks processes by their group, their ancestors, and a variable that daemons inherit."""

    def __init__(self) -> None:
        self._mark = f"LEAKBENCH_FAMILY_{uuid.uuid4().hex}"
        self._leaders: set[int] = set()
        self._watchdog: subprocess.Popen[bytes] | None = None
        self._is_closed = False
        self._lock = threading.Lock()

    def environment(self) -> dict[str, str]:
        """Return the variable to add to the environment of a process that is about to start."""
        with self._lock:
            if self._is_closed:
                raise CallError("The target was closed.")
            self._watchdog = self._watchdog or self._start_watchdog()
        return {self._mark: "1"}

    def add(self, leader: int) -> None:
        with self._lock:
            if self._is_closed:  # by another thread, while this process was starting
                process_tree.kill_marked(self._mark, [leader])
            self._leaders.add(leader)
            self._update_watchdog()

    def remove(self, leader: int) -> None:
        """Forget a process that has ended, since its id may be given to another."""
        with self._lock:
            self._leaders.discard(leader)
            self._update_watchdog()

    def close(self) -> None:
        """Kill every process, which fails the calls in flight. Any thread may call this."""
        with self._lock:
            self._is_closed = True
            watchdog, self._watchdog = self._watchdog, None
            if watchdog:
                process_tree.kill_marked(self._mark, self._leaders)
                watchdog.kill()
                watchdog.communicate()

    def _start_watchdog(self) -> subprocess.Popen[bytes]:
        clean_up = [sys.executable, "-P", process_tree.__file__, self._mark]
        return subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "watchdog", *clean_up],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def _update_watchdog(self) -> None:
        if self._watchdog and self._watchdog.stdin:
            with suppress(BrokenPipeError):
                self._watchdog.stdin.write(os.fsencode(" ".join(map(str, self._leaders)) + "\n"))
