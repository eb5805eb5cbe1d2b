import json
import shutil
from pathlib import Path

import pytest

import leakbench
from leakbench.config import Config
from leakbench.runs.folder import Destination
from leakbench.studies.audit.passages import wider_context
from leakbench.studies.audit.redactor import Redactor
from leakbench.studies.audit.start import start as start_audit
from leakbench.suites import Reading
from tests.studies.audit.support import (
    IDENTIFIER,
    documents,
    labelled,
    read_lines,
    redact,
    redact_all,
    review,
    scorecard,
    write_lines,
    write_texts,
)

TEXTS = documents()
FOUND = [found[0] for text in TEXTS.values() for found in IDENTIFIER.finditer(text)]
LEAKS = FOUND.count("Bo Thale")
RECALL = 1 - LEAKS / len(FOUND)
TARGET = """
def redact(text):
    with open("calls", "a") as calls:
        calls.write(".")
    return text.replace("Ada Quill", "[NAME]")
"""


@pytest.fixture
def start(cli):
    """Start an audit of TEXTS in the folder `a`, on the outputs of a function."""
    write_texts("corpus.jsonl", TEXTS)

    def call(*flags, redactor=redact, texts=TEXTS, out="a"):
        write_texts("outputs.jsonl", {id: redactor(text) for id, text in texts.items()})
        given = "corpus.jsonl", "--outputs", "outputs.jsonl", "--passages", 60, "--out", out
        return cli("audit", "start", *given, *flags)

    return call


@pytest.fixture
def reviewed(start):
    assert start().code == 0
    review()


def test_the_sample_is_original_text_at_its_offsets(start):
    assert start().code == 0
    passages = read_lines("a/private/passages.jsonl")
    assert len(passages) == 60 and [each.name for each in Path("a").iterdir()] == ["private"]
    for each in passages:
        meta, text = each["meta"], each["text"]
        assert each.keys() == {"id", "text", "meta"}
        before, after = wider_context(Path("a"), each["id"])
        assert before + text + after == TEXTS[meta["document"]] and len(before) == meta["offset"]
        assert 35 <= len(text[meta["start"] : meta["end"]].split()) <= 50
    order = [each["meta"]["document"] for each in passages]
    assert order != sorted(order)


def test_the_seed_alone_chooses_the_sample(start, monkeypatch):
    start()
    monkeypatch.setenv("LEAKBENCH_SECRET", "another secret")
    start(out="same"), start("--seed", 1, out="other")
    assert labelled("a") == labelled("same") != labelled("other")


@pytest.mark.parametrize("flags", [(), ("--documents", 25)])
def test_the_intervals_hold_the_truth(cli, start, flags):
    start(*flags), review()
    assert cli("audit", "result", "a").code == 0
    card = scorecard()
    recall, leaks = card["metrics"]["recall"], card["estimated_leaks"]
    assert card["kind"] == "audit" and not card["exact"]
    assert 0.4 < recall["low"] < RECALL < recall["high"] < 0.95
    assert LEAKS / 3 < leaks["low"] < LEAKS < leaks["high"] < LEAKS * 2
    assert (
        card["by_type"]["PHONE"]["recall"]["value"] == 1 > card["by_type"]["PHONE"]["recall"]["low"]
    )
    assert card["metrics"]["text_lost"]["value"] == 0


def test_a_small_corpus_is_reviewed_whole_and_its_result_is_exact(cli, start):
    start("--passages", 1000, redactor=lambda text: redact(text).replace("ward", "[X]")), review()
    assert "exact" in cli("audit", "result", "a").out
    card = scorecard()
    assert card["metrics"]["recall"] == dict.fromkeys(
        ["value", "low", "high"], pytest.approx(RECALL)
    )
    assert card["estimated_leaks"] == {"value": LEAKS, "low": LEAKS, "high": LEAKS}
    assert card["counts"]["identifiers"] == len(FOUND)
    other = "".join(IDENTIFIER.sub("", text) for text in TEXTS.values())
    lost = 4 * other.count("ward") / len(other.replace(" ", ""))
    assert card["metrics"]["text_lost"]["value"] == pytest.approx(lost)


