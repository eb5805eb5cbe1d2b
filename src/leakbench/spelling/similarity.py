"""Whether a word or a number has more of another than chance explains."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache

import regex
from anyascii import anyascii
from rapidfuzz.distance import Hamming, Indel, LCSseq, Levenshtein, Postfix, Prefix

from leakbench.model import Range
from leakbench.spelling.search import spellings
from leakbench.spelling.words import FUNCTION_WORDS, fold

SHARED_RUN = 6  # digits in a row that no other number has by chance
_SHARED_EDGE = 4  # digits at one end of a number that stands in the same place
_SHARED_PLACES = 0.6  # of a number's characters, each in its own position
_LONG_WORD = 7  # letters, of which all but one are no chance
_SIMILAR = 0.8  # Indel similarity
_LONGEST_PREFIX = 3  # letters that grammar or a login adds to a word
_ENGLISH_ENDINGS = ("ed", "ing", "ly", "er", "ful")
_VOWELS = tuple("aeiouy")
_ENDING = re.compile(r"[aeiouy]+s?$")  # Anna, Anny; Nikos, Nikou
# Idas, Janovi, Alinin
_AFTER_SHORT_STEM = re.compile(r"[aeiouys].?|o[vw][aeiy]|n[aeiu][nk]|ll[ae]|lta")
_LAST_VOWEL = re.compile(r"[aeo](?=[^aeiouy]$)")  # Pavel, Pavla
_FINNISH_CASES = "(?:n|ll[ae]|lta|ssa|sta|ksi)"
# Stems that change before an ending: a pattern for a word's end, and one for what it becomes.
_STEM_CHANGES = [
    (re.compile(rf"(?<=..){old}$"), new)
    for old, new in (
        ("[gh]a", "d?z[ei]"),  # Praha, Praze; Ryga, Rydze
        ("ka", "(?:c|ts)[ei]"),  # Rijeka, Rijeci
        ("[ck]ha", "s[ei]"),  # Mucha, Muše
        ("ta", "cie"),  # Marta, Marcie
        ("da", "dzie"),  # Wanda, Wandzie
        ("[kpt]([aeiou])", rf"[dglnrv]?\1{_FINNISH_CASES}"),  # Turku, Turussa; Lahti, Lahdessa
        ("nen", f"s(?:e{_FINNISH_CASES}|een|eksi|ta|et)"),  # Mäkinen, Mäkiselle
        ("ti", f"de{_FINNISH_CASES}"),
        ("y?iv", "i?[oe]v(?:[aiu]|om)"),  # Львів, Львові
    )
]
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_LATIN = regex.compile(r"\p{Latin}")
# Consonants that transliterations confuse become one, and vowels go.
_CONSONANTS = str.maketrans("bfvgqcdzjx", "pppkkktsss", "aeiouywh'`")
_NO_VOWELS, _NO_DIGITS = str.maketrans("", "", "aeiou"), str.maketrans("", "", "0123456789")
_WITH_H = str.maketrans("bfvgqcdzjx", "pppkkktsss", "aeiouyw'`")
# Other ways to write one sound: Chekhov, Tchekhov, Tschechow.
_SAME_SOUNDS = {"tsch": "ch", "tch": "ch", "oo": "u", "ow": "ov"}
_ROMANISATION = re.compile("|".join(_SAME_SOUNDS))
_GLIDES = str.maketrans("jyw", "iiv")
_DOUBLED = re.compile(r"(.)\1+")


class WordIndex:
    """Words of values, indexed to find those that another word was made from."""

    def __init__(self, words: Iterable[str]) -> None:
        self._words = set(words)
        self._by_opening: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self._by_damaged: dict[str, list[str]] = defaultdict(list)
        self._by_ending: dict[str, list[tuple[str, str]]] = defaultdict(list)
        self.has_other_scripts = not all(map(_is_latin, self._words))
        for word in self._words:
            key = fold(word)
            # An abbreviation drops the vowels, and a careless conversion the accented letters.
            if 4 < len(short := key[0] + key[1:].translate(_NO_VOWELS)) < len(key):
                self._by_damaged[short].append(word)
            if not word.isascii():
                damaged = _NOT_ASCII.sub("", word).lower()
                if len(damaged) >= 3 and damaged != key:
                    self._by_damaged[damaged].append(word)
            if len(key) >= 3:
                for each in (key,) if word.isascii() else spellings(word):
                    self._by_opening[each[:2]].append((each, word))
            if len(key) >= _LONG_WORD:
                self._by_ending[key[-4:]].append((key, word))

    def sources(self, other: str) -> Iterator[str]:
        """Yield the words of which `other` is an inflection, a login or a transliteration."""
        other_key = fold(other)
        if other_key not in FUNCTION_WORDS:
            yield from self._by_damaged.get(other_key.translate(_NO_DIGITS), ())
        for at in range(_LONGEST_PREFIX + 1):
            for key, word in self._by_opening.get(other_key[at : at + 2], ()):
                if _is_made_from(word, key, other, other_key, at):
                    yield word
        if not other.islower():
            for key, word in self._by_ending.get(other_key[-4:], ()):
                if Levenshtein.distance(key, other_key) == 1:  # Katherine, Catherine
                    yield word
        if _is_latin(other) and not self.has_other_scripts:
            return
        # A word in lower case is a login, which has to be spelled exactly: zhangwei.
        logins = [other] * (len(other) >= _LONG_WORD and other.isascii())
        for sound in logins if other.islower() else _sounds(other):
            yield from self._by_sound.get((not _is_latin(other), sound), ())

    @cached_property
    def _by_sound(self) -> dict[tuple[bool, str], list[str]]:
        by_sound = defaultdict(list)
        for word in self._words:
            for sound in _sounds(word):
                by_sound[_is_latin(word), sound].append(word)
        return by_sound


def may_be_similar(keys: list[str], others: list[str]) -> bool:
    """Return whether a WordIndex may find a source for a word. All are ASCII, and folded."""
    for key in keys:
        if len(key) < 3 or not key.isalpha():
            continue
        first, head, tail = key[0], key[:4], key[-4:]
        for other in others:
            # Each rule keeps a word's opening or its end, or its first letter and a few more.
            if head in other or other.endswith(tail):
                return True
            if other[0] == first and (
                other.startswith(key[: 3 if len(key) > 4 else 2])
                or LCSseq.similarity(key, other) >= min(len(key) - 1, 4)
            ):
                return True
    return False


def _is_made_from(word: str, key: str, other: str, other_key: str, at: int) -> bool:
    """Return whether the letters of `other_key` from `at` come from `key`."""
    rest = other_key[at:]
    if word[0].isupper() and other.islower():
        # A name that lost its capital is in a login, such as ofarrant, vale82 or valefamily.
        is_followed = rest[4:].isdigit() or (len(rest) > 7 and is_everyday_word(rest[4:]))
        is_long = len(key) >= 5 or (len(key) == 4 and is_followed)
        letters = rest.rstrip("0123456789")
        is_cut_short = at == 1 and len(letters) >= 5 and key.startswith(letters)
        is_login = is_cut_short or (is_long and rest.startswith(key))
        return is_login and not is_everyday_word(other_key)
    if at:
        is_login = at == 1 and len(key) >= 5
        # Arabic and Hebrew write prepositions onto the front of a word.
        return rest == key and (not key.isascii() or other[at:] in (word, word.upper()) or is_login)
    # Other languages inflect more than English, in which Eva and Eve are different names.
    shortest_stem, longest_ending = (3, 4) if other.isascii() else (2, 7)
    if not _is_inflection(key, rest, shortest_stem, longest_ending):
        return False
    # "Marked" and "Summer" are words of their own, whatever names the input has.
    is_derived = rest.endswith(_ENGLISH_ENDINGS) and is_everyday_word(key)
    return not (other.isascii() and (is_derived or is_everyday_word(rest)))


def _is_inflection(key: str, other: str, shortest_stem: int, longest_ending: int) -> bool:
    shared = Prefix.similarity(key, other)
    if shared == len(key):
        ending = other[shared:]
        is_short = len(key) < 4 and not _AFTER_SHORT_STEM.fullmatch(ending)
        return len(key) >= 6 or (len(ending) <= longest_ending and not is_short)
    if shared >= max(6, len(key) - 3):
        return True
    for stem in _ENDING.sub("", key), _LAST_VOWEL.sub("", key):
        ending = other.removeprefix(stem)
        if (
            len(stem) >= shortest_stem
            and ending != other
            and len(ending)
            <= (1 + ending.endswith(_VOWELS) if len(stem) == 2 else 3 + (len(stem) > 4))
            and ending.startswith(_VOWELS)
        ):
            return True
    if _changes_stem(key, other) or _changes_stem(other, key):
        return True
    return len(key) >= 5 and Indel.normalized_similarity(key, other) >= _SIMILAR


def _changes_stem(key: str, inflected: str) -> bool:
    return any(
        (match := old.search(key))
        and inflected.startswith(key[: match.start()])
        and re.fullmatch(match.expand(new), inflected[match.start() :])
        for old, new in _STEM_CHANGES
    )


def _is_latin(word: str) -> bool:
    return word.isascii() or _LATIN.match(word) is not None


@lru_cache(maxsize=4096)
def _sounds(word: str) -> set[str]:
    """Return a word in Latin letters, and its consonants, where they are too long for chance."""
    latin = anyascii(word).lower()
    respelled = _ROMANISATION.sub(lambda letters: _SAME_SOUNDS[letters[0]], latin)
    return {*_latin_sounds(latin), *_latin_sounds(respelled)}


def _latin_sounds(latin: str) -> list[str]:
    sounds = [latin] * (len(latin) >= 2 and latin not in FUNCTION_WORDS)
    latin = latin.replace("x", "ks").replace("dzh", "j").replace("sch", "sh")
    if len(latin) >= 4:
        sounds.append(_DOUBLED.sub(r"\1", latin.translate(_GLIDES)))  # Julia, Yuliya
    consonants = _DOUBLED.sub(r"\1", latin.translate(_CONSONANTS))
    if len(consonants) < 3:
        # Where little else is left, an h counts too: Mohammed, Cohen.
        consonants = _DOUBLED.sub(r"\1", latin.replace("sh", "s").translate(_WITH_H))
    return sounds + [consonants.upper()] * (len(consonants) >= 3 and consonants.isalpha())


def shared_characters(code: str, other: str) -> list[Range]:
    """Return the ranges of a number or code that its replacement keeps, unless they are chance."""
    size = len(code)
    # Every rule below needs three characters at one end, or most of them in place.
    is_near = size == len(other) and Hamming.similarity(code, other) >= _SHARED_EDGE
    if not (is_near or code[:3] == other[:3] or code[-3:] == other[-3:]):
        return []
    head, tail = Prefix.similarity(code, other), Postfix.similarity(code, other)
    # Padding shows that the rest is no chance: 94100 for 94117.
    rest = other[head : size - tail]
    is_padded = size == len(other) and len(rest) > 1 and len(set(rest)) == 1
    least = _SHARED_EDGE - is_padded
    if other.endswith("00") and head < min(size, len(other)):
        least = _SHARED_EDGE - (size == len(other))
        is_padded, head = True, min(head, max(_SHARED_EDGE - 1, len(other.rstrip("0"))))
    shared = [(0, head)] * (head >= least) + [(size - tail, size)] * (tail >= least)
    if size == len(other):
        same = [at for at in range(size) if code[at] == other[at]]
        if len(same) >= max(_SHARED_EDGE, _SHARED_PLACES * size) and not is_padded:
            return [(at, at + 1) for at in same]
    return shared


def is_everyday_word(key: str) -> bool:
    """Return whether a folded word is common English, such as hope or long."""
    return key in _everyday_words()


@cache
def _everyday_words() -> frozenset[str]:
    from faker.providers.lorem.en_US import Provider

    return FUNCTION_WORDS.union(Provider.word_list, *Provider.parts_of_speech.values())
