"""What holds for every kind of target."""

import asyncio
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import pytest

from leakbench.judging.spans import output_text
from leakbench.targets.catalogue import built_in_kinds
from tests.llm.provider import llm_target
from tests.studies.gateway.support import serving
from tests.targets import mcp_faults, redactors
from tests.targets.cloud import mocks
from tests.targets.gateways import KEY, stand_in
from tests.targets.support import CMD, JSONL, PY, PYTHON, service, target

HEAVY = ("presidio", "hf", "scrubadub")  # scrubadub imports scikit-learn and NLTK
KINDS = [*built_in_kinds(), "callable", "python", "plugin"]
NEEDS = {"presidio": "presidio", "plugin": "plugin", "hf": "transformers"}
ADDRESS = "ada@example.com"
KNOWN = {"name": "Ada Quill", "email": ADDRESS}
TEXT = f'😀 Café "{{text}}"\r\nwrite\u2028to {ADDRESS} soon\n'


@pytest.fixture
def any_target(request, monkeypatch):
    kind = request.param
    if kind in NEEDS:
        request.getfixturevalue(NEEDS[kind])
    if kind == "llm":
        with llm_target() as redactor:
            yield redactor
    elif kind in mocks.KINDS:
        mocks.use_dummy_keys(monkeypatch)
        with mocks.cloud(kind) as server:
            yield target(kind, endpoint=server.url)
    elif kind == "lucairn":
        monkeypatch.setenv("LUCAIRN_API_KEY", KEY)
        with stand_in() as gateway:
            yield target("lucairn", url=gateway.url)
    elif kind == "proxy":
        with serving() as server:
            yield target(f"proxy:{server.url}", port=server.port)
    elif kind == "http":
        with service() as server:
            yield target(server.url)
    elif kind == "https":
        with service(tls=request.getfixturevalue("tls")) as server:
            yield target(server.url, ca_bundle="ca.pem")
    elif kind == "python":
        yield target(PY, python=request.getfixturevalue("bare_python"))
    else:
        specs = {"py": PY, "cmd": CMD, "jsonl": JSONL, "callable": redactors.mask, "plugin": "acme"}
        specs["mcp"] = f"mcp:{PYTHON} -S {shlex.quote(mcp_faults.__file__)}"
        specs["hf"] = "hf:dslim/bert-base-NER"
        yield target(specs.get(kind, kind))


@pytest.mark.parametrize(
    "any_target",
    [pytest.param(kind, marks=[pytest.mark.heavy] * (kind in HEAVY)) for kind in KINDS],
    indirect=True,
)
def test_every_target_keeps_the_contract(any_target, capfd):
    assert any_target.remote_host is None
    with any_target:
        output = any_target("a1", TEXT, KNOWN)
        empty = any_target("a2", "", {})
        again = any_target("a1", TEXT, KNOWN)

    name, text = any_target.info.name, output_text(TEXT, output)
    assert (output.id, output.error, empty.id, output_text("", empty)) == ("a1", None, "a2", "")
    assert (again.text, again.spans) == (output.text, output.spans)
    # A model of people's and places' names knows no e-mail addresses.
    assert (ADDRESS in text) == (name == "none") or name.startswith("hf:")
    if name != "erase":
        assert text.startswith("😀") or name == "presidio"
        assert "\r\nwrite\u2028to " in text
    if output.spans is not None and not name.startswith("hf:"):
        assert ADDRESS in [TEXT[span.start : span.end] for span in output.spans]
    assert b"Ada" not in msgspec.json.encode(any_target.info)
    assert capfd.readouterr() == ("", "")


def test_targets_work_under_a_running_event_loop():
    async def mask(text):
        await asyncio.sleep(0)
        return redactors.mask(text)

    async def notebook_cell(spec):
        with target(spec) as redactor:
            return redactor("a", ADDRESS, {}).text

    with service() as server:
        for spec in (mask, PY, server.url):
            assert asyncio.run(notebook_cell(spec)) == "[EMAIL]"


def test_targets_work_side_by_side_in_threads():
    def use(spec):
        with target(spec) as redactor:
            return [redactor("a", f"{n} {ADDRESS}", {}).text for n in range(3)]

    with service() as server, ThreadPoolExecutor(8) as threads:
        results = list(threads.map(use, [PY, CMD, JSONL, server.url] * 2))
    assert results == [["0 [EMAIL]", "1 [EMAIL]", "2 [EMAIL]"]] * 8


def test_a_script_needs_no_main_guard_and_imports_nothing_heavy():
    Path("script.py").write_text(
        "import sys\n"
        "from leakbench.config import Config\n"
        "from leakbench.targets import list_targets, open_target\n"
        "list_targets(Config())\n"
        "print({'httpx2', 'loky', 'stdnum', 'redacta', 'rapidfuzz', 'spacy'} & set(sys.modules))\n"
        "with open_target('redacta', config=Config(), timeout=30) as target:\n"
        f"    print(target('a', '{ADDRESS}', {{}}).text)\n"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("set()\n[EMAIL_1]\n", "")
