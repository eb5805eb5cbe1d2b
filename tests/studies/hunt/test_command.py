import stat
from pathlib import Path

import pytest

from tests.marked import marked, scorecard, write_lines
from tests.studies.hunt.support import lines

NOTE = (
    "Seen in clinic. " * 40 + "Patient ⟦Imogen Thale⟧, SSN ⟦US_SSN:604-31-7729⟧, wrote from "
    "⟦EMAIL:ithale@quarrymail.org⟧ about her badge ⟦BADGE:QX-7741⟧ and her gout."
)
PRIVATE_WORDS = ("Thale", "7729", "ithale", "gout", "chart-of")


def assert_replays(cli, findings, target, *more):
    """Each finding leaks under `run`, each twin is handled, and a baseline of them holds."""
    cases = lines(findings)
    arguments = "--target", target, "--force", *more
    assert cli("run", findings, *arguments, "--out", "replay").code == 0
    firsts = [each["identifiers"][0]["verdict"] for each in lines("replay/verdicts.jsonl")]
    assert len(firsts) == len(cases) and set(firsts) <= {"leaked", "partial"}
    assert cli("gate", "replay", "--baseline", "held.jsonl", "--update").code == 0
    assert cli("run", findings, *arguments, "--baseline", "held.jsonl").code == 0
    write_lines("twins.jsonl", [case["meta"]["twin"] for case in cases])
    assert cli("run", "twins.jsonl", *arguments, "--out", "twins").code == 0
    assert scorecard("twins")["metrics"]["recall"]["value"] == 1
    return cases


def pairs(cases):
    return {(case["identifiers"][0]["type"], case["meta"]["family"]) for case in cases}


def test_redacta(cli):
    pytest.importorskip("redacta")
    done = cli("hunt", "--target", "redacta", "--out", "hunt")
    assert done.code == 0 and "Add --all" in done.out
    cases = assert_replays(cli, "hunt/findings.jsonl", "redacta")
    assert len(pairs(cases)) == len(cases) == scorecard("hunt")["counts"]["findings"] >= 60
    assert all(case["synthetic"] and len(case["text"]) < 200 for case in cases)
    assert cli("run", "hunt/over-redaction.jsonl", "--target", "redacta", "--out", "cost").code == 0
    assert scorecard("cost")["metrics"]["over_redaction"]["value"] == 1


@pytest.mark.heavy
def test_presidio(cli, presidio):
    assert cli("hunt", "--target", "presidio", "--out", "hunt").code == 0
    assert len(pairs(assert_replays(cli, "hunt/findings.jsonl", "presidio"))) >= 30


def test_erase_gives_an_empty_suite(cli):
    done = cli("hunt", "--target", "erase", "--budget", 40, "--out", "hunt")
    assert done.code == 0 and "There is no finding" in done.out
    assert Path("hunt/findings.jsonl").read_bytes() == b""
    assert scorecard("hunt")["kind"] == "hunt"
    assert cli("hunt", "--target", "erase", "--budget", 5, "--out", "hunt").code == 2
    assert cli("hunt", "--target", "erase", "--budget", 5, "--out", "hunt", "--force").code == 0


def test_invisible_characters_are_shown_and_errors_exit_3(cli):
    Path("weak.py").write_text(
        "def redact(text):\n    assert '|' not in text\n    return text * ('\\u200b' in text)\n"
    )
    done = cli("hunt", "--target", "py:weak.py:redact", "--budget", 150)
    assert done.code == 3 and "errored or timed out" in done.out
    assert "\\u200b" in done.out and "\u200b" not in done.out


def test_findings_from_a_users_suite_are_private(cli):
    write_lines("mine.jsonl", [marked(NOTE, id="chart-of-Thale")])
    arguments = "hunt", "--target", "patterns", "--from", "mine.jsonl", "--budget", 150
    done = cli(*arguments, "--out", "hunt")
    assert done.code == 0 and not Path("hunt/findings.jsonl").exists()
    shared = "".join(path.read_text() for path in Path("hunt").iterdir() if path.is_file())
    assert not any(word in done.printed + shared for word in PRIVATE_WORDS)
    assert stat.S_IMODE(Path("hunt/private/findings.jsonl").stat().st_mode) == 0o600
    cases = assert_replays(cli, "hunt/private/findings.jsonl", "patterns")
    assert {"US_SSN", "EMAIL"} <= {type_name for type_name, _ in pairs(cases)}
    for case in cases:
        assert "synthetic" not in case and "synthetic" not in case["meta"]["twin"]
        assert len(case["text"]) < 200 and case["meta"]["source"] == "chart-of-Thale"
    assert "7729" in cli(*arguments, "--show-values").out


def test_findings_from_a_synthetic_suite_are_shareable(cli):
    write_lines("mine.jsonl", [marked(NOTE, synthetic=True)])
    cli("hunt", "--target", "patterns", "--from", "mine.jsonl", "--budget", 40, "--out", "hunt")
    assert {case["synthetic"] for case in lines("hunt/findings.jsonl")} == {True}


def test_private_text_needs_its_host_allowed(cli, monkeypatch):
    """The server would be on loopback, which is here made to count as another machine."""
    monkeypatch.setattr("leakbench.transport.urls.is_loopback", lambda host: False)
    monkeypatch.setattr("leakbench.runs.executor.Executor.__enter__", pytest.fail)
    write_lines("mine.jsonl", [marked(NOTE)])
    done = cli("hunt", "--target", "https://localhost/redact", "--from", "mine.jsonl")
    assert done.code == 2 and "--allow-host localhost" in done.err


def test_a_dry_run_writes_nothing(cli):
    done = cli("hunt", "--target", "patterns", "--then", "erase", "--budget", 90, "--dry-run")
    assert done.code == 0 and done.out.count("45 calls") == 2 and not any(Path().iterdir())


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([], "--target"),
        (["--target", "erase", "--budget", "0"], "--budget"),
        (["--target", "erase", "--from", "missing.jsonl"], "missing.jsonl"),
        (["--target", "erase", "--from", "bare.jsonl"], "labels no identifier"),
    ],
)
def test_bad_usage(cli, arguments, advice):
    write_lines("bare.jsonl", [marked("Nothing here.")])
    done = cli("hunt", *arguments)
    assert done.code == 2 and advice in done.err
