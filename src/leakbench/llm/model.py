"""Asks a language model one question, under one deadline."""

import asyncio
import importlib
import os
from contextlib import ExitStack
from http import HTTPStatus
from typing import Any, NamedTuple, Self

import httpx2

from leakbench.config import Limits
from leakbench.errors import CallError, LeakbenchError
from leakbench.llm.apis import APIS, ChatRequest, ChatResponse
from leakbench.llm.providers import split_spec
from leakbench.llm.replies import json_in, safe_excerpt
from leakbench.llm.sdk_transport import SdkTransport
from leakbench.model import TargetInfo
from leakbench.transport.errors import EarlyRefusalError, TimedOutError
from leakbench.transport.http import start_event_loop
from leakbench.transport.urls import is_loopback, parse_url, url_secrets

_RETRIES = 3
_NO_KEY = "none"  # the SDKs insist on a key, and would otherwise look for one on disk
_SHORTEST_REAL_KEY = 12  # a shorter one, such as "ollama", may be an ordinary word of a reply


class ModelReply(NamedTuple):
    text: str
    input_tokens: int | None
    output_tokens: int | None
    cut_off: bool


class Model:
    """Asks the model that `spec` names as PROVIDER/MODEL. Use one in each thread.

    It needs no key and imports no SDK until it is entered.
    """

    def __init__(
        self,
        spec: str,
        *,
        timeout: float,
        base_url: str | None = None,
        limits: Limits | None = None,
    ) -> None:
        self._provider, self._model = split_spec(spec)
        self._timeout = timeout
        self._limits = limits or Limits()
        self._url_source = "`base_url`" if base_url else self._provider.url_variable
        self._url = self._parse(base_url or os.environ.get(self._provider.url_variable, ""))
        self._has_answered = False
        self._cleanup: ExitStack | None = None
        self.name: str = spec.strip()
        self.host: str = self._url.host
        self.remote_host: str | None = None if is_loopback(self.host) else self.host
        self.synthetic_only: str | None = self._provider.synthetic_only
        self.info = TargetInfo(self.name, config={"host": self.host})

    def __enter__(self) -> Self:
        self._key = self._provider.read_key()
        if not self._key and self.remote_host:
            raise LeakbenchError(
                f"{self.name} needs a key for {self.host}. Set {self._provider.key_variable}."
            )
        try:
            self._sdk = importlib.import_module(self._provider.sdk)
        except ImportError:
            raise LeakbenchError(
                f"{self.name} needs its SDK. Run: pip install {self._provider.sdk}"
            ) from None
        with ExitStack() as cleanup:
            self._portal = start_event_loop(cleanup)
            key = self._key or _NO_KEY
            is_own_sdk = self.name.startswith(f"{self._provider.sdk}/")
            only_key = None if is_own_sdk else key
            self._transport = SdkTransport(self._sdk, self._url, only_key, self._limits)
            client = httpx2.AsyncClient(transport=self._transport, timeout=None)
            cleanup.callback(self._portal.call, client.aclose)
            self._api = APIS[self._provider.sdk](
                self._sdk,
                self._limits,
                api_key=key,
                base_url=str(self._url),
                http_client=client,
                max_retries=_RETRIES,
                timeout=None,
            )
            self._cleanup = cleanup.pop_all()
        self.info.config["sdk"] = f"{self._provider.sdk} {self._sdk.__version__}"
        return self

    def __exit__(self, *exception: Any) -> None:
        cleanup, self._cleanup = self._cleanup, None
        if cleanup:
            cleanup.__exit__(*exception)

    def ask(
        self,
        system: str,
        user: str,
        *,
        max_tokens: int,
        schema: dict[str, Any] | None = None,
        allow_cut_off: bool = False,
    ) -> ModelReply:
        """Ask the model, and return its reply.

        With a schema, the reply's text is JSON. Check its shape, since a server may not. A fault, a
        refusal, an empty reply or (unless allowed) a cut-off raises `CallError`. A rejected key
        raises `LeakbenchError`.
        """
        if self._cleanup is None:
            raise LeakbenchError("The model is not loaded. Ask it inside a `with` block.")
        answer = self._send(ChatRequest(self._model, system, user, max_tokens, schema))
        self._has_answered = True
        text = answer.text
        if len(self._key) >= _SHORTEST_REAL_KEY:
            text = text.replace(self._key, "***")
        try:
            _check(answer, allow_cut_off)
            if schema and not answer.cut_off:
                text = json_in(text, self._limits)
        except CallError as error:
            said = f" It said: {text}" if text.strip() else ""
            failure = self._failure(f"{error}{said}")
            failure.usage = token_usage(answer)
            raise failure from None
        return ModelReply(text, answer.input_tokens, answer.output_tokens, answer.cut_off)

    def _parse(self, base_url: str) -> httpx2.URL:
        try:
            url = parse_url(base_url.strip() or self._provider.base_url)
            if url.scheme in ("http", "https"):
                return url
        except LeakbenchError:
            pass
        raise LeakbenchError(
            f"{self._url_source} is not a valid URL. Write it like {self._provider.base_url}."
        )

    def _send(self, question: ChatRequest) -> ChatResponse:
        try:
            return self._portal.call(asyncio.wait_for, self._api.ask(question), self._timeout)
        except TimeoutError:
            if self._transport.last_status == HTTPStatus.TOO_MANY_REQUESTS:
                raise CallError(
                    f"HTTP 429. The rate limit lasted longer than {self._timeout:g} s. Raise "
                    "--timeout to wait it out."
                ) from None
            raise TimedOutError(self._timeout) from None
        except self._sdk.APIStatusError as error:
            status = error.status_code
            fault = self._status_error(status, error.body)
            if isinstance(fault, LeakbenchError) and status != HTTPStatus.UNAUTHORIZED:
                later = self._failure(f"HTTP {status}. {error.body or ''}".strip())
                fault = EarlyRefusalError(str(fault), str(later))
            raise fault from None
        except CallError as error:
            raise self._failure(str(error)) from None
        except Exception as error:  # the SDK's, or its HTTP library's while the body is read
            cause = error.__cause__ or error
            raise self._failure(f"The request failed. {type(cause).__name__}: {cause}") from None

    def _status_error(self, status: int, body: object) -> Exception:
        """Return the error to raise for an HTTP status.

        After one good answer the settings are known to be right, so 403 is about the case.
        """
        if status == HTTPStatus.UNAUTHORIZED or (
            status == HTTPStatus.FORBIDDEN and not self._has_answered
        ):
            variable = self._provider.key_variable
            if not self._key:
                return LeakbenchError(f"{self.host} wants a key (HTTP {status}). Set {variable}.")
            return LeakbenchError(
                f"{self.host} rejected the key in {variable} (HTTP {status}). Set it to a key "
                f"that may use {self._model}."
            )
        if status == HTTPStatus.NOT_FOUND and not self._has_answered:
            return LeakbenchError(
                f"{self.host} has no model {self._model} at that URL (HTTP 404). Check the name, "
                f"and that {self._url_source} has the form {self._provider.base_url}."
            )
        if httpx2.codes.is_redirect(status):
            return CallError(f"HTTP {status}. Redirects are not followed: name the final URL.")
        return self._failure(f"HTTP {status}. {body or ''}".strip())

    def _failure(self, message: str) -> CallError:
        return CallError(safe_excerpt(message, [self._key, *url_secrets(self._url)]))


def token_usage(reply: ModelReply | ChatResponse) -> dict[str, int]:
    """Return the server's token counts, under their names in `Output.usage`."""
    counts = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
    return {name: count for name, count in counts.items() if count is not None}


def _check(answer: ChatResponse, allow_cut_off: bool) -> None:
    if answer.stopped:
        raise CallError(f"The model refused or was stopped ({answer.stopped}).")
    if answer.cut_off and not (allow_cut_off and answer.text.strip()):
        raise CallError("The reply was cut off at the token limit. Raise `max_tokens`.")
    if not answer.text.strip():
        raise CallError("The reply is empty.")
