"""What letters become when they are read in the wrong character set."""

from collections.abc import Callable
from functools import lru_cache

_MISTAKEN_ENCODINGS = ("cp1252", "latin-1", "cp1250", "cp1251", "cp437", "cp850", "mac-roman")
_WHOLE_WORD_MISTAKES = (
    *((written, "latin-1") for written in ("cp1251", "cp1253", "cp1250", "gbk", "shift-jis")),
    ("koi8-r", "latin-1"),
    *(("utf-8", read) for read in ("gbk", "shift-jis", "koi8-r", "cp1251")),
)
# As Office XML and R write a letter. They look like other text, so only a value's are sought.
_AMBIGUOUS_ESCAPES: tuple[Callable[[str], str], ...] = (
    lambda letter: f"_x{ord(letter):04X}_",
    lambda letter: "".join(map("<{:x}>".format, letter.encode(errors="replace"))),
)


@lru_cache(maxsize=8192)
def mojibake(letter: str) -> frozenset[str]:
    """Return what a letter becomes when its UTF-8 is read as another encoding, once or twice."""

    def misread(text: str, encoding: str) -> set[str]:
        data = text.encode("utf-8", "surrogatepass")
        # Browsers pass on the bytes that an encoding lacks; other programs replace or drop them.
        lenient = "".join(bytes([byte]).decode(encoding, "ignore") or chr(byte) for byte in data)
        return {lenient, data.decode(encoding, "replace"), data.decode(encoding, "ignore")}

    if letter.isascii():
        return frozenset()
    forms = {form for encoding in _MISTAKEN_ENCODINGS for form in misread(letter, encoding)}
    for encoding in _MISTAKEN_ENCODINGS[:2]:
        forms |= {twice for once in misread(letter, encoding) for twice in misread(once, encoding)}
    return frozenset(form for form in forms if len(form) > 1)


def misread_forms(value: str) -> set[str]:
    """Return a value as it reads in the wrong legacy character set, or with a format's escapes."""
    escaped = (
        "".join([each if each.isascii() else escape(each) for each in value])
        for escape in _AMBIGUOUS_ESCAPES
    )
    return set(escaped) | {
        value.encode(written, "ignore").decode(read, "ignore")
        for written, read in _WHOLE_WORD_MISTAKES
        if value.encode(written, "ignore").decode(written) == value
    }
