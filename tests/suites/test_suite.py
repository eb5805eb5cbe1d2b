import json
from pathlib import Path

import pytest

import leakbench
from tests.marked import write_lines

TEXT = "Zephyrine Oxenbould takes 5 mg."
NAME = {"start": 0, "end": 19, "type": "NAME"}
GOOD = {"id": "a", "text": TEXT, "identifiers": [NAME], "keep": [{"value": "5 mg"}]}


def labelled(text, identifiers, keep=()):
    case = {
        "id": "a",
        "text": text,
        "identifiers": [{"value": value, "type": "ID"} for value in identifiers],
        "keep": [{"value": value} for value in keep],
    }
    (placed,) = leakbench.load_suite([case])
    return [text[label.start : label.end] for label in [*placed.identifiers, *placed.keep]]


@pytest.mark.parametrize(
    ("text", "values", "expected"),
    [
        ("Ann, Annual, ANN", ["Ann"], ["Ann", "ANN"]),
        ("6240768308 or 624-076-8308", ["624 076 8308"], ["6240768308", "624-076-8308"]),
        (
            "Ada Quill, ada.quill@x.org",
            ["Ada Quill", "ada.quill@x.org"],
            ["Ada Quill", "ada.quill@x.org"],
        ),
        ("Quill met Ada Quill", ["Quill", "Ada Quill", "Quill"], ["Quill", "Ada Quill"]),
        (
            "Ring (415) 262-0173 for P.C. now",
            ["(415) 262-0173", "P.C."],
            ["(415) 262-0173", "P.C."],
        ),
        ("Aged 93, sugar 9.3", ["93"], ["93"]),
        ("患者王小明今天", ["王小明"], ["王小明"]),
    ],
)
def test_a_value_labels_each_whole_word_occurrence(text, values, expected):
    assert labelled(text, values) == expected


def test_a_keep_value_inside_an_identifier_is_no_keep_label():
    assert labelled("Tom Bell has Bell palsy", ["Tom Bell"], ["Bell"]) == ["Tom Bell", "Bell"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"id": "b", "text": "Zephyrine', "not valid JSON"),
        ("Zephyrine Oxenbould", "not valid JSON"),
        ('["Zephyrine"]', "expected `object`"),
        ({"id": "a"}, "repeats that of line 1"),
        ({"text": None}, "`text`"),
        ({"identifers": []}, "unknown field `identifers`"),
        ({"Zephyrine Oxenbould": 1}, "unknown field"),
        ({"schema": 2}, "must be 1"),
        ({"twin": "Zephyrine"}, "twin"),
        ({"identifiers": [NAME | {"end": 99}]}, "outside the text's 31 characters"),
        ({"identifiers": [NAME | {"start": -1}]}, ">= 0"),
        ({"identifiers": [NAME | {"start": 19}]}, "must come after"),
        ({"identifiers": [NAME | {"scope": "Zephyrine"}]}, "deterministic, reasoning or quasi"),
        ({"identifiers": [NAME | {"value": "Oxenbould"}]}, "not the text from 0 to 19"),
        ({"identifiers": [{"start": 0, "type": "NAME"}]}, "both `start` and `end`"),
        ({"identifiers": [{"value": "Zephyrin", "type": "NAME"}]}, "nowhere in the text"),
        ({"keep": [{"value": "!"}]}, "nowhere in the text"),
        ({"meta": json.loads('{"a":' * 201 + "1" + "}" * 201)}, "`nesting`"),
    ],
)
def test_a_bad_line_stops_the_run_before_any_call_and_quotes_no_text(cli, line, cause):
    bad = line if isinstance(line, str) else json.dumps(GOOD | {"id": "b"} | line)
    Path("suite.jsonl").write_text(f"{json.dumps(GOOD)}\n\n{bad}\n")
    result = cli("run", "suite.jsonl", "--target", "cmd:touch called", "--out", "run")
    assert result.code == 2
    assert "suite.jsonl, line 3" in result.err and cause in result.err
    assert "zephyrin" not in result.printed.lower() and "Oxenbould" not in result.printed
    assert not Path("called").exists() and not Path("run").exists()


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + json.dumps(GOOD) + "\r\n\r\n",
        json.dumps(GOOD, indent=2),
        json.dumps([GOOD]),
        json.dumps(
            {
                "ID": "a",
                "Text": TEXT,
                "identifiers": [
                    {"start": "0", "end": 19.0, "Type": "NAME", "scope": "Deterministic"}
                ],
                "keep": [{"value": "5 mg", "start": None}],
                "known": None,
            }
        ),
    ],
)
def test_a_file_as_people_save_it_reads_the_same(content):
    Path("suite.jsonl").write_bytes(content.encode())
    assert list(leakbench.load_suite("suite.jsonl")) == list(leakbench.load_suite([GOOD]))


def test_another_encoding_must_be_named(cli):
    Path("suite.jsonl").write_text(json.dumps(GOOD).replace("Zeph", "Zéph"), encoding="cp1252")
    refused = cli("run", "suite.jsonl", "--target", "none")
    assert refused.code == 2 and "--encoding" in refused.err
    assert cli("run", "suite.jsonl", "--target", "none", "--encoding", "cp1252").code == 0


def test_a_limit_names_its_setting(cli):
    Path("leakbench.toml").write_text("[limits]\ncase_characters = 30")
    result = cli("run", write_lines("suite.jsonl", [GOOD]), "--target", "none")
    assert result.code == 2 and "`case_characters`" in result.err


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"id": "a", "text": "x"}, "repeats that of line 1"),
        ({"id": "Zephyrine", "text": "x"}, "not in the suite"),
        ({"id": "b", "redacted": "x"}, "needs `text`, `spans` or `error`"),
        ({"id": "b", "spans": [{"start": 0, "end": 32}]}, "31 characters"),
        ({"id": "b", "text": ["Zephyrine"]}, "`text`"),
    ],
)
def test_a_bad_output_stops_the_scoring(cli, row, cause):
    write_lines("suite.jsonl", [GOOD, GOOD | {"id": "b"}])
    write_lines("outputs.jsonl", [{"id": "a", "text": ""}, row])
    result = cli("score", "suite.jsonl", "outputs.jsonl", "--out", "run")
    assert result.code == 2
    assert "outputs.jsonl, line 2" in result.err and cause in result.err
    assert "Zephyrine" not in result.printed and not Path("run").exists()
