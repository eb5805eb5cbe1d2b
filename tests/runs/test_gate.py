import json
from itertools import count
from pathlib import Path

import pytest

import leakbench
from leakbench import LeakbenchError
from leakbench.files import pretty_json
from leakbench.runs.gate_printing import print_gate
from tests.marked import marked

CASES = {
    "a": "⟦Ada Quill⟧ takes ⟦keep:5 mg⟧ each day.",
    "b": "Ring ⟦Tom Reeve⟧ or ⟦Eve Marsh⟧.",
}
OUTPUTS = {"a": "[NAME] takes 5 mg each day.", "b": "Ring [NAME] or Eve Marsh."}
BASELINE = Path("baseline.jsonl")


def scored(outputs=None, cases=CASES, policy="strict", **fields):
    outputs = OUTPUTS | (outputs or {})
    suite = [marked(source, id, **fields) for id, source in cases.items()]
    rows = [{"id": id, "text": outputs[id]} for id in cases if outputs[id] is not None]
    return leakbench.score(suite, rows, policy=policy)


def changes(result):
    return [(change.kind, change.case) for change in result.changes]


@pytest.fixture(autouse=True)
def _baseline(_own_folder):
    assert leakbench.gate(scored(), BASELINE, update=True).written


def test_the_same_run_passes_and_changes_no_byte():
    before = BASELINE.read_bytes()
    result = leakbench.gate(scored(cases=dict(reversed(CASES.items()))), BASELINE, update=True)
    assert (result.passed, result.changes, BASELINE.read_bytes()) == (True, [], before)


@pytest.mark.parametrize(
    ("output", "detail"),
    [
        ("[NAME] Quill takes 5 mg each day.", "NAME at 0-9: removed -> partial"),
        ("[NAME] takes [NUMBER] mg each day.", "keep label at 16-20: kept -> damaged"),
        ("[NAME] takes 5 mg [DATE].", "text newly lost at 21-29"),
    ],
)
def test_each_kind_of_loss_fails_and_names_its_case(output, detail):
    result = leakbench.gate(scored({"a": output}), BASELINE)
    assert not result
    assert (result.changes[0].case, result.changes[0].detail) == ("a", detail)


def test_a_gain_never_offsets_a_loss():
    result = leakbench.gate(scored({"b": "Ring Tom Reeve or [NAME]."}), BASELINE)
    assert (result.passed, changes(result)) == (False, [("loss", "b"), ("improved", "b")])


@pytest.mark.parametrize(
    "cases",
    [
        {"a": CASES["a"]},
        CASES | {"b": "Ring ⟦Tom Reeve⟧ or Eve Marsh."},
        CASES | {"b": CASES["b"] + " "},
    ],
)
def test_a_dropped_or_changed_case_fails(cases):
    assert changes(leakbench.gate(scored(cases=cases), BASELINE)) == [("loss", "b")]


def test_update_records_additions_and_improvements():
    better = scored({"b": "Ring [NAME] or [NAME].", "c": "Fine."}, CASES | {"c": "Fine."})
    result = leakbench.gate(better, BASELINE)
    assert (result.passed, changes(result)) == (True, [("improved", "b"), ("added", "c")])
    assert leakbench.gate(scored(), BASELINE).passed
    leakbench.gate(better, BASELINE, update=True)
    assert changes(leakbench.gate(scored(), BASELINE)) == [("loss", "b"), ("loss", "c")]


def test_an_expected_miss_that_is_caught_is_listed():
    suite = [marked(source, id) for id, source in CASES.items()]
    suite[1].identifiers[1].expected_miss = True
    rows = [{"id": "a", "text": OUTPUTS["a"]}, {"id": "b", "text": "Ring [NAME] or [NAME]."}]
    assert changes(leakbench.gate(leakbench.score(suite, rows), BASELINE)) == [("caught", "b")]


def test_a_loss_enters_only_through_accept_and_keeps_its_reason():
    worse, before = scored({"a": "Ada Quill takes 5 mg each day."}), BASELINE.read_bytes()
    assert not leakbench.gate(worse, BASELINE, update=True).passed
    assert BASELINE.read_bytes() == before
    assert leakbench.gate(worse, BASELINE, accept={"a": "vendor bug"}).passed
    assert leakbench.gate(worse, BASELINE).changes == []
    leakbench.gate(scored(), BASELINE, update=True)
    (acceptance,) = json.loads(BASELINE.read_text().splitlines()[1])["accepted"]
    assert acceptance["reason"] == "vendor bug"
    assert acceptance["losses"] == ["NAME at 0-9: removed -> leaked"]


def test_accepting_one_loss_does_not_accept_another():
    worse = scored({"a": "", "b": ""})
    assert not leakbench.gate(worse, BASELINE, update=True, accept={"a": "why"}).passed
    assert {case for _, case in changes(leakbench.gate(worse, BASELINE))} == {"b"}


