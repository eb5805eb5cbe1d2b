"""Reads a suite of files."""

import hashlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path

from leakbench.config import Limits
from leakbench.errors import LeakbenchError
from leakbench.files import file_sha256
from leakbench.model import Case, Identifier, Keep
from leakbench.spelling.words import squash
from leakbench.studies.files.records import FileCase
from leakbench.suites import Reading, Suite
from leakbench.suites.archives import list_files
from leakbench.suites.formats import NativeFormat
from leakbench.suites.jsonl import bad_input, convert
from leakbench.taxonomy import canonical_type

SUITE_NAME = "suite.jsonl"


def load_file_suite(path: Path, limits: Limits) -> tuple[Suite, Path]:
    """Return a suite of files as cases, and the folder that their paths start from.

    A case's text stands for its file: the file's hash and path, and then each label's value.
    """
    path = path / SUITE_NAME if path.is_dir() else path
    if path.suffix.lower() in (".pdf", ".docx", ".xlsx", ".png", ".jpg", ".jpeg"):
        raise LeakbenchError(
            f"{path} is a file to redact, and not a suite. Write a suite that lists it with its "
            "identifiers, or look for hidden text with `leakbench files check`."
        )
    cases = list(_read_cases(path, limits))
    content = hashlib.sha256("".join(case.text for _, case in cases).encode())
    content.update(file_sha256(path).encode())
    return Suite(lambda: iter(cases), str(path), content.hexdigest, limits), path.parent


def file_of(text: str) -> str:
    """Return the path in a case's text."""
    return text.partition("\0")[0].partition(" ")[2]


def values_of(case: Case, labels: list[Identifier] | list[Keep]) -> list[str]:
    return [case.text[each.start : each.end] for each in labels]


def _read_cases(path: Path, limits: Limits) -> Iterator[tuple[str, Case]]:
    if len(files := list_files(path, limits)) != 1:
        raise LeakbenchError(f"{path} is not one suite. Name a file of JSON Lines.")
    (file,) = files
    is_list = file.start(64).removeprefix(BOM_UTF8).lstrip().startswith(b"[")
    for where, item in NativeFormat(file, is_list).records(Reading(limits=limits), "case"):
        given = convert(item, FileCase, where)
        if "\0" in given.file:
            raise bad_input(where, "its `file` is not a path.")
        case = Case(id=given.id, text="", synthetic=given.synthetic)
        case.text = f"{_sha256(path.parent / given.file)} {given.file}\0"
        for each in given.identifiers:
            start, end = _append(case, each.value, where)
            case.identifiers.append(
                Identifier(start=start, end=end, type=canonical_type(each.type))
            )
        for keep in given.keep:
            start, end = _append(case, keep.value, where)
            case.keep.append(Keep(start=start, end=end))
        yield where, case


def _append(case: Case, value: str, where: str) -> tuple[int, int]:
    if not squash(value):
        raise bad_input(where, "a `value` has no letter or digit, so it cannot be sought.")
    start = len(case.text) + 1
    case.text += f"\n{value}"
    return start, len(case.text)


def _sha256(path: Path) -> str:
    try:
        return file_sha256(path) if path.is_file() else "missing"
    except OSError:  # the reader names the cause, which costs this file alone
        return "unreadable"
