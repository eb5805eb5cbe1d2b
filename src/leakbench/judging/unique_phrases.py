"""Finding short phrases that the input and the output each have just once."""

from collections.abc import Iterator, Sequence

import numpy as np

from leakbench.judging.subsequence import Pair


class UniquePhrases:
    """Finds the phrases that two sequences of words each have once.

    Each sequence must end with a word that is never free.

    Phrases are numbered and counted in arrays, since a long text's would not fit a CPU's cache as
    a dict.
    """

    def __init__(self, old: list[str], new: list[str]) -> None:
        words = old + new
        numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
        self._old_size = len(old)
        # For each size from 1, the number of the phrase that starts at each word.
        self._phrases = [np.fromiter(map(numbers.__getitem__, words), np.int64, len(words))]

    def find(self, size: int, free: Sequence[bool]) -> Iterator[Pair]:
        """Return where each phrase of `size` free words starts in the input and the output."""
        words = self._phrases[0]
        while len(self._phrases) < size:
            longer = self._phrases[-1] * len(words) + np.roll(words, -len(self._phrases))
            self._phrases.append(np.unique(longer, return_inverse=True)[1])
        phrases, is_free = self._phrases[size - 1], np.array(free)
        starts = np.flatnonzero(is_free)
        for step in range(1, size):
            starts = starts[is_free[starts + step]]
        old, new = starts[starts < self._old_size], starts[starts >= self._old_size]
        # Free words between seeds are not unique just because their twins are paired.
        rivals = phrases[old] if size == 1 else phrases[: self._old_size]
        is_seed = np.bincount(rivals, minlength=len(words)) == 1
        is_seed &= np.bincount(phrases[new], minlength=len(words)) == 1
        in_output = np.zeros_like(words)
        in_output[phrases[new]] = new - self._old_size
        old = old[is_seed[phrases[old]]]
        return zip(old.tolist(), in_output[phrases[old]].tolist(), strict=True)
