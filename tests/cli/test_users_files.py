"""No command replaces a file that leakbench did not write, unless it is given --force."""

from pathlib import Path

import pytest

import leakbench
from leakbench.model import Output, Span
from leakbench.suites.fetch import CORPORA
from tests.evidence.support import snapshot
from tests.marked import marked, write_lines

CASES = [marked(f"⟦Ada⟧ was in ⟦keep:room {n}⟧.", f"c{n}") for n in range(8)]
TARGET = "--target", "cmd:sh -c 'touch called; sed s/Ada/X/'"
RUN = "run", "suite.jsonl", *TARGET
STUDIES = [
    RUN,
    (*RUN, "--resume"),
    ("score", "suite.jsonl", "outputs.jsonl"),
    ("survey", "notes.csv", *TARGET),
    ("hunt", "--budget", "20", *TARGET),
    ("downstream", "suite.jsonl", "--model", "none/none", *TARGET),
    ("reid", "run"),
]
MINE = "case,owner\n## leakbench results\nThese are my own notes.\n"


@pytest.fixture(autouse=True)
def _inputs():
    outputs = [Output(id=case.id, spans=[Span(0, 3, "PER", 0.9)]) for case in CASES]
    write_lines("suite.jsonl", CASES), write_lines("outputs.jsonl", outputs)
    Path("notes.csv").write_text("text\nAda was here today.\nAda has left the room.\n")
    leakbench.score("suite.jsonl", "outputs.jsonl", out="run")


def mine(name):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(MINE)
    return path


def assert_refused(cli, name, *command):
    before = snapshot(".")
    done = cli(*command)
    assert (done.code, name in done.err) == (2, True), done.err
    assert snapshot(".") == before


@pytest.mark.parametrize("command", STUDIES)
def test_a_study_is_refused_before_any_call(cli, command):
    mine("docs/report.html")
    assert_refused(cli, "report.html", *command, "--out", "docs")


@pytest.mark.parametrize(
    "name", ["gate.json", "gate-baseline.jsonl", "verdicts.jsonl", "scorecard.json", "report.html"]
)
def test_each_name_that_a_run_takes_needs_force(cli, name):
    path, other = mine(f"docs/{name}"), mine("docs/report.md")
    assert_refused(cli, name, *RUN, "--out", "docs", "--min-recall", "1")
    assert cli(*RUN, "--out", "docs", "--min-recall", "1", "--force").code == 0
    assert not path.exists() or path.read_text() != MINE
    assert other.read_text() == MINE


def test_a_users_private_folder_is_not_taken_over(cli):
    mine("docs/private/.gitignore")
    assert_refused(cli, "private", *RUN, "--out", "docs")


def test_a_folder_is_not_replaced_even_with_force(cli):
    mine("docs/verdicts.jsonl/notes.txt")
    assert_refused(cli, "is a folder", *RUN, "--out", "docs", "--force")


def test_a_folder_with_a_pages_name_outlives_a_forced_run(cli):
    path = mine("docs/report.html/notes.txt")
    assert cli(*RUN, "--out", "docs", "--force").code == 0
    assert path.read_text() == MINE


@pytest.mark.parametrize("flag", ["--force", "--retry-errors"])
def test_a_users_files_in_a_run_outlive_it(cli, flag):
    target = "cmd:sh -c 'test -e flag && sed s/Ada/X/'"
    command = "run", "suite.jsonl", "--target", target, "--out", "again"
    assert cli(*command).code == 3
    kept = [mine(f"again/{name}") for name in ("private/notes.txt", "private/mine.jsonl")]
    Path("flag").touch()
    assert cli(*command, flag).code == 0
    assert [path.read_text() for path in kept] == [MINE] * 2


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("report", "report.html"),
        ("report", "report.md"),
        ("report", "junit.xml"),
        ("report", "tables/verdicts.csv"),
        ("report", "figures/recall-by-type.svg"),
        ("sweep", "tables/sweep.json"),
        ("sweep", "figures/sweep.svg"),
    ],
)
@pytest.mark.parametrize("out", ["docs", "run"])
def test_reports_replace_only_their_own_files(cli, command, name, out):
    path = mine(f"{out}/{name}")
    assert_refused(cli, name, command, "run", "--out", out)
    assert cli(command, "run", "--out", out, "--force").code == 0
    assert path.read_text() != MINE
    assert cli(command, "run", "--out", out).code == 0


@pytest.mark.parametrize(
    "command",
    [
        ("convert", "suite.jsonl", "--out", "mine.txt"),
        ("inject", "--profile", "hipaa", "--rows", "2", "--out", "mine.txt"),
        ("export", "run", "--out", "mine.txt"),
    ],
)
def test_a_single_output_needs_force(cli, command):
    mine("mine.txt")
    assert_refused(cli, "mine.txt", *command)
    assert cli(*command, "--force").code == 0


def test_a_link_that_leads_nowhere_is_a_users_file_too(cli):
    Path("run.zip").symlink_to("unmounted/run.zip")
    assert_refused(cli, "run.zip", "export", "run", "--out", "run.zip")


def test_a_file_that_is_no_baseline_is_not_updated(cli):
    mine("mine.txt")
    assert_refused(cli, "mine.txt", "gate", "run", "--baseline", "mine.txt", "--update")


@pytest.mark.parametrize("name", ["report.html", "private/report.html", "report.md", "junit.xml"])
def test_a_gate_renews_only_its_own_pages(cli, name):
    path = mine(f"run/{name}")
    assert cli("gate", "run", "--min-recall", "1").code == 0
    assert path.read_text() == MINE


@pytest.mark.parametrize("name", ["gate.json", "gate-baseline.jsonl"])
def test_a_gate_is_not_recorded_over_a_users_file(cli, name):
    mine(f"run/{name}")
    assert_refused(cli, name, "gate", "run", "--min-recall", "1")


def test_a_users_gitignore_among_the_runs_is_kept(cli):
    path = mine("leakbench-runs/.gitignore")
    assert cli(*RUN).code == 0
    assert path.read_text() == MINE


def test_fetch_keeps_a_users_checksum_file(cli):
    mine("leakbench-corpora/.gitignore")
    record = mine(f"leakbench-corpora/{CORPORA['mtsamples'].files[0]}.sha256")
    assert_refused(cli, record.name, "fetch", "mtsamples", "--url", "not-an-address")
