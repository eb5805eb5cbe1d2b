"""A run's shareable files, as a zip."""

import shutil
import stat
import zipfile
from pathlib import Path
from typing import NamedTuple

from leakbench.api.signing import split_folder
from leakbench.errors import LeakbenchError
from leakbench.evidence.contents import FolderContents
from leakbench.evidence.envelope import BadSignatureError, unseal
from leakbench.evidence.statement import changed_files
from leakbench.files import SIGNATURE, atomic_output, check_replaceable
from leakbench.runs.arguments import StrPath


class Exported(NamedTuple):
    """What an export wrote.

    `left_out` says why, for each entry outside private/ that is not in the zip.
    """

    names: list[str]
    left_out: dict[str, str]
    signed: bool


def export(run: StrPath, out: StrPath, *, force: bool = False) -> Exported:
    """Write a run's shareable files to a zip. The same files give the same bytes."""
    path, out = Path(run), Path(out)
    _, contents, names, left_out = split_folder(path)
    if out.resolve().is_relative_to(path.resolve()):
        raise LeakbenchError(f"{out} is inside the run. Name a file outside it with --out.")
    check_replaceable(out, force)
    if signed := SIGNATURE in contents.files:
        covered = _covered(path, contents)
        left_out |= {name: "was added after signing" for name in names if name not in covered}
        names = sorted([SIGNATURE, *(name for name in names if name in covered)])
    with atomic_output(out) as file, zipfile.ZipFile(file, "w") as archive:
        for name in names:
            member = zipfile.ZipInfo(name)
            member.compress_type = zipfile.ZIP_DEFLATED
            member.external_attr = (stat.S_IFREG | 0o644) << 16
            member.file_size = (path / name).stat().st_size  # so that a huge file gets ZIP64
            with contents.files[name]() as source, archive.open(member, "w") as target:
                shutil.copyfileobj(source, target)
    return Exported(names, left_out, signed)


def _covered(path: Path, contents: FolderContents) -> set[str]:
    """Return the names that the signature covers, and refuse if one of them has changed."""
    try:
        statement, _ = unseal(contents.read(SIGNATURE), None)
        fault = next(changed_files(contents, statement), None)
    except BadSignatureError as error:
        fault = str(error)
    if fault:
        raise LeakbenchError(f"{path} is not as it was signed. {fault} Restore it, or run again.")
    return {subject.name for subject in statement.subject}
