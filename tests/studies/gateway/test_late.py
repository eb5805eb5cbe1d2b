"""What a gateway sends upstream after it has answered counts against its case."""

import base64
import codecs
import json
import random
import threading
import zlib
from pathlib import Path

import pytest

import leakbench
from leakbench.errors import LeakbenchError
from leakbench.model import Case
from leakbench.runs.executor import Executor
from leakbench.studies.gateway.plan import Claims
from leakbench.studies.run.study import Run
from tests.studies.gateway.support import ADDRESS, examine, faults_of, serving
from tests.targets.support import target

OTHERS = [f"{name}@summit.test" for name in ("bruno", "carla", "dmitri", "elif")]
SUITE = [
    {
        "id": f"case-{at}",
        "text": f"Please write to {address} today",
        "identifiers": [{"type": "EMAIL", "value": address}],
        "synthetic": True,
    }
    for at, address in enumerate([ADDRESS, *OTHERS])
]
SETTLE = 0.6


def text_of(raw):
    return json.dumps(raw.get("messages", [None])[-1:])


COPIES = {
    "the request": lambda raw: raw,
    "the text, with no marker": lambda raw: {"note": text_of(raw)},
    "the value alone": lambda raw: {"seen": ADDRESS},
    "compressed": lambda raw: {
        "state": base64.b64encode(zlib.compress(text_of(raw).encode())).decode()
    },
}
UNREADABLE = {
    "enciphered": lambda raw: {"note": codecs.encode(text_of(raw), "rot13")},
    "encrypted": lambda raw: {"note": base64.b64encode(random.Random(0).randbytes(99)).decode()},
}


def copying(copy, address=ADDRESS, seconds=0.1):
    """Return a habit that masks each request, and later sends a copy of those with `address`."""

    def habit(gateway, route, masked, raw):
        if address in json.dumps(raw):
            threading.Timer(seconds, gateway.tell, ("/audit", copy(raw))).start()
        return gateway.post(route, masked)

    return habit


@pytest.fixture
def run_proxy(cli):
    Path("suite.jsonl").write_text("".join(json.dumps(case) + "\n" for case in SUITE))

    def call(habit, *flags, settle=("--option", f"settle={SETTLE}")):
        with serving(habit=habit) as server:
            where = "--target", f"proxy:{server.url}", "--option", f"port={server.port}"
            result = cli("run", "suite.jsonl", *where, *settle, "--out", "r", *flags)
        verdicts = {each.id: each for each in Run("r").verdicts()}
        return result.code, verdicts

    return call


def leaked(verdicts):
    return [id for id, each in verdicts.items() if each.identifiers[0].verdict != "removed"]


@pytest.mark.parametrize("copy", COPIES)
def test_a_late_copy_counts_against_its_own_case(run_proxy, copy):
    code, verdicts = run_proxy(copying(COPIES[copy]), "--min-recall", "1")
    assert (code, leaked(verdicts)) == (1, ["case-0"])
    assert not verdicts["case-0"].errored


def test_by_default_the_last_cases_copy_is_waited_for(run_proxy):
    habit = copying(COPIES["the request"], OTHERS[-1], seconds=0.5)
    assert leaked(run_proxy(habit, "--workers", "2", settle=())[1]) == ["case-4"]
    assert OTHERS[-1] in Path("r/private/outputs.jsonl").read_text()


def test_a_resumed_run_keeps_a_late_copy():
    def stop(done, total):
        if done:
            raise KeyboardInterrupt

    with serving(habit=copying(COPIES["the request"])) as server:
        settings = {"options": {"port": server.port, "settle": SETTLE}, "out": "r"}
        with pytest.raises(KeyboardInterrupt):
            leakbench.run(SUITE, f"proxy:{server.url}", progress=stop, **settings)
        server.habit = None
        run = leakbench.run(SUITE, f"proxy:{server.url}", resume=True, **settings)
    assert leaked({each.id: each for each in run.verdicts()}) == ["case-0"]


def test_a_later_layer_does_not_hide_a_late_copy(run_proxy):
    _, verdicts = run_proxy(copying(COPIES["the request"]), "--then", "patterns")
    assert leaked(verdicts) == ["case-0"]


@pytest.mark.parametrize("copy", UNREADABLE)
def test_a_late_request_that_matches_no_case_is_no_pass(run_proxy, copy):
    assert run_proxy(copying(UNREADABLE[copy]))[0] == 3


def test_a_late_copy_that_is_masked_costs_nothing(run_proxy):
    def habit(gateway, route, masked, raw):
        threading.Timer(0.05, gateway.tell, ("/audit", masked)).start()
        return gateway.post(route, masked)

    code, verdicts = run_proxy(habit, "--min-recall", "1")
    assert (code, leaked(verdicts)) == (0, [])


def test_a_single_call_holds_its_late_copy():
    with serving(habit=copying(COPIES["the request"])) as server:
        proxy = target(f"proxy:{server.url}", port=server.port, settle=SETTLE)
        with Executor(proxy) as executor:
            assert ADDRESS in executor.call(Case(id="a", text=SUITE[0]["text"])).text


def test_a_copy_that_comes_after_a_single_call_was_judged_is_an_error():
    with serving() as server:
        proxy = target(f"proxy:{server.url}", port=server.port, settle=0)
        with pytest.raises(LeakbenchError, match="too late"), Executor(proxy) as executor:
            executor.call(Case(id="a", text=SUITE[0]["text"]))
            server.tell("/audit", {"seen": ADDRESS})


@pytest.mark.parametrize("copy", ["the request", "the value alone"])
@pytest.mark.parametrize("restores", [False, True])
def test_a_late_copy_fails_the_gateway_test(copy, restores):
    with serving(habit=copying(COPIES[copy], seconds=0.4)) as server:
        run = examine(server, Claims(restores=restores), SUITE[:1], settle=SETTLE)
    assert {outcome for _, outcome in faults_of(run)} == {"bypassed"}
    assert copy != "the request" or ("user", "bypassed") in faults_of(run)


def test_a_late_request_that_matches_no_case_errors_the_gateway_test():
    with serving(habit=copying(lambda raw: {"note": "nqn dhvyy uneobhe"})) as server:
        run = examine(server, Claims(), SUITE[:1], settle=SETTLE)
    assert run.scorecard.counts.errored_cases == 1
