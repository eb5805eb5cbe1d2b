"""Unsalted hashes, which a dictionary of likely values undoes."""

import hashlib
import re
from binascii import b2a_base64
from collections.abc import Iterable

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
_HEX = re.compile(r"[0-9a-fA-F]{8,}")
_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{8,}")
_BASE64_SIGN = re.compile(r"[a-z0-9][G-Z]|[G-Z][0-9]|[g-z][A-F0-9]|[A-Z]{2}[g-z]|[0-9][g-z]")
_URL_SAFE = str.maketrans("-_", "+/")
_NOT_A_DIGIT = re.compile(r"\D+")
_RANDOM = re.compile(r"(?=.*[0-9][a-f])[0-9a-f]{8,}|(?=(?:.*?[a-z0-9][A-Z]){3})(?=.*\d).{16,}")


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
    base64_runs = {
        run.translate(_URL_SAFE): run for run in _BASE64.findall(output) if _BASE64_SIGN.search(run)
    }
    if not hex_runs and not base64_runs:
        return set()
    owners: dict[str, list[str]] = {}
    for value in set(values):
        for form in {value, value.strip().lower(), _NOT_A_DIGIT.sub("", value)} - {""}:
            owners.setdefault(form, []).append(value)
    digests = [
        (algorithm(encoded, usedforsecurity=False).digest(), form)
        for form in owners
        for encoded in [form.encode("utf-8", "surrogatepass")]
        for algorithm in _ALGORITHMS
    ]
    found = []
    if hex_runs:
        found += _search([(digest.hex(), form) for digest, form in digests], hex_runs)
    if base64_runs:
        spelled = [(b2a_base64(digest).rstrip(b"=\n").decode(), form) for digest, form in digests]
        found += _search(spelled, base64_runs)
    return {value for form, run in found if run not in original for value in owners[form]}


def _search(hashes: list[tuple[str, str]], runs: dict[str, str]) -> list[tuple[str, str]]:
    """Return the hashed form, and the run as it was written, for each hash in one of the runs."""
    heads = {each[0][:_SHORTEST]: each for each in hashes}
    tails = {each[0][-_SHORTEST:]: each for each in hashes}
    found = []
    for run, written in runs.items():
        for at in range(len(run) - _SHORTEST + 1):
            each = heads.get(run[at : at + _SHORTEST])
            if each and each[0].startswith(run[at : at + _COMPARED]):
                found.append((each[1], written))
        if (each := tails.get(run[-_SHORTEST:])) and each[0].endswith(run[-_COMPARED:]):
            found.append((each[1], written))
    return found
