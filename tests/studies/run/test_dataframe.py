import shutil

import pandas
import pytest

import leakbench
from leakbench import LeakbenchError
from tests.report.html.support import HOSTILE

TEXTS = ["Mail Ada Quill at ada@example.org", "Nothing to hide"]
LABELS = [[{"type": "NAME", "value": "Ada Quill"}, {"type": "EMAIL", "start": 18, "end": 33}], []]
ROWS = [["a", "NAME", "leaked", "Ada Quill"], ["a", "EMAIL", "removed", "ada@example.org"]]


def frame(**more):
    return pandas.DataFrame({"id": ["a", "b"], "text": TEXTS, "identifiers": LABELS} | more)


def rows(run):
    return run.to_dataframe()[["id", "type", "verdict", "value"]].to_numpy().tolist()


def test_run_takes_a_dataframe_and_gives_one():
    run = leakbench.run(frame(team=["red", None]), "patterns", by=["team"])
    assert rows(run) == ROWS
    assert run.to_dataframe()["cause"][0] == "Names"
    assert sum(each.identifiers for each in run.scorecard.by_field["team"].values()) == 2


def test_score_takes_one_for_the_outputs_too():
    outputs = pandas.DataFrame({"id": ["b", "a"], "text": [TEXTS[1], "Mail Ada Quill at [EMAIL]"]})
    assert rows(leakbench.score(frame(), outputs)) == ROWS


def test_one_from_parquet_with_arrays_and_no_ids_is_the_same():
    frame().drop(columns="id").set_axis(["a", "b"]).to_parquet("suite.parquet")
    assert rows(leakbench.run(pandas.read_parquet("suite.parquet"), "patterns")) == ROWS


def test_another_layout_is_read_as_its_file_would_be():
    mask = [{"label": "NAME", "start": 5, "end": 14}]
    foreign = pandas.DataFrame({"uid": ["a"], "source_text": TEXTS[:1], "privacy_mask": [mask]})
    assert rows(leakbench.run(foreign, "patterns")) == ROWS[:1]


def test_a_bad_row_is_named():
    with pytest.raises(LeakbenchError, match=r"^The DataFrame, row 2"):
        leakbench.run(frame(identifiers=LABELS[:1] * 2), "patterns")


def test_a_shared_run_gives_its_verdicts_without_values():
    run = leakbench.run(frame(), "patterns")
    shutil.rmtree(run.path / "private")
    assert rows(run) == [[*each[:3], None] for each in ROWS]


def test_a_notebook_shows_the_shareable_summary():
    html = leakbench.score(frame(), frame()[["id", "text"]], name=HOSTILE)._repr_html_()
    assert "Recall" in html and "What to fix first" in html
    assert "Quill" not in html and "<script" not in html


def test_inject_is_a_function():
    leakbench.inject(None, "support", "suite.jsonl", rows=3)
    assert len(leakbench.load_suite("suite.jsonl")) == 3


def test_inject_takes_a_dataframe():
    notes = pandas.DataFrame({"note": ["My parcel is late."]}, pandas.Index(["n1"], name="note_id"))
    leakbench.inject(notes, "support", "suite.jsonl")
    (case,) = leakbench.load_suite("suite.jsonl")
    assert "My parcel is late." in case.text and case.meta["source_id"] == "n1"


def test_one_that_went_through_a_csv_is_the_same():
    frame().to_csv("suite.csv", index=False)
    assert rows(leakbench.run(pandas.read_csv("suite.csv"), "patterns")) == ROWS


def test_frames_that_were_joined_need_no_new_index():
    joined = pandas.concat([frame().drop(columns="id")] * 2)
    assert [case.id for case in leakbench.load_suite(joined)] == ["0", "1", "2", "3"]


def test_a_plain_table_keeps_every_digit_of_a_column_with_gaps():
    table = pandas.DataFrame(
        {"text": ["Pay 4111111111111111", "No"], "card": [4111111111111111, None]}
    )
    assert [len(case.identifiers) for case in leakbench.load_suite(table)] == [1, 0]


def test_a_column_of_values_that_no_label_covers_is_not_passed_over():
    assert len(leakbench.load_suite(frame(customer=["Ada Quill", None]))) == 2
    with pytest.raises(LeakbenchError, match="column `customer` has values that stand unlabelled"):
        leakbench.load_suite(frame(customer=["Ada Quill", None], identifiers=[[], []]))


def test_a_column_of_results_is_not_passed_over_for_the_input():
    outputs = frame(clean=["Mail Ada Quill at [EMAIL]", TEXTS[1]])
    with pytest.raises(LeakbenchError, match=r"--field text=meta\.clean"):
        leakbench.score(frame(), outputs)
    assert rows(leakbench.score(frame(), outputs, fields={"text": "meta.clean"})) == ROWS
