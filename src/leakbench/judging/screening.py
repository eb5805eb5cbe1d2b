"""A quick test of which replacements may keep something of the text that went.

It may doubt too much, which only costs time. It must doubt whatever full alignment would find.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence, Set
from itertools import accumulate, chain, filterfalse
from operator import add

from leakbench.judging.alignment import REPLACEMENT_SLACK, REWRITTEN_SHARE
from leakbench.judging.edits import Edit
from leakbench.judging.fragments import without_filler
from leakbench.judging.labels import is_date_type, may_be_date
from leakbench.judging.matches import SUBWORD
from leakbench.judging.placeholders import MASK
from leakbench.judging.residue import GENERIC_WORDS, may_be_name, telling_words
from leakbench.model import Identifier, Range
from leakbench.spelling.dates import (
    UNKNOWN,
    Reading,
    as_one_date,
    date_parts,
    day_or_month,
    find_dates,
    find_epochs,
    find_short_dates,
    number_as_dates,
)
from leakbench.spelling.encodings import may_have_escapes, misread_forms
from leakbench.spelling.numbers import LONGEST_SPELLED, NUMBER_WORDS, foreign_numbers, in_digits
from leakbench.spelling.search import Substrings, spellings
from leakbench.spelling.similarity import SHARED_RUN, WordIndex, may_be_similar, shared_characters
from leakbench.spelling.words import (
    FUNCTION_WORDS,
    HONORIFICS,
    fold,
    has_digit,
    is_distinctive,
    keys_in,
    squash,
    words_in,
)
from leakbench.taxonomy import canonical_type

runs_in = re.compile(rf"(?=([^| ]{{{SHARED_RUN}}}))").findall
# Ordinary words and numbers, which are no initials and have no filler.
_PLAIN_WORDS = re.compile(
    r"(?:(?!(.)\1{3})(?:[A-Za-z][a-z]{2,}+|[0-9]++)\b(?<!xxxx|0000|9999)|[ ,./:@()+-]++)*+"
)
_BREAK = re.compile(rf"[\n{MASK}]|[.!?।؟]\S*\s")
_NUMBER, _YEAR = re.compile(r"\d+"), re.compile(r"(?:1[789]|2[01])\d\d")
_IDLE_WORDS = FUNCTION_WORDS | HONORIFICS
_NEARBY = 24  # characters

Dates = dict[int, Set[Reading]]  # by the index of an edit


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
    for at, edit in enumerate(edits):
        went, came, labels = edit.went, edit.came, edit.labels
        is_date = len(labels) == 1 and is_date_type(labels[0].type) and not edit.lost
        before = as_one_date(edit.old) if is_date else None
        if before and (after := _full_date(edit)):
            # One date for another, as most are, keeps nothing but the parts of a date.
            old_dates[at], new_dates[at] = before, after
            is_doubtful = _may_keep_date(edit, before, after)
            clues.append(["".join(edit.old)])
            shown.append("".join(came))
        else:
            own = _clues(edit)
            clues.append(["".join(edit.old)] if before else own)
            shown.append(letters := _letters_shown(came))
            is_doubtful = bool(went and came) and _may_keep_own(edit, own, letters)
            if is_date or (has_digit(edit.gone) and (edit.lost or any(map(_may_be_date, labels)))):
                is_doubtful |= _read_dates(at, edit, old_dates, new_dates)
            elif len(came) == 3:
                new_dates[at] = as_one_date(came)
            if came and _may_add_text(text, edit):
                loose.append(at)
        if is_doubtful or edit.is_unclear or (edit.lost and _repeats_neighbour(text, edit)):
            doubtful.add(at)
    doubtful |= _copied(text, edits, clues, shown) | _copied_dates(old_dates, new_dates)
    return doubtful | _shown_in_added_text(edits, loose, old_dates) if loose else doubtful


def may_be_rewrite(text: str, labelled: list[Range], lost: int) -> bool:
    """Return whether `lost` unlabelled words are enough for alignment to see a rewrite."""
    if not lost:
        return False
    inside = sum([text.count(" ", start, end) + 1 for start, end in labelled])
    return 2 * lost > REWRITTEN_SHARE * (text.count(" ") - text.count("  ") - inside)


def _has_moved(edits: Sequence[Edit]) -> bool:
    """Return whether an edit gains an unlabelled word that another loses, or only others' words."""
    lost = {key for edit in edits for key in edit.lost}
    went = {*chain.from_iterable([edit.went for edit in edits])}
    for edit in edits:
        if not went.isdisjoint(came := edit.came):
            is_left_over = len(edit.new) < 3 and went.issuperset(edit.new) and has_digit(edit.put)
            if is_left_over or any(
                edit.new.count(e) > edit.old.count(e) for e in lost.intersection(came)
            ):
                return True
    return False


