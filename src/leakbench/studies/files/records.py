"""A suite of files, and what the folder of a run on one holds."""

from typing import Any, Literal

from msgspec import Struct

from leakbench.model import Counts, Name, Rate, Record, Slice, Stamp, Verdict
from leakbench.runs.study import Study
from leakbench.studies.files.content import Content

CONTENTS = "contents.jsonl"  # under private/


class FileIdentifier(Record, forbid_unknown_fields=True):
    """A value that must go from every place in the file."""

    value: Name
    type: Name


class FileKeep(Record, forbid_unknown_fields=True):
    """Text that must stay in view."""

    value: Name


class FileCase(Record, kw_only=True, forbid_unknown_fields=True):
    """A line of a suite of files. `file` is relative to the suite."""

    schema: Literal[1] = 1
    id: Name
    file: Name
    identifiers: list[FileIdentifier] = []
    keep: list[FileKeep] = []
    synthetic: bool = False
    meta: dict[str, Any] = {}


class FileIdentifierVerdict(Struct):
    """The verdict on one identifier.

    `found_in` has its places in the redacted file, and `was_in` those in the original. `pages` are
    those of a PDF on which it survives.
    """

    type: str
    verdict: Verdict
    found_in: list[str]
    was_in: list[str]
    pages: list[int] = []


class FileKeepVerdict(Struct):
    kept: bool


class FileVerdict(Struct, kw_only=True):
    """A line of `verdicts.jsonl`. `errors` say why the case errored, and quote nothing.

    `words` counts the original's distinct, visible, unlabelled words, and `words_lost` those of
    them that are no longer in view.
    """

    id: str
    hash: str
    format: str
    identifiers: list[FileIdentifierVerdict]
    keep: list[FileKeepVerdict]
    words: int = 0
    words_lost: int = 0
    errors: list[str] = []


class FilePair(Struct):
    """A line of `private/contents.jsonl`: what was read of a file, before and after.

    `path` is the redacted file's, relative to the run if the run made it. `error` is the target's.
    """

    id: str
    path: str
    original: Content
    redacted: Content
    error: str | None = None


class FilesScorecard(Struct, kw_only=True):
    """The `scorecard.json` of a run on files. Its places are those of the original files."""

    schema: Literal[1] = 1
    kind: Literal["files"] = "files"
    stamp: Stamp
    counts: Counts
    metrics: dict[str, Rate]
    by_type: dict[str, Slice]
    by_place: dict[str, Slice]
    by_format: dict[str, Slice]
    by_format_and_place: dict[str, dict[str, Slice]]
    notes: list[str] = []


StoredFiles = Study[FilesScorecard, FileVerdict]
