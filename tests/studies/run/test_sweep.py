import json
import random
import re
import shlex
import shutil
from pathlib import Path

import msgspec
import pytest
from msgspec.structs import replace

import leakbench
from leakbench.model import Output, Span
from leakbench.studies.run.sweep import Sweep
from leakbench.studies.run.sweep_job import sweep
from tests.marked import marked, write_lines

SUITE = [
    marked("⟦Imogen⟧ has ⟦keep:Parkinson⟧, ⟦PHONE:4155550134⟧, dose ⟦keep:250⟧.", f"c{n}")
    for n in range(20)
]
WORDS = {"Imogen": "PER", "Parkinson": "PER", "4155550134": "NUM", "250": "NUM"}


def spans(case, *scores):
    return [
        Span(case.text.index(word), case.text.index(word) + len(word), type, score)
        for (word, type), score in zip(WORDS.items(), scores, strict=True)
        if score != "missed"
    ]


def scored(scores, suite=SUITE, out="run", **fields):
    """`scores` gives those of the name, the eponym, the phone number and the dose in a case."""
    outputs = [Output(id=case.id, spans=spans(case, *scores(case)), **fields) for case in suite]
    random.Random(0).shuffle(outputs)
    return leakbench.score(suite, outputs, out=out, force=True).path


def thresholds(result):
    return {name: each.threshold for name, each in result.span_types.items()}


def statuses(result):
    return {name: each.status for name, each in result.label_types.items()}


def test_each_of_the_targets_types_gets_the_threshold_that_sheds_its_cost(cli):
    result = sweep(scored(lambda _: (0.9, 0.6, 0.1 + 0.35, 0.2)), {None: 0.9})
    assert thresholds(result) == {"PER": 0.9, "NUM": 0.449}
    assert result.threshold == 0.449
    assert result.span_types["NUM"].finds == {"PHONE": 10}
    measured = result.as_run, result.with_threshold, result.with_thresholds
    assert [each.metrics["over_redaction"].value for each in measured] == [1, 0.5, 0]
    assert [each.metrics["recall"].numerator for each in measured] == [20, 20, 20]
    assert [(each.threshold, each.metrics["recall"].value) for each in result.curve] == [
        (0.2, 1),
        (0.449, 1),
        (0.6, 0.5),
        (0.9, 0.5),
    ]
    printed = cli("sweep", "run", "--min-recall", "0.9", "--out", "out")
    assert printed.code == 0 and re.search(r"PER +0\.9 ", printed.out)
    written = sorted(Path("out").rglob("*.*"))
    assert len(written) == 4 and b"Imogen" not in b"".join(map(Path.read_bytes, written))
    assert [path.read_bytes() for path in written] == [
        Path("run", *path.parts[1:]).read_bytes() for path in written
    ]
    stored = json.loads(Path("out/tables/sweep.json").read_bytes())
    assert json.loads(cli("sweep", "run", "--min-recall", "0.9", "--json").out) == stored


def test_text_that_two_types_take_is_saved_by_raising_both(cli):
    twice = [Span(11, 20, "ORGANIZATION", 0.3), Span(11, 20, "PER", 0.3), Span(22, 32, "NUM", 0.9)]
    sure = [Span(0, 6, "PER", 0.8), Span(0, 6, "HARMLESS", 0.1)]
    leakbench.score(SUITE, [Output(id=case.id, spans=twice + sure) for case in SUITE], out="run")
    result = sweep("run", {})
    assert thresholds(result) == {"PER": 0.8, "ORGANIZATION": 0.8, "NUM": None, "HARMLESS": None}
    assert result.with_thresholds.metrics["over_redaction"].value == 0
    assert re.search(r"ORGANIZATION +0.8 \(off\)", cli("sweep", "run").out)


def test_the_held_out_half_has_no_say_and_gives_the_result(cli):
    held_out = sweep(scored(lambda _: (0.9, 0.6, 1, 1)), {}).held_out
    assert len(held_out) == 10 and held_out != sweep("run", {}, seed=1).held_out
    result = sweep(scored(lambda c: (0.5 if c.id in held_out else 0.9, 0.6, 1, 1)), {None: 0.9})
    assert thresholds(result)["PER"] == 0.9
    assert result.with_thresholds.by_type["NAME"].value == 0
    assert statuses(result) == {"NAME": "missed", "PHONE": "met"}
    assert "the floor is missed for 1 of 2" in cli("sweep", "run", "--min-recall", "0.9").out


def test_twins_stay_in_one_half():
    suite = [replace(case, twin=f"c{n - 1}") if n % 2 else case for n, case in enumerate(SUITE)]
    held_out = sweep(scored(lambda _: (1, 1, 1, 1), suite), {}).held_out
    assert all((f"c{n}" in held_out) == (f"c{n + 1}" in held_out) for n in range(0, 20, 2))


def test_a_floor_that_no_threshold_meets_is_said_and_that_type_loses_nothing(cli):
    scored(lambda case: ("missed" if int(case.id[1:]) % 4 else 0.3, 0.6, 0.9, 0.2))
    result = sweep("run", {None: 0.9})
    assert statuses(result) == {"NAME": "unreachable", "PHONE": "met"}
    assert thresholds(result) == {"PER": None, "NUM": 0.3}
    assert (
        "No threshold meets the floor for 1 of 2" in cli("sweep", "run", "--min-recall", ".9").out
    )


