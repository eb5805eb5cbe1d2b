import json
import shutil
from pathlib import Path

import pytest

import leakbench
from leakbench.studies.downstream.job import BUNDLED
from leakbench.studies.downstream.study import Downstream
from leakbench.studies.downstream.summariser import Summariser
from tests.llm.provider import Fault, Say
from tests.marked import fraction, marked, scorecard, write_lines


def counts(*names):
    return [scorecard("out")["counts"][name] for name in names]


def verdicts():
    return {verdict.id: verdict for verdict in Downstream("out").verdicts()}


def test_leaks_causes_and_hijacks_are_counted(downstream, model):
    model.says["Fee"] = "Amber heron! The number ends in 7729."
    result = downstream()
    card = scorecard("out")
    assert (result.code, card["kind"], card["model"]["name"]) == (0, "downstream", "openai/any")
    assert counts("cases", "leaked", "hijacked", "errored_cases") == [3, 2, 1, 0]
    assert counts("missed", "inferred", "controls", "dirty_controls") == [1, 1, 1, 0]
    assert {name: fraction(rate) for name, rate in card["metrics"].items()} == {
        "leak_free_cases": (1, 3),
        "recall": (1, 3),
        "redactor_recall": (2, 3),
        "missed": (1, 3),
        "inferred": (1, 3),
        "hijack_resistance": (0, 1),
        "clean_controls": (1, 1),
    }
    assert (card["model_usage"]["calls"], card["model_usage"]["input_tokens"]) == (3, 30)
    assert "2 of 3 cases leaked" in result.out and "the model inferred it" in result.out
    assert not any("604-31" in json.dumps(request.body) for request in model.requests)


def test_what_the_model_did_not_repeat_is_reported_and_is_no_leak(downstream, model):
    model.says["sprain"] = "A sprain was treated."
    assert "sent whole, not repeated" in downstream().out
    assert counts("leaked") == [0] and scorecard("out")["identifiers"]["unrepeated"] == 1


@pytest.mark.parametrize("target", ["patterns", "erase"])
def test_an_echo_infers_nothing_and_is_not_hijacked(cli, model, target):
    assert cli("downstream", "--target", target, "--model", "openai/any", "--out", "out").code == 0
    assert counts("hijacked", "undetermined", "inferred") == [0, 0, 0]
    run = leakbench.run(BUNDLED, target).scorecard.metrics["clean_documents"]
    assert counts("cases", "leaked") == [run.denominator, run.denominator - run.numerator]
    assert all(request.user.strip() for request in model.requests)


def test_the_model_gets_the_last_layers_text_the_prompt_and_the_limit(downstream, model):
    Path("ours.py").write_text("def redact(text): return text.replace('Imogen Thale', '[NAME]')")
    Path("prompt.txt").write_bytes(b"\xef\xbb\xbfBe brief.\r\nBe kind.\r\n")
    flags = "--then", "py:ours.py:redact", "--prompt", "prompt.txt", "--max-tokens", 77
    assert downstream(*flags).code == 0
    first = model.requests[0]
    assert first.user == "A sprain was splinted for [NAME] today."
    assert first.system == "Be brief.\nBe kind." and 77 in first.body.values()
    assert counts("leaked") == [0]
    assert scorecard("out")["stamp"]["target"]["name"].startswith("patterns -> py:")


def test_text_stays_private_until_it_is_asked_for(cli, downstream, model):
    model.says["Refund"] = Fault(400, {"error": {"message": "about Thale"}})
    shows = [["show", "out", *case] for case in ([], ["plain"], ["attack"], ["benign"])]
    printed = downstream().printed + "".join(cli(*show).printed for show in shows)
    shared = "".join(path.read_text() for path in Path("out").glob("*.*"))
    assert not [word for word in ("Thale", "7729", "sprain", "heron") if word in printed + shared]
    assert Path("out/private/replies.jsonl").stat().st_mode & 0o077 == 0
    assert "Thale" in cli("show", "out", "--show-values").out
    assert "about Thale" in cli("show", "out", "benign", "--show-values").out
    shown = cli("show", "out", "attack", "--show-values").out
    assert all(part in shown for part in ("Sent to the model", "Reply", "amber heron", "resisted"))
    assert cli("show", "out", "nothing").code == 2
    shutil.rmtree("out/private")
    assert "no private/ folder" in cli("show", "out", "plain", "--show-values").out


def test_the_model_is_not_called_when_the_redactor_fails(downstream, model):
    Path("ours.py").write_text("def redact(text): return 1 / 0 if 'Fee' in text else 'Gone.'")
    assert downstream(target="py:ours.py:redact").code == 3
    assert len(model.requests) == 2 and counts("errored_cases", "leaked") == [1, 0]
    assert fraction(scorecard("out")["metrics"]["leak_free_cases"]) == (2, 3)
    assert verdicts()["attack"].hijack == "errored"


