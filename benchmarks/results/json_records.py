"""Wraps complaints in JSON records, and runs an engine on each string of a record in turn."""

import atexit
import json
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

from leakbench.config import Config
from leakbench.suites.documents import pick_documents
from leakbench.suites.reading import Reading
from leakbench.targets import Target, open_target

OPTIONS = {"patterns": {}, "presidio": {"model": "en_core_web_lg"}}


def write_records(corpus: Path, out: Path) -> None:
    """Write 500 texts, as chats and log entries by turns. `inject` fills the empty fields."""
    texts = pick_documents(corpus, Reading(), rows=500, seed=0).documents
    records = ((_chat, _log_entry)[at % 2](each.text) for at, each in enumerate(texts))
    out.write_text("".join(f"{json.dumps(each)}\n" for each in records), encoding="utf-8")


def _chat(text: str) -> dict[str, Any]:
    arguments = json.dumps({"email": "", "account_number": ""})
    call = {"type": "function", "function": {"name": "find_account", "arguments": arguments}}
    turns = [{"role": "user", "content": text}, {"role": "assistant", "tool_calls": [call]}]
    return {"category": "chat", "messages": turns}


def _log_entry(text: str) -> dict[str, Any]:
    user = {"name": "", "email": "", "phone": ""}
    return {"category": "log", "level": "info", "status": 200, "message": text, "user": user}


@cache
def _engine(name: str) -> Target:
    engine = open_target(name, config=Config(), timeout=60, options=OPTIONS[name]).__enter__()
    atexit.register(engine.__exit__, None, None, None)
    return engine


def _each_string(engine: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _each_string(engine, each) for key, each in value.items()}
    if isinstance(value, list):
        return [_each_string(engine, each) for each in value]
    return _engine(engine)("", value, {}).text if isinstance(value, str) else value


patterns: Callable[[Any], Any] = partial(_each_string, "patterns")
presidio: Callable[[Any], Any] = partial(_each_string, "presidio")
