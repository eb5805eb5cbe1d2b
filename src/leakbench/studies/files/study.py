"""The `files` study."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from leakbench.evidence.rejudging import Rejudging
from leakbench.judging import Judge
from leakbench.model import Case, Scorecard
from leakbench.report.document import Document
from leakbench.runs.baseline import Entry, Observation
from leakbench.runs.changes import ERRORED, Change
from leakbench.runs.gate_limits import GateLimits, missed_limits, why_no_recall
from leakbench.runs.repeats import keep_outcome
from leakbench.runs.shareable import Sharing
from leakbench.runs.study import Figures
from leakbench.studies.files.records import (
    CONTENTS,
    FilePair,
    FilesScorecard,
    FileVerdict,
    StoredFiles,
)
from leakbench.studies.files.tally import tally
from leakbench.studies.files.verdicts import judge_file
from leakbench.studies.files.view import view


class FilesRun(StoredFiles):
    """A finished run of a redactor on a suite of files."""

    kind = "files"
    scorecard_type = FilesScorecard
    verdict_type = FileVerdict
    private_files = (CONTENTS,)
    has_gate = has_limits = True

    def view(self) -> Document:
        return view(self)

    @staticmethod
    def recount(scorecard: FilesScorecard, verdicts: Iterable[FileVerdict]) -> Figures:
        return tally(verdicts)

    def rejudge(self, again: Rejudging) -> None:
        stamp = self.scorecard.stamp
        judge = Judge(stamp.policy, again.labelled_suite().types, int(stamp.time[:4]))
        for case, pair in zip(again.cases(), self.private_records(CONTENTS, FilePair), strict=True):
            again.compare(shared_verdict(judge, again.sharing, case, pair))

    def gate_entries(self) -> Iterator[Observation]:
        """Yield each file with a check for each of its labels, numbered as in the suite."""
        for case in self.verdicts():
            entry = Entry(case.id, case.hash, {})
            for number, each in enumerate(case.identifiers, 1):
                entry.checks[f"{each.type} {number}"] = each.verdict
            for number, keep in enumerate(case.keep, 1):
                entry.checks[f"keep label {number}"] = keep_outcome(keep.kept)
            yield Observation(entry, errored=bool(case.errors))

    def check_limits(self, limits: GateLimits) -> list[Change]:
        errored = [Change("errored", each.id, ERRORED) for each in self.verdicts() if each.errors]
        return [*missed_limits(self._as_text_run(), limits), *errored]

    def why_discarded(self) -> str | None:
        return why_no_recall(self._as_text_run())

    def has_nothing_to_check(self) -> bool:
        return not (self.scorecard.counts.identifiers or self.scorecard.counts.keep)

    def _as_text_run(self) -> Scorecard:
        card = self.scorecard
        figures = {"counts": card.counts, "metrics": card.metrics, "by_type": card.by_type}
        return Scorecard(stamp=card.stamp, by_scope={}, by_surface={}, **figures)  # type: ignore[arg-type]


def shared_verdict(judge: Judge, sharing: Sharing, case: Case, pair: FilePair) -> FileVerdict:
    """Judge a file, and name it and its types as they may be shared."""
    verdict = judge_file(judge, case, pair.original, pair.redacted)
    for each, label in zip(verdict.identifiers, sharing.with_names(case).identifiers, strict=True):
        each.type = label.type
    return replace(verdict, id=sharing.id(case), hash=sharing.hash(case))
