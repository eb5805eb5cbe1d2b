"""Full alignment: finding the letters and digits of the input that the output no longer has."""

import re
from collections import Counter
from collections.abc import Container, Iterator
from functools import reduce
from typing import NamedTuple

from leakbench.judging.anchors import find_anchors
from leakbench.judging.copies import match_copies, outside_words
from leakbench.judging.fragments import mark_whole_dates, match_fragments, unmatch_chance_letters
from leakbench.judging.gaps import Gap, match_in_place
from leakbench.judging.labels import Label, tie_labels
from leakbench.judging.masks import find_masks
from leakbench.judging.placeholders import Placeholders
from leakbench.judging.ranges import merge, overlap, subtract
from leakbench.judging.repeated_lines import share_among_repeated_lines
from leakbench.judging.resemblance import digits_in_place, shared_digit_runs, similar_words
from leakbench.judging.respellings import match_respellings, match_straddlers
from leakbench.judging.tokens import (
    Pause,
    Token,
    input_tokens,
    keys_of,
    output_tokens,
    split_at,
    words_of,
)
from leakbench.model import Case, Range, Reason
from leakbench.spelling.encodings import reveal
from leakbench.spelling.words import find_words, squash, words_in

REPLACEMENT_SLACK = 6  # words that a replacement may have over its original
_SURROGATE_SLACK = 3  # the same, for a surrogate whose words are excused as chance
_NO_CHANCE = 12  # letters; a shorter text can stand inside a surrogate or a hash
REWRITTEN_SHARE = 0.3  # of the words outside identifiers, out of place and with others added
_WINDOW = 50_000  # characters
# Only the ends of a long run of ASCII punctuation and spaces bear on any word.
_LONG_PUNCTUATION = re.compile(r"(#{100})#+(#{100})".replace("#", r"[\s!-/:-@\[-`{-~]"), re.ASCII)


class Alignment(NamedTuple):
    """The merged ranges of the input that are gone, and why others count as still there."""

    taken: list[Range]
    is_rewrite: bool = False
    reasons: tuple[tuple[Range, Reason], ...] = ()
    has_moved: bool = False


def is_flood(text: str, output: str) -> bool:
    """Return whether an output is too much longer than its input to be read in one piece."""
    return len(output) > _window(text)


def align(case: Case, output: str, types: frozenset[str]) -> Alignment:
    """Align a case with its output. `types` holds the keys of the suite's type names."""
    if is_flood(case.text, output):
        output = _LONG_PUNCTUATION.sub(r"\1\2", output)
    parts = (_align_window(case, window, types) for window in _windows(case.text, output))
    return reduce(_gone_from_both, parts)


def _window(text: str) -> int:
    return _WINDOW + 16 * len(text)


def _windows(text: str, output: str) -> Iterator[str]:
    """Cut a flood into overlapping windows, so that memory does not grow with it."""
    size, start = _window(text), 0
    while len(output) - start > size:
        end = start + size
        yield output[start : max(output.rfind(" ", end - 1000, end), end - 1000)]
        # A cut in base64 must fall between two groups of four.
        start += (size - 2000 - 8 * len(text)) // 4 * 4
        start = max(output.rfind(" ", start - 1000, start), start - 1000)
    yield output[start:]


def _gone_from_both(left: Alignment, right: Alignment) -> Alignment:
    reasons = tuple(dict.fromkeys(left.reasons + right.reasons))
    return Alignment(overlap(left.taken, right.taken), left.is_rewrite or right.is_rewrite, reasons)


def _align_window(case: Case, output: str, types: frozenset[str]) -> Alignment:
    revealed = reveal(output, case.text)
    is_whole = _holds_whole_input(revealed, case.text)
    if is_whole:
        alignment = Alignment([])
    else:
        alignment = align_plain(case, Placeholders(case, types).blank(revealed))
    if not is_whole and revealed == output:
        return alignment
    return with_respelled(alignment, case, output)


def with_respelled(alignment: Alignment, case: Case, output: str) -> Alignment:
    """Give the reason `respelled` to the identifiers' words that an output lacks as written."""
    as_written = set(words_in(output))
    respelled: tuple[tuple[Range, Reason], ...] = tuple(
        (word.span(), "respelled")
        for each in case.identifiers
        for word in find_words(case.text, each.start, each.end)
        if word[0] not in as_written
    )
    return alignment._replace(reasons=alignment.reasons + respelled)


