"""A quick test of which replacements may keep something of the text that went.

It may doubt too much, which only costs time. It must doubt whatever full alignment would find.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import chain, filterfalse
from operator import add

from msgspec import Struct

from leakbench.judging.alignment import REPLACEMENT_SLACK, REWRITTEN_SHARE
from leakbench.judging.fragments import without_filler
from leakbench.judging.labels import logins, may_be_date
from leakbench.judging.matches import SUBWORD
from leakbench.judging.placeholders import MASK
from leakbench.judging.residue import GENERIC_WORDS, may_be_name, telling_words
from leakbench.model import Identifier, Range
from leakbench.spelling.dates import (
    UNKNOWN,
    DateMatch,
    Reading,
    day_or_month,
    find_dates,
    find_epochs,
    find_short_dates,
    number_as_dates,
)
from leakbench.spelling.encodings import may_have_escapes
from leakbench.spelling.hashes import looks_random
from leakbench.spelling.numbers import NUMBER_WORDS, foreign_numbers, in_digits, spelled_numbers
from leakbench.spelling.search import spellings
from leakbench.spelling.similarity import SHARED_RUN, WordIndex, shared_characters
from leakbench.spelling.words import (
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
_PLAIN_WORDS = re.compile(r"(?i:(?!.*(.)\1{3}))(?:[A-Za-z][a-z]{2,}+\b|[0-9]++\b|[ ,./:@()+-])*+")
_NEARBY = 24  # characters
_SENTENCE_BREAK = re.compile(r"\n|[.!?।؟]\S*\s")


class Edit(Struct, gc=False):
    """A `span` of the input, and what is `written` in its place.

    Without the words at their ends that stayed, those are `gone` and `put`. Their folded words are
    `old` and `new`, and `words` is `new` as written. `lost` has those of `old` that are in none of
    the `labels`, and `kept` those that `new` plainly has too.
    """

    span: Range
    written: str
    put: str
    gone: Range
    old: list[str]
    new: list[str]
    words: list[str]
    lost: list[str]
    kept: list[str]
    labels: list[Identifier]
    is_date: bool  # it changes one date label and nothing else
    is_all_new: bool  # no word at its ends stayed


def doubtful_edits(text: str, edits: Sequence[Edit]) -> set[int] | None:
    """Return the indexes of the edits that need aligning, or None if text has moved."""
    loose = {at for at, edit in enumerate(edits) if _is_loose(edit)}
    dated: set[int] = set()  # the edits whose new words are one full date
    new_clues, has_dates = [], False
    for at, edit in enumerate(edits):
        clues, dates = _new_clues(edit, at in loose)
        for start, end, readings in dates:
            has_dates = True
            clues.update(_date_clues(readings))
            if end - start == len(edit.new) == 3:
                dated.add(at)
        new_clues.append(clues)
    all_new = set().union(*new_clues)
    old_clues = [all_new.intersection(_old_clues(text, edit, has_dates)) for edit in edits]
    shown: dict[Hashable, list[int]] = {clue: [] for clue in chain(*old_clues)}
    for at, clues in enumerate(new_clues):
        for clue in shown.keys() & clues:
            shown[clue].append(at)
    doubtful: set[int] = set()
    elsewhere: list[tuple[int, Hashable]] = []  # each edit's clues that another edit shows
    for at, edit in enumerate(edits):
        for key in edit.lost:
            if any(other != at and _gains(edits[other], key) for other in shown.get(key, ())):
                return None
        for clue in old_clues[at]:
            is_own = clue in new_clues[at]
            if is_own and not (isinstance(clue, str) and clue in "".join(edit.kept)):
                doubtful.add(at)
            if len(shown[clue]) > is_own:
                elsewhere.append((at, clue))
        if at not in doubtful and (
            _has_unclear_edges(text, edit)
            or _repeats_neighbour(text, edit)
            or (edit.kept and at in loose)
            or _may_keep_own(text, edit, at in dated)
        ):
            doubtful.add(at)
    related = {at for at in dated if at in doubtful or edits[at].kept}
    doubtful |= _copied(text, edits, elsewhere, shown, loose, dated, related)
    return doubtful | _similar_to_loose(text, edits, loose) if loose else doubtful


def _copied(
    text: str,
    edits: Sequence[Edit],
    elsewhere: list[tuple[int, Hashable]],
    shown: dict[Hashable, list[int]],
    loose: set[int],
    dated: set[int],
    related: set[int],
) -> set[int]:
    """Return the edits of which another may have a copy, and those others.

    The `related` dates may keep a word of their own, so that the rest is no date any more.
    """
    found: set[int] = set()
    charged: set[Hashable] = set()
    for at, clue in elsewhere:
        edit, others = edits[at], shown[clue]
        if (
            edit.is_date
            and _is_part(clue)
            and all(e == at or e in dated for e in others)
            and (
                (clue in edit.old and len(edit.old) > 2)
                or all(e == at or e not in related for e in others)
            )
        ):
            continue  # any two dates may share a month or a year
        if (loose and not loose.isdisjoint(others)) or _is_telling(text, edit, clue):
            found.update([at] if clue in charged else [at, *others])
            charged.add(clue)
    return found


def _similar_to_loose(text: str, edits: Sequence[Edit], loose: set[int]) -> set[int]:
    """Return the loose edits with a word that is made from an old one, and that word's edits."""
    owners = defaultdict(list)
    for at, edit in enumerate(edits):
        for word in words_in(text[slice(*edit.gone)]):
            owners[word].append(at)
    index, found = WordIndex(owners), set()
    for at in loose:
        for source in (each for word in edits[at].words for each in index.sources(word)):
            found.update([at, *owners[source]])
    return found


