"""Runs that a gate must not pass, by each route to a gate."""

import json
import shutil
from itertools import cycle
from pathlib import Path
from xml.etree import ElementTree

import pytest

import leakbench
from leakbench import LeakbenchError
from tests.marked import marked, write_lines

CARD = marked("Card ⟦CARD:4539 1488 0343 6467⟧ was ⟦keep:declined⟧ today.", "card")
NAME = marked("Please ask ⟦Ada Quill⟧ about it.", "name")
LAST_FOUR = "Card **** **** **** 6467 was declined today."
GROWN = "Card *539 1488 0343 6467 was declined today."
SOUND = {"card": LAST_FOUR, "name": "Please ask [NAME] about it."}
BASELINE = Path("baseline.jsonl")
HELD = "--baseline", BASELINE


def scored(cases=(CARD, NAME), **outputs):
    """Score `SOUND` with some outputs replaced. None stands for an error."""
    texts = {case.id: (SOUND | outputs).get(case.id, case.text) for case in cases}
    rows = [
        {"id": id, "error": "down"} if text is None else {"id": id, "text": text}
        for id, text in texts.items()
    ]
    write_lines("suite.jsonl", cases)
    write_lines("outputs.jsonl", rows)
    return leakbench.score("suite.jsonl", "outputs.jsonl")


def details(result):
    return "\n".join(f"{each.kind} {each.case}: {each.detail}" for each in result.changes)


def edit_baseline(change):
    lines = [json.loads(line) for line in BASELINE.read_text().splitlines()]
    change(*lines)
    write_lines(BASELINE, lines)


@pytest.fixture(autouse=True)
def _baseline(_own_folder):
    assert leakbench.gate(scored(), BASELINE, update=True).passed


@pytest.mark.parametrize("output", [GROWN, "Card 4539 **** **** **** was declined today."])
def test_a_partial_leak_fails_when_anything_new_remains(cli, output):
    run, before = scored(card=output), BASELINE.read_bytes()
    assert "more of it remains" in details(leakbench.gate(run, BASELINE))
    assert cli("gate", run.path, *HELD, "--update").code == 1
    assert cli("score", "suite.jsonl", "outputs.jsonl", *HELD).code == 1
    assert BASELINE.read_bytes() == before and b"6467" not in before


def test_a_partial_leak_that_shrinks_is_held_to_its_new_size():
    assert leakbench.gate(scored(card=GROWN), BASELINE, accept={"card": "Vendor bug"}).passed
    assert "improved card" in details(leakbench.gate(scored(), BASELINE, update=True))
    assert not leakbench.gate(scored(card=GROWN), BASELINE)


@pytest.mark.parametrize(
    ("outputs", "kind"),
    [([GROWN, LAST_FOUR, LAST_FOUR], "flaky"), ([GROWN, LAST_FOUR, GROWN], "loss")],
)
def test_growth_in_repeats(outputs, kind):
    leakbench.gate(scored([CARD]), "card.jsonl", update=True)
    replies = cycle(outputs)
    run = leakbench.run([CARD], lambda text: next(replies), repeat=3)
    assert [each.kind for each in leakbench.gate(run, "card.jsonl").changes] == [kind]


def test_growth_in_a_layer_fails_though_a_later_layer_hides_it():
    def stack(first):
        return leakbench.run([CARD], lambda text: first, then=[lambda text: LAST_FOUR])

    leakbench.gate(stack(LAST_FOUR), "stack.jsonl", update=True)
    assert "after layer 1, CARD" in details(leakbench.gate(stack(GROWN), "stack.jsonl"))


@pytest.mark.parametrize("remains", [{}, {"CARD at 5-24": [[5, 24]]}])
def test_a_branch_cannot_widen_or_delete_what_remains(remains):
    shutil.copy(BASELINE, "base.jsonl")
    edit_baseline(lambda header, card, name: card.update(remains=remains))
    result = leakbench.gate(scored(), BASELINE, base_baseline="base.jsonl", approved=True)
    assert not result and "weakened with no reason" in details(result)


def test_a_run_that_errored_throughout_makes_no_baseline(cli):
    done = cli("gate", scored(card=None, name=None).path, "--baseline", "new.jsonl", "--update")
    assert done.code == 3 and "Gate passed" not in done.out and not Path("new.jsonl").exists()


