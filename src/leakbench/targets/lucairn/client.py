"""Sends a job to the Lucairn gateway, and waits for it to end."""

import os
import time
from collections.abc import Callable
from http import HTTPStatus

import httpx2
import msgspec

from leakbench.config import Limits
from leakbench.errors import CallError, LeakbenchError
from leakbench.targets.lucairn.protocol import COMPLETED, FAILED, MESSAGES, JobReply, JobRequest
from leakbench.targets.replies import bad_reply
from leakbench.transport.credentials import Credentials
from leakbench.transport.decoding import decode_json
from leakbench.transport.errors import EarlyRefusalError, TimedOutError, UnreachableError
from leakbench.transport.http import Endpoint, Response, tls_context
from leakbench.transport.retry import NO_RETRY, RetryPolicy, retry_after_seconds
from leakbench.transport.urls import is_loopback, parse_url

URL, KEY, UPSTREAM_KEY = "LUCAIRN_GATEWAY_URL", "LUCAIRN_API_KEY", "LUCAIRN_UPSTREAM_KEY"
_TIMEOUT = "LUCAIRN_REQUEST_TIMEOUT_MS"
RETRY = RetryPolicy(backoff=(0.5, 1.0), statuses={429, *range(500, 600)})
_RUNNING = ("processing", "pending")
_FIRST_POLL_SECONDS, _LONGEST_POLL_SECONDS = 0.1, 5


def base_url(given: str | None) -> httpx2.URL:
    """Return the gateway's URL. There is no default, so that no text is sent out unasked."""
    source = "`url`" if given else URL
    text = given or os.environ.get(URL, "").strip()
    if not text:
        raise LeakbenchError(
            f"Set {URL} to the gateway's address. `leakbench serve lucairn` starts a stand-in."
        )
    refusal = LeakbenchError(f"Write {source} as https://HOST, with no password or query.")
    try:
        url = parse_url(text.rstrip("/").removesuffix(MESSAGES))
    except LeakbenchError:
        raise refusal from None
    if url.scheme not in ("http", "https") or url.userinfo or url.query or url.fragment:
        raise refusal
    if url.scheme == "http" and not (is_loopback(url.host) or url.host.endswith(".local")):
        raise LeakbenchError(f"{source} must use https://, or the key would travel in clear.")
    return url


class LucairnClient:
    def __init__(self, base: httpx2.URL, ca_bundle: str | None, limits: Limits, timeout: float):
        self._limits = limits
        self._timeout = timeout
        self._request_timeout = _request_timeout()
        self._has_accepted_key = False
        headers = {"x-api-key": f"${KEY}"}
        if os.environ.get(UPSTREAM_KEY, "").strip():
            headers["x-upstream-key"] = f"${UPSTREAM_KEY}"
        self.credentials = Credentials(headers, None, (), timeout)
        tls = tls_context(ca_bundle, None, None)
        self._endpoint = Endpoint(httpx2.URL(f"{base}{MESSAGES}"), tls, limits, NO_RETRY)

    def close(self) -> None:
        self._endpoint.close()

    def finish(self, request: JobRequest) -> JobReply:
        """Send a job, poll until it has completed or failed, and return its reply."""
        receipt = reply = self._ask(self._endpoint.post, msgspec.to_builtins(request))
        deadline, pause = time.monotonic() + self._timeout, _FIRST_POLL_SECONDS
        while reply.status not in (COMPLETED, FAILED):
            if not (reply.status in _RUNNING or reply.status.startswith("JOB_STATUS_")):
                raise CallError(f"The job has the unknown status {reply.status!r}.")
            if not receipt.status_url:
                raise CallError("The job is still running, and has no `status_url` to poll.")
            if (left := deadline - time.monotonic()) <= 0:
                raise TimedOutError(self._timeout)
            time.sleep(min(pause, left))
            pause = min(2 * pause, _LONGEST_POLL_SECONDS)
            reply = self._ask(self._endpoint.get, receipt.status_url)
        reply.veil = reply.veil or receipt.veil
        return reply

    def _ask(self, send: Callable[..., Response], what: object) -> JobReply:
        seconds = self._request_timeout or self._timeout
        try:
            response = self._send_with_retries(
                lambda: send(what, self.credentials.headers, seconds)
            )
        except TimedOutError:
            if self._request_timeout:
                raise CallError(f"No answer in {seconds:g} s. Raise {_TIMEOUT}.") from None
            raise
        if not httpx2.codes.is_success(response.status):
            raise self._refusal(response)
        self._has_accepted_key = True
        try:
            reply = msgspec.convert(decode_json(response.body, self._limits), JobReply)
        except msgspec.ValidationError as error:
            raise bad_reply(str(error), f"Check that {URL} names a Lucairn gateway.") from None
        if response.status == HTTPStatus.ACCEPTED and reply.status != FAILED:
            reply.status = _RUNNING[0]
        return reply

    def _send_with_retries(self, send: Callable[[], Response]) -> Response:
        """Send a request, and again after a fault.

        The endpoint's own retries would not do: here each try has its own time-out, and a success
        that is not JSON is retried too.
        """
        for seconds in RETRY.backoff:
            wait = 0.0
            try:
                response = send()
                if httpx2.codes.is_success(response.status):
                    decode_json(response.body, self._limits)
                if response.status not in RETRY.statuses:
                    return response
                wait = retry_after_seconds(response.retry_after)
            except UnreachableError:
                raise
            except CallError:
                pass
            if wait > self._timeout:
                raise CallError(
                    f"HTTP {response.status}. It asked for a wait of {wait:.0f} s. Raise --timeout "
                    "to wait that long."
                )
            time.sleep(max(seconds, wait))
        return send()

    def _refusal(self, response: Response) -> Exception:
        status = response.status
        fault = self.credentials.status_error(status, response.body)
        variables = " and ".join(self.credentials.variables)
        refusal = f"The gateway refused access (HTTP {status}). Check {variables}."
        if status == HTTPStatus.UNAUTHORIZED:
            return LeakbenchError(refusal)
        if status == HTTPStatus.FORBIDDEN and not self._has_accepted_key:
            return EarlyRefusalError(refusal, later=str(fault))
        if status == HTTPStatus.BAD_REQUEST and b"missing_upstream_key" in response.body:
            return LeakbenchError(f"This account needs its own model key. Set {UPSTREAM_KEY}.")
        return fault


def _request_timeout() -> float | None:
    milliseconds = os.environ.get(_TIMEOUT, "").strip()
    if not milliseconds:
        return None
    if not milliseconds.isdecimal() or not float(milliseconds):
        raise LeakbenchError(f"{_TIMEOUT} must be a whole number of milliseconds, above 0.")
    return float(milliseconds) / 1000