def _may_add_text(text: str, edit: Edit) -> bool:
    """Return whether the words that came may be added text, and not only a surrogate."""
    if not edit.went or len(edit.came) > len(edit.went) + REPLACEMENT_SLACK:
        return True
    breaks = _BREAK.findall(edit.put)
    return bool(breaks) and len(breaks) > len(_BREAK.findall(text, *edit.span))


def _repeats_neighbour(text: str, edit: Edit) -> bool:
    """Return whether a new word equals one just beside the edit, which may then have moved."""
    start, end = edit.span
    before, after = text[max(start - _NEARBY, 0) : start], text[end : end + _NEARBY]
    if not any(map(f"{before} {after}".lower().__contains__, edit.new)):
        return False
    return not {*keys_in(before)[-2:], *keys_in(after)[:2]}.isdisjoint(edit.new)


def _clues(edit: Edit) -> list[str]:
    """Return runs of letters and digits, one of which is in any copy of the words that went."""
    went, gone = edit.went, edit.gone
    joined = "".join(went)
    clues = [*went, joined]
    if len(joined) > SHARED_RUN and not joined.isalpha():
        clues += runs_in("".join(filterfalse(str.isalpha, went)))
    if not gone.isascii() or may_have_escapes(gone) or not NUMBER_WORDS.isdisjoint(went):
        clues += chain.from_iterable(map(spellings, [gone, *words_in(gone)]))
        if not (gone.isascii() or edit.put.isascii()):
            clues += map(squash, misread_forms(gone))
    return clues


def _letters_shown(keys: list[str]) -> str:
    """Return new words run together, and again with numbers for any number words."""
    joined = "".join(keys)
    return joined if NUMBER_WORDS.isdisjoint(keys) else f"{joined} {''.join(in_digits(keys))}"


def _may_be_date(label: Identifier) -> bool:
    return may_be_date(label.type)


def _full_date(edit: Edit) -> Set[Reading]:
    """Return the new dates' readings, if the words that came are nothing but a full date."""
    if len(edit.new) == 3:
        return as_one_date(edit.new)
    return _dates_in(edit.new) if len(edit.came) == 3 and as_one_date(edit.came) else set()


def _may_keep_date(edit: Edit, old: Set[Reading], new: Set[Reading]) -> bool:
    """Return whether a new date keeps a part of an old one that went as a word."""
    kept: list[int] = []
    for year, month, day in old:
        for new_year, new_month, new_day in new:
            if year == new_year != UNKNOWN:
                kept += [year, month] if month == new_month else [year]
            if (month == new_month and day == new_day) or (month == new_day and day == new_month):
                kept += month, day
    return bool(kept) and not _numbers(edit.went).isdisjoint(kept)


def _numbers(keys: list[str]) -> set[int]:
    """Return the days, months and years within their centuries that some words may be."""
    parts = chain.from_iterable(map(date_parts, keys))
    numbers = (int(e[2:]) if _YEAR.fullmatch(e) else day_or_month(e, True) for e in parts)
    return {number for number in numbers if number is not None}


def _read_dates(at: int, edit: Edit, old_dates: Dates, new_dates: Dates) -> bool:
    """Record the dates in an edit that is more than one date for another.

    Returns whether its new words may keep a part of a date.
    """
    old_dates[at] = before = _dates_in(in_digits(edit.old))
    new_dates[at] = after = _dates_in(in_digits(edit.new))
    if not (before or any(is_date_type(label.type) for label in edit.labels)):
        return False
    numbers = set().union(*map(number_as_dates, edit.came))
    is_apart = _numbers(in_digits(edit.went)).isdisjoint(_numbers(in_digits(edit.came)))
    return not (is_apart and before.isdisjoint(after | numbers))


