"""Reading every document of an unlabelled corpus, under its own id."""

from collections.abc import Iterator
from pathlib import Path

from leakbench.errors import LeakbenchError
from leakbench.model import Case
from leakbench.studies.audit.records import CorpusSource
from leakbench.suites import Reading, Suite
from leakbench.suites.archives import source_sha256
from leakbench.suites.documents import open_documents


def open_corpus(path: Path, reading: Reading, needs_ids: bool) -> Suite:
    """Return the rows as cases, with their text as it stands. Repeats count, as they leak too.

    Rows are numbered from 1 unless a column gives each an id of its own. With `needs_ids`, a column
    of ids that fails to is refused, since outputs would be paired with the wrong rows.
    """
    table, id_column = open_documents(path, reading)
    seen: set[str] = set()
    for row in table if id_column else ():
        own = row.cells[id_column or ""].strip()
        if not own or own in seen:
            if needs_ids:
                raise LeakbenchError(
                    f"{row.where}: its `{id_column}` is empty or repeats another, so no output can "
                    "be paired with it. Give each row its own id, or name one with --field id=NAME."
                )
            id_column = None
            break
        seen.add(own)
    del seen

    def read() -> Iterator[tuple[str, Case]]:
        for row in table:
            id = row.cells[id_column].strip() if id_column else str(row.number + 1)
            yield row.where, Case(id=id, text=row.cells[table.text_column], partly_labelled=True)

    suite = Suite(read, str(path), lambda: source_sha256(path), reading.limits)
    suite.notes = [
        f"In the corpus, {what} left out: {count:,}." for what, count in table.skipped.items()
    ]
    return suite


def find_unchanged(source: CorpusSource, moved_to: Path | None) -> Path:
    """Return the corpus's path, and refuse one that is not what the sample was drawn from."""
    path = moved_to or Path(source.path)
    if not path.exists():
        raise LeakbenchError(
            f"The corpus is not at {path}, so it cannot be checked against the sample. If it has "
            "moved, name it with --corpus."
        )
    if source_sha256(path) != source.sha256:
        raise LeakbenchError(
            f"The corpus {path} has changed since `audit start`, so the sample does not stand for "
            "it. Put it back, name a copy of the original with --corpus, or start another audit."
        )
    return path
