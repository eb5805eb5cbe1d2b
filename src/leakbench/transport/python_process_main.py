"""Runs as the script of a `PythonProcess`. It needs only Python 3.9, and nothing installed."""

import importlib
import json
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

_PACKAGE = "leakbench_standalone"


def main() -> None:
    # The protocol moves to descriptors of its own, so that the handler's prints cannot reach it.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    handler, pid = None, os.getpid()
    for line in requests:
        number, _, message = line[:-1].lstrip(b" ").partition(b" ")
        if handler is None:
            how, *arguments = json.loads(message)
            handler, reply = _LOADERS[how](*arguments), b"ready"
        else:
            reply = handler(message)
        if os.getpid() != pid:  # the handler forked, and the child must not answer too
            os._exit(0)
        replies.write(b"%b %b\n" % (number, reply))
        replies.flush()


def _copy(pickled: str, *path: str) -> Any:
    sys.path[:] = path
    return pickle.loads(bytes.fromhex(pickled))


def _new(file: str, name: str) -> Any:
    """Import a handler's class from its file, and return a new instance.

    Neither folder may be on the path: its http.py or redacta.py would hide the real one.
    """
    sys.path[:] = [entry for entry in sys.path if entry != str(Path(__file__).resolve().parent)]
    package = sys.modules[_PACKAGE] = ModuleType(_PACKAGE)
    package.__path__ = [str(Path(file).parent)]
    return getattr(importlib.import_module(f"{_PACKAGE}.{Path(file).stem}"), name)()


_LOADERS: dict[str, Callable[..., Any]] = {"copy": _copy, "new": _new}

if __name__ == "__main__":
    main()