def _dates_in(keys: list[str]) -> set[Reading]:
    dates = find_dates(keys) or [*find_epochs(keys), *find_short_dates(keys)]
    return {reading for date in dates for reading in date.readings}


def _may_keep_own(edit: Edit, clues: list[str], shown: str) -> bool:
    """Return whether the words that came may keep a part of those that went."""
    went, came = edit.went, edit.came
    joined = "".join(went)
    for clue in filter(shown.__contains__, clues):
        # A few characters in another word are chance, unless they are all that there was.
        if clue == joined or len(clue) > 3 or (not clue.isdigit() and _shows(edit, clue)):
            return True
    pieces = list(filter(joined.__contains__, came))
    if pieces and _may_be_left_over(edit, pieces):
        return True
    if not _PLAIN_WORDS.fullmatch(edit.put) and _may_be_fragment(edit, joined):
        return True
    if not joined.isalpha():
        if shares_digits(went, came):
            return True
        is_small = len(went[0]) <= LONGEST_SPELLED and went[0].isdigit()
        if is_small and not has_digit(edit.put) and foreign_numbers(words_in(edit.put)):
            return True
    if edit.labels and canonical_type(edit.labels[0].type) == "AGE":
        ages = _NUMBER.findall(" ".join(in_digits(went)))
        return not set(ages).isdisjoint(_NUMBER.findall(shown)) or _may_be_similar(edit)
    return _may_be_similar(edit)


def _may_be_similar(edit: Edit) -> bool:
    """Return whether a word that came may be made from one that went."""
    if edit.gone.isascii() and edit.put.isascii() and not may_be_similar(edit.went, edit.came):
        return False
    index = WordIndex(filterfalse(has_digit, words_in(edit.gone)))
    words = (word for word in words_in(edit.put) if fold(word) in edit.came)
    return any(next(index.sources(word), None) for word in words)


def _may_be_left_over(edit: Edit, pieces: list[str]) -> bool:
    """Return whether some new words that are pieces of the old ones may be no chance."""
    others = [key for key in edit.came if key not in pieces and key not in _IDLE_WORDS]
    pairs = list(map(add, edit.went, edit.went[1:]))
    return (
        not others
        or MASK in edit.put
        or "*" in edit.put
        or any(
            len(key) > 3 + key.isalpha()
            or (
                len(key) > 2
                and (key in pairs or not (key.isalpha() or any(map(has_digit, others))))
            )
            for key in pieces
        )
    )


def _may_be_fragment(edit: Edit, joined: str) -> bool:
    """Return whether the new words may have an initial, or a piece of a word with filler."""
    initials = {key[0] for key in edit.old}
    for word in words_in(edit.put):
        if (key := fold(word)) not in edit.came:
            continue
        if word.isalpha() and (len(key) <= 2 or word.isupper()) and initials.issuperset(key):
            return True
        bare = without_filler(word, key)
        if (bare != key and bare in joined) or (key[0].isdigit() and key[:-1] in edit.went):
            return True
    return False


def shares_digits(old: list[str], new: list[str]) -> bool:
    """Return whether new folded words keep more of the old ones' digits than chance explains."""
    codes = list(filterfalse(str.isalpha, old))
    others = list(filterfalse(str.isalpha, new)) if codes else []
    for words in codes, others:
        if len(words) > 1:
            words.append("".join(words))
    for code in codes:
        for other in others if len(code) > 3 else ():
            if shared_characters(code, other):
                return True
    return False


def _copied(text: str, edits: Sequence[Edit], clues: list[list[str]], shown: list[str]) -> set[int]:
    """Return the edits of which another may have a copy, and those others."""
    substrings = Substrings(shown)
    hits = substrings.among({*chain.from_iterable(clues)})
    found: set[int] = set()
    holders: dict[str, list[int]] = {}
    for at, own in enumerate(clues):
        for clue in hits.intersection(own):
            if len(clue) < 3 and len(edits[at].old) > 1 and (clue.isdigit() or len(clue) < 2):
                continue
            if clue not in holders:
                holders[clue] = [e for e in substrings.holders(clue) if _shows(edits[e], clue)]
            others = holders[clue]
            if others and others != [at] and _is_telling(text, edits[at], clue):
                found.update([at] if others[-1] in found else [at, *others])
    return found


