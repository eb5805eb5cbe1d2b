"""Reading every document of an unlabelled corpus, under its own id."""

from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from leakbench.errors import LeakbenchError
from leakbench.model import Case, Output
from leakbench.studies.audit.records import CorpusSource
from leakbench.suites import Reading, Suite
from leakbench.suites.archives import source_sha256
from leakbench.suites.documents import open_documents
from leakbench.suites.tables import TextTable
from leakbench.suites.tables.columns import WHOLE_RECORD


class UnlabelledCorpus(Suite):
    """A corpus's rows as cases, with their text as it stands. Repeats count, as they leak too.

    Rows are numbered from 1 unless a column gives each an id of its own. With `needs_ids`, a column
    of ids that fails to is refused, since outputs would be paired with the wrong rows.
    """

    def __init__(self, path: Path, reading: Reading, needs_ids: bool) -> None:
        self._table, self._id_column = open_documents(path, reading)
        is_whole = self._table.text_column == WHOLE_RECORD
        self._reading = replace(reading, column=WHOLE_RECORD) if is_whole else reading
        if self._id_column and (where := _first_bad_id(self._table, self._id_column)):
            if needs_ids:
                raise LeakbenchError(
                    f"{where}: its `{self._id_column}` is empty or repeats another, so no output "
                    "can be paired with it. Give each row its own id, or name a column of them "
                    "with --field id=NAME."
                )
            self._id_column = None
        super().__init__(
            lambda: self._cases(self._table), str(path), lambda: source_sha256(path), reading.limits
        )
        skipped = self._table.skipped.items()
        self.notes = [f"In the corpus, {what} left out: {count:,}." for what, count in skipped]

    def redacted_copy(self, path: Path) -> Iterator[Output] | None:
        """Return the outputs in a redacted copy of this corpus, or None if `path` is no copy."""
        if not (path.is_file() or path.is_dir()):  # a pipe can be read only once
            return None
        try:
            copy, _ = open_documents(path, self._reading)
        except LeakbenchError:
            return None
        # JSON of `id` and `text` is read as outputs, which may have spans and errors on any line.
        is_native = {".json", ".jsonl"} & {*path.suffixes} and {"id", "text"} <= {*copy.columns}
        has_labels_beside = copy.skipped["other files"] > self._table.skipped["other files"]
        if copy.columns != self._table.columns or is_native or has_labels_beside:
            return None
        if not self._id_column and sum(1 for _ in copy) != len(self):
            raise LeakbenchError(
                f"{path} does not have the corpus's {len(self):,} rows. With no ids they pair by "
                "their order, so keep every row, or add an `id` column to both."
            )
        # An empty cell is how a table shows a call that failed.
        cases = (case for _, case in self._cases(copy))
        return (Output(id=case.id, text=case.text) for case in cases if case.text.strip())

    def _cases(self, table: TextTable) -> Iterator[tuple[str, Case]]:
        for row in table:
            id = row.cells[self._id_column].strip() if self._id_column else str(row.number + 1)
            text = row.cells[self._table.text_column]
            yield row.where, Case(id=id, text=text, partly_labelled=True)


def _first_bad_id(table: TextTable, column: str) -> str | None:
    """Return the place of the first row whose id is empty or was seen before."""
    seen = {""}
    for row in table:
        if (id := row.cells[column].strip()) in seen:
            return row.where
        seen.add(id)
    return None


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
