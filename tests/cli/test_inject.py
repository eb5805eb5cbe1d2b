import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from leakbench import load_suite
from leakbench.taxonomy import categories, category

NOTES = [f"Zygomatic note {word} is here. It has two sentences." for word in "abcdef"]


def corpus(texts, name="notes.csv"):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
    return name


@pytest.fixture
def inject(cli):
    return lambda *more, out="s.jsonl": cli("inject", "--profile", "hipaa", "--out", out, *more)


def test_with_no_corpus_it_makes_500_synthetic_rows_of_every_category(cli, inject):
    assert inject().code == 0
    cases = list(load_suite("s.jsonl"))
    assert len({case.text for case in cases}) == 500
    assert all(case.synthetic and not case.partly_labelled for case in cases)
    found = {category("hipaa", label.type) for case in cases for label in case.identifiers}
    assert found == {*categories("hipaa")}
    assert cli("verify", "s.jsonl").code == 0


@pytest.mark.parametrize("mode", ["sentences", "splice"])
def test_a_suite_from_a_corpus_is_private_and_partly_labelled(cli, inject, tmp_path, mode):
    result = inject(tmp_path / corpus([*NOTES, "", NOTES[0]]), "--mode", mode)
    assert result.code == 0
    assert "Skipped: 1 empty, 1 repeated" in result.out
    assert "Try --density" in result.out
    assert all(case.partly_labelled and not case.synthetic for case in load_suite("s.jsonl"))
    manifest = Path("s.jsonl.manifest.json")
    assert {path.stat().st_mode & 0o777 for path in (Path("s.jsonl"), manifest)} == {0o600}
    for private in ("Zygomatic", str(tmp_path), "notes.csv"):
        assert private not in manifest.read_text() + result.printed
    assert cli("verify", "s.jsonl").code == 0


def test_a_row_depends_only_on_the_seed_and_its_text(inject):
    def lines(name, texts, *more):
        assert inject(corpus(texts), *more, out=name).code == 0
        # A line ends with its row's own id and columns.
        return [line.rpartition(b',"meta":')[0] for line in Path(name).read_bytes().splitlines()]

    whole = lines("a", NOTES)
    assert lines("b", NOTES[::-1]) == whole
    assert {*lines("c", NOTES[2:4])} < {*whole}
    assert not {*lines("d", NOTES, "--seed", 1)} & {*whole}


def test_another_process_writes_the_same_bytes(inject):
    inject("--rows", 40)
    subprocess.run(
        [sys.executable, "-m", "leakbench", "inject", "--profile=hipaa", "--out=t", "--rows=40"],
        env=os.environ | {"PYTHONHASHSEED": "7", "TZ": "Pacific/Auckland", "LC_ALL": "C"},
        check=True,
    )
    for suffix in ("", ".manifest.json"):
        assert Path(f"t{suffix}").read_bytes() == Path(f"s.jsonl{suffix}").read_bytes()


def test_the_halves_share_no_template(inject):
    used = []
    for half in ("even", "odd"):
        inject("--rows", 20, "--templates", half, out=half)
        labels = [label for case in load_suite(half) for label in [*case.identifiers, *case.keep]]
        used.append({int(label.meta["template"].rpartition(".")[2]) % 2 for label in labels})
    assert used == [{0}, {1}]


def test_a_copied_profile_can_be_changed(cli, inject):
    assert inject("--copy-profile", out="mine.toml").code == 0
    mine = Path("mine.toml")
    mine.write_text(mine.read_text().replace("[20, 25]", "[7, 7]"))
    assert cli("inject", "--profile", mine, "--out", "s.jsonl", "--rows", 5).code == 0
    assert {len(case.identifiers) for case in load_suite("s.jsonl")} == {7}
    assert json.loads(Path("s.jsonl.manifest.json").read_text())["recipe"]["profile"] == "mine"
    assert inject("--copy-profile", out="mine.toml").code == 2


def test_nothing_is_overwritten_unasked(inject):
    Path("s.jsonl").write_text("mine")
    result = inject("--rows", 1)
    assert (result.code, "--force" in result.err) == (2, True)
    assert inject(corpus(NOTES), "--rows", 99, "--force").code == 2
    assert Path("s.jsonl").read_text() == "mine"
    assert "is an input" in inject("notes.csv", "--force", out="notes.csv").err
    assert inject("notes.csv", "--force").code == 0
    assert Path("s.jsonl").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--profile", "sox"], "hipaa, glba, support"),
        (["--rows", 0], "--rows must be above 0"),
        (["--rows", 10**6], "distinct rows"),
        (["--density", 0], "--density must be above 0"),
        (["--density", "nan"], "--density must be above 0"),
        (["--mode", "weave"], "sentences or splice"),
        (["--templates", "half"], "all, even or odd"),
        (["--mode", "splice", "--templates", "odd"], "uses no templates"),
        (["--column", "text"], "Name the corpus"),
        (["--out", "."], "is a folder"),
        (["absent.csv"], "absent.csv"),
    ],
)
def test_bad_usage_is_named_and_writes_nothing(inject, arguments, cause):
    result = inject(*arguments)
    assert (result.code, cause in result.err) == (2, True)
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("file", "profile"),
    [("mtsamples/mtsamples_kaggle_slice.csv", "hipaa"), ("cfpb/complaints_sample.csv", "glba")],
)
def test_the_public_corpora_inject_and_verify(cli, corpora, file, profile):
    assert cli("inject", corpora / file, "--profile", profile, "--out", "s", "--rows", 50).code == 0
    assert all(20 <= len(case.identifiers) <= 25 for case in load_suite("s"))
    assert cli("verify", "s").code == 0
