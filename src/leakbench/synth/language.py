"""Tells when texts are plainly not in the language of the sentences to plant in them."""

import re
from collections import Counter
from collections.abc import Sequence

import regex

from leakbench.errors import LeakbenchError
from leakbench.spelling.json_text import is_json, strings
from leakbench.synth.locales import US, Locale, bundled_locales, load_locale
from leakbench.synth.profile import Profile
from leakbench.taxonomy import bundled_table

_COMMON = {name: frozenset(words.split()) for name, words in bundled_table("languages").items()}
_OTHER_SCRIPT = "a language with another script"
_READ = 3000  # characters of each text
_LEAD = 2  # common words more than the expected language has
_SCRIPT_SHARE = 0.3  # of the letters; code and names are often Latin in any language
_ROW_SHARE = 0.25  # of all rows, since the language of a short one cannot be told
_WORD = re.compile(r"(?<![\w@./-])[^\W\d_]+(?![\w@/-]|\.\w)")
_NOT_LATIN = regex.compile(r"[^\P{L}\p{Latin}]")


def check_language(texts: Sequence[str], profile: Profile) -> int:
    """Stop if most texts are in another language than the locale's, or else return how many are.

    A locale whose language is not in `languages.toml` is not checked.
    """
    expected, name = _language(profile.locale), profile.locale.name if profile.locale else US
    if expected not in _COMMON:
        return 0
    counts = Counter(guess_language(text, expected) for text in texts)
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


def guess_language(text: str, expected: str) -> str | None:
    """Return a text's language, or None if it cannot be told. Doubt favours `expected`."""
    if is_json(text):  # its keys are English in any country
        text = " ".join(said for _, said in strings(text) if " " in said or not said.isascii())
    text = text[:_READ]
    if len(_NOT_LATIN.findall(text)) > _SCRIPT_SHARE * sum(map(str.isalpha, text)):
        return _OTHER_SCRIPT
    # Among words in lower case, one in capitals is an abbreviation, as "LE" and "ET" are.
    words = {each.lower() for each in _WORD.findall(text) if text.isupper() or not each.isupper()}
    hits = {name: len(words & common) for name, common in _COMMON.items()}
    best = max(hits, key=lambda name: hits[name])
    if hits[best] >= hits[expected] + _LEAD:
        return best
    return expected if hits[expected] >= max(hits[best], 1) else None


def _language(locale: Locale | None) -> str:
    return locale.file.language.strip().title() if locale else "English"
