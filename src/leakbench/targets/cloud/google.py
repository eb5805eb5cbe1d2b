"""Implements `google-dlp`, on the SDK of Google's Sensitive Data Protection."""

import os
from typing import Annotated, Any, Literal

from msgspec import Meta

from leakbench.errors import CallError, LeakbenchError
from leakbench.model import Name, Output, Span
from leakbench.targets.cloud.detector import CloudDetector, CloudOptions, checked_span, import_sdk
from leakbench.targets.target import Setup
from leakbench.taxonomy import bundled_table

_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_Likelihood = Literal["VERY_UNLIKELY", "UNLIKELY", "POSSIBLE", "LIKELY", "VERY_LIKELY"]


class GoogleOptions(CloudOptions, frozen=True):
    project: Name | None = None
    location: Name = "global"
    info_types: Annotated[list[Name], Meta(min_length=1)] | None = None
    min_likelihood: _Likelihood = "POSSIBLE"


class GoogleDlp(CloudDetector):
    # It takes 0.5 MB, but lists at most 3,000 findings.
    piece_bytes = 30_000
    access_fix = (
        "Check your Google credentials, their role (DLP User), and that the project has the DLP "
        "API enabled."
    )

    def __init__(self, setup: Setup) -> None:
        self._options = options = setup.read_options(GoogleOptions)
        self._info_types = options.info_types or bundled_table("google_dlp")["info_types"]
        stamp = {
            "location": options.location,
            "info_types": self._info_types,
            "min_likelihood": options.min_likelihood,
        }
        super().__init__(setup, options, options.endpoint or "dlp.googleapis.com", stamp)

    def connect(self) -> None:
        dlp = import_sdk("google.cloud.dlp_v2", self._setup.kind)
        from leakbench.targets.cloud.requests_adapter import send_through

        credentials, own_project = self._sign_in()
        project = self._options.project or os.environ.get("GOOGLE_CLOUD_PROJECT") or own_project
        if not project:
            raise LeakbenchError(
                "google-dlp needs a project. Set GOOGLE_CLOUD_PROJECT, or add --option project=ID."
            )
        self._parent = f"projects/{project}/locations/{self._options.location}"
        self._client = dlp.DlpServiceClient(
            credentials=credentials,
            transport="rest",
            client_options={"api_endpoint": self.endpoint},
        )
        send_through(self, self._client.transport._session)
        self.info.version = dlp.__version__

    def _sign_in(self) -> tuple[Any, str | None]:
        """Return credentials and their project. A token is never sent to loopback or in clear."""
        import google.auth
        from google.auth.credentials import AnonymousCredentials
        from google.auth.exceptions import GoogleAuthError

        if self.remote_host is None or self.url.scheme != "https":
            return AnonymousCredentials(), "local"
        try:
            credentials, project = google.auth.default(scopes=[_SCOPE])
        except GoogleAuthError:
            raise LeakbenchError(
                "google-dlp found no usable Google credentials. Run `gcloud auth "
                "application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS."
            ) from None
        return credentials, project

    def detect(self, piece: str) -> Output:
        config = {
            "info_types": [{"name": name} for name in self._info_types],
            "min_likelihood": self._options.min_likelihood,
            "include_quote": True,
        }
        request = {"parent": self._parent, "item": {"value": piece}, "inspect_config": config}
        reply = self._client.inspect_content(request=request, retry=None)
        if "result" not in reply:  # with no findings it is there, and empty
            raise CallError("The reply has no result.")
        if reply.result.findings_truncated:
            raise CallError("The service gave only some of its findings. Use shorter texts.")
        spans = []
        for finding in reply.result.findings:
            place = finding.location.codepoint_range
            span = Span(place.start, place.end, finding.info_type.name)
            spans.append(checked_span(piece, span, finding.quote))
        return Output(spans=spans)
