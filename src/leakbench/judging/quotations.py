"""Whether added text quotes a short or common word, or only happens to use it."""

from bisect import bisect_left
from collections.abc import Container, Sequence

from leakbench.judging.matches import SUBWORD
from leakbench.judging.tokens import Pause, Token
from leakbench.spelling.similarity import is_everyday_word
from leakbench.spelling.words import FUNCTION_WORDS, WORD_LISTS, fold, folded_set

_OPENERS = frozenset("\"'“„‘«「『([{<>|*`（")
_CLOSERS = frozenset("\"'”“’»」』)]}<>|*`）")
_ENCLOSURES = frozenset(['""', "''", "[]"])
_SIGNS = frozenset(":=：→>")
_COUNTING_WORDS = folded_set(WORD_LISTS["counting_words"])
_EDIT_WORDS = folded_set(WORD_LISTS["edit_words"])
_COUNTED_WORDS = folded_set(WORD_LISTS["counted_words"])
_NOTHING = Token("\n", "", -1, -1, is_word=False)


class Quotations:
    """Reads the words of an output in their context.

    `outside` holds the input's unlabelled words, and each pair of neighbours among them joined.
    `labels` is the number of labels that went.
    """

    def __init__(self, new: Sequence[Token], outside: Container[str], labels: int) -> None:
        self._new, self._outside = new, outside
        self._most_edits = 2 * max(labels, sum(token.is_mask for token in new))

    def is_quoted(self, word: Token) -> bool:
        """Return whether a word is set off as a value, by quotation marks, brackets or a colon."""
        at = self._index(word)
        before, after = self._at(at - 1), self._at(at + 1)
        if after.text in "+-":  # O+
            after = self._at(at + 2)
        if word.key.isdigit() and self._is_count(at):
            return False
        closer = self._at(at + 2) if after.text == "." else after  # "J."
        if before.text in _OPENERS and closer.text in _CLOSERS:
            return True
        is_listed = before.text in _SIGNS and not after.is_content
        return is_listed and not word.replaces and not self._repeats_input(at)

    def is_mentioned(self, word: Token) -> bool:
        """Return whether a word stands in added text, and nothing but the value explains it."""
        at = self._index(word)
        if word.replaces or self._repeats_input(at):
            return False
        if word.key.isdigit():
            return not self._is_count(at)
        if word.key in FUNCTION_WORDS:
            return len(word.key) > 1 and not word.text.islower()
        return len(word.key) > 1 or not word.key.isascii()

    def is_everyday_use(self, word: Token, original: Token) -> bool:
        """Return whether a name such as Hope stands as the plain word: "I hope this helps"."""
        at = self._index(word)
        before, after = self._at(at - 1), self._at(at + 1)
        if word.pause >= Pause.LINE and after.text in ("this", "that", "you", "regards"):
            return is_everyday_word(word.key)
        if not (word.text.islower() and original.text[0].isupper()):
            return False
        in_prose = before.is_word and (after.start != word.end or after.text in ",.!?")
        return in_prose and self._at(at + 2).start != word.end + 1 and is_everyday_word(word.key)

    def _is_count(self, at: int) -> bool:
        """Return whether a number is an offset, a count, a list's number or part of a decimal."""
        word, before, after = self._at(at), self._at(at - 1), self._at(at + 1)
        is_bullet = before.text in "-*•" and self._at(at - 2).text == "\n"
        if before.text + after.text in _ENCLOSURES or (is_bullet and not after.is_word):
            return False
        if self._is_part_of_number(at):
            return True
        if before.text == "\n" and after.text in ".)" and self._at(at + 2).text != "\n":
            return True
        if after.key in _COUNTED_WORDS:
            return True
        is_second = self._is_paired(at, -1)
        if before.text == "," and not is_second:
            return False
        ends_pair = is_second and (after.text in "])" or before.text != ",")
        parts = SUBWORD.findall(self._neighbour(at - 2 * ends_pair, -1).text)  # BeginOffset
        name = fold(parts[-1]) if parts else ""
        if name in _EDIT_WORDS:
            is_field = self._at(at - 2).text + before.text == '":'
            return is_field or (word.key.isdecimal() and float(word.key) <= self._most_edits)
        return name in _COUNTING_WORDS or (name == "span" and (is_second or self._is_paired(at, 1)))

    def _is_paired(self, at: int, step: int) -> bool:
        """Return whether a number and the one on this side are a range: 15-17, or [15, 17]."""
        sign, other = self._at(at + step), self._at(at + 2 * step)
        is_joined = sign.text in ":-" and sign.end == self._at(at + max(2 * step, 0)).start
        return other.key.isdigit() and (is_joined or sign.text == ",")

    def _is_part_of_number(self, at: int) -> bool:
        """Return whether a number is a part of a decimal or of a time of day."""
        word = self._at(at)
        marks = ".:" if len(word.key) <= 2 and word.key.zfill(2) < "60" else "."
        for step in -1, 1:
            sign, other = self._at(at + step), self._at(at + 2 * step)
            gap = max(word.start - other.end, other.start - word.end)
            is_whole = step == 1 and sign.text + other.text == ".0"
            if sign.text in marks and other.key.isdigit() and gap == 1 and not is_whole:
                return True
        return False

    def _repeats_input(self, at: int) -> bool:
        """Return whether a word has the neighbour that it has in unlabelled text of the input."""
        key = self._at(at).key
        before, after = self._neighbour(at, -1).key, self._neighbour(at, 1).key
        return key in self._outside and (
            (before != "" and before + key in self._outside)
            or (after != "" and key + after in self._outside)
        )

    def _neighbour(self, at: int, step: int) -> Token:
        near = (self._at(at + step * distance) for distance in range(1, 6))
        return next((token for token in near if token.is_content), _NOTHING)

    def _index(self, word: Token) -> int:
        return bisect_left(self._new, word.start, key=lambda token: token.start)

    def _at(self, index: int) -> Token:
        return self._new[index] if 0 <= index < len(self._new) else _NOTHING
