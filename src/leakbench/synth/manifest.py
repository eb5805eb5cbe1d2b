"""Writes the manifest beside an injected suite, and checks the suite against it."""

import hashlib
import platform
from collections import Counter
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from itertools import zip_longest
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from leakbench.errors import LeakbenchError
from leakbench.files import pretty_json
from leakbench.model import Case, Identifier, Keep
from leakbench.secret import how_to_share_secret, key_id_of, key_sha256, keyed_hash, secret_named

_LINE_HASH_LENGTH = 12  # only says where an edit is; the suite's whole hash finds it


class Recipe(Struct, forbid_unknown_fields=True):
    """Holds the settings that, with the source and the versions, decide the suite's bytes."""

    profile: str
    profile_sha256: str
    mode: str
    templates: str
    density: float
    seed: int
    rows: int
    locale: str | UnsetType = UNSET


class SuiteOrigin(Struct, forbid_unknown_fields=True):
    synthetic: bool
    sha256: str
    column: str | None
    total_rows: int
    skipped: dict[str, int]


class SuiteContents(Struct, forbid_unknown_fields=True):
    sha256: str
    cases: int
    identifiers: int
    keep: int
    by_type: dict[str, int]


class Manifest(Struct, kw_only=True, forbid_unknown_fields=True):
    """Describes a suite with no document text, path or time. `checksum` covers the other fields.

    Version 2 is for a suite that is not synthetic. It has a `key_id`, and its hashes are keyed.
    """

    schema: Literal[1, 2] = 1
    key_id: str | UnsetType = UNSET
    suite: SuiteContents
    recipe: Recipe
    source: SuiteOrigin
    versions: dict[str, str]
    line_hashes: list[str]
    checksum: str = ""


class Verification(Struct):
    """Lists a suite's faults, which quote no text. `manifest` is null if it cannot be trusted."""

    manifest: Manifest | None
    faults: list[str]


class SuiteHasher:
    """Counts and hashes a suite's lines as they pass."""

    def __init__(self, key: bytes | None = None) -> None:
        self._key, self._hash, self._keep = key, hashlib.sha256(), 0
        self._types: Counter[str] = Counter()
        self.line_hashes: list[str] = []

    def add(self, line: bytes, case: Case | None) -> None:
        self._hash.update(line)
        self.line_hashes.append(keyed_hash(self._key, line)[:_LINE_HASH_LENGTH])
        if case:
            self._types.update(label.type for label in case.identifiers)
            self._keep += len(case.keep)

    def contents(self) -> SuiteContents:
        return SuiteContents(
            key_sha256(self._key, self._hash.hexdigest()),
            len(self.line_hashes),
            self._types.total(),
            self._keep,
            dict(sorted(self._types.items())),
        )

    def manifest(self, recipe: Recipe, source: SuiteOrigin) -> Manifest:
        packages = ["leakbench", "faker", "python-stdnum", *["phonenumbers"] * bool(recipe.locale)]
        versions = {name: version(name) for name in packages}
        versions["python"] = ".".join(platform.python_version_tuple()[:2])
        key = self._key
        return _with_checksum(
            Manifest(
                schema=2 if key else 1,
                key_id=key_id_of(key) or UNSET,
                suite=self.contents(),
                recipe=replace(recipe, profile_sha256=key_sha256(key, recipe.profile_sha256)),
                source=replace(source, sha256=key_sha256(key, source.sha256)),
                versions=versions,
                line_hashes=self.line_hashes,
            )
        )


def manifest_path(suite: Path) -> Path:
    return suite.with_name(f"{suite.name}.manifest.json")


def verify_suite(path: Path) -> Verification:
    if not path.is_file():
        raise LeakbenchError(f"{path} is not a file. Name a suite that `leakbench inject` wrote.")
    beside = manifest_path(path)
    if not beside.is_file():
        raise LeakbenchError(
            f"{path} has no manifest. `leakbench inject` writes {beside.name} beside a suite: "
            "name the suite, and move or rename the two together."
        )
    try:
        manifest, faults = _read_manifest(beside.read_bytes())
        with path.open("rb") as lines:
            return Verification(manifest, [*faults, *_suite_faults(lines, manifest)])
    except OSError as error:
        raise LeakbenchError(f"Cannot read {error.filename}: {error.strerror}.") from None


