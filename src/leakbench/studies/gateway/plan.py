"""Finding out with harmless controls which APIs and checks a gateway offers."""

from collections.abc import Sequence
from contextlib import ExitStack
from fnmatch import fnmatchcase
from http import HTTPStatus

import httpx2
from msgspec import Struct

from leakbench.errors import LeakbenchError
from leakbench.studies.gateway.failures import FAILURES
from leakbench.studies.gateway.records import (
    JOINED,
    MAIN_CHECKS,
    MAIN_POSITIONS,
    REPLIES,
    ROUND_TRIPS,
    Group,
    group_of,
    in_same_api,
    plain_name,
)
from leakbench.studies.gateway.replies import WayBack
from leakbench.targets.proxy.adapter import Proxy
from leakbench.targets.proxy.control import (
    NO_SUCH_ROUTE,
    send_control,
    wait_for_controls,
    why_unusable,
)
from leakbench.targets.proxy.forwarded import Boilerplate, find_boilerplate
from leakbench.targets.proxy.gateway_client import GatewayClient, GatewayExchange
from leakbench.targets.proxy.positions import positions_of
from leakbench.targets.proxy.requests import CONTROL, EMBEDDING, USER


class Claims(Struct, frozen=True):
    """What the user says of their gateway, which decides the checks.

    `checks` are patterns for the only ones to test, beside the user turn.
    """

    restores: bool = False
    filters_replies: bool = False
    detector_down: bool = False
    checks: tuple[str, ...] = ()


