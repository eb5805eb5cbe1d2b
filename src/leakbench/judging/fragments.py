"""Finding less than a word, left in place: pieces and initials."""

import re
from collections.abc import Sequence
from itertools import accumulate, pairwise

from leakbench.judging.gaps import Gap
from leakbench.judging.kept_dates import kept_date_parts, match_date_words
from leakbench.judging.labels import Label, ranges_spelling
from leakbench.judging.tokens import Token, keys_of, words_of
from leakbench.model import Range
from leakbench.spelling.dates import find_dates
from leakbench.spelling.words import FUNCTION_WORDS, HONORIFICS, fold, has_digit, is_unspaced_letter

# A piece this long is no chance, whatever stands beside it.
_LONG_DIGITS, _LONG_LETTERS = 4, 5
# A mask of zeros, or letters that lead a number's last digits: 000000006467, x6467.
_FILLER = re.compile(r"^(.)\1{3,}|(.)\2{3,}$|^[a-z]+(?=[0-9]{4,}$)|^x(?=[0-9]+$)")
_BARE_TAG = re.compile(r"^[A-Z]{4,}(?=[a-z])|(?<=[a-z])[A-Z]{4,}$")  # REDACTEDill
_MOST_COMPARISONS = 50  # for each word of a place; beyond that it is a rewrite, not a place


def match_fragments(gap: Gap, labels: Sequence[Label]) -> list[Range]:
    """Return the ranges of a gap's missing words that its unexplained words are pieces of."""
    missing = [word for word in words_of(gap.old) if not word.matched]
    strays = [word for word in words_of(gap.new) if not word.matched]
    if len(missing) * len(strays) > _MOST_COMPARISONS * (len(missing) + len(strays)):
        return []
    identifiers = [label for label in labels if label.type and not label.is_whole]
    dates = [label for label in identifiers if label.is_date]
    match_date_words(strays, dates)
    _match_articles(gap.new, missing)
    pieces = _Pieces(gap, missing).find(identifiers)
    return pieces + _initials(strays, identifiers) + kept_date_parts(words_of(gap.new), dates)


def without_filler(word: str, key: str) -> str:
    """Return a word's key without the filler or bare tag that stands for the rest of a value."""
    bare = _BARE_TAG.sub("", word)
    return _FILLER.sub("", key if bare == word else fold(bare)) or key


def mark_whole_dates(gaps: Sequence[Gap]) -> None:
    """Mark the words of full dates, in all gaps at once, since a comma can cut a date in two."""
    for gap in gaps:
        words = words_of(gap.new)
        for date in find_dates(keys_of(words)):
            for word in words[date.start : date.end]:
                word.in_date = True


def unmatch_chance_letters(gap: Gap, labels: Sequence[Label]) -> None:
    """Unmatch short runs of Thai or kana letters, which pair with a surrogate's by chance."""
    if not any(not word.matched and is_unspaced_letter(word.text) for word in gap.new):
        return
    if any(token.is_mask for token in gap.new):
        return
    for part in (part for label in labels if label.type for part in label.parts):
        if all(letter.matched for letter in part):
            continue
        run: list[Token] = []
        for letter in [*part, None]:
            if letter is not None and letter.matched:
                run.append(letter)
                continue
            for chance in run if len(run) < _LONG_DIGITS else ():
                chance.matched = False
            run = []


