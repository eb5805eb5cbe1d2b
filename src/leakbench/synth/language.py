"""Tells when texts are plainly not in the language of the sentences to plant in them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from leakbench.errors import LeakbenchError
from leakbench.spelling.json_text import is_json, strings
from leakbench.synth.locales import US, Locale, bundled_locales, load_locale
from leakbench.synth.profile import Profile
from leakbench.taxonomy import bundled_table

_COMMON = {name: frozenset(words.split()) for name, words in bundled_table("languages").items()}
_OTHER_SCRIPT = "a language with another script"
_OTHER_LANGUAGE = "another language"
_READ = 3000  # characters of each text
_TOGETHER = 50  # texts that are also read as one, since a short one cannot be told alone
_LEAD = 2  # common words more than the expected language has
_SCRIPT_SHARE = 0.3  # of the letters; code and names are often Latin in any language
_ROW_SHARE = 0.25  # of all rows, since code and logs have no language
_WORDS_A_HIT = 25  # prose has a common word in every so many distinct ones
_ACCENT_SHARE = 0.1  # of the words in lower case, which are no names
_WORD = re.compile(r"(?<![\w@./-])[^\W\d_]+(?![\w@/-]|\.\w)")
_NOT_LATIN = regex.compile(r"[^\P{L}\p{Latin}]")


def check_language(texts: Sequence[str], profile: Profile) -> int:
    """Stop if most texts are in another language than the locale's, or else return how many are.

    A locale whose language is not in `languages.toml` is not checked.
    """
    expected, name = _language(profile.locale), profile.locale.name if profile.locale else US
    if expected not in _COMMON:
        return 0
    counts = Counter(_languages(texts, expected))
    others = Counter({it: count for it, count in counts.items() if it and it != expected})
    if others.total() <= counts[expected] or others.total() < _ROW_SHARE * len(texts):
        return others.total()
    [(found, count)] = others.most_common(1)
    fitting = [each for each in bundled_locales() if _language(load_locale(each)) == found]
    fix = " or ".join(fitting) or "with a file of your own (see --copy-locale)"
    raise LeakbenchError(
        f"{count:,} of the {len(texts):,} texts seem to be in {found}, but the locale {name} "
        f"plants {expected}, so the figures would say nothing about them. Give --locale {fix}, "
        "or --any-language to plant anyway."
    )


def check_wording(profile: Profile) -> None:
    """Stop if a profile's own sentences are in another language than its locale."""
    if profile.locale and (expected := _language(profile.locale)) in _COMMON:
        parts = (part for own in profile.sentences.values() for each in own for part in each.parts)
        found = guess_language(" ".join(each for each in parts if isinstance(each, str)), expected)
        if found not in (None, expected):
            raise LeakbenchError(
                f"The sentences of the profile {profile.name} seem to be in {found}, but --locale "
                f"{profile.locale.name} is {expected}. Translate them, or delete them to get the "
                "locale's, or give --any-language."
            )


def guess_language(text: str, expected: str, lead: int = _LEAD) -> str | None:
    """Return a text's language, or None if it cannot be told. Doubt favours `expected`."""
    text = _said(text)[:_READ]
    if len(_NOT_LATIN.findall(text)) > _SCRIPT_SHARE * sum(map(str.isalpha, text)):
        return _OTHER_SCRIPT
    # Among words in lower case, one in capitals is an abbreviation, as "LE" and "ET" are.
    written = {each for each in _WORD.findall(text) if text.isupper() or not each.isupper()}
    words = set(map(str.lower, written))
    hits = {name: len(words & common) for name, common in _COMMON.items()}
    best = max(hits, key=lambda name: hits[name])
    if hits[best] < len(words) // _WORDS_A_HIT and _has_accents(written):
        return _OTHER_LANGUAGE
    if hits[best] >= hits[expected] + lead:
        return best
    return expected if hits[expected] >= max(hits[best], 1) else None


def _languages(texts: Sequence[str], expected: str) -> Iterator[str | None]:
    """Yield each text's language. One that does not show it has that of the texts around it."""
    for at in range(0, len(texts), _TOGETHER):
        some = [*map(_said, texts[at : at + _TOGETHER])]
        starts = " ".join(each[: _READ // len(some)] for each in some)
        usual = guess_language(starts, expected, _LEAD + 1)  # more words have more chance hits
        yield from (guess_language(each, expected) or usual for each in some)


def _said(text: str) -> str:
    """Return a text, or the words in its strings if it is JSON, whose keys are always English."""
    if not is_json(text):
        return text
    return " ".join(said for _, said in strings(text) if " " in said or not said.isascii())


def _has_accents(words: set[str]) -> bool:
    """Return whether many words have accents, as those of code, logs and lists of terms do not."""
    lower = [each for each in words if each.islower()]
    return sum(not each.isascii() for each in lower) > _ACCENT_SHARE * len(lower)


def _language(locale: Locale | None) -> str:
    return locale.file.language.strip().title() if locale else "English"
