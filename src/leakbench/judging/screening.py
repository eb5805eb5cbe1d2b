"""A quick test of which replacements may keep something of the text that went.

It may doubt too much, which only costs time. It must doubt whatever full alignment would find.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import compress, count
from operator import add

from msgspec import Struct

from leakbench.judging.alignment import REPLACEMENT_SLACK
from leakbench.judging.fragments import without_filler
from leakbench.judging.labels import logins, may_be_date
from leakbench.judging.matches import SUBWORD
from leakbench.judging.placeholders import MASK
from leakbench.judging.residue import GENERIC_WORDS, may_be_name, telling_words
from leakbench.model import Identifier, Range
from leakbench.spelling.dates import (
    UNKNOWN,
    DateMatch,
    day_or_month,
    find_dates,
    find_epochs,
    find_short_dates,
    number_as_dates,
)
from leakbench.spelling.encodings import may_have_escapes
from leakbench.spelling.hashes import looks_random
from leakbench.spelling.numbers import NUMBER_WORDS, foreign_numbers, in_digits
from leakbench.spelling.search import spellings
from leakbench.spelling.similarity import SHARED_RUN, WordIndex, shared_characters
from leakbench.spelling.words import (
    fold,
    has_digit,
    has_letters,
    is_distinctive,
    squash,
    squash_each,
    words_in,
)
from leakbench.taxonomy import canonical_type

_MOST_SEARCHED = 200  # edits; a search of them all for each would be too slow beyond that
_LETTERS = re.compile(r"[a-z]+")
_CONSONANTS_ONLY = str.maketrans("", "", "aeiou0123456789")
_NEARBY = 24  # characters
_SENTENCE_BREAK = re.compile(r"\n|[.!?।؟]\S*\s")


class Edit(Struct, gc=False):
    """A `span` of the input, and what is `written` in its place.

    Without the words at their ends that stayed, those are `gone` and `put`, whose words are `old`
    and `new`. `lost` has the words of `old` that are in none of the `labels`.
    """

    span: Range
    written: str
    put: str
    gone: Range
    old: list[str]
    new: list[str]
    lost: list[str]
    labels: list[Identifier]


def doubtful_edits(text: str, edits: Sequence[Edit]) -> set[int] | None:
    """Return the indexes of the edits that need aligning, or None if text has moved."""
    if _are_unrelated_hashes(text, edits):
        unclear = (_has_unclear_edges(text, edit, _folded(edit.old)) for edit in edits)
        return set(compress(count(), unclear))
    loose = {at for at, edit in enumerate(edits) if _is_loose(edit)}
    dated: set[int] = set()  # the edits whose new words are one full date
    shown: dict[Hashable, list[int]] = defaultdict(list)
    new_keys = [_folded(edit.new) for edit in edits]
    has_dates = False
    for at, (edit, keys) in enumerate(zip(edits, new_keys, strict=True)):
        clues, dates = _new_clues(edit, keys, at in loose)
        for date in dates:
            has_dates = True
            clues |= _date_clues(date)
            if date.end - date.start == len(keys) == 3:
                dated.add(at)
        for clue in clues:
            shown[clue].append(at)
    doubtful: set[int] = set()
    charged: set[Hashable] = set()
    for at, edit in enumerate(edits):
        keys = _folded(edit.old)
        if edit.lost and any(shown.get(key, [at]) != [at] for key in _folded(edit.lost)):
            return None
        if _repeats_neighbour(text, edit, new_keys[at]) or _may_keep_own(
            text, edit, keys, new_keys[at], at in dated
        ):
            doubtful.add(at)
        for clue in shown.keys() & _old_clues(text, edit, keys, has_dates):
            others = shown[clue]
            if _is_part(clue) and _is_date(edit) and at not in others and dated.issuperset(others):
                continue  # any two dates may share a month or a year
            if at in others or not loose.isdisjoint(others) or _is_telling(text, edit, clue):
                doubtful.update([at] if clue in charged else [at, *others])
                charged.add(clue)
    if loose:
        owners = defaultdict(list)
        for at, edit in enumerate(edits):
            for word in edit.old:
                owners[word].append(at)
        index = WordIndex(owners)
        for at in loose:
            for source in (each for word in edits[at].new for each in index.sources(word)):
                doubtful.update([at, *owners[source]])
    return doubtful


def _are_unrelated_hashes(text: str, edits: Sequence[Edit]) -> bool:
    """Return whether all the new words are hashes with nothing of the old, tested in one pass."""
    words = [word for edit in edits for word in edit.new]
    if len(edits) > _MOST_SEARCHED or not all(map(looks_random, words)):
        return False
    old = squash_each([text[edit.span[0] : edit.span[1]] for edit in edits])
    joined = "|".join(old)
    joined += "|" + _LETTERS.sub("", joined)
    for edit, own in zip(edits, old, strict=True):
        for key in map(str.lower, edit.new):
            if any(map(joined.__contains__, _runs(key))):
                return False
            is_near = key[:3] in own or key[-3:] in own or len(key) <= len(own)
            if is_near and _shares_digits(_folded(edit.old), [key]):
                return False
    return True


def _folded(words: list[str]) -> list[str]:
    return [word.lower() if word.isascii() else fold(word) for word in words]


def _keys(text: str) -> list[str]:
    return words_in(text.lower()) if text.isascii() else _folded(words_in(text))


def _repeats_neighbour(text: str, edit: Edit, keys: list[str]) -> bool:
    """Return whether a new word equals one just beside the edit, which may then have moved."""
    start, end = edit.span
    before, after = text[max(start - _NEARBY, 0) : start].lower(), text[end : end + _NEARBY].lower()
    found = [key for key in keys if key in before or key in after]
    return bool(found) and not {*_keys(before)[-2:], *_keys(after)[:2]}.isdisjoint(found)


def _is_loose(edit: Edit) -> bool:
    """Return whether the new words may be added text, and not only a surrogate."""
    if not edit.new:
        return False
    return MASK in edit.put or (
        len(edit.new) > 1
        and (
            len(edit.new) > len(edit.old) + REPLACEMENT_SLACK
            or _SENTENCE_BREAK.search(edit.put) is not None
        )
    )


def _is_date(edit: Edit) -> bool:
    is_alone = len(edit.labels) == 1 and not edit.lost
    return is_alone and canonical_type(edit.labels[0].type) in ("DATE", "DOB")


def _may_be_date(edit: Edit) -> bool:
    return bool(edit.lost) or any(may_be_date(label.type) for label in edit.labels)


def _runs(key: str) -> list[str]:
    return [key[at : at + SHARED_RUN] for at in range(len(key) - SHARED_RUN + 1)]


def _dates(keys: list[str]) -> list[DateMatch]:
    """Return the full dates among words, or if there is none, the short ones."""
    return list(find_dates(keys)) or list(find_short_dates(keys))


def _date_clues(date: DateMatch) -> set[Hashable]:
    return {*date.readings, *((UNKNOWN, month, day) for _, month, day in date.readings)}


def _is_part(clue: Hashable) -> bool:
    """Return whether a clue is less than a full date."""
    return not isinstance(clue, tuple) or UNKNOWN in clue


def _new_clues(
    edit: Edit, keys: list[str], is_loose: bool
) -> tuple[set[Hashable], list[DateMatch]]:
    """Return the words and runs of characters by which new words may show a value, and dates."""
    clues: set[Hashable] = set(keys)
    if len(keys) > 1:
        clues.update(map(add, keys, keys[1:]), ["".join(keys)])
    is_random = True
    for word, key in zip(edit.new, keys, strict=True):
        if len(key) > SHARED_RUN and not (word.isalpha() and day_or_month(key)):
            clues.update(_runs(key))
        if word.isdigit() or (word.isalpha() and word[1:].islower()):
            is_random = False
        elif not looks_random(word):
            is_random = False
            clues.update(_folded(SUBWORD.findall(word)))
    if is_random:
        return clues, []
    if not NUMBER_WORDS.isdisjoint(keys):
        keys = in_digits(keys)
        clues.update(keys)
    digits = [key for key in keys if not key.isalpha()]
    if is_loose or (not digits and any(map(str.isdigit, edit.old))):
        clues |= foreign_numbers(edit.new)
    if not digits:
        return clues, []
    clues.update(_runs(number := "".join(digits)), [number])
    dates = _dates(keys if _is_all_new(edit) else in_digits(_keys(edit.written)))
    for key in digits:
        if len(key) >= SHARED_RUN and (readings := number_as_dates(key)):
            dates.append(DateMatch(0, 0, frozenset(readings)))
    return clues, dates


def _is_all_new(edit: Edit) -> bool:
    """Return whether no word at the edit's ends stayed."""
    return len(edit.written) - len(edit.put) <= 1


