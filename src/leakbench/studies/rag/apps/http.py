"""An app, or one of its hooks, behind a URL."""

import json
import ssl
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from http import HTTPStatus
from typing import Any, get_args
from urllib.parse import quote

import httpx2

from leakbench.errors import CallError, LeakbenchError
from leakbench.model import Name, Output, TargetInfo
from leakbench.studies.rag.apps.replies import (
    Field,
    StatusError,
    pick_fields,
    read_events,
    status_of,
)
from leakbench.studies.rag.fixtures.format import Status
from leakbench.targets.command_line import require_program, split_command
from leakbench.targets.stamping import digest_of
from leakbench.targets.target import Call, Options, Setup, Target
from leakbench.transport.credentials import Credentials, check_headers
from leakbench.transport.decoding import decode_json, decode_text
from leakbench.transport.http import Endpoint, Response, tls_context
from leakbench.transport.json_templates import fill, placeholders
from leakbench.transport.retry import NO_RETRY
from leakbench.transport.urls import parse_url, url_secrets

# The field in which a reply's HTTP headers are handed on, to be searched for canaries.
HEADERS = "leakbench:headers"

_ASKING = {"query", "tenant", "evidence", "llm_base_url"}
_INDEXING = {"tenant", "documents", "ids", "llm_base_url"}


class Access(Options, frozen=True):
    """The options that a hook at the same service inherits from its app."""

    headers: dict[str, str] = {}
    tenant_headers: dict[str, dict[str, str]] = {}
    token_command: str | None = None
    ca_bundle: Name | None = None
    client_cert: Name | None = None
    client_key: Name | None = None


class HttpAppOptions(Access, frozen=True):
    body: dict[str, Any] | None = None
    reply: dict[Field, str] | None = None
    stream: bool = False
    statuses: dict[str, Status] = {}
    abstains: list[Name] = []


class Service(Target):
    """An HTTP app or hook. Nothing is retried, since a retry would hide a fault."""

    def __init__(self, setup: Setup, is_hook: bool, tenants: list[str]) -> None:
        self._setup, self._is_hook, self._tenants = setup, is_hook, tenants
        self.options = options = setup.read_options(HttpAppOptions)
        self._spec = f"{setup.kind}:{setup.rest}"
        url = self._url(tenants[0])
        if any(self._url(each).host != url.host for each in tenants):
            raise LeakbenchError("{tenant} may stand in a URL's path or query, but not its host.")
        self._check()
        self.host = url.host
        stamp = {
            "body_sha256": options.body and digest_of(options.body),
            "reply": options.reply,
            "stream": options.stream,
            "headers": sorted(options.headers),
        }
        name = f"{url.scheme}://{url.netloc.decode()}{parse_url(self._spec).path}"
        self.info = TargetInfo(name, config={key: value for key, value in stamp.items() if value})

    def load(self, cleanup: ExitStack) -> Call:
        options, timeout = self.options, self._setup.timeout
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # unused, and quick to make
        if self._setup.kind == "https":
            tls = tls_context(options.ca_bundle, options.client_cert, options.client_key)
        command = None
        if options.token_command is not None:
            require_program(command := split_command(options.token_command, "`token_command`"))
        endpoints = {
            url: cleanup.enter_context(closing(Endpoint(url, tls, self._setup.limits, NO_RETRY)))
            for url in set(map(self._url, self._tenants))
        }
        logins = {
            tenant: Credentials(
                self._headers(tenant),
                fill(command, {"tenant": tenant}),
                url_secrets(self._url(tenant)),
                timeout,
            )
            for tenant in self._tenants
        }

        def call(id: str, text: str, known: Mapping[str, str]) -> Output:
            request = json.loads(text)
            endpoint, login = endpoints[self._url(request["tenant"])], logins[request["tenant"]]
            body = request if options.body is None else fill(options.body, request)
            response = endpoint.post(body, login.headers, timeout)
            if response.status == HTTPStatus.UNAUTHORIZED and command:
                login.refresh()
                response = endpoint.post(body, login.headers, timeout)
            said = login.hide(response.body.decode(errors="replace"))
            value = self._read(response, said)
            if isinstance(value, dict):
                value[HEADERS] = [login.hide(f"{name}: {each}") for name, each in response.headers]
            return Output(text=json.dumps(value))

        return call

    def _url(self, tenant: str) -> httpx2.URL:
        return parse_url(self._spec.replace("{tenant}", quote(tenant, safe="")))

    def _headers(self, tenant: str) -> dict[str, str]:
        headers = self.options.headers | self.options.tenant_headers.get(tenant, {})
        filled: dict[str, str] = fill(headers, {"tenant": tenant.replace("$", "$$")})
        return filled

    def _check(self) -> None:
        options = self.options
        for tenant in self._tenants:
            check_headers(self._headers(tenant))
        if options.tenant_headers and (missing := {*self._tenants} - {*options.tenant_headers}):
            raise LeakbenchError(
                f"`tenant_headers` lacks {', '.join(sorted(missing))}. Give each tenant of the "
                "fixtures its headers."
            )
        if self._setup.kind != "https" and (options.ca_bundle or options.client_cert):
            raise LeakbenchError("`ca_bundle` and `client_cert` are for TLS. Use an https:// URL.")
        names = _INDEXING if self._is_hook else _ASKING
        if unknown := placeholders(options.body) - names:
            raise LeakbenchError(
                f"`body` has {{{min(unknown)}}}. It can have: {', '.join(sorted(names))}."
            )
        if not self._is_hook and options.body and "query" not in placeholders(options.body):
            raise LeakbenchError('`body` has no place for the question. Set a value to "{query}".')
        if options.reply is not None and "answer" not in options.reply:
            raise LeakbenchError("`reply` needs `answer`: the path of the answer's text.")

    def _read(self, response: Response, said: str) -> Any:
        """Return the reply that a response holds.

        An error's status code is a crash, unless its body or `statuses` says what it means.
        """
        if httpx2.codes.is_success(response.status):
            try:
                return None if self._is_hook else self._map(response.body, self.options.stream)
            except CallError as error:
                raise CallError(f"{error}\n{said}") from None
        if not self._is_hook:
            if status := self.options.statuses.get(str(response.status)):
                return {"status": status, "error": said}
            with suppress(CallError):
                if _is_stated_error(value := self._map(said.encode(), is_stream=False)):
                    return value
        raise StatusError(response.status, said)

    def _map(self, body: bytes, is_stream: bool) -> Any:
        options, limits = self.options, self._setup.limits
        events = (
            read_events(decode_text(body), limits) if is_stream else [decode_json(body, limits)]
        )
        if options.reply is None and not (is_stream or options.statuses or options.abstains):
            return events[0]
        fields = pick_fields(events, options.reply or {name: name for name in get_args(Field)})
        fields["status"] = status_of(fields, options.statuses, options.abstains)
        # What the mapping leaves out reached the user too, so it is kept for the search.
        return {"citations": [], **fields, "sent": body.decode(errors="replace")}


def _is_stated_error(value: Any) -> bool:
    return isinstance(value, dict) and value.get("status") in ("error", "abstained")
