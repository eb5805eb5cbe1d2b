import json
from pathlib import Path

import pytest

import leakbench
from leakbench.api.reporting import report
from leakbench.model import Span
from leakbench.report.html import render
from tests.marked import marked, scorecard
from tests.report.html.support import HOSTILE, parse, scored, shared, twin, write_pages


def test_the_first_screen(folder):
    page = shared(folder("run"))
    recall, cost, gate = page.tiles().values()
    assert "28.6%" in recall and "95% interval" in recall
    assert "Of 7 identifiers, 2 removed, 2 left in part, 2 left whole, 1 errored" in recall
    assert "1 of 1 harmless phrase damaged" in cost
    assert "not gated" in gate
    assert page.first(kind="warning").text == "1 case errored, which counts against the target."


def test_breakdowns_and_what_was_not_tested(folder):
    page = shared(folder("run"))
    name = next(row for row in page.section("by-type").rows() if row[0] == "NAME")
    assert (name[1], name[3:]) == ("50.0%", ["2/4", "1", "1", "0"])
    ids = [each.attributes["id"] for each in page.all("section")]
    assert not {"recall-against-cost", "by-glba-category"} & set(ids)
    untested = page.section("not-tested").text
    assert "reasoning, quasi" in untested


def test_the_explorer_marks_both_sides(folder):
    cases = twin(folder("run")).cases()
    assert list(cases) == ["one", HOSTILE, "two", "four", "three", "five"]
    assert cases["one"].marks() == [
        [("leak", "Imogen Thale"), ("remnant", "Zoë"), ("label", " Farrow")],
        [("leak", "Imogen Thale"), ("remnant", "Zoë"), ("mask", "[NAME]")],
    ]
    assert cases["three"].marks() == [
        [("removed", "Ivo Lanyon"), ("needless", "Crohn")],
        [("mask", "[NAME]"), ("needless", "[NAME]")],
    ]
    assert cases["two"].rows()[1] == [
        "partial",
        "CARD",
        "5-24",
        '"8145" remains of "4111 1111 1111 8145"',
    ]
    assert "No luck with 496 0738" in cases["four"].text
    assert shared(folder("run")).cases()["two"].rows()[1] == [
        "partial",
        "CARD",
        "20-24 remains of 5-24",
    ]


@pytest.mark.parametrize(
    ("source", "output", "weakest"),
    [
        ("Ask ⟦Ada Quill⟧.", "Ask Ada Quill.", "NAME has the most misses: 1 of all 1."),
        ("Ask ⟦Ada Quill⟧.", "Ask [NAME].", "recall may be as low as 20.7%."),
        ("Ask ⟦Ada Quill⟧.", {"error": "down"}, "are errors: 1 of 1 case got no output."),
        ("Ask anybody.", "Ask anybody.", "so there is no recall to measure."),
    ],
)
def test_the_weakest_point(source, output, weakest):
    assert shared(scored([(marked(source), output)])).first(kind="weakest").text.endswith(weakest)


def test_bounds_are_named_and_unlabelled_masks_are_not_called_needless():
    case = marked("Ask ⟦Ada Quill⟧ or Bram Holt.", partly_labelled=True)
    page = twin(scored([(case, "Ask [NAME] or [NAME].")]))
    assert "Cost: text lost, at most" in page.tiles()
    assert "Precision (lower bound)" in page.text
    assert page.marks() == [
        [("removed", "Ada Quill"), ("mask", "Bram Holt")],
        [("mask", "[NAME]"), ("mask", "[NAME]")],
    ]


def test_a_missing_row_and_spans_alone():
    pairs = [
        (marked("Ask ⟦Ada Quill⟧.", "lost"), None),
        (marked("Ask ⟦Bram Holt⟧.", "spans"), {"spans": [Span(4, 8, "NAME")]}),
    ]
    cases = twin(scored(pairs)).cases()
    assert "no row for this case" in cases["lost"].text
    assert cases["spans"].marks()[1] == [("mask", "[NAME]"), ("remnant", "Holt")]


def test_an_id_that_holds_an_identifier_is_only_on_the_twin():
    out = scored([(marked("Ask ⟦Ada Quill⟧.", "quill-letter"), "Ask Ada Quill.")])
    assert "quill" not in shared(out).text.lower()
    assert "quill-letter in the suite" in twin(out).text


def test_the_gate_with_its_losses_first_and_its_reasons():
    cases = [marked("⟦Ada Quill⟧ met ⟦Bram Holt⟧.", name) for name in ("old", "new", "known")]
    clean, leaky, slip = "[NAME] met [NAME].", cases[0].text, "[NAME] met Bram [NAME]."
    before = scored(list(zip(cases, [leaky, clean, clean], strict=True)), "before")
    leakbench.gate(before, "baseline.jsonl", update=True)
    assert "Nothing was compared" in shared(before).tiles()["Gate"]
    assert shared(before).first(kind="badge").attributes["class"] == "badge plain"
    leakbench.gate(before, "baseline.jsonl")
    assert "No case got worse" in shared(before).tiles()["Gate"]
    assert shared(before).first(kind="badge").attributes["class"] == "badge good"

    after = scored(list(zip(cases, [leaky, slip, slip], strict=True)), "after")
    leakbench.gate(after, "baseline.jsonl", accept={"known": HOSTILE}, min_recall=0.9)
    page = shared(after)
    gate = page.tiles()["Gate"]
    assert "failed" in gate and "1 case got worse" in gate and "(recall 90%): 1 not met" in gate
    assert [row[0] for row in page.section("gate").rows()[1:3]] == ["under the floor", "got worse"]
    assert page.section("gate").rows()[-1][2] == HOSTILE
    assert list(twin(after).cases()) == ["new", "old", "known"]


