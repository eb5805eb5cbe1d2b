"""Implements `azure-pii`, on the SDK of Azure AI Language."""

import os
import re
from typing import Any, Literal

from leakbench.errors import CallError, LeakbenchError
from leakbench.llm.prompts import chunk_ranges
from leakbench.model import Name, Output, Range, Span
from leakbench.targets.cloud.detector import CloudDetector, CloudOptions, checked_span, import_sdk
from leakbench.targets.target import Setup

_KEY, _ENDPOINT = "AZURE_LANGUAGE_KEY", "AZURE_LANGUAGE_ENDPOINT"
_PIECE_CHARACTERS = 5120
_MASK = re.compile(r"\*+")


class AzureOptions(CloudOptions, frozen=True):
    language: Name = "en"
    domain: Literal["phi"] | None = None
    categories: list[Name] | None = None
    model_version: Name | None = None


class AzurePii(CloudDetector):
    access_fix = f"Check that {_KEY} is a key of the resource at that endpoint, and its quota."

    def __init__(self, setup: Setup) -> None:
        self._options = options = setup.read_options(AzureOptions)
        endpoint = options.endpoint or os.environ.get(_ENDPOINT, "").strip()
        if not endpoint:
            raise LeakbenchError(
                f"azure-pii needs your resource's address. Set {_ENDPOINT}, or add --option "
                "endpoint=https://NAME.cognitiveservices.azure.com."
            )
        names = "language", "domain", "categories", "model_version"
        super().__init__(setup, options, endpoint, {name: getattr(options, name) for name in names})

    def pieces(self, text: str) -> list[Range]:
        return list(chunk_ranges(text, _PIECE_CHARACTERS))

    def connect(self) -> None:
        sdk = import_sdk("azure.ai.textanalytics", self._setup.kind)
        import requests
        from azure.core.credentials import AzureKeyCredential

        from leakbench.targets.cloud.requests_adapter import send_through

        key = os.environ.get(_KEY, "").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise LeakbenchError(f"azure-pii needs a key. Set {_KEY} to it, on one line.")
        session = requests.Session()
        self._client = sdk.TextAnalyticsClient(
            self.endpoint,
            AzureKeyCredential(key),
            session=session,
            use_env_settings=False,
            retry_total=0,
        )
        send_through(self, session)
        self.info.version = sdk.__version__

    def detect(self, piece: str) -> Output:
        replies: list[Any] = []
        (document,) = self._client.recognize_pii_entities(
            [piece],
            language=self._options.language,
            domain_filter=self._options.domain,
            categories_filter=self._options.categories,
            model_version=self._options.model_version,
            disable_service_logs=True,
            raw_response_hook=replies.append,
        )
        if document.is_error:  # which comes with HTTP 200
            raise CallError(f"The service refused the text. {document.error.message}")
        if any(warning.code == "DocumentTruncated" for warning in document.warnings):
            raise CallError("The service read only the start of the text.")
        spans = []
        for each in document.entities:
            span = Span(
                each.offset, each.offset + each.length, each.category, each.confidence_score
            )
            spans.append(checked_span(piece, span, each.text))
        usage = {"model_version": replies[-1].model_version}
        text = _full_length(piece, document.redacted_text or "", spans)
        return Output(text=text, spans=spans, usage=usage)


def _full_length(piece: str, redacted: str, spans: list[Span]) -> str:
    """Return the redacted text with one asterisk for each masked code point.

    The service may count an emoji or an accent in another way. Any other difference in length
    means that the text was cut.
    """
    if len(redacted) == len(piece):
        return redacted
    masked = list(piece)
    for span in spans:
        masked[span.start : span.end] = "*" * (span.end - span.start)
    if _MASK.split("".join(masked)) != _MASK.split(redacted):
        raise CallError("The reply's redacted text is not as long as the text that was sent.")
    return "".join(masked)
