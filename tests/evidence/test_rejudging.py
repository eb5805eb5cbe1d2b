import itertools
import json
import shutil
from pathlib import Path

import pytest

import leakbench
from tests.evidence.support import CASES, OUTPUTS, VALUES, editing, swap
from tests.evidence.test_every_kind import a_downstream
from tests.marked import marked, scorecard, write_lines

SAMPLES = Path(__file__).parents[1] / "project" / "samples" / "v1"
VERIFY = "verify", "run", "--key", "ours.pub"


@pytest.fixture
def sealed(cli):
    """Signs a folder, and gives a function that verifies it."""

    def sign(folder):
        result = cli("sign", folder, "--key", "ours.key")
        assert result.code == 0, result.err
        return lambda: cli("verify", folder, "--key", "ours.pub")

    return sign


def is_judged_again(result):
    return result.code == 0 and "Judged again" in result.out


def keep_lines(name, change):
    path = Path("run/private", name)
    path.write_bytes(b"".join(change(path.read_bytes().splitlines(keepends=True))))


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda: swap("run/private/outputs.jsonl", "[NAME] takes", "Ada takes"), "Case a: its out"),
        (lambda: swap("run/private/outputs.jsonl", "Ivo Thale", "[NAME]"), "Case c: its output"),
        (lambda: swap("run/private/cases.jsonl", "Quill", "Quilt"), "Case a in private/ is not"),
        (lambda: keep_lines("outputs.jsonl", lambda lines: lines[1:]), "Case b: its output"),
        (lambda: keep_lines("outputs.jsonl", lambda lines: lines * 2), "cannot be read"),
        (lambda: keep_lines("cases.jsonl", lambda lines: lines[:2]), "lacks some"),
        (lambda: swap("run/private/cases.jsonl", '"end":9', '"end":900'), "cannot be read"),
        (lambda: swap("run/private/outputs.jsonl", "}", ""), "outputs.jsonl cannot be read"),
        (Path("run/private/outputs.jsonl").unlink, "private/outputs.jsonl is missing"),
        (Path("run/private/cases.jsonl").unlink, "private/cases.jsonl is missing"),
    ],
)
def test_private_files_that_do_not_give_the_verdicts_fail(cli, edit, cause):
    edit()
    result = cli(*VERIFY)
    assert result.code == 1 and cause in result.out
    assert not any(word in result.printed for word in (*VALUES, "verified"))


def test_a_figure_that_needs_the_text_is_checked_with_it(cli):
    with editing("unsigned/scorecard.json") as card:
        card["metrics"]["entity_recall"] |= {"value": 1.0, "numerator": 4}
    result = cli("sign", "unsigned", "--key", "ours.key")
    assert result.code == 2 and "metrics.entity_recall" in result.err


@pytest.mark.parametrize("name", ["outputs.jsonl", "cases.jsonl"])
def test_outputs_that_contradict_the_verdicts_are_not_signed(cli, name):
    swap(f"unsigned/private/{name}", " takes", " Quill takes")
    result = cli("sign", "unsigned", "--key", "ours.key")
    assert result.code == 2 and "not signed" in result.err and "Quill" not in result.printed
    assert not Path("unsigned/signature.json").exists()


def test_signing_says_whether_it_judged_again(cli, monkeypatch):
    shutil.copytree("unsigned", "old")
    assert is_judged_again(cli("sign", "unsigned", "--key", "ours.key"))
    monkeypatch.setattr("leakbench.evidence.rejudging.JUDGE_VERSION", 99)
    result = cli("sign", "old", "--key", "ours.key")
    assert result.code == 0 and "do not plainly contradict" in result.out


def test_another_judge_version_is_not_tampering(cli, monkeypatch):
    monkeypatch.setattr("leakbench.evidence.rejudging.JUDGE_VERSION", 99)
    result = cli(*VERIFY)
    assert result.code == 0 and "do not plainly contradict" in result.out


def test_a_stack_with_repeats_and_errors(sealed):
    calls = itertools.count()

    def flaky(text):
        return text.replace("Quill", "[NAME]") if next(calls) % 3 else 1 / 0

    leakbench.run(CASES, flaky, then=[lambda text: text.replace("Tom", "X")], repeat=2, out="stack")
    verify = sealed("stack")
    assert is_judged_again(verify())
    swap("stack/private/layer-1-outputs-2.jsonl", "Ada [NAME]", "[NAME]")
    assert verify().code == 1


