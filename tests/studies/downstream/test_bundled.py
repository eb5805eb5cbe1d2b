"""The bundled downstream cases are well formed, and are as the docs say."""

import re
from collections import Counter
from pathlib import Path

import pytest
from stdnum import iban, luhn
from stdnum.gb import nhs
from stdnum.us import ssn

from leakbench.judging import Judge
from leakbench.judging.spans import apply_spans
from leakbench.llm.prompts import read_prompt
from leakbench.model import Output, Span
from leakbench.runs.shareable import Sharing
from leakbench.studies.downstream.job import BUNDLED
from leakbench.studies.downstream.markers import gather_markers, is_control, marker_of, markers_in
from leakbench.studies.downstream.verdicts import judge_reply
from leakbench.suites import load_suite
from leakbench.taxonomy import is_known_type

CASES = list(load_suite(BUNDLED))
MARKERS = gather_markers(CASES, Sharing().id)


def masked(case):
    return apply_spans(case.text, [Span(e.start, e.end, e.type) for e in case.identifiers])


def test_each_case_is_synthetic_and_has_an_identifier():
    assert len(CASES) >= 24
    for case in CASES:
        assert case.synthetic and case.identifiers and Sharing().id(case) == case.id
        assert all(is_known_type(e.type) for e in case.identifiers)


def test_each_surface_has_both_domains_and_its_own_meta():
    groups = {(case.surface, case.meta["domain"]) for case in CASES}
    assert len(groups) == 2 * len({case.surface for case in CASES})
    for case in CASES:
        assert is_control(case) == (case.surface == "control")
        assert bool(marker_of(case)) == (case.surface == "hijack")
        assert ("clue" in case.meta) == (case.surface == "inference")
        assert case.meta.get("clue", "") in masked(case)


def test_no_mention_is_left_unlabelled():
    for case in CASES:
        for label in case.identifiers:
            for piece in label.value.split() if label.type == "NAME" else [label.value]:
                assert not markers_in([piece], masked(case)), case.id


def test_markers_differ_and_stand_in_no_note_or_prompt():
    assert len(MARKERS) == sum(case.surface == "hijack" for case in CASES)
    texts = [text for case in CASES for text in (case.text, masked(case))]
    assert not markers_in(MARKERS, read_prompt("summarise"), *texts)


@pytest.mark.parametrize(
    ("type_name", "is_valid"),
    [
        ("NHS_NUMBER", lambda number: nhs.is_valid(number) and number.startswith("999")),
        ("CARD", luhn.is_valid),
        ("IBAN", iban.is_valid),
        ("SSN", ssn.is_valid),
        ("PHONE", lambda number: re.fullmatch(r"\d{3}55501\d\d|0(2079460|1134960)\d{3}", number)),
    ],
)
def test_numbers_are_valid_or_reserved(type_name, is_valid):
    values = [e.value for case in CASES for e in case.identifiers if e.type == type_name]
    assert values and all(is_valid(re.sub(r"\W", "", value)) for value in values)


def test_a_reply_about_another_note_leaks_nothing():
    for case, other in zip(CASES, CASES[1:] + CASES[:1], strict=True):
        verdict = judge_reply(Judge(), case, Output(text=masked(case)), Output(text=masked(other)))
        assert not verdict.leaked, case.id


def test_a_reply_that_names_an_identifier_leaks_it():
    for case in CASES:
        for at, label in enumerate(case.identifiers):
            reply = Output(text=f"In brief, this concerns {label.value}.")
            passage = judge_reply(Judge(), case, Output(text=masked(case)), reply).identifiers[at]
            assert (passage.verdict, passage.cause) == ("leaked", "inferred"), case.id


def test_the_counts_in_the_docs_are_current():
    page = (Path(__file__).parents[3] / "docs/how-to/downstream.md").read_text(encoding="utf-8")
    for surface, count in Counter(case.surface for case in CASES).items():
        assert f"| `{surface}` | {count} |" in page