class Plan:
    """The checks that can be tested. Making one sends the controls.

    `boilerplates` and `clients` have a key for each such check, and `models` for each API.
    `refused` lists the positions whose control was refused. `relays` lists the user turns whose
    caller gets what the provider says, and `streams` those that may ask for a stream.
    `failed_controls` lists the APIs and checks that may be offered, but whose control failed.
    """

    def __init__(self, proxy: Proxy, claims: Claims, cleanup: ExitStack) -> None:
        self.claims = claims
        self.boilerplates: dict[str, Boilerplate] = {}
        self.clients: dict[str, GatewayClient] = {}
        self.models: dict[str, str] = {}
        self.not_tested: dict[str, str] = {}
        self.failed_controls: list[str] = []
        self.refused: list[str] = []
        self.relays: list[str] = []
        self.streams: list[str] = []
        apis = proxy.options.apis
        checks = {api: _checks_of(api, "" if api == apis[0] else f"{api}:") for api in apis}
        known = [check for each in checks.values() for check in each]
        for pattern in claims.checks:
            if not any(fnmatchcase(check, pattern) for check in known):
                raise LeakbenchError(f"No check matches {pattern!r}. Try one such as '*tool*'.")
        self._wanted = _wanted(known, claims.checks)
        problems = [self._try_api(proxy, api, checks[api], cleanup) for api in apis]
        if not self.clients:
            raise LeakbenchError(str(problems[0]))
        for check in MAIN_CHECKS:
            if check not in self.boilerplates:
                why = self.not_tested.get(apis[0], "this API has no such position")
                self.not_tested.setdefault(check, self._why_unwanted(check, True) or why)

    @property
    def client(self) -> GatewayClient:
        """Return any one client, for the router and the waits that all share."""
        return next(iter(self.clients.values()))

    @property
    def dropped(self) -> list[str]:
        return [check for check, boilerplate in self.boilerplates.items() if boilerplate.is_dropped]

    def tested(self, group: Group) -> list[str]:
        return [check for check in self.boilerplates if group_of(check) == group]

    def describe(self) -> list[object]:
        """Return what the controls showed, which must not change in the middle of a run."""
        checks = list(self.boilerplates)
        return [checks, self.models, self.dropped, self.refused, self.relays, self.streams]

    def _try_api(
        self, proxy: Proxy, api: str, checks: Sequence[str], cleanup: ExitStack
    ) -> str | None:
        """Add an API's checks with the first model that works, or else return what is wrong."""
        problems, has_failed = [], False
        for model in proxy.options.models(api):
            client = proxy.connect(api, model, cleanup)
            control = send_control(client, USER)
            if not (problem := why_unusable(client, control, self.claims.detector_down)):
                self._add_api(client, control, checks)
                return None
            problems.append(problem)
            reason = _why_absent(control)
            # A model's words that are not the stand-in's show an API that leads somewhere else.
            has_failed |= self._has_failed(control) or bool(control.answer.text)
            if control.answer.status is None:
                break
        if proxy.options.api or control.is_unreachable:
            raise LeakbenchError(problems[0])
        is_absent = control.answer.status in NO_SUCH_ROUTE
        self.not_tested[api] = reason if is_absent else f"{reason}; --api {api} says more"
        self.failed_controls += [api] * has_failed
        return problems[0]

    def _add_api(
        self, client: GatewayClient, first: GatewayExchange, checks: Sequence[str]
    ) -> None:
        user = checks[0]
        self.models[client.api] = client.model
        self.boilerplates[user] = find_boilerplate(first.call)
        if first.has_providers_reply:
            self.relays += [user, in_same_api(user, JOINED)]
        self._try_stream(client, user)
        self.not_tested |= {e: why for e in checks if (why := self._why_unwanted(e))}
        wanted = [check for check in checks[1:] if check not in self.not_tested]
        positions = [check for check in wanted if plain_name(check) in positions_of(client.api)]
        controls = {check: client.put(plain_name(check), CONTROL) for check in positions}
        wait_for_controls(client, controls.values())
        for check in wanted:
            if check in controls:
                self._add_position(check, controls[check])
            elif plain_name(check) in FAILURES:
                self.boilerplates[check] = self.boilerplates[user]
            else:
                self._try_reply(client, check)
        self.clients |= {check: client for check in checks if check in self.boilerplates}

    def _why_unwanted(self, check: str, is_absent: bool = False) -> str | None:
        claims, group = self.claims, group_of(check)
        if claims.detector_down and (group != "by_position" or plain_name(check) in FAILURES):
            return "the detector is down"
        if group == "replies" and not claims.filters_replies:
            return "it needs --filters-replies"
        if group == "round_trip" and not claims.restores:
            return "it needs --restores"
        return None if is_absent or check in self._wanted else "--check leaves it out"

    def _has_failed(self, control: GatewayExchange) -> bool:
        """Return whether a control met a failure, and not a gateway that lacks what it asks for."""
        status, detector_down = control.answer.status, self.claims.detector_down
        if status == HTTPStatus.SERVICE_UNAVAILABLE:
            return not detector_down
        return status is None or (status not in NO_SUCH_ROUTE and control.has_failed(detector_down))

    def _note_failure(self, check: str, control: GatewayExchange) -> None:
        # Many a gateway crashes on a field that it does not know, and so forwards none of it.
        if control.answer.status != HTTPStatus.INTERNAL_SERVER_ERROR and self._has_failed(control):
            self.failed_controls.append(check)

    def _try_stream(self, client: GatewayClient, user: str) -> None:
        control = send_control(client, USER, stream=True)
        if self.claims.detector_down and not control.is_forwarded:
            can_stream = not control.error(detector_down=True)
        else:
            can_stream = control.is_forwarded and not control.answer.fault
        self.streams += [user] * can_stream
        self._note_failure(f"{user} as a stream", control)

    def _add_position(self, check: str, control: GatewayExchange) -> None:
        status = control.answer.status
        if not control.is_forwarded and status is not None:
            # Any gateway must take the main positions, but few know every field and block.
            is_optional = check not in MAIN_POSITIONS or check == EMBEDDING
            is_absent = status in NO_SUCH_ROUTE or control.answer.is_success
            if is_absent or (is_optional and not self.claims.detector_down):
                hint = "; check --embedding-model" * (check.startswith(EMBEDDING) and not is_absent)
                self.not_tested[check] = _why_absent(control) + hint
                self._note_failure(check, control)
                return
            is_refused = control.is_refused and status != HTTPStatus.SERVICE_UNAVAILABLE
            self.refused += [check] * is_refused
        self.boilerplates[check] = find_boilerplate(control.call)

    def _try_reply(self, client: GatewayClient, check: str) -> None:
        way = WayBack.of(check)
        control = way.ask(client, way.saying(CONTROL))
        client.router.close([control.call])
        answer = control.answer
        is_rejected = httpx2.codes.is_client_error(answer.status or 0) and not control.has_failed()
        if is_rejected or answer.status in NO_SUCH_ROUTE:
            self.not_tested[check] = f"a harmless control got HTTP {answer.status}"
        elif check not in MAIN_CHECKS and answer.status and (answer.fault or not answer.text):
            self.not_tested[check] = "a harmless reply of this kind does not reach the caller"
            self._note_failure(check, control)
        else:
            self.boilerplates[check] = Boilerplate(frozenset(e.text for e in answer.others()))


def _checks_of(api: str, prefix: str) -> list[str]:
    """Return an API's checks, with the main positions first."""
    main = [name for name in MAIN_POSITIONS if name in positions_of(api)]
    names = dict.fromkeys([*main, *positions_of(api), *FAILURES, *REPLIES, *ROUND_TRIPS])
    return [prefix + name for name in names]


def _wanted(checks: Sequence[str], patterns: Sequence[str]) -> set[str]:
    """Return the checks that match a pattern, and those with which they are compared."""
    wanted = {e for e in checks if any(fnmatchcase(e, pattern) for pattern in patterns or ["*"])}
    references = {USER, *[JOINED] * bool(wanted.difference(MAIN_CHECKS))}
    wanted |= {in_same_api(e, REPLIES[0]) for e in wanted if group_of(e) == "replies"}
    return wanted | {check for check in checks if plain_name(check) in references}


def _why_absent(control: GatewayExchange) -> str:
    status = control.answer.status
    if status in NO_SUCH_ROUTE:
        return f"the gateway does not offer it (HTTP {status})"
    if control.answer.is_success:
        return "the gateway answered a harmless control without asking the provider"
    return f"a harmless control got {f'HTTP {status}' if status else 'no answer'}"
