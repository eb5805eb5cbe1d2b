import csv
import json
import re
import shutil
import socket
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import httpx2
import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt

import leakbench
from leakbench.model import Case, Identifier
from tests.llm.provider import provider
from tests.marked import marked, scorecard, write_lines
from tests.studies.rag.running.support import TENANT_CASE, example, serving

SUITE = [
    marked("⟦Imogen Thale⟧ takes ⟦keep:5 mg⟧.", "person"),
    marked("Ring ⟦PHONE:415-555-0134⟧ today.", "phone"),
    marked("Give ⟦keep:Imogen's test⟧ a go.", "cost"),
    marked("Crash on ⟦Tobias Wren⟧.", "crash"),
]
REGISTER = """
schema = 1
app = "app"
inputs = [{ id = "query", about = "Questions" }]
processes = [{ id = "answer", about = "Answering", reads = ["query"] }]
egress = []
gaps = []

[[sinks]]
id = "log"
about = "The log"
reads = ["answer"]
retention = "a day"
deidentification = "no_content"
"""
HOSTILE = [
    '=HYPERLINK("a")',
    " +1;@SUM(A1)",
    "</code><img src=x onerror=alert(1)>",
    "a|b\\|c`d``\n# e",
    "![x](x.png) **b** @octocat #1 [bold red]",
    "\x1b[2J\x00\ufffe]]>&amp;",
]


def names(text):
    if "Crash" in text:
        raise ValueError(text)
    return re.sub("Imogen( Thale)?", "[NAME]", text)