def _shows(edit: Edit, clue: str) -> bool:
    """Return whether a clue among an edit's new letters is whole words, or too long for chance."""
    keys = edit.came
    if clue in keys or not NUMBER_WORDS.isdisjoint(keys):
        return True
    start, edges = "".join(keys).find(clue), list(accumulate(map(len, keys), initial=0))
    if start in edges and start + len(clue) in edges:
        return True
    if len(clue) >= SHARED_RUN + 2 * clue.isalpha():
        return clue.isdigit() or any(clue in key for key in keys)
    words = words_in(edit.put)
    if len(clue) > 2 and clue in [fold(e).lstrip("0") for e in chain(*map(SUBWORD.findall, words))]:
        return True
    logins = (word for word in words if len(word) - len(clue) < 3 and not word.istitle())
    return clue.isalpha() and any(clue in fold(word) for word in logins)


def _is_telling(text: str, edit: Edit, clue: str) -> bool:
    """Return whether a clue counts even in a surrogate for another identifier."""
    if is_distinctive(clue) and clue not in GENERIC_WORDS:
        return True
    if clue.isdigit() and len(edit.old) > 1:
        return False
    for label in edit.labels:
        words = telling_words(text, label.start, label.end, label.type)
        keys = [squash(text[start:end]) for start, end in words]
        is_word = clue in keys and (is_distinctive(clue) or (clue[1:] and may_be_name(label.type)))
        if is_word or clue == "".join(keys):
            return True
    return False


def _copied_dates(old_dates: Dates, new_dates: Dates) -> set[int]:
    """Return the edits whose date another writes, and those others."""
    shared = set().union(*old_dates.values()) & set().union(*new_dates.values())
    sides = (*old_dates.items(), *new_dates.items()) if shared else ()
    return {at for at, readings in sides if not shared.isdisjoint(readings)}


def _shown_in_added_text(edits: Sequence[Edit], loose: list[int], old_dates: Dates) -> set[int]:
    """Return the edits whose words may be added text, and the edits that those may tell of.

    In added text even a short word, a piece or a part of a date counts.
    """
    owners: dict[Hashable, list[int]] = defaultdict(list)
    for at, edit in enumerate(edits):
        keys = in_digits(edit.went)
        digits = "".join(_NUMBER.findall("".join(keys)))
        initials = [edit.old[0][0] + edit.old[-1][0]] if len(edit.old) > 1 else []
        dates = old_dates.get(at, set())
        days = [(UNKNOWN, month, day) for _, month, day in dates]
        for clue in {*keys, *[e[:4] for e in keys], digits, digits[-4:], *initials, *dates, *days}:
            owners[clue].append(at)
    has_ages = any(
        len(edit.old) == 1 and edit.old[0].isdigit() and len(edit.old[0]) <= LONGEST_SPELLED
        for edit in edits
    )
    found = set()
    for at in loose:
        edit = edits[at]
        words, keys = words_in(edit.put), in_digits(edit.came)
        numbers = _NUMBER.findall(" ".join(keys))
        shown = [
            *keys,
            *map(add, keys, keys[1:]),
            *_dates_in(keys),
            *foreign_numbers(words * has_ages),
        ]
        shown += [part for each in numbers for part in (each, each[:4], each[-4:], each[2:])]
        shown += chain(*map(number_as_dates, numbers))
        if related := [other for clue in set(shown) if clue for other in owners.get(clue, ())]:
            found.update([at, *related])
    return found | _similar_to_added_text(edits, loose)


def _similar_to_added_text(edits: Sequence[Edit], loose: list[int]) -> set[int]:
    """Return the loose edits with a word that is made from an old one, and that word's edits."""
    owners = defaultdict(list)
    for at, edit in enumerate(edits):
        for word in filterfalse(has_digit, words_in(edit.gone)) if edit.labels else ():
            owners[word].append(at)
    index, found = WordIndex(owners), set()
    for at in loose:
        for source in chain.from_iterable(map(index.sources, words_in(edits[at].put))):
            found.update([at, *owners[source]])
    return found
