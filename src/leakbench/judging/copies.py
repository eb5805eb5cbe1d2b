"""Finding what the output has of a label away from its place."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Sequence
from itertools import pairwise
from typing import NamedTuple

from leakbench.judging.labels import Label, ranges_spelling
from leakbench.judging.matches import (
    Excerpt,
    Index,
    Match,
    is_regrouped,
    mark,
    runs_of,
)
from leakbench.judging.quotations import Quotations
from leakbench.judging.tokens import Pause, Token, joined, split_at, words_of
from leakbench.model import Range
from leakbench.spelling.dates import SERIAL_DIGITS
from leakbench.spelling.similarity import SHARED_RUN
from leakbench.spelling.words import (
    FUNCTION_WORDS,
    WORD_LISTS,
    folded_set,
    has_digit,
    is_distinctive,
)

_COMMON_WORDS = FUNCTION_WORDS | folded_set(WORD_LISTS["web_words"])
_LAST_DIGITS = 4  # "the card ending 6467"


def match_copies(
    labels: Sequence[Label], old: list[Token], new: list[Token], outside: Container[str]
) -> list[Range]:
    """Mark what the output that no input accounts for has of these labels, anywhere.

    `outside` is as `outside_words` gives it. Returns the ranges of words that the output has only
    pieces of.
    """
    runs = runs_of(new, lambda token: token.matched)
    if not runs or not labels:
        return []
    _Copies(labels, old, new, outside).match(runs)
    if any(token.is_mask for token in new):
        _match_words_beside_masks(labels, new)
    unexplained = [word for run in runs for word in run]
    return _pieces(labels, unexplained) + _dotted_initials(labels, unexplained, outside)


def outside_words(old: list[Token]) -> set[str]:
    """Return the words outside identifiers, and each pair of neighbours among them joined."""
    words = words_of(old)
    pairs = (a.key + b.key for a, b in pairwise(words) if not a.inside and not b.inside)
    return {*(word.key for word in words if not word.inside), *pairs}


class _Use(NamedTuple):
    """How a word stands in the output."""

    in_legend: bool
    in_surrogate: bool
    replaces: bool
    is_new_value: bool
    is_quoted: bool
    is_mentioned: bool
    is_everyday: bool


class _Copies:
    def __init__(
        self, labels: Sequence[Label], old: list[Token], new: list[Token], outside: Container[str]
    ) -> None:
        self.labels, self.outside = labels, outside
        self.index = Index(labels)
        self.quotations = Quotations(new, outside, len(labels))
        self.in_legend = _beside_spare_masks(new)
        self._add_contexts(words_of(old))

    def _add_contexts(self, words: list[Token]) -> None:
        """Index each word by its neighbour: beside that, even a short word is a copy."""
        label_of = {
            part[0]: label
            for label in self.labels
            for part in label.telling_parts
            if label.type and len(part) == 1
        }
        self.contexts: dict[tuple[str, str], list[Token]] = defaultdict(list)
        for left, right in pairwise(words):
            word = left if left.inside else right
            if left.inside != right.inside and word in label_of:
                self.contexts[left.key, right.key].append(word)

    def match(self, runs: list[list[Token]]) -> None:
        judged = set()
        for match in self.index.matches(runs):
            use = self._use(match)
            kind = match.kind, use
            if kind not in judged:
                judged.add(kind)
                for excerpt in match.excerpts:
                    if self._is_copy(excerpt, match, use):
                        mark(excerpt.words)
        for run in runs:
            for left, right in pairwise(run):
                words = self.contexts.pop((left.key, right.key), None)
                if words and left.key + right.key not in self.outside:
                    mark(words)

    def _use(self, match: Match) -> _Use:
        word, quotations = match.seen[0], self.quotations
        is_alone = len(match.seen) == 1 and word.start < word.end
        return _Use(
            word in self.in_legend,
            word.in_surrogate,
            word.replaces,
            word.is_new_value,
            is_alone and quotations.is_quoted(word),
            # A number in words has no place in the text, and is seldom a count.
            quotations.is_mentioned(word) if is_alone else len(word.key) > 1 and not word.replaces,
            is_alone and quotations.is_everyday_use(word, match.excerpts[0].words[0]),
        )

    def _is_copy(self, excerpt: Excerpt, match: Match, use: _Use) -> bool:
        label, key, seen = excerpt.label, joined(excerpt.words), match.seen[0]
        is_lone = len(excerpt.words) == 1
        if label.age and use.is_new_value and excerpt.is_whole:  # it has changed places
            return True
        if (label.is_date and seen.key[2:] == key) or seen.key == label.age:
            key = seen.key  # a year in full, or an age without its unit
        # Another value's surrogate shares a part of a date, or two short numbers, by chance.
        if use.replaces and not excerpt.is_date:
            if label.is_date and (match.in_other_date or seen.in_date or not excerpt.is_whole):
                return False
            if not (is_lone or excerpt.is_whole or len(key) >= SHARED_RUN) and has_digit(key):
                return False
        if excerpt.is_date and len(match.seen) == 1 and len(seen.key) == SERIAL_DIGITS:
            return False  # away from the date's place, it is a postcode or a count
        if excerpt.is_date or (excerpt.is_whole and len(match.seen) > 1 and not is_lone):
            return True
        is_listed = excerpt.is_whole and is_lone and not use.replaces  # DATE,May,15,17
        is_other_date = match.in_other_date and label.is_date and not is_listed
        if is_other_date or is_regrouped(excerpt, match):
            return False
        # Made-up addresses share their "Lake" and "North". A person's name is never excused so.
        if is_lone and use.in_surrogate and not (excerpt.is_whole or label.is_name):
            return False
        if is_lone and use.is_everyday and label.placed:
            return False
        is_common = key in _COMMON_WORDS or (label.type is not None and key in self.outside)
        # A lone month is chance, and so is a year in another value's place.
        is_stray = is_lone and label.placed and label.is_date
        is_stray = is_stray and not (key.isdigit() and use.is_mentioned)
        if is_distinctive(key) and not is_common and not is_stray:
            return True
        # A short or common word counts where nothing else explains it.
        if is_common and seen.text != excerpt.words[0].text and not use.is_quoted:
            return False
        if excerpt.is_whole and (use.in_legend or not label.placed):
            return True
        if label.type and len(key) > 2 and key.isdigit() and use.is_mentioned and not is_common:
            return True  # a house number or an area code
        if label.type is None or not (excerpt.is_whole or (label.is_name and key.isalpha())):
            return False
        is_word = len(key) > 1 and not is_common
        if label.is_name and is_word and key.isalpha() and not seen.text.islower():
            return True
        if excerpt.is_whole:
            return use.is_quoted or use.is_mentioned
        return len(key) > 1 and use.is_quoted and (is_word or seen.text.istitle())


def _match_words_beside_masks(labels: Sequence[Label], new: list[Token]) -> None:
    """Match what a mask left of a label, however short: `[DATE]-27`.

    It counts if the label's place is unknown, or if it stands in a sentence of the input, which
    may then have changed places with its like. Three digits count anywhere.
    """
    identifiers = [label for label in labels if label.type]
    known = {word.key for label in identifiers for word in label.words}
    anywhere: set[tuple[str, bool]] = set()
    in_old_sentence: set[tuple[str, bool]] = set()
    for sentence in split_at(new, Pause.LINE):
        beside = {
            (word.key, word is left)
            for left, right in pairwise(token for token in sentence if token.is_content)
            for word in (left, right)
            if left.is_mask != right.is_mask and word.is_word and not word.matched
        }
        anywhere |= beside
        in_old_sentence.update(each for each in beside if len(each[0]) > 2 and each[0].isdigit())
        words = words_of(sentence)
        if any(word.matched for word in words) and all(
            word.matched or word.key in known for word in words
        ):
            in_old_sentence |= beside
    for label in identifiers:
        beside = in_old_sentence if label.placed else anywhere
        mark(word for word in label.words[:-1] if (word.key, True) in beside)
        mark(word for word in label.words[1:] if (word.key, False) in beside)


def _pieces(labels: Sequence[Label], unexplained: list[Token]) -> list[Range]:
    """Return what masks left of words, where no label in that place has such a word."""
    pieces = {(e.key, e.before_mask) for e in unexplained if e.before_mask != e.after_mask}
    pieces.update(
        (digits, word.before_mask)
        for word in unexplained
        if len(digits := word.key.lstrip("x")) >= _LAST_DIGITS
        if digits.isdigit() and not word.in_date
    )
    lengths = sorted({len(key) for key, _ in pieces})
    ranges = []
    # Labels that have lost their place come first, and the others answer for what is left.
    for placed in (False, True) if pieces else ():
        owners = (label for label in labels if label.type and label.placed == placed)
        used = set()
        for words in (each for label in owners for each in _missing_words(label)):
            key = joined(words)
            for length in lengths[: bisect_left(lengths, len(key))]:
                for start in (0, len(key) - length) if len(words) == 1 else (len(key) - length,):
                    piece = key[start : start + length], start == 0
                    if piece in pieces and (len(words) == 1 or length >= _LAST_DIGITS):
                        ranges += ranges_spelling(words, start, start + length)
                        used.add(piece)
        pieces -= used
    return ranges


def _missing_words(label: Label) -> list[list[Token]]:
    """Return each missing word, and a number whose last digits span groups as a whole."""
    missing = [word for word in label.words if not word.matched]
    is_grouped = len(missing) > 1 and len(missing[-1].key) < _LAST_DIGITS and not label.is_date
    return [[word] for word in missing] + [missing] * is_grouped


def _dotted_initials(
    labels: Sequence[Label], unexplained: list[Token], outside: Container[str]
) -> list[Range]:
    """Return the first letters of the names that added text shortens to "K.H."."""
    shown = {
        left.key + right.key
        for left, right in pairwise(unexplained)
        if left.before_stop and right.start - left.start <= 3 and not right.replaces
        if len(left.key + right.key) == 2 and (left.text + right.text).isupper()
    }
    ranges = []
    for label in labels if shown else ():
        first, last = label.telling_parts[0][0], label.telling_parts[-1][0]
        letters = first.key[0] + last.key[0]
        if label.is_name and first is not last and letters in shown and letters not in outside:
            ranges += ranges_spelling([first], 0, 1) + ranges_spelling([last], 0, 1)
    return ranges


def _beside_spare_masks(new: list[Token]) -> set[Token]:
    """Return words paired with a mask by a sign, as in `[AGE_1] = 93`."""
    beside = set()
    last = None
    has_sign = False
    for token in new:
        if token.pause >= Pause.LINE:
            last = None
        if not token.is_content:
            has_sign = has_sign or token.text in "=:>→|,("
            continue
        if last is not None and has_sign and last.is_mask != token.is_mask:
            beside.add(token if last.is_mask else last)
        last, has_sign = token, False
    return beside
