"""Reading a run of base64 or hex as text."""

import binascii
import re
from functools import lru_cache

_HEX_BYTES = re.compile(r"(?:[0-9a-fA-F]{2})+")
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_SEPARATORS = [re.compile(each) for each in (r"[_-]", r"\s", r"[/+_\s-]")]


@lru_cache(maxsize=4096)
def decodings(run: str) -> list[str]:
    """Return what a run says as base64 or hex: whole, or else between its separators."""
    whole = decode_run("".join(run.split()))
    if whole is not None or run.isalnum():
        return [whole] if whole else []
    for separator in _SEPARATORS:
        pieces = separator.split(run)
        found = [text for piece in pieces if piece != run and (text := decode_run(piece))]
        if found:
            return found
    return []


def decode_run(run: str) -> str | None:
    """Return the text that a whole run has as hex or base64, if it has any."""
    unpadded = run.rstrip("=").removeprefix("0x")
    if len(unpadded) < 3:
        return None
    # Most runs are no encoding, and to test for that is much faster than to raise an error.
    if _HEX_BYTES.fullmatch(unpadded) and (text := as_text(bytes.fromhex(unpadded))):
        return text
    if len(unpadded) % 4 == 1:
        return None
    return as_text(binascii.a2b_base64(unpadded.encode().translate(_URL_SAFE) + b"==")) or None


def as_text(data: bytes) -> str | None:
    """Return bytes as text, unless they are no printable text."""
    text = read_bytes(data)
    is_text = "\ufffd" not in text or text.encode() == data
    return text if is_text and "".join(text.split()).isprintable() else None


def read_bytes(data: bytes) -> str:
    """Return bytes as UTF-8, or as UTF-16 if they have the zeros of Latin letters in it."""
    # Those fall on every other byte, unlike the zeros that pad a field.
    surplus = data[::2].count(0) - data[1::2].count(0) if 0 in data else 0
    if len(data) < 4 or 3 * abs(surplus) < len(data):
        return data.decode(errors="replace")
    order = "be" if surplus > 0 else "le"
    return data.decode(f"utf-16-{order}", "replace").removeprefix("\ufeff")
