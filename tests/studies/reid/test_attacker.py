import re
from pathlib import Path

import pytest

import leakbench
from leakbench.studies.reid.demo import write_demo
from tests.llm.provider import Fault, Say, provider
from tests.marked import fraction
from tests.studies.reid.conftest import NOTES, PEOPLE

MODEL = "--model", "openai/any"


def reads_well(request):
    """Pick whoever has the most words in the document, or else the first."""
    people, _, document = request.user.partition("Document:")
    words = set(re.findall(r"\w+", document))
    lines = people.strip().splitlines()[1:]
    return {"person": max(lines, key=lambda line: len(words & {*re.findall(r"\w+", line[2:])}))[0]}


@pytest.fixture
def demo(monkeypatch):
    monkeypatch.setattr("leakbench.studies.reid.demo.OTHERS", 50)

    def run(target):
        suite, table = write_demo("demo", 10, 0, force=True)
        leakbench.run(suite, target, out="run", force=True)
        return table

    return run


def test_accuracy_is_chance_for_erase_beside_the_unredacted_text(demo, reid, monkeypatch):
    with provider(reads_well) as server:
        server.use(monkeypatch)
        result = reid(*MODEL, table=demo("erase"))
    score = result.card["attacker"]
    assert result.code == 0 and score["accuracy"]["value"] == score["chance"] == 0.2
    assert fraction(score["unredacted_accuracy"]) == (10, 10)
    assert score["usage"]["calls"] == len(server.requests) == 20
    assert server.requests[0].schema["properties"]["person"]["enum"] == list("ABCDE")
    assert not any("note-" in request.user for request in server.requests)


def test_every_redactor_faces_the_same_line_ups(demo, reid, monkeypatch):
    with provider(reads_well) as server:
        server.use(monkeypatch)
        for target in "erase", "none":
            result = reid(*MODEL, "--rows", 3, "--line-up", 3, table=demo(target))
    line_ups = [request.user.partition("Document:")[0] for request in server.requests]
    assert line_ups[:6] == line_ups[6:] and len(set(line_ups)) == 3
    assert fraction(result.card["attacker"]["accuracy"]) == (3, 3)


@pytest.mark.parametrize(
    "fault", [Fault(400), Say('{"per', cut_off=True), {"person": "Z"}, {"who": "Ada"}, "No."]
)
def test_an_errored_call_is_never_safe(scored, reid, monkeypatch, fault):
    scored({"a": "Nothing.", "b": NOTES["b"]})
    with provider(lambda asked: fault if "Nothing." in asked.user else reads_well(asked)) as server:
        server.use(monkeypatch)
        result = reid(*MODEL)
    score = result.card["attacker"]
    assert (result.code, score["errored_calls"], result.cases["a"]["pick"]) == (3, 1, "errored")
    assert (fraction(score["accuracy"]), fraction(score["answered_accuracy"])) == ((2, 2), (1, 1))
    assert "Ada" not in result.printed and '"error"' in Path("out/private/picks.jsonl").read_text()


def test_limits_are_checked_before_any_call(scored, reid, monkeypatch):
    scored({"a": "", "b": {"error": "down"}})
    with provider(reads_well) as server:
        server.use(monkeypatch)
        assert "3 calls" in reid(*MODEL, "--dry-run").out
        assert "needs 3 calls" in reid(*MODEL, "--max-calls", 2).err
        assert "only 8 people" in reid(*MODEL, "--line-up", 9).err
    assert not server.requests and not Path("out").exists()


@pytest.mark.parametrize(("suite", "table"), [(False, True), (True, False), (True, True)])
def test_the_suite_and_the_table_must_both_be_synthetic(scored, reid, monkeypatch, suite, table):
    marked_people = PEOPLE.replace("\n", ",true\n").replace("true", "synthetic", 1)
    scored({"a": "", "b": ""}, people=marked_people if table else PEOPLE, synthetic=suite)
    # The loopback server stands in for a remote host.
    monkeypatch.setattr("leakbench.studies.reid.attacker.Attacker.remote_host", "127.0.0.1")
    with provider(reads_well) as server:
        server.use(monkeypatch)
        monkeypatch.setenv("OPENAI_API_KEY", "test")
        result = reid(*MODEL)
        if suite and table:
            assert result.code == 0
            return
        assert "--allow-host 127.0.0.1" in result.err
        searching = reid("--model", "perplexity/any", "--allow-host", "127.0.0.1")
        assert "population must be" in searching.err and not server.requests
        assert reid(*MODEL, "--allow-host", "127.0.0.1").code == 0


def test_a_table_built_from_real_text_is_not_synthetic(scored, reid, monkeypatch):
    monkeypatch.setattr("leakbench.studies.reid.synthetic.OTHERS", 10)
    scored({"a": "", "b": ""})
    with provider(reads_well) as server:
        server.use(monkeypatch)
        result = reid("--model", "perplexity/any", table=None)
    assert result.code == 2 and "synthetic" in result.err and not server.requests


@pytest.mark.heavy
def test_a_real_model_picks_from_line_ups(demo, reid, local_llm, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", local_llm)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    flags = "--rows", 2, "--line-up", 3, "--timeout", 300
    result = reid("--model", "openai/local", *flags, table=demo("patterns"))
    score = result.card["attacker"]
    assert result.code == 0 and score["usage"]["input_tokens"] > 0
    assert score["answered_accuracy"]["denominator"] == 2
    assert score["unredacted_answered_accuracy"]["denominator"] == 2
