"""A pseudonymiser's run: what is shown, what the gate holds and what a recount notices."""

import json
from itertools import cycle
from pathlib import Path

import pytest

import leakbench
from leakbench.evidence.recounting import check_figures
from tests.marked import marked, scorecard, write_lines

FORM = "We saw {} on {} with her friend {}, and then we saw {} again on {} alone."
CASE = marked(
    FORM.format(
        "⟦Ada Quill⟧", "⟦DATE:2021-03-01⟧", "⟦Tom Reyes⟧", "⟦Ada Quill⟧", "⟦DATE:2021-03-09⟧"
    )
)
SOUND = FORM.format("Mia Holt", "2021-03-21", "Ben Okafor", "Mia Holt", "2021-03-29")
TAGGED = FORM.format("[NAME]", "[DATE]", "[NAME]", "[NAME]", "[DATE]")
BROKEN = {
    "consistency": SOUND.replace("Mia Holt again", "Zoe Dijk again"),
    "distinctness": SOUND.replace("Ben Okafor", "Mia Holt"),
    "intervals_kept": SOUND.replace("03-29", "03-30"),
}
BASELINE = Path("baseline.jsonl")


def scored(text):
    write_lines("suite.jsonl", [CASE])
    write_lines("outputs.jsonl", [{"id": "case", "text": text}])
    return leakbench.score("suite.jsonl", "outputs.jsonl", policy="pseudonymised")


def repeated(*texts):
    answers = cycle(texts)
    return leakbench.run([CASE], lambda _: next(answers), repeat=len(texts), policy="pseudonymised")


def changes(result):
    return [(each.kind, each.detail.split()[0]) for each in result.changes]


def test_show_names_the_mentions_and_quotes_them_only_when_asked(cli):
    run = scored(BROKEN["consistency"])
    shown = cli("show", run.path).out
    assert "Pseudonyms" in shown and "7-16, 74-83" in shown and "Ada" not in shown
    assert "Ada Quill" in cli("show", run.path, "--show-values").out
    for name in "verdicts.jsonl", "scorecard.json", "report.html":
        text = (run.path / name).read_text()
        assert "consistency" in text and "Quill" not in text and "Holt" not in text
    assert "Pseudonyms" not in cli("show", scored(TAGGED).path).out


@pytest.mark.parametrize("rate", BROKEN)
def test_the_gate_holds_each_rate(rate):
    assert leakbench.gate(scored(SOUND), BASELINE, update=True)
    assert leakbench.gate(scored(SOUND.replace("Mia Holt", "Raj Nair")), BASELINE).changes == []
    result = leakbench.gate(scored(BROKEN[rate]), BASELINE)
    assert not result and set(changes(result)) == {("loss", rate)}
    assert leakbench.gate(scored(BROKEN[rate]), BASELINE, accept={"case": "known"})
    assert leakbench.gate(scored(BROKEN[rate]), BASELINE).changes == []
    assert set(changes(leakbench.gate(scored(SOUND), BASELINE))) == {("improved", rate)}


def test_falling_back_to_tags_is_a_loss():
    leakbench.gate(scored(SOUND), BASELINE, update=True)
    assert set(changes(leakbench.gate(scored(TAGGED), BASELINE))) == {("loss", e) for e in BROKEN}


def test_a_value_that_is_newly_replaced_must_be_consistent():
    leakbench.gate(
        scored(SOUND.replace("Mia Holt again", "Ada Quill again")), BASELINE, update=True
    )
    assert leakbench.gate(scored(SOUND), BASELINE)
    assert ("loss", "consistency") in changes(
        leakbench.gate(scored(BROKEN["consistency"]), BASELINE)
    )


@pytest.mark.parametrize("schema", [1, 2])
def test_a_baseline_without_pseudonyms_gates_as_before(schema):
    leakbench.gate(scored(SOUND), BASELINE, update=True)
    header, entry = map(json.loads, BASELINE.read_text().splitlines())
    del entry["pseudonyms"]
    write_lines(BASELINE, [header | {"schema": schema}, entry])
    result = leakbench.gate(scored(BROKEN["consistency"]), BASELINE)
    assert result and "knows nothing" in result.notes[0]
    assert leakbench.gate(scored(SOUND), BASELINE, update=True).written
    assert not leakbench.gate(scored(BROKEN["consistency"]), BASELINE)


def test_a_branch_cannot_drop_the_pseudonyms_from_its_baseline():
    leakbench.gate(scored(SOUND), "base.jsonl", update=True)
    leakbench.gate(scored(TAGGED), BASELINE, update=True)
    assert not leakbench.gate(scored(SOUND), BASELINE, base_baseline="base.jsonl")


def test_each_repeat_is_checked_alone_and_the_worst_counts():
    other, broken = SOUND.replace("Mia Holt", "Raj Nair"), BROKEN["consistency"]
    sound = repeated(SOUND, other, SOUND)
    assert sound.scorecard.metrics["consistency"].value == 1
    leakbench.gate(sound, BASELINE, update=True)
    once = repeated(SOUND, broken, other)
    assert once.scorecard.metrics["consistency"].value == 0
    assert changes(leakbench.gate(once, BASELINE)) == [("flaky", "consistency")]
    assert not leakbench.gate(repeated(broken, SOUND, broken), BASELINE)


def test_each_layer_of_a_stack_has_its_own_rates():
    run = leakbench.run([CASE], lambda _: SOUND, then=[lambda _: TAGGED])
    assert ["consistency" in each.metrics for each in run.scorecard.layers] == [True, False]
    assert "consistency" not in run.scorecard.metrics
    check_figures(run)


@pytest.mark.parametrize("text", [BROKEN["consistency"], TAGGED])
def test_a_recount_notices_a_forged_rate(text):
    run = scored(text)
    check_figures(run)
    card = scorecard(run.path)
    card["metrics"]["consistency"] = scorecard(scored(SOUND).path)["metrics"]["consistency"]
    (run.path / "scorecard.json").write_text(json.dumps(card))
    with pytest.raises(leakbench.LeakbenchError, match=r"metrics\.consistency"):
        check_figures(run)


def test_signing_notices_forged_checks(cli):
    run, sound = scored(BROKEN["consistency"]), scored(SOUND)
    assert cli("keygen", "--out", "team").code == 0
    assert cli("sign", sound.path, "--key", "team.key").code == 0
    for name in "verdicts.jsonl", "scorecard.json":
        (run.path / name).write_bytes((sound.path / name).read_bytes())
    assert "does not give the stored verdicts" in cli("sign", run.path, "--key", "team.key").printed
