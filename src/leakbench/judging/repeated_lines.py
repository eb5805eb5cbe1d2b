"""Ties between identical lines, when the output has fewer of them."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence

from leakbench.judging.labels import Label
from leakbench.judging.tokens import Pause, Token, keys_of, split_at, words_of
from leakbench.model import Range


def share_among_repeated_lines(
    old: list[Token], labels: Sequence[Label], pieces: Sequence[Range]
) -> list[Range]:
    """Give a mention the worst fate of any identical line that could be its own.

    Returns the ranges of the pieces that it takes over.
    """
    if all(label.placed or label.is_whole for label in labels):
        return []
    piece_starts = sorted(pieces)
    shared: list[Range] = []
    for twins in _twins(old, labels):
        present = [label for label, is_dropped in twins if not is_dropped]
        dropped = len(twins) - len(present)
        if not dropped:
            continue
        remains = [_remains(label, piece_starts) for label in present]
        whole = [at for at, label in enumerate(present) if label.is_whole]
        partial = [at for at, ranges in enumerate(remains) if ranges]
        for rank, (label, _) in enumerate(twins):
            for worst in whole, partial:
                at = bisect_left(worst, rank - dropped)
                if at < len(worst) and worst[at] <= rank:
                    shift = label.start - present[worst[at]].start
                    shared += [(start + shift, end + shift) for start, end in remains[worst[at]]]
                    break
    return shared


def _remains(label: Label, pieces: list[Range]) -> list[Range]:
    own = pieces[bisect_left(pieces, (label.start, 0)) : bisect_left(pieces, (label.end, 0))]
    return own + [(word.start, word.end) for word in label.words if word.matched]


def _twins(old: list[Token], labels: Sequence[Label]) -> list[list[tuple[Label, bool]]]:
    """Return mentions at the same spot in equal sentences that no unique word stands between."""
    counts = Counter(keys_of(old))
    groups = defaultdict(list)
    stretch = 0
    for words in map(words_of, split_at(old, Pause.LINE)):
        stretch += any(counts[word.key] == 1 and word.matched for word in words)
        wording = hash(tuple(word.text for word in words))
        has_gone = not any(word.matched for word in words)
        for at, word in enumerate(words):
            for label in (labels[index] for index in word.labels):
                if label.type and label.words[0] is word:
                    key = stretch, wording, at, label.spelling_of(label.words)
                    groups[key].append((label, has_gone and not label.placed))
    return [twins for twins in groups.values() if len(twins) > 1]