def _with_checksum(manifest: Manifest) -> Manifest:
    content = msgspec.json.encode(replace(manifest, checksum=""))
    return replace(manifest, checksum=hashlib.sha256(content).hexdigest())


def _read_manifest(content: bytes) -> tuple[Manifest | None, list[str]]:
    try:
        manifest = msgspec.json.decode(content, type=Manifest)
    except msgspec.ValidationError:
        return None, ["The manifest's fields were edited, or a newer leakbench wrote it."]
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return None, ["The manifest was edited: it is not valid JSON."]
    if manifest != _with_checksum(manifest):
        return None, ["The manifest was edited: it does not match its own checksum."]
    if content != pretty_json(manifest):
        return manifest, ["The manifest was edited: its layout or line ends have changed."]
    return manifest, []


def _key_of(manifest: Manifest | None) -> bytes | None:
    if manifest is None or manifest.key_id is UNSET:
        return None
    if key := secret_named(manifest.key_id):
        return key
    raise LeakbenchError(
        "The suite was not checked, because its manifest is keyed with a secret that this machine "
        f"lacks. {how_to_share_secret()}"
    )


def _suite_faults(lines: Iterable[bytes], manifest: Manifest | None) -> list[str]:
    hasher, faults, has_crlf = SuiteHasher(_key_of(manifest)), [], False
    for number, line in enumerate(lines, 1):
        has_crlf |= line.endswith(b"\r\n")
        try:
            case = msgspec.json.decode(line, type=Case)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            hasher.add(line, None)
            faults.append(f"Line {number} is not a valid case.")
        else:
            hasher.add(line, case)
            faults += [f"Line {number}: {fault}" for fault in _label_faults(case)]
    if manifest is None or (found := hasher.contents()) == manifest.suite:
        return faults
    if found.sha256 == manifest.suite.sha256:
        return ["The manifest's counts are not those of the suite.", *faults]
    edits = ["The suite was edited: its SHA-256 is not the manifest's."]
    if has_crlf:
        edits.append("Its line ends became CRLF. In git, mark it `-text` in .gitattributes.")
        return edits + faults
    if found.cases != manifest.suite.cases:
        edits.append(f"It has {found.cases:,} lines, not {manifest.suite.cases:,}.")
    return [*edits, *faults, *_changed_lines(hasher.line_hashes, manifest.line_hashes)]


def _label_faults(case: Case) -> Iterator[str]:
    fields: dict[str, Iterable[Identifier | Keep]] = {
        "identifiers": case.identifiers,
        "keep": case.keep,
    }
    for field, labels in fields.items():
        for at, label in enumerate(labels):
            start, end = label.start, label.end
            if not 0 <= start < end <= len(case.text) or case.text[start:end] != label.value:
                yield f"the `value` of {field}[{at}] is not the text from {start} to {end}."
                return  # one edit shifts every later label


def _changed_lines(found: list[str], written: list[str]) -> list[str]:
    known = set(written)
    if new := [number for number, each in enumerate(found, 1) if each not in known]:
        return [f"Line {number} was changed or added." for number in new]
    pairs = enumerate(zip_longest(found, written), 1)
    moved = [number for number, (one, other) in pairs if one != other]
    return [f"Lines were dropped, repeated or moved, from line {at} on." for at in moved[:1]]


class Injected(Struct):
    """What `inject` wrote."""

    manifest: Manifest
    median_words: float  # of the texts, before anything was planted
    has_unread_fields: bool  # each text was one field of a JSON record that has others
    left_out: list[str]  # the types that the locale has no sentences for
    other_language: int  # how many texts seem not to be in the locale's language
