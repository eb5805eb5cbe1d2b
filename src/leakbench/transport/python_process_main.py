"""Runs as the script of a `PythonProcess`. It needs only Python 3.9, and nothing installed."""

import json
import os
import pickle
import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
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
            handler, reply = (_copy if how == "copy" else _new)(*arguments), b"ready"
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

    The file is loaded as a package, to reach its neighbours. Neither its folder nor this one may
    be on the path, where a module such as http.py would hide the real one.
    """
    sys.path[:] = [entry for entry in sys.path if entry != str(Path(__file__).resolve().parent)]
    folder = str(Path(file).parent)
    spec: Any = spec_from_file_location(_PACKAGE, file, submodule_search_locations=[folder])
    module = sys.modules[_PACKAGE] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, name)()


if __name__ == "__main__":
    main()
