import csv
import json

import pytest

from leakbench import Case, Identifier, LeakbenchError, Output, judge
from leakbench.api.injecting import inject
from leakbench.spelling.json_text import has_same_keys, path_at
from leakbench.synth.json_planting import plant_in_json, splice_in_json
from leakbench.synth.profile import load_profile
from leakbench.taxonomy import bundled_table
from tests.marked import write_lines

ARGUMENTS = json.dumps({"email": "a@b.org", "note": 'Zoë said "no" twice.'})
RECORD = {
    "level": "info",
    "status": 200,
    "user": {"email": "a@b.org", "firstName": "A", "verified": True, "plan": None},
    "user_agent": "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko)",
    "messages": [
        {"role": "user", "content": 'Grüße 🙂\nMy "premium" plan in C:\\plans is gone.'},
        {"role": "assistant", "tool_calls": [{"function": {"arguments": ARGUMENTS}}]},
        {"role": "user", "content": [{"type": "text", "text": "thanks"}]},
    ],
}
TEXT = json.dumps(RECORD)
SUPPORT = load_profile("support", "all")


def planted(seeds=6):
    return [plant_in_json("a", TEXT, SUPPORT, seed) for seed in range(seeds)]


def every_string(value, change):
    """Change each string, even in the JSON that another holds."""
    if isinstance(value, dict):
        return {key: every_string(each, change) for key, each in reversed(value.items())}
    if isinstance(value, list):
        return [every_string(each, change) for each in value]
    if isinstance(value, str) and value.startswith("{"):
        return json.dumps(every_string(json.loads(value), change), ensure_ascii=False)
    return change(value) if isinstance(value, str) else value


@pytest.mark.parametrize("plant", [plant_in_json, splice_in_json])
@pytest.mark.parametrize("name", ["support", "hipaa", "glba", "secrets"])
@pytest.mark.parametrize("escapes", [True, False])
def test_a_record_keeps_its_shape_and_each_label_quotes_its_text(plant, name, escapes):
    text, profile = json.dumps(RECORD, ensure_ascii=escapes), load_profile(name, "all")
    for seed in range(5):
        case = plant("a", text, profile, seed)
        record = json.loads(case.text)
        assert case.identifiers and has_same_keys(text, case.text)
        assert [record[key] for key in ("level", "status", "user_agent")] == [
            RECORD[key] for key in ("level", "status", "user_agent")
        ]
        call = record["messages"][1]["tool_calls"][0]["function"]
        assert has_same_keys(ARGUMENTS, call["arguments"])
        assert case.text.isascii() == escapes
        for label in *case.identifiers, *case.keep:
            assert case.text[label.start : label.end] == label.value
            assert json.loads(f'"{label.value}"')


def test_fitting_fields_free_text_and_a_tools_arguments_are_all_planted_in():
    found = {
        (".".join(map(str, path_at(case.text, each.start))), each.type)
        for case in planted()
        for each in case.identifiers
    }
    assert {each for each in found if each[0].startswith("user")} == {
        ("user.email", "EMAIL"),
        ("user.firstName", "NAME"),
    }
    assert {path for path, _ in found if path.startswith("messages")} == {
        "messages.0.content",
        "messages.1.tool_calls.0.function.arguments",
        "messages.2.content.0.text",
    }


@pytest.mark.parametrize("name", ["support", "hipaa", "glba", "secrets"])
def test_every_known_field_gets_a_whole_value_of_its_type_or_is_left(name):
    slots = {keys[0]: slot for slot, keys in bundled_table("json_fields")["slots"].items()}
    case = plant_in_json("a", json.dumps(dict.fromkeys(slots, "x")), load_profile(name, "all"), 0)
    labels = {path_at(case.text, each.start)[0]: each for each in case.identifiers}
    assert labels
    for key, value in json.loads(case.text).items():
        assert value == (json.loads(f'"{labels[key].value}"') if key in labels else "x")
        assert key not in labels or slots[key].startswith(labels[key].type)


def test_two_parties_are_two_people():
    text = json.dumps({"from": "a@b.org", "to": "c@d.org"})
    assert len({each.value for each in plant_in_json("a", text, SUPPORT, 0).identifiers}) == 2


WRITERS = {
    "compact": lambda record: json.dumps(record, separators=(",", ":"), ensure_ascii=False),
    "sorted": lambda record: json.dumps(record, indent=2, sort_keys=True),
    "escaped": lambda record: json.dumps(record).replace("@", "\\u0040").replace("/", "\\/"),
}
NOT_JSON = {"python": repr, "fenced": lambda record: f"```json\n{json.dumps(record)}\n```"}


@pytest.mark.parametrize("write", [*WRITERS, *NOT_JSON])
def test_a_record_that_is_only_written_again_leaks_everything(write):
    for case in planted():
        record = every_string(json.loads(case.text), str)
        verdict = judge(case, Output(text=(WRITERS | NOT_JSON)[write](record)))
        assert {each.verdict for each in verdict.identifiers} == {"leaked"}
        if write in WRITERS:
            assert all(each.kept for each in verdict.keep) and not verdict.lost


@pytest.mark.parametrize("write", WRITERS)
def test_writing_a_redacted_record_again_changes_no_verdict(write):
    for case in planted():
        text = case.text
        for each in reversed(case.identifiers):
            text = f"{text[: each.start]}[X]{text[each.end :]}" if each.type != "EMAIL" else text
        record = every_string(json.loads(text), str)
        direct, again = (judge(case, Output(text=e)) for e in (text, WRITERS[write](record)))
        assert again == direct
        assert {e.verdict for e in again.identifiers if e.type == "EMAIL"} == {"leaked"}


def test_a_label_by_value_is_found_under_escapes():
    text = json.dumps({"note": "Hi,\nZoë Quill"})
    case = Case(id="a", text=text, identifiers=[Identifier(type="NAME", value="Zoë Quill")])
    [found] = judge(case, Output(text=text)).identifiers
    assert text[found.start : found.end] == "Zo\\u00eb Quill"


def test_records_with_no_place_for_an_identifier_are_refused():
    write_lines("log.jsonl", [{"code": 1}, {"code": 2}])
    with pytest.raises(LeakbenchError, match="Nothing could be planted"):
        inject("log.jsonl", "support", "suite.jsonl", column=".")


def test_a_chat_that_pandas_wrote_into_a_csv_is_planted_as_json(tmp_path):
    turns = [{"role": "user", "content": "It's late, and my parcel has not come."}]
    with (tmp_path / "chats.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["id", "messages"], [1, turns]])
    inject(tmp_path / "chats.csv", "support", tmp_path / "suite")
    case = json.loads((tmp_path / "suite").read_text())
    assert has_same_keys(json.dumps(turns), case["text"]) and case["identifiers"]