class _Pieces:
    """The missing words of a gap, joined, in which the unexplained ones are sought."""

    def __init__(self, gap: Gap, missing: list[Token]) -> None:
        self.missing = [word for word in missing if not word.matched]
        self.content = [
            token for token in gap.new if token.is_mask or (token.is_word and not token.matched)
        ]
        self.keys = {word: self._without_glued_neighbours(word) for word in words_of(self.content)}
        self.missing = [word for word in self.missing if not word.matched]
        self.joined = "".join(keys_of(self.missing))
        for word, key in self.keys.items():
            if key not in self.joined:
                self.keys[word] = without_filler(word.text, key)
        self.edges = {0, *accumulate(len(word.key) for word in self.missing)}
        self.has_mask = any(token.is_mask for token in self.content)
        self.surrogates = [
            key for word, key in self.keys.items() if key not in self.joined and not _is_idle(word)
        ]
        self.found: dict[int, int] = {}  # the start and end of each piece

    def find(self, labels: Sequence[Label]) -> list[Range]:
        self._continue_edges()
        last_mask = max((at for at, token in enumerate(self.content) if token.is_mask), default=-1)
        for at, word in enumerate(self.content):
            if word.is_word and not word.matched and self.keys[word] in self.joined:
                # What follows the last mask is more likely the end of a value than its start.
                from_end = word.after_mask or 0 <= last_mask < at
                owners = [[each for each in label.words if not each.matched] for label in labels]
                if not [words for words in owners if self._seek(word, words, from_end)]:
                    self._seek(word, self.missing, from_end)
        return list(self.found.items())

    def _without_glued_neighbours(self, word: Token) -> str:
        """Peel off text that ran into an identifier in the input: the `back` of `back312-555`."""
        key = word.key
        for left, right in zip(self.missing, self.missing[1:], strict=False):
            if left.end != right.start or left.inside == right.inside:
                continue
            if right.inside and not left.matched and key.startswith(left.key):
                left.matched, key = True, key[len(left.key) :]
            elif left.inside and not right.matched and key.endswith(right.key):
                right.matched, key = True, key[: -len(right.key)]
        word.matched = not key
        return key

    def _continue_edges(self) -> None:
        """Take the pieces that carry straight on from the text on either side."""
        start, end = 0, len(self.joined)
        for word in self.content:
            key = self.keys.get(word)
            if key is None or not self.joined.startswith(key, start):
                break
            if not self._take(word, self.missing, start, self.edges):
                break
            start += len(key)
        for word in reversed(self.content):
            key = self.keys.get(word)
            if key is None or word.matched or not self.joined.endswith(key, start, end):
                break
            if not self._take(word, self.missing, end - len(key), self.edges):
                break
            end -= len(key)

    def _seek(self, word: Token, words: list[Token], from_end: bool) -> bool:
        key, joined = self.keys[word], "".join(keys_of(words))
        if key not in joined:
            return False
        edges = {0, *accumulate(len(each.key) for each in words)}
        heads = [at for at in sorted(edges) if joined.startswith(key, at)]
        tails = [at - len(key) for at in sorted(edges) if joined.endswith(key, 0, at)]
        options = tails[::-1] + heads[::-1] if from_end else heads + tails
        fresh = [at for at in options if ranges_spelling(words, at, at + 1)[0][0] not in self.found]
        return self._take(word, words, (fresh or options or [joined.index(key)])[0], edges)

    def _take(self, word: Token, words: list[Token], start: int, edges: set[int]) -> bool:
        """Record a piece, unless it may be chance."""
        key = self.keys[word]
        end = start + len(key)
        is_long = len(key) >= (_LONG_DIGITS if key.isdigit() else _LONG_LETTERS)
        is_cut = word.after_mask or word.before_mask
        is_whole = start in edges and end in edges and (len(key) > 2 or key != word.key)
        # Words beside a few digits, as in "ending in 461", are no surrogate for a number.
        is_code = len(key) > 2 and has_digit(key)
        is_left_over = (
            not any(has_digit(each) or not is_code for each in self.surrogates)
            and (self.has_mask or start in edges or end in edges)
            and (not _is_idle(word) or not words[0].inside)
        )
        if is_cut or ((is_long or is_whole or is_left_over) and not word.in_date):
            for low, high in ranges_spelling(words, start, end):
                self.found[low] = max(high, self.found.get(low, 0))
            word.matched = True
            return True
        return False


def _is_idle(word: Token) -> bool:
    return word.key in HONORIFICS or word.text in FUNCTION_WORDS


def _match_articles(new: list[Token], missing: list[Token]) -> None:
    """Account for the article of "A nurse" or "a clinic". In "A rang twice" it is an initial."""
    lost_article = any(word.key in FUNCTION_WORDS and not word.inside for word in missing)
    for word in new:
        if word.key in FUNCTION_WORDS and word.before_lower_case and not word.after_mask:
            word.matched |= not (word.text.isupper() and word is new[-1] and not lost_article)


def _initials(strays: list[Token], labels: Sequence[Label]) -> list[Range]:
    """Return initials that stand beside other text: "HV", "Patient H.V.", "H. Smith"."""
    strays = [word for word in strays if not word.matched and not _is_idle(word)]
    shown = {word.key for word in strays if word.text.isupper()}
    shown.update(left.key + right.key for left, right in pairwise(strays))
    ranges = []
    for label in labels:
        words = [part[0] for part in label.telling_parts if part[0].key[0].isalpha()]
        letters = "".join(word.key[0] for word in words)
        forms = {letters, letters[::-1], letters[:1] + letters[-1:]} if len(letters) > 1 else set()
        for word in words:
            if forms & shown or (label.is_name and _has_initial(strays, word)):
                ranges += ranges_spelling([word], 0, 1)
        for stray in strays:
            stray.matched |= stray.key in forms
    return ranges


def _has_initial(strays: list[Token], word: Token) -> bool:
    return any(stray.before_stop and stray.key == word.key[0] for stray in strays)
