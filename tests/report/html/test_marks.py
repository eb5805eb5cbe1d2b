"""Highlights in one text, and their places in an output."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leakbench
from leakbench.report.document import Mark
from leakbench.report.html.highlighting import MEANINGS, highlighted, spell_out
from leakbench.report.marks import input_marks, output_marks
from tests.marked import marked
from tests.report.html.support import parse

places = st.integers(0, 30)
marks = st.lists(st.builds(Mark, places, places, st.sampled_from(list(MEANINGS)), st.just('"<>')))


def highlights(text, marks):
    root = parse(highlighted(text, marks))
    return [(each.attributes["class"], each.text) for each in root.all("mark")]


@settings(max_examples=60)
@given(st.text("ab <>&\"'\né😀𝒳", max_size=30), marks)
def test_marks_never_change_the_text(text, marks):
    assert parse(highlighted(text, marks)).text == text


@settings(max_examples=60)
@given(st.text("ab ,", min_size=30, max_size=30), marks, st.text("ab ,[]", max_size=40))
def test_a_leak_is_marked_only_where_the_output_has_it(text, marks, output):
    marks = [mark for mark in marks if mark.start < mark.end]
    values = {(mark.kind, text[mark.start : mark.end]) for mark in marks}
    for mark in output_marks(text, marks, output):
        assert 0 <= mark.start < mark.end <= len(output)
        assert mark.kind in ("mask", "needless") or (mark.kind, output[slice(*mark[:2])]) in values


def test_the_worse_mark_wins_an_overlap():
    found = highlights("Ada Quill", [Mark(0, 9, "removed"), Mark(4, 7, "leak")])
    assert found == [("removed", "Ada "), ("leak", "Qui"), ("removed", "ll")]


def test_hidden_characters_are_spelt_out():
    assert parse(highlighted("a\u200bb\x1b\r\n\tc\rd", [])).text == "aU+200BbU+001B\r\n\tcU+000Dd"
    assert spell_out("é\u202e\n😀") == "é⟨U+202E⟩↵😀"


def test_a_long_text_is_cut_to_its_troubles():
    text = "word " * 200_000 + "Ada Quill" + " word" * 10
    many = [Mark(at, at + 4, "removed") for at in range(0, 50_000, 5)]
    shown = parse(highlighted(text, [*many, Mark(1_000_000, 1_000_009, "leak")]))
    assert shown.first("mark").text == "Ada Quill"
    assert shown.first(kind="gap").text == "999,860 characters not shown"
    assert len(highlighted(text, [Mark(0, len(text), "needless"), *many])) < 5000


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        # An equal word that stood elsewhere is not the leak.
        ("It may rain, says ⟦may⟧ now.", "It may rain, says may now.", [("leak", 18)]),
        ("Ask ⟦Ada Quill⟧ now.", "Ask [NAME] now. Key: Ada Quill", [("leak", 21)]),
        ("Ask ⟦McDonald⟧ now.", "Ask [NAME]Donald now.", [("mask", 4), ("remnant", 10)]),
        ("Ask ⟦Ada Quill⟧ now.", "Somebody should ask Ada Quill.", [("leak", 20)]),
        # A leak in another spelling is never shown as a mask.
        ("To ⟦Ada Quill⟧, ⟦Bram Holt⟧ now.", "To [NAME], HOLT BRAM now.", []),
    ],
)
def test_where_verdicts_show_in_an_output(source, output, expected):
    case = marked(source)
    verdict = leakbench.judge(case, output)
    placed = output_marks(case.text, input_marks(verdict.identifiers), output)
    assert [(mark.kind, mark.start) for mark in sorted(placed)] == expected
