"""Escapes and encodings, which hide nothing from a reader."""

import html
import json
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import filterfalse, pairwise

from leakbench.spelling.base64_hex import as_text, decode_run, decodings, read_bytes
from leakbench.spelling.hashes import looks_random
from leakbench.spelling.mojibake import mojibake

# The word after an escape is part of the match, to tell the `\n` of `C:\nancy` from a line end.
_ESCAPE = re.compile(
    r"""(
        (?:\\u[0-9a-fA-F]{4})+ | \\U000[0-9a-fA-F]{5} | \\[nrtbf"/\\]
      | (?:\\x[0-9a-fA-F]{2})+ | (?:\\(?:[23][0-7]{2}|033))+
      | &(?:\#[0-9]{1,7}|\#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});
      | (?:%[0-9a-fA-F]{2}|\\'[c-f][0-9a-f])+
      | <U\+[0-9A-F]{4}> | %u[0-9a-fA-F]{4} | \\u\{[0-9a-fA-F]{2,5}\}
    )(?=([A-Za-z0-9]{0,20}))""",
    re.VERBOSE,
)
_RTF_LETTER = re.compile(r"\\u(-?[1-9][0-9]{2,4})(?:\?|\\'3f)")
_BYTE = re.compile(r"\\([0-7]{3})|(?:%|=|\\[x'])(..)")
_ANSI = re.compile(r"(?:\x1b\[|\x9b|\\e\[|\^\[\[)[0-9;:]*[A-Za-z]")
# A log may drop or respell the escape character. The code that resets a colour then tells.
_COLOUR, _RESET = re.compile(r"(?:#033|[␛?\ufffd])?\[[0-9;]+m"), re.compile(r"\[(?:0?0|[34]9)m")
_MAIL_HEADER_WORD = re.compile(r"=\?[\w-]+\?[BbQq]\?[^?\s]+\?=")
# Only bytes outside ASCII and soft line ends show that a text is quoted-printable: x=41 is not.
_QUOTED_PRINTABLE_SIGN = re.compile(r"=(?:[C-F][0-9A-F]|\r?\n)")
_QUOTED_PRINTABLE = re.compile(r"(?:=[0-9A-F]{2})+")
_SOFT_LINE_END = re.compile(r"(?<![=\s])=\r?\n|(?<= )=\r?\n")
_PUNYCODE = re.compile(r"\bxn--([a-z0-9-]{2,59})")
# Words, numbers and hex that is no UTF-8 or UTF-16, which are too common to try to decode.
_PLAIN_WORD = re.compile(
    r"""[A-Z]?[a-z]{5,} | (?!(?:3[0-9]){2,}$) [0-9/-]{,15}
      | (?!(?:[02-7].|[cd].[89ab].|[ef].(?:[89ab].){2,3})++$|.*00..00) [0-9a-f]{12,}""",
    re.VERBOSE,
)
_SEARCHED = 100_000  # characters; in a longer text, a search for each word would be too slow
_LAYERS = 3  # JSON inside JSON inside a URL
_ENCODED_RUN = re.compile(r"(?:[A-Za-z0-9+/]{60,}+\r?\n)*+[A-Za-z0-9+/_-]{2,}+={0,2}")
# 41 64 61, 41:64:61, 0x41, 0x64 or 41-64-61. Two numbers with a dash are a range.
_SPACED_HEX = re.compile(
    r"""[0-9a-fA-F](?<![0-9A-Za-z].) (?:(?<=0)x[0-9a-fA-F])? [0-9a-fA-F]
        (?: (?: (?:[:,]\ ?|\ \ ?|,?\r?\n\ ?) (?:0x)? [0-9a-fA-F]{2} (?![0-9A-Za-z]) )++
          | (?: -[0-9a-fA-F]{2} (?![0-9A-Za-z]) ){2,}+ )""",
    re.VERBOSE,
)
_HEX_BYTE = re.compile(r"[0-9a-fA-F]{2}")
_SPACED_HEX_OR_BYTE = re.compile(rf"{_SPACED_HEX.pattern} | \b[3-7][0-9a-fA-F]\b", re.VERBOSE)
_UNREADABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffd]+")
_LONGEST_WORD = 24  # characters
_SHORTEST_SPACED_HASH = 8  # bytes; a MAC address has six
_MIN_UNMISTAKABLE = 8  # characters; fewer can be readable by chance


