"""A file of stored outputs, by case."""

from pathlib import Path

import msgspec

from leakbench.model import Case, Output
from leakbench.runs.store import PRIVATE, damaged
from leakbench.suites.outputs import NO_ROW, check_spans


class RunOutputs:
    """A private file of outputs, read by case.

    `score` stores outputs in the order they came, and some may be missing.

    Only where each line starts is kept in memory.
    """

    def __init__(self, run: Path, name: str) -> None:
        self._path, self._decoder = run / PRIVATE / name, msgspec.json.Decoder(Output)
        self._starts: dict[str, int] = {}
        start = 0
        try:
            with self._path.open("rb") as lines:
                for line in lines:
                    if self._starts.setdefault(self._decoder.decode(line).id, start) != start:
                        raise damaged(run, f"an id repeats in {PRIVATE}/{name}")
                    start += len(line)
        except (OSError, msgspec.DecodeError, UnicodeError, RecursionError):
            raise damaged(run, f"{PRIVATE}/{name} is missing or cannot be read") from None

    def of(self, case: Case) -> Output:
        if case.id not in self._starts:
            return Output(id=case.id, error=NO_ROW)
        with self._path.open("rb") as file:
            file.seek(self._starts[case.id])
            output = self._decoder.decode(file.readline())
        check_spans(output, case, str(self._path))
        return output
