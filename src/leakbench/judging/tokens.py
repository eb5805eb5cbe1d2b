"""The input and the output as words, punctuation and masks."""

import re
from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import pairwise

import regex
from msgspec import Struct

from leakbench.judging.masks import MASK_CHARACTERS
from leakbench.model import Range
from leakbench.spelling.numbers import NUMBER_WORDS, as_digits, spelled_numbers
from leakbench.spelling.words import HONORIFICS, WORD_PATTERN, fold

_TOKEN = regex.compile(rf"({WORD_PATTERN})|[^\s\p{{Cf}}\p{{M}}]|\n", regex.V1)
_ASCII_TOKEN = re.compile(r"[A-Za-z0-9]+|[^ \t\r\f\v]")
_SENTENCE_ENDS = frozenset(".!?।؟")
_UNSPACED_SENTENCE_ENDS = frozenset("。！？")
_CLOSERS = frozenset("\"'”’)],")
_BEFORE_PIECE = frozenset(MASK_CHARACTERS + "]>}⟧】")
_AFTER_PIECE = frozenset(MASK_CHARACTERS + "[<{⟦【")


class Pause(IntEnum):
    """How strongly a token is cut off from the one before. Text moves at the stronger cuts."""

    NONE = 0
    COLON = 1
    LINE = 2
    SENTENCE = 3
    SENTENCE_AND_LINE = 4
    PARAGRAPH = 5


class Token(Struct, eq=False, gc=False):
    """A word, a punctuation mark or a mask.

    `matched` says of an input token that the output still has it, and of an output token that the
    input accounts for it.
    """

    text: str
    key: str
    start: int
    end: int
    is_word: bool
    is_mask: bool = False
    pause: int = Pause.NONE
    matched: bool = False
    # Input only.
    inside: bool = False  # in an identifier
    labels: tuple[int, ...] = ()
    # Output only.
    after_mask: bool = False
    before_mask: bool = False
    before_stop: bool = False
    before_slash: bool = False
    before_lower_case: bool = False  # a space and a word in lower case follow
    in_date: bool = False  # part of a whole date
    replaces: bool = False  # one of a few new words, exactly where some went
    is_new_value: bool = False  # the one word for a whole identifier, or any in an age's place
    in_surrogate: bool = False  # one of several that replace identifiers alone
    outside: bool = False  # accounted for by text that has no label

    @property
    def is_content(self) -> bool:
        return self.is_word or self.is_mask


def input_tokens(text: str, identifiers: Sequence[Range]) -> list[Token]:
    """Return the input's tokens. A word that runs over the edge of an identifier is cut there."""
    edges = sorted({0, len(text), *(edge for each in identifiers for edge in each)})
    depth = dict.fromkeys(edges, 0)
    for start, end in identifiers:
        depth[start] += 1
        depth[end] -= 1
    tokens: list[Token] = []
    open_labels = 0
    for start, end in pairwise(edges):
        open_labels += depth[start]
        stretch = _tokenise(text, start, end)
        if open_labels:
            for token in stretch:
                token.inside = True
        tokens += stretch
    _mark_pauses(tokens)
    return tokens


def output_tokens(output: str, masks: Iterable[Range], original: Sequence[Token]) -> list[Token]:
    known = {token.key for token in original}
    tokens: list[Token] = []
    at = 0
    for start, end in masks:
        if output[start] in "Xx" and word_around(output, start, end) in known:
            continue
        tokens += _tokenise(output, at, start)
        tokens.append(Token(output[start:end], "", start, end, is_word=False, is_mask=True))
        at = end
    tokens += _tokenise(output, at, len(output))
    _mark_pauses(tokens)
    for left, right in pairwise(tokens):
        if left.end == right.start:
            is_cut = left.is_mask or left.text in _BEFORE_PIECE
            right.after_mask = is_cut and left.text != "#"  # "#3" is a number, not a piece
            left.before_mask = right.is_mask or right.text in _AFTER_PIECE
            left.before_stop, left.before_slash = right.text == ".", right.text == "/"
        else:
            left.before_lower_case = right.text.islower()
    return _with_digits(tokens, original)


