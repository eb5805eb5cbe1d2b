"""`--by FIELD`."""

import json
from pathlib import Path

import pytest

import leakbench
from tests.evidence.support import editing
from tests.marked import fraction, marked, scorecard, write_lines

MAIL, NAME = "Write to ⟦EMAIL:ada@quill.org⟧ ⟦keep:today⟧.", "Ask ⟦Ada Quill⟧ ⟦keep:today⟧."


def suite(field, values, **fields):
    """Give `patterns` an email, which it removes, under the first value, and names elsewhere."""
    return [
        marked(NAME if value != values[0] else MAIL, f"c{at}", meta={field: value}, **fields)
        for at, value in enumerate(values * 3)
    ]


def recalls(field):
    slices = scorecard("run")["by_field"][field]
    return {value: fraction(each["recall"]) for value, each in slices.items()}


def shared_text():
    files = [e for e in Path("run").rglob("*") if e.is_file() and "private" not in e.parts]
    return {each.name: each.read_text("utf-8") for each in files}


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("language", ["English", "French"]),
        ("lang", ["de", "en-GB"]),
        ("team", ["Green", "Customer Success"]),
        ("priority", ["high", "low"]),
        ("year", [2023, 2024]),
    ],
)
def test_categories_are_named_and_every_identifier_is_counted(field, values):
    leakbench.run([*suite(field, values), marked(NAME, "z")], "patterns", by=[field], out="run")
    first, second = map(str, values)
    assert recalls(field) == {first: (3, 3), second: (0, 3), "(no value)": (0, 1)}


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("agent", ["Okafor", "Tiwari"]),
        ("handled", ["Maria Lopez", "Nkechi Okafor"]),
        ("team", ["Maria Lopez", "Quill"]),
        ("source", ["tom@reeve.org", "4155550132"]),
    ],
)
def test_values_that_could_be_private_are_named_only_under_private(cli, field, values):
    write_lines("suite.jsonl", suite(field, values))
    done = cli("run", "suite.jsonl", "--target", "patterns", "--by", field, "--out", "run")
    assert cli("report", "run").code == 0
    assert recalls(field) == {"(withheld 1)": (3, 3), "(withheld 2)": (0, 3)}
    everything = done.printed + "".join(shared_text().values())
    assert [value for value in values if value in everything] == []
    assert [
        *json.loads(Path("run/private/breakdowns.json").read_text())["values"][field]
    ] == sorted(values)


def test_a_value_of_one_case_is_pooled_unless_the_suite_is_synthetic():
    for synthetic, name in (False, "(rare values)"), (True, "night shift"):
        cases = [marked(NAME, meta={"team": "night shift"}, synthetic=synthetic)]
        leakbench.run(cases, "patterns", by="team", out="run", force=True)
        assert recalls("team") == {name: (0, 1)}


def test_a_breakdown_is_in_every_format_with_its_interval_and_can_be_signed(cli):
    write_lines("suite.jsonl", suite("team", ["billing", "legal"]))
    done = cli("run", "suite.jsonl", "--target", "patterns", "--by", "team", "--out", "run")
    assert cli("report", "run").code == 0
    high = scorecard("run")["by_field"]["team"]["legal"]["recall"]["high"]
    naming = {Path(name).suffix for name, text in shared_text().items() if "legal" in text}
    assert naming >= {".json", ".html", ".md", ".xml", ".csv"}
    assert 0 < high < 1 and f"(0.0% to {high:.1%})" in done.out.partition("By team")[2]

    assert cli("keygen", "--out", "key").code == 0
    with editing("run/scorecard.json") as card:
        honest = card["by_field"]["team"]
        card["by_field"]["team"] = {"legal": honest["billing"], "billing": honest["legal"]}
    assert cli("sign", "run", "--key", "key.key").code == 2
    with editing("run/scorecard.json") as card:
        card["by_field"]["team"] = honest
    assert cli("sign", "run", "--key", "key.key").code == 0
    assert cli("verify", "run", "--key", "key.pub").code == 0


def test_a_column_of_a_labelled_table_or_of_an_injected_corpus_is_a_field(cli):
    rows = [
        f"Ask Ada Quill about order {at} today.,Ada Quill,{'de' if at else 'fr'}" for at in range(3)
    ]
    Path("table.csv").write_text("\n".join(["text,name,Language", *rows]))
    assert cli("inject", "table.csv", "--profile", "support", "--out", "suite.jsonl").code == 0
    for path in "table.csv", "suite.jsonl":
        leakbench.run(path, "none", by=["language"], out="run", force=True)
        assert [*recalls("language")] == ["de", "fr"]


def test_a_field_that_no_case_has_is_refused_before_any_call():
    with pytest.raises(leakbench.LeakbenchError, match=r"`teem`.* The cases have `team`"):
        leakbench.run(suite("team", ["billing"]), pytest.fail, by=["teem"], out="run")
    assert not Path("run").exists()
