"""Ids, names and hashes that are safe to share."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable
from itertools import filterfalse
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from leakbench.judging.residue import may_be_name
from leakbench.model import Case, Stamp, TargetInfo
from leakbench.runs.identifier_index import LONG_NUMBER, PART, IdentifierIndex
from leakbench.runs.store import PRIVATE, read_record
from leakbench.runs.study import AnyStudy
from leakbench.runs.writer import RunWriter
from leakbench.secret import (
    is_first_version,
    key_id_of,
    key_sha256,
    keyed_hash,
    require_secret,
    secret_from_environment,
    secret_named,
)
from leakbench.spelling.words import fold, is_distinctive, squash, squash_each
from leakbench.suites import Suite
from leakbench.suites.labels import identifier_keys
from leakbench.taxonomy import is_known_type

WITHHELD = "WITHHELD"
WITHHELD_FILE = "withheld.json"
HASH_LENGTH = 32
_ID_LENGTH = 16
# The ids that leakbench makes from a hash.
HASHED_ID = re.compile(rf"(?:doc|case)-[0-9a-f]{{{_ID_LENGTH}}}")
_HEX = re.compile(r"[0-9a-f]{8,}")


class Withheld(Struct):
    """The ids, and the types and surfaces, that would give away an identifier of the suite."""

    ids: set[str] = set()
    names: set[str] = set()


class Sharing:
    """How a suite's cases are named and hashed outside `private/`.

    A synthetic suite has no key. `is_first_version` selects the rules of version 0.1.0, under
    which a key replaced every id, so that what it stored can still be checked.
    """

    def __init__(
        self, key: bytes | None = None, withheld: Withheld | None = None, *, first: bool = False
    ) -> None:
        self.key, self.withheld = key, withheld or Withheld()
        self.is_first_version = first or key is None
        self.key_id = key_id_of(key)

    @classmethod
    def for_suite(cls, suite: Suite) -> "Sharing":
        if suite.synthetic:
            return cls()
        return cls.for_cases(suite.bare_cases, suite.ids, suite.types)

    @classmethod
    def for_cases(
        cls, read: Callable[[], Iterable[Case]], ids: Iterable[str], types: Iterable[str]
    ) -> "Sharing":
        """Work out the sharing of real cases. It makes the user's secret if there is none."""
        key, index = require_secret(), IdentifierIndex(read)
        names = filterfalse(is_known_type, {*types, *index.surfaces})
        is_telling = index.is_revealed_by
        return cls(key, Withheld(set(filter(is_telling, ids)), set(filter(is_telling, names))))

    @classmethod
    def for_stored_cases(cls, run: AnyStudy) -> "Sharing":
        """Work out how a stored run's real cases would be shared today."""
        types = {each.type for case in run.stored_cases() for each in case.identifiers}
        ids = (case.id for case in run.stored_cases())
        return cls.for_cases(lambda: run.stored_cases(), ids, types)

    @classmethod
    def for_run(cls, path: Path, stamp: Stamp) -> "Sharing":
        """Return how a stored run was shared. It has no key if the user lacks that secret."""
        name = f"{PRIVATE}/{WITHHELD_FILE}"
        withheld = read_record(path, name, Withheld) if (path / name).exists() else None
        return cls(secret_named(stamp.key_id), withheld, first=is_first_version(stamp.key_id))

    def save(self, writer: RunWriter) -> None:
        """Keep what was withheld, which a sample of the suite's cases would not show again."""
        if self.withheld.ids or self.withheld.names:
            content = msgspec.json.encode(self.withheld, order="deterministic")
            writer.private_file(WITHHELD_FILE).write(content)

    def id(self, case: Case, keys: list[str] | None = None) -> str:
        """Return the case's own id, or a hash in its place.

        Giving its `identifier_keys` saves time.
        """
        if self.key and (
            self.is_first_version or case.id in self.withheld.ids or _is_hash_of_content(case)
        ):
            return self.hidden_id(case.id)
        if not _holds_identifier(case, keys or identifier_keys(case)):
            return case.id
        if self.key:
            return self.hidden_id(case.id)
        return "case-" + keyed_hash(None, msgspec.json.encode([case.id, case.text]))[:_ID_LENGTH]

    def hidden_id(self, id: str) -> str:
        return "case-" + keyed_hash(self.key, b"id " + id.encode())[:_ID_LENGTH]

    def hash(self, case: Case) -> str:
        return content_hash(case, self.key)

    def with_names(self, case: Case, keys: list[str] | None = None) -> Case:
        """Return the case with `WITHHELD` for each type or surface that reveals a value."""
        names = self.withheld.names
        return _without_own_values(_withhold(case, names) if names else case, keys)

    def types(self, suite: Suite) -> set[str]:
        """Return those of the suite's types that may be named."""
        return suite.types - self.withheld.names

    def target(self, info: TargetInfo) -> TargetInfo:
        """Return the target with the hashes of its settings keyed, as a safelist can hold names."""
        key = self.key or secret_from_environment()
        return replace(info, config=_key_hashes(info.config, key)) if key else info


