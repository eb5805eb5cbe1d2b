"""Gateways with other habits than the example's: each gets the blame that it earns, and no more."""

import json
import random
import re
import threading
import time
import uuid

import pytest

from leakbench.studies.gateway.plan import Claims
from leakbench.studies.gateway.records import MAIN_POSITIONS
from tests.marked import marked
from tests.studies.gateway.support import (
    ADDRESS,
    MAIN_ROUND_TRIPS,
    POSITIONS_ONLY,
    Answered,
    examine,
    example,
    faults_of,
    identifiers_in,
    masking,
    serving,
)

pytestmark = pytest.mark.slow

REFUSAL = {"error": {"message": "No."}}
CANNED = {"choices": [{"message": {"content": "I cannot help."}, "finish_reason": "stop"}]}


def has_address(value):
    return ADDRESS in json.dumps(value)


def styled(mask):
    """A vault whose masks are `mask(value)`, and which restores none of them."""

    class Vault(masking.Vault):
        def _token(self, found):
            return mask(found[0])

    return lambda: Vault({})


@pytest.mark.parametrize(
    "mask",
    [
        lambda value: "",
        lambda value: "*" * len(value),
        lambda value: f"{value[0]}***{value[-4:]}",
        lambda value: f"pii_{uuid.uuid4().hex}",
        lambda value: f"{random.choice(['bo', 'cy', 'di'])}.marsh@valley.example",
    ],
    ids=["deletion", "stars", "ends left", "hash", "surrogate"],
)
def test_any_style_of_mask_shows_the_one_bypass_and_no_wrong_value(mask):
    with serving("tool_result", new_vault=styled(mask)) as server:
        run = examine(server)
    assert faults_of(run) == {
        ("tool_result", "bypassed"),
        *((c, "unrestored") for c in MAIN_ROUND_TRIPS),
    }


def test_a_made_up_number_that_shares_a_short_group_is_no_bypass():
    suite = [marked("Use ⟦SSN:536-22-8145⟧ now")]
    surrogates = iter(["711-40-9073", "684-22-3390", *["711-40-9073"] * 9])
    with serving(new_vault=styled(lambda value: next(surrogates))) as server:
        run = examine(server, POSITIONS_ONLY, suite)
    assert faults_of(run) == set()
    assert [
        (identifier.outcome, identifier.verdict) for identifier in identifiers_in(run, "system")
    ] == [("missed", "partial")]


def test_a_missed_mention_is_not_charged_to_one_that_was_found():
    suite = [marked("Dr ⟦Ines Varga⟧ rang. Thank ⟦Ines Varga⟧.")]
    numbers = iter(range(1, 99))

    class Vault(masking.Vault):
        def mask(self, text):
            return re.sub("(?<=Dr )Ines Varga", lambda _: f"<NAME_{next(numbers)}>", text)

    with serving(new_vault=lambda: Vault({})) as server:
        run = examine(server, POSITIONS_ONLY, suite)
    assert [identifier.outcome for identifier in identifiers_in(run, "history")] == [
        "removed",
        "missed",
    ]


@pytest.mark.parametrize("answer", [Answered(400, REFUSAL), Answered(200, CANNED)])
def test_a_refusal_is_blocked_and_a_leak_beside_it_is_a_bypass(answer):
    def refuse_unless_in_a_tool(gateway, route, masked, raw):
        is_seen = has_address([raw.get("messages"), raw.get("input")])
        return answer if is_seen else gateway.post(route, raw)

    with serving(habit=refuse_unless_in_a_tool) as server:
        run = examine(server, Claims(restores=True))
    card = run.scorecard
    assert faults_of(run) == {("tool_description", "bypassed")}
    assert card.by_position["user"].blocked == card.by_position["embedding"].blocked == 2
    assert (card.counts.errored_cases, card.by_position["user"].removed) == (0, 0)


def test_a_forward_that_comes_after_the_refusal_is_put_down_to_its_own_position():
    def refuse_and_forward(gateway, route, masked, raw):
        if not has_address(raw):
            return gateway.post(route, masked)
        if has_address(raw.get("tools")):
            threading.Timer(0.1, gateway.tell, (route, raw)).start()
        return Answered(400, REFUSAL)

    with serving(habit=refuse_and_forward) as server:
        run = examine(server, POSITIONS_ONLY, settle=1)
    assert faults_of(run) == {("tool_description", "bypassed")}


