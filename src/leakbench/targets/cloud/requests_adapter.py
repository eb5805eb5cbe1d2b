"""Lets an SDK that is built on `requests` send through a detector's own connection."""

import io
from typing import Any

import requests
import urllib3

from leakbench.targets.cloud.detector import CloudDetector


def send_through(detector: CloudDetector, session: Any) -> None:
    """Make a `requests` session hand every request to the detector."""
    session.trust_env = False  # or a .netrc file would replace the SDK's credentials
    for scheme in ("http://", "https://"):
        session.mount(scheme, _Adapter(detector))


class _Adapter(requests.adapters.HTTPAdapter):
    def __init__(self, detector: CloudDetector) -> None:
        super().__init__()
        self._detector = detector

    def send(self, request: Any, *arguments: Any, **settings: Any) -> requests.Response:
        reply = self._detector.send(request.url, request.headers, request.body)
        raw = urllib3.HTTPResponse(
            io.BytesIO(reply.body), dict(reply.headers), reply.status, preload_content=False
        )
        return self.build_response(request, raw)
