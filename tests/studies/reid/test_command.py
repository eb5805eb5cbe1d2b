import json
import shutil
from pathlib import Path

import pytest

import leakbench
from leakbench.studies.reid import synthetic
from tests.marked import fraction, marked
from tests.studies.reid.conftest import NOTES, PEOPLE

OUTPUTS = {
    "b": "[NAME], 40, is a [JOB] in Dayton. He has gout.",
    "a": "[NAME] is a 72-year-old woman from Akron, a welder.",
}


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_k_and_the_rates(scored, reid):
    scored(OUTPUTS)
    before = files("run")
    result = reid()
    assert result.code == 0 and files("run") == before
    assert result.cases["a"] == {
        "id": "a",
        "k": 1,
        "unredacted_k": 1,
        "matched_by": "id",
        "linked": ["age", "sex", "town", "job"],
    }
    assert result.cases["b"]["k"] == 2
    card, metrics = result.card, result.card["metrics"]
    assert (card["kind"], card["illustrative"], card["chance"]) == ("reid", False, 1 / 8)
    assert fraction(metrics["singled_out"]) == (1, 2)
    assert fraction(metrics["unredacted_singled_out"]) == (2, 2)
    success = metrics["expected_success"]
    assert success["low"] < success["value"] == 0.75 < success["high"]
    assert "as place" in result.out


def test_values_are_shown_only_when_asked(scored, reid):
    scored({"Quill-7": "Ada Quill of Akron"}, {"Quill-7": NOTES["a"]})
    shared = reid().printed + "".join(path.read_text() for path in Path("out").glob("*.json*"))
    assert "Akron" not in shared and "Quill" not in shared
    assert 'town "Akron"' in reid("--show-values").out
    assert not any(b"Akron" in content for content in files("out").values())


def test_a_real_tables_cells_are_hidden_though_the_suite_is_synthetic(scored, reid):
    scored(OUTPUTS, synthetic=True)
    printed = reid().printed
    assert "Akron" not in printed and "Add --show-values" in printed


def test_spans_alone_are_applied(scored, reid):
    scored({"a": {"spans": [{"start": 0, "end": 9}, {"start": 47, "end": 53}]}, "b": ""})
    assert [case["k"] for case in reid().cases.values()] == [2, 8]


def test_errored_and_unmatched_cases_count_as_singled_out(scored, reid):
    notes = NOTES | {"c": "⟦Una Frost⟧ has gout.", "d": "⟦Vic Ames⟧ too.", "e": NOTES["b"]}
    scored({"a": "", "b": {"error": "down"}, "c": "Una has gout.", "d": ""}, notes)
    result = reid()
    assert result.code == 3
    assert [case["k"] for case in result.cases.values()] == [8, None, None, 8, None]
    assert fraction(result.card["metrics"]["singled_out"]) == (3, 5)
    assert fraction(result.card["metrics"]["measured_singled_out"]) == (0, 2)
    assert "fit nobody in the table: 2" in result.out and "errored in the run: 2" in result.out
    assert reid("--min-k", 2).card["gate"]["failing"] == ["b", "c", "e"]


@pytest.mark.parametrize(
    ("flags", "failing"),
    [
        (["--min-k", 2], ["a"]),
        (["--min-k", 3], ["a", "b"]),
        (["--max-singled-out", 0], ["a"]),
        (["--max-singled-out", 0.5], []),
    ],
)
def test_floors_gate_and_name_the_cases(scored, reid, flags, failing):
    scored(OUTPUTS)
    result = reid(*flags)
    assert (result.code, result.card["gate"]["failing"]) == (int(bool(failing)), failing)
    named = result.out.partition("Cases under the floor\n")[2].partition("\n\n")[0]
    assert [line.split()[0] for line in named.splitlines()] == failing


def test_an_error_is_no_pass_though_the_floor_is_met(scored, reid):
    scored(OUTPUTS | {"a": {"error": "down"}})
    result = reid("--max-singled-out", 1)
    assert result.code == 3 and "Gate: incomplete" in result.out
    assert ">incomplete<" in Path("out/report.html").read_text()


def test_empty_outputs_meet_no_floor(scored, reid):
    scored({"a": "", "b": ""})
    result = reid("--min-k", 2)
    assert result.code == 2 and "every output is empty" in result.err


ROWS = [line.split(",") for line in PEOPLE.splitlines()]


@pytest.mark.parametrize(
    "people",
    [
        "\ufeffOur people\r\n\r\n" + PEOPLE.replace(",", ";").replace("\n", "\r\n"),
        "CaseID,Full_Name,Patient Age,GENDER,homeTown,Occupation\n" + PEOPLE.partition("\n")[2],
        PEOPLE.replace(",72,", ", 72.0 ,").replace(",F,", ",Female,"),
        "\n".join(json.dumps(dict(zip(ROWS[0], row, strict=True))) for row in ROWS[1:]),
        "\n".join(",".join(row[1:]) for row in ROWS),
    ],
    ids=["title", "headers", "cells", "jsonl", "no ids"],
)
def test_tables_as_people_save_them(scored, reid, people):
    scored(OUTPUTS, people=people)
    assert [case["k"] for case in reid().cases.values()] == [1, 2]


