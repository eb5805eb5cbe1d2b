"""What the folder of a `files check` holds."""

from typing import Literal

from msgspec import Struct

from leakbench.model import Rate, Stamp
from leakbench.runs.study import Study
from leakbench.studies.files.content import Content

FOUND = "found.jsonl"  # under private/


class HiddenText(Struct):
    """A place that hides text, on one page if the file has pages."""

    place: str
    page: int | None
    passages: int


class CheckedFile(Struct, kw_only=True):
    """A line of `verdicts.jsonl`. Its `id` is a number, since a file's name may identify someone.

    `listed` has the places of its ordinary metadata, and `errors` says what was not read.
    """

    id: str
    format: str
    findings: list[HiddenText]
    listed: list[str]
    errors: list[str]


class FoundInFile(Struct):
    """A line of `private/found.jsonl`: a file's path, and the text of what is reported."""

    id: str
    path: str
    content: Content


class FileCheckCounts(Struct):
    cases: int = 0
    errored_cases: int = 0
    with_hidden_text: int = 0
    findings: int = 0


class FileCheckScorecard(Struct, kw_only=True):
    """The `scorecard.json` of a check. Its tables count files."""

    schema: Literal[1] = 1
    kind: Literal["file-check"] = "file-check"
    stamp: Stamp
    counts: FileCheckCounts
    metrics: dict[str, Rate] = {}
    by_place: dict[str, int]
    by_listed_place: dict[str, int]
    by_format: dict[str, int]
    notes: list[str] = []


StoredCheck = Study[FileCheckScorecard, CheckedFile]
