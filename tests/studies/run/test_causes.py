"""Causes, on redactors with planted weaknesses."""

import random
import re

import pytest

import leakbench
from leakbench.api.injecting import inject
from leakbench.studies.run.causes import causes_of, grouping
from leakbench.studies.run.causes.value_traits import value_traits
from tests.report.html.support import shared


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    path = tmp_path_factory.mktemp("suite") / "suite.jsonl"
    inject(None, "hipaa", path, rows=60, seed=3)
    return list(leakbench.load_suite(path))


@pytest.fixture
def score(cases, tmp_path):
    """Score a redactor that masks every label, but for what `leave` returns of it."""

    def redacted(case, leave):
        text = case.text
        for label in sorted(case.identifiers, key=lambda each: -each.start):
            left = leave(case, label)
            left = label.value if left is True else left or "[REDACTED]"
            text = text[: label.start] + left + text[label.end :]
        return {"id": case.id, "text": text}

    def scored(leave, suite=cases):
        outputs = [redacted(case, leave) for case in suite]
        run = leakbench.score(suite, outputs, out=tmp_path / "run", force=True)
        card = run.scorecard
        assert sum(e.misses for e in card.causes) == card.counts.identifiers - card.counts.removed
        return run

    return scored


def summary(run):
    return [(e.description, e.misses == e.recall.denominator) for e in run.scorecard.causes]


def is_date(label, pattern):
    return label.type == "DATE" and bool(re.fullmatch(pattern, label.value))


ISO = r"\d{4}-\d\d-\d\d"


@pytest.mark.parametrize(
    ("leave", "description"),
    [
        (lambda _, label: is_date(label, ISO), "Dates written like 2021-03-04"),
        (lambda _, label: is_date(label, ".*[A-Z].*"), "Dates with a month's name"),
        (lambda _, label: label.type == "MRN", "Medical record numbers"),
        (lambda _, e: e.type == "NAME" and e.value.isupper(), "Names in capitals"),
        (lambda _, e: e.type == "NAME" and e.value.isalpha(), "Names written like Xxxx"),
        (lambda _, e: e.type == "NAME" and not e.value.isascii(), "Names with accented letters"),
        (lambda _, e: e.type == "PHONE" and "(" in e.value, "Phone numbers with brackets"),
    ],
)
def test_a_planted_weakness_is_the_first_cause(score, leave, description):
    first = score(leave).scorecard.causes[0]
    assert first.description.replace("written like (000) 000-0000", "with brackets") == description
    assert first.recall.value < 0.05


def test_the_formats_that_fail_are_named_when_only_one_works(score):
    run = score(lambda _, label: label.type == "DATE" and not is_date(label, ISO))
    described = {description for description, _ in summary(run)}
    assert {"Dates written like 03/04/2021", "Dates written like March 4, 2021"} < described


def test_a_text_that_is_cut_off_is_one_cause_for_every_type(score):
    first = score(lambda _, label: label.end > 1000).scorecard.causes[0]
    assert (first.type, first.description) == (
        "ANY",
        "Identifiers beyond the first 1,000 characters",
    )


def test_the_part_that_is_left_is_named(score):
    def last_four(_, label):
        return label.type == "PHONE" and "***" + label.value[-4:]

    assert summary(score(last_four))[0] == (
        "Phone numbers only partly removed, mostly with their last part left",
        True,
    )


def numbers(template):
    draw = random.Random(1)
    for at in range(40):
        value = str(draw.randrange(10**7, 10**8))
        text = template[at % 2].format(value)
        yield {"id": f"c{at}", "text": text, "identifiers": [{"value": value, "type": "MRN"}]}


def test_a_missing_cue_is_named(tmp_path):
    suite = list(numbers(["Her MRN is {} in the file.", "We pulled up {} in the file."]))
    run = leakbench.run(
        suite, lambda text: re.sub(r"(?<=MRN is )\d+", "[ID]", text), out=tmp_path / "r"
    )
    assert summary(run) == [("Medical record numbers with no cue word or label before them", True)]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("unit", ["label", "case", "value"])
