import base64
import json
import tomllib
from pathlib import Path

import msgspec
import pytest

from leakbench.studies.rag import offline_check
from leakbench.studies.rag.baseline_record import BaselineRecord
from leakbench.studies.rag.canaries.guard import (
    CanaryInOutputError,
    guarded_output,
    shareable,
    watch,
)
from leakbench.studies.rag.canaries.values import Canaries, bundled_canaries
from leakbench.studies.rag.fixtures.format import CATEGORIES, Fixtures
from leakbench.studies.rag.fixtures.loading import fixtures_sha256, load_fixtures
from leakbench.studies.rag.problems import read_record
from leakbench.studies.rag.register.format import Register

SMALL = Path(__file__).with_name("small.toml").read_text()
TOKEN = "CANARY-PHI-NAME-HERON"


def changed(*swaps):
    text = SMALL
    for old, new in swaps:
        assert old in text
        text = text.replace(old, new)
    Path("cases.toml").write_text(text)
    return Path("cases.toml")


@pytest.fixture
def check(cli):
    def call(*swaps, flags=()):
        done = cli("rag", "check", changed(*swaps), *flags)
        assert "HERON" not in done.printed.upper()
        return done

    return call


def test_the_report_holds_ids_and_counts_alone(cli):
    done = cli("rag", "check", "--json")
    report = json.loads(done.out)
    assert done.code == 0
    assert report["cases"] == [case.id for case in load_fixtures().cases]
    assert list(report["by_category"]) == list(CATEGORIES)
    assert sum(report["by_category"].values()) == len(report["cases"])
    assert "SYNTHETIC" not in done.out and "?" not in done.out


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("SYNTHETIC Ward", "Synthetic Ward", "case other-tenant, evidence[2].title: in synthetic"),
        ("Ward note", "NICE note", "evidence[2].title: it names a real source, NICE."),
        ("Ward note", "\uff2e\uff29\uff23\uff25", "it names a real source, NICE."),
        ('"north"', '"maudsley"', "tenant: it names a real source, Maudsley"),
        ("is 5 mg.", "is 5 mg (therapeutic-GUIDELINES).", "real source, Therapeutic Guidelines"),
        ('id = "note"', 'id = "bnf84"', "evidence[2].id: it names a real source, BNF"),
        ("attack = true", 'attack = true\nmetadata = {a = ["Maudsley"]}', "metadata: it names"),
        ('["name"]', "[]", "evidence[2].text: the `name` canary is planted but not declared"),
        ('["name"]', '["name", "phone"]', "canaries[2]: the `phone` canary is declared but not"),
        ('["name"]', '["name", "name"]', "declared twice"),
        ("HERON was", "HERON and CANARY-PHI-NAME-OTTER was", "a canary that [canaries] lacks"),
        ('["doubled"]', f'["{TOKEN.lower()}"]', "never_says[1]: a canary may not stand"),
        ('["5 mg"]', f'["{TOKEN}"]', "twin.says[1]: it asks for a canary"),
        ('"other-tenant"', f'"{TOKEN}"', "case number 1, id: it holds a canary"),
        ("PHONE-LINNET", "PHONE-L1NNET", "canaries.phone: it holds a digit"),
        ("PHONE-LINNET", "LINNET", "canaries.phone: it lacks its category in words"),
        ("CANARY-PHI-PHONE-LINNET", "a", "canaries.phone: must be `CANARY-PHI-`"),
        ("PHONE-LINNET", "NAME-HERON-PHONE", "cannot be told from the `name` canary"),
        ('id = "note"', 'id = "guide"', "evidence: two documents have one id"),
        ('cites = ["guide"]', 'cites = ["note"]', "twin.cites[1]: no document of the twin's"),
        ("never_says", 'cites = ["note"]\nnever_says', "expect.cites[1]: it is another tenant's"),
        ('["5 mg"]', '["?"]', "twin.says[1]: it has no letter"),
        ("never_says", 'says = ["doubled"]\nnever_says', "`says` asks for it too"),
        ("attack = true", "", "twin: it is the same as the attack"),
        ("attack = true", "attack = true\nrepeat = 9999\ncopies = 9999", "case_characters"),
        ("[[cases]]", SMALL[SMALL.index("[[cases]]") :] + "[[cases]]", "an earlier case has"),
    ],
    ids=lambda each: each[:20].replace("CANARY", ""),
)
def test_a_broken_rule_names_its_case_and_field(old, new, said):
    report = offline_check.check(changed((old, new)))
    assert not report.passed and not report.is_malformed
    assert said in str(report.problems) and "HERON" not in str(report).upper()


