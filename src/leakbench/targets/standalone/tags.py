"""Turns a model's probabilities for each token into spans, under BIO, BIOES or BILOU tags."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

_TAG = re.compile(r"(?:([BIESLU])-)?(.*)", re.DOTALL)
_BILOU_AS_BIOES = {"L": "E", "U": "S"}
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


@dataclass
class TaggedRange:
    """A token or a word, with the probability of each label."""

    start: int
    end: int
    probabilities: Any


class TagDecoder:
    """Decodes one model's tags: by default BIOES by the best valid path, and BIO by word."""

    def __init__(self, labels: Sequence[str], aggregation: str | None) -> None:
        self._tags = [_split_tag(label) for label in labels]
        self._has_ends = any(prefix == "E" for prefix, _ in self._tags)
        self.aggregation = aggregation or ("viterbi" if self._has_ends else "first")

    def spans(self, text: str, tokens: list[TaggedRange]) -> list[tuple[int, int, str, float]]:
        """Return the start, end, type and mean probability of each entity."""
        by_token = self.aggregation in ("simple", "viterbi")
        ranges = tokens if by_token else self._words(text, tokens)
        if self.aggregation == "viterbi":
            chosen = self._best_path(ranges)
        else:
            chosen = [int(each.probabilities.argmax()) for each in ranges]

        entities: list[tuple[str, list[tuple[TaggedRange, int]]]] = []
        open_type = None
        for each, label in zip(ranges, chosen):  # noqa: B905 (Python 3.9)
            prefix, type = self._tags[label]
            if prefix in "IE" and type == open_type:
                entities[-1][1].append((each, label))
            elif prefix != "O":
                entities.append((type, [(each, label)]))
            open_type = type if prefix in "BI" else None

        spans = []
        for type, parts in entities:
            start, end = _without_spaces(text, parts[0][0].start, parts[-1][0].end)
            score = sum(float(each.probabilities[label]) for each, label in parts) / len(parts)
            if start < end:
                spans.append((start, end, type, score))
        return spans

    def _words(self, text: str, tokens: list[TaggedRange]) -> list[TaggedRange]:
        """Join the pieces of each word. The text says where words end: tokenizers differ."""
        words: list[list[TaggedRange]] = []
        for token in tokens:
            start, _ = _without_spaces(text, token.start, token.end)
            in_word = bool(words) and _continues_word(text, words[-1][-1].end, start)
            # An entity can begin inside a word, as the number does in "ID4471".
            if in_word and not (self._prefix(words[-1][0]) == "O" and self._prefix(token) in "BS"):
                words[-1].append(token)
            else:
                words.append([token])
        return [TaggedRange(word[0].start, word[-1].end, self._aggregate(word)) for word in words]

    def _prefix(self, token: TaggedRange) -> str:
        return self._tags[int(token.probabilities.argmax())][0]

    def _aggregate(self, word: list[TaggedRange]) -> Any:
        rows = [token.probabilities for token in word]
        if self.aggregation == "average":
            return sum(rows) / len(rows)
        return max(rows, key=lambda row: row.max()) if self.aggregation == "max" else rows[0]

    def _best_path(self, tokens: list[TaggedRange]) -> list[int]:
        """Return the likeliest labels that make a valid sequence, by Viterbi's algorithm."""
        import numpy

        def cost_of_step(before: tuple[str, str], after: tuple[str, str]) -> float:
            if after[0] in "IE":
                return 0 if before[0] in "BI" and before[1] == after[1] else numpy.inf
            return numpy.inf if before[0] in "BI" and self._has_ends else 0

        outside = ("O", "")
        steps = numpy.array([[cost_of_step(a, b) for b in self._tags] for a in self._tags])
        costs = numpy.array([0 if tag == outside else numpy.inf for tag in self._tags])
        best_before = []
        for token in tokens:
            totals = costs[:, None] + steps
            best_before.append(totals.argmin(axis=0))
            costs = totals.min(axis=0) - numpy.log(token.probabilities.clip(1e-30))
        path = [int((costs + [cost_of_step(tag, outside) for tag in self._tags]).argmin())]
        for before in reversed(best_before):
            path.append(int(before[path[-1]]))
        return path[-2::-1]


def _split_tag(label: str) -> tuple[str, str]:
    """Return a label's BIOES prefix and its type. A bare type continues an entity."""
    if label == "O":
        return "O", ""
    prefix, type = _TAG.findall(label)[0]
    return _BILOU_AS_BIOES.get(prefix, prefix or "I"), type


def _without_spaces(text: str, start: int, end: int) -> tuple[int, int]:
    covered = text[start:end]
    return end - len(covered.lstrip()), start + len(covered.rstrip())


def _continues_word(text: str, end_before: int, start: int) -> bool:
    """Return whether a token at `start` is in the same word as one that ends at `end_before`."""
    if start < end_before:  # byte-level tokens can share a character
        return True
    pair = text[start - 1 : start + 1]
    return start == end_before and len(pair) == 2 and all(map(_is_word_character, pair))


def _is_word_character(character: str) -> bool:
    is_unspaced = unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS)
    return unicodedata.category(character)[0] in "LMN" and not is_unspaced