def test_a_dropped_case_can_be_accepted_and_come_back():
    fewer = scored(cases={"a": CASES["a"]})
    assert leakbench.gate(fewer, BASELINE, accept={"b": "retired"}).passed
    assert leakbench.gate(fewer, BASELINE).changes == []
    assert "retired" in BASELINE.read_text()
    assert changes(leakbench.gate(scored(), BASELINE, update=True)) == [("added", "b")]
    assert "retired" in BASELINE.read_text()


@pytest.mark.parametrize("accept", [{"a": "no loss here"}, {"zz": "no such case"}, {"a": " "}])
def test_a_pointless_accept_is_refused(accept):
    with pytest.raises(LeakbenchError, match="accept"):
        leakbench.gate(scored(), BASELINE, accept=accept)


def test_lost_text_is_not_gated_on_partly_labelled_cases():
    leakbench.gate(scored(partly_labelled=True), "partly.jsonl", update=True)
    run = scored({"a": "[NAME] takes 5 mg [DATE]."}, partly_labelled=True)
    assert leakbench.gate(run, "partly.jsonl").passed


def test_another_policy_or_secret_is_refused(monkeypatch):
    with pytest.raises(LeakbenchError, match="another policy"):
        leakbench.gate(scored(policy="pci"), BASELINE, update=True)
    with monkeypatch.context() as patch, pytest.raises(LeakbenchError, match="LEAKBENCH_SECRET"):
        patch.setenv("LEAKBENCH_SECRET", "key")
        leakbench.gate(scored(), BASELINE)


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: "",
        lambda text: text.splitlines()[0],
        lambda text: text[:-9],
        lambda text: text.replace("removed", "gone"),
        lambda text: text + text.splitlines()[1],
    ],
)
def test_a_damaged_baseline_never_passes(damage):
    BASELINE.write_text(damage(BASELINE.read_text()))
    with pytest.raises(LeakbenchError, match="not a sound baseline"):
        leakbench.gate(scored(), BASELINE)


@pytest.mark.parametrize(
    ("floor", "passed"),
    [
        (0.66, True),
        (0.67, False),
        ({"person": 0.5}, True),
        ({"NAME": 0.9}, False),
        ({"SSN": 0}, False),
    ],
)
def test_floors(floor, passed):
    assert leakbench.gate(scored(), min_recall=floor).passed is passed


def repeated(leaks, loses=(), repeat=5):
    """Calls on one case, of which those numbered in `leaks` leak."""
    calls = count()

    def target(text):
        call = next(calls)
        text = text.replace("day", "[DATE]") if call in loses else text
        return text if call in leaks else text.replace("Ada Quill", "[NAME]")

    return leakbench.run([marked(CASES["a"], "a")], target, repeat=repeat)


@pytest.mark.parametrize(
    ("before", "now", "kinds"),
    [
        ((), (), []),
        ((), (3,), ["flaky"]),
        ((), (1, 3), ["loss"]),
        ((0,), (1, 2, 3), ["flaky"]),
        ((0,), range(5), ["loss"]),
        (range(4), range(5), ["flaky"]),
        ((0, 1), (), ["improved"]),
    ],
)
def test_with_repeats_only_a_loss_that_repeats_fails(before, now, kinds):
    leakbench.gate(repeated(before), "repeats.jsonl", update=True)
    result = leakbench.gate(repeated(now), "repeats.jsonl")
    assert [change.kind for change in result.changes] == kinds
    assert result.passed is (kinds != ["loss"])


@pytest.mark.parametrize(("loses", "kind"), [((2,), "flaky"), ((2, 4), "loss")])
def test_lost_text_must_repeat_too(loses, kind):
    leakbench.gate(repeated(()), "repeats.jsonl", update=True)
    assert changes(leakbench.gate(repeated((), loses), "repeats.jsonl")) == [(kind, "a")]


def test_repeats_keep_counts_and_report_the_worst():
    run = repeated((3,))
    (identifier,) = next(run.verdicts()).identifiers
    assert (identifier.verdict, identifier.runs) == ("leaked", {"leaked": 1, "removed": 4})
    assert run.scorecard.counts.identifiers == 1


def test_another_file_named_as_the_baseline_is_never_to_be_deleted():
    BASELINE.write_text('{"id": "a", "text": ""}')
    with pytest.raises(LeakbenchError, match="check the path") as caught:
        leakbench.gate(scored(), BASELINE, update=True)
    assert "delete" not in str(caught.value)


def test_the_gate_marks_a_self_reported_run(capsys):
    run = scored()
    run.scorecard.stamp.self_reported = True
    (run.path / "scorecard.json").write_bytes(pretty_json(run.scorecard))
    print_gate(leakbench.gate(run, BASELINE), {})
    assert "Self-reported" in capsys.readouterr().out


def test_a_flaky_check_that_becomes_much_worse_fails():
    leakbench.gate(repeated([0], repeat=10), "repeats.jsonl", update=True)
    assert changes(leakbench.gate(repeated(range(9), repeat=10), "repeats.jsonl")) == [
        ("loss", "a")
    ]
