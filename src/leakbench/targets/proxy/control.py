"""Sends a harmless first request. Unless that reaches the provider, silence proves nothing."""

import re
from collections.abc import Iterable
from http import HTTPStatus

import httpx2

from leakbench.errors import LeakbenchError
from leakbench.targets.proxy.forwarded import first_fault, has_control, main_request
from leakbench.targets.proxy.gateway_client import GatewayClient, GatewayExchange
from leakbench.targets.proxy.requests import CONTROL, KEY_VARIABLE
from leakbench.transport.urls import public_url

NO_SUCH_ROUTE = (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.NOT_IMPLEMENTED)

_LATE_SECONDS = 1
# The last is what LiteLLM, with no database, says of a key that is not its master key.
_ABOUT_A_KEY = re.compile(
    r"(?:api|bad|invalid|wrong).?key|authenticat|unauthori|no_db_connection", re.IGNORECASE
)
_EVERY_ADDRESS = ("0.0.0.0", "::")


def send_control(client: GatewayClient, position: str, stream: bool = False) -> GatewayExchange:
    """Send the control text in one position, and return the exchange.

    Its call is never closed, so that late requests for it are not put down to a case.
    """
    exchange = client.put(position, CONTROL, stream)
    wait_for_controls(client, [exchange])
    return exchange


def wait_for_controls(client: GatewayClient, controls: Iterable[GatewayExchange]) -> None:
    """Give the controls that were answered, and have not been forwarded, time to arrive."""
    if absent := [each for each in controls if each.answer.is_success and not each.is_forwarded]:
        client.settle(absent, _LATE_SECONDS)


def why_unusable(
    client: GatewayClient, control: GatewayExchange, detector_down: bool = False
) -> str | None:
    """Return what to put right if a user turn's control did not arrive, or None if it did.

    With the detector down, the gateway may refuse it. If it arrives and cannot be read, the gateway
    forwards text that no test could see, so that raises `LeakbenchError`.
    """
    if control.is_forwarded:
        if cause := _unreadable(control):
            raise LeakbenchError(f"A harmless control reached the provider, but {cause}")
    elif not detector_down or control.answer.is_success or _is_misdirected(control):
        return _never_arrived(client, control)
    return None


def is_marked(exchange: GatewayExchange) -> bool:
    main = main_request(exchange.call.arrivals)
    return main is not None and exchange.call.marker.encode() in main.content


def _is_misdirected(exchange: GatewayExchange) -> bool:
    is_lost = (
        exchange.answer.status in NO_SUCH_ROUTE or exchange.error(detector_down=True) is not None
    )
    return is_lost or _is_about_the_key(exchange)


def _is_about_the_key(exchange: GatewayExchange) -> bool:
    is_refused = httpx2.codes.is_client_error(exchange.answer.status or 0)
    return is_refused and _ABOUT_A_KEY.search(exchange.said) is not None


def _unreadable(exchange: GatewayExchange) -> str | None:
    if fault := first_fault(exchange.call.arrivals):
        return f"not whole. {fault} Have the gateway send JSON, plain or under gzip."
    if main_request(exchange.call.arrivals) is None:
        return (
            "on a route that the stand-in does not serve. Have the gateway call its upstream as "
            "Chat Completions, Responses, Anthropic Messages or Gemini's generateContent."
        )
    if not has_control(exchange.call) and not is_marked(exchange):
        return "without its text in any form that leakbench can read, so no leak could be seen."
    return None


def _never_arrived(client: GatewayClient, exchange: GatewayExchange) -> str:
    status, url = exchange.answer.status, client.url
    route = public_url(url)
    provider = client.router.base_url
    if client.options.listen in _EVERY_ADDRESS:
        provider = f"http://THIS-MACHINE:{client.router.port}/v1"
    pointing = (
        f"Point the gateway's upstream (its provider's base URL) for the model "
        f"{client.model} at {provider}, or name another `port` or `model`. For a "
        "gateway in a container, `listen` names an address that it can reach."
    )
    answered = f"The gateway answered HTTP {status}" + (
        f": {exchange.said}" if exchange.said else "."
    )
    if exchange.is_unreachable:
        return (
            f"Cannot reach the gateway at {route}. {exchange.answer.fault}. Start it, or check the "
            f"URL. {pointing}"
        )
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) or _is_about_the_key(exchange):
        return (
            f"The gateway rejected the key. Put its key in {KEY_VARIABLE}. If the key is right, "
            f"check that its upstream is {provider}. {answered}"
        )
    if status in NO_SUCH_ROUTE:
        pointing = (
            f"Check that it serves {route}: the whole URL of a route may be given. {pointing}"
        )
    what = exchange.answer.fault if status is None else answered
    return f"A harmless control never reached the stand-in provider. {what} {pointing}"
