"""Reads what a gateway forwarded to the provider: the text in its place, and copies elsewhere."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import httpx2
from rapidfuzz.distance import Indel

from leakbench.llm.stand_in import CHAT_ROUTES, ReceivedRequest
from leakbench.spelling.binary import embedded
from leakbench.targets.proxy.request_router import GatewayCall
from leakbench.targets.proxy.requests import ACKNOWLEDGEMENT, ARGUMENT, CONTROL, MARKER
from leakbench.targets.proxy.strings import LocatedString, body_strings, request_strings, words_in

# Where any API has prose, since a gateway may translate from one to another.
_PROSE = re.compile(
    r"body (?:(?:system|instructions|input)(?:\.\d+(?:\.text)?)?"
    r"|(?:messages|input|contents|system_?[iI]nstruction|tools|functions)\..*"
    rf"\.(?:content|output|text|description|arguments|{ARGUMENT}))"
)
_PART = re.compile(r"\.\d+(?:\.text)?$")
_USER_TURN = re.compile(
    r"body (?:input|(?:messages|input|contents)\.\d+\.user\.(?:content|parts)(?:\.\d+\.text)?)"
)
_SIDE_ROUTES = ("embeddings", "count_tokens")
_COMPARED = 2000  # characters; enough to tell a text from its neighbours
_ALIKE = 0.4
_OPAQUE = "The gateway sent the provider a field of encoded bytes that leakbench cannot read."
_UNMATCHED = (
    "The provider got a request whose text matches no case, so it may hold one in a form that "
    "leakbench cannot read. Turn off the gateway's other traffic to it, such as health checks."
)


@dataclass(frozen=True)
class Boilerplate:
    """Holds what the gateway sends whatever the text is, as a control showed it.

    `before` and `after` stand around the text in its own string, and `places` are where that is if
    it is not prose. `is_dropped` says that the control's request came without its text, and
    `is_marked` that it came with its marker.
    """

    strings: frozenset[str] = frozenset()
    before: str = ""
    after: str = ""
    is_dropped: bool = False
    is_user_turn: bool = False
    is_marked: bool = False
    places: frozenset[str] = frozenset()

    def may_hold_text(self, string: LocatedString) -> bool:
        return string.place in self.places or _PROSE.fullmatch(string.place) is not None

    @cached_property
    def words(self) -> set[str]:
        return words_in("\n".join([ACKNOWLEDGEMENT, *self.strings]))


@dataclass(frozen=True)
class ObservedText:
    """Holds a text as the other side got it. `fault` says why that may be incomplete."""

    text: str = ""
    copies: dict[str, str] = field(default_factory=dict)
    fault: str | None = None

    @property
    def whole(self) -> str:
        return "\n\n".join([self.text, *self.copies.values()])


def read_arrivals(call: GatewayCall, boilerplate: Boilerplate, earlier: str = "") -> ObservedText:
    """Return what a call's requests hold of its text. `earlier` is what others have shown."""
    arrivals, text = list(call.arrivals), call.matcher.text
    strings = {
        id(request): [
            each
            for each in _unmarked(request, call)
            if each.text not in boilerplate.strings or each.text == text
        ]
        for request in arrivals
    }
    tries = [
        _find_in_place(strings[id(request)], text, boilerplate)
        for request in _model_requests(arrivals)
    ]
    # If one request has the text masked and another has it raw, the second is a copy.
    parts = next((each for each in tries if _is_masked(_joined(each), text)), [*tries, []][0])
    own = {each.text for each in parts}
    others = (each for found in strings.values() for each in found if each.text not in own)
    in_place = _joined(parts)
    if in_place != text:
        in_place = in_place.removeprefix(boilerplate.before).removesuffix(boilerplate.after)
    fault = first_fault(arrivals)
    own_fields = (
        e for found in strings.values() for e in found if not boilerplate.may_hold_text(e)
    )
    if any(_is_opaque(each, text) for each in own_fields):
        fault = fault or _OPAQUE
    if _has_unmatched(call, boilerplate, earlier):
        fault = fault or _UNMATCHED
    # A gateway that really drops the text sends nothing in its place that varies with the text.
    if boilerplate.is_dropped and in_place and not call.matcher.is_mostly_in(in_place):
        fault = fault or "The text reached the provider in a form that leakbench cannot read."
    return ObservedText(in_place, call.matcher.copies(others), fault)


def read_late(call: GatewayCall, boilerplate: Boilerplate, earlier: str) -> ObservedText:
    """Return what a call's late requests add to `earlier`, the output that it had without them."""
    seen = read_arrivals(call, boilerplate, earlier)
    if not earlier:
        return seen
    strings = [LocatedString("body", seen.text), *map(LocatedString._make, seen.copies.items())]
    new = (each for each in strings if each.text not in earlier)
    return ObservedText("", call.matcher.copies(new), seen.fault)


