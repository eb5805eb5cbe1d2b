"""Highlighting a text. It is sliced here, in code points, so the script needs no offsets."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache
from html import escape
from itertools import chain, islice, pairwise, zip_longest

import regex
from markupsafe import Markup

from leakbench.judging.ranges import merge, uncovered
from leakbench.model import Range
from leakbench.report.document import Mark, MarkKind
from leakbench.report.marks import TROUBLES
from leakbench.report.text import clipped
from leakbench.report.wording import SHARED

MEANINGS: dict[MarkKind, str] = SHARED["marks"]
_RANKS = {kind: rank for rank, kind in enumerate(MEANINGS)}
_WHOLE = 4000  # characters; a longer text is cut to excerpts
_AROUND, _EXCERPTS, _LONGEST_MARK = 140, 10, 300
_MOST_MARKS = 600
# Characters that hide, or that reorder their neighbours. Line ends and tabs show as themselves.
_UNSEEN = regex.compile(
    r"[^\P{C}\n\r\t\p{Cn}]|\r(?!\n)|[\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\p{NChar}]"
)


def spell_out(text: str) -> str:
    """Return one line, with each character that would not be seen written as its code point."""
    if text.isascii() and text.isprintable():
        return text
    shown = _UNSEEN.sub(lambda found: f"⟨U+{ord(found[0]):04X}⟩", text)
    return shown.replace("\r\n", "↵").replace("\n", "↵")


def highlighted(text: str, marks: Iterable[Mark]) -> Markup:
    """Return a text as HTML with its marks. A long one is cut to excerpts around them."""
    by_rank = sorted(marks, key=lambda mark: (_RANKS[mark.kind], mark.start, -mark.end))
    windows = _windows(len(text), by_rank)
    pieces, done = [], 0
    for start, end in windows:
        pieces.append(_gap(start - done))
        done = start
        inside = (mark for mark in by_rank if mark.start < end and mark.end > start)
        for low, high, mark in _flatten(islice(inside, _MOST_MARKS // len(windows)), start, end):
            opening = _opening(mark.kind, mark.name)
            pieces += [_shown(text[done:low]), opening, _shown(text[low:high]), "</mark>"]
            done = high
        pieces.append(_shown(text[done:end]))
        done = end
    pieces.append(_gap(len(text) - done))
    return Markup("".join(pieces))


def _windows(length: int, by_rank: list[Mark]) -> list[Range]:
    if length <= _WHOLE:
        return [(0, length)]
    windows: list[Range] = []
    turns = zip_longest(*([mark for mark in by_rank if mark.kind == kind] for kind in TROUBLES))
    for mark in [mark for mark in chain(*turns) if mark] or by_rank:
        end = min(mark.end, mark.start + _LONGEST_MARK)
        if uncovered(mark.start, end, windows):
            windows = merge([*windows, (max(mark.start - _AROUND, 0), min(end + _AROUND, length))])
            if len(windows) == _EXCERPTS or sum(high - low for low, high in windows) > _WHOLE:
                break
    gaps = [(left[1], right[0]) for left, right in pairwise(windows)]
    short = [(start, end) for start, end in gaps if end - start < _AROUND]
    return merge(windows + short) or [(0, _WHOLE // 4)]


def _flatten(by_rank: Iterable[Mark], start: int, end: int) -> Iterator[tuple[int, int, Mark]]:
    """Yield the parts of each mark that no higher one covers, from left to right."""
    cover: list[Range] = []
    owners: dict[int, Mark] = {}
    for mark in by_rank:
        for part in uncovered(max(mark.start, start), min(mark.end, end), cover):
            cover.insert(bisect_right(cover, part), part)
            owners[part[0]] = mark
    return ((low, high, owners[low]) for low, high in cover)


@lru_cache(maxsize=256)
def _opening(kind: MarkKind, name: str) -> str:
    title = f"{clipped(name, 40)}: {MEANINGS[kind]}" if name else MEANINGS[kind]
    return f'<mark class="{kind}" title="{escape(spell_out(title))}">'


def _shown(text: str) -> str:
    safe = escape(text, quote=False)
    if text.isascii() and text.replace("\n", "").isprintable():
        return safe
    return _UNSEEN.sub(lambda found: f'<i class="odd">U+{ord(found[0]):04X}</i>', safe)


def _gap(length: int) -> str:
    return f'<i class="gap">{length:,} characters not shown</i>' if length else ""
