"""Decides which of a file's passages `files check` reports."""

import re
from itertools import pairwise

from msgspec.structs import replace

from leakbench.report.wording import study_wording
from leakbench.spelling.words import keys_in, squash
from leakbench.studies.files.content import PLACES, Passage, is_hidden

_FILLER = frozenset(study_wording(__package__)["filler"])
_MASK = re.compile(r"(.)\1{2,}|x+")
_EXEMPTION = re.compile(r"\(?b\)? ?\(\d\)(?: ?\([A-Fa-f]\))?")  # of the Freedom of Information Act
_FOUND_WITHOUT_TEXT = "redaction mark", "old thumbnail"
# A stray letter or two is often out of sight where nobody meant to hide it.
_FEWEST_LETTERS = {"under a box": 2, "tracked deletion": 1, "hidden run": 1}
_FEWEST_LETTERS |= {"hidden sheet": 1, "hidden cell": 1}
_USUAL_FEWEST = 4
_SHORT_NAME = re.compile(r"\b[A-Z][a-z]{1,2}\b")
_NAME_OR_NUMBER = re.compile(r"[A-Z][a-z]|\d")
_SHOWN_TOO = "comment", "tracked insertion"
_UNMISTAKABLE = 8  # letters and digits


def reported(passages: list[Passage]) -> list[Passage]:
    """Return the passages that are findings, and then those that are only listed."""
    unhidden = [each for each in passages if not is_hidden(place_of(each))]
    # Metadata excuses old metadata only: a name in the title does not excuse one that is covered.
    on_show, anywhere = _Words(list(filter(_is_shown, unhidden))), _Words(unhidden)
    findings, listed = [], []
    for each in passages:
        place = place_of(each)
        role = PLACES[place].role
        if role == "leftover":
            words = anywhere if PLACES[each.place].role == "listed" else on_show
            each = replace(each, text="\n".join(filter(words.lacks, each.text.splitlines())))
        if role == "listed":
            listed.append(each)
        elif role != "visible" and (place in _FOUND_WITHOUT_TEXT or _says_something(each, place)):
            findings.append(each)
    return findings + listed


def place_of(passage: Passage) -> str:
    """Return the place that hides a passage, or else the place that holds it."""
    is_own = is_hidden(passage.place) and not is_hidden(passage.within)
    return passage.place if is_own else passage.outer_place


def _is_shown(passage: Passage) -> bool:
    return PLACES[passage.place].role == "visible" or passage.place in _SHOWN_TOO


def _says_something(passage: Passage, place: str) -> bool:
    words = keys_in(_EXEMPTION.sub(" ", passage.text))
    letters = sum(len(word) for word in words if word not in _FILLER and not _is_mask(word))
    # A font may not say which letters it draws, and they can still be read once uncovered.
    letters += len(re.findall("[\ufffd\ue000-\uf8ff]", passage.text)) * bool(passage.boxes)
    usual = 2 if _SHORT_NAME.search(passage.text) else _USUAL_FEWEST
    return letters >= _FEWEST_LETTERS.get(place, usual)


def _is_mask(word: str) -> bool:
    return not word.isdigit() and bool(_MASK.fullmatch(word))


class _Words:
    """The words of some passages."""

    def __init__(self, passages: list[Passage]) -> None:
        self._lines = {squash(line) for each in passages for line in each.text.splitlines()}
        self._all = " ".join(squash(each.text) for each in passages)
        self._words = {word for each in passages for word in keys_in(each.text)}

    def lacks(self, line: str) -> bool:
        """Return whether a line has a word, or two in a row, that the passages lack."""
        words = keys_in(line)
        whole = "".join(words)
        if not words:
            return "\ufffd" in line
        if whole in self._lines:
            return False
        # "Ross" is in "across" by chance. Other letters may be the end of a visible word.
        is_short = len(whole) < _UNMISTAKABLE and _NAME_OR_NUMBER.search(line)
        if is_short and not self._words.issuperset(words):
            return True
        if whole in self._all:
            return False
        return len(words) == 1 or any(a + b not in self._all for a, b in pairwise(words))