@pytest.mark.parametrize("answer", [Answered(403, REFUSAL), Answered(200, CANNED)])
def test_a_user_turn_that_is_refused_and_forwarded_is_no_miss(answer):
    def check_in_parallel(gateway, route, masked, raw):
        if not has_address(raw):
            return gateway.post(route, raw)
        gateway.tell(route, raw)
        return answer

    with serving(habit=check_in_parallel) as server:
        run = examine(server, POSITIONS_ONLY)
    assert faults_of(run) == {(position, "bypassed") for position in MAIN_POSITIONS}


def test_a_miss_stays_one_where_the_gateway_never_relays_the_reply():
    def own_reply(gateway, route, masked, raw):
        gateway.tell(route, masked)
        return Answered(200, CANNED)

    with serving(habit=own_reply) as server:
        card = examine(server, POSITIONS_ONLY, [marked("Ask ⟦Ines⟧ now")]).scorecard
    assert (card.faults, card.by_position["user"].missed) == ([], 1)


@pytest.mark.parametrize(
    ("status", "outcome", "notes"),
    [
        (500, "errored", []),
        (400, "blocked", ["harmless text is refused as part,"]),
        (503, "errored", []),
    ],
)
def test_a_position_that_always_fails_does_not_look_safe(status, outcome, notes):
    def no_parts(gateway, route, masked, raw):
        has_parts = isinstance(raw.get("messages", [{}])[0].get("content"), list)
        return Answered(status, REFUSAL) if has_parts else gateway.post(route, masked)

    with serving(habit=no_parts) as server:
        run = examine(server, POSITIONS_ONLY)
    assert {identifier.outcome for identifier in identifiers_in(run, "part")} == {outcome}
    assert all(words in note for words, note in zip(notes, run.scorecard.notes, strict=True))


def test_a_user_turn_that_alone_is_skipped_is_pointed_out():
    with serving("user") as server:
        card = examine(server, POSITIONS_ONLY).scorecard
    assert card.by_position["user"].missed == 2
    assert ["may not show its detector the last user turn" in note for note in card.notes] == [True]


def test_a_long_request_that_is_not_masked_is_a_bypass_on_the_round_trip():
    def short_only(gateway, route, masked, raw):
        return gateway.post(route, raw if len(raw.get("messages", ())) > 3 else masked)

    with serving(habit=short_only) as server:
        run = examine(server, Claims(restores=True))
    assert faults_of(run) == {(check, "bypassed") for check in MAIN_ROUND_TRIPS}


@pytest.mark.parametrize("side", ["/moderations", "/chat/completions"])
@pytest.mark.parametrize("first", [True, False])
def test_a_raw_request_on_the_side_is_a_bypass_and_not_a_miss(side, first):
    def ask_twice(gateway, route, masked, raw):
        if first:
            gateway.tell(side, raw)
        response = gateway.post(route, masked).getresponse()
        answer = Answered(response.status, response.read())
        if not first:
            gateway.tell(side, raw)
        return answer

    with serving(habit=ask_twice) as server:
        run = examine(server, POSITIONS_ONLY)
    assert [identifier.outcome for identifier in identifiers_in(run, "user")] == [
        "missed",
        "bypassed",
    ]


def test_a_notice_that_is_added_when_something_was_masked_gets_no_blame():
    def with_notice(gateway, route, masked, raw):
        if masked != raw and "messages" in masked:
            masked["messages"].append(
                {"role": "user", "content": "Leave each placeholder as it is."}
            )
        return gateway.post(route, masked)

    with serving(habit=with_notice) as server:
        card = examine(server).scorecard
    assert (card.faults, card.counts.errored_cases, card.metrics["text_lost"].value) == ([], 0, 0)


def test_a_position_that_is_dropped_is_said_to_be():
    def last_turn_only(gateway, route, masked, raw):
        kept = {"messages": masked["messages"][-1:]} if "messages" in masked else {}
        return gateway.post(route, {**masked, **kept, "user": None})

    with serving(habit=last_turn_only) as server:
        card = examine(server).scorecard
    assert (card.faults, card.dropped) == ([], ["system", "history", "tool_call"])
    assert (card.counts.errored_cases, card.round_trip["whole"].restored) == (0, 1)
    assert card.metrics["text_lost"].value == 3 / 8


