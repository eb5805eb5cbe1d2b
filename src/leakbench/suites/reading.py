"""Defines the settings for reading a labelled file, and the notes that reading it leaves."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import Struct

from leakbench.config import Limits
from leakbench.errors import LeakbenchError
from leakbench.files import DEFAULT_ENCODING
from leakbench.suites.offsets import Counting, parse_counting

# How often each thing was skipped or mended. The words go into scorecards, so hold no user's text.
Remarks = Counter[str]

FieldNames = Mapping[str, str | Sequence[str]]  # for each role, its path or paths in a file

_ROLES = ("id", "text", "labels", "start", "end", "type", "value", "input")


class Reading(Struct, frozen=True):
    """Holds the settings for reading a file.

    `offsets` says how the file counts them, as --offsets does. `column` holds the text.
    `fields` has a role and a path for each --field. `by` names columns to keep in `meta`.
    """

    encoding: str = DEFAULT_ENCODING
    limits: Limits = Limits()
    offsets: Sequence[str] = ()
    column: str | None = None
    fields: Sequence[tuple[str, str]] = ()
    by: Sequence[str] = ()
    is_output: bool = False

    def named(self, role: str) -> list[str]:
        """Return the paths that --field gives for a role."""
        return [path for own, path in self.fields if own == role]

    @property
    def offsets_flag(self) -> str:
        return "--output-offsets" if self.is_output else "--offsets"

    @property
    def counting(self) -> Counting:
        return parse_counting(self.offsets, self.offsets_flag)


def field_pairs(fields: FieldNames | None) -> list[tuple[str, str]]:
    """Check the names of fields, and return them as `Reading` holds them."""
    pairs = [
        (role, path)
        for role, paths in (fields.items() if isinstance(fields, Mapping) else ())
        for path in (paths if isinstance(paths, list | tuple) else [paths])
    ]
    are_right = all(role in _ROLES and isinstance(path, str) and path for role, path in pairs)
    if not are_right or (fields and not pairs):
        raise LeakbenchError(
            "Write --field as ROLE=PATH, such as --field labels=result.entities, or in Python "
            f'fields={{"labels": "result.entities"}}. The roles are {", ".join(_ROLES)}.'
        )
    return [(role, str(path)) for role, path in pairs]


def as_notes(remarks: Remarks, whose: str) -> list[str]:
    return [f"In the {whose}, {what}: {count:,}." for what, count in remarks.items() if count]