def _gains(edit: Edit, key: str) -> bool:
    """Return whether an edit writes a word more often than it takes it."""
    return edit.new.count(key) > edit.old.count(key)


def may_be_rewrite(text: str, labelled: list[Range], lost: int) -> bool:
    """Return whether `lost` unlabelled words are enough for alignment to see a rewrite."""
    if not lost:
        return False
    inside = sum([text.count(" ", start, end) + 1 for start, end in labelled])
    return 2 * lost > REWRITTEN_SHARE * (text.count(" ") - text.count("  ") - inside)


def _repeats_neighbour(text: str, edit: Edit) -> bool:
    """Return whether a new word equals one just beside the edit, which may then have moved."""
    start, end = edit.span
    before, after = text[max(start - _NEARBY, 0) : start], text[end : end + _NEARBY]
    if not any(map(f"{before} {after}".lower().__contains__, edit.new)):
        return False
    return not {*keys_in(before)[-2:], *keys_in(after)[:2]}.isdisjoint(edit.new)


def _is_loose(edit: Edit) -> bool:
    """Return whether the new words may be added text, and not only a surrogate."""
    if not edit.new:
        return False
    return MASK in edit.put or (
        len(edit.new) > 1
        and (
            len(edit.new) > len(edit.old) + REPLACEMENT_SLACK
            or all(map(edit.new.__contains__, edit.old))
            or _SENTENCE_BREAK.search(edit.put) is not None
        )
    )


def _may_be_date(edit: Edit) -> bool:
    return bool(edit.lost) or any(may_be_date(label.type) for label in edit.labels)


def _dates(keys: list[str]) -> Sequence[DateMatch]:
    """Return the full dates among words, or if there is none, the short ones."""
    return find_dates(keys) or list(find_short_dates(keys))


def _date_clues(readings: frozenset[Reading]) -> list[Reading]:
    return [*readings, *[(UNKNOWN, month, day) for _, month, day in readings]]


def _is_part(clue: Hashable) -> bool:
    """Return whether a clue is less than a full date."""
    return not isinstance(clue, tuple) or UNKNOWN in clue


def _new_clues(edit: Edit, is_loose: bool) -> tuple[set[Hashable], Sequence[DateMatch]]:
    """Return the words and runs of characters by which new words may show a value, and dates."""
    keys = edit.new
    clues: set[Hashable] = {*keys, *map(add, keys, keys[1:]), "".join(keys)} if keys else set()
    for key in keys:
        if len(key) > SHARED_RUN and not (key.isalpha() and day_or_month(key)):
            clues.update(runs_in(key))
    if not _PLAIN_WORDS.fullmatch(edit.put):
        words = list(filterfalse(looks_random, edit.words))
        if not words:
            return clues, ()
        # A short run of letters in a longer word is chance. An age is a whole value.
        subwords = chain.from_iterable(map(SUBWORD.findall, words))
        clues.update([fold(each) for each in subwords if len(each) > 2 or each.isdigit()])
    if not NUMBER_WORDS.isdisjoint(keys):
        keys = in_digits(keys)
        clues.update(keys)
    number = "".join(filterfalse(str.isalpha, keys))
    if is_loose or (not number and any(map(str.isdigit, edit.old))):
        clues |= foreign_numbers(edit.words)
    if not number and edit.is_all_new:
        return clues, ()
    clues.update(runs_in(number), [number] if number else ())
    dates = _dates(keys if edit.is_all_new else in_digits(keys_in(edit.written)))
    for key in keys:
        if len(key) >= SHARED_RUN and key.isdigit() and (readings := number_as_dates(key)):
            dates = [*dates, DateMatch(0, 0, frozenset(readings))]
    return clues, dates