def may_have_escapes(text: str) -> bool:
    return "\\" in text or "&" in text or "%" in text or "<U+" in text


def unescape(text: str, original: str = "") -> str:
    """Undo JSON, HTML, percent and byte escapes, except those that `original` has too."""
    return _unescape(text, lambda: set(_ESCAPE.findall(original)))


def _unescape(text: str, find_literal: Callable[[], set[tuple[str, str]]]) -> str:
    if not may_have_escapes(text) or not _ESCAPE.search(text):
        return text
    literal = find_literal()

    def undo(match: re.Match[str]) -> str:
        escape = match[1]
        if match.groups() in literal:
            return escape
        if escape[0] == "&":
            return html.unescape(escape)
        if escape.startswith(("<", "%u", "\\u{", "\\U")):  # as R, JavaScript and Python write it
            return chr(int(escape.strip("<>%\\uU+{}"), 16))
        if escape[0] == "%" or escape[1] in "x'0123":
            return _decode_bytes(escape)
        return str(json.loads(f'"{escape}"'))

    for _ in range(_LAYERS):
        text, before = _ESCAPE.sub(undo, text), text
        if text == before:
            break
    return text


def _decode_bytes(escaped: str) -> str:
    """Return the text of escaped bytes, which are UTF-8 or else Latin-1."""
    data = bytes(
        int(octal, 8) if octal else int(pair, 16) for octal, pair in _BYTE.findall(escaped)
    )
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")


def _undo_transport(text: str, original: str) -> str:
    """Undo what a terminal, a mail program or a wrong character set did to a text."""
    if "[" in text or "\x9b" in text:
        own = set(_ANSI.findall(original)) if _ANSI.search(text) else ()
        text = _ANSI.sub(lambda code: code[0] if code[0] in own else "", text)
        if _RESET.search(text) and not _RESET.search(original):
            text = _COLOUR.sub("", text)
    if "=?" in text and not original.isascii():
        text = _MAIL_HEADER_WORD.sub(_decode_header_word, text)
    if _QUOTED_PRINTABLE_SIGN.search(text) and not _QUOTED_PRINTABLE_SIGN.search(original):
        # A wrong guess must hide nothing, so what might be a value's own digits is kept: id=41.
        text = _QUOTED_PRINTABLE.sub(_decode_quoted, _SOFT_LINE_END.sub(_join_lines, text))
    if original.isascii():
        return text
    text = _PUNYCODE.sub(lambda name: name[1].encode().decode("punycode", "ignore"), text)
    if text.isascii() or (present := set(text)) <= (known := set(original)):
        return text
    repairs = {
        garbled: letter
        for letter in sorted(known)
        for garbled in mojibake(letter)
        if garbled[0] in present and not known.issuperset(garbled)
    }
    if not repairs:
        return text
    pattern = "|".join(map(re.escape, sorted(repairs, key=len, reverse=True)))
    return re.sub(pattern, lambda garbled: repairs[garbled[0]], text)


def _decode_header_word(word: re.Match[str]) -> str:
    from email.policy import default

    try:
        return f"{word[0]} {default.header_factory('subject', word[0])}"
    except UnicodeError:  # half of a surrogate pair
        return word[0]


def _join_lines(soft_end: re.Match[str]) -> str:
    """Drop a soft line end, unless it is the padding of a line of base64."""
    line = soft_end.string[max(soft_end.start() - 80, 0) : soft_end.start()]
    run = re.split(r"[^A-Za-z0-9+/_-]", line)[-1]
    is_padding = len(run) % 4 == 3 and (looks_random(run) or decode_run(run))
    return soft_end[0] if is_padding else ""


def _decode_quoted(escaped: re.Match[str]) -> str:
    is_escape = len(escaped[0]) > 3 or escaped[0][1] in "CDEF" or escaped[0] in ("=3D", "=0A")
    is_hash = re.match(r"[0-9A-F]{6}", escaped.string[escaped.end() : escaped.end() + 6])
    return _decode_bytes(escaped[0]) if is_escape and not is_hash else escaped[0]


def reveal(text: str, original: str) -> str:
    """Return `text` with its escapes and mojibake undone, and its base64 and hex spelled out.

    What is decoded follows its run and does not replace it, so a wrong guess hides nothing.
    """
    return _Revealer(original).reveal(text, _LAYERS)


