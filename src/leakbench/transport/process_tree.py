"""Finds and kills everything that a process started.

Its group holds those whose parent has died, and its descendants those that left the group. A daemon
has done both, and is found by a variable in its environment. The watchdog of a `ProcessGroup` runs
this module as a script.
"""

import os
import signal
import sys
from collections.abc import Collection
from contextlib import suppress

import psutil

_MAX_SWEEPS = 100


def is_running(pid: int) -> bool:
    with suppress(psutil.Error):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def descendants(pid: int) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return psutil.Process(pid).children(recursive=True)
    return []


def kill_all(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
        os.killpg(leader, signal.SIGKILL)


def kill_marked(mark: str, leaders: Collection[int]) -> None:
    members = [child for leader in leaders for child in descendants(leader)]
    for leader in leaders:
        kill_group(leader)
    # A process may start another between being found and being killed.
    for _ in range(_MAX_SWEEPS):
        marked = _marked(mark)
        members += marked + [child for each in marked for child in descendants(each.pid)]
        if not members:
            return
        kill_all(members)
        members = []


def _marked(mark: str) -> list[psutil.Process]:
    marked = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if mark in process.environ():
                marked.append(process)
    return marked


if __name__ == "__main__":
    kill_marked(sys.argv[1], [int(leader) for leader in sys.argv[2:]])