def test_the_floor_is_held_against_the_lower_bound(cli, reviewed):
    cli("audit", "result", "a")
    recall = scorecard()["metrics"]["recall"]
    floors = {recall["low"] - 0.001: 0, recall["low"] + 0.001: 1, "phone=0.5": 0, "SSN=0": 1}
    for floor, code in floors.items():
        assert cli("audit", "result", "a", "--min-recall", floor).code == code, floor
    assert "Gate: failed" in cli("show", "a").out


def test_a_redactor_that_discards_the_text_meets_no_floor(cli, start):
    start(redactor=lambda text: "I cannot help."), review()
    done = cli("audit", "result", "a", "--min-recall", 0.5)
    assert done.code == 1 and "lose over half" in done.out


def test_outputs_that_belong_to_other_documents_meet_no_floor(cli, start):
    other = "A different patient came in by ambulance and then left. " * 15
    start(redactor=lambda text: other), review()
    assert cli("audit", "result", "a", "--min-recall", 0.8).code == 1
    assert 0.5 < scorecard()["metrics"]["text_lost"]["value"] < 0.9
    assert "Do not rely on this recall" in cli("audit", "result", "a").out


def test_a_document_with_no_output_counts_against_the_target_and_is_no_pass(cli, start):
    assert start(redactor=redact_all, texts=dict(list(TEXTS.items())[1:])).code == 3
    review()
    assert cli("audit", "result", "a", "--min-recall", 0.5).code == 3
    card = scorecard()
    assert card["errored_documents"] == 1 and card["counts"]["errored"] > 0
    assert card["metrics"]["recall"]["value"] < 1


def test_a_sample_with_no_identifier_gives_only_a_bound_on_leaks(cli, start):
    start(), review(passages=[{**each, "identifiers": []} for each in labelled()])
    assert "no recall to give" in cli("audit", "result", "a").out
    card = scorecard()
    assert card["metrics"]["recall"]["value"] is None
    assert card["estimated_leaks"]["value"] == 0 and card["estimated_leaks"]["high"] > 10
    assert cli("audit", "result", "a", "--min-recall", 0).code == 1
    assert cli("audit", "suite", "a", "--out", "suite.jsonl").code == 2


def as_prediction(passage):
    spans = [
        {"start": e["start"], "end": e["end"], "labels": [e["type"]]}
        for e in passage["identifiers"]
    ]
    result = [{"value": each} for each in spans]
    return {"data": {"text": passage["text"]}, "predictions": [{"result": result}]}


def without_labels(passage):
    return {name: each for name, each in passage.items() if name != "identifiers"}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda all: all[1:], "1 of 60 passages are unreviewed"),
        (lambda all: [*all[:50], *map(without_labels, all[50:])], "10 of 60 passages"),
        (lambda all: [*map(without_labels, all)], "60 of 60 passages"),
        (lambda all: [{**all[0], "identifiers": None}, *all[1:]], "1 of 60 passages"),
        (lambda all: [*all[:45], *({**e, "identifiers": []} for e in all[45:])], "count as unread"),
        (lambda all: [*map(as_prediction, all)], "only a model's predictions"),
        (lambda all: [*all, {**all[0], "id": "other"}], "not a passage in the sample"),
        (lambda all: [*all, {"id": "x", "text": "y", "identifiers": []}], "not a passage in"),
        (
            lambda all: [{**all[0], "text": all[0]["text"] + "!"}, *all[1:]],
            "does not have the text",
        ),
        (lambda all: [*all, all[0]], "repeats"),
    ],
)
def test_labels_that_do_not_fit_the_sample_are_refused(cli, start, edit, cause):
    start()
    write_lines("labels.jsonl", edit(labelled()))
    done = cli("audit", "result", "a", "--labels", "labels.jsonl")
    assert done.code == 2 and cause in done.err
    assert not Path("a/scorecard.json").exists()


