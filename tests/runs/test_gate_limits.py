"""Floors on recall, and targets that earn theirs by discarding the text."""

import pytest

import leakbench
from leakbench.testing import assert_no_leaks
from tests.marked import marked, write_lines

NOTE = "⟦Ada Quill⟧ was not seen today, because the clinic closed early for the winter holidays."


def broken(text):
    return "Error: model not found"


def test_a_fixed_message_that_shares_a_word_with_the_text_meets_no_floor():
    result = leakbench.gate(leakbench.run([marked(NOTE)], broken), min_recall=0.99)
    assert result.status == "failed" and "almost none of their text" in result.changes[0].detail
    with pytest.raises(AssertionError, match="almost none of their text"):
        assert_no_leaks(broken, [marked(NOTE)])


def test_it_neither_passes_nor_improves_the_baseline_of_a_partly_labelled_suite(tmp_path):
    suite, baseline = [marked(NOTE, partly_labelled=True)], tmp_path / "baseline.jsonl"
    leakbench.gate(leakbench.run(suite, "none"), baseline, update=True)
    before, run = baseline.read_bytes(), leakbench.run(suite, broken)
    assert leakbench.gate(run, baseline).status == "failed"
    assert not leakbench.gate(run, baseline, update=True) and baseline.read_bytes() == before


def test_of_two_floors_for_one_type_the_higher_holds(cli):
    write_lines("suite.jsonl", [marked(NOTE)])
    floors = "--min-recall", "0.99", "--min-recall", "0"
    assert cli("run", "suite.jsonl", "--target", "none", *floors).code == 1
