"""Implements `aws-comprehend` and `aws-medical`, on boto3."""

import os
from types import SimpleNamespace
from typing import Annotated, Any, Literal

from msgspec import Meta

from leakbench.errors import CallError, LeakbenchError
from leakbench.model import Name, Output, Span
from leakbench.targets.cloud.detector import CloudDetector, CloudOptions, checked_span, import_sdk
from leakbench.targets.target import Setup
from leakbench.transport.retry import RetryPolicy
from leakbench.transport.urls import is_loopback

_ANY_REGION = "us-east-1"


class AwsOptions(CloudOptions, frozen=True):
    region: Name | None = None
    threshold: Annotated[float, Meta(ge=0, le=1)] = 0


class ComprehendOptions(AwsOptions, frozen=True):
    language: Literal["en", "es"] = "en"


class _AwsDetector(CloudDetector):
    service: str
    access_fix = "Check your AWS credentials, their permission to call it, and the region."
    # AWS throttles with HTTP 400, so statuses are left to botocore, which reads the error's name.
    retry = RetryPolicy(backoff=CloudDetector.retry.backoff)

    def __init__(self, setup: Setup, options: AwsOptions, stamp: dict[str, Any]) -> None:
        boto3 = import_sdk("boto3", setup.kind)
        from botocore.exceptions import BotoCoreError

        self._threshold = options.threshold
        try:
            session = boto3.Session()
            self._region = options.region or os.environ.get("AWS_REGION") or session.region_name
            # The SDK's own settings can move the endpoint, and --allow-host is about the real one.
            unsigned = self._make_client(session, None, is_signed=False)
        except (BotoCoreError, ValueError) as error:
            raise LeakbenchError(f"Cannot use the AWS settings. {error}") from None
        stamp |= {"region": self._region, "threshold": options.threshold}
        super().__init__(setup, options, options.endpoint or unsigned.meta.endpoint_url, stamp)
        if not (self._region or is_loopback(self.url.host)):
            raise LeakbenchError(
                f"{setup.kind} needs a region. Set AWS_REGION, or add --option region=NAME."
            )

    def connect(self) -> None:
        import boto3
        from botocore.exceptions import BotoCoreError, ClientError

        session = boto3.Session()
        # A server on this machine is no reason to search for credentials.
        is_signed = self.remote_host is not None or "AWS_ACCESS_KEY_ID" in os.environ
        try:
            if is_signed and session.get_credentials() is None:
                raise LeakbenchError(
                    f"{self.info.name} found no AWS credentials. Set AWS_PROFILE, or "
                    "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
                )
            self._client = self._make_client(session, self.endpoint, is_signed)
        except (BotoCoreError, ClientError, ValueError) as error:
            raise LeakbenchError(f"Cannot use the AWS settings. {error}") from None
        self._client.meta.events.register("before-send", self._send_for_sdk)
        self.info.version = boto3.__version__

    def _make_client(self, session: Any, endpoint: str | None, is_signed: bool) -> Any:
        from botocore import UNSIGNED
        from botocore.config import Config

        config = Config(
            defaults_mode="legacy",  # "auto" asks the instance metadata service for a region
            # botocore refuses these two beside an endpoint, which already reflects them.
            **({"use_fips_endpoint": False, "use_dualstack_endpoint": False} if endpoint else {}),
            signature_version=None if is_signed else UNSIGNED,
            retries={"mode": "standard", "max_attempts": len(self.retry.backoff)},
        )
        region = self._region or _ANY_REGION
        return session.client(self.service, region, endpoint_url=endpoint, config=config)

    def _send_for_sdk(self, request: Any, **event: Any) -> Any:
        from botocore.awsrequest import AWSResponse

        reply = self.send(request.url, request.headers, request.body)
        raw = SimpleNamespace(stream=lambda: [reply.body])
        return AWSResponse(request.url, reply.status, dict(reply.headers), raw)

    def _spans(self, piece: str, reply: dict[str, Any]) -> list[Span]:
        """Read a reply's entities. botocore does not check that a required field is there."""
        spans = []
        for each in reply["Entities"]:
            span = Span(each["BeginOffset"], each["EndOffset"], each["Type"], each.get("Score"))
            if span.score is None or span.score >= self._threshold:
                spans.append(checked_span(piece, span, each.get("Text")))
        return spans


class Comprehend(_AwsDetector):
    service = "comprehend"
    piece_bytes = 99_000

    def __init__(self, setup: Setup) -> None:
        options = setup.read_options(ComprehendOptions)
        self._language = options.language
        super().__init__(setup, options, {"language": options.language})

    def detect(self, piece: str) -> Output:
        reply = self._client.detect_pii_entities(Text=piece, LanguageCode=self._language)
        return Output(spans=self._spans(piece, reply))


class ComprehendMedical(_AwsDetector):
    service = "comprehendmedical"
    piece_bytes = 19_900

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, setup.read_options(AwsOptions), {})

    def detect(self, piece: str) -> Output:
        reply = self._client.detect_phi(Text=piece)
        if reply.get("PaginationToken"):  # the request has no field to send it back in
            raise CallError("The service gave only some of its findings. Use shorter texts.")
        usage = {"model_version": reply.get("ModelVersion")}
        return Output(spans=self._spans(piece, reply), usage=usage)