def test_dropping_passages_from_the_sample_does_not_finish_a_review(cli, start):
    start()
    write_lines("a/private/passages.jsonl", read_lines("a/private/passages.jsonl")[:30])
    review()
    assert "30 of 60 passages are unreviewed" in cli("audit", "result", "a").err


def test_labels_come_in_other_formats_under_other_ids(cli, reviewed):
    cli("audit", "result", "a")
    expected = scorecard()["metrics"]
    records = [
        {"id": at, "text": e["text"], "label": [list(mark.values()) for mark in e["identifiers"]]}
        for at, e in enumerate(reversed(labelled()))
    ]
    write_lines("doccano.jsonl", records)
    done = cli("audit", "result", "a", "--labels", "doccano.jsonl")
    assert done.code == 0 and "left out: kim" in done.out
    assert (scorecard()["metrics"], scorecard()["reviewers"]) == (expected, {"doccano": 60})


@pytest.mark.parametrize("space", [" ", "\r\n"])
def test_a_tool_may_keep_the_passages_meta_and_change_their_spaces(cli, reviewed, space):
    cli("audit", "result", "a")
    expected = Path("a/verdicts.jsonl").read_text().replace('"kim"', '"export"')
    records = []
    for at, each in enumerate(labelled()):
        text = each["text"].replace("the ", f"the{space}")
        spans = [[*found.span(), found.lastgroup] for found in IDENTIFIER.finditer(text)]
        records.append({"id": at, "text": text, "meta": each["meta"], "label": spans})
    assert [] in [each["label"] for each in records]
    write_lines("export.jsonl", records)
    assert cli("audit", "result", "a", "--labels", "export.jsonl").code == 0
    assert Path("a/verdicts.jsonl").read_text() == expected


def test_a_changed_or_missing_corpus_is_refused(cli, reviewed):
    Path("corpus.jsonl").rename("moved.jsonl")
    assert "--corpus" in cli("audit", "result", "a").err
    write_texts("corpus.jsonl", {**TEXTS, "new": "More text."})
    done = cli("audit", "result", "a")
    assert done.code == 2 and "has changed since" in done.err
    assert cli("audit", "result", "a", "--corpus", "moved.jsonl").code == 0


def test_a_second_reviewer_adds_what_the_first_overlooked(cli, start):
    start("--passages", 1000)
    careless = [
        {**e, "identifiers": [m for m in e["identifiers"] if e["text"][m["start"]] != "B"]}
        for e in labelled()
    ]
    review(passages=careless), review(reviewer="ash", passages=labelled()[:-1])
    done = cli("audit", "result", "a")
    card = scorecard()
    overlooked = card["second_review"]["overlooked"]["numerator"]
    assert LEAKS - 5 < overlooked == card["counts"]["leaked"] <= LEAKS
    assert card["second_review"]["overlooked_leaks"]["value"] == 1
    assert list(card["reviewers"]) == ["kim", "ash"] and "likely to be lower" in done.out


def test_a_floor_is_not_met_by_overlooking_leaks(cli, start):
    start("--passages", 1000)
    careless = [
        {**e, "identifiers": [m for m in e["identifiers"] if e["text"][m["start"]] != "B"]}
        for e in labelled()
    ]
    review(passages=careless), review(reviewer="ash", passages=labelled()[:30])
    done = cli("audit", "result", "a", "--min-recall", 0.9)
    assert scorecard()["metrics"]["recall"]["low"] > 0.9 > RECALL
    assert done.code == 1 and "a second review" in scorecard()["floors"][0]["fault"]
    assert cli("audit", "result", "a", "--min-recall", 0.6).code == 0