def test_misses_at_random_have_no_trait(score, unit, seed):
    def leave(case, label):
        key = {"label": (case.id, label.start), "case": case.id, "value": label.value}[unit]
        return random.Random(f"{seed} {key}").random() < 0.3

    named = {trait for cause in score(leave).scorecard.causes for trait in cause.traits}
    # A masked name whose other mention is left has been copied, as far as a reader can tell.
    assert named <= {"copied elsewhere in the output", "only partly removed"}


def test_each_miss_is_given_the_cause_that_counted_it(score, cases):
    run = score(
        lambda _, e: is_date(e, ISO) or e.value.isupper() or e.end > 1500 or e.start % 7 == 0
    )
    causes = run.scorecard.causes
    given = [
        number
        for case, verdict in zip(cases, run.verdicts(), strict=True)
        for number in causes_of(causes, case, verdict)
    ]
    assert [given.count(at) for at in range(1, len(causes) + 1)] == [e.misses for e in causes]
    assert [e.misses for e in causes] == sorted((e.misses for e in causes), reverse=True)


def test_errors_are_a_cause_of_their_own(cases, tmp_path):
    outputs = [{"id": case.id, "error": "down"} for case in cases]
    assert summary(leakbench.score(cases, outputs, out=tmp_path / "run")) == [
        ("Identifiers in cases that errored", True)
    ]


@pytest.mark.parametrize(
    ("type", "value", "format"),
    [
        ("DATE", "1987-11-23", "2021-03-04"),
        ("DOB", "Nov 23rd, 1987", "March 4th, 2021"),
        ("DATE", "23.11.87", "03.04.21"),
        ("DATE", "Quillmas 1987", "xxxx 2021"),
        ("NAME", "Quill, Ada B.", "Xxxx, Xxxx X."),
        ("NAME", "Громов", "Xxxx"),
        ("SSN", "536-22-1987", "000-00-0000"),
        ("MRN", "AQ٤٥٦77", "XX00000"),
        ("SECRET", "a8Fk2Lq9Zx", "X0X0X0"),
        ("SECRET", "!!?~~", None),
        ("SECRET", "pa%%word", None),
    ],
)
def test_a_format_has_none_of_the_values_own_characters(type, value, format):
    formats = [each for each in value_traits(type, value) if each.startswith("written like ")]
    assert formats == ([f"written like {format}"] if format else [])


def test_a_large_run_counts_every_miss_and_names_the_same_cause(score, cases, monkeypatch):
    def leave(_, label):
        return is_date(label, ISO)

    in_full = score(leave).scorecard.causes
    monkeypatch.setattr(grouping, "_COUNTED_IN_FULL", 600)
    sampled = score(leave).scorecard.causes
    assert [(e.description, e.misses) for e in sampled] == [
        (e.description, e.misses) for e in in_full
    ]


def test_show_is_short_and_takes_a_cause_a_type_or_a_verdict(score, cli):
    run = score(lambda _, label: is_date(label, ISO) or label.type == "MRN")
    first, second = run.scorecard.causes
    assert len(cli("show", run.path).out.splitlines()) < 60

    def listed(*flags):
        lines = cli("show", run.path, "--all", *flags).out.splitlines()
        return [each.split()[2] for each in lines if each.split()[1:2] == ["leaked"]]

    assert listed("--cause", 1) == [first.type] * first.misses
    assert listed("--type", second.type.lower()) == [second.type] * second.misses
    assert len(listed("--verdict", "leaked")) == first.misses + second.misses
    assert cli("show", run.path, "--cause", 3).code == 2


def test_every_format_says_first_that_the_identifiers_were_planted(score, cli, cases):
    run = score(lambda _, label: label.type == "MRN")
    other = leakbench.run(cases, "patterns", out="other")
    assert cli("report", run.path).code == cli("report", run.path, "other", "--out", "both").code
    files = [run.path / each for each in ("report.md", "junit.xml", "tables/metrics.csv")]
    texts = [each.read_text("utf-8") for each in files]
    texts += [shared(run.path).first("body").words, shared("both").first("body").words]
    texts += [cli("show", run.path).out, cli("compare", run.path, other.path).out]
    for text in [*texts, run._repr_html_()]:
        assert re.search(r"planted.*leakbench audit", text[:1500], re.DOTALL), text[:300]