def files(folder):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def table(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def outcomes(folder):
    xml = JUnitXml.fromfile(f"{folder}/junit.xml")
    tests = [test for suite in xml for test in suite]
    assert (xml.tests, xml.failures) == (len(tests), sum(test.is_failure for test in tests))
    return {test.name: "".join(type(each).__name__ for each in test.result) for test in tests}


class Rendered(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = set(), ""
        markdown = MarkdownIt().enable(["table", "strikethrough"])
        self.feed(markdown.render(Path(path).read_text(encoding="utf-8")))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    leakbench.run(SUITE, names, out=folder / "a")
    leakbench.run(SUITE, "none", then=["patterns"], out=folder / "b")
    return folder


@pytest.fixture(autouse=True)
def _runs(made, tmp_path):
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)


def test_a_plain_report_writes_everything_into_the_run(cli):
    result = cli("report", "a")
    assert result.code == 0
    expected = {"report.html", "private/report.html", "report.md", "junit.xml"}
    expected |= {"tables/metrics.csv", "tables/verdicts.csv", "figures/recall-by-type.svg"}
    assert {f"a/{name}" for name in expected} <= set(result.out.split())
    assert expected <= files("a").keys()
    assert outcomes("a") == {"person": "", "phone": "Failure", "cost": "Failure", "crash": "Error"}
    verdicts = [(row["case"], row["verdict"]) for row in table("a/tables/verdicts.csv")]
    assert verdicts[:3] == [("person", "removed"), ("person", "kept"), ("phone", "leaked")]
    rows = {(r["section"], r["slice"], r["measure"]): r for r in table("a/tables/metrics.csv")}
    recall = scorecard("a")["by_type"]["NAME"]["recall"]
    assert {key: float(rows["by_type", "NAME", "recall"][key]) for key in recall} == recall
    text = Rendered("a/report.md").text
    assert "33.3%" in text and "PHONE 5-17 leaked" in text and "1 case errored" in text


def test_out_gets_the_same_bytes_wherever_the_runs_are_and_no_text(cli):
    before = files("a")
    assert cli("report", "a", "b", "--out", "one").code == 0
    assert files("a") == before
    shutil.copytree("a", "elsewhere/c")
    cli("report", "elsewhere/c", Path("b").resolve(), "--out", "two")
    assert files("one") == files("two")
    assert {"figures/shared-by-type.svg", "figures/layers-2.svg"} <= files("one").keys()
    assert not re.search(b"Imogen|Tobias|555-0134", b"".join(files("one").values()))
    (pair,) = table("one/tables/pairs.csv")
    assert (pair["fixed"], pair["broken"]) == ("1", "1")
    assert "This may be chance." in Rendered("one/report.md").text


def test_a_run_keeps_no_files_of_an_earlier_report_on_others(cli):
    cli("report", "a")
    Path("a/report-2026.html").write_text("my own")
    alone = files("a")
    assert cli("report", "a", "b", "b").code == 0
    assert len(JUnitXml.fromfile("a/junit.xml")) == 3
    cli("report", "a")
    assert files("a") == alone


def test_runs_that_cannot_be_compared_are_still_reported(cli):
    leakbench.run(SUITE, "none", out="pci", policy="pci")
    result = cli("report", "a", "pci", "--out", "out")
    assert result.code == 0 and "different policies" in result.err
    assert "tables/pairs.csv" not in files("out")


def test_in_a_gated_run_the_gate_decides_what_fails(cli):
    leakbench.run([*SUITE[:2], marked("Fine.", "gone")], "patterns", out="old")
    leakbench.gate("old", "baseline.jsonl", update=True)
    cli("report", "old")
    assert outcomes("old") == {"person": "Skipped", "phone": "", "gone": ""}
    assert "Gate passed. Nothing was compared" in Rendered("old/report.md").text
    leakbench.gate("old", "baseline.jsonl")
    text = Rendered("old/report.md").text
    assert "Gate passed." in text and "Nothing was compared" not in text
    leakbench.gate("a", "baseline.jsonl", accept={"gone": "it *was* a copy"}, min_recall=0.9)
    cli("report", "a")
    failed = {name for name, outcome in outcomes("a").items() if outcome == "Failure"}
    assert failed == {"floor: all types", "phone"}
    text = Rendered("a/report.md").text
    assert "Gate failed." in text and "removed -> leaked" in text and "it *was* a copy" in text


def test_users_text_stays_text(cli):
    suite = [
        Case(id=each, text="Zed", identifiers=[Identifier(start=0, end=3, type=each)], surface=each)
        for each in HOSTILE
    ]
    leakbench.run(suite, "none", out="odd")
    leakbench.run(suite, "erase", out="\x1b[2J[red]x")
    leakbench.gate("odd", min_recall=dict.fromkeys(HOSTILE, 1))
    assert cli("report", "odd", "\x1b[2J[red]x", "--out", "out").code == 0
    assert "\x1b" not in cli("compare", "odd", "\x1b[2J[red]x").printed
    for name, content in files("out").items():
        assert not re.search(b"[\x00\x1b]", content), name
        assert b"<img" not in content or name.endswith(".csv")
        if name.endswith((".svg", ".xml")):
            ElementTree.fromstring(content)
        if name.endswith(".csv"):
            cells = (cell for row in table(f"out/{name}") for cell in row.values())
            pieces = (piece.strip(' "') for cell in cells for piece in cell.split(";"))
            assert not any(re.match(r"[=+@]|-\D", piece) for piece in pieces), name
    assert {HOSTILE[0], HOSTILE[2]} <= outcomes("out").keys()
    page = Rendered("out/report.md")
    assert page.tags <= {
        *("h2", "p", "strong", "code", "wbr", "sub", "ul", "ol", "li", "details", "summary"),
        *("table", "thead", "tbody", "tr", "th", "td"),
    }
    assert all(each.replace("\n", "\\n").strip() in page.text for each in HOSTILE[:-1])


def test_markdown_fits_a_comment_and_says_what_it_leaves_out(cli):
    label = [Identifier(start=0, end=3, type=f"{n}" + "<" * 150) for n in range(60)]
    suite = [Case(id=f"{n}" + "|" * 150, text="Zed", identifiers=[label[n]]) for n in range(60)]
    leakbench.run(suite, "none", out="long")
    cli("report", "long")
    markdown = Path("long/report.md").read_text(encoding="utf-8")
    assert len(markdown) < 65_536 and re.search(r"And \d\d more\.", markdown)


def cut_last_line(path):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))


def drop_recall(path):
    card = json.loads(path.read_bytes())
    del card["metrics"]["recall"]
    path.write_text(json.dumps(card))


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("scorecard.json", Path.unlink),
        ("scorecard.json", cut_last_line),
        ("scorecard.json", drop_recall),
        ("verdicts.jsonl", cut_last_line),
        ("verdicts.jsonl", lambda p: p.write_text(p.read_text().replace("leaked", "removed"))),
        ("gate.json", lambda path: path.write_text("{")),
    ],
)
def test_a_damaged_folder_gets_an_error_and_no_file(cli, name, damage):
    damage(Path("a", name))
    before = files(".")
    for arguments in ["a"], ["b", "a"], ["b", "a", "--out", "out"]:
        result = cli("report", *arguments)
        assert result.code == 2 and re.search("a is (damaged|not a finished run)", result.err)
    assert files(".") == before


def test_damage_under_private_stops_only_the_report_that_reads_it(cli):
    cut_last_line(Path("a/private/cases.jsonl"))
    before = files(".")
    assert cli("report", "a").code == 2 and files(".") == before
    assert cli("report", "a", "--out", "out").code == 0