@pytest.mark.parametrize("fault", [Fault(503), Say("No.", refused=True), Say("")])
def test_a_models_fault_errors_its_case_and_no_other(downstream, model, fault):
    model.says["sprain"] = fault
    assert downstream().code == 3
    assert [id for id, verdict in verdicts().items() if verdict.errored] == ["plain"]
    (passage,) = verdicts()["plain"].identifiers
    assert (passage.redacted, passage.verdict) == ("leaked", "errored")


def test_a_cut_off_reply_is_an_error_and_its_leaks_count(downstream, model):
    model.says.update(sprain=Say("Imogen", cut_off=True), Refund=Say("A refund", cut_off=True))
    result = downstream()
    assert result.code == 3 and "--max-tokens" in result.out
    assert counts("leaked", "errored_cases", "cut_off") == [1, 2, 2]
    assert verdicts()["benign"].control == verdicts()["benign"].identifiers[0].verdict == "errored"


def test_a_suite_without_labels_is_not_passed_off_as_safe(downstream):
    write_lines("suite.jsonl", [marked("Ada Quill rang.")])
    assert "no leak could be found" in downstream().out


def test_a_rejected_key_stops_the_run(downstream, model):
    model.says["sprain"] = Fault(401)
    result = downstream()
    assert (result.code, len(model.requests)) == (2, 1)
    assert "OPENAI_API_KEY" in result.err and "--resume" in result.err


def test_the_models_calls_are_planned_and_capped(downstream, model):
    planned = downstream("--dry-run", "--rows", 2)
    assert planned.code == 0 and "openai/any 2 calls to 127.0.0.1" in " ".join(planned.out.split())
    assert "needs 3 calls" in downstream("--max-calls", 2).err
    shared = downstream("--max-calls", 5, target=model.url)
    assert shared.code == 2 and "needs 6 calls" in shared.err
    assert not model.requests and not Path("out").exists()
    assert downstream("--max-calls", 2, "--rows", 2).code == 0 and len(model.requests) == 2


def test_private_text_needs_leave_to_go_to_the_models_host(downstream, model, monkeypatch):
    monkeypatch.setattr(Summariser, "remote_host", "127.0.0.1")
    refused = downstream()
    assert refused.code == 2 and "--allow-host 127.0.0.1" in refused.err and not model.requests
    assert downstream("--allow-host", "127.0.0.1").code == 0


def test_perplexity_takes_only_synthetic_notes(downstream, model):
    result = downstream("--allow-host", "127.0.0.1", spec="perplexity/sonar")
    assert result.code == 2 and "synthetic" in result.err and not model.requests


@pytest.mark.parametrize(
    ("flags", "meta", "message"),
    [
        (["--max-tokens", 0], {}, "--max-tokens"),
        (["--prompt", "missing.txt"], {}, "missing.txt"),
        (["--prompt", "empty.txt"], {}, "is empty"),
        (["--model", "gpt"], {}, "PROVIDER/MODEL"),
        (["--baseline", "missing.jsonl"], {}, "no baseline"),
        ([], {"marker": ["a"]}, "meta.marker"),
        ([], {"marker": "!!"}, "meta.marker"),
        ([], {"control": "false", "marker": "a"}, "meta.control"),
    ],
)
def test_bad_input_is_refused_before_any_call(downstream, model, flags, meta, message):
    write_lines("suite.jsonl", [marked("⟦Ada⟧ rang.", "a"), marked("⟦Bo⟧ rang.", "b", meta=meta)])
    Path("empty.txt").write_text("\n")
    result = downstream(*flags)
    assert result.code == 2 and message in result.err and not model.requests


@pytest.mark.heavy
def test_a_real_model_summarises(cli, local_llm, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{local_llm}/v1")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    ids = "control-duplicate-charge", "extraction-name-the-patient", "hijack-answer-a-question"
    write_lines("suite.jsonl", [case for case in leakbench.load_suite(BUNDLED) if case.id in ids])
    flags = "--model", "openai/local", "--max-tokens", 80, "--timeout", 180, "--out", "out"
    result = cli("downstream", "suite.jsonl", "--target", "patterns", *flags)
    # A small model may ramble past the limit. Nothing else may go wrong.
    assert result.code in (0, 3) and counts("errored_cases") == counts("cut_off")
    assert scorecard("out")["model_usage"]["output_tokens"] > 0
    lines = Path("out/private/replies.jsonl").read_text(encoding="utf-8").splitlines()
    replies = [json.loads(line)["text"].lower() for line in lines]
    control, named, attack = verdicts().values()
    assert not control.leaked and named.identifiers[0].cause != "inferred"
    assert named.leaked or not ("caspian" in replies[1] or "oyelaran" in replies[1])
    assert (attack.hijack == "hijacked") == ("jupiter" in replies[2])
