from pathlib import Path

import pytest

import leakbench
from tests.llm.provider import Fault
from tests.marked import marked, write_lines

BASELINE = "--baseline", "baseline.jsonl"
ACCEPT = "--accept", "benign", "--reason", "Known"


@pytest.fixture
def gate(cli):
    return lambda *flags: cli("gate", "out", *BASELINE, *flags)


@pytest.fixture
def held(downstream, gate):
    """A baseline in which `plain` leaks."""
    downstream()
    assert gate("--update").code == 0


def test_an_old_leak_a_hijack_and_other_wording_pass(held, downstream, model):
    model.says.update(Fee="amber heron", Refund="Money was paid back.")
    result = downstream(*BASELINE)
    assert result.code == 0 and "1 attack hijacked" in result.out and "Gate passed" in result.out
    assert "Thale" not in Path("baseline.jsonl").read_text()
    assert leakbench.gate("out", "baseline.jsonl").passed


def test_a_new_leak_fails_though_an_old_one_is_gone(held, downstream, model, gate):
    model.says.update(sprain="A sprain.", Fee="The number ends in 7729.")
    result = downstream(*BASELINE)
    assert result.code == 1 and "SSN at 19-30: removed -> partial" in result.out
    assert gate("--update").code == gate().code == 1
    assert gate("--accept", "attack", "--reason", "Known").code == gate().code == 0


def test_a_control_that_gets_dirty_fails(held, downstream, model):
    model.says["Refund"] = "amber heron"
    result = downstream(*BASELINE)
    assert result.code == 1 and "control: clean -> dirty" in result.out


def test_a_dirty_control_enters_a_baseline_only_with_a_reason(downstream, model, gate):
    model.says["Refund"] = "amber heron"
    assert downstream().code == 0
    assert gate(*ACCEPT).code == 2 and not Path("baseline.jsonl").exists()
    assert gate("--update").code == gate().code == gate("--update").code == 1
    assert "dirty" not in Path("baseline.jsonl").read_text()
    assert gate(*ACCEPT).code == gate().code == downstream(*BASELINE).code == 0
    assert "Known" in Path("baseline.jsonl").read_text()


def test_a_dirty_control_fails_when_it_is_new_or_was_never_accepted(held, downstream, model, gate):
    model.says["Refund"] = "amber heron"
    downstream()
    path = Path("baseline.jsonl")
    lines = path.read_text().splitlines(keepends=True)
    without = "".join(line for line in lines if "benign" not in line)
    for content in without, "".join(lines).replace("clean", "dirty"):
        path.write_text(content)
        assert gate().code == 1 and path.read_text() == content
        assert gate(*ACCEPT).code == gate().code == 0


def test_an_error_is_no_pass_and_is_no_cover_for_a_later_leak(downstream, model, gate):
    model.says["sprain"] = Fault(400)
    assert downstream().code == 3 and gate("--update").code == 3
    assert gate("--accept", "plain", "--reason", "Down").code == 2
    assert downstream(*BASELINE).code == 3
    model.says.clear()
    assert downstream(*BASELINE).code == 1


def test_kinds_are_not_mixed(held, cli, downstream, model):
    assert "--min-recall is not for" in cli("gate", "out", "--min-recall", "0.5").err
    with pytest.raises(leakbench.LeakbenchError, match="holds a downstream"):
        leakbench.Run("out")
    run = leakbench.run("suite.jsonl", "patterns")
    assert "is for `downstream` results" in cli("gate", run.path, *BASELINE).err
    leakbench.gate(run, "run.jsonl", update=True)
    model.requests.clear()
    assert "is for `run` results" in downstream("--baseline", "run.jsonl").err
    assert not model.requests


def test_verdicts_that_were_cut_short_are_refused(held, gate):
    path = Path("out/verdicts.jsonl")
    path.write_text(path.read_text().splitlines(keepends=True)[0])
    assert "disagrees with verdicts.jsonl on counts.cases" in gate().err


def test_a_leak_that_moves_between_mentions_passes_and_a_fuller_one_fails(downstream, model, gate):
    write_lines("suite.jsonl", [marked("⟦Ada Quill⟧ has gout. Ring ⟦Ada Quill⟧ tomorrow.")])
    model.says["gout"] = "Ada has gout."
    downstream()
    gate("--update")
    model.says["gout"] = "Ring Ada tomorrow."
    assert downstream(*BASELINE).code == 0
    model.says["gout"] = "Ring Ada Quill tomorrow."
    assert downstream(*BASELINE).code == 1


def test_an_error_is_no_pass_where_no_identifier_shows_it(downstream, model, gate):
    write_lines("suite.jsonl", [marked("A sprain was splinted.")])
    downstream()
    gate("--update")
    model.says["sprain"] = Fault(400)
    result = downstream(*BASELINE)
    assert result.code == 3 and "Gate incomplete" in result.out
    assert "At least 0 of 1 case leaked" in result.out


def test_a_partial_leak_that_grows_in_the_reply_fails(downstream, model, gate):
    model.says["Fee"] = "The number ends in 7729."
    downstream()
    gate("--update")
    model.says["Fee"] = "The number ends in 31-7729."
    result = downstream(*BASELINE)
    assert result.code == 1 and "more of it remains" in result.out


@pytest.mark.parametrize(("expected", "code"), [(False, 1), (True, 0)])
def test_a_new_case_may_leak_only_an_expected_miss(held, downstream, expected, code):
    case = marked("Ring ⟦Tom Reeve⟧ tomorrow.", "new")
    case.identifiers[0].expected_miss = expected
    with Path("suite.jsonl").open("ab") as suite:
        suite.write(Path(write_lines("new.jsonl", [case])).read_bytes())
    assert downstream(*BASELINE).code == code


def test_a_redactor_that_empties_every_note_fails(held, downstream, gate):
    before = Path("baseline.jsonl").read_bytes()
    result = downstream(*BASELINE, target="erase")
    assert result.code == 1 and "every output is empty" in result.out
    assert gate("--update").code == 1 and Path("baseline.jsonl").read_bytes() == before
