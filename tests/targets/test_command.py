"""`cmd:` and `jsonl:`."""

import ast
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest

from leakbench.errors import LeakbenchError
from leakbench.targets.command_line import code_files
from tests.targets.support import JSONL, target


def test_no_shell_reads_a_command():
    with target("cmd:echo '$HOME  *' | cat") as redactor:
        assert redactor("a", "", {}).text == "$HOME  * | cat\n"


@pytest.mark.parametrize("spec", ["cmd:cat", "jsonl:cat"])
def test_a_text_larger_than_a_pipe_passes_unchanged(spec):
    text = "\ufeffé\r\n\r\0" * 100_000
    with target(spec) as redactor:
        assert redactor("a", text, {}).text == text


@pytest.mark.parametrize(("known", "extra"), [(False, {}), (True, {"known": {"name": "Ada"}})])
def test_jsonl_gets_known_only_if_asked(known, extra):
    with target(JSONL, known=known) as redactor:
        request = json.loads(redactor("a", "request", {"name": "Ada"}).text)
    assert request == {"id": "a", "text": "request", **extra}
    assert Path("saw-end-of-input").exists()


def test_a_start_up_banner_goes_to_the_log():
    with target("jsonl:sh -c 'echo Ready; exec cat'", log=Path("log")) as redactor:
        assert redactor("a", "text", {}).text == "text"
    assert Path("log").read_text().strip() == "Ready"


@pytest.mark.parametrize(
    ("spec", "match"),
    [
        ("cmd:absent-program --key hunter2", "Cannot run 'absent-program'"),
        ("jsonl:'absent-program --key hunter2'", "Cannot run 'absent-program'"),
        ("jsonl:sh -c 'exit 4' hunter2", "status 4. It read no input"),
        ("cmd:cat 'hunter2", "No closing quotation"),
        ("cmd:KEY=hunter2 cat", "no shell"),
    ],
)
def test_a_command_that_cannot_start_is_a_load_error(spec, match):
    with pytest.raises(LeakbenchError, match=match) as caught, target(spec):
        pass
    assert "hunter2" not in str(caught.value)


def test_the_stamp_tells_commands_apart_without_their_secrets():
    Path("scrub.py").touch()
    line = "cmd:/bin/env KEY={0} ./scrub.py -m a.b --key {0} --token={0} -p{0} {0} -v"
    info = target(line.format("hunter2")).info
    assert info.name == "cmd:env *** scrub.py -m a.b --key *** --token=*** *** *** -v"
    assert b"hunter2" not in msgspec.json.encode(info)
    assert info != target(line.format("hunter3")).info


def test_workers_never_parse_a_script_at_the_same_time(monkeypatch):
    parse, alone = ast.parse, threading.Lock()

    def parse_slowly(source):
        assert alone.acquire(blocking=False)
        time.sleep(0.05)
        alone.release()
        return parse(source)

    Path("script.py").write_text("print()")
    with monkeypatch.context() as patch, ThreadPoolExecutor(4) as threads:
        patch.setattr(ast, "parse", parse_slowly)
        found = list(threads.map(code_files, [["python", "script.py"]] * 4))
    assert all(Path("script.py").resolve() in files for files in found)
