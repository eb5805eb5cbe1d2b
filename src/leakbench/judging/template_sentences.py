"""Telling the sentences of one template apart, by the words of identifiers left in them."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate

from leakbench.judging.subsequence import Pair
from leakbench.judging.tokens import Pause, Token

_Setting = tuple[str, str, str]  # a word, between the nearest plain words of its sentence


def find_sentence_pairs(
    old: Sequence[Token], new: Sequence[Token], old_at: list[int], new_at: list[int]
) -> list[Pair]:
    """Return pairs of plain words that stand beside the same surviving word, the surest first.

    `old_at` and `new_at` say where the plain words are, and the pairs index these two lists.
    """
    inside = {token.key for token in old if token.inside and token.is_word}
    new_settings = _settings(new, new_at, inside)
    old_settings = _settings(old, old_at, {key for _, key, _ in new_settings})
    shared = [setting for setting in old_settings if setting in new_settings]
    if not shared:
        return []
    # A plain word that the output has more often may be in a legend or a second copy.
    old_counts = Counter([old[at].key for at in old_at])
    new_counts = Counter([new[at].key for at in new_at])
    pairs = []
    for setting in sorted(shared, key=lambda setting: -len(setting[1])):
        if len(old_settings[setting]) == len(new_settings[setting]) == 1:
            (a,), (b,) = old_settings[setting], new_settings[setting]
            for step, key in (-1, setting[0]), (0, setting[2]):
                if key and new_counts[key] <= old_counts[key]:
                    pairs.append((a + step, b + step))
    return pairs


def _settings(
    tokens: Sequence[Token], plain_at: list[int], wanted: set[str]
) -> dict[_Setting, set[int]]:
    """Return each setting of a wanted word, and how many plain words come before it there."""
    settings = defaultdict(set)
    line = Pause.LINE
    line_of = list(accumulate([token.pause >= line for token in tokens]))
    for at in [at for at, token in enumerate(tokens) if token.key in wanted]:
        count = bisect_left(plain_at, at)
        if count < len(plain_at) and plain_at[count] == at:
            continue
        before, after = (
            tokens[plain_at[near]].key
            if 0 <= near < len(plain_at) and line_of[plain_at[near]] == line_of[at]
            else ""
            for near in (count - 1, count)
        )
        settings[before, tokens[at].key, after].add(count)
    return settings
