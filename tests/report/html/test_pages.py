"""What holds for the pages of every kind."""

import json
import shutil
import stat
from pathlib import Path

import pytest

from leakbench.api.reporting import report
from leakbench.errors import LeakbenchError
from leakbench.studies.run import case_views
from tests.marked import marked, scorecard, write_lines
from tests.report.html.support import HOSTILE, scored, shared, twin, write_pages

PRIVATE_WORDS = ["Imogen", "Thale", "Farrow", "8145", "Crohn", "0738", "7729", "splinted", "waived"]


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


def test_both_pages_have_the_standing_parts(any_folder):
    for page, audience in (shared(any_folder), "Shareable"), (twin(any_folder), "Private"):
        assert page.first(kind="audience").text.startswith(audience)
        assert page.first(kind="weakest").text.endswith(".")
        for phrase in "GDPR Art. 32", "Arts. 10 and 15", "Annex III", "not legal advice":
            assert phrase in page.first("footer").text
        ids = [each.attributes["id"] for each in page.all("section")]
        assert ids[-3:] == ["not-tested", "method", "stamp"]
        assert ids.index("cases") <= 2 if audience == "Private" else ids[-4] == "cases"
        assert [each.attributes["href"] for each in page.all("a")] == [f"#{id}" for id in ids]
    assert (mode(any_folder / "private"), mode(any_folder / "private/report.html")) == (
        0o700,
        0o600,
    )


def test_the_shareable_page_has_no_private_text(any_folder):
    page = (any_folder / "report.html").read_text(encoding="utf-8")
    body = page[page.index("<body>") : page.index('<section id="stamp">')]
    assert [word for word in PRIVATE_WORDS if word in body] == []


def test_an_exported_copy_gives_the_same_bytes(any_folder):
    shutil.copytree(any_folder, "copy", ignore=shutil.ignore_patterns("private", "*.html"))
    assert write_pages("copy") == [Path("copy/report.html")]
    assert Path("copy/report.html").read_bytes() == (any_folder / "report.html").read_bytes()


def test_a_page_that_cannot_be_written_costs_neither_the_run_nor_its_exit_code(cli, caplog):
    Path("out/report.html").mkdir(parents=True)
    write_lines("suite.jsonl", [marked("Ask ⟦Ada Quill⟧.")])
    result = cli("run", "suite.jsonl", "--target", "none", "--out", "out")
    assert result.code == 0 and "report.html" not in result.out
    assert "saved, but without its report.html. Cannot write" in caplog.text
    assert scorecard("out")["counts"]["leaked"] == 1


def test_a_bug_in_a_page_is_not_called_damage_and_quotes_nothing(cli, caplog, monkeypatch):
    monkeypatch.setattr(case_views, "Pane", lambda title, text, marks: {}[text])
    out = scored([(marked("Ask ⟦Imogen Thale⟧."), "Ask [NAME].")])
    result = cli("report", out)
    assert result.code == 2 and not list(out.rglob("*.html"))
    for message in caplog.text, result.err:
        assert "KeyError at test_pages.py" in message and "a bug" in message
        assert "is damaged" not in message and "Imogen" not in message


def test_an_emptied_private_folder_gives_no_twin(folder):
    shutil.copytree(
        folder("run"), "copy", ignore=shutil.ignore_patterns("cases.*", "outputs.*", "*.html")
    )
    assert write_pages("copy") == [Path("copy/report.html")]


@pytest.mark.parametrize("kind", ["run", "downstream"])
def test_stored_samples_get_pages(kind):
    report([shutil.copytree(Path(__file__).parents[2] / "project/samples/v1" / kind, "out")])
    assert all(case.marks() for case in twin("out").cases().values())


def refuses(path):
    for page in Path(path).rglob("*.html"):
        page.unlink()
    with pytest.raises(LeakbenchError, match=r"is damaged|not a finished run") as error:
        report([path])
    assert not list(Path(path).rglob("*.html"))
    assert not any(word in str(error.value) for word in PRIVATE_WORDS)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *((kind, "verdicts.jsonl") for kind in ("run", "downstream", "hunt", "reid", "survey")),
        *((kind, "verdicts.jsonl") for kind in ("rag", "gateway")),
        ("run", "scorecard.json"),
        ("run", "private/cases.jsonl"),
        ("run", "private/outputs.jsonl"),
        ("downstream", "private/replies.jsonl"),
        ("hunt", "private/findings.jsonl"),
        ("survey", "private/outputs.jsonl"),
        ("rag", "private/transcripts.jsonl"),
        ("gateway", "private/exchanges.jsonl"),
    ],
)
def test_a_damaged_file_gives_an_error_and_no_page(folder, kind, name):
    path = Path(shutil.copytree(folder(kind), "copy"), name)
    whole = path.read_bytes()
    for content in whole[:-20], b"".join(whole.splitlines(True)[:-1][:1]), b"\xff" + whole:
        path.write_bytes(content)
        refuses("copy")
    path.unlink()
    if list(Path("copy/private").glob("*.jsonl")):
        refuses("copy")


@pytest.mark.parametrize(
    ("name", "edit"),
    [
        ("verdicts.jsonl", lambda text: text.replace('"leaked"', '"removed"', 1)),
        ("private/cases.jsonl", lambda text: "".join(reversed(text.splitlines(True)))),
        ("private/outputs.jsonl", lambda text: text.replace('"one"', '"none"')),
        ("scorecard.json", lambda text: json.dumps(json.loads(text) | {"metrics": {}})),
        ("scorecard.json", lambda text: text.replace('"keep_damaged": 1', '"keep_damaged": 0')),
        ("scorecard.json", lambda text: text.replace('"numerator": 2', '"numerator": 7', 1)),
        ("scorecard.json", lambda text: json.dumps(json.loads(text) | {"by_type": {}})),
        ("gate.json", lambda text: "{"),
    ],
)
def test_files_that_disagree_give_an_error_and_no_page(folder, name, edit):
    path = Path(shutil.copytree(folder("run"), "copy"), name)
    path.touch()
    path.write_text(edit(path.read_text(encoding="utf-8")), encoding="utf-8")
    refuses("copy")


def test_users_text_stays_text(folder):
    for page in shared(folder("run")), twin(folder("run")):
        assert (len(list(page.all("script"))), list(page.all("img"))) == (1, [])
        assert not [name for each in page.all() for name in each.attributes if name[:2] == "on"]
        assert page.first("h1").text == HOSTILE
        assert HOSTILE in page.first("title").text
        assert HOSTILE.upper() in [row[0] for row in page.section("by-type").rows()]
        assert HOSTILE in [row[0] for row in page.section("by-kind-of-text").rows()]
        assert HOSTILE in page.cases()
    assert page.cases()[HOSTILE].first(kind="text").text == f"{HOSTILE} U+202EU+0000 Odile Brandt"