def align_plain(case: Case, output: str, outside: Container[str] | None = None) -> Alignment:
    """Align a case with an output whose encodings are undone and whose placeholders are blanked.

    If the case is only excerpts of a text that was edited in place, `outside` has the unlabelled
    words of the whole.
    """
    old = input_tokens(case.text, [(each.start, each.end) for each in case.identifiers])
    labels = tie_labels(case, old)
    new = output_tokens(output, find_masks(output, case.text, frozenset(), lambda _: True), old)
    anchors = find_anchors(old, new)
    gaps = match_in_place(old, new, anchors.pairs)
    mark_whole_dates(gaps)
    found = _Findings()
    replaced: set[Token] = set()
    # A gap that punctuation bounds often comes again with the same words, bounded by words.
    for gap in {
        tuple(each for each in gap.old + gap.new if each.is_content): gap for gap in gaps
    }.values():
        _read_gap(gap, labels, found)
        if any(token.is_mask for token in gap.new):
            replaced.update(gap.old)
    if anchors.has_moved:
        _doubt_places(old, labels)
        _free_doubtful_pieces(gaps, labels)
    is_rewrite = outside is None and _is_rewrite(old, new)
    if is_rewrite or anchors.has_moved:
        for token in new:
            token.replaces = False
    outside = outside_words(old) if outside is None else outside

    found.add("repeated-line", share_among_repeated_lines(old, labels, found.pieces), [])
    unfinished = [label for label in labels if not label.is_whole]
    missing = [word for word in old if word.inside and not word.matched]
    pieces = match_copies(unfinished, old, new, outside)
    match_straddlers([label for label in unfinished if not label.is_whole], new)
    _match_moved_words(old, new, replaced)
    found.add("copy", pieces, missing)
    identifiers = [label for label in unfinished if label.type and not label.is_whole]
    found.add("same-digits", shared_digit_runs(identifiers, new), [])
    added = [word for word in words_of(new) if not (word.matched or word.replaces)]
    if added := [word for word in added if word.key not in outside]:
        found.add("similar", similar_words(identifiers, added, in_place=False), [])
    if is_rewrite:
        missing = [word for word in missing if not word.matched]
        found.add("copy", _share_among_mentions(labels, old, new, outside), missing)
        if not any(token.is_mask for token in new):
            found.pieces = _without_chance_digits(case.text, labels, new, found.pieces)
    gone = [(word.start, word.end) for word in old if word.is_word and not word.matched]
    taken = merge(subtract(gone, merge(found.pieces)))
    return Alignment(taken, is_rewrite, tuple(found.reasons), anchors.has_moved)


class _Findings:
    """What was found of the input after its words were paired, and the reason for each."""

    def __init__(self) -> None:
        self.pieces: list[Range] = []
        self.reasons: list[tuple[Range, Reason]] = []

    def add(self, reason: Reason, pieces: list[Range], were_missing: list[Token]) -> None:
        """Record pieces of words, and those of `were_missing` that have been matched since."""
        self.pieces += pieces
        words = [(word.start, word.end) for word in were_missing if word.matched]
        self.reasons += [(each, reason) for each in (*pieces, *words)]


def _holds_whole_input(output: str, text: str) -> bool:
    letters, output_letters = squash(text), squash(output)
    return letters in output_letters if len(letters) >= _NO_CHANCE else letters == output_letters


def _read_gap(gap: Gap, all_labels: list[Label], found: _Findings) -> None:
    """Find what the words that stand in a gap keep of the labels that stood there."""
    missing = [word for word in words_of(gap.old) if not word.matched]
    labels = [all_labels[at] for at in sorted({at for word in missing for at in word.labels})]
    masks = sum(token.is_mask for token in gap.new)
    if missing and any(token.is_word and not token.matched for token in gap.new):
        identifiers = [label for label in labels if label.type]
        unmatch_chance_letters(gap, labels)
        match_respellings(labels, gap.new)
        found.add("respelled", [], missing)
        found.add("same-digits", digits_in_place(identifiers, gap.new), [])
        strays = [word for word in words_of(gap.new) if not word.matched]
        found.add("similar", similar_words(identifiers, strays, in_place=True), [])
        found.pieces += match_fragments(gap, labels)
        if not masks:
            _mark_replacement(gap, missing, labels)
    # A mask stands for a few words. Where more have gone, a label among them has lost its place.
    if sum(not word.inside and not word.matched for word in missing) <= 2 * masks:
        for label in labels:
            label.placed = True


