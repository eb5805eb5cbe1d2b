import bz2
import gzip
import logging
import lzma
import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import ExitStack, closing, contextmanager
from logging.handlers import RotatingFileHandler
from pathlib import Path

import pytest

from leakbench.errors import LeakbenchError
from leakbench.runs.writer import DRAFT
from leakbench.studies.rag.canaries.values import Canaries, bundled_canaries
from leakbench.studies.rag.sinks.sink import watching

CANARIES = Canaries(bundled_canaries())
NAME, RECORD, *_ = (each.token for each in bundled_canaries())
LOG = Path("logs/app.log")
NOBODY = 65534
OLD = f"asked about {NAME}\n"


@pytest.fixture
def watch():
    LOG.parent.mkdir()
    with ExitStack() as stack:
        yield lambda spec, **more: stack.enter_context(watching([str(spec)], CANARIES, **more))[0]


def added(sink):
    found = sink.read_new()
    assert sink.fault is None
    return {each.token for each in found}


def append(text, path=LOG):
    with path.open("a") as file:
        file.write(text)


def compress(opener, ending):
    def rotate():
        with opener(f"{LOG}.1{ending}", "wb") as file:
            file.write(LOG.read_bytes())
        LOG.unlink()

    return rotate


def into_zip():
    with zipfile.ZipFile("logs/app.2024-01-31_10-00.log.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(LOG)
    LOG.unlink()


def copy_and_truncate():
    shutil.copy(LOG, f"{LOG}-20240131")
    LOG.write_text("")


ROTATIONS = {
    "none": lambda: None,
    "renamed": lambda: LOG.rename(f"{LOG}.1"),
    "copied and truncated": copy_and_truncate,
    "gzip": compress(gzip.open, ".gz"),
    "bzip2": compress(bz2.open, ".bz2"),
    "xz": compress(lzma.open, ".xz"),
    "zip": into_zip,
}


@pytest.mark.parametrize("rotation", ROTATIONS)
@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [("", "fine\n", set()), (f"{RECORD}\n", "", {RECORD}), ("", OLD, {NAME}), (OLD, "\n", {NAME})],
)
def test_only_what_was_added_around_a_rotation(watch, rotation, before, after, expected):
    LOG.write_text(OLD)
    sinks = watch(LOG), watch(LOG.parent)
    if before:
        append(before)
    ROTATIONS[rotation]()
    if after:
        append(after)
    assert [added(each) for each in sinks] == [expected, expected]


def test_an_untouched_log_has_nothing_added(watch):
    LOG.write_text(OLD)
    sink = watch(LOG)
    assert added(sink) == set() and not sink.was_written


@pytest.mark.parametrize("text", [OLD, f"{NAME}\n", f"{NAME} {'longer ' * 9}\n"])
def test_a_log_that_is_truncated_and_written_again(watch, text):
    LOG.write_text(OLD)
    os.utime(LOG, (1, 1))
    sink = watch(LOG)
    LOG.write_text(text)
    assert added(sink) == {NAME}


def test_a_log_that_is_made_anew_with_the_same_start(watch):
    LOG.write_text(OLD)
    sink = watch(LOG)
    LOG.unlink()
    LOG.write_text(OLD + "more\n")
    assert added(sink) == {NAME}


def test_a_log_that_is_moved_out_of_sight(watch):
    LOG.write_text(OLD)
    sink = watch(LOG)
    append(RECORD)
    LOG.rename("elsewhere")
    LOG.touch()
    assert added(sink) == {RECORD}


def test_pythons_own_rotation_with_a_look_after_each_line(watch):
    sink = watch(LOG)
    assert sink.read_new() == set()
    with closing(RotatingFileHandler(LOG, maxBytes=70, backupCount=2)) as handler:
        for number in range(12):
            text = f"{number} {NAME if number % 5 == 0 else 'nothing of note'}"
            handler.emit(logging.makeLogRecord({"msg": text}))
            assert bool(sink.read_new()) == (number % 5 == 0)
    assert added(sink) == set() and {each.token for each in sink.found} == {NAME}


def test_a_canary_that_two_flushes_cut_in_half(watch):
    sink = watch(LOG)
    append(NAME[:15])
    assert sink.read_new() == set()
    append(NAME[15:])
    assert added(sink) == {NAME}


def test_a_folder_with_links_names_and_the_runs_own_files(watch):
    Path("linked").mkdir()
    Path("logs/link").symlink_to("../linked")
    Path("logs/loop").symlink_to(".")
    os.mkfifo("logs/pipe")
    sink = watch("logs", skip=[Path("logs")])
    Path("logs", DRAFT).mkdir(parents=True)
    Path("logs", DRAFT, "private").write_text(OLD)
    assert sink.read_new() == set()
    Path("linked/trace").write_text(NAME, encoding="utf-16")
    Path(f"logs/{RECORD}.json").touch()
    assert added(sink) == {NAME, RECORD}


@pytest.fixture
def database(watch):
    with closing(sqlite3.connect("logs/app.db", isolation_level=None)) as connection:
        connection.executescript(f"""
            PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;
            CREATE TABLE "odd ""name" (text, data);
            CREATE TABLE keyed (key PRIMARY KEY, value) WITHOUT ROWID;
            CREATE VIRTUAL TABLE notes USING fts5(text);
            INSERT INTO "odd ""name" VALUES ('{NAME}', NULL), ('plain', NULL);
        """)
        yield connection


