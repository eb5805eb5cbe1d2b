"""Telling text from bytes that could hide a value, and opening those that are only compressed."""

import base64
import codecs
import pickletools
import re
import zlib
from array import array
from collections.abc import Iterator
from contextlib import suppress

_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32
MOST_INFLATED = 1 << 26
_LAYERS = 4
_HASH_SIZES = (4, 8, 12, 16, 20, 28, 32, 48, 64)  # in bytes, of a packed number, an id or a hash
_LEAST_VECTOR = 16  # numbers

# NUL pads files and UTF-16, and terminals use ESC and backspace, so those are not counted.
_CONTROLS = r"\x01-\x07\x0e-\x1a\x1c-\x1f\x7f"
_CONTROL_BYTE = re.compile(f"[{_CONTROLS}]".encode())
_NO_TEXT = rf"[{_CONTROLS}\x80-\x9f\udc80-\udcff]"  # the last are bytes that are not UTF-8
_STRAY = re.compile(_NO_TEXT)
_CLUSTER = re.compile(rf"{_NO_TEXT}(?:.{{0,15}}?{_NO_TEXT}){{4}}", re.DOTALL)
_ACCENTS_IN_A_ROW = re.compile(rb"[\x80-\xff]{5}")
# What follows a dot is a token's signature, or a part of a name.
_BASE64 = re.compile(rb"(?<![A-Za-z0-9+/_.-])[A-Za-z0-9+/_-]{24,}+")
_WRAPPED_LINE = re.compile(rb"(?<![A-Za-z0-9+/])([A-Za-z0-9+/]{60,76}+)(?:\r?\n|\\n)")
_BASE85 = re.compile(rb"[A-Za-z0-9!#$%&()*+;<=>?@^_`{|}~-]{80,}+")
_BASE85_SIGNS = frozenset(b"!#$()*;<>?@^`{|}~")
_QUOTED = re.compile(rb"""b'((?:[^'\\\n]++|\\.)*+)'|(?<!\\)"((?:[^"\\\n]++|\\.)*+)\"""")
_BYTE_ESCAPE = re.compile(rb"\\(?:x|u00)[0189][0-9a-f]")  # of a byte that text seldom has
_ESCAPE = re.compile(rb"""\\(?:(?:x|u00)[0-9a-fA-F]{2}|[\\'"bfnrt])""")
_LONG_HEX = re.compile(rb"(?:[0-9a-fA-F]{2})+")


def is_text(data: bytes) -> bool:
    """Return whether bytes are text: UTF-8, or Latin letters in UTF-16 or a one-byte encoding."""
    data = data.removeprefix(codecs.BOM_UTF16_LE).removeprefix(codecs.BOM_UTF16_BE)
    allowed = 1 + len(data) // 200  # a character may be cut in half, and a log may have a stray
    text = data.decode(errors="surrogateescape")
    if len(_STRAY.findall(text)) <= allowed and not _CLUSTER.search(text):
        return True
    return not (_CONTROL_BYTE.search(data) or _ACCENTS_IN_A_ROW.search(data))


def inflate(data: bytes) -> bytes | None:
    """Return what one or more gzip or zlib streams hold, or None if `data` is not that.

    The last stream may be unfinished, as in a log that is still open.
    """
    content = bytearray()
    while data:
        inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
        try:
            content += inflater.decompress(data, MOST_INFLATED - len(content))
        except zlib.error:
            return None
        if len(content) >= MOST_INFLATED:
            return None
        data = inflater.unused_data.lstrip(b"\r\n")
    return bytes(content) or None


def embedded(text: bytes, layers: int = _LAYERS) -> Iterator[bytes | None]:
    """Yield the text that `text` holds compressed inside base64, base85, hex or byte escapes.

    Yield None for each long run that holds neither text nor numbers, as encrypted data does.
    """
    for data, is_random in _decoded_runs(text):
        if layers and (inner := inflate(data)):
            yield from contents_of(inner, layers - 1)
        # A shorter run is taken for a key, an id or a hash.
        elif is_random and len(data) > max(_HASH_SIZES) and not (is_text(data) or _is_vector(data)):
            yield None


def _decoded_runs(text: bytes) -> Iterator[tuple[bytes, bool]]:
    """Yield each run that may spell bytes, decoded, and whether it is too random to be a name."""
    joined = _WRAPPED_LINE.sub(lambda line: line[0 if _LONG_HEX.fullmatch(line[1]) else 1], text)
    for run in dict.fromkeys(_BASE64.findall(joined)):
        if _LONG_HEX.fullmatch(run):
            yield bytes.fromhex(run.decode()), not run.isdigit()
        else:
            whole = run[:-1] if len(run) % 4 == 1 else run
            # Two in five of base64's characters are capitals. A long path or name has fewer.
            capitals = len(re.findall(rb"[A-Z]", run)) / len(run)
            yield base64.urlsafe_b64decode(whole + b"=="), 0.25 < capitals < 0.7
    for run in _BASE85.findall(text):
        if len(_BASE85_SIGNS.intersection(run)) > 8:
            yield _from_base85(run), True
    for quoted in map(b"".join, _QUOTED.findall(text) if _BYTE_ESCAPE.search(text) else ()):
        if _BYTE_ESCAPE.search(quoted):
            unescaped = _ESCAPE.sub(
                lambda each: each[0].decode("unicode_escape").encode("latin-1"), quoted
            )
            yield unescaped, True


def contents_of(value: bytes, layers: int = _LAYERS) -> Iterator[bytes | None]:
    """Yield a stored value and all that it holds compressed, and None for each unreadable part."""
    yield value
    if layers and (inner := inflate(value)):
        yield from contents_of(inner, layers - 1)
    elif is_text(value):
        yield from embedded(value, layers)
    elif layers and (parts := _pickled_bytes(value)) is not None:
        for part in parts:
            yield from contents_of(part, layers - 1)
    elif not _is_vector(value):
        yield None


def has_hash_size(value: bytes) -> bool:
    """Return whether a database's blob is as long as a packed number, an id or a hash."""
    return len(value) in _HASH_SIZES


def _from_base85(run: bytes) -> bytes:
    """Return the bytes, or some that are not text if a word touches the run and spoils it."""
    try:
        return base64.b85decode(run)
    except ValueError:
        return b"\1" * (len(run) | 1)


def _is_vector(data: bytes) -> bool:
    """Return whether bytes are an embedding. Other bytes give floats of wild sizes."""
    return any(
        len(data) % array(code).itemsize == 0
        and len(data) >= _LEAST_VECTOR * array(code).itemsize
        and all(each == 0 or 1e-12 < abs(each) < 1e6 for each in array(code, data))
        for code in "fd"
    )


def _pickled_bytes(value: bytes) -> list[bytes] | None:
    """Return the byte strings in a pickle, whose other strings are plain. Nothing is unpickled."""
    if value.startswith(b"\x80") and value.endswith(b"."):
        with suppress(ValueError):
            arguments = (argument for _, argument, _ in pickletools.genops(value))
            return [bytes(each) for each in arguments if isinstance(each, bytes | bytearray)]
    return None
