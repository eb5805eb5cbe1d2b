"""The first pass: pair the input's plain words with the output's, wherever they have moved.

A plain word stands outside the identifiers and occurs in none, so pairing it can hide no leak.
"""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from leakbench.judging.subsequence import Pair, common_subsequence
from leakbench.judging.template_sentences import find_sentence_pairs
from leakbench.judging.tokens import Pause, Token, keys_of
from leakbench.spelling.words import is_unspaced_letter

_LONGEST_SEED = 3
_SHORT_CHAIN = 3
_NEARBY = 8
_UNPAIRED = -1


class Anchors(NamedTuple):
    """Indexes of paired tokens in input order. The texts' starts and ends are pairs too."""

    pairs: list[Pair]
    has_moved: bool


def find_anchors(old: Sequence[Token], new: Sequence[Token]) -> Anchors:
    old_at, new_at = _plain_words(old, new)
    every_pause = [token.pause for token in old]
    pauses = [
        every_pause[right] if right == left + 1 else max(every_pause[left + 1 : right + 1])
        for left, right in pairwise([-1, *old_at])
    ]
    old_keys, new_keys = [old[at].key for at in old_at], [new[at].key for at in new_at]
    if old_keys == new_keys:
        pairs = all_pairs = [(at, at) for at in range(len(old_keys) + 2)]
    else:
        pairs, all_pairs = _Pairing(old_keys, new_keys, pauses).solve([])
    # A surrogate makes a false landmark now and then, so they count only once text has moved.
    sentence_pairs = [(a + 1, b + 1) for a, b in find_sentence_pairs(old, new, old_at, new_at)]
    ignored = set(sentence_pairs).difference(pairs)
    has_moved = (
        any(left[1] > right[1] for left, right in pairwise(pairs))
        or _has_unpaired_twins(old_keys, new_keys, all_pairs)
        or 2 * len(ignored) > len(set(sentence_pairs)) > 1
    )
    if has_moved and ignored:
        pairs, _ = _Pairing(old_keys, new_keys, pauses).solve(sentence_pairs)
    old_at, new_at = [-1, *old_at, len(old)], [-1, *new_at, len(new)]
    return Anchors([(old_at[a], new_at[b]) for a, b in pairs], has_moved)


def _has_unpaired_twins(old_keys: list[str], new_keys: list[str], pairs: list[Pair]) -> bool:
    """Return whether one word is left over on both sides. The pairs count the keys from 1."""
    old_left = set(range(1, len(old_keys) + 1)).difference([a for a, _ in pairs])
    new_left = set(range(1, len(new_keys) + 1)).difference([b for _, b in pairs])
    return not {old_keys[a - 1] for a in old_left}.isdisjoint(new_keys[b - 1] for b in new_left)


def _plain_words(old: Sequence[Token], new: Sequence[Token]) -> tuple[list[int], list[int]]:
    inside = {token.key for token in old if token.inside}
    plain = {token.key for token in old if token.is_word and not token.inside}
    # A few Thai or kana names use up the alphabet, so there it takes two letters to be in doubt.
    letters = {key for key in inside & plain if is_unspaced_letter(key)}
    plain -= inside - letters
    doubtful = {
        (left.key, right.key)
        for left, right in pairwise(old if letters else ())
        if left.inside and right.inside
    }

    def indexes(tokens: Sequence[Token]) -> list[int]:
        found = [at for at, token in enumerate(tokens) if token.key in plain and not token.inside]
        if not letters:
            return found
        keys = ["", *keys_of(tokens), ""]
        return [
            at
            for at in found
            if not (
                (token := tokens[at]).key in letters
                and (
                    (keys[at], token.key) in doubtful
                    or (token.key, keys[at + 2]) in doubtful
                    or token.after_mask
                    or token.before_mask
                )
            )
        ]

    return indexes(old), indexes(new)


