"""The passages of a started audit, and the reviewers' labels for them. All lie under private/."""

import re
from pathlib import Path

import msgspec
from msgspec import Struct

from leakbench.errors import LeakbenchError
from leakbench.model import Case, Offset
from leakbench.runs.store import PRIVATE, is_unfinished, read_record, read_records
from leakbench.studies.audit.records import DrawnPassage

PASSAGES, CONTEXT, SAMPLE, LABELS = "passages.jsonl", "context.jsonl", "sample.json", "labels"
DRAFTS = "drafts"  # the review page's marks on passages that are not finished
_REVIEWER = re.compile(r"\w[\w .@-]{0,63}")


class Place(Struct, frozen=True):
    """A passage's `meta`. The passage itself is a `Case`, whose text has context on each side.

    That text begins at `offset` in its document. An identifier belongs to the passage if it starts
    at or after `start` in that text, and before `end`.
    """

    document: str
    offset: Offset
    start: Offset
    end: Offset


class Context(Struct):
    """A line of `context.jsonl`: the document's text just before and just after a passage's."""

    id: str
    before: str
    after: str


class _Profile(Struct):
    profile: str | None = None
    profile_types: list[str] = []


def place_of(passage: Case) -> Place:
    return msgspec.convert(passage.meta, Place)


def shown_passage(drawn: DrawnPassage, document: str) -> Case:
    """Return a passage as its reviewer gets it, given the text of its document."""
    offset = drawn.shown_start
    place = Place(drawn.document, offset, drawn.start - offset, drawn.end - offset)
    text = document[offset : drawn.shown_end]
    return Case(id=drawn.id, text=text, meta=msgspec.to_builtins(place))


def check_started(folder: Path) -> None:
    """Refuse a folder in which `audit start` has not drawn a sample."""
    if is_unfinished(folder):
        raise LeakbenchError(
            f"The audit in {folder} is still starting, or was stopped. If it was stopped, add "
            "--resume to the `leakbench audit start` that began it."
        )
    if not (folder / PRIVATE / PASSAGES).is_file():
        raise LeakbenchError(
            f"{folder} is not a started audit: it has no {PRIVATE}/{PASSAGES}. "
            "Name the folder that `leakbench audit start` wrote."
        )


def read_passages(folder: Path) -> list[Case]:
    """Return the sample, in the order in which it is reviewed."""
    check_started(folder)
    return list(read_records(folder, f"{PRIVATE}/{PASSAGES}", Case))


def read_profile(folder: Path) -> tuple[str | None, list[str]]:
    """Return the name and types of the profile that says what counts, if one was chosen."""
    record = read_record(folder, f"{PRIVATE}/{SAMPLE}", _Profile)
    return record.profile, record.profile_types


def wider_context(folder: Path, passage_id: str) -> tuple[str, str]:
    """Return the document's text before and after a passage's text."""
    for each in read_records(folder, f"{PRIVATE}/{CONTEXT}", Context):
        if each.id == passage_id:
            return each.before, each.after
    raise LeakbenchError(f"The sample in {folder} has no such passage.")


def labels_path(folder: Path, reviewer: str) -> Path:
    """Return the file that a reviewer's decisions are appended to."""
    if not _REVIEWER.fullmatch(reviewer):
        raise LeakbenchError(
            "A reviewer's name starts with a letter or a digit, and has up to 64 letters, digits, "
            "spaces or any of . @ - _. Give another with --reviewer."
        )
    return folder / PRIVATE / LABELS / f"{reviewer}.jsonl"


def read_review(path: Path) -> dict[str, Case]:
    """Return the reviewed passages in a reviewer's file, by id. A missing file has none.

    A passage's last line wins. A last line that a crash cut short is ignored, so a writer must
    remove it before adding another.
    """
    reviewed: dict[str, Case] = {}
    if not path.exists():
        return reviewed
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                passage = msgspec.json.decode(line, type=Case)
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                if line.endswith(b"\n") and line.strip():
                    raise LeakbenchError(
                        f"{path}, line {number} is not a reviewed passage. Mend or delete the line."
                    ) from None
            else:
                reviewed[passage.id] = passage
    return reviewed
