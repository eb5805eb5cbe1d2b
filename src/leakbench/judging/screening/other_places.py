"""Whether an edit may show the words that another replaces."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import chain
from operator import add

from leakbench.judging.edits import Edit
from leakbench.judging.resemblance import LOGIN_STEM
from leakbench.judging.residue import GENERIC_WORDS, may_be_name, telling_words
from leakbench.judging.screening.clues import NUMBER, shows
from leakbench.judging.screening.dates import Dates, dates_in
from leakbench.spelling.dates import UNKNOWN, number_as_dates
from leakbench.spelling.numbers import LONGEST_SPELLED, foreign_numbers, in_digits
from leakbench.spelling.search import Substrings
from leakbench.spelling.similarity import WordIndex
from leakbench.spelling.words import has_digit, is_distinctive, squash, words_in


def copied(text: str, edits: Sequence[Edit], clues: list[list[str]], shown: list[str]) -> set[int]:
    """Return the edits of which another may have a copy, and those others."""
    substrings = Substrings(shown)
    hits = substrings.among({*chain.from_iterable(clues)})
    found: set[int] = set()
    telling: set[str] = set()
    holders: dict[str, list[int]] = {}
    for at, own in enumerate(clues):
        for clue in hits.intersection(own):
            is_slight = len(clue) < 2 + clue.isdigit() and len(edits[at].old) > 1
            if is_slight and not edits[at].has_age:
                continue
            if clue not in holders:
                holders[clue] = [e for e in substrings.holders(clue) if shows(edits[e], clue)]
            others = holders[clue]
            if others and others != [at] and _is_telling(text, edits[at], clue):
                found.add(at)
                telling.add(clue)
    return found.union(*[holders[clue] for clue in telling])


def shown_in_added_text(edits: Sequence[Edit], loose: list[int], old_dates: Dates) -> set[int]:
    """Return the edits whose words may be added text, and the edits that those may tell of.

    In added text even a short word, a piece or a part of a date counts.
    """
    owners: dict[Hashable, list[int]] = defaultdict(list)
    for at, edit in enumerate(edits):
        keys = in_digits(edit.went)
        digits = "".join(NUMBER.findall("".join(keys)))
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
        numbers = NUMBER.findall(" ".join(keys))
        shown = [
            *keys,
            *map(add, keys, keys[1:]),
            *dates_in(keys),
            *foreign_numbers(words * has_ages),
        ]
        shown += [part for each in numbers for part in (each, each[:4], each[-4:], each[2:])]
        shown += chain(*map(number_as_dates, numbers))
        if related := [other for clue in set(shown) if clue for other in owners.get(clue, ())]:
            found.update([at, *related])
    return found | _similar_to_added_text(edits, loose)


def _is_telling(text: str, edit: Edit, clue: str) -> bool:
    """Return whether a clue counts even in a surrogate for another identifier."""
    if is_distinctive(clue) and clue not in GENERIC_WORDS:
        return True
    if clue.isdigit() and edit.has_age:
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


def _similar_to_added_text(edits: Sequence[Edit], loose: list[int]) -> set[int]:
    """Return the loose edits with a word that is made from an old one, and that word's edits."""
    owners = defaultdict(list)
    for at, edit in enumerate(edits):
        for word in words_in(edit.gone) if edit.labels else ():
            for stem in LOGIN_STEM.findall(word) if has_digit(word) else [word]:
                owners[stem].append(at)
    index, found = WordIndex(owners), set()
    for at in loose:
        for source in chain.from_iterable(map(index.sources, words_in(edits[at].put))):
            found.update([at, *owners[source]])
    return found
