"""Nothing outside private/ holds a value of a private suite, or a plain hash to test a guess on."""

import hashlib
from pathlib import Path

import msgspec

from leakbench.runs.shareable import content_hash
from tests.llm.provider import provider
from tests.marked import marked, write_lines

WORDS = ["zephyrine", "oxenbould", "7731902", "1961-04-17", "marzipan"]
TARGET = """
def spans(text):
    return {"spans": [{"start": 0, "end": 4, "type": "OXENBOULD", "score": len(text) / 100}]}
"""


def private_cases():
    cases = [
        marked("⟦Zephyrine Oxenbould⟧ was born on ⟦DOB:1961-04-17⟧.", "Zephyrine Oxenbould-1"),
        marked("Record ⟦MRN:7731902⟧ likes ⟦keep:marzipan⟧.", "oxenbould-2", surface="Oxenbould"),
        marked("Ring the ward about ⟦PHONE:5550123⟧ today.", "note-3"),
    ]
    cases[2].identifiers[0].type = "ZEPHYRINE"
    return cases


def plain_hashes(cases, *files):
    contents = [each.text.encode() for each in cases] + [Path(each).read_bytes() for each in files]
    contents += [msgspec.json.encode([each.id, each.text]) for each in cases]
    hashes = [hashlib.sha256(each).hexdigest() for each in contents]
    return [each[:12] for each in (*hashes, *map(content_hash, cases))]


def test_no_command_shares_a_value_or_a_plain_hash(cli, monkeypatch):
    cases = private_cases()
    write_lines("suite.jsonl", cases)
    write_lines("outputs.jsonl", [{"id": each.id, "text": each.text} for each in cases])
    Path("notes.csv").write_text("text\n" + "\n".join(each.text for each in cases))
    Path("people.csv").write_text(
        "case,name,born\n" + "".join(f"{each.id},Zephyrine,1961-04-17\n" for each in cases)
    )
    Path("target.py").write_text(TARGET)
    commands = """
        run suite.jsonl --target py:target.py:spans --convention exact --out out/run
        score suite.jsonl outputs.jsonl --out out/score
        gate out/run --baseline out/baseline.jsonl --update
        compare out/run out/score --exact
        sweep out/run --min-recall 0.1
        survey notes.csv --target patterns --out out/survey
        inject notes.csv --profile hipaa --out injected.jsonl
        verify injected.jsonl
        run injected.jsonl --target patterns --out out/injected
        hunt --from suite.jsonl --target patterns --budget 40 --out out/hunt
        reid out/score --population people.csv --out out/reid
        downstream suite.jsonl --target patterns --model openai/any --out out/downstream
        gate out/downstream --baseline out/downstream.jsonl --update
        keygen --out team
    """.strip().splitlines()
    for name in ("run", "score", "survey", "injected", "hunt", "reid", "downstream"):
        commands.append(f"report out/{name}")
    commands += [f"show out/{name}" for name in ("run", "score", "injected", "downstream")]
    commands += ["sign out/run --key team.key", "verify out/run --key team.pub"]
    commands += ["export out/run --out export.zip"]
    printed = ""
    with provider(lambda request: request.user) as server:
        server.use(monkeypatch)
        for command in commands:
            done = cli(*command.split())
            assert done.code in (0, 1), (command, done.printed)
            printed += done.printed
    files = [each for each in Path("out").rglob("*") if "private" not in each.parts]
    files.append(Path("injected.jsonl.manifest.json"))
    shared = {each: each.read_text() for each in files if each.is_file()} | {"printed": printed}
    telling = WORDS + plain_hashes(
        cases, "suite.jsonl", "notes.csv", "people.csv", "injected.jsonl"
    )
    found = [(at, each) for at, text in shared.items() for each in telling if each in text.lower()]
    assert found == [] and "note-3" in shared[Path("out/baseline.jsonl")]
