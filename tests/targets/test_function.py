"""`py:` targets, callables and `--python`."""

import ast
import asyncio
import re
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import msgspec
import numpy
import pytest

from leakbench.errors import BadReplyError, LeakbenchError
from leakbench.files import file_sha256
from leakbench.model import Found, Output, Span
from leakbench.targets import standalone
from leakbench.transport import python_process_main
from tests.targets.support import target

NAME = [Span(0, 3, "NAME")]


def output_of(result):
    with target(lambda text: result) as redactor:
        return redactor("a", "Ada Quill", {})


@pytest.mark.parametrize(
    ("result", "spans"),
    [
        ([], []),
        ([(0, 3)], [Span(0, 3)]),
        ([(0, 3, "NAME", 0.5)], [Span(0, 3, "NAME", 0.5)]),
        (iter([[0, 3, "NAME"]]), NAME),
        ([{"start": 0, "end": 3, "type": "NAME", "text": "Ada"}], NAME),
        ([SimpleNamespace(start=0, end=3, entity_type="NAME", score=1)], [Span(0, 3, "NAME", 1)]),
        ([SimpleNamespace(start=0, end=1, start_char=0, end_char=3, label_="NAME")], NAME),
        ([(numpy.int64(0), numpy.int64(3), "NAME", numpy.float32(1))], [Span(0, 3, "NAME", 1)]),
        ({"spans": [(0, 3, "NAME")], "extra": object()}, NAME),
        (NAME, NAME),
        (Output(spans=NAME), NAME),
    ],
)
def test_spans_come_in_many_forms(result, spans):
    assert output_of(result) == Output(id="a", spans=spans)


def test_an_output_keeps_its_fields():
    output = Output(id="a", text="x", spans=NAME, found=[Found("Ada")], usage={"tokens": 2})
    assert output_of(output) == output


@pytest.mark.parametrize(
    "result",
    [
        None,
        7,
        b"Quill",
        {"Quill": "Quill"},
        {"text": ["Quill"]},
        {"text": b"Quill"},
        ["Quill"],
        ("Quill", {"Quill": 1}),
        [("Quill", "Quill")],
        [re.match("Quill", "Quill")],
    ],
)
def test_a_wrong_type_is_described_and_not_quoted(result):
    with pytest.raises(BadReplyError, match="Return the redacted text") as caught:
        output_of(result)
    assert "Quill" not in str(caught.value)


def test_a_lone_surrogate_is_replaced():
    output = output_of({"text": "a\ud800b😀", "found": [{"value": "\udfff"}]})
    assert msgspec.json.decode(msgspec.json.encode(output))["text"] == "a\ufffdb😀"


def test_known_goes_only_to_a_parameter_of_that_name():
    def says(function):
        with target(function) as redactor:
            return redactor("a", "text", {"name": "Ada"}).text

    assert says(lambda text, known: known["name"]) == "Ada"
    assert says(lambda text, *, known=None: known["name"]) == "Ada"
    assert says(lambda text, other="unset", **rest: f"{other}{rest}") == "unset{}"


def test_an_async_function_keeps_its_event_loop():
    loops = []

    async def redact(text):
        loops.append(asyncio.get_running_loop())
        return text

    with target(redact) as redactor:
        assert [redactor("a", text, {}).text for text in "xy"] == ["x", "y"]
    assert loops[0] is loops[1]


def test_a_callable_is_named_without_its_arguments():
    assert target(partial(re.sub, "Quill", "")).info.name == "py:functools:partial"


@pytest.mark.parametrize("is_own_python", [False, True])
def test_a_file_imports_from_its_folder_and_the_working_one(is_own_python, bare_python):
    Path("tools").mkdir()
    Path("tools/beside.py").write_text("LEFT = '<'")
    Path("here.py").write_text("RIGHT = '>'")
    file = Path("tools/json.py")
    file.write_text(
        "import beside, here\n"
        "class Engine:\n"
        "    async def redact(text, known):\n"
        "        return beside.LEFT + known['name'] + here.RIGHT\n"
    )
    python = bare_python if is_own_python else None
    with target("py:tools/json.py:Engine.redact", python=python) as redactor:
        assert redactor("a", "", {"name": "Ada"}).text == "<Ada>"
    assert redactor.info.config["file_sha256"] == file_sha256(file)


def test_a_module_is_stamped_with_its_version(install):
    install("scrubber", "3.1", "redact = str.upper")
    with target("py:scrubber:redact") as redactor:
        assert redactor("a", "x", {}).text == "X"
    assert redactor.info.version == "3.1"


@pytest.mark.parametrize(
    ("source", "match"),
    [
        (None, "There is no file mine.py"),
        ("", "mine.py has no `redact`"),
        ("redact = 3", "type int. Name a function"),
        ("def redact(text, language): ...", "language.*Define it as"),
        ("def redact(:", r"SyntaxError.*mine.py, line 1"),
        ("\n1 / 0", r"ZeroDivisionError.*mine.py, line 2"),
        ("import absent", "No module named 'absent'.*--python"),
        ("import os; os._exit(1)", "exited with status 1"),
    ],
)
def test_a_function_that_cannot_load_names_the_cause(source, match):
    if source is not None:
        Path("mine.py").write_text(source)
    with pytest.raises(LeakbenchError, match=match), target("py:mine.py:redact"):
        pass


def test_python_runs_in_an_environment_without_leakbench(bare_python):
    Path("where.py").write_text(
        "import sys\n"
        "from importlib.util import find_spec\n"
        "def say(text):\n"
        "    names = ('leakbench', 'msgspec', 'redacta', 'crew')\n"
        "    return f'{sys.prefix} {[name for name in names if find_spec(name)]}'\n"
    )
    with target("py:where:say", python=bare_python) as redactor:
        assert redactor("a", "", {}).text == f"{bare_python.parent.parent} []"


@pytest.mark.parametrize(
    ("python", "match"),
    [("absent/python", "is not a program"), (".", "is not a program"), ("false", "Python 3.9")],
)
def test_python_must_be_an_interpreter(python, match):
    with pytest.raises(LeakbenchError, match=match), target("py:a:b", python=Path(python)):
        pass


def test_standalone_code_parses_as_old_python_and_never_imports_leakbench():
    for file in *Path(standalone.__file__).parent.glob("*.py"), Path(python_process_main.__file__):
        tree = ast.parse(file.read_text(), feature_version=(3, 9))
        imports = [node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
        assert not re.search("leakbench|msgspec", "".join(map(ast.unparse, imports))), file