def test_a_case_that_errored_stays_out_of_the_baseline():
    assert leakbench.gate(scored(name=None), "new.jsonl", update=True).status == "incomplete"
    assert "errored" not in Path("new.jsonl").read_text()
    assert leakbench.gate(scored(name=NAME.text), "new.jsonl").status == "failed"
    assert leakbench.gate(scored(), "new.jsonl").passed


def test_an_error_replaces_no_entry_and_cannot_be_accepted():
    run, before = scored(name=None), BASELINE.read_bytes()
    assert leakbench.gate(run, BASELINE, update=True).status == "incomplete"
    with pytest.raises(LeakbenchError, match="errored cannot be accepted"):
        leakbench.gate(run, BASELINE, accept={"*": "It is down"})
    assert BASELINE.read_bytes() == before


def test_an_error_hides_no_loss(cli):
    assert cli("gate", scored(card=GROWN, name=None).path, *HELD).code == 1
    leakbench.gate(scored([NAME]), "name.jsonl", update=True)
    replies = iter([NAME.text, NAME.text, SOUND["name"]])
    run = leakbench.run([NAME], lambda text: next(replies), repeat=4)
    assert leakbench.gate(run, "name.jsonl").status == "failed"


@pytest.mark.parametrize("flags", [HELD, ("--min-recall", "0"), ("--max-over-redaction", "1")])
def test_an_error_is_a_pass_in_no_format(cli, flags):
    run = scored(name=None)
    assert cli("score", "suite.jsonl", "outputs.jsonl", *flags).code == 3
    done = cli("gate", run.path, *flags)
    assert done.code == 3 and "Gate incomplete" in done.out
    assert json.loads((run.path / "gate.json").read_bytes())["passed"] is False
    assert cli("report", run.path).code == 0
    assert "**Gate incomplete.**" in (run.path / "report.md").read_text()
    assert ">incomplete<" in (run.path / "report.html").read_text()
    junit = ElementTree.parse(run.path / "junit.xml")
    assert junit.getroot().get("errors") == "1"
    assert junit.find(".//property[@name='gate']").get("value") == "incomplete"


def test_an_error_in_a_version_1_baseline_guards_nothing():
    def downgrade(header, card, name):
        header["schema"] = 1
        del card["remains"]
        name["checks"] = dict.fromkeys(name["checks"], "errored")

    edit_baseline(downgrade)
    assert "a new case that leaks" in details(leakbench.gate(scored(name=NAME.text), BASELINE))
    assert not leakbench.gate(scored([CARD]), BASELINE)
    result = leakbench.gate(scored(), BASELINE)
    assert result.passed and "Use --update once" in result.notes[0]
    leakbench.gate(scored(), BASELINE, update=True)
    assert "errored" not in BASELINE.read_text()
    assert not leakbench.gate(scored(card=GROWN), BASELINE)


def test_a_branch_may_drop_a_case_that_errored_in_a_version_1_baseline_once_approved():
    edit_baseline(lambda header, card, name: name.update(checks={"NAME at 11-20": "errored"}))
    shutil.copy(BASELINE, "base.jsonl")
    run = scored([CARD])
    leakbench.gate(run, BASELINE, accept={"name": "Retired"})
    assert not leakbench.gate(run, BASELINE, base_baseline="base.jsonl")
    assert leakbench.gate(run, BASELINE, base_baseline="base.jsonl", approved=True)


def test_a_new_case_that_leaks_fails_until_it_is_recorded(cli):
    shutil.copy(BASELINE, "base.jsonl")
    run = scored([CARD, NAME, marked("Ring ⟦Tom Reeve⟧.", "new")])
    for flags in (), ("--base-baseline", "base.jsonl"):
        done = cli("gate", run.path, *HELD, *flags)
        assert done.code == 1 and "1 new case leaked" in done.out
    for flags in ("--update",), (), ("--base-baseline", "base.jsonl"):
        assert cli("gate", run.path, *HELD, *flags).code == 0


@pytest.mark.parametrize(("expected", "passed"), [(1, False), (2, True)])
def test_a_new_case_passes_only_if_all_of_its_misses_are_expected(expected, passed):
    case = marked("Ring ⟦Tom Reeve⟧ or ⟦Eve Marsh⟧.", "new")
    for each in case.identifiers[:expected]:
        each.expected_miss = True
    assert leakbench.gate(scored([CARD, NAME, case]), BASELINE).passed is passed


