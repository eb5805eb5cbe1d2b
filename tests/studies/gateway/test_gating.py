"""How a gateway's verdicts are gated. The folders are stand-ins, so that each fault is exact."""

from pathlib import Path
from types import SimpleNamespace

import pytest

from leakbench.model import Policy
from leakbench.runs.baseline import SCHEMA, Header
from leakbench.studies.gateway.gating import hold_gateway
from leakbench.studies.gateway.records import Check, Fate, GatewayCounts, GatewayVerdict

HEADER = Header(SCHEMA, "gateway", 1, Policy(), None)


def gate(update=False, errored=False, **fates):
    """Gate one case for each keyword, which gives the fate of its identifier."""
    verdicts = [
        GatewayVerdict(id, "hash", [Check("user", [fate], errored=errored)])
        for id, fate in fates.items()
    ]
    card = SimpleNamespace(detector_down=False, unchecked=list, counts=GatewayCounts())
    run = SimpleNamespace(scorecard=card, verdicts=lambda: verdicts)
    return hold_gateway(run, HEADER, Path("baseline.jsonl"), update, {}).status


def card(outcome, start, **fields):
    return Fate(0, 19, "CARD", outcome, "partial", [(start, 19)], **fields)


@pytest.mark.parametrize("outcome", ["missed", "bypassed"])
def test_a_partial_leak_that_grows_fails(outcome):
    assert gate(update=True, a=card(outcome, 15)) == gate(a=card(outcome, 15)) == "passed"
    assert gate(a=card(outcome, 1)) == "failed"


def test_a_new_case_may_leak_only_an_expected_miss():
    old = card("missed", 15)
    gate(update=True, a=old)
    assert gate(a=old, b=old) == "failed"
    assert gate(a=old, b=card("missed", 15, expected_miss=True)) == "passed"


def test_an_error_is_no_pass_and_makes_no_baseline():
    assert gate(update=True, errored=True, a=Fate(0, 19, "CARD", "errored")) == "incomplete"
    assert not Path("baseline.jsonl").exists()
