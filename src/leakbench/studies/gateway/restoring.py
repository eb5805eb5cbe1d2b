"""Judging whether each identifier came back as itself, as a token or as another value."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from leakbench.judging import Judge
from leakbench.judging.subsequence import common_subsequence
from leakbench.judging.tokens import input_tokens, keys_of, output_tokens
from leakbench.model import Case, Identifier, Output
from leakbench.spelling.search import Phrases
from leakbench.spelling.words import find_words, fold, is_distinctive, squash
from leakbench.studies.gateway.records import Outcome, Whose
from leakbench.taxonomy import mask_names, type_key

_TOKEN_SIGN = re.compile(r"[<>\[\]{}«»⟨⟩⟦⟧【】*#█•_$%]|XX")


class ReturnOutcome(NamedTuple):
    """How an identifier came back and, if it is wrong, whose value took its place."""

    outcome: Outcome
    whose: Whose | None = None


class _Gap(NamedTuple):
    """The text between two words that kept their place, as sent and as it came back."""

    sent: str
    returned: str
    labels: list[Identifier]

    @property
    def has_token(self) -> bool:
        return _signs(self.returned) > _signs(self.sent)


class SentValues:
    """An index of every value that the run's callers send."""

    def __init__(self, cases: Iterable[Case] = ()) -> None:
        keys = {_key(case, label) for case in cases for label in case.identifiers}
        self._phrases = Phrases(keys - {""})

    def find(self, text: str) -> list[str]:
        """Return the values that a text has, from left to right."""
        return [value for _, _, value in self._phrases.find(_words(text))]


def judge_return(
    judge: Judge, values: SentValues, sent: Case, said: str, reply: str
) -> list[ReturnOutcome]:
    """Return an outcome for each identifier. `said` is the text as the provider said it back.

    The judge asks only if a value is anywhere, but two that changed places must both be wrong.
    """
    if reply == sent.text:
        return [ReturnOutcome("restored")] * len(sent.identifiers)
    reader = _ReplyReader(judge, values, sent, said)
    found = {
        id(label): outcome
        for gap in _gaps(sent, reply)
        for label, outcome in zip(gap.labels, reader.outcomes(gap), strict=True)
    }
    return [found[id(label)] for label in sent.identifiers]


class _ReplyReader:
    def __init__(self, judge: Judge, values: SentValues, sent: Case, said: str) -> None:
        self._judge, self._values, self._sent = judge, values, sent
        self._here = {_key(sent, label) for label in sent.identifiers}
        # A surrogate may equal some other value by chance, and is then only not restored.
        self._surrogates = set(values.find(said)) - self._here
        self._said_words = set(_words(said))
        self._has_tokens = _signs(said) > _signs(sent.text)

    def outcomes(self, gap: _Gap) -> Iterator[ReturnOutcome]:
        unclaimed = self._values.find(gap.returned)
        as_sent = Counter(self._values.find(gap.sent))
        foreign = Counter(unclaimed) - as_sent
        # A value may also be a plain word beside its place: "Will will come".
        plain = as_sent - Counter(_key(self._sent, label) for label in gap.labels)
        for value in (plain & Counter(unclaimed)).elements():
            unclaimed.remove(value)
        passed: list[str] = []
        done = 0
        for label in gap.labels:
            own = _key(self._sent, label)
            is_nested, done = label.start < done, max(done, label.end)
            if own in unclaimed:
                at = unclaimed.index(own)
                passed += unclaimed[:at]
                del unclaimed[: at + 1]
                yield ReturnOutcome("restored")
            elif own in passed:
                yield (
                    ReturnOutcome("restored")
                    if is_nested
                    else ReturnOutcome("wrong", "conversation")
                )
            else:
                yield self._absent(label, gap, foreign)

    def _absent(self, label: Identifier, gap: _Gap, foreign: Iterable[str]) -> ReturnOutcome:
        same_entity = {
            _key(self._sent, each)
            for each in self._sent.identifiers
            if label.entity and each.entity == label.entity
        }
        own = _key(self._sent, label)
        for value in foreign:
            # A short value may be the number of a token that is still there.
            is_telling = is_distinctive(value) or not gap.has_token
            if is_telling and value not in own and value not in same_entity | self._surrogates:
                return ReturnOutcome("wrong", "conversation" if value in self._here else "caller")
        is_claimed = own in self._values.find(gap.returned)  # by another mention
        if not is_claimed and self._is_respelled(label, gap.returned):
            return ReturnOutcome("restored")
        return ReturnOutcome("wrong" if self._is_unknown_value(gap, same_entity) else "unrestored")

    def _is_respelled(self, label: Identifier, returned: str) -> bool:
        value = self._sent.text[label.start : label.end]
        whole = Identifier(start=0, end=len(value), type=label.type)
        alone = Case(id="value", text=value, identifiers=[whole])
        return self._judge(alone, Output(text=returned)).verdict.identifiers[0].verdict == "leaked"

    def _is_unknown_value(self, gap: _Gap, same_entity: set[str]) -> bool:
        """Return whether a token gave way to words that nobody sent, as from an old vault."""
        if not self._has_tokens or gap.has_token:
            return False
        known = " ".join([squash(gap.sent), *same_entity])
        return any(
            is_distinctive(word) and word not in known and type_key(word) not in mask_names()
            for word in set(_words(gap.returned)) - self._said_words
        )


def _gaps(sent: Case, reply: str) -> Iterator[_Gap]:
    """Yield the gaps that hold identifiers, by pairing the other words in order.

    The judge's own alignment would take a value in another's place for text that moved.
    """
    tokens = input_tokens(sent.text, [(each.start, each.end) for each in sent.identifiers])
    plain = {each.key for each in tokens if each.is_word}
    plain -= {each.key for each in tokens if each.inside}
    old = [each for each in tokens if each.key in plain]
    new = [each for each in output_tokens(reply, [], tokens) if each.key in plain]
    anchors = [(0, 0, 0, 0)]  # where each starts and ends, in the text and in the reply
    for a, b in common_subsequence(keys_of(old), keys_of(new)):
        if new[b].start >= anchors[-1][3]:
            anchors.append((old[a].start, old[a].end, new[b].start, new[b].end))
    anchors.append((len(sent.text), len(sent.text), len(reply), len(reply)))
    between = list(pairwise(anchors))
    starts = [left[1] for left, _ in between]
    labels = defaultdict(list)
    for label in sorted(sent.identifiers, key=lambda each: (each.start, -each.end)):
        labels[bisect_right(starts, label.start) - 1].append(label)
    for at, inside in labels.items():
        left, right = between[at]
        yield _Gap(sent.text[left[1] : right[0]], reply[left[3] : right[2]], inside)


def _key(case: Case, label: Identifier) -> str:
    return squash(case.text[label.start : label.end])


def _words(text: str) -> list[str]:
    return [fold(word[0]) for word in find_words(text)]


def _signs(text: str) -> int:
    # An e-mail address may hold an underscore, and a token's stands before its number.
    """Count the characters that are typical of tokens."""
    return len(_TOKEN_SIGN.findall(re.sub(r"_(?=[a-z])", "", text)))
