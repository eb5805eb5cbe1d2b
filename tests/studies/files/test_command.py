import json
import sys
from pathlib import Path

import pytest

from leakbench.studies import open_study
from tests.studies.files.support import BOX, NAME, WITNESS, line, pdf, write_suite

COPY = "cmd:cp {input} {output}"
SUPPORT = Path(__file__).with_name("support.py")
STARRED = {
    "pdf": "under a box, white text, invisible text, off the page, redaction mark, comment, link, "
    "form value, outline, properties, XMP, ActualText, attachment, old revision, "
    "unreferenced object, pixels under a box",
    "docx": "tracked deletion, tracked insertion, comment, author, header or footer, hidden run, "
    "content control, link, properties",
    "xlsx": "hidden sheet, sheet name, comment, header or footer, link, properties, unused string",
    "jpeg": "pixels, EXIF, comment",
}


def redacted(files):
    write_suite(files, "out")
    return "out"


def verdicts(folder="run"):
    return [each.verdict for case in open_study(folder).verdicts() for each in case.identifiers]


def test_a_seed_always_makes_the_same_files(cli):
    for out, seed in ("a", 1), ("b", 1), ("c", 2):
        assert cli("files", "make", "--out", out, "--seed", seed).code == 0
    made = {out: {each.name: each.read_bytes() for each in Path(out).iterdir()} for out in "abc"}
    assert made["a"] == made["b"]
    assert all(made["a"][name] != data for name, data in made["c"].items())
    assert cli("files", "make", "--out", "a").code == 2


@pytest.mark.slow
def test_a_copy_removes_nothing_from_any_place(cli):
    assert cli("files", "run", "--target", COPY, "--out", "run").code == 0
    card = open_study("run").scorecard
    assert set(verdicts()) == {"leaked"} and card.counts.keep_damaged == 0
    for name, places in STARRED.items():
        assert set(places.split(", ")) <= card.by_format_and_place[name].keys()


@pytest.mark.slow
def test_a_sound_redactor_removes_everything_and_keeps_the_rest(cli):
    target = f"py:{SUPPORT}:redact_soundly"
    floors = "--min-recall", 1, "--max-over-redaction", 0
    assert cli("files", "run", "--target", target, "--out", "run", *floors).code == 0
    assert set(verdicts()) == {"removed"}


def test_a_survivor_is_named_with_its_place_and_its_value_stays_private(cli):
    suite = write_suite({"a.pdf": pdf(WITNESS)})
    result = cli("files", "score", suite, redacted({"a.pdf": pdf(WITNESS, BOX)}), "--out", "run")
    assert "under a box (page 1)" in result.out and "Select the covered text" in result.out
    (verdict,) = map(json.loads, Path("run/verdicts.jsonl").read_text().splitlines())
    assert verdict["identifiers"][0]["found_in"] == ["under a box"]
    assert verdict["keep"] == [{"kept": True}]
    assert cli("report", "run").code == 0
    shared = [e for e in Path("run").rglob("*") if e.is_file() and "private" not in e.parts]
    assert not any("Oyelaran" in text for text in [result.printed, *map(Path.read_text, shared)])
    assert NAME in Path("run/private/report.html").read_text()


def test_a_suite_may_be_a_json_list(cli):
    suite = write_suite({"a.pdf": pdf(WITNESS)})
    suite.write_text(json.dumps([json.loads(suite.read_text())], indent=2), "utf-8-sig")
    assert cli("files", "score", suite, "in", "--out", "run").code == 0
    assert verdicts() == ["leaked"]


def test_a_blank_page_meets_no_floor(cli):
    suite = write_suite({"a.pdf": pdf(WITNESS)})
    blank = redacted({"a.pdf": pdf().replace(b"/Contents", b"/Contentz")})
    result = cli("files", "score", suite, blank, "--min-recall", 0.5, "--out", "run")
    assert result.code != 0 and open_study("run").scorecard.counts.keep_damaged == 1


def test_a_missing_or_damaged_file_costs_that_file_alone(cli):
    suite = write_suite(dict.fromkeys(["a.pdf", "b.pdf", "c.pdf"], pdf(WITNESS)))
    folder = redacted({"a.pdf": b"%PDF-1.7 cut", "c.pdf": pdf(WITNESS)})
    result = cli("files", "score", suite, folder, "--out", "run")
    assert (result.code, verdicts()) == (3, ["errored", "errored", "leaked"])
    assert "damaged" in result.out and "No redacted file" in result.out


def test_a_tool_cannot_change_the_input_and_must_write_an_output(cli):
    suite = write_suite({"a.pdf": (original := pdf(WITNESS))})
    tool = f"cmd:{sys.executable} -c 'import sys; open(sys.argv[1], \"w\")' {{input}} {{output}}"
    assert cli("files", "run", suite, "--target", tool, "--out", "run").code == 3
    assert verdicts() == ["errored"] and Path("in/a.pdf").read_bytes() == original


@pytest.mark.slow
def test_the_gate_and_the_signature_hold_a_run(cli):
    suite = write_suite({"a.pdf": pdf(WITNESS)})
    cli("files", "score", suite, redacted({"a.pdf": pdf(line("Witness: [NAME]"))}), "--out", "good")
    assert cli("gate", "good", "--baseline", "files.jsonl", "--update").code == 0
    assert cli("files", "run", suite, "--target", COPY, "--baseline", "files.jsonl").code == 1
    assert cli("keygen", "--out", "key").code == cli("sign", "good", "--key", "key.key").code == 0
    assert cli("verify", "good", "--key", "key.pub").code == 0
    Path("good/verdicts.jsonl").write_text("")
    assert cli("verify", "good", "--key", "key.pub").code == 1


@pytest.mark.parametrize("command", ["run", "survey"])
@pytest.mark.parametrize("name", ["letter.pdf", "report.docx", "photo.jpg", "scans", "unnamed"])
def test_the_commands_for_text_point_here(cli, command, name):
    cli("files", "make", "--out", ".")
    Path("scans").mkdir()
    for copy in "scans/a.pdf", "scans/b.pdf", "unnamed":
        Path(copy).write_bytes(pdf())
    for result in cli(command, name, "--target", "patterns"), cli("score", "suite.jsonl", name):
        assert result.code == 2 and "leakbench files" in result.err
