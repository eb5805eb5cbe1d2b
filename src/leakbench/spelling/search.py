"""Finding many values among words at once, whatever their separators."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from leakbench.spelling.encodings import may_have_escapes, unescape
from leakbench.spelling.numbers import NUMBER_WORDS, in_digits
from leakbench.spelling.words import keys_in, squash

_OPENING = 3  # letters
_SCANNED, _INDEXED = 20_000, 6  # characters
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "đ": "dj"})


def spellings(value: str) -> set[str]:
    """Return the squashed forms of a value: as it is, unescaped, in digits and respelled."""
    if value.isascii() and value.isalnum() and value.lower() not in NUMBER_WORDS:
        return {value.lower()}
    keys = keys_in(value)
    forms = {"".join(keys)}
    if not NUMBER_WORDS.isdisjoint(keys):
        forms.add("".join(in_digits(keys)))
    if not value.isascii():
        forms.add(squash(value.lower().translate(_UMLAUTS)))
    if may_have_escapes(value):
        forms.add(squash(unescape(value)))
    return forms - {""}


class Phrases:
    """Squashed values, indexed so that one pass over a text finds them all."""

    def __init__(self, phrases: Iterable[str]) -> None:
        self._sorted = sorted(phrases)

    def find(self, keys: Sequence[str]) -> Iterator[tuple[int, int, str]]:
        """Yield the index range and the phrase for each run of folded words that spells one."""
        starts: Iterable[int] = range(len(keys))
        if len(keys) > len(self._sorted):
            # Few words open a phrase, and in a long text it pays to find those first.
            openings = {phrase[:size] for phrase in self._sorted for size in range(_OPENING + 1)}
            starts = [at for at, key in enumerate(keys) if key[:_OPENING] in openings]
        for start in starts:
            for end, phrase in self.find_from(keys, start):
                yield start, end, phrase

    def find_from(self, keys: Sequence[str], start: int) -> Iterator[tuple[int, str]]:
        """Yield the phrases that begin at one word, each with the index at which it ends."""
        joined = ""
        for end in range(start, len(keys)):
            joined += keys[end]
            at = bisect_left(self._sorted, joined)
            if at == len(self._sorted) or not self._sorted[at].startswith(joined):
                return
            if self._sorted[at] == joined:
                yield end + 1, joined


class Substrings:
    """Short texts, in which many substrings are sought in time linear in both."""

    def __init__(self, texts: Sequence[str]) -> None:
        self._texts, self._joined = texts, "|".join(texts)
        self._indexes: dict[int, dict[str, list[int]]] = {}

    def among(self, needles: set[str]) -> set[str]:
        """Return the needles that some text has."""
        if len(self._joined) <= _SCANNED:
            return set(filter(self._joined.__contains__, needles)) - {""}
        joined, sizes = self._joined, {min(len(needle), _INDEXED) for needle in needles} - {0}
        runs = {joined[at : at + size] for size in sizes for at in range(len(joined) - size + 1)}
        longer = (needle for needle in needles - runs if needle[:_INDEXED] in runs)
        return (needles & runs).union(filter(self.holders, longer))

    def holders(self, needle: str) -> list[int]:
        """Return the index of each text that has a needle."""
        texts, opening = self._texts, needle[:_INDEXED]
        if len(self._joined) <= _SCANNED:
            return [at for at, text in enumerate(texts) if needle in text]
        return [at for at in self._index(len(opening)).get(opening, ()) if needle in texts[at]]

    def _index(self, size: int) -> dict[str, list[int]]:
        """Return the texts that have each run of this size."""
        if size not in self._indexes:
            index = self._indexes[size] = defaultdict(list)
            for at, text in enumerate(self._texts):
                for run in {text[low : low + size] for low in range(len(text) - size + 1)}:
                    index[run].append(at)
        return self._indexes[size]
