"""Signs the stand-in's certificates, with a key that lasts as long as it runs."""

import base64
import json
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

KEY_ID = "leakbench-stand-in"
_PROTOCOL_VERSION = 2


class CertificateSigner:
    def __init__(self) -> None:
        self._key = Ed25519PrivateKey.generate()
        self.public_key = _base64(self._key.public_key().public_bytes_raw())

    def certificate(self, request_id: str, issued_at: str, redactions: int) -> dict[str, Any]:
        """Return a signed certificate. It is partial, since the stand-in only sanitises."""
        sanitised = {"pii_entities_found": redactions}
        payload = _canonical({"request_id": request_id, **sanitised})
        claim = {
            "claim_id": f"claim_{request_id}",
            "request_id": request_id,
            "service_id": KEY_ID,
            "claim_type": "CLAIM_TYPE_PII_SANITIZED",
            "canonical_payload": _base64(payload),
            "timestamp": issued_at,
            "signature": _base64(self._key.sign(payload)),
            "sanitizer": sanitised,
        }
        head = {
            "certificate_id": f"veil_{request_id}",
            "request_id": request_id,
            "protocol_version": _PROTOCOL_VERSION,
            "issued_at": issued_at,
            "witness_key_id": KEY_ID,
        }
        signed = head | {"claim_ids": [claim["claim_id"]], "overall_verdict": "PARTIAL"}
        return head | {
            "claims": [claim],
            "witness_signature": _base64(self._key.sign(_canonical(signed))),
            "verification": {
                "signatures_valid": True,
                "completeness": "COMPLETENESS_PARTIAL",
                "missing_services": ["bridge", "inference", "audit"],
                "temporal_consistent": True,
                "data_visibility_consistent": True,
                "isolation_verified": False,
                "overall_verdict": "VERDICT_PARTIAL",
            },
        }


def _canonical(value: dict[str, Any]) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
