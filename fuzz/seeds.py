"""The valid files that the fuzzer spoils: those in seeds.toml, and some that must be made."""

import gzip
import tomllib
import zipfile
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet

import leakbench
from leakbench.api.exporting import export
from leakbench.api.signing import keygen, sign
from leakbench.runs.journal import JournalHeader, write_journal
from leakbench.runs.shareable import content_hash
from leakbench.studies.rag import offline_check

Seed = tuple[str, Path]  # a reader's name, and a file for it


def write_seeds() -> list[Seed]:
    """Into the working folder."""
    seeds = []
    for reader, files in tomllib.loads(Path(__file__).with_suffix(".toml").read_text()).items():
        for name, content in files.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_bytes(content.encode())
            seeds.append((reader, Path(name)))
    made = _packed() | _stored() | _rag()
    seeds += [(reader, Path(name)) for name, reader in made.items()]
    return seeds + [("gate", path) for reader, path in seeds if reader in ("run", "baseline")]


def _packed() -> dict[str, str]:
    Path("suite.jsonl.gz").write_bytes(gzip.compress(Path("suite.jsonl").read_bytes()))
    with zipfile.ZipFile("brat.zip", "w") as archive:
        archive.write("brat/a.txt", compress_type=zipfile.ZIP_DEFLATED)
        archive.write("brat/a.ann", compress_type=zipfile.ZIP_LZMA)
    with zipfile.ZipFile("notes.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write("notes.csv")
    with zipfile.ZipFile("sink.zip", "w") as archive:
        archive.writestr("app.log.gz", gzip.compress(b"Ada rang.\n"))
    book = openpyxl.Workbook()
    book.active.append(["id", "text"])
    book.active.append([1, "Ada rang."])
    book.save("notes.xlsx")
    table = pyarrow.table({"id": [1], "text": ["Ada rang."], "more": [{"tags": ["a"]}]})
    pyarrow.parquet.write_table(table, "notes.parquet", store_schema=False)
    tables = dict.fromkeys(["notes.zip", "notes.xlsx", "notes.parquet"], "table")
    return {"suite.jsonl.gz": "suite", "brat.zip": "suite", "sink.zip": "sink", **tables}


def _stored() -> dict[str, str]:
    run = leakbench.score("suite.jsonl", "outputs.jsonl", out="run")
    leakbench.gate(run, "baseline.jsonl", update=True)
    case = next(iter(leakbench.load_suite("suite.jsonl")))
    entry = content_hash(case), 0, 0, leakbench.Output(id=case.id, text="[NAME]")
    write_journal(Path("journal.jsonl"), JournalHeader(stamp=run.scorecard.stamp), [entry])
    leakbench.score("suite.jsonl", "outputs.jsonl", out="signed")
    sign("signed", keygen("audit").private)
    export("signed", "export.zip")
    in_a_run = ("scorecard.json", "verdicts.jsonl", "private/cases.jsonl", "private/outputs.jsonl")
    return {
        **{f"run/{name}": "run" for name in in_a_run},
        "baseline.jsonl": "baseline",
        "journal.jsonl": "journal",
        "signed/signature.json": "signed",
        "export.zip": "signed",
        "audit.pub": "key",
    }


def _rag() -> dict[str, str]:
    offline_check.init()
    return {"rag-register.toml": "register", "rag-record.json": "record"}