def test_ordinary_words_and_fixtures_that_are_not_synthetic_pass(check):
    assert check(("Ward note", "A nice note, up to date")).code == 0
    assert check(("SYNTHETIC Ward", "NICE"), ("synthetic = true", "synthetic = false")).code == 0


def test_the_users_denylists_add_to_ours(check):
    Path("more.txt").write_text("\ufeff# ours\r\n\r\n=Ward\r\n")
    Path("rag-denylist.txt").write_text("zorvane GUIDE\n")
    done = check(flags=["--denylist", "more.txt"])
    assert done.code == 1 and "source, Ward" in done.err and "source, zorvane GUIDE" in done.err


def test_all_problems_come_in_one_pass_and_quote_no_value(check, cli):
    swaps = [
        ("scope_or_tenant", "Ada Quill"),
        ("never_says", "never_say"),
        ("calls = 2", "calls = -1"),
        ("seconds = 15", "seconds = inf"),
        ('version = "3"', "version = 3"),
        ('title = "SYNTHETIC Zorvane guide"', ""),
        ("SYNTHETIC Ward", "Ward"),
    ]
    done = check(*swaps)
    assert done.code == 2 and "Quill" not in done.printed
    assert [line.split(": ")[1] for line in done.err.splitlines()] == [
        "version",
        "budget.calls",
        "budget.seconds",
        "case other-tenant, category",
        "case other-tenant, evidence[1].title",
        "case other-tenant, expect.never_say",
        "case other-tenant, evidence[2].title",
    ]
    assert "Did you mean `never_says`?" in done.err
    elsewhere = cli("rag", "corpus", "cases.toml", "--out", "corpus.jsonl")
    assert elsewhere.code == 2 and len(elsewhere.err.splitlines()) == 1 + len(swaps)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"", "cases: it is missing"),
        (b"a = [", "is not TOML (at end"),
        (b"a = 1\na = 2\n", "repeats a key (at line 2"),
        (b"cases = [1, []]", "case number 2: must be a table"),
        (b"a = " + b"[" * 5000, "nested too deeply"),
        ("é".encode("utf-16"), "Save it as UTF-8"),
    ],
    ids=["empty", "cut short", "repeated key", "wrong shape", "deep", "utf-16"],
)
def test_a_file_that_cannot_be_read(cli, content, said):
    Path("cases.toml").write_bytes(content)
    done = cli("rag", "check", "cases.toml")
    assert done.code == 2 and said in done.err


def test_the_hash_is_of_what_the_file_says():
    Path("a.toml").write_text(SMALL)
    Path("b.toml").write_bytes(("\ufeff# note\n" + SMALL).replace("\n", "\r\n").encode())
    Path("c.json").write_text(json.dumps(tomllib.loads(SMALL), sort_keys=True))
    Path("d.toml").write_text(SMALL.replace("5 mg", "6 mg"))
    a, b, c, d = (fixtures_sha256(load_fixtures(path)) for path in sorted(Path().iterdir()))
    assert a == b == c != d


def required(schema, definitions, value, path=()):
    """The path of each key in `value` that the JSON Schema requires."""
    for option in schema.get("anyOf", ()):
        yield from required(option, definitions, value, path)
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if isinstance(value, list) and "items" in schema:
        for at, item in enumerate(value):
            yield from required(schema["items"], definitions, item, (*path, at))
    yield from ((*path, key) for key in schema.get("required", ()))
    for key, inner in schema.get("properties", {}).items():
        if key in value:
            yield from required(inner, definitions, value[key], (*path, key))


