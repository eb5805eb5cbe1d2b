import json

import pytest

from leakbench.config import Limits
from leakbench.errors import BadReplyError, CallError, LeakbenchError
from leakbench.model import Found, Output, Span
from leakbench.targets.mcp.results import read_result
from leakbench.targets.mcp.tool_choice import choose_arguments, choose_tool

STRING = {"type": "string"}
MAPPED = {"text": "Hi Ada", "redacted_text": "Hi [A_B_1]", "token_map": {"[A_B_1]": "Ada"}}
DOCUMENTS = [
    '{"text": "Hello", "name": "Ada"}',
    '{"name": "Ada", "redacted_text": "Hello", "error": "Bo"}',
    '{"text": "{\\"text\\": 1}", "name": "Ada"}',
    '[{"start": 0, "end": 2, "name": "Ada"}]',
    '{"text": "Ada was cut',
    "[]",
]


def read(*blocks, structured=None, sent="Hi Ada", path=None):
    content = [each if isinstance(each, dict) else {"text": each} for each in blocks]
    result = {"isError": False, "content": content, "structuredContent": structured}
    return read_result(result, sent, path, Limits())


def test_the_usual_shapes_need_no_options():
    plain = Output(text="[NAME]")
    assert read("[NAME]") == read("[NAME]", structured={"result": "[NAME]"}) == plain
    assert read('{"text": "[NAME]"}') == read(structured={"text": "[NAME]"}) == plain
    assert read("a", {"resource": {"text": "Ada"}}).text == "a\nAda"
    assert read(structured={"result": [{"start": 3, "end": 6}]}).spans == [Span(3, 6)]
    assert read('{"text": "", "error": "busy"}').error == "busy"
    mapped, block = Output(text="Hi [A_B_1]", found=[Found("Ada", "A_B")]), json.dumps(MAPPED)
    assert read(block) == read(structured=MAPPED) == read(structured={"result": block}) == mapped


def test_reply_names_the_place():
    value = {"data": [{"clean": "[NAME]"}]}
    for result in ({"structured": value}, {"structured": {"result": json.dumps(value)}}, {}):
        assert read(json.dumps(value), path="data.0.clean", **result).text == "[NAME]"
    assert read('{"text": "a"}', structured={"count": 1}, path=".").text == '{"text": "a"}'
    with pytest.raises(BadReplyError, match="nothing at dirty"):
        read(structured=value, path="data.0.dirty")


@pytest.mark.parametrize("document", DOCUMENTS)
def test_a_document_that_is_json_is_not_taken_for_a_wrapping(document):
    for redacted in (document, document.replace("Hello", "[WORD]").replace("Ada", "Ad")):
        assert read(redacted, sent=document).text == redacted
        for field in ("text", "redacted_text"):
            wrapped = json.dumps({field: redacted})
            assert read(wrapped, sent=document).text == redacted
            with pytest.raises(CallError, match="not JSON"):
                read(wrapped[:-3], sent=document)
    assert read('{"error": 1}', sent=DOCUMENTS[0]).error == "1"
    assert read('{"spans": []}', sent=document).spans == []


@pytest.mark.parametrize(
    ("blocks", "structured"),
    [
        (['{"clean": "Ada"}'], None),
        (["Removed 3 names."], {"clean": "Ada"}),
        (["See the link.", {"uri": "file:///Ada"}], None),
        (['{"redacted_text": 3}'], None),
        ([], None),
    ],
)
def test_a_result_that_is_not_understood_is_refused(blocks, structured):
    with pytest.raises(BadReplyError) as refusal:
        read(*blocks, structured=structured)
    assert "Ada" not in str(refusal.value)


def test_choosing_a_tool():
    assert choose_tool(["redact_file", "redact"], None) == "redact"
    assert choose_tool(["unredact", "redaction_rules", "redactText"], None) == "redactText"
    assert choose_tool(["scrub"], None) == choose_tool(["redact", "scrub"], "scrub") == "scrub"
    with pytest.raises(LeakbenchError, match="tool=NAME, with one of: redact_a, redact_b"):
        choose_tool(["redact_a", "redact_b"], None)


def test_choosing_the_argument():
    schema = {"properties": {"note": STRING, "language": STRING}, "required": ["note", "language"]}
    assert choose_arguments("t", schema, None, {"language": "en"})["note"] == "{text}"
    assert choose_arguments("t", {**schema, "required": ["note"]}, None, {}) == {"note": "{text}"}
    assert choose_arguments("t", {}, None, {"notes": ["{text}"]}) == {"notes": ["{text}"]}
    for named, extra, said in [
        (None, {}, "argument=NAME. Its arguments are: note, language"),
        ("note", {}, "also needs language"),
        ("note", {"langauge": "en"}, "no argument 'langauge'"),
    ]:
        with pytest.raises(LeakbenchError, match=said):
            choose_arguments("t", schema, named, extra)