def test_the_wider_of_two_marks_is_judged(cli, start):
    start(redactor=lambda text: text.replace("Ada", "[NAME]"))
    marks = [(e, [m for m in e["identifiers"] if e["text"][m["start"]] == "A"]) for e in labelled()]
    first_names = [
        {**e, "identifiers": [{**m, "end": m["start"] + 3} for m in own]} for e, own in marks
    ]
    review(passages=first_names)
    cli("audit", "result", "a")
    removed = scorecard()["counts"]["removed"]
    review(reviewer="zed", passages=[{**e, "identifiers": own} for e, own in marks])
    cli("audit", "result", "a")
    counts = scorecard()["counts"]
    assert counts["identifiers"] == counts["partial"] == removed > 0


def test_no_command_deletes_the_sample_or_a_review(cli, start, reviewed):
    kept = {path: path.read_bytes() for path in Path("a").rglob("*.json*")}
    assert cli("audit", "result", "a").code == 0
    assert cli("audit", "result", "a", "--policy", "safe-harbor").code == 0
    assert scorecard()["stamp"]["policy"]["name"] == "safe-harbor"
    done = start("--force", "--seed", 1)
    assert done.code == 2 and "a reviewer's labels" in done.err
    assert cli("audit", "rescore", "a", "--target", "patterns", "--out", "a", "--force").code == 2
    cli("run", "--rows", 1, "--out", "a", "--force")
    assert kept == {path: path.read_bytes() for path in kept}


def test_only_a_sample_without_labels_can_be_replaced(start):
    start()
    assert "--force" in start("--seed", 1).err
    assert "Drew 60" in start("--resume").out
    assert start("--seed", 1, "--force").code == 0
    Path("a/private/drafts").mkdir()
    write_lines("a/private/drafts/kim.jsonl", labelled()[:1])
    assert "a reviewer's labels" in start("--force").err
    shutil.rmtree("a/private/drafts")
    write_lines("a/private/passages.jsonl", labelled())
    assert "a reviewer's labels" in start("--force").err


def test_a_stopped_start_resumes_and_draws_the_same_sample(cli, start):
    Path("ours.py").write_text(TARGET)

    def stop(done, total):
        if done == 20:
            raise KeyboardInterrupt

    given = Path("corpus.jsonl"), Redactor("py:ours.py:redact"), Reading(), Config()
    with pytest.raises(KeyboardInterrupt):
        start_audit(*given, Destination("a"), passages=20, progress=stop)
    command = "audit", "start", "corpus.jsonl", "--target", "py:ours.py:redact", "--passages", 20
    assert "--resume" in cli("audit", "result", "a").err
    assert "--documents" in cli(*command, "--out", "a", "--resume", "--documents", 9).err
    assert cli(*command, "--out", "a", "--resume").code == 0
    assert len(Path("calls").read_text()) <= len(TEXTS) + 1
    assert cli(*command, "--out", "b", "--workers", 2).code == 0
    assert labelled("a") == labelled("b")


def test_only_the_drawn_documents_go_to_the_target(cli, start):
    Path("ours.py").write_text(TARGET)
    cli("audit", "start", "corpus.jsonl", "--target", "py:ours.py:redact", "--documents", 7)
    assert Path("calls").read_text() == "." * 7


def test_a_draw_that_lacks_the_long_documents_does_not_speak_for_them(cli, start):
    long = {"long": "Bo Thale rested well. " * 3000}
    write_texts("corpus.jsonl", TEXTS | long)
    start("--documents", 20, "--seed", 1, redactor=redact_all)
    assert "long" not in {each["meta"]["document"] for each in labelled()}
    review()
    assert cli("audit", "result", "a", "--min-recall", 0.5).code == 1
    assert scorecard()["metrics"]["recall"]["value"] == 1


def test_rows_without_ids_of_their_own_are_numbered_and_repeats_count(cli):
    Path("notes.csv").write_text("patient_id,text\n7,Ada Quill left.\n8,\n7,Ada Quill left.\n")
    assert cli("audit", "start", "notes.csv", "--target", "patterns", "--out", "a").code == 0
    assert sorted(each["meta"]["document"] for each in labelled()) == ["1", "3"]
    write_texts("outputs.jsonl", {"1": "x"})
    done = cli("audit", "start", "notes.csv", "--outputs", "outputs.jsonl")
    assert done.code == 2 and "repeats another" in done.err


