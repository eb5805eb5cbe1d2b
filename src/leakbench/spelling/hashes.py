"""Unsalted hashes, which a dictionary of likely values undoes."""

import hashlib
import re
from binascii import b2a_base64
from collections.abc import Iterable
from functools import lru_cache
from itertools import count
from operator import itemgetter

_ALGORITHMS = (
    hashlib.md5,
    hashlib.sha1,
    hashlib.sha224,
    hashlib.sha256,
    hashlib.sha384,
    hashlib.sha512,
)
_SHORTEST = 8  # characters of a hash that is cut short
_COMPARED = 12  # characters that must agree where the output has that many
_HEAD_SIZE = 9  # bytes, which make whole characters in both hex and base64
_HEAD, _TAIL = itemgetter(slice(_HEAD_SIZE)), itemgetter(slice(-_SHORTEST // 2, None))
_HEX = re.compile(r"[0-9a-fA-F]{8,}")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{8,}")
_BASE64_SIGN = re.compile(r"[a-z0-9][G-Z]|[G-Z][0-9]|[g-z][A-F0-9]|[A-Z]{2}[g-z]|[0-9][g-z]")
_URL_SAFE = str.maketrans("-_", "+/")
_NOT_A_DIGIT = re.compile(r"\D+")
_RANDOM = re.compile(r"(?=.*[0-9][a-f])[0-9a-f]{8,}|(?=(?:.*?[a-z0-9][A-Z]){3})(?=.*\d).{16,}")


@lru_cache(maxsize=256)
def looks_random(word: str) -> bool:
    """Return whether a word has the shape of a hash or a ciphertext."""
    return len(word) >= _SHORTEST and bool(
        _RANDOM.fullmatch(word[:128].lower() if word.isupper() else word[:128])
    )


def find_hashed(values: Iterable[str], output: str, original: str) -> set[str]:
    """Return the values of which the output has an unsalted hash that the original lacks.

    A value is hashed as written, in lower case and as its digits. The hash is MD5, SHA-1 or SHA-2,
    in hex or base64, whole or cut short.
    """
    hex_runs = {run.lower(): run for run in _HEX.findall(output)}
    others = (run for run in _BASE64.findall(output) if run not in hex_runs)
    base64_runs = {run.translate(_URL_SAFE): run for run in others if _BASE64_SIGN.search(run)}
    if not hex_runs and not base64_runs:
        return set()
    owners: dict[str, list[str]] = {}
    for value in set(values):
        digits = _NOT_A_DIGIT.sub("", value)
        is_number = 3 * len(digits) >= len(value) or len(digits) >= _SHORTEST
        for form in {value, value.strip().lower(), digits if is_number else value}:
            owners.setdefault(form, []).append(value)
    forms = list(owners)
    digests = [
        algorithm(encoded, usedforsecurity=False).digest()
        for encoded in [form.encode("utf-8", "surrogatepass") for form in forms]
        for algorithm in _ALGORITHMS
    ]
    found: list[tuple[int, str]] = []
    if hex_runs:
        found += _search(b"".join(map(_HEAD, digests)).hex(), 2 * _HEAD_SIZE, hex_runs)
        tails = dict(zip(map(_TAIL, digests), count(), strict=False))
        for run, written in hex_runs.items():
            at = tails.get(bytes.fromhex(run[-_SHORTEST:]))
            if at is not None and digests[at].hex().endswith(run[-_COMPARED:]):
                found.append((at, written))
    if base64_runs:
        heads = b2a_base64(b"".join(map(_HEAD, digests)), newline=False).decode()
        found += _search(heads, 4 * _HEAD_SIZE // 3, base64_runs)
    known = {*_HEX.findall(original), *_BASE64.findall(original)} if found else ()
    hashed = (forms[at // len(_ALGORITHMS)] for at, run in found if run not in known)
    return {value for form in hashed for value in owners[form]}


def _search(hashes: str, size: int, runs: dict[str, str]) -> list[tuple[int, str]]:
    """Return the number of each hash that a run has, and the run as it was written.

    `hashes` holds the first `size` characters of each.
    """
    starts = {hashes[at : at + _SHORTEST]: at for at in range(0, len(hashes), size)}
    return [
        (starts[head] // size, written)
        for run, written in runs.items()
        for at in range(len(run) - _SHORTEST + 1)
        if (head := run[at : at + _SHORTEST]) in starts
        and hashes.startswith(run[at : at + _COMPARED], starts[head])
    ]
