import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.marked import marked, write_lines
from tests.targets.support import eventually, is_gone

LEAKBENCH = [sys.executable, "-m", "leakbench"]


def test_try_shows_the_output_and_what_changed(cli):
    result = cli("try", "--target", "patterns", "Write to ada@example.org today.")
    assert result.code == 0
    assert "Write to [EMAIL] today." in result.out and '9-24  "ada@example.org"' in result.out
    assert list(Path().iterdir()) == []


def test_try_exits_3_when_the_call_fails(cli):
    assert cli("try", "--target", "cmd:false", "text").code == 3


def test_targets_says_what_is_installed(cli):
    rows = {line.split()[0]: line.split()[1] for line in cli("targets").out.splitlines()}
    assert rows["patterns"] == rows["redacta"] == "installed"


def test_show_explains_a_case(cli):
    case = marked("⟦Ada Quill⟧ takes ⟦keep:5 mg⟧.", "a", synthetic=True)
    write_lines("suite.jsonl", [case])
    write_lines(
        "outputs.jsonl", [{"id": "a", "spans": [{"start": 0, "end": 3}, {"start": 16, "end": 17}]}]
    )
    cli("score", "suite.jsonl", "outputs.jsonl", "--out", "run")
    shown = cli("show", "run", "a").out
    for part in "[REDACTED] Quill takes [REDACTED] mg.", '"Quill" remains', "damaged", "16-17":
        assert part in shown
    assert cli("show", "run", "absent").code == cli("show", "nowhere").code == 2


def test_the_gate_from_baseline_to_accepted_loss(cli):
    write_lines("suite.jsonl", [marked("⟦Ada⟧", "visit-1")])
    for target in "erase", "none":
        cli("run", "suite.jsonl", "--target", target, "--out", target)
    assert cli("gate", "erase", "--baseline", "b.jsonl").code == 2
    assert cli("gate", "erase", "--baseline", "b.jsonl", "--update").code == 0
    gate = "gate", "none", "--baseline", "b.jsonl"
    failed = cli(*gate)
    assert failed.code == 1 and "visit-1" in failed.out
    assert cli(*gate, "--accept", "visit-1").code == 2
    assert cli(*gate, "--update", "--accept", "visit-1", "--reason", "known").code == 0
    assert cli(*gate).code == 0


def test_help_imports_none_of_the_library():
    script = "import sys, leakbench.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert not loaded & {"msgspec", "rapidfuzz", "httpx2", "faker", "numpy", "leakbench.api"}


@pytest.mark.parametrize(
    ("kind", "advice"),
    [("survey", "inject"), ("reid", "--min-k"), ("hunt", "run other/findings.jsonl")],
)
def test_another_kind_of_folder_says_what_to_do_instead(cli, kind, advice):
    Path("other").mkdir()
    write_lines("other/scorecard.json", [{"kind": kind}])
    result = cli("gate", "other", "--baseline", "b.jsonl")
    assert result.code == 2 and advice in result.err


def test_a_path_that_the_system_refuses_is_bad_input(cli):
    for result in cli("show", "a" * 300), cli("run", "--baseline", "a" * 300):
        assert result.code == 2 and "too long" in result.err


def test_only_files_that_the_flag_covers_are_pointed_to_encoding(cli):
    Path("wide").write_text("[defaults]", encoding="utf-16")
    for flag in "--config", "--policy", "--baseline":
        said = cli("run", flag, "wide").err
        assert "Save it as UTF-8" in said and "--encoding" not in said


def test_a_closed_pipe_leaves_the_exit_code_alone():
    write_lines("suite.jsonl", [marked("⟦Ada⟧")])
    reader, writer = os.pipe()
    os.close(reader)
    command = [*LEAKBENCH, "run", "suite.jsonl", "--target", "none", "--min-recall", "0"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_an_output_that_cannot_be_written_exits_2():
    with Path(os.devnull).open() as read_only:
        done = subprocess.run([*LEAKBENCH, "targets"], stdout=read_only, stderr=subprocess.PIPE)
    assert done.returncode == 2 and done.stderr.startswith(b"Error: Cannot write to standard")


def test_a_cancelled_run_leaves_no_draft_and_no_process():
    write_lines("suite.jsonl", [marked("⟦Ada⟧")])
    target = "cmd:sh -c 'cat > /dev/null; echo $$ > pid; exec sleep 60'"
    command = [*LEAKBENCH, "run", "suite.jsonl", "--target", target, "--out", "run"]
    with subprocess.Popen(command) as process:
        assert eventually(lambda: Path("pid").exists() and Path("pid").read_text())
        process.terminate()
    assert process.returncode == 143 and not Path("run").exists()
    assert eventually(lambda: is_gone(int(Path("pid").read_text())))


def test_try_keeps_to_the_limit_on_a_case(cli):
    Path("leakbench.toml").write_text("limits.case_characters = 3")
    result = cli("try", "four")
    assert result.code == 2 and "case_characters" in result.err