def test_nothing_outside_private_has_text_or_an_id(cli, reviewed):
    printed = cli("audit", "result", "a").printed + cli("report", "a").printed
    shared = [path for path in Path("a").rglob("*") if "private" not in path.parts]
    everything = printed + "".join(path.read_text() for path in shared if path.is_file())
    plain_hash = json.loads(Path("a/private/sample.json").read_bytes())["corpus"]["sha256"]
    for secret in "Thale", "mrn-", "rested", "corpus.jsonl", plain_hash:
        assert secret not in everything
    assert "Expert Determination" in Path("a/report.html").read_text()
    assert "Bo Thale" in Path("a/private/report.html").read_text()
    assert "Bo Thale" in cli("show", "a", "--show-values").out


def test_a_result_is_signed_exported_and_verified(cli, reviewed):
    cli("audit", "result", "a", "--min-recall", 0.5), cli("keygen", "--out", "team")
    for copy in "figure", "output":
        shutil.copytree("a", copy)
    card = scorecard()
    card["metrics"]["recall"]["low"] += 0.01
    Path("figure/scorecard.json").write_text(json.dumps(card))
    outputs = Path("output/private/outputs.jsonl")
    outputs.write_text(outputs.read_text().replace("[PII]", "Ada Quill"))
    assert [cli("sign", e, "--key", "team.key").code for e in ("figure", "output", "a")] == [
        2,
        2,
        0,
    ]
    assert cli("export", "a", "--out", "a.zip").code == 0
    assert [cli("verify", each, "--key", "team.pub").code for each in ("a", "a.zip")] == [0, 0]
    assert "is signed" in cli("audit", "result", "a").err


def test_a_later_redactor_is_scored_on_the_same_labels(cli, reviewed):
    cli("audit", "result", "a")
    write_texts("better.jsonl", {id: redact_all(text) for id, text in TEXTS.items()})
    flags = "--outputs", "better.jsonl", "--min-recall", 0.85
    assert cli("audit", "rescore", "a", *flags, "--out", "b").code == 0
    before, after = scorecard("a"), scorecard("b")
    assert after["metrics"]["recall"]["value"] == 1
    assert after["estimated_identifiers"] == before["estimated_identifiers"]
    worse = "audit", "rescore", "a", "--target", "none", "--min-recall", 0.1, "--out", "c"
    assert cli(*worse).code == 1 and cli(*worse, "--resume").code == 2


def test_the_labels_become_a_suite_with_the_same_leaks(cli, reviewed):
    cli("audit", "result", "a")
    assert cli("audit", "suite", "a", "--out", "suite.jsonl").code == 0
    assert Path("suite.jsonl").stat().st_mode & 0o077 == 0
    write_texts("out.jsonl", {e["id"]: redact(e["text"]) for e in read_lines("suite.jsonl")})
    assert cli("score", "suite.jsonl", "out.jsonl", "--out", "run").code == 0
    for name in "identifiers", "leaked":
        assert scorecard("run")["counts"][name] == scorecard()["counts"][name]
    assert cli("audit", "suite", "a", "--out", "a/private/labels/kim.jsonl", "--force").code == 2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--passages", 0], "--passages must be 2 or more"),
        (["--documents", 1], "--documents must be 2 or more"),
        (["--target", "patterns"], "not both"),
        (["--profile", "nonesuch"], "nonesuch"),
    ],
)
def test_bad_flags_are_refused(start, flags, cause):
    done = start(*flags)
    assert done.code == 2 and cause in done.err and not Path("a").exists()


