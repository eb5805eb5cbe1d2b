"""Reads a text that is a JSON object or list: where its values stand, and what it says plainly."""

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from leakbench.model import Range

JsonPath = tuple[str | int, ...]  # keys, and places in lists

_OPENING = re.compile(r"\s*+[\[{]")
_STRING = r'"(?:[^"\\]++|\\.)*+"'
_TOKEN = re.compile(rf'({_STRING})(\s*+:)?|[\[\]{{}},]|[^\s\[\]{{}},"]++')
_SPACING = re.compile(rf"({_STRING})|\s*+([,:])\s*+|\s++")
_ESCAPE = re.compile(r"(?i:\\ud[89ab]..\\ud[c-f]..)|\\u....|\\.")
_CHARACTER = re.compile(f"{_ESCAPE.pattern}|.")
_SURROGATE = re.compile("[\ud800-\udfff]")
_DEEPEST = 100  # anything deeper is read as plain text, so that no walk can run out of stack


class JsonToken(NamedTuple):
    """A key or a value that is no object or list. A string's range includes its quotes."""

    path: JsonPath
    start: int
    end: int
    is_key: bool = False


def is_json(text: str) -> bool:
    return tokens(text) is not None


def tokens(text: str) -> list[JsonToken] | None:
    """Return the keys and values in text order, or None unless the text is an object or a list."""
    return _tokens(text) if _OPENING.match(text) else None


@lru_cache(maxsize=4)  # a case and its output are each read for several purposes in a row
def _tokens(text: str) -> list[JsonToken] | None:
    try:
        _parse(text)
    except (ValueError, RecursionError):
        return None
    found = []
    path: list[str | int] = []
    for match in _TOKEN.finditer(text):
        if match[2]:
            path[-1] = decode_string(match[1])
            found.append(JsonToken(tuple(path), *match.span(1), is_key=True))
        elif match[0] in ("{", "["):
            path.append("" if match[0] == "{" else 0)
            if len(path) > _DEEPEST:
                return None
        elif match[0] in ("}", "]"):
            path.pop()
        elif match[0] != ",":
            found.append(JsonToken(tuple(path), *match.span()))
        elif isinstance(path[-1], int):
            path[-1] += 1
    return found


def strings(text: str) -> Iterator[tuple[JsonToken, str]]:
    """Yield each string value, and what it says."""
    for token in tokens(text) or ():
        if not token.is_key and text[token.start] == '"':
            yield token, decode_string(text[token.start : token.end])


def decode_string(quoted: str) -> str:
    return _writable(json.loads(quoted)) if "\\" in quoted else quoted[1:-1]


def path_at(text: str, offset: int) -> JsonPath:
    """Return the path of the key or value at an offset of some JSON, or else of the next one."""
    found = tokens(text) or []
    at = bisect_right(found, offset, key=lambda token: token.end)
    return found[at].path if at < len(found) else ()


def for_any_item(path: str) -> str:
    """Return a written path with `*` for each place in a list, as in `messages.*.content`."""
    return ".".join("*" if step.isdecimal() else step for step in path.split("."))


def has_same_keys(text: str, other: str) -> bool:
    """Return whether `other` is JSON with the keys of `text`, each as often and in its place."""

    def keys(each: str) -> list[str]:
        return sorted(repr(token.path) for token in tokens(each) or () if token.is_key)

    return is_json(other) and text.lstrip()[0] == other.lstrip()[0] and keys(text) == keys(other)


class PlainJson:
    """Some JSON with its escapes undone and one way of spacing. It maps ranges both ways.

    So is JSON that one of its strings holds, as a tool call's arguments are.
    """

    def __init__(self, source: str) -> None:
        self._source, self._plain = [(0, 0)], [(0, 0)]  # the ranges that differ, side by side
        pieces, done, length = [], 0, 0
        for start, end, new in _edits(source):
            pieces += [source[done:start], new]
            length += start - done + len(new)
            self._source.append((start, end))
            self._plain.append((length - len(new), length))
            done = end
        self.text = "".join([*pieces, source[done:]])

    def from_source(self, span: Range) -> Range:
        return _mapped(span, self._source, self._plain)

    def to_source(self, span: Range) -> Range:
        return _mapped(span, self._plain, self._source)


