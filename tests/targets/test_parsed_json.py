"""A target that asks for the parsed object of a case that is JSON."""

import json
from pathlib import Path

import pytest

from leakbench.errors import BadReplyError, CallError
from tests.targets.support import service, target

RECORD = {"text": "Hello", "error": "timeout", "user": {"email": "zoë@example.org", "visits": 3}}
CLEAN = RECORD | {"user": {"email": "[EMAIL]", "visits": 3}}


def scrub(record):
    record["user"]["email"] = "[EMAIL]"
    return record


def answer(spec, record=RECORD, **options):
    with target(spec, **options) as redactor:
        return redactor("a", record if isinstance(record, str) else json.dumps(record), {}).text


def test_a_function_in_a_worker_takes_and_returns_the_object():
    Path("ours.py").write_text("def scrub(r):\n    r['user']['email'] = '[EMAIL]'\n    return r\n")
    with target("py:ours.py:scrub", parsed=True) as redactor:
        assert json.loads(redactor("a", json.dumps(RECORD), {}).text) == CLEAN
        assert redactor.info.config["parsed"] is True


def test_a_list_that_comes_back_is_the_record_and_no_list_of_spans():
    turns = [{"role": "user", "content": "Hi", "start": 0, "end": 2}]
    assert json.loads(answer(lambda each: each, turns, parsed=True)) == turns


def test_a_case_that_is_not_json_arrives_as_a_string():
    assert answer(str.upper, "[note] hello", parsed=True) == "[NOTE] HELLO"


def test_a_function_that_parses_the_text_itself_is_judged_on_the_whole_record():
    assert json.loads(answer(lambda text: scrub(json.loads(text)))) == CLEAN


def test_a_function_that_returns_nothing_is_told_so():
    with pytest.raises(BadReplyError, match="NoneType, and not the redacted object"):
        answer(lambda record: None, parsed=True)


def test_a_service_is_posted_the_object_itself():
    with service(lambda request: (200, scrub(request.body))) as server:
        assert json.loads(answer(server.url, parsed=True)) == CLEAN


def test_the_object_may_stand_within_a_body_and_a_reply():
    with service(lambda request: (200, {"out": [scrub(request.body["events"][0])]})) as server:
        text = answer(server.url, parsed=True, body={"events": ["{text}"]}, reply="out.0")
    assert json.loads(text) == CLEAN


@pytest.mark.parametrize("reply", [None, "out"])
def test_a_refusal_is_an_error_and_not_a_record_with_nothing_left(reply):
    refusing = service(lambda request: (200, {"out": {}, "error": "overloaded"}))
    with refusing as server, pytest.raises(CallError, match="overloaded"):
        answer(server.url, {"user": RECORD["user"]}, parsed=True, reply=reply)