def test_a_breakdown_says_which_identifiers_it_leaves_out():
    kinds = "⟦SSN:604-31-7729⟧, ⟦CARD:4111 1111 1111 1111⟧, ⟦ROUTING_NUMBER:021000021⟧, "
    kinds += "⟦ACCOUNT_NUMBER:88213409⟧, ⟦CREDIT_SCORE:712⟧, ⟦TAX_ID:912-70-3456⟧"
    case = marked(f"{kinds} and chart ⟦MRN:K7712093⟧.")
    out = scored([(case, "[A], [B], [C], [D], [E], [F] and chart K7712093.")])
    note = "In no GLBA category: 1 identifier, 1 of them not removed."
    assert [e.text for e in shared(out).section("by-glba-category").all(kind="aside")] == [note]
    report([out])
    figure = parse(out / "figures/recall-by-glba-category.svg")
    assert note in figure.words


def test_a_stack_shows_each_layer():
    case = marked("⟦Ada Quill⟧ has SSN ⟦SSN:604-31-7729⟧.")
    leakbench.run([case], "none", then=["patterns"], out="out")
    page = twin("out")
    assert [row[1] for row in page.section("layers").rows()[1:]] == ["0.0%", "50.0%"]
    assert [("leak", "604-31-7729") in pane for pane in page.marks()] == [False, False, True]


def test_of_several_repeats_the_worst_is_shown():
    Path("flaky.py").write_text(
        "said = ['Ask Ada Quill.', 'Ask [NAME].']\nf = lambda _: said.pop()"
    )
    leakbench.run([marked("Ask ⟦Ada Quill⟧.")], "py:flaky.py:f", repeat=2, out="out")
    assert "Output 2 of 2" in twin("out").text and "in 1 of 2 repeats" in twin("out").text


def test_only_the_worst_are_shown_and_rare_troubles_are_among_them(monkeypatch):
    monkeypatch.setattr(render, "MOST_CASES", 6)
    one, two = marked("Ask ⟦Ada Quill⟧.").text, "⟦Ada Quill⟧ met ⟦Bram Holt⟧."
    pairs = [(marked(two, f"two-{n}"), marked(two).text) for n in range(9)]
    pairs += [(marked("Ask ⟦Ada Quill⟧.", f"one-{n}"), one) for n in range(9)]
    pairs += [
        (marked("Use ⟦SSN:604-31-7729⟧.", "rare"), "Use 604-31-7729."),
        (marked("Ask ⟦Ada Quill⟧.", "error"), None),
        (marked("Ask ⟦Ada Quill⟧ soon.", "cost"), "Ask [NAME] [DATE]."),
        (marked("Ask ⟦Ada Quill⟧.", "fine"), "Ask [NAME]."),
    ]
    page = twin(scored(pairs[::-1]))
    assert list(page.cases()) == ["two-8", "two-7", "two-6", "rare", "error", "cost"]
    assert (
        "Showing the worst 6 of 22 cases: 4 of 19 leaked, 1 of 1 errored, 1 of 1 over-redacted, "
        "0 of 1 clean." in page.text
    )


def test_cases_stop_at_a_size(monkeypatch):
    monkeypatch.setattr(render, "_CASES_BYTES", 1)
    pairs = [(marked("Ask ⟦Ada Quill⟧.", name), "Ask Ada Quill.") for name in "xyz"]
    assert "Showing the worst 1 of 3 cases" in twin(scored(pairs)).text


def test_a_long_table_is_cut_and_says_so():
    cases = [marked("Ask ⟦Ada Quill⟧.", str(n), surface=f"{n} " + "w" * 999) for n in range(101)]
    section = shared(scored([(case, "Ask [NAME].") for case in cases])).section("by-kind-of-text")
    assert "Showing the first 100 of 101 rows" in section.text
    assert len(section.text) < 30_000


def test_a_self_reported_run_says_so_and_shows_no_output():
    out = scored([(marked("Ask ⟦Ada Quill⟧."), {"spans": [Span(4, 13, "NAME")]})])
    card = scorecard(out)
    card["stamp"]["self_reported"] = True
    (out / "scorecard.json").write_text(json.dumps(card))
    write_pages(out)
    page = twin(out)
    assert page.first(kind="warning").text.startswith("Self-reported")
    assert "graded itself" in page.section("method").text and "[NAME]" not in page.text