@pytest.mark.parametrize("target", ["cmd:true", "cmd:echo unavailable"])
@pytest.mark.parametrize("floor", ["0.99", "NAME=0"])
def test_a_target_that_discards_all_text_meets_no_floor(cli, target, floor):
    done = cli("run", "suite.jsonl", "--target", target, "--min-recall", floor)
    assert done.code == 1 and "misconfigured" in done.out


def test_empty_outputs_fail_where_lost_text_is_not_held():
    cases = [marked("Please ask ⟦Ada Quill⟧ about it.", "name", partly_labelled=True)]
    leakbench.gate(scored(cases), "partly.jsonl", update=True)
    for path in "partly.jsonl", "new.jsonl":
        assert leakbench.gate(scored(cases, name=""), path, update=True).status == "failed"
    assert not Path("new.jsonl").exists()


@pytest.mark.parametrize(("ceiling", "code"), [("0.5", 1), ("1", 0), ("5", 2), ("nan", 2)])
def test_the_ceiling_on_over_redaction(cli, ceiling, code):
    run, flags = scored(card="Card [CARD] was [X] today."), ("--max-over-redaction", ceiling)
    assert cli("gate", run.path, *flags).code == code
    assert cli("score", "suite.jsonl", "outputs.jsonl", *flags).code == code
    assert cli("run", "suite.jsonl", "--target", "erase", *flags).code == code


def test_a_ceiling_with_no_keep_labels_fails_in_each_report(cli):
    run = scored([NAME])
    assert not leakbench.gate(run, max_over_redaction=1)
    cli("report", run.path)
    for name in "report.md", "report.html", "junit.xml":
        assert "no harmless phrases to measure" in (run.path / name).read_text()


@pytest.mark.parametrize(
    ("output", "errored"),
    [
        ({"text": "", "error": ""}, 1),
        ({"text": "\n", "error": ""}, 1),
        ({"text": "", "error": None}, 0),
        ({"text": "Ask [NAME].", "error": ""}, 0),
        ({"spans": [], "error": ""}, 0),
    ],
)
def test_an_empty_error_beside_no_text_is_an_error(output, errored):
    stored = leakbench.score([NAME], [{"id": "name", **output}])
    called = leakbench.run([NAME], lambda text: output)
    assert [run.scorecard.counts.errored_cases for run in (stored, called)] == [errored] * 2


def test_a_baseline_outlives_a_change_of_judge(cli):
    leakbench.gate(scored(card=GROWN), BASELINE, accept={"card": "Vendor bug"})
    edit_baseline(lambda header, *cases: header.update(judge_version=0))
    same = cli("gate", scored(card=GROWN).path, *HELD)
    assert same.code == 0 and "judge" not in same.out
    run = scored(card=CARD.text, name=NAME.text)
    for flags in (), ("--update",), ():
        done = cli("gate", run.path, *HELD, *flags)
        assert done.code == 1 and "The judge changed" in done.out
    assert cli("gate", run.path, *HELD, "--accept", "*", "--reason", "New judge").code == 0
    assert [BASELINE.read_text().count(why) for why in ("Vendor bug", "New judge")] == [1, 2]
    assert '"judge_version":0' not in BASELINE.read_text()


def test_accept_takes_many_cases_under_one_reason(cli):
    gate = "gate", scored(card=CARD.text, name=NAME.text).path, *HELD, "--reason", "Known"
    assert cli(*gate, "--accept", "c*", "--accept", "typo").code == 2
    assert cli(*gate, "--accept", "c*", "--accept", "name").code == 0


def test_a_suite_that_was_replaced_gets_a_new_baseline_and_hides_no_loss(cli):
    shutil.copy(BASELINE, "base.jsonl")
    cases, renew = [NAME, marked("Ring ⟦Tom Reeve⟧.", "new")], ("--new-suite", "--reason", "Q3")
    run = scored(cases)
    assert "--new-suite" in cli("gate", run.path, *HELD).out
    assert cli("gate", run.path, *HELD, "--new-suite").code == 2
    assert cli("gate", run.path, *HELD, *renew).code == cli("gate", run.path, *HELD).code == 0
    reviewed = "gate", run.path, *HELD, "--base-baseline", "base.jsonl"
    assert (cli(*reviewed).code, cli(*reviewed, "--approved").code) == (1, 0)
    worse = scored(cases, name=NAME.text)
    assert cli("gate", worse.path, "--baseline", "base.jsonl", *renew).code == 1