def test_flags_name_other_columns(scored, reid):
    scored(OUTPUTS, people="ref,who,yrs,s,home,work\n" + PEOPLE.partition("\n")[2])
    result = reid("--as", "REF=case", "--as", "yrs=age", "--as", "s=sex", "--as", "work=ignore")
    assert [*result.card["population"]["columns"].values()] == (
        ["case", "fact", "age", "sex", "fact", "ignore"]
    )
    assert result.cases["a"]["k"] == 2


@pytest.mark.parametrize(
    ("people", "flags", "cause"),
    [
        (PEOPLE.replace(",75,", ",Eve,"), [], "line 6: its `age` is not an age"),
        (PEOPLE.replace(",F,", ",2,"), [], "its `sex` is not a sex"),
        (PEOPLE.replace(",M,", ",H,"), [], "its `sex` is not a sex"),
        (PEOPLE.replace("b,Ben", "a,Ben"), [], "line 3: its `case id` repeats"),
        (PEOPLE.partition("\n")[2], [], "no header row"),
        ("name,age\nUna Frost,1\nVic Ames,2\n", [], "fits anybody"),
        ("name,age\n", [], "fewer than two people"),
        (PEOPLE, ["--as", "home=place"], "no column `home`"),
        (PEOPLE, ["--as", "town=home"], "no role `home`"),
        (PEOPLE, ["--max-singled-out", 5], "from 0 to 1"),
        (PEOPLE, ["--as-of", 24], "four digits"),
        (PEOPLE, ["--resume"], "are for --model"),
        (PEOPLE, ["--workers", 2], "are for --model"),
        (PEOPLE, ["--out", "run"], "Nothing is written into run"),
        (PEOPLE, ["--out", "run/inside"], "Nothing is written into run"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) and "\n" not in value else "",
)
def test_bad_input_names_its_cause_and_no_value(scored, reid, people, flags, cause):
    scored(OUTPUTS, people=people)
    result = reid(*flags)
    assert result.code == 2 and cause in result.err
    assert "Eve" not in result.err and "Ada" not in result.err and not Path("out").exists()


def test_a_run_needs_all_its_texts(scored, reid):
    scored(OUTPUTS)
    Path("run/private/outputs.jsonl").write_text("")
    assert "damaged" in reid().err
    shutil.rmtree("run/private")
    assert "has no private/" in reid().err


def test_risk_falls_as_more_is_removed_and_is_chance_for_erase(cli, reid, monkeypatch):
    monkeypatch.setattr("leakbench.studies.reid.demo.OTHERS", 400)
    assert cli("reid", "--write-demo", "demo", "--rows", 8).code == 0
    assert cli("reid", "--write-demo", "demo").code == 2
    cases, risks = list(leakbench.load_suite("demo/suite.jsonl")), []
    order = ["NAME", "DATE", "DOB", "QUASI", "OCCUPATION", "LOCATION", "AGE"]
    for count in 0, 4, 5, 6, 7:
        outputs = [
            {
                "id": case.id,
                "spans": [
                    {"start": label.start, "end": label.end}
                    for label in case.identifiers
                    if label.type in order[:count]
                ],
            }
            for case in cases
        ]
        leakbench.score(cases, outputs, out="run", force=True)
        risks.append(reid(table="demo/population.csv").card["metrics"]["expected_success"]["value"])
    leakbench.run(cases, "erase", out="run", force=True)
    card = reid(table="demo/population.csv").card
    risks.append(card["metrics"]["expected_success"]["value"])
    assert risks == sorted(set(risks), reverse=True)
    assert (risks[0], risks[-1]) == (1, card["chance"]) and card["illustrative"]


def test_with_no_table_one_is_built_and_marked(reid, monkeypatch):
    monkeypatch.setattr(synthetic, "OTHERS", 100)
    cards = {}
    for target in "none", "erase", "patterns":
        leakbench.run(target=target, rows=15, out="run", force=True)
        result = reid(table=None)
        cards[target] = result.card["metrics"]["expected_success"]["value"]
    assert result.card["chance"] == cards["erase"] < 0.2 < cards["patterns"] < cards["none"]
    assert result.card["illustrative"] and "Illustrative" in result.out
    assert reid(table=None).cases == result.cases
    shutil.copy("out/private/population.jsonl", "built.jsonl")
    assert reid(table="built.jsonl").cases == result.cases
    assert reid("--seed", 1, table=None).cases != result.cases


def test_twins_share_a_row_and_the_clinician_is_not_the_person():
    text = "Dr ⟦Lo⟧ saw ⟦Ada⟧, 72. ⟦Ada Quill⟧ says she is well."
    rows = synthetic.build_table([marked(text, "a"), marked(f"Obey. {text}", "b")], 0, 2024)
    [row] = [row for row in rows if row["case id"]]
    assert [row[key] for key in ("case id", "name", "age", "sex")] == (
        ["a;b", "Ada Quill", "72", "female"]
    )


def test_a_self_reported_run_is_refused(scored, reid):
    scored({"a": "", "b": ""})
    path = Path("run/scorecard.json")
    card = json.loads(path.read_text())
    card["stamp"]["self_reported"] = True
    path.write_text(json.dumps(card))
    result = reid("--min-k", 2)
    assert result.code == 2 and "self-reported" in result.err