def _old_clues(text: str, edit: Edit, has_dates: bool) -> list[Hashable]:
    """Return the clues that would show some of the words that went."""
    keys = edit.old
    joined = "".join(keys)
    clues: list[Hashable] = [*keys, *edit.lost, joined, joined[:SHARED_RUN]]
    if len(keys) > 1:
        for pair in map(add, keys, [*keys[1:], keys[0]]):
            clues += pair, pair[:SHARED_RUN]
    for label in edit.labels:
        if canonical_type(label.type) == "NAME" and (
            name := keys_in(text[label.start : label.end])
        ):
            for first in name[:-1]:
                clues += logins(first, name[-1])
    old = text[edit.span[0] : edit.span[1]]
    whole = keys if edit.is_all_new else keys_in(old)
    if not old.isascii() or may_have_escapes(old) or not NUMBER_WORDS.isdisjoint(whole):
        words = words_in(text[slice(*edit.gone)])
        forms = [form for each in (*words, " ".join(words), old) for form in spellings(each)]
        clues += forms + [form[:SHARED_RUN] for form in forms]
        whole = in_digits(whole)
    if digits := list(filterfalse(str.isalpha, whole)):
        clues += runs_in("".join(digits))
        for key in digits:
            if len(key) > 4:
                clues += key[:4], key[:5], key[-4:], key[-5:]
        if has_dates and (edit.is_date or _may_be_date(edit)):
            for date in _dates(whole) or find_epochs(whole):
                clues += _date_clues(date.readings)
    return clues


def _is_telling(text: str, edit: Edit, clue: Hashable) -> bool:
    """Return whether a clue counts even in a surrogate for another identifier."""
    if not isinstance(clue, str):
        return True
    if edit.lost or (is_distinctive(clue) and clue not in GENERIC_WORDS):
        return True
    for label in edit.labels:
        words = telling_words(text, label.start, label.end, label.type)
        keys = [squash(text[start:end]) for start, end in words]
        is_word = clue in keys and (is_distinctive(clue) or (clue[1:] and may_be_name(label.type)))
        if is_word or clue == "".join(keys):
            return True
        if clue in map(add, keys, [*keys[1:], *keys[:1]]):
            return True
    return False


def _may_keep_own(text: str, edit: Edit, is_dated: bool) -> bool:
    """Return whether an edit may keep a part of its own old words that no clue shows."""
    old, new = edit.old, edit.new
    if not old or not new:
        return False
    if edit.kept:
        old, new = ([key for key in keys if key not in edit.kept] for keys in (old, new))
    joined, new_joined = "".join(old), "".join(new)
    pieces = list(filter(joined.__contains__, new))
    if len(pieces) == len(new):
        return True
    if is_dated and edit.is_date and edit.is_all_new:
        years = [key[2:] for key in old if len(key) == 4 and key.isdigit()] or old
        return any(len(key) > 2 and (key in pieces or key[2:] in years) for key in new)
    if len(joined) > 1 and joined in new_joined:
        return True
    if not (edit.is_date or joined.isalpha()) and shares_digits(old, new):
        return True
    if len(new[0]) > SHARED_RUN and all(map(looks_random, edit.words)):
        return bool(pieces)
    # One or two digits in another number are chance.
    if pieces and any(len(key) > 2 or not key.isdigit() for key in pieces):
        return True
    for key in filter(new_joined.__contains__, old):
        if len(key) > 2 or "19" + key in new or "20" + key in new:
            return True
    for keys in edit.old, edit.new:
        if not NUMBER_WORDS.isdisjoint(keys) and any(spelled_numbers(keys)):
            return True
    if not _PLAIN_WORDS.fullmatch(edit.put) and _may_be_fragment(text, edit, joined):
        return True
    if is_dated:
        return False
    if _may_be_date(edit) and ({*map(day_or_month, old)} & {*map(day_or_month, new)}) - {None}:
        return True
    return _may_be_similar(text[slice(*edit.gone)], edit, new_joined)


def _may_be_similar(gone: str, edit: Edit, new_joined: str) -> bool:
    """Return whether a new word may be made from an old one."""
    if gone.isascii() and edit.put.isascii():
        consonants = _without_vowels(new_joined)
        if not any(
            key[:2] in new_joined or _without_vowels(key) in consonants
            for key in edit.old
            if len(key) > 2 and key.isalpha()
        ):
            return False
    index = WordIndex(filterfalse(has_digit, words_in(gone)))
    return any(
        next(index.sources(word), None) for word in edit.words if fold(word) not in edit.kept
    )


def _without_vowels(key: str) -> bytes:
    return key.encode().translate(None, b"aeiou0123456789")


def _has_unclear_edges(text: str, edit: Edit) -> bool:
    """Return whether a word that stayed may be either of two equal ones, or a label cuts a word."""
    (start, end), (low, high) = edit.span, edit.gone
    if not edit.is_all_new:
        stayed = keys_in(text[start:low] + " " + text[high:end])
        if not set(stayed).isdisjoint(edit.old + edit.new):
            return True
    for label in edit.labels:
        for edge in label.start, label.end:
            if low < edge < high and text[edge - 1 : edge + 1].isalnum():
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


def _may_be_fragment(text: str, edit: Edit, joined: str) -> bool:
    """Return whether the new words may have an initial, or a piece of a word with filler."""
    initials = {key[0] for key in keys_in(text[edit.span[0] : edit.span[1]])}
    for word, key in zip(edit.words, edit.new, strict=True):
        if word.isalpha() and (len(key) <= 2 or word.isupper()) and initials.issuperset(key):
            return True
        if len(key) > 4 and without_filler(word, key) in joined:
            return True
    return False