def _old_clues(text: str, edit: Edit, keys: list[str], has_dates: bool) -> set[Hashable]:
    """Return the clues that would show some of the words that went."""
    joined = "".join(keys)
    clues: set[Hashable] = {*keys, joined, joined[:SHARED_RUN]}
    if len(keys) > 1:
        pairs = list(map(add, keys, [*keys[1:], keys[0]]))
        clues.update(pairs, [pair[:SHARED_RUN] for pair in pairs])
    for label in edit.labels:
        if canonical_type(label.type) == "NAME" and (name := _keys(text[label.start : label.end])):
            for first in name[:-1]:
                clues.update(logins(first, name[-1]))
    old = text[edit.span[0] : edit.span[1]]
    whole = keys if _is_all_new(edit) else _keys(old)
    if not old.isascii() or may_have_escapes(old) or not NUMBER_WORDS.isdisjoint(whole):
        forms = [form for each in (*edit.old, " ".join(edit.old), old) for form in spellings(each)]
        clues.update(forms, [form[:SHARED_RUN] for form in forms])
        whole = in_digits(whole)
    if digits := [key for key in whole if not key.isalpha()]:
        clues.update(_runs("".join(digits)))
        for key in digits:
            if len(key) > 4:
                clues.update((key[:4], key[:5], key[-4:], key[-5:]))
        if has_dates and _may_be_date(edit):
            for date in _dates(whole) or find_epochs(whole):
                clues |= _date_clues(date)
    return clues


