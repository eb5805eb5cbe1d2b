import csv
import hashlib
import json
import random
import tracemalloc
import zipfile
from pathlib import Path

import pytest
from msgspec.structs import replace

from leakbench import load_suite
from leakbench.config import Limits
from leakbench.errors import LeakbenchError
from leakbench.suites.documents import pick_documents
from leakbench.suites.reading import Reading
from leakbench.suites.tables import read_table

TEXTS = [f"Visit {number}.\nDoing well, at home." for number in range(40)]
READING = {"encoding": "utf-8", "limits": Limits()}


def write(texts, name="notes.csv", **dialect):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, **dialect).writerows([("id", "text"), *enumerate(texts)])
    return name


def pick(path, rows=None, seed=0):
    picked = pick_documents(Path(path), Reading(), rows=rows, seed=seed)
    return replace(picked, documents=[(each.id, each.text) for each in picked.documents])


def test_the_pick_depends_only_on_the_seed_and_the_texts():
    expected = pick(write(TEXTS), 10).documents
    assert len({text for _, text in expected}) == 10
    untidy = [text.replace("\n", "\r\n") + " " for text in TEXTS] + TEXTS + ["", " "]
    random.Random(1).shuffle(untidy)
    Path("notes.jsonl").write_text("".join(json.dumps({"body": text}) + "\n" for text in untidy))
    Path("folder").mkdir()
    for number, text in enumerate(untidy):
        Path("folder", f"{number}.txt").write_bytes(f"{text}\n".encode())
    for path in write(untidy, "untidy.csv", delimiter=";"), "notes.jsonl", "folder":
        picked = pick(path, 10)
        assert picked.documents == expected
        assert (picked.total_rows, picked.skipped) == (82, {"empty": 2, "repeated": 40})


def test_a_smaller_pick_starts_a_larger_one_and_a_seed_changes_no_id():
    everything = pick(write(TEXTS)).documents
    assert pick("notes.csv", 7).documents == everything[:7]
    other = pick("notes.csv", seed=1).documents
    assert other != everything and set(other) == set(everything)


def test_the_default_is_500_rows_and_the_hash_is_the_sources():
    picked = pick(write(map(str, range(600))))
    assert len(picked.documents) == 500
    assert picked.sha256 == hashlib.sha256(Path("notes.csv").read_bytes()).hexdigest()


def test_a_folders_hash_follows_its_files():
    Path("folder").mkdir()
    Path("folder/a.txt").write_text("One")
    before = pick("folder").sha256
    Path("folder/a.txt").write_text("Two")
    assert pick("folder").sha256 != before


def test_too_few_usable_rows_is_an_error_that_gives_the_counts():
    with pytest.raises(LeakbenchError, match=r"2, not 3. Of its 4 rows, 1 are empty.* 1 repeat"):
        pick(write(["a", "b", "a", ""]), 3)
    with pytest.raises(LeakbenchError, match=r"usable rows: 0. Of its 2 rows, 2 are empty"):
        pick(write(["", " "]))


def test_memory_holds_the_picked_rows_and_not_the_zip():
    with zipfile.ZipFile("big.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("n.csv", "id,text\n" + "".join(f"1,{n:<5000}.\n" for n in range(8000)))
    tracemalloc.start()
    try:
        picked = pick("big.zip", 10)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert picked.usable_rows == 8000
    assert peak < 8000 * 5000 / 3


@pytest.mark.parametrize(
    ("name", "column", "rows", "empty", "distinct"),
    [
        ("mtsamples/mtsamples.csv", "transcription", 4999, 33, 2357),
        ("mtsamples/mtsamples_kaggle_slice.csv", "transcription", 297, 4, 281),
        ("cfpb/complaints_sample.csv", "Consumer complaint narrative", 6623, 6623 - 1532, 1503),
    ],
)
def test_the_public_corpora_have_their_published_counts(
    corpora, name, column, rows, empty, distinct
):
    picked = pick(corpora / name, distinct)
    assert (picked.column, picked.total_rows, picked.skipped["empty"]) == (column, rows, empty)
    assert len({text for _, text in picked.documents}) == picked.usable_rows == distinct


def test_mtsamples_keeps_its_columns_and_line_ends(corpora):
    table = read_table(corpora / "mtsamples/mtsamples.csv", **READING)
    names = ["description", "medical_specialty", "sample_name", "transcription", "keywords"]
    assert table.columns == ["", *names]
    assert sum("\r\n" in row.cells["description"] for row in table) == 29


def test_cfpb_keeps_its_ids_lines_and_marks(corpora):
    table = read_table(corpora / "cfpb/complaints_sample.csv", **READING)
    rows = [row.cells for row in table]
    assert (len(table.columns), len({row["Complaint ID"] for row in rows})) == (18, 6623)
    assert sum("\n" in row[table.text_column] for row in rows) == 602
    assert sum("XXXX" in row[table.text_column] for row in rows) == 1243


def test_a_rows_id_and_columns_are_kept_and_stay_private(cli):
    rows = [f"P{n},NOTE-77{n},Ward Oxenbould,{'long ' * 30},Visit {n} went well." for n in range(3)]
    Path("a.csv").write_text("\n".join(["patient_id,note_id,ward,more,text", *rows]))
    Path("b.csv").write_text("\n".join(["text", *(row.rpartition(",")[2] for row in rows)]))
    for name in "ab":
        cli("inject", f"{name}.csv", "--profile", "hipaa", "--out", name)
    kept, bare = (sorted(load_suite(name), key=lambda case: case.id) for name in "ab")
    assert [replace(case, meta={}) for case in kept] == bare
    columns = {"patient_id": "P0", "note_id": "NOTE-770", "ward": "Ward Oxenbould"}
    assert {"source_id": "NOTE-770", "columns": columns} in [case.meta for case in kept]
    assert "NOTE-77" not in cli("run", "a", "--target", "none", "--out", "run").out
    assert "NOTE-77" in cli("run", "a", "--target", "none", "--show-values").out
    assert "NOTE-77" not in cli("survey", "a.csv", "--target", "patterns", "--out", "survey").out
    for folder in Path("run"), Path("survey"):
        assert "(record NOTE-770)" in (folder / "private/report.html").read_text()
        shared = "".join(each.read_text() for each in folder.iterdir() if each.is_file())
        assert "NOTE-77" not in shared and "Oxenbould" not in shared
    cli("inject", "a.csv", "--profile", "hipaa", "--out", "c", "--field", "id=patient_id")
    assert {case.meta["source_id"] for case in load_suite("c")} == {"P0", "P1", "P2"}
