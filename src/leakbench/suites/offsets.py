"""Converts offsets as other tools count them, and explains why labels do not fit their text."""

import re
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate, product
from typing import Protocol

import regex

from leakbench.errors import LeakbenchError
from leakbench.model import Keep, Range

Counting = frozenset[str]

TRUST = "trust"
_CAUSES = {
    "utf-16": "count UTF-16 code units",
    "bytes": "count UTF-8 bytes",
    "inclusive": "have inclusive ends",
    "one-based": "start from 1",
    "lf": "count each CRLF line end as one character",
    "crlf": "count each line end as two characters",
    "no-bom": "leave out the byte order mark",
}
_DEFAULT = "code-points"
_INSIDE_WORD = regex.compile(r"[\p{Cased}\d]{2}")
_NOT_ASCII, _ASTRAL = re.compile(r"[^\0-\x7f]"), re.compile(r"[^\0-\uffff]")
# What a text must have before a label for each way of counting to move it.
_SIGNS = {
    "utf-16": _ASTRAL,
    "bytes": _NOT_ASCII,
    "lf": re.compile("\r\n"),
    "crlf": re.compile("(?<!\r)\n"),
    "inclusive": re.compile("(?s)."),
    "one-based": re.compile("(?s)."),
}
# In the order of suspicion: first what only some texts make possible.
_COUNTING_OPTIONS = (
    ("no-bom",),
    ("utf-16", "bytes"),
    ("inclusive",),
    ("lf", "crlf"),
    ("one-based",),
)


class Quoted(Protocol):
    """Gives a label's offsets as its file has them, and the text that it quotes, if any."""

    start: int
    end: int
    value: str | None


def parse_counting(names: Iterable[str], flag: str) -> Counting:
    names = [names] if isinstance(names, str) else names
    counting = {name.strip().lower() for each in names for name in each.split(",")}
    counting = {"utf-16" if name == "utf16" else name for name in counting}
    choices = [_DEFAULT, *_CAUSES, "exclusive", TRUST]
    if not counting.issubset(choices):
        raise LeakbenchError(f"{flag} takes one or more of: {', '.join(choices)}.")
    for rivals in (_DEFAULT, "utf-16", "bytes"), ("lf", "crlf"), ("inclusive", "exclusive"):
        if len(both := sorted(counting.intersection(rivals))) > 1:
            raise LeakbenchError(f"{flag} cannot be both {both[0]} and {both[1]}. Name one.")
    return frozenset(counting)


def translate(text: str, labels: Sequence[Quoted], counting: Counting) -> list[Range | None]:
    """Return each label's range in code points, or None if it is no range of this text."""
    first = "one-based" in counting
    last = first - ("inclusive" in counting)
    offsets = _offsets(text, counting)
    ranges: list[Range | None] = []
    for label in labels:
        start, end = label.start - first, label.end - last
        if offsets:
            # An uncounted character at either edge of a label lies outside it.
            left, right = bisect_right(offsets, start) - 1, bisect_left(offsets, end)
            is_exact = right < len(offsets) and (offsets[left], offsets[right]) == (start, end)
            start, end = (left, right) if is_exact else (-1, -1)
        ranges.append((start, end) if 0 <= start < end <= len(text) else None)
    return ranges


def agrees(text: str, span: Range | None, quote: str | None) -> bool:
    """Return whether a range of the text is what the label quotes, white space and case aside.

    Tools rewrite line breaks and U+00A0 in what they quote.
    """
    if span is None or quote is None:
        return span is not None
    there = text[span[0] : span[1]]
    return there == quote or _comparable(there) in (
        _comparable(quote),
        _comparable(quote.replace("\\n", "")),
    )