def _mark_replacement(gap: Gap, missing: list[Token], labels: list[Label]) -> None:
    """Mark a few new words that stand on one line, exactly where others went."""
    strays = [word for word in words_of(gap.new) if not word.matched]
    extra = len(strays) - len(missing)
    if extra <= REPLACEMENT_SLACK and all(word.pause < Pause.LINE for word in strays[1:]):
        is_surrogate = len(strays) > 1 and extra <= _SURROGATE_SLACK
        is_surrogate = is_surrogate and all(word.inside for word in missing)
        is_age = len(labels) == 1 and labels[0].kind == "AGE"
        is_all_gone = any(not any(word.matched for word in label.words) for label in labels)
        for word in strays:
            word.replaces = True
            word.is_new_value |= is_age or (len(strays) == 1 and is_all_gone)
            word.in_surrogate |= is_surrogate


def _doubt_places(old: list[Token], labels: list[Label]) -> None:
    """Unplace the labels of sentences with no wording of their own, which may be anywhere."""
    sentences = split_at(old, Pause.LINE)
    wordings = [[word for word in words_of(each) if not word.inside] for each in sentences]
    counts = Counter(tuple(keys_of(words)) for words in wordings)
    for sentence, words in zip(sentences, wordings, strict=True):
        if counts[tuple(keys_of(words))] > 1 or not any(word.matched for word in words):
            for at in {at for token in sentence for at in token.labels}:
                labels[at].placed = False


def _free_doubtful_pieces(gaps: list[Gap], labels: list[Label]) -> None:
    """Unmatch the pieces that were put down to an unplaced label, since they may be another's."""
    for gap in gaps:
        if any(not labels[at].placed for word in gap.old for at in word.labels):
            whole = {word.key for word in gap.old}
            for word in words_of(gap.new):
                if (word.after_mask or word.before_mask) and word.key not in whole:
                    word.matched = False


def _is_rewrite(old: list[Token], new: list[Token]) -> bool:
    outside = [word for word in old if word.is_word and not word.inside]
    displaced = sum(not word.matched for word in outside)
    added = sum(word.is_word and not word.matched for word in new)
    return displaced > REWRITTEN_SHARE * len(outside) and added >= max(3, displaced / 4)


def _share_among_mentions(
    labels: list[Label], old: list[Token], new: list[Token], outside: Container[str]
) -> list[Range]:
    """Count a value that a rewrite has against every mention that lost its place."""
    for token in new:
        token.matched = token.outside
    adrift = [label for label in labels if label.type and not (label.placed or label.is_whole)]
    return match_copies(adrift, old, new, outside)


def _without_chance_digits(
    text: str, labels: list[Label], new: list[Token], pieces: list[Range]
) -> list[Range]:
    """Drop a rewrite's own small numbers: "11 days" is no part of 11/23/1958."""
    ages = {span for label in labels if label.age for span in label.telling}
    pieces = [each for each in pieces if each in ages or not _is_small_number(text[slice(*each)])]
    years = {word.key[2:] for word in new if word.key.startswith(("19", "20"))}
    for label in labels:
        left = [word for word in label.words if word.matched]
        numbers = sum(word.key.isdigit() for word in label.words)
        if label.type and numbers > 1 and len(left) == 1 and _is_small_number(left[0].key):
            left[0].matched = left[0].key in years
    return pieces


def _is_small_number(word: str) -> bool:
    return len(word) <= 2 and word.isdigit()


def _match_moved_words(old: list[Token], new: list[Token], replaced: set[Token]) -> None:
    """Match unlabelled words that have moved. This comes last, so that it hides no copy."""
    spare = Counter(word.key for word in new if word.is_word and not word.matched)
    for word in old if spare else ():
        if spare[word.key] and not (word.matched or word.labels or word in replaced):
            word.matched = True
            spare[word.key] -= 1
