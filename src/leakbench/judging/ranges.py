"""Arithmetic on ranges of text."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence

from leakbench.model import Range
from leakbench.spelling.words import has_letters


def merge(ranges: Iterable[Range]) -> list[Range]:
    """Return sorted ranges that neither overlap nor touch."""
    merged: list[Range] = []
    last_end = -1
    for each in sorted(ranges):
        start, end = each
        if last_end < start < end:
            merged.append(each)
            last_end = end
        elif start <= last_end < end:
            merged[-1] = merged[-1][0], end
            last_end = end
    return merged


def uncovered(start: int, end: int, cover: Sequence[Range]) -> list[Range]:
    """Return the parts of a range that lie outside `cover`, which is merged."""
    at = bisect_right(cover, (start, end))
    if at and cover[at - 1][1] > start:
        at -= 1
    parts = []
    while at < len(cover):
        cover_start, cover_end = cover[at]
        if cover_start >= end:
            break
        if cover_start > start:
            parts.append((start, cover_start))
        start = cover_end
        at += 1
    if start < end:
        parts.append((start, end))
    return parts


def subtract(ranges: Iterable[Range], cover: Sequence[Range]) -> list[Range]:
    parts = []
    for start, end in ranges:
        parts += uncovered(start, end, cover)
    return parts


def overlap(left: Sequence[Range], right: Sequence[Range]) -> list[Range]:
    """Return what two merged lists have in common."""
    common = []
    for start, end in left:
        at = bisect_right(right, (start, end))
        if at and right[at - 1][1] > start:
            at -= 1
        while at < len(right) and right[at][0] < end:
            low, high = right[at]
            common.append((low if low > start else start, high if high < end else end))
            at += 1
    return common


def replace_ranges(text: str, ranges: Sequence[Range], replacements: Iterable[str]) -> str:
    """Return a text with each of some sorted ranges replaced."""
    pieces, done = [], 0
    for (start, end), replacement in zip(ranges, replacements, strict=True):
        pieces += [text[done:start], replacement]
        done = end
    return "".join([*pieces, text[done:]])


def bridge(text: str, ranges: list[Range]) -> list[Range]:
    """Join neighbours that no letter or digit parts, so that one loss is always written one way."""
    bridged = ranges[:1]
    for start, end in ranges[1:]:
        if has_letters(text, bridged[-1][1], start):
            bridged.append((start, end))
        else:
            bridged[-1] = bridged[-1][0], end
    return bridged
