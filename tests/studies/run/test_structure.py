"""Runs on cases that are JSON: their paths, and the cost of breaking them."""

import json
from pathlib import Path

import pytest

import leakbench
from leakbench.spelling.json_text import has_same_keys
from tests.marked import fraction, marked, scorecard, write_lines

CHAT = (
    '{"user": {"email": "⟦EMAIL:ada@quill.org⟧"}, "messages": [{"content": "I am ⟦Ada Quill⟧."}]}'
)
KEYED = '{"seen": {"tom@reeve.org": {"note": "Ask ⟦Eve Marsh⟧"}, "Thale": {"note": "⟦Ivo Thale⟧"}}}'
CLEAN = '{"messages":[{"content":"I am [NAME]."}],"user":{"email":"[EMAIL]"}}'


def scored(cli, output, *flags, source=CHAT):
    write_lines("suite.jsonl", [marked(source, "a"), marked("Hello ⟦Una Frost⟧.", "b")])
    write_lines("out.jsonl", [{"id": "a", **output}, {"id": "b", "text": "Hello [NAME]."}])
    return cli("score", "suite.jsonl", "out.jsonl", "--out", "run", "--force", *flags)


@pytest.mark.parametrize(
    ("other", "is_kept"),
    [
        ('{ "b": [{"c": null}],\n"\\u0061": "[X]" }', True),
        ('{"a": 1, "b": [{"c": [X]}]}', False),
        ('{"a": 1, "b": []}', False),
        ('{"a": 1, "b": [{"c": 2}], "d": 3}', False),
        ('{"a": 1, "b": [{"c": NaN}]}', False),
        ('{"a": 1, "b": "[{\\"c\\": 2}]"}', False),
        ("", False),
    ],
)
def test_structure_is_kept_by_json_with_the_same_keys(other, is_kept):
    assert has_same_keys('{"a": 1, "b": [{"c": 2}]}', other) == is_kept


@pytest.mark.parametrize(
    ("output", "kept"),
    [
        ({"text": CLEAN}, 1),
        ({"text": CLEAN[:-1]}, 0),
        ({"error": "down"}, 0),
        ({"spans": [{"start": 20, "end": 33}]}, 1),
        ({"spans": [{"start": 19, "end": 33}]}, 0),
    ],
)
def test_only_json_cases_count_and_a_floor_holds_them(cli, output, kept):
    done = scored(cli, output, "--min-structure-kept", 1)
    assert fraction(scorecard("run")["metrics"]["structure_kept"]) == (kept, 1)
    assert (done.code == 0) == bool(kept)


def test_a_floor_is_not_met_by_a_suite_with_no_json(cli):
    done = scored(cli, {"text": "[X]"}, "--min-structure-kept", 0, source="⟦Ada Quill⟧")
    assert done.code == 1 and "no case is JSON" in done.printed


def test_a_baseline_holds_the_structure_though_recall_is_unchanged(cli):
    scored(cli, {"text": CLEAN})
    assert cli("gate", "run", "--baseline", "baseline.jsonl", "--update").code == 0
    done = scored(cli, {"text": CLEAN[:-1]}, "--baseline", "baseline.jsonl")
    assert done.code == 1 and "JSON structure: kept -> broken" in done.printed


def test_findings_name_their_path_in_every_format(cli):
    done = scored(cli, {"text": CLEAN.replace("[NAME]", "Ada Quill")})
    assert cli("report", "run").code == 0
    by_path = scorecard("run")["by_path"]
    assert {path: fraction(each["recall"]) for path, each in by_path.items()} == {
        "messages.*.content": (0, 1),
        "user.email": (1, 1),
    }
    naming = {e.suffix for e in shareable() if "messages.0.content" in e.read_text("utf-8")}
    assert naming >= {".jsonl", ".html", ".xml", ".csv"} and "messages.0.content" in done.out


def test_a_key_that_is_private_text_stays_under_private(cli):
    done = scored(cli, {"text": marked(KEYED).text}, source=KEYED)
    printed = done.printed + cli("report", "run").printed + cli("show", "run").printed
    verdict = json.loads(Path("run/verdicts.jsonl").read_text().splitlines()[0])
    assert all(each["path"].endswith(".WITHHELD.note") for each in verdict["identifiers"])
    for text in printed, *(each.read_text("utf-8") for each in shareable()):
        assert "reeve" not in text and "Thale" not in text
    assert "seen.tom@reeve.org.note" in cli("show", "run", "a", "--show-values").out


def test_a_function_that_walks_the_object_keeps_the_structure():
    def scrub(record):
        return record | {"user": {"email": None}}

    run = leakbench.run([marked(CHAT)], scrub, options={"parsed": True}, out="run")
    assert run.scorecard.metrics["structure_kept"].value == 1
    assert [each.verdict for each in next(run.verdicts()).identifiers] == ["removed", "leaked"]


def shareable():
    return [e for e in Path("run").rglob("*") if e.is_file() and "private" not in e.parts]


def test_the_keys_of_a_map_are_withheld_however_often_they_come():
    def entry(at):
        login = ("jtiwari", "nokafor")[at % 2]
        note = '{"memo_x": "⟦Eve Marsh⟧"}'
        return marked(f'{{"acl": {{"{login}": {note}}}, "alice": {note}}}', f"c{at}")

    run = leakbench.run([*map(entry, range(20))], "none", out="run")
    assert [*run.scorecard.by_path] == ["WITHHELD.memo_x", "acl.WITHHELD.memo_x"]
