"""Unsalted hashes, which a dictionary of likely values undoes."""

import hashlib
import re
from binascii import a2b_base64, b2a_base64
from collections.abc import Collection
from functools import cache, lru_cache
from typing import Any

_ALGORITHMS = "md5", "sha1", "sha224", "sha256", "sha384", "sha512"
# These are rare, so each is tried only where a run is as long as it is in hex or base64.
_RARE_ALGORITHMS = {56: "sha512_224", 38: "sha512_224", 64: "sha512_256", 43: "sha512_256"}
_SHORTEST = 8  # characters of a hash that is cut short
_COMPARED = 12  # characters that must agree where the output has that many
_WHOLE = 22  # characters of the shortest whole hash, which is MD5 in base64
_SIZES = range(_SHORTEST, _COMPARED + 1)
_PIECES = re.compile(rf"(?=(\S{{{_SHORTEST},{_COMPARED}}}))")
_HEX = re.compile(r"[0-9a-fA-F]{8,}")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{8,}")
_BASE64_SIGN = re.compile(r"[a-z0-9][A-Z]|[A-Zg-z][0-9]|[A-Z]{2}[a-z]|[0-9][g-z]|[+]")
HASH_SIGN = re.compile(rf"[0-9a-fA-F]{{8}}|{_BASE64_SIGN.pattern}")  # any hash has one
_LONG_BASE64 = re.compile(rf"[A-Za-z0-9+/_-]{{{_WHOLE},}}")
_URL_SAFE = str.maketrans("-_", "+/")
_RANDOM = re.compile(r"(?=.*?[0-9][a-f])[0-9a-f]{8,}|(?=(?:.*?[a-z0-9][A-Z]){3})(?=.*\d).{16,}")


@lru_cache(maxsize=256)
def looks_random(word: str) -> bool:
    """Return whether a word has the shape of a hash or a ciphertext."""
    return len(word) >= _SHORTEST and bool(
        _RANDOM.fullmatch(word[:128].lower() if word.isupper() else word[:128])
    )


def has_clear_hash(text: str) -> bool:
    """Return whether a text has a run that a surrogate seldom has: hex, or long base64."""
    has_hex = not all(map(str.isdigit, _HEX.findall(text)))
    return has_hex or any(map(looks_random, _LONG_BASE64.findall(text)))


def find_hashed(values: Collection[str], output: str, original: str) -> set[str]:
    """Return the values of which the output has an unsalted hash that the original lacks.

    The hash is MD5, SHA-1 or SHA-2, in hex or base64, whole or cut short.
    """
    hex_runs, runs = set(_HEX.findall(output)), set(_BASE64.findall(output))
    base64_runs = set(filter(_BASE64_SIGN.search, runs - hex_runs))
    if not hex_runs and not base64_runs:
        return set()
    spell = _all_forms if has_clear_hash(output) else _plain_forms
    forms = [(e.encode("utf-8", "surrogatepass"), value) for value in values for e in spell(value)]
    if max(map(len, runs)) >= _WHOLE:  # as SQL Server hashes its text
        forms += [(value.encode("utf-16-le", "surrogatepass"), value) for value in values]
    if not (hashed := _hashed_in(dict(forms), hex_runs, base64_runs)):
        return set()
    # The original's own runs seldom match, so they are set aside only now.
    known = {*_HEX.findall(original), *_BASE64.findall(original)}
    hashed = _hashed_in(hashed, hex_runs - known, base64_runs - known)
    return {value for form, value in forms if form in hashed}


@lru_cache(maxsize=256)  # a case asks for each value several times
def digits_of(value: str) -> str:
    return "".join(filter(str.isdecimal, value))


def _plain_forms(value: str) -> set[str]:
    """Return a value as written and in lower case, and a number also as its digits."""
    digits = digits_of(value)
    return {value, value.strip().lower(), digits if 2 * len(digits) >= len(value) else value}


def _all_forms(value: str) -> set[str]:
    """Return also what a redactor may make of a value first, such as E.164 or a line for md5sum."""
    forms, number = _plain_forms(value), digits_of(value)
    if number != value and (3 * len(number) >= len(value) or len(number) >= _SHORTEST):
        forms.add(value.replace(" ", ""))
        if "+" in value or len(number) == 10:
            forms.add(f"+{number}" if "+" in value else f"+1{number}")
    forms.update([value.strip().upper(), value + "\n", value.lower() + "\n"])
    if "@" in value:
        forms.update([form.strip("@").partition("@")[0] for form in forms])
    return forms


def _hashed_in(forms: Collection[bytes], hex_runs: set[str], base64_runs: set[str]) -> set[bytes]:
    """Return each text whose hash opens anywhere in a run, or ends where a hex run ends."""
    in_base64 = set(_PIECES.findall(" ".join(base64_runs).translate(_URL_SAFE)))
    rare = filter(None, map(_RARE_ALGORITHMS.get, map(len, hex_runs | base64_runs)))
    algorithms = {*_ALGORITHMS, *rare}
    if not (candidates := _with_shown_ends(forms, algorithms, "".join(hex_runs), in_base64)):
        return set()
    in_hex = set(_PIECES.findall(" ".join(hex_runs).lower()))
    endings = {run[-_COMPARED:].lower() for run in hex_runs}

    def is_shown(digest: bytes) -> bool:
        as_hex, as_base64 = digest.hex(), b2a_base64(digest).decode()
        return any(
            as_hex[:size] in in_hex or as_hex[-size:] in endings or as_base64[:size] in in_base64
            for size in _SIZES
        )

    return {form for form, digest in candidates if is_shown(digest)}


def _with_shown_ends(
    forms: Collection[bytes], algorithms: set[str], hex_digits: str, in_base64: set[str]
) -> list[tuple[bytes, bytes]]:
    """Return each text, with its hash, where the output has the hash's first or last four bytes.

    That rules out nearly every hash, and is compared in bulk.
    """
    size = len(hex_digits)
    # A hash may start at any digit, so the digits are cut into eights from each of eight offsets.
    windows = "".join([hex_digits[at : size - (size - at) % 8] for at in range(8)])
    ends = bytes.fromhex(windows) + b"".join([a2b_base64(piece[:8])[:4] for piece in in_base64])
    shown, found = set(_in_fours(ends)), []
    for empty in map(_empty_hash, algorithms):
        digests = []
        for form in forms:
            hasher = empty.copy()
            hasher.update(form)
            digests.append(hasher.digest())
        fours, step = _in_fours(b"".join(digests)), empty.digest_size // 4
        if not (shown.isdisjoint(fours[::step]) and shown.isdisjoint(fours[step - 1 :: step])):
            rows = zip(forms, digests, fours[::step], fours[step - 1 :: step], strict=True)
            found += [(form, digest) for form, digest, *own in rows if shown.intersection(own)]
    return found


@cache
def _empty_hash(algorithm: str) -> Any:
    """Return a hash to copy, which is faster than to make one."""
    return hashlib.new(algorithm, usedforsecurity=False)


def _in_fours(data: bytes) -> memoryview:
    """Return each four bytes as one number."""
    return memoryview(data).cast("I")