def test_plan_gives_the_textbook_size_when_nothing_is_missed(cli):
    # With no miss in n independent trials, the two-sided bound is 0.025 ** (1 / n): n is 368.
    done = cli("audit", "plan", "--min-recall", 0.99, "--density", 1)
    assert 368 <= int(done.out.split("review ")[1].split()[0]) <= 376
    for flags in [1], [0], [95], [0.9, "--expected-recall", 0.9], [0.9, "--density", 0]:
        assert cli("audit", "plan", "--min-recall", *flags).code == 2


def test_an_audit_that_was_stored_in_version_1_gives_its_result_again(cli):
    shutil.copytree(Path(__file__).parents[2] / "project" / "samples" / "audit-v1", "v1")
    stored = scorecard("v1/audit")
    cli("keygen", "--out", "team"), shutil.copytree("v1/audit", "signed")
    assert cli("sign", "signed", "--key", "team.key").code == 0
    assert cli("audit", "result", "v1/audit", "--corpus", "v1/corpus.jsonl").code == 0
    for name in "counts", "design", "reviewers", "second_review":
        assert scorecard("v1/audit")[name] == stored[name]


@pytest.mark.parametrize(
    "files",
    [
        {"{}.csv": "note_id,body\na,{} left.\nb,Bo Thale came.\n"},
        {"{}.csv": "text\n{} left.\nBo Thale came.\n"},
        {"{}/a.txt": "{} left.\r\n", "{}/b.txt": "Bo Thale came."},
    ],
)
def test_outputs_may_be_a_redacted_copy_of_the_corpus(cli, files):
    for stem, name in ("corpus", "Ada Quill"), ("copy", "[NAME]"):
        for pattern, content in files.items():
            Path(pattern.format(stem)).parent.mkdir(exist_ok=True)
            Path(pattern.format(stem)).write_bytes(content.format(name).encode())
    corpus, copy = (next(Path().glob(f"{stem}*")) for stem in ("corpus", "copy"))
    assert cli("audit", "start", corpus, "--outputs", copy, "--out", "a").code == 0
    assert "no result yet" in cli("audit", "suite", "a", "--out", "suite.jsonl").err
    review(), cli("audit", "result", "a")
    assert (scorecard()["counts"]["removed"], scorecard()["counts"]["leaked"]) == (1, 1)


def test_a_copy_with_no_ids_must_have_every_row(cli):
    Path("corpus.csv").write_text("text\nAda Quill left.\nBo Thale came.\n")
    Path("copy.csv").write_text("text\n[NAME] came.\n")
    assert "2 rows" in cli("audit", "start", "corpus.csv", "--outputs", "copy.csv").err


def test_a_review_of_all_of_tab_gives_the_recall_that_its_labels_give(cli, corpora):
    gold = {case.id: case for case in leakbench.load_suite(corpora / "tab" / "test31.json")}
    masks = json.loads((corpora / "tab" / "masks-presidio.json").read_bytes())
    spans = {id: [{"start": start, "end": end} for start, end, _ in masks[id]] for id in gold}
    write_lines("outputs.jsonl", ({"id": id, "spans": each} for id, each in spans.items()))
    write_texts("corpus.jsonl", {id: case.text for id, case in gold.items()})
    flags = "--outputs", "outputs.jsonl", "--passages", 5000, "--out", "a"
    assert cli("audit", "start", "corpus.jsonl", *flags).code == 0
    passages = read_lines("a/private/passages.jsonl")
    for each in passages:
        offset, size = each["meta"]["offset"], len(each["text"])
        each["identifiers"] = [
            {"start": e.start - offset, "end": min(e.end - offset, size), "type": e.type}
            for e in gold[each["meta"]["document"]].identifiers
            if offset <= e.start < offset + size
        ]
    review(passages=passages), cli("audit", "result", "a")
    truth = leakbench.score(gold.values(), "outputs.jsonl").scorecard.counts
    counts = scorecard()["counts"]
    assert (counts["identifiers"], counts["removed"]) == (truth.identifiers, truth.removed)
