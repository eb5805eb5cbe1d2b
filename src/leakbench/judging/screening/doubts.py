"""Which edits need aligning, and whether text has moved."""

import re
from collections.abc import Sequence

from leakbench.judging.alignment import REPLACEMENT_SLACK, REWRITTEN_SHARE
from leakbench.judging.edits import Edit
from leakbench.judging.labels import may_be_date
from leakbench.judging.placeholders import MASK
from leakbench.judging.screening.clues import find_clues, letters_shown
from leakbench.judging.screening.dates import (
    Dates,
    copied_dates,
    full_date,
    full_dates_in,
    may_keep_date,
    read_dates,
)
from leakbench.judging.screening.other_places import copied, shown_in_added_text
from leakbench.judging.screening.own_place import may_keep_own
from leakbench.model import Range
from leakbench.spelling.dates import as_one_date
from leakbench.spelling.words import has_digit, keys_in

_BREAK = re.compile(rf"[\n{MASK}]|[.!?।؟]\S*\s")
_ONE_DATE = ["DATE"], ["DOB"]
_NEARBY = 24  # characters


def doubtful_edits(text: str, edits: Sequence[Edit]) -> set[int] | None:
    """Return the indexes of the edits that need aligning, or None if text has moved."""
    if _has_moved(edits):
        return None
    doubtful: set[int] = set()
    old_dates: Dates = {}
    new_dates: Dates = {}
    clues: list[list[str]] = []
    shown: list[str] = []
    loose = []
    undated = []  # edits of other values, which may have been given a date
    for at, edit in enumerate(edits):
        came, kinds = edit.came, edit.kinds
        is_date = kinds in _ONE_DATE and not edit.lost
        before = as_one_date(edit.old) if is_date else None
        if before and (after := full_date(edit)):
            # One date for another, as most are, keeps nothing but the parts of a date.
            old_dates[at], new_dates[at] = before, after
            is_doubtful = may_keep_date(edit, before, after)
            clues.append(["".join(edit.old)])
            shown.append("".join(came))
        else:
            own = find_clues(text, edit)
            clues.append(["".join(edit.old)] if before else own)
            shown.append(letters := letters_shown(came))
            is_doubtful = bool(came and edit.went) and may_keep_own(edit, own, letters)
            if is_date or ((edit.lost or any(map(may_be_date, kinds))) and has_digit(edit.gone)):
                is_doubtful |= read_dates(at, edit, old_dates, new_dates)
            elif not letters.isalpha():
                undated.append(at)
            if came and _may_add_text(text, edit):
                loose.append(at)
        if is_doubtful or edit.is_unclear or (edit.lost and _repeats_neighbour(text, edit)):
            doubtful.add(at)
    years = {f"{year:02}" for readings in old_dates.values() for year, _, _ in readings}
    for at in undated if years else ():
        has_year = any(map(shown[at].__contains__, years))
        if dates := full_dates_in(edits[at].came, has_year):
            new_dates[at] = dates
    doubtful |= copied(text, edits, clues, shown) | copied_dates(old_dates, new_dates)
    return doubtful | shown_in_added_text(edits, loose, old_dates) if loose else doubtful


def may_be_rewrite(text: str, labelled: list[Range], lost: int) -> bool:
    """Return whether `lost` unlabelled words are enough for alignment to see a rewrite."""
    if not lost:
        return False
    inside = sum([text.count(" ", start, end) + 1 for start, end in labelled])
    enough = inside + int(2 * lost / REWRITTEN_SHARE)
    return len(text.split(None, enough + 1)) <= enough + 1


def _has_moved(edits: Sequence[Edit]) -> bool:
    """Return whether an edit gains an unlabelled word that another loses, or only others' words."""
    lost = {key for edit in edits for key in edit.lost}
    went = {key for edit in edits for key in edit.went}
    for edit in edits:
        if not went.isdisjoint(came := edit.came):
            is_left_over = len(edit.new) < 3 and went.issuperset(edit.new) and has_digit(edit.put)
            # Ages are few, so one is often another's by chance. It is a copy either way.
            if (is_left_over and not edit.has_age) or any(
                edit.new.count(e) > edit.old.count(e) for e in lost.intersection(came)
            ):
                return True
    return False


def _may_add_text(text: str, edit: Edit) -> bool:
    """Return whether the words that came may be added text, and not only a surrogate."""
    if not edit.went or len(edit.came) > len(edit.went) + REPLACEMENT_SLACK:
        return True
    if edit.came is not edit.new and edit.labels and len(keys_in(edit.put)) > len(edit.came):
        return True  # a word that stayed parts them, so some are not in the value's place
    breaks = [] if edit.is_ordinary else _BREAK.findall(edit.put)
    return bool(breaks) and len(breaks) > len(_BREAK.findall(text, *edit.span))


def _repeats_neighbour(text: str, edit: Edit) -> bool:
    """Return whether a new word equals one just beside the edit, which may then have moved."""
    start, end = edit.span
    before, after = text[max(start - _NEARBY, 0) : start], text[end : end + _NEARBY]
    if not any(map(f"{before} {after}".lower().__contains__, edit.new)):
        return False
    return not {*keys_in(before)[-2:], *keys_in(after)[:2]}.isdisjoint(edit.new)