def advice(text: str, labels: Sequence[Quoted], flag: str) -> str:
    """Return a message with the simplest way of counting under which all the labels fit."""
    is_quoted = any(label.value is not None for label in labels)
    for counting in _countings():
        spans = translate(text, labels, frozenset(counting))
        if all(agrees(text, span, each.value) for span, each in zip(spans, labels, strict=True)):
            if not counting:
                return f"They fit as plain code points: use {flag} {_DEFAULT}."
            causes = " and ".join(_CAUSES[name] for name in counting)
            likely = "The offsets seem to" if is_quoted else "With no quote to go by, they may"
            return f"{likely} {causes}. If so, use {flag} {','.join(counting)}."
    fix = "Correct the labels"
    if is_quoted and None not in translate(text, labels, frozenset()):
        fix += f", or use {flag} {TRUST} to ignore what they quote"
    return (
        "Offsets count Unicode code points, and the end is exclusive. UTF-16, bytes, inclusive "
        f"ends and line ends do not explain it, so the text may have been edited. {fix}."
    )


def cuts_a_word(text: str, start: int, end: int) -> bool:
    """Return whether a range starts or ends inside a word.

    Only digits and letters with case count, since other scripts may not space their words.
    """
    return bool(
        (start and _INSIDE_WORD.fullmatch(text, start - 1, start + 1))
        or (end and _INSIDE_WORD.fullmatch(text, end - 1, end + 1))
    )


def mending_unit(text: str, spans: Sequence[Range]) -> str | None:
    """Return the unit in which ranges that cut words would all take whole ones, if there is one."""
    if text.isascii() or not any(cuts_a_word(text, *span) for span in spans):
        return None
    return next((unit for unit in ("utf-16", "bytes") if _are_whole(text, spans, unit)), None)


class CutWords:
    """Watches a file's labels that quote nothing, for a way of counting that fits them better."""

    def __init__(self) -> None:
        self._exposed: Counter[str] = Counter()  # the documents whose labels each way would move
        self._mended: Counter[str] = Counter()

    def add(self, text: str, spans: Sequence[Range]) -> int:
        """Take a document's ranges, and return how many of them cut a word."""
        cut = sum(cuts_a_word(text, *span) for span in spans)
        last = max((end for _, end in spans), default=0)
        for name, sign in _SIGNS.items():
            if sign.search(text, 0, last):
                self._exposed[name] += 1
                self._mended[name] += cut > 0 and _are_whole(text, spans, name)
        return cut

    def fault(self, flag: str) -> str | None:
        """Return a message if one way mends most of the documents that it bears on."""
        for name, count in self._mended.most_common():
            if 2 * count > self._exposed[name]:
                return (
                    f"labels cut words in {count:,} of its documents, and would not if their "
                    f"offsets were taken to {_CAUSES[name]}. If they do, use {flag} {name}. If "
                    f"they are right as they stand, use {flag} {_DEFAULT}."
                )
        return None


def _are_whole(text: str, spans: Sequence[Range], counting: str) -> bool:
    """Return whether ranges that are counted in this way all take whole words, and no space."""
    labels = [Keep(start=start, end=end) for start, end in spans]
    return all(
        span and not cuts_a_word(text, *span) and not text[span[1] - 1].isspace()
        for span in translate(text, labels, frozenset([counting]))
    )


@cache
def _countings() -> list[tuple[str, ...]]:
    choices = product(*[(*rivals, "") for rivals in _COUNTING_OPTIONS])
    return sorted((tuple(filter(None, choice)) for choice in choices), key=len)


def _offsets(text: str, counting: Counting) -> Sequence[int]:
    """Return the offset of each character and of the end, or nothing if each is its index."""
    if not counting.intersection(("utf-16", "bytes", "lf", "crlf", "no-bom")):
        return ()
    widths = bytearray([1]) * len(text)
    if "bytes" in counting or "utf-16" in counting:
        for wide in (_NOT_ASCII if "bytes" in counting else _ASTRAL).finditer(text):
            widths[wide.start()] = len(wide[0].encode()) if "bytes" in counting else 2
    at = -1
    while (at := text.find("\n", at + 1)) >= 0:
        if text.endswith("\r", 0, at):
            widths[at - 1] -= "lf" in counting
        else:
            widths[at] += "crlf" in counting
    if "no-bom" in counting and text.startswith("\ufeff"):
        widths[0] = 0
    return array("q", accumulate(widths, initial=0))


def _comparable(text: str) -> str:
    return "".join(text.replace("\ufeff", "").split()).casefold()
