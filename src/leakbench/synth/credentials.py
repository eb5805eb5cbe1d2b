"""Generates keys and tokens in the shapes that their issuers use. None of them opens anything."""

import json
import re
import string
import zlib
from base64 import b64encode, urlsafe_b64encode
from calendar import timegm
from collections.abc import Callable
from functools import partial
from random import Random
from textwrap import wrap

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from leakbench.synth.generators import Maker, ValueForms
from leakbench.synth.people import TABLE, Person

_BASE62 = string.digits + string.ascii_uppercase + string.ascii_lowercase
_ALPHABETS = {
    "digits": string.digits,
    "hex": string.digits + "abcdef",
    "base32": string.ascii_uppercase + "234567",
    "base62": _BASE62,
    "base64": _BASE62 + "+/",
    "base64url": _BASE62 + "-_",
}
_RUN = re.compile(r"<(\w+) (\d+)>")


def _fill_runs(shape: str, random: Random) -> str:
    """Replace each `<alphabet length>` in a shape with that many random characters."""
    return _RUN.sub(lambda run: "".join(random.choices(_ALPHABETS[run[1]], k=int(run[2]))), shape)


def _token(shapes: list[str], random: Random, _: Person) -> ValueForms:
    return ValueForms({"plain": _fill_runs(random.choice(shapes), random)})


def _with_crc(prefix: str, random: Random, _: Person) -> ValueForms:
    """Make a token that ends with its own CRC-32 in base 62, as GitHub's and npm's do."""
    body = _fill_runs("<base62 30>", random)
    crc = zlib.crc32(body.encode())
    check = "".join(_BASE62[crc // 62**place % 62] for place in reversed(range(6)))
    return ValueForms({"plain": prefix + body + check})


def _azure_storage(random: Random, _: Person) -> ValueForms:
    return ValueForms({"plain": b64encode(random.randbytes(64)).decode()})


def _basic(random: Random, _: Person) -> ValueForms:
    login = _fill_runs(f"{random.choice(TABLE['password_words']).lower()}:<base62 14>", random)
    return ValueForms({"plain": b64encode(login.encode()).decode()})


def _jwt(random: Random, person: Person) -> ValueForms:
    algorithm, size = random.choice([("HS256", 32), ("ES256", 64), ("RS256", 256)])
    issued = timegm(person.day.timetuple()) + random.randrange(86_400)
    claims = {"sub": _fill_runs("<hex 16>", random), "iat": issued, "exp": issued + 3600}
    header = {"alg": algorithm, "typ": "JWT"}
    parts = [json.dumps(each, separators=(",", ":")).encode() for each in (header, claims)]
    encoded = map(urlsafe_b64encode, [*parts, random.randbytes(size)])
    return ValueForms({"plain": b".".join(part.rstrip(b"=") for part in encoded).decode()})


def _rsa(random: Random) -> bytes:
    """Return PKCS #1's layout for 2048 bits. Its numbers are random, as finding primes is slow."""

    def element(tag: int, content: bytes) -> bytes:
        size = len(content)
        length = (
            [size] if size < 128 else [0x81, size] if size < 256 else [0x82, *divmod(size, 256)]
        )
        return bytes([tag, *length]) + content

    modulus, exponent, *others = (
        b"\0" + (random.getrandbits(bits) | 1 << bits - 1 | 1).to_bytes(bits // 8)
        for bits in (2048, 2048, *[1024] * 5)
    )
    numbers = b"\0", modulus, b"\1\0\1", exponent, *others
    return element(0x30, b"".join(element(2, number) for number in numbers))


def _elliptic(layout: serialization.PrivateFormat, random: Random) -> bytes:
    key = ec.derive_private_key(random.randrange(1, 2**255), ec.SECP256R1())
    return key.private_bytes(serialization.Encoding.DER, layout, serialization.NoEncryption())


def _openssh(random: Random) -> bytes:
    """Return OpenSSH's layout for Ed25519. The library's own writer cannot be seeded."""

    def strings(*items: bytes) -> bytes:
        return b"".join(len(item).to_bytes(4) + item for item in items)

    point = random.randbytes(32)
    public = strings(b"ssh-ed25519", point)
    private = random.randbytes(4) * 2 + public + strings(random.randbytes(32) + point, b"")
    private += bytes(range(1, -len(private) % 8 + 1))
    opening = b"openssh-key-v1\0" + strings(b"none", b"none", b"") + (1).to_bytes(4)
    return opening + strings(public, private)


def _pem(
    label: str, width: int, make: Callable[[Random], bytes], random: Random, _: Person
) -> ValueForms:
    body = wrap(b64encode(make(random)).decode(), width)
    lines = [f"-----BEGIN {label}-----", *body, f"-----END {label}-----"]
    return ValueForms(
        {"plain": "\n".join(lines)},
        {"escaped": "\\n".join(lines), "indented": "\n    ".join(lines)},
    )


_SEC1 = partial(_elliptic, serialization.PrivateFormat.TraditionalOpenSSL)
_PKCS8 = partial(_elliptic, serialization.PrivateFormat.PKCS8)

CREDENTIAL_MAKERS: dict[str, Maker] = {
    **{name: partial(_token, shapes) for name, shapes in TABLE["tokens"].items()},
    "CLOUD_KEY:azure": _azure_storage,
    "VENDOR_KEY:github": partial(_with_crc, "ghp_"),
    "VENDOR_KEY:npm": partial(_with_crc, "npm_"),
    "AUTH_TOKEN:basic": _basic,
    "JWT": _jwt,
    "PRIVATE_KEY:rsa": partial(_pem, "RSA PRIVATE KEY", 64, _rsa),
    "PRIVATE_KEY:ec": partial(_pem, "EC PRIVATE KEY", 64, _SEC1),
    "PRIVATE_KEY:pkcs8": partial(_pem, "PRIVATE KEY", 64, _PKCS8),
    "PRIVATE_KEY:openssh": partial(_pem, "OPENSSH PRIVATE KEY", 70, _openssh),
}
