"""How a gateway test is gated."""

import json
from pathlib import Path

import pytest

import leakbench
from tests.marked import marked
from tests.studies.gateway.support import (
    ADDRESS,
    POSITIONS_ONLY,
    Answered,
    examine,
    identifiers_in,
    serving,
)

CARD = "4539 1488 0343 6467"


def case(id, expected_miss=False):
    made = marked(f"Bill ⟦CARD:{CARD}⟧ and tell ⟦EMAIL:{ADDRESS}⟧ today", id)
    made.identifiers[0].expected_miss = expected_miss
    return made


def leaving(characters, only_in_embeddings=False):
    """Return a habit that masks the address, and leaves the last characters of the card."""

    def habit(gateway, route, masked, raw):
        left = CARD[-characters:] * (route == "/embeddings" or not only_in_embeddings)
        body = json.dumps(raw).replace(ADDRESS, "[EMAIL]").replace(CARD, f"[CARD] {left}")
        return gateway.post(route, body)

    return habit


def run(habit, *cases):
    with serving(habit=habit) as server:
        return examine(server, POSITIONS_ONLY, list(cases or [case("a")]))


def gate(result, update=False):
    return leakbench.gate(result.path, "baseline.jsonl", update=update).status


@pytest.mark.parametrize("outcome", ["missed", "bypassed"])
def test_a_partial_leak_that_grows_fails(outcome):
    small, large = (run(leaving(size, outcome == "bypassed")) for size in (4, 9))
    for each in small, large:
        card = identifiers_in(each, "embedding")[0]
        assert (card.outcome, card.verdict) == (outcome, "partial")
    assert gate(small, update=True) == gate(small) == "passed"
    assert gate(large) == "failed"


def test_a_new_case_may_leak_only_an_expected_miss():
    gate(run(leaving(4)), update=True)
    assert gate(run(leaving(4), case("a"), case("b"))) == "failed"
    assert gate(run(leaving(4), case("a"), case("b", expected_miss=True))) == "passed"


def test_an_error_is_no_pass_and_makes_no_baseline():
    def crash(gateway, route, masked, raw):
        return Answered(500, {}) if CARD in json.dumps(raw) else gateway.post(route, masked)

    assert gate(run(crash), update=True) == "incomplete"
    assert not Path("baseline.jsonl").exists()
