import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from benchmarks.planting import planted_notes
from tests.marked import fraction, marked, scorecard, write_lines

ROOT = Path(__file__).parents[2]
WORKED = ROOT / "tests" / "judging" / "worked"
CASES = [marked(f"⟦Ada⟧ is visitor {number}.", f"c{number}") for number in range(20)]


def lines(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def test_a_bare_run_passes_the_committed_baseline(cli):
    result = cli("run", "--baseline", ROOT / "baselines" / "patterns.jsonl")
    assert result.code == 0
    for part in "still leak", "What to fix first", "By type", "Worst findings", "Gate passed":
        assert part in result.out
    assert "Improvements" not in result.out and "\x1b" not in result.printed


def test_score_gives_the_worked_verdicts_and_exits_3(cli):
    assert cli("score", WORKED / "suite.jsonl", WORKED / "outputs.jsonl", "--out", "run").code == 3
    assert [
        [
            row["id"],
            [each["verdict"] for each in row["identifiers"]],
            [k["kept"] for k in row["keep"]],
        ]
        for row in lines("run/verdicts.jsonl")
    ] == [[row["id"], row["verdicts"], row["kept"]] for row in lines(WORKED / "expected.jsonl")]


def test_the_gauntlets_published_table(cli, corpora):
    gold = corpora / "gauntlet" / "gold.json"
    assert (
        cli("run", gold, "--target", "redacta", "--convention", "gauntlet", "--out", "r").code == 0
    )
    card = scorecard("r")
    names = "recall", "in_scope_recall", "over_redaction", "precision", "injection_resistance"
    published = [(43, 56), (43, 47), (0, 17), (43, 44), (5, 5)]
    assert [fraction(card["conventions"]["gauntlet"][name]) for name in names] == published
    assert fraction(card["metrics"]["recall"]) == (43, 57)


def test_a_target_that_only_claims_fools_the_convention_and_not_the_judge(cli):
    write_lines("suite.jsonl", CASES[:1])
    write_lines("outputs.jsonl", [{"id": "c0", "text": CASES[0].text, "found": [{"value": "Ada"}]}])
    cli("score", "suite.jsonl", "outputs.jsonl", "--convention", "gauntlet", "--out", "run")
    card = scorecard("run")
    assert (card["conventions"]["gauntlet"]["recall"]["value"], card["counts"]["leaked"]) == (1, 1)


@pytest.mark.heavy
def test_presidio_on_the_bundled_suite_and_on_real_notes(cli, corpora, presidio):
    write_lines("notes.jsonl", list(planted_notes(corpora, count=20, seed=3)))
    for out, suite in ("bundled", []), ("notes", ["notes.jsonl"]):
        assert cli("run", *suite, "--target", "presidio", "--out", out).code == 0
        card = scorecard(out)
        assert 0.3 < card["metrics"]["recall"]["value"] < 0.95
        assert card["by_type"]["EMAIL"]["recall"]["value"] > 0.7
        assert card["stamp"]["target"]["config"]["model"].startswith("en_core_web_")


def test_a_fault_costs_its_case_and_a_failed_gate_outranks_it(cli):
    Path("t.py").write_text("def f(text):\n    assert '3' not in text\n    return text[3:]")
    run = "run", write_lines("suite.jsonl", CASES[:5]), "--target", "py:t.py:f"
    assert cli(*run, "--out", "run").code == 3
    verdicts = [row["identifiers"][0]["verdict"] for row in lines("run/verdicts.jsonl")]
    assert verdicts == ["removed", "removed", "removed", "errored", "removed"]
    assert cli(*run, "--min-recall", "NAME=0.9").code == 1


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        ([], "--target"),
        (["--target", "presido"], "presidio"),
        (["--target", "py:t.py:wrong"], "NoneType"),
        (["--target", "py:t.py:absent"], "absent"),
        (["--target", "none", "--baseline", "absent.jsonl"], "--update"),
        (["--target", "none", "--policy", "lax"], "safe-harbor"),
        (["--target", "none", "--convention", "ours"], "gauntlet"),
        (["--target", "none", "--min-recall", "95"], "from 0 to 1"),
        (["--target", "none", "--repeat", "0"], "--repeat"),
        (["--target", "none", "--option", "loud"], "KEY=VALUE"),
        (["--target", "https://redactor.invalid/"], "--allow-host redactor.invalid"),
    ],
)
def test_bad_usage_exits_2_with_the_fix_and_leaves_no_run(cli, arguments, fix):
    Path("t.py").write_text("def wrong(text):\n    pass")
    result = cli("run", write_lines("suite.jsonl", CASES), "--out", "run", *arguments)
    assert (result.code, Path("run").exists()) == (2, False)
    assert fix in result.err


def test_rows_are_a_seeded_sample_in_suite_order(cli):
    def sample(seed, out):
        cli("run", "suite.jsonl", "--target", "none", "--rows", 5, "--seed", seed, "--out", out)
        return [int(row["id"][1:]) for row in lines(f"{out}/verdicts.jsonl")]

    write_lines("suite.jsonl", CASES)
    first = sample(1, "a")
    assert len(first) == 5
    assert first == sorted(first) == sample(1, "b") != sample(2, "c")


def test_settings_give_defaults_and_named_targets(cli):
    write_lines("suite.jsonl", CASES)
    Path("leakbench.toml").write_text(
        '[defaults]\nsuite = "suite.jsonl"\ntarget = "ours"\n[targets.ours]\nspec = "erase"'
    )
    assert cli("run", "--out", "run").code == 0
    card = scorecard("run")
    assert (card["stamp"]["target"]["name"], card["counts"]["removed"]) == ("ours", 20)


def test_users_text_is_no_markup_and_no_escape_code(cli):
    case = marked("⟦Ada\x1b[2J [bold]Q[/bold]⟧", "[red]x\x1b]0;hi\x07", synthetic=True)
    result = cli("run", write_lines("suite.jsonl", [case]), "--target", "none")
    assert "[red]x\\x1b]0;hi\\x07" in result.out and "[bold]Q[/bold]" in result.out
    assert "\x1b" not in result.printed


def test_a_long_run_on_a_terminal_shows_a_progress_bar():
    write_lines("suite.jsonl", CASES[:3])
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "leakbench", "run", "suite.jsonl", "--target", "cmd:sleep 0.5"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert b"3/3" in shown