def _is_telling(text: str, edit: Edit, clue: Hashable) -> bool:
    """Return whether a clue counts even in a surrogate for another identifier."""
    if not isinstance(clue, str) or (is_distinctive(clue) and clue not in GENERIC_WORDS):
        return True
    for label in edit.labels:
        words = telling_words(text, label.start, label.end, label.type)
        keys = [squash(text[start:end]) for start, end in words]
        is_word = clue in keys and (may_be_name(label.type) or is_distinctive(clue))
        if is_word or clue in (*map(add, keys, [*keys[1:], *keys[:1]]), "".join(keys)):
            return True
    return bool(edit.lost)


def _may_keep_own(
    text: str, edit: Edit, keys: list[str], new_keys: list[str], is_dated: bool
) -> bool:
    """Return whether an edit may keep a part of its own old words that no clue shows."""
    if _has_unclear_edges(text, edit, keys):
        return True
    if not edit.new or not keys:
        return False
    joined, new_joined = "".join(keys), "".join(new_keys)
    if (
        new_joined in joined
        or joined in new_joined
        or (not _is_date(edit) and _shares_digits(keys, new_keys))
    ):
        return True
    if all(map(looks_random, edit.new)):
        return any(key in joined for key in new_keys)
    if not NUMBER_WORDS.isdisjoint(keys + new_keys):
        return True
    if _may_be_fragment(text, edit, keys, new_keys):
        return True
    if is_dated:
        return False
    if _may_be_date(edit) and ({*map(day_or_month, keys)} & {*map(day_or_month, new_keys)}) - {
        None
    }:
        return True
    is_ascii = edit.put.isascii() and "".join(edit.old).isascii()
    consonants = _without_vowels(new_joined)
    near = [
        word
        for word in edit.old
        if not has_digit(word)
        and (not is_ascii or word[:2].lower() in new_joined or _without_vowels(word) in consonants)
    ]
    if not near:
        return False
    index = WordIndex(near)
    return any(next(index.sources(word), None) for word in edit.new)


def _without_vowels(word: str) -> str:
    return word.lower().translate(_CONSONANTS_ONLY)


def _has_unclear_edges(text: str, edit: Edit, keys: list[str]) -> bool:
    """Return whether a word that stayed may be either of two equal ones, or a label cuts a word."""
    (start, end), (low, high) = edit.span, edit.gone
    stayed = text[start:low] + " " + text[high:end]
    if has_letters(stayed) and not set(keys).isdisjoint(_keys(stayed)):
        return True
    for label in edit.labels:
        for edge in label.start, label.end:
            if low < edge < high and text[edge - 1 : edge + 1].isalnum():
                return True
    return False


def _shares_digits(keys: list[str], new_keys: list[str]) -> bool:
    codes, others = ([key for key in each if not key.isalpha()] for each in (keys, new_keys))
    return any(
        shared_characters(code, other)
        for code in ({*codes, "".join(codes)} if others else ())
        if len(code) > 3
        for other in {*others, "".join(others)}
    )


def _may_be_fragment(text: str, edit: Edit, keys: list[str], new_keys: list[str]) -> bool:
    """Return whether the new words may have a piece of a word, an initial or a year in full."""
    joined, new_joined = "".join(keys), "".join(new_keys)
    # One or two digits in another number are chance.
    pieces = [key for key in new_keys if key in joined]
    if len(pieces) == len(new_keys) or any(len(key) > 2 or not key.isdigit() for key in pieces):
        return True
    if any(key in new_joined for key in keys if len(key) > 2):
        return True
    for word, key in zip(edit.new, new_keys, strict=True):
        if word.isalpha() and (len(key) <= 2 or word.isupper()):
            if any(each[0] == key[0] for each in _keys(text[edit.span[0] : edit.span[1]])):
                return True
        elif len(key) == 4 and key[2:] in keys and key[:2] in ("19", "20"):
            return True
        if len(key) > 4 and without_filler(word, key) in joined:
            return True
    return False