def find_boilerplate(control: GatewayCall) -> Boilerplate:
    strings = [each for request in control.arrivals for each in _unmarked(request, control)]
    carrying = [each for each in strings if CONTROL in each.text]
    main = main_request(control.arrivals)
    own = {e.place for e in (body_strings(main.content) if main else ()) if CONTROL in e.text}
    places = frozenset(() if any(map(_PROSE.fullmatch, own)) else own)
    place = _find_in_place(carrying, CONTROL, Boilerplate(is_user_turn=True, places=places))[:1]
    before, _, after = _joined(place).partition(CONTROL)
    is_whole = bool(control.arrivals) and not first_fault(control.arrivals)
    is_dropped = is_whole and not has_control(control)
    constant = frozenset(each.text for each in strings)
    is_marked = any(control.marker.encode() in each.content for each in control.arrivals)
    is_user_turn = any(map(_is_users, place))
    return Boilerplate(constant, before, after, is_dropped, is_user_turn, is_marked, places)


def has_control(control: GatewayCall) -> bool:
    """Return whether most of the control's words arrived, anywhere and in any spelling."""
    if any(CONTROL.encode() in request.content for request in control.arrivals):
        return True
    strings = (each.text for request in control.arrivals for each in request_strings(request))
    return control.matcher.is_mostly_in("\n".join(strings))


def main_request(arrivals: Sequence[ReceivedRequest]) -> ReceivedRequest | None:
    """Return the last request to a model. Those before it were checks, or tries that failed."""
    return next(iter(_model_requests(arrivals)), None)


def first_fault(arrivals: Sequence[ReceivedRequest]) -> str | None:
    return next(filter(None, map(_fault, arrivals)), None)


def _model_requests(arrivals: Sequence[ReceivedRequest]) -> list[ReceivedRequest]:
    """Return the chat requests, last first, or else those for embeddings or a count.

    Beside a chat, an embedding is the gateway's own, as for its cache.
    """
    chats = [request for request in reversed(arrivals) if request.route in CHAT_ROUTES]
    return chats or [request for request in reversed(arrivals) if request.route in _SIDE_ROUTES]


def user_turns(request: ReceivedRequest) -> list[str]:
    return [each.text for each in request_strings(request) if _USER_TURN.fullmatch(each.place)]


def _unmarked(request: ReceivedRequest, call: GatewayCall) -> list[LocatedString]:
    return [
        LocatedString(place, text.replace(f"\n\n{call.marker}", "").replace(call.marker, ""))
        for place, text in request_strings(request)
    ]


def _find_in_place(
    strings: list[LocatedString], text: str, boilerplate: Boilerplate
) -> list[LocatedString]:
    """Return the prose that is most like the text, with any parts that the gateway cut it into."""
    prose = list(filter(boilerplate.may_hold_text, strings))
    if not prose:
        return []
    if boilerplate.is_user_turn:  # a raw copy elsewhere would be more like it than its masked self
        prose = list(filter(_is_users, prose)) or prose
    best = max(prose, key=lambda each: _likeness(each.text, text))
    if not _PART.search(best.place):
        return [best]
    return [each for each in prose if _PART.sub("", each.place) == _PART.sub("", best.place)]


def _has_unmatched(call: GatewayCall, boilerplate: Boilerplate, earlier: str) -> bool:
    """Return whether a request has no marker, none of the text, and words of unknown origin."""
    if all(call.marker.encode() in request.content for request in call.arrivals):
        return False
    matched, unmatched = [earlier] if earlier else [], []
    for request in call.arrivals:
        whole = call.matcher.readable("\n".join(each.text for each in request_strings(request)))
        if MARKER.search(whole) or call.matcher.shared(whole):
            matched.append(whole)
        else:
            strings = body_strings(request.content)
            unmatched += [each.text for each in strings if not each.place.endswith("(key)")]
    if not (matched or boilerplate.is_marked):  # a text that is masked whole has nothing to match
        return False
    new = words_in(call.matcher.readable("\n".join(unmatched))) - boilerplate.words
    return any(map(str.isalpha, new - words_in("\n".join(matched))))


def _is_opaque(string: LocatedString, text: str) -> bool:
    """Return whether a field of the gateway's own holds bytes that could be the text, encrypted."""
    is_in_body = string.place.startswith("body")
    return is_in_body and string.text not in text and None in embedded(string.text.encode())


def _is_users(string: LocatedString) -> bool:
    return ".user." in string.place


def _joined(parts: list[LocatedString]) -> str:
    return "\n".join(each.text for each in parts)


def _likeness(other: str, text: str) -> float:
    return Indel.normalized_similarity(other[:_COMPARED], text[:_COMPARED])


def _is_masked(other: str, text: str) -> bool:
    return text not in other and other not in text and _likeness(other, text) > _ALIKE


def _fault(request: ReceivedRequest) -> str | None:
    if request.has_tokens:
        return "The gateway sent tokens in place of text, which leakbench cannot read."
    if request.route in (*CHAT_ROUTES, *_SIDE_ROUTES) and not request.body and not request.fault:
        return "The gateway sent the provider a request with nothing in it."
    # Away from the model's routes, plain text is as good as JSON. Anything else could hide a value.
    if request.fault and not (request.route is None and _is_text(request)):
        return f"The provider could not read what the gateway sent. {request.fault}"
    return None


def _is_text(request: ReceivedRequest) -> bool:
    text = request.content.decode(errors="replace")
    length = httpx2.Headers(request.headers, "latin-1").get("content-length")
    is_whole = length == str(len(request.content))
    return is_whole and "\ufffd" not in text and "".join(text.split()).isprintable()