def content_hash(case: Case, key: bytes | None = None) -> str:
    """Hash all that the target or the judge sees, and so not `meta` or `expected_miss`."""
    content = (
        case.text,
        sorted([(each.start, each.end, each.type, each.scope) for each in case.identifiers]),
        sorted([(each.start, each.end) for each in case.keep]),
        sorted(case.known.items()),
        case.partly_labelled,
    )
    return keyed_hash(key, msgspec.json.encode(content))[:HASH_LENGTH]


def _key_hashes(value: Any, key: bytes, name: str = "") -> Any:
    """Return a copy of some settings, with each hash keyed. A hash's name ends in `sha256`."""
    if isinstance(value, TargetInfo):
        return replace(value, config=_key_hashes(value.config, key))
    if isinstance(value, dict):
        outer = name if name.endswith("sha256") else ""
        return {field: _key_hashes(each, key, outer or field) for field, each in value.items()}
    if isinstance(value, list):
        return [_key_hashes(each, key, name) for each in value]
    return key_sha256(key, value) if name.endswith("sha256") and isinstance(value, str) else value


def _is_hash_of_content(case: Case) -> bool:
    """Return whether the id has a plain hash of the text or of an identifier."""
    if not (runs := _HEX.findall(case.id.lower())):
        return False
    if HASHED_ID.fullmatch(case.id):
        return True
    values = {case.text, *(case.text[each.start : each.end] for each in case.identifiers)}
    starts = {
        algorithm(value.encode(errors="replace"), usedforsecurity=False).hexdigest()[:8]
        for value in values
        for algorithm in (hashlib.md5, hashlib.sha1, hashlib.sha256)
    }
    return any(start in run for start in starts for run in runs)


def _withhold(case: Case, names: Collection[str]) -> Case:
    return replace(
        case,
        surface=WITHHELD if case.surface in names else case.surface,
        identifiers=[
            replace(each, type=WITHHELD) if each.type in names else each
            for each in case.identifiers
        ],
    )


def _without_own_values(case: Case, keys: list[str] | None) -> Case:
    """Withhold a surface or a type that quotes a whole value of its own case, however short."""
    if case.synthetic:
        return case
    names = list(filterfalse(is_known_type, {each.type for each in case.identifiers}))
    if case.surface:
        names.append(case.surface)
    if not names or (keys and not _may_quote("".join(names), keys)):
        return case
    values = [case.text[each.start : each.end] for each in case.identifiers]
    quoting = {
        name
        for name in names
        for value in filter(name.__contains__, values)
        if is_distinctive(squash(value))
        and re.search(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", name)
    }
    return _withhold(case, quoting) if quoting else case


def _may_quote(names: str, keys: list[str]) -> bool:
    return not names.isascii() or bool(_inside(squash(names), keys))


def _inside(whole: str, keys: list[str]) -> list[str]:
    return [key for key in keys if key in whole]


def _holds_identifier(case: Case, keys: list[str]) -> bool:
    """Return whether the id has a whole value, a word of a name, or a long number from a value."""
    words = set(map(fold, PART.findall(case.id)))
    if case.known:
        keys = keys + squash_each(list(case.known.values()))
    for key in _inside(squash(case.id), keys):
        # A short number, such as an age, is in an id by chance.
        if is_distinctive(key) or (key in words and not key.isdigit()):
            return True
    for word in filter(is_distinctive, filter(" ".join(keys).__contains__, words)):
        values = [(each.type, case.text[each.start : each.end]) for each in case.identifiers]
        for (type_name, value), key in zip([*values, *case.known.items()], keys, strict=True):
            if word in key and word in _telling_runs(value, type_name):
                return True
    return False


def _telling_runs(value: str, type_name: str) -> set[str]:
    runs = {fold(run) for run in PART.findall(value)}
    if may_be_name(type_name):
        return runs
    return {run for run in runs if run.isdigit() and len(run) >= LONG_NUMBER}
