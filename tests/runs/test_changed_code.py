"""A run never mixes the outputs of two versions of the user's code."""

import importlib
import sys
from pathlib import Path

import pytest

import leakbench
from leakbench import LeakbenchError
from tests.runs.test_resuming import CASES, stopped

RULE = "def mask(text):\n    return text.replace('Ada', 'X')\n"
LAZY = "def redact(text):\n    {}\n    return mask(text)\n"
FILTER = "import sys\nfrom rules import mask\nprint(mask(sys.stdin.read()), end='')\n"
LINES = """import json, sys
for line in sys.stdin:
    import rules
    case = json.loads(line)
    print(json.dumps({"id": case["id"], "text": rules.mask(case["text"])}), flush=True)
"""
PY, PYTHON = "py:ours.py:redact", sys.executable
COMPUTED = "import importlib; mask = importlib.import_module('ru' + 'les').mask"
ON_PATH = "import sys; sys.path.append('lib'); from far import mask"


def write(files):
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content)


@pytest.mark.parametrize(
    ("target", "files", "edited"),
    [
        (PY, {"ours.py": "from rules import mask as redact"}, "rules.py"),
        (PY, {"ours.py": LAZY.format("from rules import mask")}, "rules.py"),
        (PY, {"ours.py": LAZY.format(COMPUTED)}, "rules.py"),
        (PY, {"ours.py": LAZY.format(ON_PATH), "lib/far.py": RULE}, "lib/far.py"),
        (
            "py:app.api:redact",
            {
                "app/api.py": LAZY.format("from .inner import mask"),
                "app/inner.py": "from rules import mask",
            },
            "rules.py",
        ),
        (f"cmd:{PYTHON} ours.py", {"ours.py": FILTER}, "rules.py"),
        (f"cmd:{PYTHON} -m ours", {"ours.py": FILTER}, "ours.py"),
        (f"cmd:sh -c '{PYTHON} ours.py'", {"ours.py": FILTER}, "ours.py"),
        ("cmd:sh go.sh", {"go.sh": f"{PYTHON} ours.py", "ours.py": FILTER}, "rules.py"),
        (f"jsonl:{PYTHON} ours.py", {"ours.py": LINES}, "rules.py"),
    ],
)
def test_a_change_in_code_that_the_target_uses_is_refused(target, files, edited):
    write({"rules.py": RULE, **files})
    stopped(CASES[:2], target, after=1)
    before = Path(edited).read_text()
    write({edited: f"{before}\nVERSION = 2\n"})
    with pytest.raises(LeakbenchError, match="modules_sha256"):
        leakbench.run(CASES[:2], target, out="run", resume=True)
    write({edited: before})
    run = leakbench.run(CASES[:2], target, out="run", resume=True)
    assert run.scorecard.counts.errored_cases == 0


def test_a_module_that_is_not_imported_may_change():
    write({"rules.py": RULE, "ours.py": "from rules import mask as redact", "other.py": ""})
    stopped(CASES, PY)
    write({"other.py": "VERSION = 2"})
    assert leakbench.run(CASES, PY, out="run", resume=True).scorecard.counts.cases == len(CASES)


@pytest.mark.parametrize("edited", ["passed_in.py", "passed_in_rules.py"])
def test_the_code_of_a_function_that_is_passed_in_is_held_too(monkeypatch, edited):
    lazy = LAZY.format("from passed_in_rules import mask")
    write({"passed_in.py": lazy, "passed_in_rules.py": RULE})
    monkeypatch.syspath_prepend(Path.cwd())
    try:
        redact = importlib.import_module("passed_in").redact
        stopped(CASES, redact)
        write({edited: f"{Path(edited).read_text()}\nVERSION = 2\n"})
        with pytest.raises(LeakbenchError, match="has changed"):
            leakbench.run(CASES, redact, out="run", resume=True)
    finally:
        del sys.modules["passed_in"], sys.modules["passed_in_rules"]


def test_a_script_that_is_edited_during_a_run_gives_errors():
    write({"mask.sed": "s/Ada/X/"})

    def edit(text):
        write({"mask.sed": "s/Tom/X/"})
        return text

    run = leakbench.run(CASES, "cmd:sed -f mask.sed", then=[edit])
    assert run.scorecard.counts.errored_cases == len(CASES) - 1