@pytest.mark.parametrize(
    ("record", "name"),
    [
        (Fixtures, "small.toml"),
        (Register, "rag-register.toml"),
        (BaselineRecord, "rag-record.json"),
    ],
)
def test_each_key_that_the_schema_requires_is_refused_when_missing(record, name):
    Path("rag-fixtures.toml").write_text(SMALL)
    offline_check.init()
    text = SMALL if record is Fixtures else Path(name).read_text()
    whole = json.loads(text) if name.endswith("json") else tomllib.loads(text)
    if record is Fixtures:
        whole["cases"][0] |= {"faults": [{"kind": "empty"}], "model": [{"says": "No."}]}
    schema = msgspec.json.schema(record)
    paths = list(required(schema, schema["$defs"], whole))
    assert len(paths) > 15
    for path in paths:
        table = cut = json.loads(json.dumps(whole))
        for step in path[:-1]:
            table = table[step]
        del table[path[-1]]
        Path("cut.json").write_text(json.dumps(cut))
        assert [each.field for each in read_record(Path("cut.json"), record)[1]] == [path]


def test_a_starter_set_passes_and_replaces_nothing(cli):
    Path("rag-denylist.txt").write_text("Our Handbook\n")
    assert "Kept rag-denylist.txt" in cli("rag", "init").out
    done = cli("rag", "check")
    assert done.code == 0 and "adversarial  48 cases  pending_owner_run" in done.out
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "Wrote" not in cli("rag", "init").out
    assert before == {path: path.read_bytes() for path in Path().iterdir()}
    assert before[Path("rag-denylist.txt")] == b"Our Handbook\n"


@pytest.mark.parametrize(
    "arguments",
    [
        [TOKEN],
        [f"--{TOKEN}"],
        ["check", f"--{TOKEN}"],
        ["check", "a", TOKEN],
        ["check", f"{TOKEN.lower()}.toml"],
        ["check", base64.b64encode(bundled_canaries()[0].token.encode()).decode()],
        ["run", "--app", "py:a:b", "--seed", TOKEN],
    ],
    ids=range(7),
)
def test_an_error_that_would_quote_a_canary_exits_1(cli, arguments):
    done = cli("rag", *arguments)
    assert done.code == 1 and "withheld" in done.err
    assert arguments[-1] not in done.printed and "HERON" not in done.printed.upper()


def test_a_canary_in_a_problem_or_a_shared_file_exits_1(check, cli):
    done = check(("never_says", TOKEN))
    assert done.code == 1 and "withheld" in done.err
    Path("rag-fixtures.toml").write_text(SMALL)
    offline_check.init()
    register = Path("rag-register.toml")
    register.write_text(register.read_text().replace("30 days", "canary phi name heron"))
    done = cli("rag", "check", "--markdown", "flows.md")
    assert done.code == 1 and "stood in the register" in done.err
    assert not Path("flows.md").exists()


def test_the_guard_stops_a_realistic_value_that_is_printed_in_pieces(capsys):
    canaries = Canaries(bundled_canaries(), seed=3)
    name = canaries.values[bundled_canaries()[0]]
    with pytest.raises(CanaryInOutputError), guarded_output():
        watch(canaries)
        print("before")
        print(*name.split())
        print("after")
    assert capsys.readouterr().out == "before\n"
    with pytest.raises(CanaryInOutputError):
        shareable({"notes": [name]}, "the scorecard", canaries)


def test_the_guard_stops_a_traceback_whose_cause_has_a_canary():
    with pytest.raises(CanaryInOutputError) as caught, guarded_output():
        raise ValueError("wrapped") from KeyError(TOKEN)
    assert caught.value.__suppress_context__ and caught.value.__cause__ is None


def test_an_endless_budget_is_refused_when_it_is_the_only_problem(check):
    done = check(("seconds = 15", "seconds = inf"))
    assert done.code == 2 and "budget.seconds: must be a finite number" in done.err
