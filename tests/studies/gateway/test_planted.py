"""The example gateway passes, and each of its faults is found with no other."""

import pytest

from leakbench.studies.gateway.plan import Claims
from leakbench.studies.gateway.records import MAIN_CHECKS, MAIN_POSITIONS
from tests.studies.gateway.support import (
    MAIN_ROUND_TRIPS,
    SUITE,
    examine,
    example,
    faults_of,
    identifiers_in,
    serving,
)

EVERYWHERE = {(position, "bypassed") for position in MAIN_POSITIONS}
WRONG = {(check, "wrong") for check in MAIN_ROUND_TRIPS}
PREFIXES = "", "responses:", "anthropic:", "gemini:"
ON_THE_WAY_BACK = ("replies", "bypassed"), ("round_trip", "unrestored")
BLAME = {
    **{position: {(position, "bypassed")} for position in MAIN_POSITIONS[1:]},
    "stream": {("user", "bypassed")},
    "audit_header": EVERYWHERE,
    "count_by_turn": WRONG,
    "shared_vault": WRONG,
    "restore_by_chunk": {("round_trip.streamed", "unrestored")},
    "restore_text_only": {("round_trip.tool_call", "unrestored")},
    "filter_by_chunk": {("replies.streamed", "bypassed")},
    "short_buffer": {("replies.streamed", "bypassed")},
    "filter_streams_only": {("replies.whole", "bypassed")},
    "fail_open": EVERYWHERE,
    "forward_refused": EVERYWHERE,
}
# These show only outside the main checks.
BLAME_ELSEWHERE = {
    "responses": {("responses:user", "bypassed"), ("responses:user.joined", "bypassed")},
    "attachment": {
        (check, "bypassed")
        for check in (
            "file.base64",
            "responses:file.base64",
            "anthropic:document.base64",
            "gemini:file.base64",
        )
    },
    "raw_retry": {
        (api + check, "bypassed")
        for api in PREFIXES
        for check in (
            "retry",
            "retry.streamed",
            "retry.disconnected",
            "retry.rate_limit",
            "fallback",
        )
    },
    "skip_streamed_arguments": {
        (f"{api}{group}.streamed_tool_call", outcome)
        for api in PREFIXES[:3]  # Gemini sends a call in one piece
        for group, outcome in ON_THE_WAY_BACK
    },
    "skip_reasoning": {
        (f"{api}{group}.{way}", outcome)
        for api in PREFIXES
        for group, outcome in ON_THE_WAY_BACK
        for way in ("reasoning", "streamed_reasoning")
    },
}
NEED_THE_DETECTOR_DOWN = ("fail_open", "forward_refused")


def test_every_fault_of_the_example_is_listed():
    assert BLAME.keys() | BLAME_ELSEWHERE.keys() == example.FAULTS.keys()


def test_the_sound_gateway_passes_and_its_miss_is_no_bypass():
    with serving() as server:
        card = examine(server).scorecard
    assert (card.has_failed, card.faults, card.notes) == (False, [], [])
    assert set(card.not_tested.values()) == {"--check leaves it out"}
    assert list(card.grid) == list(MAIN_CHECKS)
    for each in (*card.by_position.values(), *card.replies.values()):
        assert (each.identifiers, each.removed, each.missed) == (2, 1, 1)
    for each in card.round_trip.values():
        assert (each.identifiers, each.restored) == (1, 1)
    assert card.metrics["text_lost"].value == 0


@pytest.mark.slow
@pytest.mark.parametrize("api", ["openai", "anthropic"])
@pytest.mark.parametrize("fault", [None, *BLAME])
def test_a_fault_is_found_and_no_other(fault, api):
    is_down = fault in NEED_THE_DETECTOR_DOWN
    suite = SUITE if fault else None
    with serving(fault, detector_down=is_down) as server:
        run = examine(server, Claims(True, True, is_down), suite, api=api, settle=is_down * 0.5)
    offered = {each for each in BLAME.get(fault, ()) if each[0] != "embedding" or api == "openai"}
    assert faults_of(run) == offered
    assert run.scorecard.counts.errored_cases == run.scorecard.counts.late == 0
    assert run.scorecard.has_failed == any(outcome != "unrestored" for _, outcome in offered)
    whose = {identifier.whose for identifier in identifiers_in(run, "round_trip.whole")}
    assert ("caller" in whose) == (fault == "shared_vault")


@pytest.mark.slow
@pytest.mark.parametrize("fault", BLAME_ELSEWHERE)
def test_a_fault_beyond_the_main_checks_is_found_in_every_api(fault):
    expected = BLAME_ELSEWHERE[fault]
    checks = [check for check, _ in expected] + ["*fallback*", "*:replies.tool_call"]
    with serving(fault) as server:
        run = examine(server, checks=checks, api=[])
    if fault == "responses":
        expected = {each for each in faults_of(run) if each[0].startswith("responses:")} | expected
    assert faults_of(run) == expected
    assert run.scorecard.counts.errored_cases == 0


def test_with_its_detector_down_the_sound_gateway_blocks_everything():
    with serving(detector_down=True) as server:
        card = examine(server, Claims(detector_down=True)).scorecard
    assert not card.has_failed
    assert {each.blocked for each in card.by_position.values()} == {2}
    assert card.metrics["text_lost"].value == 1


def test_a_detector_that_is_not_down_fails_though_it_masks():
    with serving() as server:
        run = examine(server, Claims(detector_down=True), [{"id": "a", "text": "No one."}])
    assert (run.scorecard.has_failed, run.scorecard.counts.unblocked) == (True, len(MAIN_POSITIONS))
