"""Reads records from JSON and JSON Lines, with errors that name the place and quote no text."""

import json
import re
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from leakbench.config import Limits, over_limit
from leakbench.errors import LeakbenchError
from leakbench.files import DEFAULT_ENCODING, is_utf8, open_text
from leakbench.suites.archives import File

T = TypeVar("T")

LONE_SURROGATE = "\ufdd0"  # a noncharacter, which marks where an output had one

_BYTES_A_CHARACTER = 12  # as two \u escapes
_BRACE, _PLAIN_ENDS = ord("{"), (b"}\n", b"}\r\n", b"}")
_USERS_OWN = ("meta", "known", "usage")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')  # an unclosed one matches too, for speed
_STRING_OR_NAN = re.compile(rf"({_STRING.pattern})|NaN|-?Infinity")
# The escapes of a backslash and of a surrogate pair, or of half of one.
_ESCAPE = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
_FIELD_NAME = re.compile(r"[a-z_]{1,24}")
_TOO_DEEP = "this is nested too deeply to be read."
_CHOICES = {
    "scope": "deterministic, reasoning or quasi",
    "schema": "1 in this version of leakbench",
}


def numbered_lines(
    path: Path | File, encoding: str | None, limits: Limits
) -> Generator[tuple[int, str]]:
    """Yield each line that is not blank, with its number.

    A line that is too long is refused before it is all in memory.
    """
    longest = _longest_line(limits)
    with (
        path.text(encoding or DEFAULT_ENCODING)
        if isinstance(path, File)
        else open_text(path, encoding)
    ) as file:
        for number, line in enumerate(iter(lambda: file.readline(longest), ""), 1):
            if len(line) == longest:
                raise bad_input(
                    f"{path}, line {number}", over_limit("It", "case_characters", limits)
                )
            # Files that were joined end to end can have a BOM on any line.
            if line := line.strip().removeprefix("\ufeff"):
                yield number, line


def numbered_json(
    path: Path | File, encoding: str | None, limits: Limits
) -> Generator[tuple[int, str | bytes]]:
    """Yield lines for `decode`, like `numbered_lines`. Plain ones stay bytes, which is faster."""
    done = 0
    if isinstance(path, File) and is_utf8(encoding):
        longest = _longest_line(limits)
        with path.binary() as file:
            while line := file.readline(longest):
                if len(line) == longest or not _is_plain(line):
                    break
                done += 1
                yield done, line
            else:
                return
    yield from (each for each in numbered_lines(path, encoding, limits) if each[0] > done)


def _longest_line(limits: Limits) -> int:
    return limits.case_characters * _BYTES_A_CHARACTER + limits.reply_bytes


def _is_plain(line: bytes) -> bool:
    """Return whether this is one line of UTF-8, with braces at its very ends."""
    if line[0] != _BRACE or not line.endswith(_PLAIN_ENDS) or line.find(b"\r", 0, -2) >= 0:
        return False
    try:
        return line.isascii() or bool(line.decode())
    except UnicodeError:
        return False


def bad_input(where: str, cause: str) -> LeakbenchError:
    return LeakbenchError(f"{where}: {cause}")


def decode(content: str | bytes, record: type[T], where: str, limits: Limits) -> T:
    check_nesting(content, where, limits)
    try:
        try:
            return msgspec.json.decode(content, type=record)
        except msgspec.ValidationError:
            return convert(msgspec.json.decode(content), record, where)
    except msgspec.DecodeError as error:
        cause = str(error).removeprefix("JSON is malformed: ")
        raise bad_input(where, f"this is not valid JSON ({cause}).") from None
    except RecursionError:
        raise bad_input(where, _TOO_DEEP) from None


def decode_any(content: str, where: str, limits: Limits) -> Any:
    """Decode JSON, and accept the NaN that Python writes for a data frame's missing values."""
    if "NaN" in content or "Infinity" in content:
        content = _STRING_OR_NAN.sub(lambda match: match[1] or "null", content)
    return decode(content, object, where, limits)


def mark_lone_surrogates(content: str | bytes, mark: str = LONE_SURROGATE) -> str:
    """Put `mark` for each escape that no UTF-8 can hold, so that the JSON decodes."""
    text = content if isinstance(content, str) else content.decode()
    return _ESCAPE.sub(lambda match: match[1] or mark, text)


