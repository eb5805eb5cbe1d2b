"""A study that has only its own code and a line in the registry gets all that the others have."""

import zipfile
from pathlib import Path

import pytest

import leakbench
from leakbench.runs.folder import Destination
from leakbench.studies import STUDIES
from tests.marked import marked
from tests.studies.toy import run_toy

CASES = [marked("Ask ⟦Imogen Thale⟧.", "one"), marked("Ask ⟦Tobias Wren⟧.", "two")]


@pytest.fixture(autouse=True)
def _registered(monkeypatch):
    monkeypatch.setitem(STUDIES, "toy", "tests.studies.toy:Toy")


def toy(target, out="toy", **options):
    return run_toy(leakbench.load_suite(CASES), target, Destination(out, **options))


def only_imogen(text):
    return text.replace("Imogen Thale", "X")


def test_it_gets_every_format(cli):
    toy(only_imogen)
    assert Path("toy/private/report.html").exists() and cli("report", "toy").code == 0
    for name in "report.html", "report.md", "junit.xml":
        assert "1 of 2" in Path("toy", name).read_text()
    assert Path("toy/tables/verdicts.csv").read_text().split()[1:] == ["one,passed", "two,failed"]
    assert "counts,,failed,1," in Path("toy/tables/metrics.csv").read_text()
    assert "Not shortened: 1 of 2" in cli("show", "toy").out
    assert "Case two  failed" in cli("show", "toy", "two").out


def test_it_is_gated(cli):
    toy(only_imogen)
    toy("none", "worse")
    assert cli("gate", "toy", "--baseline", "base.jsonl", "--update").code == 0
    result = cli("gate", "worse", "--baseline", "base.jsonl")
    assert result.code == 1 and "length: passed -> failed" in result.out
    assert "passed -&gt; failed" in Path("worse/report.html").read_text()


def test_it_is_signed_exported_and_verified(cli):
    toy(only_imogen)
    cli("report", "toy")
    cli("keygen", "--out", "team")
    assert cli("sign", "toy", "--key", "team.key").code == 0
    assert cli("export", "toy", "--out", "toy.zip").code == 0
    assert "tables/verdicts.csv" in zipfile.ZipFile("toy.zip").namelist()
    assert cli("verify", "toy.zip", "--key", "team.pub").code == 0


def test_its_scorecard_is_recounted(cli):
    toy(only_imogen)
    verdicts = Path("toy/verdicts.jsonl")
    verdicts.write_text(verdicts.read_text().replace("failed", "passed"))
    result = cli("report", "toy")
    assert result.code == 2 and "counts.failed" in result.err


def test_it_is_resumed_and_only_as_itself():
    calls = []

    def counted(text):
        calls.append(text)
        return only_imogen(text)

    def stop():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_toy(leakbench.load_suite(CASES), counted, Destination("toy"), stop)
    with pytest.raises(leakbench.LeakbenchError, match="an unfinished toy, not a run"):
        leakbench.run(CASES, counted, out="toy", resume=True)
    resumed = toy(counted, resume=True)
    assert [each.outcome for each in resumed.verdicts()] == ["passed", "failed"]
    assert calls == [CASES[0].text, CASES[1].text]
    assert toy(counted, resume=True).was_already_finished and len(calls) == 2
