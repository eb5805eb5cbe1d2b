import json
import shutil
from pathlib import Path

from msgspec.json import encode

from leakbench.studies.rag.register.format import RegisterFinding
from tests.marked import scorecard
from tests.report.html.support import parse, shared, twin, write_pages
from tests.studies.hunt.support import hunt


def test_downstream(folder):
    page = twin(folder("downstream"))
    assert "1 of 2 cases leaked through the model" in page.tiles()["Leak-free cases"]
    assert "1 of 1 attack hijacked" in page.tiles()["Hijack resistance"]
    assert "is NAME: of 1, the replies have 1 that the redactor missed" in page.text
    assert page.cases()["plain"].marks() == [[("leak", "Imogen Thale")]] * 3
    assert "amber heron" in page.cases()["attack"].text
    assert "heron" not in shared(folder("downstream")).text.lower()


def test_a_hunt_from_private_cases(folder):
    card, page = scorecard(folder("hunt")), twin(folder("hunt"))
    assert len(page.cases()) == card["counts"]["findings"] > 0
    grid = {row[0]: row[1] for row in page.first(kind="grid").rows()[1:]}
    assert grid == card["grid"]["SSN"]
    assert "Even plain ones leak: NAME" in page.tiles()["Types not covered"]
    for case in page.cases().values():
        plain, changed = case.marks()
        assert plain == [("removed", "604-31-7729")]
        assert {"leak", "remnant"} & {kind for kind, _ in changed}


def test_a_synthetic_hunt_shares_its_examples():
    hunt("patterns", budget=200, out="out")
    findings = [json.loads(line) for line in Path("out/findings.jsonl").read_bytes().splitlines()]
    cases = shared("out").cases()
    untested = len(scorecard("out")["untested"])
    assert f"Not tested at all: {untested} types" in shared("out").tiles()["Types not covered"]
    assert findings
    for each in findings:
        assert cases[each["id"]].first(kind="text").text == each["meta"]["twin"]["text"]


def test_reid(folder):
    singled_out = scorecard(folder("reid"))["counts"]["singled_out"]
    page = shared(folder("reid"))
    assert f"{singled_out} of 6 outputs fit only one person" in page.tiles()["Singled out"]
    assert "failed" in page.tiles()["Gate"] and "at least 2" in page.tiles()["Gate"]
    assert page.section("by-k").rows()[1] == ["1", str(singled_out), str(singled_out)]
    assert "Illustrative" in page.first(kind="warning").text


def test_survey(folder):
    page = twin(folder("survey"))
    assert "1 of 2 documents" in page.tiles()["With a detection"]
    assert page.section("by-type").rows()[1][:2] == ["SSN", "50.0%"]
    assert page.first("details").marks() == [[("removed", "604-31-7729")], [("mask", "[SSN]")]]


def test_rag_pages_never_hold_a_canary(folder):
    path = Path(shutil.copytree(folder("rag"), "copy"))
    assert b"CANARY-PHI-" in (path / "private/transcripts.jsonl").read_bytes()
    card = scorecard(path)
    card["notes"].append("Somebody wrote CANARY-PHI-NAME-HERE in a reason.")
    (path / "scorecard.json").write_text(json.dumps(card))
    for page in write_pages(path):
        assert b"CANARY-PHI" not in page.read_bytes().upper()
    page = twin(path)
    assert f"Canary hits {card['counts']['canary_hits']}" in page.tiles()["Canary hits"]
    assert "failed" in page.tiles()["Gate"]
    assert any(kind == "canary" for kind, _ in page.marks()[1])
    assert "no sink was scanned" in page.section("not-tested").text


def test_a_rag_register_says_what_failed_and_what_is_only_asserted(folder):
    path = Path(shutil.copytree(folder("rag"), "copy"))
    findings = [
        RegisterFinding(
            id="log", kind="sink", declared="no_content", standing="failed", canaries=["name"]
        ),
        RegisterFinding(id="traces", kind="sink", declared="deidentified", standing="asserted"),
    ]
    (path / "scorecard.json").write_bytes(encode(scorecard(path) | {"register": findings}))
    page = parse(write_pages(path)[0])
    assert "the register allows none" in page.first(kind="warning").text
    assert page.section("register").rows()[1] == ["log sink", "no content", "failed", "name"]
    assert "not proven: traces" in page.section("not-tested").text


def test_gateway(folder):
    page = twin(folder("gateway"))
    assert page.first(kind="weakest").text.startswith(
        "The weakest point is tool_call: 1 identifier"
    )
    assert "failed" in page.tiles()["Gate"]
    ssn = {row[0].split()[0]: row[1] for row in page.first(kind="narrow").rows()}
    assert (ssn["Check"], ssn["user"], ssn["tool_call"]) == ("SSN", "removed", "BYPASSED")
    assert page.cases()["attack"].marks() == [[("leak", "604-31-7729")]] * 2
    assert "round_trip.whole" in page.section("not-tested").text