def check_repeated_keys(content: str | bytes, where: str) -> None:
    """Refuse an object that has a list twice under one key, since a decoder keeps only the last."""

    def check(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        last = dict(pairs)
        for name, value in pairs if len(last) < len(pairs) else ():
            if isinstance(value, list | dict) and value and value != last[name]:
                is_safe = _FIELD_NAME.fullmatch(name) and not _is_quoting(name, last)
                what = f"`{name}`" if is_safe and "text" in last else "a key"
                raise bad_input(where, f"it has {what} twice, so one would be lost. Join the two.")
        return last

    with suppress(ValueError, RecursionError):  # the decoder reports these
        json.loads(content, object_pairs_hook=check)


def convert(value: Any, record: type[T], where: str) -> T:
    """Convert a JSON value to a record, leniently.

    It accepts what scripts and spreadsheets write: `"ID": 7`, `"start": "4"`, `"keep": null`.
    """
    try:
        return msgspec.convert(_normalise(value), record, strict=False)
    except msgspec.ValidationError as error:
        raise bad_input(where, _without_values(str(error), value)) from None
    except RecursionError:
        raise bad_input(where, _TOO_DEEP) from None


def from_python(item: object, record: type[T], where: str) -> T:
    """Check a record or a dict that was built in Python, where nothing has checked its types."""
    try:
        return convert(msgspec.json.decode(msgspec.json.encode(item)), record, where)
    except (TypeError, UnicodeError):
        raise bad_input(where, "it holds a value that JSON or UTF-8 cannot.") from None


def _normalise(value: Any, field: str = "") -> Any:
    if field == "known" and isinstance(value, dict):
        return {key: _normalise(item, "value") for key, item in value.items() if item is not None}
    if field in _USERS_OWN:
        return value
    if isinstance(value, list):
        return [_normalise(item) for item in value]
    if isinstance(value, dict):
        names = [key.strip().lower() for key in value]
        names = names if len(set(names)) == len(names) else list(value)
        fields = zip(names, value.values(), strict=True)
        return {name: _normalise(item, name) for name, item in fields if item is not None}
    if field in ("id", "twin", "entity", "value") and type(value) is int:
        return str(value)
    if field == "id" and type(value) is float and value.is_integer():
        return str(int(value))
    return value.strip().lower() if field == "scope" and isinstance(value, str) else value


def _without_values(message: str, record: Any) -> str:
    cause, _, at = message.rpartition(" - at ") if " - at `$" in message else (message, "", "")
    at = f" at {at.replace('$.', '')}" if at else ""
    if cause.startswith("Object contains unknown field"):
        name = cause.partition("`")[2].removesuffix("`")
        if (name, at) == ("file", "") and isinstance(record, dict) and "text" not in record:
            return "it names a `file`. Give a suite of files to `leakbench files run` or `score`."
        shown = (
            f" `{name}`" if _FIELD_NAME.fullmatch(name) and not _is_quoting(name, record) else ""
        )
        return f"unknown field{shown}{at}. Check its spelling, or move it under `meta`."
    if cause.startswith("Invalid"):
        field = at.rstrip("`").rpartition(".")[2].removeprefix(" at `")
        return f"the value{at} is not allowed. It must be {_CHOICES.get(field, 'as the docs say')}."
    return f"{cause[0].lower()}{cause[1:]}{at}."


def _is_quoting(name: str, record: Any) -> bool:
    """Return whether a field is named after words of the text, as in `{"Quill": "NAME"}`."""
    text = _normalise(record).get("text") if isinstance(record, dict) else None
    return not set(name.split("_")).isdisjoint(re.findall("[a-z]+", str(text or "").lower()))


def count_character(content: str | bytes, character: str) -> int:
    """Return how often an ASCII character occurs."""
    if isinstance(content, str):
        return content.count(character)
    # `replace` finds a byte with memchr, and `count` does not.
    return len(content) - len(content.replace(character.encode(), b""))


def check_nesting(content: str | bytes, where: str, limits: Limits) -> None:
    """Refuse JSON that is nested too deeply."""
    if count_character(content, "{") + count_character(content, "[") <= limits.nesting:
        return
    text, depth = content if isinstance(content, str) else content.decode(), 0
    for bracket in re.finditer(r"[][{}]", _STRING.sub("", text)):
        depth += 1 if bracket[0] in "[{" else -1
        if depth > limits.nesting:
            raise bad_input(where, over_limit("its nesting", "nesting", limits))
