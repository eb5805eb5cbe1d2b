"""Faults that fuzzing found, one input for each kind. Each must be a refusal with a cause."""

import zipfile
from pathlib import Path

import pytest

from leakbench.config import Limits, load_config
from leakbench.errors import LeakbenchError
from leakbench.studies.rag.register.format import load_register
from leakbench.studies.rag.sinks.unpacking import UnreadableError, contents, reading
from leakbench.suites.suite import load_suite
from tests.limits.support import write


@pytest.mark.parametrize("read", [load_config, load_register])
@pytest.mark.parametrize(
    ("value", "cause"),
    [("9" * 5000, "too many digits|is not TOML"), ("[" * 3000 + "]" * 3000, "nested too deeply")],
    ids=["long number", "deep list"],
)
def test_toml_that_python_cannot_hold(read, value, cause):
    with pytest.raises(LeakbenchError, match=cause):
        read(Path(write("a.toml", f"a = {value}")))


def test_a_zip_with_a_name_that_is_not_utf8():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("é.jsonl", "{}")
    write("a.zip", Path("a.zip").read_bytes().replace("é".encode(), b"\xff\xff"))
    with pytest.raises(LeakbenchError, match="damaged"):
        load_suite("a.zip")
    with (
        pytest.raises(UnreadableError, match="damaged"),
        reading("a.zip"),
        Path("a.zip").open("rb") as stream,
    ):
        list(contents(stream, "a.zip", Limits()))


@pytest.mark.parametrize("id", ["[1]", "{}", "1.5", "true"])
def test_a_label_studio_id_that_is_no_name(id):
    task = f'{{"id":{id},"text":"Ada","label":[{{"start":0,"end":3,"labels":["NAME"]}}]}}'
    (case,) = load_suite(write("a.json", f"[{task}]"))
    assert case.id and len(case.identifiers) == 1
