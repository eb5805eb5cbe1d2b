"""Reading only the chosen cases of a finished folder."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, Generic, Self, TypeVar

import msgspec

from leakbench.errors import LeakbenchError
from leakbench.files import BUFFER_BYTES
from leakbench.model import Case, Output
from leakbench.runs.store import CASES, PRIVATE, VERDICTS, damaged, read_records, reading
from leakbench.runs.study import AnyStudy, Study, VerdictT

T = TypeVar("T")


class OnlyId(msgspec.Struct, gc=False):
    """All that is decoded of a line while a file is searched."""

    id: str


class Lines(Generic[T]):
    """A JSON Lines file, read by line number. Only where each line starts is kept in memory."""

    def __init__(self, study: AnyStudy, name: str, record: type[T]) -> None:
        self._study, self._name = study, name
        self._path, self._decoder = study.path / name, msgspec.json.Decoder(record)
        with reading(study.path, name), self._path.open("rb", BUFFER_BYTES) as file:
            self._starts = array("q", accumulate(map(len, file), initial=0))

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, line: int) -> T:
        start, end = self._starts[line : line + 2]
        with reading(self._study.path, self._name), self._path.open("rb", buffering=0) as file:
            file.seek(start)
            return self._decoder.decode(file.read(end - start))

    def one_for_each_case(self) -> Self:
        """Return this file, unless it has another number of lines than there are cases."""
        if len(self) != (cases := self._study.count_cases()):
            raise damaged(self._study.path, f"{self._name} has {len(self)} of {cases} cases")
        return self


class LinesByCase(Lines[T]):
    """A private file whose lines come in any order, read by case id. It has at least `fewest`."""

    def __init__(
        self,
        study: AnyStudy,
        name: str,
        record: type[T],
        ids: Collection[str],
        fewest: int,
        only_id: type[OnlyId] = OnlyId,
    ) -> None:
        super().__init__(study, f"{PRIVATE}/{name}", record)
        self._lines: dict[str, list[int]] = defaultdict(list)
        for line, each in enumerate(study.private_records(name, only_id)):
            if each.id in ids:
                self._lines[each.id].append(line)
        if len(self) < fewest:
            raise self._incomplete()

    def of(self, id: str, may_lack: bool = False) -> list[T]:
        if not (self._lines[id] or may_lack):
            raise self._incomplete()
        return [self[line] for line in self._lines[id]]

    def _incomplete(self) -> LeakbenchError:
        return damaged(self._study.path, f"{self._name} lacks some cases")


class CaseReader(Generic[VerdictT]):
    """An iterable of the verdicts on these lines, each with its case if `with_text` is set."""

    def __init__(self, study: Study[Any, VerdictT], lines: Sequence[int], with_text: bool) -> None:
        self._study, self._lines, self._with_text = study, lines, with_text
        self._outputs: dict[str, LinesByCase[Output]] = {}

    def __iter__(self) -> Iterator[tuple[VerdictT, Case | None]]:
        verdicts = Lines(self._study, VERDICTS, self._study.verdict_type)
        cases = self._cases if self._with_text else None
        for line in self._lines:
            verdict, case = verdicts[line], None if cases is None else cases[line]
            if case:
                judged = getattr(verdict, "identifiers", ())
                check_labels(self._study, (e for e in judged if hasattr(e, "start")), case)
            yield verdict, case

    @cached_property
    def ids(self) -> set[str]:
        """The cases' own ids, under which the private files have them."""
        return {self._cases[line].id for line in self._lines}

    def output(self, name: str, case: Case, errored: bool) -> Output | None:
        """Return a case's output in a private file. Only a case that errored may lack one."""
        if name not in self._outputs:
            counts = self._study.scorecard.counts
            answered = counts.cases - counts.errored_cases
            self._outputs[name] = LinesByCase(self._study, name, Output, self.ids, answered)
        found = self._outputs[name].of(case.id, may_lack=errored)
        return found[-1] if found else None

    @cached_property
    def _cases(self) -> Lines[Case]:
        return Lines(self._study, f"{PRIVATE}/{CASES}", Case).one_for_each_case()


def with_cases(
    study: Study[Any, VerdictT], with_text: bool
) -> Iterator[tuple[VerdictT, Case | None]]:
    """Read every verdict, with its case if `with_text` allows that."""
    cases = study.stored_cases() if with_text else iter(())
    return ((verdict, next(cases, None)) for verdict in study.verdicts())


def find_line(study: AnyStudy, case_id: str) -> int:
    """Return a case's line in the verdicts. The suite's own id finds one that was withheld."""
    case_id = study.shared_id(case_id)
    for name in VERDICTS, *[f"{PRIVATE}/{CASES}"] * study.has_stored_cases():
        for line, each in enumerate(read_records(study.path, name, OnlyId)):
            if each.id == case_id:
                return line
    raise LeakbenchError(
        f"The run has no such case. `leakbench show {study.path}` lists its leaks."
    )


def check_labels(study: AnyStudy, judged: Iterable[Any], case: Case) -> None:
    """Refuse verdicts that are not on this case's labels, since they would mark the wrong text."""
    labels = {(each.start, each.end) for each in case.identifiers if each.end <= len(case.text)}
    if not all((each.start, each.end) in labels for each in judged):
        raise damaged(study.path, f"its cases are not those of {VERDICTS}")