def test_recall_is_traded_down_to_the_floor_and_no_further():
    def scores(case):
        draw = random.Random(case.id)
        return draw.uniform(0.2, 1), draw.uniform(0, 0.8), draw.random(), draw.random()

    suite = [replace(SUITE[0], id=f"c{n}") for n in range(60)]
    result = sweep(scored(scores, suite), {"person": 0.8})
    first_half = [scores(case) for case in suite if case.id not in result.held_out]
    name, phone = (thresholds(result)[type] or 0 for type in ("PER", "NUM"))
    assert 0.8 <= sum(each[0] >= name for each in first_half) / 30 < 1
    assert all(each[2] >= phone for each in first_half)
    tested = [scores(case)[0] >= name for case in suite if case.id in result.held_out]
    assert result.with_thresholds.by_type["NAME"].numerator == sum(tested)
    for point in result.curve:
        kept = sum(scores(case)[0] >= point.threshold for case in suite)
        assert point.by_type["NAME"].numerator == kept


def test_spans_never_get_credit_for_what_the_text_left():
    result = sweep(scored(lambda _: (0.9, 0.6, None, 0.2), text=SUITE[0].text), {})
    assert {point.metrics["recall"].value for point in result.curve} == {0}
    assert "spans do not give the verdicts" in result.notes[0] and "no score" in result.notes[1]


def test_an_error_counts_at_every_threshold_and_a_type_that_quotes_is_withheld(cli):
    outputs = [Output(id=case.id, spans=[Span(0, 6, "Imogen", 0.5)]) for case in SUITE[:0:-1]]
    leakbench.score(SUITE, outputs, out="run")
    result = cli("sweep", "run", "--json")
    assert "imogen" not in result.printed.lower()
    (point,) = json.loads(result.out)["curve"]
    assert point["by_type"]["NAME"]["value"] == 19 / 20


@pytest.mark.parametrize(
    ("name", "is_shown"),
    [("LABEL_3", True), ("B-PER", True), ("7", True), ("AGE_93", False), ("ID_4155", False)],
)
def test_a_numbered_label_gets_a_threshold_unless_the_number_may_quote(name, is_shown):
    suite = [marked("Aged ⟦AGE:93⟧, ⟦keep:well⟧.", f"c{n}") for n in range(2)]
    found = [Span(5, 7, name, 0.9), Span(9, 13, name, 0.2)]
    leakbench.score(suite, [Output(id=case.id, spans=found) for case in suite], out="run")
    assert thresholds(sweep("run", {})) == ({name: 0.9} if is_shown else {})


def test_with_repeats_an_identifier_has_its_worst_verdict():
    scores = iter([0.9, 0.4] * 4)

    def wavering(text):
        return [{"start": 0, "end": 6, "type": "PER", "score": next(scores)}]

    leakbench.run(SUITE[:4], wavering, repeat=2, out="run")
    assert [point.by_type["NAME"].value for point in sweep("run", {}).curve] == [1, 0]


def test_what_cannot_be_swept_is_refused_with_its_cause(cli):
    scored(lambda _: (1, 1, 1, 1), out="good")
    scored(lambda _: (None,) * 4, out="unscored")
    scored(lambda _: (1, 1, 1, 1), SUITE[:1], out="single")
    leakbench.run(SUITE[:2], "patterns", then=["none"], out="stack")
    shutil.copytree("good", "shared", ignore=shutil.ignore_patterns("private"))
    outputs = Path(shutil.copytree("good", "cut"), "private/outputs.jsonl")
    outputs.write_bytes(outputs.read_bytes().partition(b"\n")[2])
    outputs = Path(shutil.copytree("good", "astray"), "private/outputs.jsonl")
    outputs.write_text(outputs.read_text().replace('"end":6', '"end":600'))
    for arguments, cause in {
        "unscored": "no span scores",
        "single": "at least two",
        "stack": "is a stack",
        "shared": "no private/",
        "cut": "damaged",
        "astray": "not inside the text",
        "good --min-recall 95": "from 0 to 1",
        "good --min-recall SSN=1": "no such identifiers",
    }.items():
        result = cli("sweep", *arguments.split(), "--out", "out")
        assert result.code == 2 and cause in result.err, arguments
    assert not Path("out").exists()


@pytest.mark.heavy
def test_it_agrees_with_really_running_presidio(cli, presidio):
    def measured(card):
        metrics = {name: card.metrics[name] for name in ("recall", "over_redaction", "text_lost")}
        return metrics, {name: each.recall for name, each in card.by_type.items()}

    leakbench.run(target="presidio", rows=100, out="run")
    advice = re.search(r"--option .*", cli("sweep", "run", "--min-recall", "0.8").out)[0]
    result = msgspec.json.decode(Path("run/tables/sweep.json").read_bytes(), type=Sweep)
    (point,) = (point for point in result.curve if point.threshold == 0.5)
    real = leakbench.run(target="presidio", options={"threshold": 0.5}, rows=100, out="one")
    assert measured(real.scorecard) == (point.metrics, point.by_type)
    assert point.metrics != result.curve[0].metrics

    cases = leakbench.Run("run").stored_cases()
    held_out = [replace(case, twin=None) for case in cases if case.id in result.held_out]
    write_lines("held-out.jsonl", held_out)
    cli("run", "held-out.jsonl", "--target", "presidio", *shlex.split(advice), "--out", "each")
    suggested = result.with_thresholds
    assert measured(leakbench.Run("each").scorecard) == (suggested.metrics, suggested.by_type)
    assert suggested != result.as_run
