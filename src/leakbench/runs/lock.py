"""One writer of a folder at a time."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from leakbench.errors import LeakbenchError
from leakbench.files import is_signed

LOCK = ".leakbench-lock"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder's lock, or refuse if another command has it.

    The system frees the lock of a process that is killed, so the file alone means nothing.
    """
    from filelock import FileLock, Timeout

    lock = FileLock(folder / LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise LeakbenchError(
            f"Another leakbench command is writing to {folder}. Wait for it to end."
        ) from None
    try:
        yield
    finally:
        # Before the release: filelock notices a file that is gone by the time it has the lock.
        (folder / LOCK).unlink(missing_ok=True)
        lock.release()


def locked_if_writable(folder: Path) -> AbstractContextManager[None]:
    """Lock a folder that a command adds to. One that none can write to needs no lock."""
    is_writable = os.access(folder, os.W_OK) and folder.is_dir() and not is_signed(folder)
    return locked(folder) if is_writable else nullcontext()
