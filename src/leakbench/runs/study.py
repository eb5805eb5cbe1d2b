"""`Study`: what the reports, the gate and the signature need of a kind of evaluation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from leakbench.errors import LeakbenchError
from leakbench.files import SCORECARD
from leakbench.model import Case, Output
from leakbench.report.document import Document, Overview, Status
from leakbench.report.notebook import summary_html
from leakbench.runs.baseline import Header, Observation
from leakbench.runs.changes import Change
from leakbench.runs.gate import GateResult, hold_to_baseline
from leakbench.runs.gate_limits import GateLimits
from leakbench.runs.store import (
    CASES,
    PRIVATE,
    VERDICTS,
    damaged,
    kind_of,
    read_record,
    read_records,
)

T = TypeVar("T")
CardT = TypeVar("CardT")
VerdictT = TypeVar("VerdictT")

Figures = dict[str, Any]  # parts of a scorecard, by the names of its fields


class ReportExtras(NamedTuple):
    """What a study adds to a report on its folders: files by path, and a comparison of them."""

    files: Mapping[str, str] = {}
    comparison: Overview | None = None
    notes: Sequence[str] = ()


class Study(ABC, Generic[CardT, VerdictT]):
    """A kind of evaluation. An instance is one finished folder of that kind.

    A subclass names its records and defines `view` and `recount`. All else is optional. If it also
    has `rejudge` (see `evidence.rejudging`), `sign` and `verify` judge its outputs again. Its
    scorecard has `schema`, `kind`, `stamp`, `notes`, `counts.cases` and `counts.errored_cases`.
    """

    kind: ClassVar[str]
    scorecard_type: type[CardT]
    verdict_type: type[VerdictT]

    # The job's own files, beyond those that every folder has. The first two map a name to a
    # pattern that the start of the file has. `synthetic_files` hold text, and so are shareable
    # only if the suite is synthetic. `private_files` lie under private/.
    shareable_files: ClassVar[Mapping[str, str]] = {}
    synthetic_files: ClassVar[Mapping[str, str]] = {}
    private_files: ClassVar[Sequence[str]] = ()
    # What an earlier step of the study wrote under private/. It stays when a result is replaced.
    prepared_files: ClassVar[Sequence[str]] = ()

    has_gate: ClassVar[bool] = False  # whether it defines `gate_entries`
    has_limits: ClassVar[bool] = False  # whether it defines `check_limits`
    instead_of_gate: ClassVar[str] = ""  # what `gate` advises otherwise; may name {folder}
    gate_advice: ClassVar[Mapping[str, str]] = {}  # for each kind of loss that cannot be accepted

    was_already_finished = False  # true if a job was to resume it and found nothing left to do

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path)
        if (kind := kind_of(path)) != self.kind:
            raise LeakbenchError(
                f"{self.path} holds a {kind}, not a {self.kind}. Its results are in {SCORECARD}."
            )
        self.scorecard = read_record(self.path, SCORECARD, self.scorecard_type)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.path)!r})"

    def _repr_html_(self) -> str:
        """Return the shareable summary, which a notebook displays."""
        return summary_html(self.view())

    @abstractmethod
    def view(self) -> Document:
        """Return the result as a document. A stored gate is added to it afterwards."""

    @staticmethod
    @abstractmethod
    def recount(scorecard: CardT, verdicts: Iterable[VerdictT]) -> Figures:
        """Return the figures of the scorecard that follow from the verdicts alone."""

    @classmethod
    def report_extras(cls, named: Mapping[str, Self]) -> ReportExtras:
        """Return what `leakbench report` writes for these folders beyond their documents."""
        return ReportExtras()

    def status(self) -> Status:
        """Return the outcome without a gate, which sets the exit code of the job."""
        return "incomplete" if self._counts.errored_cases else "passed"

    def count_cases(self) -> int:
        """Return the number of verdicts that the scorecard says there are."""
        return int(self._counts.cases)

    @property
    def _counts(self) -> Any:
        return self.scorecard.counts  # type: ignore[attr-defined]

    def verdicts(self) -> Iterator[VerdictT]:
        """Read the verdicts, and refuse a file that was cut short."""
        count = 0
        for verdict in read_records(self.path, VERDICTS, self.verdict_type):
            count += 1
            yield verdict
        if count != self.count_cases():
            raise damaged(self.path, f"{VERDICTS} has {count} of {self.count_cases()} cases")

    def has_private(self) -> bool:
        """Return whether private/ is there to read. A folder that was exported has none."""
        return any((self.path / PRIVATE).glob("*.jsonl"))

    def has_stored_cases(self) -> bool:
        return (self.path / PRIVATE / CASES).is_file()

    def private_records(self, name: str, record: type[T]) -> Iterator[T]:
        """Read what the job wrote with `add_private` under this name."""
        return read_records(self.path, f"{PRIVATE}/{name}", record)

    def stored_cases(self) -> Iterator[Case]:
        """Read the cases under private/, which are in the order of the verdicts."""
        return self.private_records(CASES, Case)

    def shared_id(self, case_id: str) -> str:
        """Return the id that the verdicts have for a case, where no stored cases can say."""
        return case_id

    def stored_calls(self) -> Iterator[tuple[str, int, int, Output]]:
        """Read each call's case hash, repeat, layer and output, for retrying those that errored."""
        return iter(())

    def gate_entries(self) -> Iterable[Observation]:
        """Return what a baseline holds of each case."""
        raise NotImplementedError

    def count_gate_entries(self) -> int:
        return self.count_cases()

    def case_of_entry(self, id: str) -> str:
        """Return the id of the case that an entry of the baseline belongs to."""
        return id

    def hold(
        self, header: Header, baseline: Path, update: bool, accept: Mapping[str, str]
    ) -> GateResult:
        """Hold the result to a baseline. A study with stricter rules overrides this."""
        return hold_to_baseline(header, self.gate_entries(), baseline, update, accept)

    def check_limits(self, limits: GateLimits) -> list[Change]:
        """Return the floors and ceilings that are not met, and the cases that errored."""
        return []

    def why_discarded(self) -> str | None:
        """Say that the target discarded the text, if it did and a baseline would not show it."""
        return None

    def has_nothing_to_check(self) -> bool:
        """Return whether the suite has nothing that could have failed."""
        return False


AnyStudy = Study[Any, Any]
FindStudy = Callable[[str], type[AnyStudy]]  # the registry, which lies above this package
