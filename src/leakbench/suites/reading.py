"""Defines the settings for reading a labelled file, and the notes that reading it leaves."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from leakbench.config import Limits
from leakbench.files import DEFAULT_ENCODING
from leakbench.suites.offsets import Counting, parse_counting

# How often each thing was skipped or mended. The words go into scorecards, so hold no user's text.
Remarks = Counter[str]


class Reading(Struct, frozen=True):
    """Holds the settings for reading a file.

    `offsets` says how the file counts them, as --offsets does. `column` holds the text.
    """

    encoding: str = DEFAULT_ENCODING
    limits: Limits = Limits()
    offsets: Sequence[str] = ()
    column: str | None = None
    is_output: bool = False

    @property
    def offsets_flag(self) -> str:
        return "--output-offsets" if self.is_output else "--offsets"

    @property
    def counting(self) -> Counting:
        return parse_counting(self.offsets, self.offsets_flag)


def as_notes(remarks: Remarks, whose: str) -> list[str]:
    return [f"In the {whose}, {what}: {count:,}." for what, count in remarks.items() if count]