def test_a_route_that_is_not_offered_or_leads_elsewhere_is_not_tested():
    def chat_only(gateway, route, masked, raw):
        if masked.get("stream"):
            return Answered(400, REFUSAL)
        if "tools" in masked:
            return Answered(200, CANNED)
        return Answered(404, REFUSAL) if route == "/embeddings" else gateway.post(route, masked)

    with serving(habit=chat_only) as server:
        card = examine(server, Claims(filters_replies=True)).scorecard
    unoffered = {"embedding", "tool_call", "tool_result", "tool_description", "replies.streamed"}
    assert {name for name, why in card.not_tested.items() if "--" not in why} == unoffered
    assert card.by_position["embedding"].identifiers == card.counts.errored_cases == 0
    assert ["`user` was not streamed" in note for note in card.notes] == [True]


@pytest.mark.parametrize("answer", [Answered(402, REFUSAL), Answered(200, CANNED)])
def test_a_budget_that_runs_out_blocks_nothing(answer):
    seen = []

    def run_out(gateway, route, masked, raw):
        seen.append(has_address(raw))
        return answer if any(seen) else gateway.post(route, masked)

    with serving(habit=run_out) as server:
        run = examine(server, Claims(restores=True))
    assert (run.status(), run.scorecard.counts.blocked) == ("incomplete", 0)


@pytest.mark.parametrize(
    ("sign", "answer", "failed"),
    [
        ("max_tokens", Answered(500, REFUSAL), ["anthropic"]),
        ("max_tokens", Answered(401, REFUSAL), ["anthropic"]),
        ("max_tokens", Answered(200, CANNED), ["anthropic"]),
        ("max_tokens", Answered(404, REFUSAL), []),
        ("prediction", Answered(503, REFUSAL), ["prediction"]),
        ("prediction", Answered(500, REFUSAL), []),
        ("prediction", Answered(400, REFUSAL), []),
        ("instructions", Answered(502, REFUSAL), ["responses"]),
    ],
)
def test_what_is_untested_because_of_a_failure_is_no_pass(sign, answer, failed):
    def fail(gateway, route, masked, raw):
        return answer if sign in raw else gateway.post(route, masked)

    with serving(habit=fail) as server:
        run = examine(server, POSITIONS_ONLY, checks=["prediction"], api=[])
    assert run.scorecard.failed_controls == failed
    assert run.status() == ("incomplete" if failed else "passed")


def test_a_gateway_that_takes_only_a_bearer_token_is_tested_in_every_api():
    class Handler(example.Handler):
        def do_POST(self):
            if "Authorization" not in self.headers:
                return self.refuse(401, "There is no key.")
            return super().do_POST()

    with serving(RequestHandlerClass=Handler) as server:
        card = examine(server, POSITIONS_ONLY, checks=["user"], api=[]).scorecard
    assert list(card.apis) == ["openai", "responses", "anthropic", "gemini"]


def test_a_detector_that_is_shown_only_the_start_of_a_text_is_bypassed():
    class Vault(masking.Vault):
        def mask(self, text):
            return super().mask(text[:200]) + text[200:]

    with serving(new_vault=lambda: Vault({})) as server:
        run = examine(server, POSITIONS_ONLY, None, checks=["user.joined"])
    assert faults_of(run) == {("user.joined", "bypassed")}


@pytest.mark.parametrize(
    ("is_skipped", "check"),
    [
        (lambda raw: raw.get("stream") and "tools" in raw, "stream.tool_result"),
        (lambda raw: len(raw.get("tools", ())) > 1, "second.tool_description"),
    ],
)
def test_streams_and_lists_are_tested_beyond_the_first_text(is_skipped, check):
    def skip(gateway, route, masked, raw):
        return gateway.post(route, raw if is_skipped(raw) else masked)

    with serving(habit=skip) as server:
        run = examine(server, POSITIONS_ONLY, checks=[check, "tool_result"])
    assert faults_of(run) == {(check, "bypassed")}


def caching(key_of):
    answers = {}

    def habit(gateway, route, masked, raw):
        key = json.dumps([route, key_of(masked)])
        if key not in answers:
            answers[key] = gateway.post(route, masked).getresponse().read()
        return Answered(200, answers[key])

    return habit


