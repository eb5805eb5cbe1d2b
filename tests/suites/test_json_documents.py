"""Which part of a JSON record is the text: all of it, a field, or a path."""

import json
from pathlib import Path

import pytest

from leakbench.errors import LeakbenchError
from leakbench.suites.documents import pick_documents
from leakbench.suites.reading import Reading
from tests.marked import write_lines

PROSE = "The parcel never arrived and I would like a refund."
TURNS = [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Grüße"}]


def pick(*records, column=None, path="corpus.jsonl"):
    if records:
        write_lines(path, records)
    return pick_documents(Path(path), Reading(column=column), rows=None, seed=0)


def texts(picked):
    return sorted(each.text for each in picked.documents)


@pytest.mark.parametrize(
    "record",
    [
        {"id": 1, "messages": TURNS},
        {"summary": PROSE, "request": {"messages": TURNS}},
        {"conversations": [{"from": "human", "value": "Hi"}]},
        TURNS,
        {"prompt": PROSE, "completion": PROSE},
        {"level": "info", "msg": "signed in", "who": "ada"},
        {"timestamp": "2024-05-06", "message": PROSE, "ip": "10.0.0.1"},
        {"event": {"message": PROSE, "email": "ada@example.org"}},
        {"text": PROSE, "user": {"email": "ada@example.org"}},
    ],
)
def test_a_chat_or_a_log_entry_is_read_whole(record):
    picked = pick(record, record)
    assert [json.loads(text) for text in texts(picked)] == [record]
    assert (picked.column, picked.has_unread_fields) == (".", False)


@pytest.mark.parametrize(
    "record",
    [
        {"body": PROSE, "email": "ada@example.org"},
        {"text": PROSE, "level": "B2"},
        {"text": PROSE, "spans": [{"value": "ada@example.org"}], "meta": {"source": PROSE}},
    ],
)
def test_a_row_of_a_table_gives_its_text_and_says_that_there_is_more(record):
    picked = pick(record, record)
    assert (texts(picked), picked.has_unread_fields) == ([PROSE], True)


def test_a_field_that_only_a_late_record_has_is_not_left_out():
    early = [{"message": f"{PROSE} {number}"} for number in range(300)]
    assert pick(*early, {"message": PROSE, "user": {"email": "ada@example.org"}}).column == "."


def test_one_file_of_chats_makes_a_folder_whole_records():
    Path("logs").mkdir()
    write_lines("logs/a.jsonl", [{"message": PROSE}] * 2)
    write_lines("logs/b.jsonl", [{"messages": TURNS}] * 2)
    found = [json.loads(text) for text in texts(pick(path="logs"))]
    assert found == [{"message": PROSE}, {"messages": TURNS}]


def test_a_line_is_sent_as_it_is_written_unless_it_is_not_strictly_json():
    line = '{"level":"info",  "msg":"Zo\\u00eb"}'
    Path("corpus.jsonl").write_text(f'{line}\r\n{{"level": "warn", "msg": "slow", "ms": NaN}}\n')
    assert texts(pick()) == ['{"level": "warn", "msg": "slow", "ms": null}', line]


def test_a_file_with_one_chat_is_one_record():
    Path("chat.json").write_text(json.dumps({"messages": TURNS}, indent=2))
    assert [json.loads(text) for text in texts(pick(path="chat.json"))] == [{"messages": TURNS}]


@pytest.mark.parametrize(
    ("column", "text"),
    [
        ("messages.1.content", "Grüße"),
        ("$.messages[0].content", "Hello"),
        ("messages[*].content", "Hello\n\nGrüße"),
        ("messages.*", json.dumps(TURNS, ensure_ascii=False)),
        ("user", '{"a.b": "dotted"}'),
        ("user.a.b", "dotted"),
    ],
)
def test_column_takes_a_path(column, text):
    record = {"messages": TURNS, "user": {"a.b": "dotted"}}
    assert texts(pick(record, record, column=column)) == [text]


def test_a_path_that_no_record_has_is_refused():
    with pytest.raises(LeakbenchError, match=r"no column `messages\.5\.content`"):
        pick({"messages": TURNS}, {"messages": TURNS}, column="messages.5.content")


def test_half_of_an_emoji_does_not_cost_the_corpus():
    Path("corpus.jsonl").write_text('{"level": "info", "msg": "Cut \\ud83d\\ude00\\ud83d"}\n')
    assert [json.loads(text)["msg"] for text in texts(pick())] == ["Cut 😀\ufffd"]
