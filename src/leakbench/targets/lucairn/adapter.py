"""Sends each text to the Lucairn gateway as one job."""

import secrets
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from msgspec import Meta

from leakbench.errors import CallError
from leakbench.model import Case, Identifier, Name, Output, TargetInfo
from leakbench.targets.lucairn import certificates, echo, proving_ground
from leakbench.targets.lucairn.client import LucairnClient, base_url
from leakbench.targets.lucairn.protocol import FAILED, JobReply, JobRequest
from leakbench.targets.target import Call, Options, Setup, Target

_PROVING_TOKENS = 64  # the model's answer is not read in this mode
_ACTIVITY_BYTES = 8


class LucairnOptions(Options, frozen=True):
    url: Name | None = None
    mode: Literal["plain", "proving_ground", "proving-ground"] = "plain"
    model: Name = "claude-haiku-4-5-20251001"
    max_tokens: Annotated[int, Meta(gt=0)] | None = None
    activity_id_prefix: Annotated[str, Meta(pattern=r"^[A-Za-z0-9][\w.:-]*\Z")] = "leakbench"
    ca_bundle: Name | None = None


class Lucairn(Target):
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._options = options = setup.read_options(LucairnOptions)
        self._url = base_url(options.url)
        self._labels: Sequence[Identifier] = ()
        self.host = self._url.host
        self.self_reported = options.mode != "plain"
        self.appendix = certificates.Certificates(str(self._url))
        stamp = {
            "url": str(self._url),
            "mode": "proving_ground" if self.self_reported else "plain",
            "model": options.model,
            "max_tokens": options.max_tokens,
            "activity_id_prefix": options.activity_id_prefix,
        }
        self.info = TargetInfo("lucairn", config={k: v for k, v in stamp.items() if v})

    def answer(self, case: Case) -> Output:
        self._labels = case.identifiers if self.self_reported else ()
        try:
            return super().answer(case)
        finally:
            self._labels = ()

    def load(self, cleanup: ExitStack) -> Call:
        setup = self._setup
        client = LucairnClient(self._url, self._options.ca_bundle, setup.limits, setup.timeout)
        cleanup.enter_context(closing(client))
        hide, keys = client.credentials.hide, client.credentials.headers.values()

        def call(id: str, text: str, known: Mapping[str, str]) -> Output:
            request = self._request(text)
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            usage: dict[str, Any] = {"activity_id": request.activity_id, "timestamp_utc": now}
            try:
                reply = client.finish(request)
                if reply.veil and (link := reply.veil.certificate_url):
                    usage["gateway_certificate_url"] = hide(link)
                    usage["cert_id"] = certificates.certificate_id(link, " ".join([text, *keys]))
                if reply.redaction_count is not None and 0 <= reply.redaction_count <= len(text):
                    usage["redaction_count"] = reply.redaction_count
                return self._read(reply, text, usage)
            except CallError as fault:
                fault.args, fault.usage = (hide(str(fault)),), usage
                raise

        return call

    def _request(self, text: str) -> JobRequest:
        options = self._options
        # The gateway logs this id unredacted, and it is shared, so it says nothing of the case.
        suffix = secrets.token_hex(_ACTIVITY_BYTES)
        request = JobRequest(
            echo.PROMPT,
            {echo.FIELD: text},
            model=options.model,
            relink_response=False,
            activity_id=f"{options.activity_id_prefix.removesuffix('-')}-{suffix}",
        )
        if self.self_reported:
            request.mode = "proving_ground"
            request.max_tokens = options.max_tokens or _PROVING_TOKENS
            request.ground_truth = {echo.FIELD: proving_ground.annotations(text, self._labels)}
        else:
            request.context = {echo.FIELD: echo.with_end_mark(text)}
            request.max_tokens = options.max_tokens or echo.tokens_for(text)
        return request

    def _read(self, reply: JobReply, text: str, usage: dict[str, Any]) -> Output:
        if reply.status == FAILED:
            raise CallError(f"The job failed. {reply.error_message or ''}".strip())
        if not self.self_reported:
            return Output(text=echo.read_echo(reply, text), usage=usage)
        output, credited = proving_ground.read_evaluation(
            reply.ground_truth_evaluation, text, self._labels
        )
        output.usage = usage | {
            "overall_verdict": certificates.verdict(credited, len(self._labels))
        }
        return output