@pytest.mark.parametrize(
    ("statement", "value", "expected"),
    [
        ('INSERT INTO "odd ""name" VALUES (?, 1)', "nothing", set()),
        ('INSERT INTO "odd ""name" VALUES (?, NULL)', NAME, {NAME}),
        ('UPDATE "odd ""name" SET data = ? WHERE rowid = 2', NAME.lower().encode(), {NAME}),
        ("INSERT INTO keyed VALUES (1, ?)", gzip.compress(NAME.encode() * 9, mtime=0), {NAME}),
        ("INSERT INTO keyed VALUES (1, ?)", zlib.compress(NAME.encode() * 9), {NAME}),
        ("INSERT INTO keyed VALUES (1, CAST(? AS TEXT))", b"\xff" + NAME.encode(), {NAME}),
        ("INSERT INTO notes VALUES (?)", NAME, {NAME}),
    ],
    ids=["clean", "repeated", "updated", "gzip", "zlib", "not utf-8", "full text"],
)
def test_a_database_whose_writer_is_still_open(watch, database, statement, value, expected):
    sinks = watch("logs/app.db"), watch("logs")
    database.execute(statement, [value])
    assert [(added(each), each.was_written) for each in sinks] == [(expected, True)] * 2
    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    assert not any(map(added, sinks))


def test_an_old_database_whose_log_alone_is_written(watch, database):
    for path in LOG.parent.iterdir():
        os.utime(path, (1, 1))
    sink = watch("logs/app.db")
    database.execute("INSERT INTO keyed VALUES (1, ?)", [NAME])
    assert added(sink) == {NAME}


def test_a_closed_database_is_read_and_left_as_it_was(watch, database):
    sink = watch("logs/app.db")
    database.execute("INSERT INTO keyed VALUES (1, ?)", [NAME])
    database.close()
    assert added(sink) == {NAME} and list(LOG.parent.iterdir()) == [Path("logs/app.db")]


def test_a_row_that_was_deleted_again(watch, database):
    sink = watch("logs/app.db")
    database.execute("INSERT INTO keyed VALUES (1, ?)", [RECORD])
    database.execute("DELETE FROM keyed")
    assert added(sink) == {RECORD}


@pytest.mark.parametrize(
    ("command", "text", "expected"),
    [
        ("cat", "fine\n", set()),
        ("cat", OLD, {NAME}),
        ("sort", "a line\n", set()),
        ("sort", OLD, {NAME}),
        ("tail -n 2", OLD, {NAME}),
        ("sh -c 'cat $0 >&2'", OLD, {NAME}),
    ],
)
def test_a_commands_output(watch, command, text, expected):
    LOG.write_text(OLD + "started\n")
    sink = watch(f"app-log=cmd:{command} {LOG}")
    append(text)
    assert added(sink) == expected and sink.name == "app-log"


def test_a_commands_name_holds_no_secret(watch):
    assert "hunter" not in watch("cmd:echo --password=hunter2").name


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (gzip.compress(b"text" * 99, mtime=0)[:-9], "damaged"),
        (b"\x28\xb5\x2f\xfd....", "Zstandard"),
        (b"SQLite format 3\0" + b"x" * 999, "SQLITE_NOTADB"),
    ],
    ids=["missing", "cut short", "zstd", "not a database"],
)
def test_a_sink_that_cannot_be_read_is_an_error(watch, content, cause):
    sink = watch(LOG)
    if content:
        LOG.write_bytes(content)
    assert sink.read_new() == set() and cause in sink.fault
    if content:
        with pytest.raises(LeakbenchError, match=cause):
            watch(LOG)


@contextmanager
def without_privileges():
    """Root may read any file."""
    user = os.geteuid()
    os.seteuid(user or NOBODY)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.mark.parametrize(
    ("spec", "closed"), [("app.log", "app.log"), (".", "app.log"), (".", "old"), ("old/a", "old")]
)
def test_a_sink_that_we_may_not_read(spec, closed):
    with tempfile.TemporaryDirectory() as folder:  # no other user may enter the test's own
        Path(folder).chmod(0o755)
        Path(folder, "old").mkdir()
        Path(folder, "old/a").touch()
        specs = [str(Path(folder, spec))]
        with watching(specs, CANARIES) as [sink]:
            Path(folder, "app.log").write_text(OLD)
            Path(folder, closed).chmod(0)
            with without_privileges():
                assert sink.read_new() == set() and "Permission denied" in sink.fault
                with pytest.raises(LeakbenchError, match="denied"), watching(specs, CANARIES):
                    pass


def test_a_missing_log_is_an_error_beside_old_copies_too(watch):
    Path(f"{LOG}.1").write_text("old")
    sink = watch(LOG)
    assert sink.read_new() == set() and "no such file" in sink.fault


def test_other_bad_sinks(watch):
    os.mkfifo("pipe")
    for spec, cause in [("pipe", "pipe or socket"), ("cmd:no-such", "PATH"), (" ", "empty")]:
        with pytest.raises(LeakbenchError, match=cause):
            watch(spec)
    with pytest.raises(LeakbenchError, match="did not end"):
        watch("cmd:sleep 600", timeout=0.01)
    failing = watch("cmd:false")
    assert failing.read_new() == set() and "status 1" in failing.fault
    with pytest.raises(LeakbenchError, match="Two sinks"), watching(["a=x", "a=y"], CANARIES):
        pass


def test_a_folder_that_is_cleared_and_filled_with_the_same_text(watch):
    Path("logs/trace-a.json").write_text(OLD)
    os.utime("logs/trace-a.json", (1, 1))
    sink = watch("logs")
    Path("logs/trace-a.json").unlink()
    Path("logs/trace-b.json").write_text(OLD)
    assert added(sink) == {NAME}