def words_of(tokens: Iterable[Token]) -> list[Token]:
    return [token for token in tokens if token.is_word]


def keys_of(tokens: Iterable[Token]) -> list[str]:
    return [token.key for token in tokens]


def joined(words: Iterable[Token]) -> str:
    return "".join([word.key for word in words])


def split_at(tokens: Iterable[Token], weakest: Pause) -> list[list[Token]]:
    """Cut tokens into phrases or sentences, at each pause of at least this strength."""
    stretches: list[list[Token]] = []
    for token in tokens:
        if token.pause >= weakest or not stretches:
            stretches.append([])
        stretches[-1].append(token)
    return stretches


def _tokenise(text: str, start: int, end: int) -> list[Token]:
    if text.isascii() or text[start:end].isascii():
        return [
            Token(each := match[0], each.lower(), match.start(), match.end(), each.isalnum())
            for match in _ASCII_TOKEN.finditer(text, start, end)
        ]
    return [
        Token(match[0], fold(match[0]) or match[0], *match.span(), match.lastindex == 1)
        for match in _TOKEN.finditer(text, start, end)
    ]


def word_around(text: str, start: int, end: int) -> str:
    """Return the folded word that a range lies in."""
    reach = 40  # longer than any word
    before = regex.search(r"(?r)[^\W_]*$", text, pos=max(start - reach, 0), endpos=start)
    after = regex.match(r"[^\W_]*", text, pos=end, endpos=end + reach)
    return fold(text[before.start() if before else start : after.end() if after else end])


def _mark_pauses(tokens: Sequence[Token]) -> None:
    pending = Pause.NONE
    lines = 0
    previous = Token("", "", 0, 0, is_word=False)
    for token in tokens:
        if token.text == "\n":
            lines += 1
            continue
        if lines or pending:
            joined = token.start == previous.end and previous.text not in _UNSPACED_SENTENCE_ENDS
            if joined and token.text in _CLOSERS:
                previous = token
                continue
            if joined and previous.text != ",":
                pending = Pause.NONE
            token.pause = _pause(pending, lines)
            pending, lines = Pause.NONE, 0
        if not token.is_word:
            if token.text == ":":
                pending = Pause.COLON
            elif token.text in _UNSPACED_SENTENCE_ENDS or (
                token.text in _SENTENCE_ENDS and not _is_abbreviation(previous)
            ):
                pending = Pause.SENTENCE
        previous = token


def _pause(punctuation: Pause, lines: int) -> Pause:
    if lines > 1:
        return Pause.PARAGRAPH
    if lines:
        return Pause.SENTENCE_AND_LINE if punctuation == Pause.SENTENCE else Pause.LINE
    return punctuation


def _is_abbreviation(token: Token) -> bool:
    return token.key in HONORIFICS or (len(token.text) == 1 and token.text.isupper())


def _with_digits(tokens: list[Token], original: Sequence[Token]) -> list[Token]:
    """Follow each number that the output alone spells in words with its digits."""
    words = words_of(tokens)
    keys = keys_of(words)
    if NUMBER_WORDS.isdisjoint(keys):
        return tokens
    old_keys = [token.key for token in original if token.is_word]
    old_runs = {" ".join(old_keys[start:end]) for start, end in spelled_numbers(old_keys)}
    old_numbers = f" {' | '.join(old_runs)} "
    digits_after = {
        words[end - 1]: as_digits(keys[start:end])
        for start, end in spelled_numbers(keys)
        if (run := " ".join(keys[start:end])) not in old_runs and f" {run} " not in old_numbers
    }
    if not digits_after:
        return tokens
    spelled = []
    for token in tokens:
        spelled.append(token)
        for group in digits_after.get(token, ()):
            spelled.append(Token(group, group, token.end, token.end, is_word=True))
    return spelled
