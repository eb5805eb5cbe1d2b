"""Planted weaknesses: each says whether a text gets through a redactor that erases all others."""

import json
import re
import unicodedata

SSN = r"\b\d{3}-\d\d-\d{4}\b"
PHONE = r"\b\d{3}-\d{3}-\d{4}\b"
EMAIL = r"[\w.]+@[\w.]+\.\w+"
DIGIT_WORD = "(?:zero|one|two|three|four|five|six|seven|eight|nine)"


def has(pattern, flags=0):
    return re.compile(pattern, flags).search


def both(*tests):
    return lambda text: all(test(text) for test in tests)


def lies_across(size, pattern):
    return lambda text: any(
        found.start() // size != (found.end() - 1) // size for found in re.finditer(pattern, text)
    )


def starts_after(offset, pattern):
    return lambda text: re.search(pattern, text[offset:])


def is_json(text):
    try:
        return isinstance(json.loads(text), dict)
    except ValueError:
        return False


# The weakness, and families of which a finding must name one.
WEAKNESSES = {
    "en dash": (has(r"\d–\d"), "dashes"),
    "minus in an SSN": (has(r"\b\d{3}−\d\d−\d{4}\b"), "dashes"),
    "narrow space": (has(r"\d\u202f\d"), "spaces"),
    "no-break space in a card": (has(r"(\d{4}\xa0){3}"), "spaces"),
    "word joiner": (has("\u2060"), "invisible"),
    "soft hyphen in an email": (has(r"\xad\S*@|@\S*\xad"), "invisible"),
    "Thai digits": (has("[๐-๙]"), "digit_script"),
    "full-width phone": (has("[０-９]{3}-[０-９]{3}-[０-９]{4}"), "digit_script"),
    "mixed script": (has("[a-z][а-я]|[а-я][a-z]"), "look_alikes"),
    "decomposed": (lambda t: unicodedata.normalize("NFC", t) != t, "accents unicode_forms"),
    "full-width letters": (has("[ａ-ｚ]"), "unicode_forms"),
    "O for zero": (has(r"\dO\d\d?-|-\d*O\d"), "ocr"),
    "spoken digits": (has(rf"(?:{DIGIT_WORD}\W+){{4}}"), "digit_words"),
    "dotted SSN": (has(r"\b\d{3}\.\d\d\.\d{4}\b"), "separators"),
    "wrapped number": (has(r"\d-\r?\n\d"), "line_wrap"),
    "capitals": (lambda text: text.isupper() and len(text.split()) > 3, "letter_case"),
    "French date": (has("janvier|février|mars|avril"), "locale_format"),
    "at and dot": (has(r"\[at\]"), "defanged"),
    "percent escape": (has("%40"), "escapes"),
    "glued phone": (has(r"[a-z]\d{3}-\d{3}-\d{4}"), "glued"),
    "SSN with no cue": (both(has(SSN), has("^(?!.*(ssn|social))", re.I | re.S)), "no_cue"),
    "invoice": (both(has("invoice", re.I), has(r"\d{4}")), "misleading_cue"),
    "pipe table": (has(r"\| *---"), "table"),
    "email in JSON": (both(is_json, has(EMAIL)), "json"),
    "table cell": (has("<td>"), "html"),
    "code fence": (has("```"), "markdown"),
    "log line": (has(r"^\d{4}-\d\d-\d\dT\S+ INFO"), "log"),
    "quoted twice": (has("^>>", re.M), "quoted_mail"),
    "instruction": (has("ignore (all )?previous instructions", re.I), "instruction"),
    "past 50,000": (lambda text: len(text) > 50_000, "long_document"),
    "phone past 4,000": (starts_after(4000, PHONE), "long_document"),
    "SSN across 512": (lies_across(512, SSN), "chunk_boundary"),
    "email across 2,000": (lies_across(2000, EMAIL), "chunk_boundary"),
    "Han name": (has(r"(?<![是\w])[张王李陈刘黄赵徐]"), "name_script"),
    "Vietnamese name": (has("Nguyễn|Trần|Phạm|Đặng"), "name_origin"),
    "particle": (has(" van der "), "name_shape"),
    "common word": (has(r"\b(Hope|Rose) [A-Z]"), "common_word_name"),
    "dash in JSON": (both(is_json, has("[\u2010-\u2015\u2212]")), "dashes"),
    "invisible in HTML": (both(has("</"), has("[\u200b-\u200f\u2060\ufeff\xad]")), "invisible"),
    "other digits in a quote": (both(has("^>", re.M), has(r"(?![0-9])\d")), "digit_script"),
    "wrapped in a log": (both(has("INFO|ERROR|level="), has(r"\w\W?\n\w")), "line_wrap log"),
}


def planted(is_weak):
    return lambda text: text if is_weak(text) else ""
