"""Checking a signed run, in its folder or as the zip that `export` wrote."""

import lzma
import zipfile
import zlib
from pathlib import Path
from typing import NamedTuple

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from leakbench.config import load_config
from leakbench.errors import LeakbenchError
from leakbench.evidence.contents import FolderContents, of_folder, of_zip
from leakbench.evidence.envelope import BadSignatureError, unseal
from leakbench.evidence.keys import fingerprint, read_public_key
from leakbench.evidence.recounting import Outline, disagreements
from leakbench.evidence.rejudging import Rejudged, judge_again
from leakbench.evidence.statement import Statement, added_files, changed_files
from leakbench.files import SCORECARD, SIGNATURE
from leakbench.model import Stamp
from leakbench.runs.arguments import StrPath
from leakbench.studies import find_study
from leakbench.suites.bombs import check_zip

# RuntimeError is for a password, or for compression that Python lacks.
_BAD_ZIP = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    RuntimeError,
    ValueError,
    OSError,
)


class Attested(NamedTuple):
    statement: Statement
    stamp: Stamp
    fingerprint: str
    again: Rejudged


class VerifyResult(NamedTuple):
    """The outcome of verifying a run.

    `attested` is there only if there are no faults.
    """

    faults: list[str]
    attested: Attested | None = None


def holds_a_run(path: Path) -> bool:
    """Return whether a path is a run's folder or zip. Any other file is taken for a suite."""
    if not path.exists():
        raise LeakbenchError(f"There is no {path}. Name a run's folder, its zip, or a suite.")
    return path.is_dir() or path.suffix.lower() == ".zip" or zipfile.is_zipfile(path)


def verify_run(run: StrPath, key: StrPath | None = None) -> VerifyResult:
    path, trusted = Path(run), None if key is None else read_public_key(Path(key))
    if path.is_dir():
        return _check(path, of_folder(path), trusted)
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                check_zip(path, archive, path.stat().st_size, load_config().limits)
                return _check(path, of_zip(archive), trusted)
        except _BAD_ZIP:
            return VerifyResult(["The zip is damaged, or has a password."])


def _check(path: Path, contents: FolderContents, trusted: Ed25519PublicKey | None) -> VerifyResult:
    if SIGNATURE in contents.odd:
        return VerifyResult([f"{SIGNATURE} was replaced: it {contents.odd[SIGNATURE]}."])
    if SIGNATURE not in contents.files and SCORECARD in contents.files:
        return VerifyResult(
            [f"{SIGNATURE} is missing: the run was never signed, or it was removed."]
        )
    if SIGNATURE not in contents.files:
        raise LeakbenchError(
            f"{path} has no {SCORECARD} or {SIGNATURE} at its top. Name a run's own folder, or the "
            "zip that `leakbench export` wrote."
        )
    try:
        statement, key = unseal(contents.read(SIGNATURE), trusted)
    except BadSignatureError as error:
        return VerifyResult([str(error)])
    added = [f"{name} was added." for name in added_files(contents, statement)]
    if faults := [*changed_files(contents, statement), *added] or disagreements(
        contents, find_study
    ):
        return VerifyResult(faults)
    outline = msgspec.json.decode(contents.read(SCORECARD), type=Outline)
    again = judge_again(path, outline, find_study(outline.kind))
    if again.faults:
        return VerifyResult(again.faults)
    return VerifyResult([], Attested(statement, outline.stamp, fingerprint(key), again))