class _Pairing:
    """Pairs two sequences of words by growing outwards from phrases that each has just once."""

    def __init__(self, old: list[str], new: list[str], pauses: list[int]) -> None:
        from leakbench.judging.unique_phrases import UniquePhrases  # it needs numpy

        self.old, self.new = ["^", *old, "$"], ["^", *new, "$"]
        self.unique = UniquePhrases(self.old, self.new)
        self.pauses = [Pause.PARAGRAPH, Pause.PARAGRAPH, *pauses[1:], Pause.PARAGRAPH]
        self.partner = [_UNPAIRED] * len(self.old)
        self.taken = [False] * len(self.new)
        self.seeds = {0, len(self.old) - 1}
        self._pair(0, 0)
        self._pair(len(self.old) - 1, len(self.new) - 1)

    def solve(self, sentence_pairs: list[Pair]) -> tuple[list[Pair], list[Pair]]:
        """Return the sure pairs, and all pairs: a word beside its twin may be either one."""
        # What was repeated may be unique among the leftovers, so there is a second round.
        for _ in range(2):
            for size in range(1, _LONGEST_SEED + 1):
                self._seed(size)
            for a, b in sentence_pairs:
                self._plant(a, b)
            for pause in Pause:
                self._extend(pause)
            chains = self._chains()
            if self._drop_strays(chains):
                chains = self._chains()
            self._fill_gaps(chains)
            # Filling a gap keeps its chain whole.
            if len(chains) == 1:
                break
            self._drop_guesses()
            if len(self._chains()) == 1:
                break
        all_pairs = self._pairs()
        self._loosen_gap_edges()
        return self._pairs(), all_pairs

    def _pair(self, a: int, b: int) -> None:
        self.partner[a] = b
        self.taken[b] = True

    def _unpair(self, a: int) -> None:
        if self.partner[a] != _UNPAIRED:
            self.taken[self.partner[a]] = False
        self.partner[a] = _UNPAIRED
        self.seeds.discard(a)

    def _pairs(self) -> list[Pair]:
        return [(a, b) for a, b in enumerate(self.partner) if b != _UNPAIRED]

    def _chains(self) -> list[list[Pair]]:
        """Return runs of pairs that follow one another in both texts, between moves."""
        rank = list(accumulate(self.taken))
        pairs = self._pairs()
        ranks = [rank[b] for _, b in pairs]
        cuts = [at for at in range(1, len(pairs)) if ranks[at] != ranks[at - 1] + 1]
        return [pairs[start:end] for start, end in pairwise([0, *cuts, len(pairs)])]

    def _seed(self, size: int) -> None:
        if all(self.taken) or _UNPAIRED not in self.partner:
            return
        free = [b == _UNPAIRED for b in self.partner] + [not taken for taken in self.taken]
        for a, b in self.unique.find(size, free):
            if size == 1:
                self._plant(a, b)
            elif max(self.pauses[a + 1 : a + size]) < Pause.LINE:
                for step in range(size):
                    self._plant(a + step, b + step)

    def _plant(self, a: int, b: int) -> None:
        if self.partner[a] == _UNPAIRED and not self.taken[b]:
            self._pair(a, b)
            self.seeds.add(a)

    def _extend(self, strongest: int) -> None:
        """Grow each pair over equal neighbours. A word joins the pair it is least cut off from."""
        free = [a for a, b in enumerate(self.partner) if b == _UNPAIRED]
        for step, order in (1, free), (-1, free[::-1]):
            for a in order:
                b = self.partner[a - step] + step
                if (
                    self.partner[a] == _UNPAIRED
                    and self.partner[a - step] != _UNPAIRED
                    and self.pauses[max(a, a - step)] <= strongest
                    and 0 < b < len(self.new)
                    and not self.taken[b]
                    and self.old[a] == self.new[b]
                ):
                    self._pair(a, b)

    def _drop_strays(self, chains: list[list[Pair]]) -> bool:
        """Unpair a word or two that seem to have moved without their sentence, if there are any."""
        short = [chain for chain in chains[1:-1] if len(chain) < _SHORT_CHAIN]
        if not short:
            return False
        sentence_of = list(accumulate(pause >= Pause.LINE for pause in self.pauses))
        sizes = Counter(sentence_of)
        strays = [chain for chain in short if 2 * len(chain) < sizes[sentence_of[chain[0][0]]]]
        for chain in strays:
            for a, _ in chain:
                self._unpair(a)
        return bool(strays)

    def _fill_gaps(self, chains: list[list[Pair]]) -> None:
        for chain in chains:
            for (a, b), (next_a, next_b) in pairwise(chain):
                if next_a > a + 1 and next_b > b + 1:
                    gaps = self.old[a + 1 : next_a], self.new[b + 1 : next_b]
                    for old_at, new_at in common_subsequence(*gaps):
                        self._pair(a + 1 + old_at, b + 1 + new_at)

    def _drop_guesses(self) -> None:
        """Unpair a repeated sentence that may follow its old neighbour by chance after a move."""
        chains = self._chains()
        for left, right in pairwise(chains):
            cut = max(*self.pauses[left[-1][0] + 1 : right[0][0] + 1], Pause.LINE)
            for outward_last in reversed(left), iter(right):
                unseeded = []
                for a, _ in outward_last:
                    unseeded.append(a)
                    if a in self.seeds:
                        break
                unseeded.reverse()
                crossed = False
                for inner, outer in pairwise(unseeded):
                    low, high = sorted((inner, outer))
                    crossed = crossed or max(self.pauses[low + 1 : high + 1]) >= cut
                    if crossed:
                        self._unpair(outer)

    def _loosen_gap_edges(self) -> None:
        """Unpair a word beside an equal, unpaired one: masks and punctuation must choose."""
        partner, taken = self.partner, self.taken
        loose = [
            a
            for a, b in self._pairs()[1:-1]
            for step in (1, -1)
            if (partner[a + step] == _UNPAIRED or not taken[b + step])
            and self._has_free_twin(a, b, step)
        ]
        for a in loose:
            self._unpair(a)

    def _has_free_twin(self, a: int, b: int, step: int) -> bool:
        for other in range(a + step, a + step * _NEARBY, step):
            cut_off = self.pauses[max(other, other - step)] >= Pause.LINE
            if cut_off or self.partner[other] != _UNPAIRED:
                break
            if self.old[other] == self.old[a]:
                return True
        for other in range(b + step, b + step * _NEARBY, step):
            if self.taken[other]:
                break
            if self.new[other] == self.new[b]:
                return True
        return False
