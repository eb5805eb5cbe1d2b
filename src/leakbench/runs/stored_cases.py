"""Reading only the chosen lines of a folder's files, once each file is known to be whole."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import accumulate
from typing import Any, Generic, Self, TypeVar

import msgspec

from leakbench.errors import LeakbenchError
from leakbench.files import BUFFER_BYTES
from leakbench.model import Case, Output
from leakbench.runs.store import CASES, PRIVATE, VERDICTS, Folder, VerdictT, private_records
from leakbench.studies.run.checked import damaged

T = TypeVar("T")


class Named(msgspec.Struct, gc=False):
    """All that is decoded of a line that is not shown."""

    id: str


class Lines(Generic[T]):
    """A JSON Lines file, by line number. Only where each line starts is kept."""

    def __init__(self, folder: Folder[Any, Any], name: str, record: type[T]) -> None:
        self._folder, self._name = folder, name
        self._path, self._decoder = folder.path / name, msgspec.json.Decoder(record)
        try:
            with self._path.open("rb", BUFFER_BYTES) as file:
                self._starts = array("q", accumulate(map(len, file), initial=0))
        except OSError as error:
            raise damaged(folder.path, f"cannot read {name}: {error.strerror}") from None

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, line: int) -> T:
        start, end = self._starts[line : line + 2]
        with self._path.open("rb", buffering=0) as file:
            file.seek(start)
            try:
                return self._decoder.decode(file.read(end - start))
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                cause = f"{self._name} is not as this version of leakbench writes it"
                raise damaged(self._folder.path, cause) from None

    def one_for_each_case(self) -> Self:
        if len(self) != (cases := self._folder.count_cases()):
            raise damaged(self._folder.path, f"{self._name} has {len(self)} of {cases} cases")
        return self


class ByCase(Lines[T]):
    """A private file whose lines come in any order. It has at least `fewest` of them."""

    def __init__(
        self,
        folder: Folder[Any, Any],
        name: str,
        record: type[T],
        ids: Collection[str],
        fewest: int,
        named: type[Named] = Named,
    ) -> None:
        super().__init__(folder, f"{PRIVATE}/{name}", record)
        self._lines: dict[str, list[int]] = defaultdict(list)
        for line, each in enumerate(private_records(folder, name, named)):
            if each.id in ids:
                self._lines[each.id].append(line)
        if len(self) < fewest:
            raise self._incomplete()

    def of(self, id: str, may_lack: bool = False) -> list[T]:
        if not (self._lines[id] or may_lack):
            raise self._incomplete()
        return [self[line] for line in self._lines[id]]

    def _incomplete(self) -> LeakbenchError:
        return damaged(self._folder.path, f"{self._name} lacks some cases")


def verdicts_at(folder: Folder[Any, VerdictT], lines: Sequence[int]) -> Iterator[VerdictT]:
    stored = Lines(folder, VERDICTS, folder.verdict_type)
    return (stored[line] for line in lines)


def cases_at(folder: Folder[Any, Any], lines: Sequence[int]) -> tuple[Iterator[Case], set[str]]:
    """The cases, one at a time, and their ids in the suite."""
    stored = Lines(folder, f"{PRIVATE}/{CASES}", Case).one_for_each_case()
    return (stored[line] for line in lines), {stored[line].id for line in lines}


def with_texts(
    folder: Folder[Any, Any], lines: Sequence[int], files: Sequence[str]
) -> Iterator[tuple[Any, Case, list[Output | None]]]:
    """Each line's verdict, its case, and its output in each of the private `files`.

    Only a case that errored may lack an output.
    """
    cases, ids = cases_at(folder, lines)
    answered = folder.scorecard.counts.cases - folder.scorecard.counts.errored_cases
    outputs = [ByCase(folder, name, Output, ids, answered) for name in files]
    for verdict, case in zip(verdicts_at(folder, lines), cases, strict=True):
        check_labels(folder, verdict.identifiers, case)
        found = [each.of(case.id, may_lack=verdict.errored) for each in outputs]
        yield verdict, case, [each[-1] if each else None for each in found]


def check_labels(folder: Folder[Any, Any], judged: Iterable[Any], case: Case) -> None:
    """Verdicts marked on another case's text would mislead."""
    labels = {(each.start, each.end) for each in case.identifiers if each.end <= len(case.text)}
    if not all((each.start, each.end) in labels for each in judged):
        raise damaged(folder.path, f"its cases are not those of {VERDICTS}")
