"""Answers leakbench's messages: the first loads a redactor, and each later one calls it."""

from __future__ import annotations

import json
import platform
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from . import app, engines, function, hugging_face, presidio
from .calling import FunctionCaller, Loaded, LoadError

_LOADERS: dict[str, Callable[..., Loaded]] = {
    "app": app.load,
    "datafog": engines.load_datafog,
    "file_function": function.load_file_function,
    "function": function.load,
    "hf": hugging_face.load,
    "plugin": function.load_plugin,
    "presidio": presidio.load,
    "redacta": engines.load_redacta,
    "scrubadub": engines.load_scrubadub,
}


class Host:
    def __init__(self) -> None:
        self._caller: FunctionCaller | None = None

    def __call__(self, message: bytes) -> bytes:
        request = json.loads(message)
        if self._caller is None:
            return json.dumps(self._load(**request)).encode()
        if "texts" in request:
            return self._caller.batch(request["texts"])
        return self._caller(**request)

    def _load(self, loader: str, arguments: dict[str, Any]) -> dict[str, Any]:
        del sys.argv[1:]  # leakbench's own flags are not for the redactor
        try:
            loaded = _LOADERS[loader](**arguments)
            self._caller = FunctionCaller(loaded.function, loaded.batch)
        except BaseException as error:
            traceback.print_exc()
            is_missing_module = isinstance(error, ModuleNotFoundError)
            return {"error": _explain(error), "is_missing_module": is_missing_module}
        python = platform.python_version()
        return {"version": loaded.version, "config": loaded.config, "python": python}


def _explain(error: BaseException) -> str:
    """Describe an error in loading. No document has been sent yet, so it is safe to quote."""
    if isinstance(error, (LoadError, ModuleNotFoundError)):
        return f"{str(error).rstrip('.')}."
    said = f"It raised {type(error).__name__}: {str(error).rstrip('.')}"
    if isinstance(error, SyntaxError):  # its message holds the place
        return f"{said}."
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f"{said} ({Path(frame.filename).name}, line {frame.lineno})."
