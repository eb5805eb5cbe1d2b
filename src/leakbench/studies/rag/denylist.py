"""Real clinical sources, which synthetic fixtures may not name."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from leakbench.files import read_text
from leakbench.spelling.search import Phrases
from leakbench.spelling.words import find_words, fold, squash

BUNDLED = Path(__file__).parents[2] / "data" / "rag" / "denylist.txt"

_EXACT = "="
_BEFORE_NUMBER = re.compile(r"(?<=[A-Za-z])(?=[0-9])")  # "BNF84", "nice-cg90"


class Denylist:
    """The bundled names and those in the user's files, as whole words."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self._any_case: dict[str, str] = {}
        self._exact: dict[str, str] = {}
        for path in BUNDLED, *paths:
            for line in map(str.strip, read_text(path).splitlines()):
                if line.startswith(_EXACT):
                    self._exact["".join(_words(line))] = line.removeprefix(_EXACT).strip()
                elif not line.startswith("#"):
                    self._any_case[squash(line)] = line
        self._phrases = Phrases(self._any_case), Phrases(self._exact)

    def names_in(self, text: str) -> list[str]:
        words = _words(text)
        any_case, exact = self._phrases
        found = [self._exact[each] for _, _, each in exact.find(words)]
        found += [self._any_case[each] for _, _, each in any_case.find(list(map(fold, words)))]
        return list(dict.fromkeys(found))


def _words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text)
    return [word[0] for word in find_words(_BEFORE_NUMBER.sub(" ", plain))]
