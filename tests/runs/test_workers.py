import shlex
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

import leakbench
from leakbench import LeakbenchError, Output
from leakbench.errors import CallError
from leakbench.model import TargetInfo
from leakbench.runs import executor
from leakbench.runs.executor import Executor
from leakbench.targets import Target
from leakbench.transport.errors import EarlyRefusalError
from leakbench.transport.rate_limit import parse_rate
from tests.marked import marked, write_lines
from tests.targets.support import children, eventually, masking, service

CASES = [marked(f"⟦Ada⟧ saw ⟦SSN:219-09-99{n:02}⟧ in room {n}", f"c{n}") for n in range(24)]
PATIENCE = 30


def room(text):
    return int(text.rpartition(" ")[2])


def verdicts(run):
    return (run.path / "verdicts.jsonl").read_bytes()


class Scripted(Target):
    """`answer` takes a text, and `batch` several."""

    def __init__(self, answer, batch=None, on_load=lambda: None, **attributes):
        self.info, self._script = TargetInfo("scripted"), (answer, batch, on_load)
        vars(self).update(attributes)

    def load(self, cleanup):
        answer, batch, on_load = self._script
        on_load()
        self._call_batch = lambda cases: [Output(text=t) for t in batch([c.text for c in cases])]
        return lambda id, text, known: Output(text=answer(text))


def outputs(*layers, cases=CASES, **settings):
    with Executor(*layers, **settings) as calling:
        return [traces[0][-1] for _, traces in calling.traces(cases)]


def test_verdicts_and_their_order_do_not_depend_on_the_workers():
    def uneven(text):
        time.sleep(room(text) % 3 / 1000)
        assert room(text) % 7 != 3
        return None if room(text) == 5 else text.replace("Ada", "[NAME]", room(text) % 2)

    one, many = (
        leakbench.run(CASES, uneven, then=[str.upper], repeat=2, workers=n) for n in (1, 9)
    )
    assert verdicts(one) == verdicts(many)
    assert one.scorecard.metrics == many.scorecard.metrics
    assert (many.scorecard.counts.errored_cases, many.scorecard.usage.calls) == (4, 88)


def test_a_built_in_target_moves_to_processes_and_gives_the_same_verdicts():
    before, seen = children(), set()
    many = leakbench.run(CASES, "patterns", workers=2, progress=lambda *_: seen.update(children()))
    assert seen - before and children() <= before
    assert verdicts(many) == verdicts(leakbench.run(CASES, "patterns"))


def test_each_worker_loads_once_and_all_load_and_call_side_by_side():
    loading, calling, loads = threading.Barrier(4), threading.Barrier(4), []
    target = Scripted(
        lambda text: str(calling.wait(PATIENCE)),
        on_load=lambda: loads.append(loading.wait(PATIENCE)),
    )
    assert len(outputs(target, workers=4)) == len(CASES)
    assert len(loads) == 4


def test_others_pass_a_slow_call_until_the_held_cases_reach_their_bound(monkeypatch):
    monkeypatch.setattr(executor, "HELD_BYTES", 50_000)
    cases, answered, passed = [marked(f"room {n}", str(n)) for n in range(1, 201)], [], []

    def answer(text):
        if room(text) == 1:
            assert eventually(lambda: len(answered) >= 49)
            time.sleep(0.05)
            passed.append(len(answered))
        answered.append(text)
        return text

    assert [each.id for each in outputs(Scripted(answer), cases=cases, workers=2)] == [
        str(number) for number in range(1, 201)
    ]
    assert 49 <= passed[0] <= 49 + 4


def test_only_the_first_case_can_show_that_the_settings_are_wrong_whichever_is_answered_first():
    second_is_done = threading.Event()

    def refusing(which):
        def answer(text):
            if room(text) == 0:
                second_is_done.wait(PATIENCE)
            second_is_done.set()
            if room(text) == which:
                raise EarlyRefusalError("Check the key.", later="HTTP 403.")
            return text

        return Scripted(answer)

    errors = [each.error for each in outputs(refusing(1), cases=CASES[:3], workers=2)]
    assert errors == [None, "HTTP 403.", None]
    with pytest.raises(LeakbenchError, match="Check the key"):
        outputs(refusing(0), workers=2)


