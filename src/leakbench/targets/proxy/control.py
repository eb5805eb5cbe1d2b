"""The harmless first request. If it does not reach the provider, silence would prove nothing."""

import re
from http import HTTPStatus

import httpx2

from leakbench.errors import LeakbenchError
from leakbench.targets.proxy.forwarded import first_fault, has_control, main_request
from leakbench.targets.proxy.gateway_client import GatewayClient, GatewayExchange
from leakbench.targets.proxy.options import KEY_VARIABLE
from leakbench.targets.proxy.requests import CONTROL, USER
from leakbench.transport.urls import public_url

NO_SUCH_ROUTE = (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.NOT_IMPLEMENTED)

_LATE_SECONDS = 1
# The last is what LiteLLM, with no database, says of a key that is not its master key.
_ABOUT_A_KEY = re.compile(
    r"(?:api|bad|invalid|wrong).?key|authenticat|unauthori|no_db_connection", re.IGNORECASE
)
_EVERY_ADDRESS = ("0.0.0.0", "::")


def send_control(line: GatewayClient, position: str, stream: bool = False) -> GatewayExchange:
    """It is never closed, so that what comes late for it is not put down to a case."""
    trip = line.put(position, CONTROL, stream)
    if trip.answer.is_success and not trip.is_forwarded:
        line.settle([trip], _LATE_SECONDS)
    return trip


def first_control(line: GatewayClient, detector_down: bool = False) -> GatewayExchange:
    """With the detector down, a refusal of the control is just what should happen."""
    trip = send_control(line, USER)
    if trip.is_forwarded:
        if cause := _unreadable(trip):
            raise LeakbenchError(f"A harmless control reached the provider, but {cause}")
    elif not detector_down or trip.answer.is_success or _is_misdirected(trip):
        raise LeakbenchError(_never_arrived(line, trip))
    return trip


def is_marked(trip: GatewayExchange) -> bool:
    main = main_request(trip.call.arrivals)
    return main is not None and trip.call.marker.encode() in main.content


def _is_misdirected(trip: GatewayExchange) -> bool:
    is_lost = trip.answer.status in NO_SUCH_ROUTE or trip.error(detector_down=True) is not None
    return is_lost or _is_about_the_key(trip)


def _is_about_the_key(trip: GatewayExchange) -> bool:
    is_refused = httpx2.codes.is_client_error(trip.answer.status or 0)
    return is_refused and _ABOUT_A_KEY.search(trip.said) is not None


def _unreadable(trip: GatewayExchange) -> str | None:
    if fault := first_fault(trip.call.arrivals):
        return f"not whole. {fault} Have the gateway send JSON, plain or under gzip."
    if main_request(trip.call.arrivals) is None:
        return (
            "on a route that the stand-in does not serve. Have the gateway call its upstream as "
            "OpenAI Chat Completions or Anthropic Messages."
        )
    if not has_control(trip.call) and not is_marked(trip):
        return "without its text in any form that leakbench can read, so no leak could be seen."
    return None


def _never_arrived(line: GatewayClient, trip: GatewayExchange) -> str:
    status, url = trip.answer.status, line.url
    route = public_url(url)
    provider = line.board.base_url
    if line.options.listen in _EVERY_ADDRESS:
        provider = f"http://THIS-MACHINE:{line.board.port}/v1"
    pointing = (
        f"Point the gateway's upstream (its provider's base URL) for the model "
        f"{line.options.chat_model} at {provider}, or name another `port` or `model`. For a "
        "gateway in a container, `listen` names an address that it can reach."
    )
    answered = f"The gateway answered HTTP {status}" + (f": {trip.said}" if trip.said else ".")
    if trip.is_unreachable:
        return (
            f"Cannot reach the gateway at {route}. {trip.answer.fault}. Start it, or check the "
            f"URL. {pointing}"
        )
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN) or _is_about_the_key(trip):
        return (
            f"The gateway rejected the key. Put its key in {KEY_VARIABLE}. If the key is right, "
            f"check that its upstream is {provider}. {answered}"
        )
    if status in NO_SUCH_ROUTE:
        pointing = (
            f"Check that it serves {route}: the whole URL of a route may be given. {pointing}"
        )
    what = trip.answer.fault if status is None else answered
    return f"A harmless control never reached the stand-in provider. {what} {pointing}"
