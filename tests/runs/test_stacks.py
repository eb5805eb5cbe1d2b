from pathlib import Path

import pytest

import leakbench
from tests.marked import fraction, marked, scorecard, write_lines

SUITE = [marked("⟦Ada⟧ rang ⟦Tom⟧ about ⟦keep:Crohn⟧ care.", "a", known={"name": "Ada"})]


def masks(*words):
    def target(text):
        for word in words:
            text = text.replace(word, "[NAME]")
        return text

    return target


def spans_of(word):
    return lambda text: [(text.index(word), text.index(word) + len(word), "PERSON")]


def recalls(run):
    return [layer.metrics["recall"].numerator for layer in run.scorecard.layers]


@pytest.mark.parametrize("layer", [masks, spans_of])
def test_each_layer_gets_the_last_ones_text_and_is_judged_against_the_original(layer):
    run = leakbench.run(SUITE, layer("Ada"), then=[layer("Tom"), layer("Crohn")])
    assert recalls(run) == [1, 2, 2]
    assert [layer.metrics["over_redaction"].value for layer in run.scorecard.layers] == [0, 0, 1]
    assert run.scorecard.metrics == run.scorecard.layers[-1].metrics
    assert run.scorecard.usage.calls == 3
    assert all(layer.usage.seconds is not None for layer in run.scorecard.layers)


def test_a_layer_that_fails_errors_the_case_from_there_on():
    called = []
    run = leakbench.run(SUITE, masks("Ada"), then=[lambda text: 1 / 0, called.append])
    assert [layer.errored_cases for layer in run.scorecard.layers] == [0, 1, 1]
    assert (called, run.scorecard.counts.errored) == ([], 2)


def test_the_gate_holds_a_layer_whose_loss_the_next_one_hides():
    def stack(*first):
        return leakbench.run(SUITE, masks(*first), then=[masks("Ada", "Tom")])

    leakbench.gate(stack("Ada"), "baseline.jsonl", update=True)
    (change,) = leakbench.gate(stack(), "baseline.jsonl").changes
    assert (change.kind, change.case) == ("loss", "a")
    assert change.detail == "after layer 1, NAME at 0-3: removed -> leaked"
    single = leakbench.gate(leakbench.run(SUITE, masks("Ada", "Tom")), "baseline.jsonl")
    assert (single.passed, [each.kind for each in single.changes]) == (True, ["restacked"])


def test_a_stack_on_the_command_line(cli):
    result = cli("run", "--target", "none", "--then", "patterns", "--rows", 20, "--out", "run")
    assert result.code == 0 and "2. patterns" in result.out
    first, second = scorecard("run")["layers"]
    assert (first["target"], second["target"]) == ("none", "patterns")
    assert fraction(first["metrics"]["recall"])[0] == 0 < fraction(second["metrics"]["recall"])[0]


def test_max_calls_refuses_before_any_call_and_a_dry_run_sends_nothing(cli):
    run = "run", write_lines("suite.jsonl", SUITE), "--repeat", 3
    refused = cli(*run, "--target", "cmd:touch called", "--max-calls", 2)
    assert refused.code == 2 and "needs 3 calls" in refused.err
    dry = cli(*run, "--target", "cmd:touch called", "--then", "https://a.invalid/", "--dry-run")
    assert dry.code == 0 and "3 calls  to a.invalid" in dry.out
    assert not Path("called").exists()
    assert cli(*run, "--target", "none", "--max-calls", 3).code == 0