def test_max_calls_holds_across_workers():
    calls = []
    target = Scripted(lambda text: calls.append(text) or text)
    errors = [each.error for each in outputs(target, workers=8, max_calls=10)]
    assert len(calls) == errors.count(None) == 10


def test_the_rate_limit_holds_across_workers():
    started, times = time.monotonic(), []
    note = lambda text: times.append(time.monotonic()) or text  # noqa: E731
    leakbench.run(CASES[:5], note, workers=5, rate_limit="1200/min")
    # A loaded machine can only make a call later.
    assert all(at - started > 0.049 * turn for turn, at in enumerate(sorted(times)))


@pytest.mark.parametrize(
    ("written", "rate"), [("5", 5), (0.5, 0.5), ("120 / Min", 2), ("36/h", 0.01)]
)
def test_rates(written, rate):
    assert parse_rate(written) == rate


def test_a_batch_that_fails_costs_only_the_bad_case():
    sizes = []

    def answer(text):
        if room(text) == 9:
            raise CallError("bad")
        return text.upper()

    def batch(texts):
        sizes.append(len(texts))
        return [answer(text) for text in texts]

    results = outputs(Scripted(answer, batch, batch_size=8), workers=2, max_calls=len(CASES))
    assert sizes == [8, 8, 8]
    assert [each.text for each in results] == [
        None if case.id == "c9" else case.text.upper() for case in CASES
    ]


def test_workers_share_one_token_and_renew_it_once():
    together = threading.Barrier(6)

    def answer(request):
        if request.headers["Authorization"].split()[1] == "1":
            together.wait(PATIENCE)
            return 401, {}
        return masking(request)

    command = "sh -c " + shlex.quote("echo >> fetched; wc -l < fetched")
    with service(answer) as server:
        run = leakbench.run(CASES[:6], server.url, workers=6, options={"token_command": command})
    assert run.scorecard.counts.errored_cases == 0
    tokens = Counter(request.headers["Authorization"] for request in server.requests)
    assert tokens == {"Bearer 1": 6, "Bearer 2": 6}


def test_stopping_ends_the_calls_in_flight_and_does_not_journal_them_as_errors():
    def stop(done, total):
        assert eventually(Path("hung").exists)
        raise KeyboardInterrupt

    script = (
        'read -r text; case $text in *" 0") ;; *) [ -e go ] || { touch hung; sleep 600; };; esac'
    )
    target, before = "cmd:sh -c " + shlex.quote(script), children()
    with pytest.raises(KeyboardInterrupt):
        leakbench.run(CASES[:4], target, out="run", workers=3, progress=stop)
    assert eventually(lambda: children() <= before)
    Path("go").touch()
    assert leakbench.run(CASES[:4], target, out="run", resume=True).scorecard.counts.removed == 8


@pytest.mark.parametrize(
    ("flags", "fix"),
    [
        (["--workers", 0], "from 1 to"),
        (["--workers", 10**6], "from 1 to"),
        (["--rate-limit", "fast"], "300/min"),
        (["--rate-limit", "0/s"], "above 0"),
        (["--rate-limit", "5/day"], "300/min"),
        (["--batch", 4], "hf:"),
        (["--cluster", "8786"], "tcp://HOST:8786"),
        (["--resume"], "--out"),
    ],
)
def test_bad_usage(cli, flags, fix):
    result = cli("run", write_lines("suite.jsonl", CASES[:1]), "--target", "none", *flags)
    assert result.code == 2 and fix in result.err


def test_more_workers_than_the_system_has_files_for_are_refused(monkeypatch):
    monkeypatch.setattr("resource.getrlimit", lambda which: (100, 100))
    with pytest.raises(LeakbenchError, match="open files"):
        leakbench.run(CASES, "none", workers=8)


@pytest.mark.slow
def test_a_firewall_costs_one_case_though_it_answers_a_workers_first_call(monkeypatch):
    together = threading.Barrier(3)

    def answer(request):
        together.wait(PATIENCE)
        if "room 1" in str(request.body):
            return 403, {}
        message = {"role": "assistant", "content": '{"identifiers": []}'}
        return 200, {"choices": [{"index": 0, "finish_reason": "stop", "message": message}]}

    with service(answer) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        run = leakbench.run(CASES[:3], "llm:openai/local", workers=3)
    assert [each.errored for each in run.verdicts()] == [False, True, False]
