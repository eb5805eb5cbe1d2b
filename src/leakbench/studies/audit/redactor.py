"""The redactor under audit: a target to call, or the outputs that it made earlier."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from leakbench.config import Config
from leakbench.errors import LeakbenchError
from leakbench.model import Case, Output, Stamp, TargetInfo
from leakbench.runs.calling import Calling, Spec, prepare
from leakbench.runs.folder import RunFolder
from leakbench.studies.audit.corpus import UnlabelledCorpus
from leakbench.suites import Reading
from leakbench.suites.outputs import StoredOutputs


@dataclass(frozen=True)
class Redactor:
    """Give a `target` and its `calling`, or else `outputs`, how to read them and their `name`."""

    target: Spec | None = None
    calling: Calling = field(default_factory=Calling)
    outputs: Path | None = None
    reading: Reading = field(default_factory=Reading)
    name: str = "outputs"

    def __post_init__(self) -> None:
        if self.outputs and (self.target or self.calling.then):
            raise LeakbenchError("Name the redactor with --target or with --outputs, not both.")


class Redacting:
    """A checked redactor, for the job that owns this folder. `notes` fill as it runs."""

    def __init__(self, redactor: Redactor, settings: Config, folder: RunFolder[Any]) -> None:
        self._redactor, self._folder = redactor, folder
        self.notes: list[str] = []
        if redactor.outputs is None:
            log = folder.log_path()
            self._executor = prepare(redactor.target, redactor.calling, settings, False, log)
            if any(layer.self_reported for layer in self._executor.layers):
                raise LeakbenchError("A target that grades itself returns no output to audit.")

    @contextmanager
    def run(
        self,
        documents: Callable[[], Iterable[Case]],
        corpus: Callable[[], UnlabelledCorpus],
        stamp_for: Callable[[TargetInfo], Stamp],
        settings: Mapping[str, object],
    ) -> Iterator[tuple[Stamp, Iterator[tuple[Case, Output]]]]:
        """Give the stamp, and each document with its output. Saved ones may cover all `corpus`."""
        redactor, folder = self._redactor, self._folder
        if redactor.outputs is None:
            self._executor.plan_rest(documents(), 1, folder.earlier)
            with self._executor as executor:
                stamp = stamp_for(executor.info)
                traces = executor.traces(documents(), journal=folder.open_journal(stamp, settings))
                yield stamp, ((case, output) for case, ((*_, output),) in traces)
            return
        with tempfile.TemporaryFile(dir=folder.draft) as store:
            stamp = stamp_for(TargetInfo(redactor.name))
            if folder.earlier:  # a target began it, so this refuses
                folder.open_journal(stamp, settings)
            whole = corpus()
            source = whole.redacted_copy(redactor.outputs) or redactor.outputs
            stored = StoredOutputs(source, whole, store, redactor.reading)
            yield stamp, ((case, stored.for_case(case)) for case in documents())
            self.notes += stored.notes
