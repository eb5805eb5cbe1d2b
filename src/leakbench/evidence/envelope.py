"""The DSSE envelope around a statement."""

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import CryptoSigner, SSlibKey  # type: ignore[attr-defined]

from leakbench.evidence.keys import fingerprint
from leakbench.evidence.statement import Statement
from leakbench.files import SCORECARD, SIGNATURE, pretty_json
from leakbench.runs.store import VERDICTS

_PAYLOAD_TYPE = "application/vnd.in-toto+json"


class BadSignatureError(Exception):
    """The signature is bad, so nothing in its envelope can be trusted."""


class SignatureLine(msgspec.Struct):
    """One signature of an envelope.

    `keyid` is the SHA-256 of the public key in DER.
    """

    keyid: str
    sig: str


class StoredEnvelope(msgspec.Struct, rename="camel"):
    """`signature.json`: a DSSE envelope. `payload` is the statement, in base64."""

    payload: str
    payload_type: str
    signatures: list[SignatureLine]


def seal(statement: Statement, key: Ed25519PrivateKey) -> bytes:
    envelope = Envelope(msgspec.json.encode(statement), _PAYLOAD_TYPE, {})
    envelope.sign(CryptoSigner(key, _as_library_key(key.public_key())))
    return pretty_json(envelope.to_dict())


def unseal(content: bytes, trusted: Ed25519PublicKey | None) -> tuple[Statement, Ed25519PublicKey]:
    """Check an envelope's signature, and return its statement and the key that signed it.

    With no `trusted` key, the one that the statement names is tried, which proves no origin.
    """
    envelope = _read_envelope(content)
    key = trusted or _own_key(_read_statement(envelope))
    if trusted and fingerprint(key) not in envelope.signatures:
        raise BadSignatureError(
            f"It was signed with another key, not with this one ({fingerprint(key)})."
        )
    try:
        envelope.verify([_as_library_key(key)], threshold=1)
    except VerificationError:
        raise _edited("the signature does not match its statement") from None
    return _read_statement(envelope), key


def _read_envelope(content: bytes) -> Envelope:
    try:
        stored = msgspec.json.decode(content, type=StoredEnvelope)
        envelope = Envelope.from_dict(msgspec.to_builtins(stored))
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise _edited("it is not a DSSE envelope") from None
    if envelope.payload_type != _PAYLOAD_TYPE:
        raise _edited(f"its payload type is not {_PAYLOAD_TYPE}")
    if not envelope.signatures:
        raise _edited("its signature was removed")
    return envelope


def _read_statement(envelope: Envelope) -> Statement:
    try:
        statement = msgspec.json.decode(envelope.payload, type=Statement)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        raise BadSignatureError(
            f"The payload of {SIGNATURE} is not a statement about a run. It was replaced, or a "
            "newer leakbench wrote it."
        ) from None
    if not {SCORECARD, VERDICTS} <= {subject.name for subject in statement.subject}:
        raise _edited(f"its statement does not cover {SCORECARD} and {VERDICTS}")
    return statement


def _own_key(statement: Statement) -> Ed25519PublicKey:
    try:
        return Ed25519PublicKey.from_public_bytes(bytes.fromhex(statement.predicate.public_key))
    except ValueError:
        raise _edited("its statement names no public key") from None


def _as_library_key(key: Ed25519PublicKey) -> SSlibKey:
    return SSlibKey.from_crypto(key, keyid=fingerprint(key))


def _edited(how: str) -> BadSignatureError:
    return BadSignatureError(f"{SIGNATURE} was edited: {how}.")
