"""Asks a provider's language model one question, under one deadline."""

import asyncio
import importlib
import os
import re
from contextlib import ExitStack
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, Literal, Self

import httpx2

from leakbench.config import Limits
from leakbench.errors import CallError, LeakbenchError
from leakbench.llm.apis import (
    ChatApi,
    ChatCompletions,
    ChatRequest,
    Messages,
    ModelReply,
    PerplexityAgent,
)
from leakbench.llm.complaints import is_about_length, is_out_of_credit
from leakbench.llm.replies import json_in, safe_excerpt
from leakbench.llm.sdk_transport import SdkTransport
from leakbench.model import TargetInfo
from leakbench.transport.errors import EarlyRefusalError, TimedOutError
from leakbench.transport.http import start_event_loop
from leakbench.transport.urls import is_loopback, parse_url, url_secrets

_NO_KEY = "none"  # the SDKs insist on a key, and would otherwise look for one on disk
_SHORTEST_REAL_KEY = 12  # a shorter one, such as "ollama", may be an ordinary word of a reply
_OLLAMA_HOST = "ollama.com"
_OLLAMA_CLOUD_TAG = re.compile(r"(?i)[:-]cloud\Z")


@dataclass(frozen=True)
class Provider:
    sdk: Literal["openai", "anthropic"]
    api: type[ChatApi]
    base_url: str
    url_variable: str
    key_variable: str
    synthetic_only: str | None = None

    def read_key(self) -> str:
        """Return the key, or an empty string if it is not set."""
        key = os.environ.get(self.key_variable, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise LeakbenchError(f"{self.key_variable} must be one line of printable ASCII.")
        return key


_PROVIDERS = {
    "openai": Provider(
        "openai", ChatCompletions, "https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY"
    ),
    "anthropic": Provider(
        "anthropic",
        Messages,
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        "ANTHROPIC_API_KEY",
    ),
    "perplexity": Provider(
        "openai",
        PerplexityAgent,
        "https://api.perplexity.ai",
        "PERPLEXITY_BASE_URL",
        "PERPLEXITY_API_KEY",
        "Perplexity searches the web, so words of the text can become search queries.",
    ),
}


def split_spec(spec: str) -> tuple[Provider, str]:
    """Split PROVIDER/MODEL into the provider and the model's name, which may have slashes."""
    provider, _, model = spec.strip().partition("/")
    if provider not in _PROVIDERS or not model.strip():
        raise LeakbenchError(
            f"Write a model as PROVIDER/MODEL, where PROVIDER is one of {', '.join(_PROVIDERS)}. "
            "For Ollama, vLLM or another compatible server, use openai/MODEL and set "
            "OPENAI_BASE_URL."
        )
    return _PROVIDERS[provider], model.strip()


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
        self.synthetic_only: str | None = self._provider.synthetic_only
        if _OLLAMA_CLOUD_TAG.search(self._model) and self.host != _OLLAMA_HOST:
            # Ollama passes these models' prompts on to its hosted service.
            if is_loopback(self.host):
                self.host = _OLLAMA_HOST
            else:
                self.synthetic_only = (
                    f"{self.host} would pass the text on to {_OLLAMA_HOST}. If that is meant, "
                    f"set {self._url_source} to that service itself, or to an Ollama on loopback."
                )
        self.remote_host: str | None = None if is_loopback(self.host) else self.host
        self.info = TargetInfo(self.name, config={"host": self.host})

    def __enter__(self) -> Self:
        self._key = self._provider.read_key()
        if not self._key and not is_loopback(self._url.host):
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
            self._api = self._provider.api(self._sdk, self._limits, key, self._url, client)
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
        return answer._replace(text=text)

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

    def _send(self, question: ChatRequest) -> ModelReply:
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
            raise self._status_error(error.status_code, error.body) from None
        except CallError as error:
            raise self._failure(str(error)) from None
        except Exception as error:  # the SDK's, or its HTTP library's while the body is read
            cause = error.__cause__ or error
            raise self._failure(f"The request failed. {type(cause).__name__}: {cause}") from None

    def _status_error(self, status: int, body: object) -> Exception:
        """Return the error to raise for an HTTP status.

        After one good answer the settings are known to be right, so 403 is about the case.
        """
        if is_out_of_credit(status, str(body)):
            return LeakbenchError(
                f"The account at {self.host} has no quota or credit left (HTTP {status}). Add "
                "some, then run the command again with --resume."
            )
        failure = self._failure(f"HTTP {status}. {body or ''}".strip())
        if status == HTTPStatus.BAD_REQUEST and is_about_length(str(body)):
            return CallError(f"{failure} Lower `max_tokens`, or give the model a longer context.")
        variable = self._provider.key_variable
        about_the_key = f"{self.host} wants a key (HTTP {status}). Set {variable}."
        if self._key:
            about_the_key = (
                f"{self.host} rejected the key in {variable} (HTTP {status}). Set it to a key "
                f"that may use {self._model}."
            )
        if status == HTTPStatus.UNAUTHORIZED:
            return LeakbenchError(about_the_key)
        if status == HTTPStatus.FORBIDDEN and not self._has_answered:
            return EarlyRefusalError(about_the_key, later=str(failure))
        if status == HTTPStatus.NOT_FOUND and not self._has_answered:
            return EarlyRefusalError(
                f"{self.host} has no model {self._model} at that URL (HTTP 404). Check the name, "
                f"and that {self._url_source} has the form {self._provider.base_url}.",
                later=str(failure),
            )
        if httpx2.codes.is_redirect(status):
            return CallError(f"HTTP {status}. Redirects are not followed: name the final URL.")
        return failure

    def _failure(self, message: str) -> CallError:
        return CallError(safe_excerpt(message, [self._key, *url_secrets(self._url)]))


def token_usage(reply: ModelReply) -> dict[str, int]:
    """Return the server's token counts, under their names in `Output.usage`."""
    counts = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
    return {name: count for name, count in counts.items() if count is not None}


def _check(answer: ModelReply, allow_cut_off: bool) -> None:
    if answer.stopped:
        raise CallError(f"The model refused or was stopped ({answer.stopped}).")
    if answer.cut_off and not (allow_cut_off and answer.text.strip()):
        raise CallError("The reply was cut off at the token limit. Raise `max_tokens`.")
    if not answer.text.strip():
        raise CallError("The reply is empty.")