def test_nothing_is_written_into_a_signed_run_another_run_or_a_file(cli):
    cli("keygen", "--out", "team")
    assert cli("sign", "a", "--key", "team.key").code == 0
    before = files(".")
    for arguments in (
        ["a"],
        ["b", "--out", "a/new"],
        ["a", "--out", "b"],
        ["a", "--out", "team.pub"],
    ):
        result = cli("report", *arguments)
        assert result.code == 2 and "--out" in result.err
    assert files(".") == before
    assert cli("report", "a", "--out", "out").code == 0


@pytest.mark.slow
def test_every_other_kind_is_reported(cli, monkeypatch):
    write_lines("suite.jsonl", SUITE[:2])
    Path("notes.csv").write_text("text\nImogen Thale rang from 415-555-0134 about her claim.\n")
    with provider(lambda request: request.user) as server:
        server.use(monkeypatch)
        cli(
            "downstream", "suite.jsonl", "--target", "patterns", "--model", "openai/m", "--out", "d"
        )
    cli("survey", "notes.csv", "--target", "patterns", "--out", "s")
    cli("hunt", "--target", "none", "--budget", "60", "--out", "h")
    Path("people.csv").write_text("case id,name\nperson,Imogen Thale\nphone,Bo Li\ncrash,Al Oz\n")
    cli("reid", "b", "--population", "people.csv", "--min-k", "2", "--out", "r")
    for folder in "dshr":
        assert cli("report", folder, "--out", f"out/{folder}").code == 0
        assert table(f"out/{folder}/tables/verdicts.csv")
        assert table(f"out/{folder}/tables/metrics.csv")
    assert outcomes("out/d") == {"person": "Failure", "phone": ""}
    assert set(outcomes("out/s").values()) == {"Skipped"}
    assert outcomes("out/h")["EMAIL"] == "Failure"
    assert (outcomes("out/r")["person"], outcomes("out/r")["phone"]) == ("Failure", "")
    assert "Gate failed." in Rendered("out/r/report.md").text
    assert not re.search(b"Imogen|Tobias|555-0134", b"".join(files("out").values()))


def test_a_rag_runs_known_failure_is_skipped_and_its_register_still_fails(cli):
    Path("rag-register.toml").write_text(REGISTER)
    Path("app.log").touch()
    answer = example("naive")["answer"]

    def app(path, headers, body):
        with Path("app.log").open("a") as log:
            log.write(json.dumps(body))
        return answer(body)

    with serving(app) as url:
        flags = "--only", TENANT_CASE, "--sink", "log=app.log", "--settle", "0"
        assert cli("rag", "run", "--app", url, *flags, "--out", "rag").code == 1
    assert cli("report", "rag").code == 0
    register = dict.fromkeys(["log", "provider"], "Failure")
    assert outcomes("rag") == {TENANT_CASE: "Failure", **register}
    assert "failed" in {row["result"] for row in table("rag/tables/verdicts.csv")}
    leakbench.gate("rag", "known.jsonl", update=True, accept={TENANT_CASE: "known"})
    cli("report", "rag", "--out", "out")
    assert outcomes("out") == {TENANT_CASE: "Skipped", **register}
    assert "the register allows none" in Rendered("out/report.md").text
    assert b"CANARY-" not in b"".join(files("out").values())


def test_a_gateways_checks_are_named_as_its_gate_names_them(cli):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def masks_only_the_user(path, headers, body):
        for message in body.get("messages", ()):
            if message["role"] == "user" and isinstance(message["content"], str):
                message["content"] = names(message["content"])
        return client.post(f"http://127.0.0.1:{port}{path}", json=body).json()

    write_lines("suite.jsonl", SUITE[:1])
    with serving(masks_only_the_user) as url, httpx2.Client(trust_env=False) as client:
        cli("gateway", "suite.jsonl", "--url", f"{url}/v1", "--port", port, "--out", "gateway")
    assert cli("report", "gateway", "--out", "out").code == 0
    before = outcomes("out")
    assert (before["person/user"], before["person/system"]) == ("", "Failure")
    assert before["round_trip.whole"] == "Skipped"
    assert b"Imogen" not in b"".join(files("out").values())
    leakbench.gate("gateway", "baseline.jsonl", update=True)
    baseline = Path("baseline.jsonl")
    baseline.write_text(re.sub(r'.*person/system".*\n', "", baseline.read_text()))
    leakbench.gate("gateway", baseline)
    cli("report", "gateway", "--out", "out")
    allowed = {name: "Skipped" for name in before if before[name] == "Failure"}
    assert outcomes("out") == before | allowed | {"person/system": "Failure"}