def _edits(source: str, is_outer: bool = True) -> Iterator[tuple[int, int, str]]:
    for match in _SPACING.finditer(source):
        if not match[1]:
            if match[0] != (usual := f"{match[2]} " if match[2] else ""):
                yield *match.span(), usual
        elif is_outer and is_json(inner := decode_string(match[1])):
            yield from _inner_edits(source, match.span(), inner)
        else:
            for escape in _ESCAPE.finditer(source, *match.span()):
                yield *escape.span(), decode_string(f'"{escape[0]}"')


def _inner_edits(source: str, string: Range, inner: str) -> Iterator[tuple[int, int, str]]:
    """Yield the edits of a string that says `inner`: those of that JSON, and its own escapes."""
    characters = _CHARACTER.finditer(source, string[0] + 1, string[1] - 1)
    starts = [*(each.start() for each in characters), string[1] - 1]
    done = 0
    for start, end, new in [*_edits(inner, is_outer=False), (len(inner), len(inner), "")]:
        escaped = (at for at in range(done, start) if source[starts[at]] == "\\")
        yield from ((starts[at], starts[at + 1], inner[at]) for at in escaped)
        if start < end:
            yield starts[start], starts[end], new
        done = end


def _mapped(span: Range, old: list[Range], new: list[Range]) -> Range:
    """Move a range from one text to the other. One that cuts an escape grows to hold it."""
    start, end = span
    at = bisect_right(old, start, key=lambda each: each[0]) - 1
    start = new[at][0] if start < old[at][1] else new[at][1] + start - old[at][1]
    at = max(bisect_left(old, end, key=lambda each: each[0]) - 1, 0)
    return start, new[at][1] + max(end - old[at][1], 0)


def plain_like(text: str, model: str) -> str:
    """Return some JSON as `PlainJson` would, with its keys in the order that `model` has them.

    Nothing is left out. A key that the model lacks comes last, and one that repeats stays twice.
    """
    return _writable(_write(_parse(text), _parse(model)))


class _Object(tuple[tuple[str, Any], ...]):
    """An object's members, of which a dict would drop those whose key repeats."""


class _Number(str):
    """A number as it is written."""


def _parse(text: str) -> Any:
    return json.loads(
        text,
        object_pairs_hook=_Object,
        parse_int=_Number,
        parse_float=_Number,
        parse_constant=int,  # which refuses NaN and Infinity, as JSON does
    )


def _write(value: Any, model: Any, is_outer: bool = True) -> str:
    if is_outer and type(value) is str and is_json(value):
        inner = _parse(model) if type(model) is str and is_json(model) else None
        return f'"{_write(_parse(value), inner, is_outer=False)}"'
    if isinstance(value, _Object):
        theirs = dict(model) if isinstance(model, _Object) else {}
        places = {key: at for at, key in enumerate(theirs)}
        members = sorted(value, key=lambda member: places.get(member[0], len(places)))
        written = (f'"{key}": {_write(each, theirs.get(key), is_outer)}' for key, each in members)
        return f"{{{', '.join(written)}}}"
    if isinstance(value, list):
        models = iter(model if isinstance(model, list) else ())
        return f"[{', '.join(_write(each, next(models, None), is_outer) for each in value)}]"
    if isinstance(value, _Number):
        # A parser may write 4111111111111111 again as 4.111111111111111e+15.
        return model if isinstance(model, _Number) and float(model) == float(value) else value
    return f'"{value}"' if isinstance(value, str) else json.dumps(value)


def _writable(text: str) -> str:
    """Replace each half of a surrogate pair, which JSON can escape but no file can hold."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