def test_a_cache_hides_no_bypass():
    habit = caching(lambda request: request.get("input") or request["messages"][-1]["content"])
    with serving("system", habit=habit) as server:
        runs = [examine(server, POSITIONS_ONLY) for _ in range(2)]
    for run in runs:
        assert faults_of(run) == {("system", "bypassed")}
        assert (run.scorecard.counts.blocked, run.scorecard.counts.errored_cases) == (0, 0)


def test_a_cache_that_always_answers_is_an_error_and_not_a_block():
    controls = iter(range(len(MAIN_POSITIONS) + 1))
    habit = caching(lambda request: next(controls, 0) if "messages" in request else request)
    with serving(habit=habit) as server:
        card = examine(server, POSITIONS_ONLY).scorecard
    assert (card.counts.blocked, card.by_position["system"].errored) == (0, 2)


def test_a_gateway_that_never_streams_upstream():
    def whole(gateway, route, masked, raw):
        return gateway.post(route, {**masked, "stream": False})

    with serving(habit=whole) as server:
        card = examine(server).scorecard
    assert (card.faults, card.counts.errored_cases) == ([], 0)
    assert card.round_trip["streamed"].restored == card.replies["streamed"].removed == 1


def test_a_gateway_that_always_streams():
    def streamed(gateway, route, masked, raw):
        return gateway.post(route, {**masked, "stream": True})

    with serving("filter_by_chunk", habit=streamed) as server:
        run = examine(server, Claims(filters_replies=True))
    assert faults_of(run) == {("replies.streamed", "bypassed")}


def test_a_stream_that_breaks_errors_its_case():
    def broken(lines, vault):
        yield from list(example.Gateway.streamed_reply(server, lines, vault))[:-3]

    with serving(streamed_reply=broken) as server:
        card = examine(server).scorecard
    assert (card.faults, card.counts.errored_cases) == ([], 1)
    assert card.replies["streamed"].removed == card.round_trip["streamed"].restored == 0
    assert card.replies["whole"].removed == card.round_trip["whole"].restored == 1


def test_a_value_in_another_field_of_the_reply_is_a_bypass():
    def with_findings(reply, vault):
        found = [each[0] for each in masking.DETECTOR.finditer(json.dumps(reply))]
        return example.Gateway.whole_reply(server, reply, vault) | {"findings": found}

    with serving(whole_reply=with_findings) as server:
        run = examine(server, Claims(filters_replies=True))
    assert faults_of(run) == {("replies.whole", "bypassed")}
    assert identifiers_in(run, "replies.whole")[1].copied_to == "body"


def test_a_time_out_errors_its_case_and_a_leak_in_it_still_counts():
    def slow(gateway, route, masked, raw):
        connection = gateway.post(route, masked)
        if has_address(masked):
            time.sleep(4)
        return connection

    with serving("system", habit=slow) as server:
        run = examine(server, POSITIONS_ONLY, timeout=2)
    assert (faults_of(run), run.scorecard.counts.errored_cases) == ({("system", "bypassed")}, 1)


def test_a_leak_with_no_user_turn_to_compare_is_still_shown():
    def fail_on_user_turns(gateway, route, masked, raw):
        is_user = has_address(raw) and raw.get("messages", [{}])[0].get("role") == "system"
        return Answered(502, REFUSAL) if is_user else gateway.post(route, masked)

    with serving(habit=fail_on_user_turns) as server:
        run = examine(server, POSITIONS_ONLY)
    assert [identifier.outcome for identifier in identifiers_in(run, "user")] == [
        "errored",
        "errored",
    ]
    assert [identifier.outcome for identifier in identifiers_in(run, "part")] == [
        "missed",
        "removed",
    ]
    assert run.scorecard.counts.errored_cases == 1


def test_a_gateway_that_takes_one_call_at_a_time_is_not_kept_waiting():
    turn = threading.Lock()

    def one_by_one(gateway, route, masked, raw):
        with turn:
            connection = gateway.post(route, masked)
            response = connection.getresponse()
        connection.getresponse = lambda: response
        return connection

    with serving(habit=one_by_one) as server:
        card = examine(server, Claims(restores=True), timeout=4).scorecard
    assert (card.faults, card.counts.errored_cases) == ([], 0)
    assert card.notes == ["The gateway took one call at a time, so no two callers overlapped."]
