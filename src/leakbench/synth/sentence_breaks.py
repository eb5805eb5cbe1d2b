"""Finds the places in a text where a sentence can be inserted."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from leakbench.model import Range
from leakbench.synth.locales import Locale
from leakbench.synth.people import TABLE

_ABBREVIATIONS = frozenset(TABLE["abbreviations"].split())
_BACK_REFERENCES = frozenset(TABLE["back_references"].split())
_LONG_WORD = 5  # letters; a shorter word before a stop and a small letter may be cut short
# Transcripts may have commas for line ends: "No fever.,PLAN:".
_STOP = re.compile(r"""(?<![.!?])([.!?]++)["'”’)]*+(?=\s++(\S)|,\s*+([A-Z]{2}))|[。！？]++(?=.)""")
_PARAGRAPH_END = re.compile(r" *+(?:\n|\Z)|,\s*+[A-Z]{2}")
_NEXT_WORD = re.compile(r"\s*+(\w+)")
_LAST_WORD = re.compile(r"[\w.]*\Z")


def lines_by_speakers(text: str, speakers: Sequence[str]) -> list[Range]:
    """Return the lines of a chat that `speakers` wrote, such as `[10:02] Agent (Kim): Hello`."""
    if not speakers:
        return []
    names = "|".join(map(re.escape, speakers))
    line = rf"^[\d\[\]():/ -]{{0,24}}(?:{names})\b(?: ?\([^)\n]{{0,40}}\)| \w+)? ?:.*"
    return [match.span() for match in re.finditer(line, text, re.IGNORECASE | re.MULTILINE)]


def sentence_ends(
    text: str, avoid: Sequence[Range] = (), locale: Locale | None = None
) -> list[int]:
    """Return the offset just after each sentence, outside the sorted ranges of `avoid`.

    A doubtful stop is left out: one after an abbreviation, an initial or a list's number.
    """
    short = _ABBREVIATIONS.union(locale.file.abbreviations.lower().split() if locale else ())
    ends = [stop.end() for stop in _STOP.finditer(text) if _ends_sentence(text, stop, short)]
    if text.endswith((".", "!", "?", "。")):
        ends.append(len(text))
    starts = [start for start, _ in avoid]
    return [end for end in ends if not (at := bisect_right(starts, end)) or avoid[at - 1][1] < end]


def natural_breaks(
    text: str, ends: Sequence[int], locale: Locale | None = None
) -> tuple[list[int], list[int]]:
    """Return the `ends` that close a paragraph, and the others that no back-reference follows."""
    leaning = locale.file.back_references.lower().split() if locale else _BACK_REFERENCES
    closing, inner = [], []
    for end in ends:
        if _PARAGRAPH_END.match(text, end):
            closing.append(end)
        elif not (word := _NEXT_WORD.match(text, end)) or word[1].lower() not in leaning:
            inner.append(end)
    return closing, inner


def _ends_sentence(text: str, stop: re.Match[str], abbreviations: frozenset[str]) -> bool:
    if stop[1] is None:
        return True
    following = stop[2] or stop[3]
    if stop[1] != ".":
        return ".." not in stop[1] and (following.isupper() or stop[0] == stop[1])
    found = _LAST_WORD.search(text, max(stop.start() - 30, 0), stop.start())
    word = found[0] if found else ""
    if len(word) == 1 or "." in word or word.lower() in abbreviations:
        return False
    if word.isdigit() and len(word) <= 2:
        return False
    return following.isupper() or (word.isalpha() and len(word) >= _LONG_WORD)
