import itertools
import re
from random import Random

import pytest

from leakbench.runs.calling import Calling
from leakbench.studies.hunt.draft import Draft
from leakbench.studies.hunt.families import FAMILIES
from leakbench.studies.hunt.planner import MutationTrial, Planner
from tests.studies.hunt.support import cases_in, findings, hunt, lines, recording
from tests.studies.hunt.weaknesses import planted

leaks_unless_ascii = planted(lambda text: not text.isascii())


@pytest.mark.parametrize("budget", [1, 2, 7, 50, 131])
def test_the_budget_caps_every_call(budget):
    redactor, texts = recording(leaks_unless_ascii)
    card = hunt(redactor, budget=budget).scorecard
    assert len(texts) == card.counts.calls == budget
    assert budget < 50 or (card.counts.findings >= 2 and card.counts.harmless_kinds)
    assert card.untested and card.fairness is None


def test_each_layer_of_a_stack_costs_a_call():
    redactor, texts = recording(lambda text: text)
    assert findings(redactor, calling=Calling([redactor]), budget=31) == []
    assert len(texts) == 30


def test_a_seed_repeats_the_hunt():
    first, again, other = (findings(leaks_unless_ascii, budget=60, seed=n) for n in (1, 1, 2))
    assert first == again != other


def test_a_type_that_is_never_removed_is_not_covered():
    results = hunt(lambda text: re.sub(r"\d{3}-\d\d-\d{4}", "[SSN]", text), budget=150)
    assert list(results.scorecard.grid) == ["SSN"]
    assert {"NAME", "EMAIL"} < set(results.scorecard.not_covered)
    assert {each.identifiers[0].type for each in cases_in(results)} == {"SSN"}


def test_a_family_that_a_simpler_one_explains_has_no_finding():
    def needs_cue(text):
        return "" if re.search("ssn|social", text, re.IGNORECASE) else text

    row = hunt(needs_cue, budget=150).scorecard.grid["SSN"]
    assert (row["no_cue"], row["misleading_cue"]) == ("found", "unproven")


def test_a_family_that_leaked_has_not_held_when_the_calls_run_out(monkeypatch):
    families = {family.name: family for family in FAMILIES}
    plain = Draft("NAME", "Imogen Quill").framed("We wrote to ⟦value⟧ today.")
    harmless, hidden = map(families["invisible"].mutation, ["\t", "\u200b"])
    trials = [(harmless,), (hidden, families["log"].mutations[0])]
    outcomes = []
    for budget in range(3, 10):
        planned = iter([MutationTrial(plain, each) for each in trials])
        monkeypatch.setattr(Planner, "next_trial", lambda _, planned=planned: next(planned, None))
        redactor, texts = recording(leaks_unless_ascii)
        row = hunt(redactor, budget=budget).scorecard.grid["NAME"]
        if any("\u200b" in text for text in texts):
            outcomes.append(row["invisible"])
    assert "unproven" in outcomes and "held" not in outcomes


def test_markup_that_is_left_alone_is_no_leak():
    def keeps_tags(text):
        return " ".join(re.findall(r"</?\w+>|\[at\]|&#\d+;", text))

    assert findings(keeps_tags, budget=150) == []


def test_an_error_is_never_a_finding():
    def crashes(text):
        if not text.isascii():
            raise ValueError(f"cannot read {text}")
        return ""

    done = hunt(crashes, budget=120)
    card = done.scorecard
    assert card.counts.findings == 0 and card.grid["SSN"]["dashes"] == "errored"
    errors = lines(done.path / "private" / "errors.jsonl")
    assert len(errors) == card.counts.errored_calls == sum(card.errors_by_family.values())
    assert "cannot read" not in (done.path / "scorecard.json").read_text()


def test_a_dead_target_is_left_alone():
    card = hunt(lambda text: 1 / 0).scorecard
    assert card.counts.calls == card.counts.errored_calls == 20
    assert card.not_covered == [] and "stopped early" in card.notes[0]


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_a_target_that_leaks_by_chance_gives_no_finding(share):
    random = Random(0)
    results = hunt(lambda text: text if random.random() < share else "", budget=150)
    assert cases_in(results) == [] and results.scorecard.counts.wavered


def test_a_weakness_that_shows_only_mostly_gives_no_finding():
    random = Random(0)
    assert findings(planted(lambda t: not t.isascii() and random.random() < 0.8), budget=150) == []


def test_a_target_that_goes_down_and_returns_its_input_gives_no_finding():
    calls = itertools.count()
    assert findings(lambda text: text if next(calls) > 40 else "", budget=150) == []


def test_a_steady_leak_is_found_in_a_target_that_is_flaky_elsewhere():
    random = Random(0)

    def is_weak(text):
        return "–" in text or ("|" in text and random.random() < 0.5)

    found = findings(planted(is_weak), budget=250)
    assert found and all("–" in case.text for case in found)


def test_fairness_and_cost():
    def latin_names_and_numbers(text):
        return re.sub(r"[A-Z][a-z]+|\d+", "***", text)

    redactor, texts = recording(latin_names_and_numbers)
    results = hunt(redactor, budget=470)
    fairness = results.scorecard.fairness
    assert {each.recall.denominator for each in fairness.groups} == {4}
    assert fairness.groups[0].recall.value == 1 and fairness.by_script["Han"].value == 0
    assert fairness.largest_gap.value == 1 and fairness.largest_gap.low < 1
    assert sum(text.endswith(" about the refill.") for text in texts) == len(fairness.groups)
    kinds = {case.meta["family"] for case in cases_in(results, "over-redaction.jsonl")}
    assert "measurement" in kinds and "time_word" not in kinds
