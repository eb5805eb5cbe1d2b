"""The example gateway passes, and each of its faults is found with no other."""

import pytest

from leakbench.studies.gateway.records import CHECKS, POSITIONS, ROUND_TRIPS
from leakbench.studies.gateway.sender import Claims
from tests.studies.gateway.support import (
    SUITE,
    examine,
    example,
    faults_of,
    identifiers_in,
    serving,
)

EVERYWHERE = {(position, "bypassed") for position in POSITIONS}
WRONG = {(check, "wrong") for check in ROUND_TRIPS}
BLAME = {
    **{position: {(position, "bypassed")} for position in POSITIONS[1:]},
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
NEED_THE_DETECTOR_DOWN = ("fail_open", "forward_refused")


def test_every_fault_of_the_example_is_listed():
    assert BLAME.keys() == example.FAULTS.keys()


def test_the_sound_gateway_passes_and_its_miss_is_no_bypass():
    with serving() as server:
        card = examine(server).scorecard
    assert (card.has_failed, card.faults, card.not_tested, card.notes) == (False, [], {}, [])
    assert list(card.grid) == list(CHECKS)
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


def test_with_its_detector_down_the_sound_gateway_blocks_everything():
    with serving(detector_down=True) as server:
        card = examine(server, Claims(detector_down=True)).scorecard
    assert not card.has_failed
    assert {each.blocked for each in card.by_position.values()} == {2}
    assert card.metrics["text_lost"].value == 1


def test_a_detector_that_is_not_down_fails_though_it_masks():
    with serving() as server:
        run = examine(server, Claims(detector_down=True), [{"id": "a", "text": "No one."}])
    assert (run.scorecard.has_failed, run.scorecard.counts.unblocked) == (True, len(POSITIONS))
