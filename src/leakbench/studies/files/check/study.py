"""The `file-check` study."""

from collections import Counter
from collections.abc import Iterable

from leakbench.report.document import Document, Status
from leakbench.runs.study import Figures
from leakbench.studies.files.check.records import (
    FOUND,
    CheckedFile,
    FileCheckCounts,
    FileCheckScorecard,
    StoredCheck,
)
from leakbench.studies.files.check.view import view


class FileCheck(StoredCheck):
    """A finished check of files for hidden text."""

    kind = "file-check"
    scorecard_type = FileCheckScorecard
    verdict_type = CheckedFile
    private_files = (FOUND,)
    instead_of_gate = "The exit code of `leakbench files check` is its gate."

    def view(self) -> Document:
        return view(self)

    @staticmethod
    def recount(scorecard: FileCheckScorecard, verdicts: Iterable[CheckedFile]) -> Figures:
        return tally(verdicts)

    def status(self) -> Status:
        return "failed" if self.scorecard.counts.with_hidden_text else super().status()


def tally(verdicts: Iterable[CheckedFile]) -> Figures:
    counts, hidden, listed, formats = (
        FileCheckCounts(),
        Counter[str](),
        Counter[str](),
        Counter[str](),
    )
    for file in verdicts:
        counts.cases += 1
        counts.errored_cases += bool(file.errors)
        counts.with_hidden_text += bool(file.findings)
        counts.findings += len(file.findings)
        hidden.update(sorted({each.place for each in file.findings}))
        listed.update(file.listed)
        formats[file.format] += 1
    tables = {"by_place": hidden, "by_listed_place": listed, "by_format": formats}
    return {"counts": counts, **{name: dict(each.most_common()) for name, each in tables.items()}}
