"""Asking a slow service for JSON, where each try has a time-out of its own."""

import time
from collections.abc import Callable
from http import HTTPStatus

import httpx
from httpx_retries import Retry

from leakbench.config import Limits
from leakbench.errors import CallError
from leakbench.transport.decoding import decode_json
from leakbench.transport.errors import UnreachableError
from leakbench.transport.http import Response

NO_RETRY = Retry(total=0)  # for an `Endpoint` whose requests are repeated here
BACKOFF_SECONDS = (0.5, 1.0)  # before each try but the first


def try_for_json(send: Callable[[], Response], limits: Limits, longest_wait: float) -> Response:
    """Repeat after a 429, a 5xx, a time-out, a dropped connection or a success that is not JSON."""
    for backoff in BACKOFF_SECONDS:
        wait = 0.0
        try:
            response = send()
            if httpx.codes.is_success(response.status):
                decode_json(response.body, limits)
            if not _may_pass(response.status):
                return response
            wait = _asked_wait(response)
        except UnreachableError:
            raise
        except CallError:
            pass
        if wait > longest_wait:
            raise CallError(
                f"HTTP {response.status}. It asked for a wait of {wait:.0f} s. Raise --timeout to "
                "wait that long."
            )
        time.sleep(max(backoff, wait))
    return send()


def _may_pass(status: int) -> bool:
    return status == HTTPStatus.TOO_MANY_REQUESTS or httpx.codes.is_server_error(status)


def _asked_wait(response: Response) -> float:
    try:
        return NO_RETRY.parse_retry_after(response.retry_after)
    except ValueError:
        return 0
