"""The second pass: between two anchors, decide which input token each output token is."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from leakbench.judging.subsequence import Pair
from leakbench.judging.tokens import Token

# A word outside the identifiers wins an otherwise even contest, and any other clue outweighs that.
_WORD, _OUTSIDE, _SAME_SPELLING, _PUNCTUATION, _LINE_END = 20, 1, 2, 4, 2
# Text that gave way to a mask or a surrogate is likelier than text that vanished or appeared.
_REPLACED, _ONE_SIDED = 1, 3
_MOST_CANDIDATES = 150  # the search is quadratic in them


class Pairing(NamedTuple):
    best: list[Pair]
    ties: list[Pair]  # every pair that some equally good pairing has


def pair_tokens(old: Sequence[Token], new: Sequence[Token]) -> Pairing | None:
    """Return the best order-keeping pairing, or None if there are too many ways to try."""
    where = defaultdict(list)
    for b, token in enumerate(new):
        if not token.is_mask:
            where[token.key].append(b)
    if sum(len(where.get(token.key, ())) for token in old) > _MOST_CANDIDATES:
        return None
    candidates = [(a, b) for a, token in enumerate(old) for b in where.get(token.key, ())]
    if not candidates:
        return Pairing([], [])

    nodes = [(-1, -1), *candidates, (len(old), len(new))]
    gains = [0, *(_gain(old[a], new[b]) for a, b in candidates), 0]
    old_words = [0, *accumulate(token.is_word for token in old)]
    new_words = [0, *accumulate(token.is_content for token in new)]
    masks = [0, *accumulate(token.is_mask for token in new)]
    outside_words = [0, *accumulate(token.is_word and not token.inside for token in old)]
    firsts, lasts = _identifier_edges(old)

    def cost(start: Pair, end: Pair) -> int:
        (a, b), (next_a, next_b) = start, end
        added = new_words[next_b] > new_words[b + 1]
        if old_words[next_a] == old_words[a + 1]:
            return _ONE_SIDED * added
        if added:
            # A mask stands for one word at least.
            spare_masks = masks[next_b] - masks[b + 1] - (old_words[next_a] - old_words[a + 1])
            return _REPLACED + (spare_masks > 0)
        # Each identifier is deleted on its own, so two deletions are no likelier side by side.
        identifiers = firsts[next_a] - lasts[a + 1]
        return _ONE_SIDED * (identifiers + (outside_words[next_a] > outside_words[a + 1]))

    scores = [0]
    best_before: list[list[int]] = [[]]
    for at in range(1, len(nodes)):
        a, b = nodes[at]
        options = {
            earlier: scores[earlier] - cost(node, (a, b))
            for earlier, node in enumerate(nodes[:at])
            if node[0] < a and node[1] < b
        }
        top = max(options.values())
        scores.append(top + gains[at])
        best_before.append([earlier for earlier, score in options.items() if score == top])

    on_best_path = {len(nodes) - 1}
    for at in reversed(range(len(nodes))):
        if at in on_best_path:
            on_best_path.update(best_before[at])
    best = []
    at = best_before[-1][0]
    while at:
        best.append(nodes[at])
        at = best_before[at][0]
    return Pairing(best[::-1], [nodes[at] for at in sorted(on_best_path)[1:-1]])


def _identifier_edges(old: Sequence[Token]) -> tuple[list[int], list[int]]:
    """Return how many identifiers have begun, and how many have ended, before each index."""
    words = [at for at, token in enumerate(old) if token.is_word and token.inside]
    firsts, lasts = [0] * len(old), [0] * len(old)
    for _, group in groupby(words, lambda at: old[at].labels):
        own = list(group)
        firsts[own[0]] = lasts[own[-1]] = 1
    return [0, *accumulate(firsts)], [0, *accumulate(lasts)]


def _gain(old: Token, new: Token) -> int:
    if not old.is_word and old.inside:
        return 0  # a surrogate has the same brackets and dashes
    if not old.is_word:
        return _LINE_END if old.text == "\n" else _PUNCTUATION
    return _WORD + _OUTSIDE * (not old.inside) + _SAME_SPELLING * (old.text == new.text)
