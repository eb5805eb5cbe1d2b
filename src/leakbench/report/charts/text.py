"""Fitting text without knowing the reader's font. Widths err on the wide side."""

import unicodedata
from collections.abc import Sequence
from itertools import accumulate

from leakbench.report.text import visible

FONT_SIZE = 12
LINE = 16
_LONGEST = 300  # characters that are measured; no label shows more


def _ems(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Me"):
        return 0
    if unicodedata.east_asian_width(character) in "WF":
        return 1.25 if unicodedata.category(character) == "So" else 1.05
    if character in "MWmw%@…—" or (character.isupper() and not character.isascii()):
        return 1
    if character in " .,:;'|!()/-Iijlrtf":
        return 0.38
    return 0.64 if character.isascii() and not character.isupper() else 0.74


def width(text: str) -> float:
    return FONT_SIZE * sum(map(_ems, text))


def _fitting(text: str, room: float) -> int:
    """How many of the first characters fit."""
    return sum(FONT_SIZE * ems <= room for ems in accumulate(map(_ems, text[:_LONGEST])))


def wrap(text: str, room: float, most: int = 2) -> list[str]:
    """Too long a text loses its middle, since similar names tend to differ at the end."""
    rest = visible(text).strip()
    lines: list[str] = []
    while (cut := _fitting(rest, room)) < len(rest) and len(lines) < most - 1:
        last_break = max(rest.rfind(mark, 0, cut) for mark in " _/") + 1
        cut = last_break if last_break > cut // 2 else cut
        lines.append(rest[:cut].rstrip())
        rest = rest[cut:].lstrip()
    if _fitting(rest, room) < len(rest):
        half = (room - width("…")) / 2
        rest = f"{rest[: _fitting(rest, half)]}…{rest[len(rest) - _fitting(rest[::-1], half) :]}"
    return [*lines, rest]


def short_names(names: Sequence[str], room: float) -> list[str]:
    """Return the names if all fit and differ, or else numbers, which then need a key."""
    shown = [visible(name).strip() for name in names]
    if len(set(shown)) == len(shown) and all(_fitting(name, room) == len(name) for name in shown):
        return shown
    return [str(number) for number in range(1, len(names) + 1)]