class _Revealer:
    def __init__(self, original: str) -> None:
        self._original = original

    def reveal(self, text: str, layers: int) -> str:
        def with_meaning(match: re.Match[str]) -> str:
            run = match[0]
            found = meanings.get(run)
            return (
                " ".join([run, *(self.reveal(each, layers - 1) for each in found)])
                if found
                else run
            )

        if "\\u" in text:
            text = _RTF_LETTER.sub(self._rtf_letter, text)
        text = _undo_transport(_unescape(text, lambda: self._escapes), self._original)
        if layers:
            text = self._with_spaced_hex(text)
        runs = filterfalse(_PLAIN_WORD.fullmatch, set(_ENCODED_RUN.findall(text)) if layers else ())
        meanings = {
            run: found
            for run in filter(decodings, runs)
            if (found := list(filter(self._is_meant, decodings(run)))) and run not in self._runs
        }
        return _ENCODED_RUN.sub(with_meaning, text) if meanings else text

    def _rtf_letter(self, escape: re.Match[str]) -> str:
        """Return the letter if the input has it. If not, the escape may be JSON's."""
        letter = chr(int(escape[1]) % 0x10000)
        return letter if letter in self._characters else escape[0]

    def _with_spaced_hex(self, text: str) -> str:
        """Follow each run of separated hex bytes with the text or the hash that it spells."""
        meanings = {
            run: found
            for run in set(_SPACED_HEX.findall(text))
            if (found := self._spelled_by(run)) and run not in self._spaced_runs
        }
        if not meanings:
            return text
        pattern = _SPACED_HEX
        if any(
            len(word) > 2 and word in self._words for each in meanings.values() for word in each
        ):
            # Where values are written so, a value of one character is a single byte.
            pattern = _SPACED_HEX_OR_BYTE
            for word in self._words:
                if len(word) == 1:
                    meanings[f"{ord(word):x}"] = meanings[f"{ord(word):X}"] = [word]
        return pattern.sub(lambda run: " ".join([run[0], *meanings.get(run[0], ())]), text)

    def _spelled_by(self, run: str) -> list[str]:
        """Return the text in a run, and the input's words that are joined in it.

        Neighbouring values, and words such as "de" or "12" that only look like bytes, are one run.
        """
        whole = "".join(_HEX_BYTE.findall(run))
        found = []
        for piece in _UNREADABLE.split(read_bytes(bytes.fromhex(whole))):
            if is_meant := self._is_meant(piece):
                found.append(piece)
            for word in re.findall(r"\w\w+", piece):
                if not is_meant or word not in self._words:
                    found += self._own_words_in(word)
        is_hash = len(whole) >= 2 * _SHORTEST_SPACED_HASH and looks_random(whole)
        return found + [whole] * (is_hash and not as_text(bytes.fromhex(whole)))

    def _own_words_in(self, joined: str) -> Iterator[str]:
        """Yield the input's words of two characters or more in a longer one, left to right."""
        at = 0
        while at < len(joined):
            cuts = (
                joined[at:end] for end in range(min(at + _LONGEST_WORD, len(joined)), at + 1, -1)
            )
            if word := next(filter(self._words.__contains__, cuts), ""):
                yield word
            at += len(word) or 1

    def _is_meant(self, decoded: str) -> bool:
        if len(decoded) >= _MIN_UNMISTAKABLE:
            return True
        words = re.split(r"[ ,.:;/'-]+", decoded.rstrip(" ,.:;\n"))
        return len(decoded) > 1 and all(map(self._has_word, words))

    def _has_word(self, word: str) -> bool:
        if len(self._original) > _SEARCHED:
            return word in self._words
        parts = self._original.split(word) if word.isalnum() else []
        return any(not (a[-1:].isalnum() or b[:1].isalnum()) for a, b in pairwise(parts))

    @cached_property
    def _escapes(self) -> set[tuple[str, str]]:
        return set(_ESCAPE.findall(self._original))

    @cached_property
    def _characters(self) -> set[str]:
        return set(self._original)

    @cached_property
    def _runs(self) -> set[str]:
        return set(_ENCODED_RUN.findall(self._original))

    @cached_property
    def _spaced_runs(self) -> set[str]:
        return set(_SPACED_HEX.findall(self._original))

    @cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"\w+", self._original))