def test_scored_outputs_with_spans_an_error_and_a_missing_row(sealed):
    outputs = [{"id": "c", "error": "down"}, {"id": "a", "spans": [{"start": 0, "end": 3}]}]
    leakbench.score(CASES, outputs, out="scored", conventions=["exact", "gauntlet"])
    assert is_judged_again(sealed("scored")())


@pytest.mark.parametrize(("made", "checked"), [("s", "s"), ("s", ""), ("s", "t"), ("", "s")])
def test_keyed_ids_are_compared_only_under_the_same_secret(sealed, monkeypatch, made, checked):
    monkeypatch.setenv("LEAKBENCH_SECRET", made)
    leakbench.score(CASES, OUTPUTS, out="keyed")
    monkeypatch.setenv("LEAKBENCH_SECRET", checked)
    verify = sealed("keyed")
    result = verify()
    assert is_judged_again(result) and ("LEAKBENCH_SECRET" in result.out) == (made != checked)
    swap("keyed/private/outputs.jsonl", "Ivo Thale", "[NAME]")
    assert verify().code == 1


def test_ages_are_counted_to_the_year_of_the_run(cli, sealed):
    case, output = marked("Born ⟦DOB:3 May 1950⟧.", "a"), {"id": "a", "text": "Born 1950."}
    leakbench.score([case], [output], policy="safe-harbor", out="then")
    assert is_judged_again(sealed(shutil.copytree("then", "now"))())
    with editing("then/scorecard.json") as card:
        card["stamp"]["time"] = "2060" + card["stamp"]["time"][4:]
    assert "judging its outputs again" in cli("sign", "then", "--key", "ours.key").err


def test_a_sample_that_lacks_twins_and_types_is_judged_again(sealed):
    cases = [marked("⟦BADGE:77120⟧", "other"), marked("Ask ⟦Ada Badge⟧.", "a", twin="other")]
    seed = next(n for n in range(9) if "a" in leakbench.load_suite(cases).sample(1, n))
    options = {"rows": 1, "seed": seed, "conventions": ["exact", "containment"]}
    leakbench.run(cases, lambda text: "Ask [BADGE].", out="sample", **options)
    verify = sealed("sample")
    assert is_judged_again(verify())
    swap("sample/private/outputs.jsonl", "[BADGE]", "[Ada Badge]")
    assert verify().code == 1


@pytest.mark.parametrize("kind", ["run", "downstream"])
def test_folders_from_the_first_release_verify_without_the_old_judge(sealed, kind):
    result = sealed(shutil.copytree(SAMPLES / kind, "old"))()
    assert result.code == 0
    assert "judge version 1 gave these verdicts" in result.out


def test_a_downstream_reply_is_judged_again(cli, sealed, monkeypatch):
    a_downstream(cli, monkeypatch)
    verify = sealed(Path("folder").rename("old"))
    replies = Path("old/private/replies.jsonl")
    rows = [json.loads(line) | {"text": "Nothing."} for line in replies.read_bytes().splitlines()]
    write_lines(replies, rows)
    assert verify().code == 1


def edit_output(folder, text):
    outputs = Path(folder, "private", "outputs.jsonl")
    write_lines(outputs, [json.loads(outputs.read_bytes()) | {"text": text}])


@pytest.fixture
def of_another_judge():
    leakbench.score([marked("Ask ⟦Ada Quill⟧.", "a")], [{"id": "a", "text": "Ask X."}], out="old")
    card = scorecard("old")
    card["stamp"]["judge_version"] = 1
    Path("old/scorecard.json").write_text(json.dumps(card))
    return "old"


@pytest.mark.parametrize("text", ["Ask Ada Quill.", "Ask QWRhIFF1aWxs."])
def test_a_run_of_another_judge_is_not_signed_if_todays_finds_more(cli, of_another_judge, text):
    edit_output(of_another_judge, text)
    assert cli("sign", of_another_judge, "--key", "ours.key").code == 2


def test_a_signed_run_of_another_judge_fails_only_on_a_plain_contradiction(
    sealed, of_another_judge
):
    verify = sealed(of_another_judge)
    edit_output(of_another_judge, "Ask QWRhIFF1aWxs.")
    assert verify().code == 0 and "finds more left of 1 identifier" in verify().out
    edit_output(of_another_judge, "Ask Ada Quill.")
    assert verify().code == 1
