"""The names in a run folder, and reading its files."""

from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TypeVar

import msgspec

from leakbench.errors import LeakbenchError
from leakbench.files import BUFFER_BYTES, SCORECARD, check_unsigned

T = TypeVar("T")

VERDICTS, PRIVATE = "verdicts.jsonl", "private"
CASES, LOG, JOURNAL = "cases.jsonl", "target.log", "journal.jsonl"
REPORT, PRIVATE_REPORT = "report.html", f"{PRIVATE}/report.html"
GATE, GATE_BASELINE = "gate.json", "gate-baseline.jsonl"
FIGURES, TABLES, MARKDOWN, JUNIT = "figures", "tables", "report.md", "junit.xml"


class _Kind(msgspec.Struct):
    kind: str


def outputs_name(repeat: int, layer: int | None = None) -> str:
    """Name a private file of outputs. Both count from 0, and a stack's last layer is None."""
    name = f"outputs-{repeat + 1}.jsonl" if repeat else "outputs.jsonl"
    return name if layer is None else f"layer-{layer + 1}-{name}"


def numbered(stem: str, at: int) -> str:
    """Name a file of a report on several folders. Only the first folder's has no number."""
    return f"{stem}-{at + 1}" if at else stem


def is_unfinished(path: Path) -> bool:
    """Return whether a run began here and has not ended. An older one may be here too."""
    return all((path / PRIVATE / name).exists() for name in (JOURNAL, ".gitignore"))


def kind_of(path: str | PathLike[str]) -> str:
    """Return the name of the study whose results a finished folder holds."""
    folder = Path(path)
    if (folder / SCORECARD).is_file():
        return read_record(folder, SCORECARD, _Kind).kind
    if is_unfinished(folder):
        raise LeakbenchError(
            f"{folder} is not a finished run: it is still going, or was stopped. If it was "
            "stopped, add --resume to the command that began it."
        )
    raise LeakbenchError(
        f"{folder} is not a finished run: it has no {SCORECARD}. "
        "Name the folder that a command such as `leakbench run` wrote."
    )


def read_record(path: Path, name: str, record: type[T]) -> T:
    """Read a JSON file in a run folder."""
    with reading(path, name):
        return msgspec.json.decode((path / name).read_bytes(), type=record)


def read_records(path: Path, name: str, record: type[T]) -> Iterator[T]:
    """Read a JSON Lines file in a run folder, a line at a time."""
    decoder = msgspec.json.Decoder(record)
    with reading(path, name), (path / name).open("rb", BUFFER_BYTES) as file:
        yield from map(decoder.decode, file)


@contextmanager
def reading(path: Path, name: str) -> Iterator[None]:
    """Turn a failure to read or decode a file of a run folder into an error for the user."""
    try:
        yield
    except OSError as error:
        raise damaged(path, f"cannot read {name}: {error.strerror}") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise damaged(path, f"{name} is not as this version of leakbench writes it") from None


def damaged(path: Path, cause: str) -> LeakbenchError:
    return LeakbenchError(f"The run in {path} is damaged: {cause}. Run it again.")


def report_folder(run: Path, out: str | PathLike[str] | None) -> Path:
    """Return where a report on a run goes: `out`, or else the run. A signed run is refused."""
    place = run if out is None else Path(out)
    check_unsigned(place)
    if place.exists() and not place.is_dir():
        raise LeakbenchError(f"{place} is a file. Name a folder with --out.")
    if (place / SCORECARD).exists() and not place.samefile(run):
        raise LeakbenchError(f"{place} holds another run. Name another folder with --out.")
    return place
