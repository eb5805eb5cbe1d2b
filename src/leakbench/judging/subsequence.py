"""A common subsequence of two long sequences."""

from collections.abc import Iterator, Sequence

from rapidfuzz.distance import Indel

Pair = tuple[int, int]
Block = tuple[int, int, int]  # where equal items start in each sequence, and how many there are

_WINDOW = 1500  # one alignment is quadratic, so longer sequences go a window at a time


def common_subsequence(old: Sequence[str], new: Sequence[str]) -> Iterator[Pair]:
    """Yield the indexes of a long common subsequence, in time linear in the lengths."""
    for a, b, size in common_blocks(old, new):
        yield from zip(range(a, a + size), range(b, b + size), strict=True)


def common_blocks(old: Sequence[str], new: Sequence[str]) -> Iterator[Block]:
    """Yield the same subsequence as runs of equal items."""
    a = b = 0
    while min(len(old) - a, len(new) - b) > _WINDOW:
        # Windows in proportion leave the alignment no slack to drift by a repeated line.
        share = _WINDOW / max(len(old) - a, len(new) - b)
        old_size, new_size = int((len(old) - a) * share) + 1, int((len(new) - b) * share) + 1
        half = old_size // 2 + 1
        old_end, new_end = a, b
        for left, right, size in _blocks(old[a : a + old_size], new[b : b + new_size]):
            if (kept := min(size, half - left)) > 0:
                yield a + left, b + right, kept
                old_end, new_end = a + left + kept, b + right + kept
        if old_end - a > old_size // 4:
            a, b = old_end, new_end
        else:
            a, b = a + half, max(b + new_size // 2 + 1, new_end)
    for left, right, size in _blocks(old[a:], new[b:]):
        yield a + left, b + right, size


def _blocks(old: Sequence[str], new: Sequence[str]) -> list[Block]:
    blocks = Indel.editops(old, new).as_matching_blocks()
    return [(block.a, block.b, block.size) for block in blocks if block.size]
