"""No command exits 0 when cases errored, or when it had nothing to look at."""

from pathlib import Path

import pytest

import leakbench
from leakbench.model import Output, Span
from tests.llm.provider import provider
from tests.marked import marked, write_lines

CASES = [marked(f"⟦Ada⟧ was in ⟦keep:room {n}⟧.", f"c{n}") for n in range(8)]
OUTPUTS = [Output(id=case.id, spans=[Span(0, 3, "PER", 0.9)]) for case in CASES]


@pytest.mark.parametrize("command", [("compare", "whole"), ("sweep",)])
def test_a_run_with_an_errored_case_gives_3(cli, command):
    leakbench.score(CASES, OUTPUTS, out="whole")
    leakbench.score(CASES, OUTPUTS[1:], out="errored")
    assert (cli(*command, "whole").code, cli(*command, "errored").code) == (0, 3)


@pytest.mark.parametrize(("target", "budget"), [("cmd:cat", 30), ("patterns", 1)])
def test_a_hunt_that_searched_nothing_gives_3(cli, target, budget):
    assert cli("hunt", "--target", target, "--budget", budget).code == 3


def test_a_floor_on_k_needs_a_table_that_the_texts_speak_of(cli):
    leakbench.score(CASES[:1], OUTPUTS[:1], out="run")
    Path("people.csv").write_text("case id,town\nc0,Akron\n,Dayton\n,Toledo\n")
    done = cli("reid", "run", "--population", "people.csv", "--min-k", "2")
    assert done.code == 2 and "would test nothing" in done.err


@pytest.mark.parametrize("flag", ["--resume", "--retry-errors"])
def test_a_finished_run_is_no_fresh_pass(cli, caplog, flag):
    write_lines("suite.jsonl", CASES[:2])
    command = "run", "suite.jsonl", "--target", "cmd:sed s/Ada/X/", "--out", "run"
    assert cli(*command, "--min-recall", "1", "--resume").code == 0
    assert "Nothing was run" not in caplog.text
    assert cli(*command, flag).code == 0
    assert "Nothing was run" in caplog.text
    gated = cli(*command, "--min-recall", "1", flag)
    assert gated.code == 3 and "Gate passed" not in gated.out
    assert cli(*command, "--min-recall", "SSN=1", flag).code == 1
    assert cli("gate", "run", "--min-recall", "1").code == 0


def test_a_downstream_suite_with_nothing_to_look_for_gives_3(cli, monkeypatch):
    write_lines("suite.jsonl", [marked("The ward was quiet.", "a")])
    with provider(lambda request: request.user) as server:
        server.use(monkeypatch)
        arguments = "suite.jsonl", "--target", "patterns", "--model", "openai/m", "--out", "run"
        assert cli("downstream", *arguments).code == 3
    assert cli("gate", "run", "--baseline", "baseline.jsonl", "--update").code == 3
