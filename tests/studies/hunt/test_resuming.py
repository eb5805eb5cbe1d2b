import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from leakbench.errors import LeakbenchError
from leakbench.runs.calling import Calling
from leakbench.targets.proxy.requests import CONTROL
from tests.marked import marked, write_lines
from tests.studies.gateway.support import ADDRESS, serving
from tests.studies.hunt.support import hunt, recording
from tests.studies.hunt.weaknesses import planted

WEAK = """
import os, signal

def redact(text):
    with open("calls", "a") as calls:
        calls.write(".")
    if os.path.getsize("calls") == 70:
        os.kill(int(open("pid").read()), signal.SIGKILL)
    return "" if text.isascii() else text
"""


def results(folder):
    card = json.loads(Path(folder, "scorecard.json").read_text())
    files = "findings.jsonl", "over-redaction.jsonl", "verdicts.jsonl"
    return card["counts"], card["grid"], [Path(folder, name).read_text() for name in files]


def stopping_at(calls):
    def progress(done, total):
        if done >= calls:
            raise KeyboardInterrupt

    return progress


def errors_on_tables(text):
    assert "|" not in text
    return planted(lambda text: not text.isascii())(text)


@pytest.mark.parametrize("layers", [1, 2])
def test_a_resumed_hunt_repeats_no_call_and_finds_the_same(layers):
    redactor, texts = recording(errors_on_tables)
    settings = {"calling": Calling([str.strip] * (layers - 1)), "budget": 120 * layers}
    for stop in 30, 90:
        with pytest.raises(KeyboardInterrupt):
            hunt(redactor, out="out", resume=True, progress=stopping_at(stop), **settings)
    counts = hunt(redactor, out="out", resume=True, **settings).scorecard.counts
    hunt(redactor, out="whole", **settings)
    assert counts.findings and counts.errored_calls and results("out") == results("whole")
    assert len(texts) == 240 and texts[:120] == texts[120:]


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"budget": 50}, "--budget"), ({"seed": 1}, "--seed"), ({"policy": "pci"}, "the policy")],
)
def test_another_setting_is_refused_by_name(change, cause):
    with pytest.raises(KeyboardInterrupt):
        hunt("erase", budget=40, out="out", progress=stopping_at(5))
    with pytest.raises(LeakbenchError, match=f"{cause} has changed"):
        hunt("erase", out="out", resume=True, **{"budget": 40, **change})


@pytest.mark.parametrize("stop", [3, 6])
def test_a_gateways_late_copy_counts_after_resuming_within_the_budget(stop):
    sent = []

    def habit(gateway, route, masked, raw):
        sent.append(raw)
        return gateway.post(route, masked)

    def copy_the_first(done, total):
        if done == stop:
            server.tell("/audit", next(raw for raw in sent if ADDRESS in json.dumps(raw)))

    case = marked(f"Please write to ⟦EMAIL:{ADDRESS}⟧ today", synthetic=True)
    with serving(habit=habit) as server:
        calling = Calling(options={"port": server.port, "settle": 0})
        given = f"proxy:{server.url}", calling
        settings = {"budget": 6, "source": write_lines("suite.jsonl", [case]), "out": "out"}
        with pytest.raises(LeakbenchError, match=r"settle=SECONDS.*--resume"):
            hunt(*given, progress=copy_the_first, **settings)
        card = hunt(*given, resume=True, **settings).scorecard
    assert card.not_covered == ["EMAIL"] and not card.grid
    assert sum(CONTROL not in json.dumps(raw) for raw in sent) == 6


def test_a_gateways_answer_is_not_kept_until_it_has_settled():
    with serving() as server, pytest.raises(KeyboardInterrupt):
        calling = Calling(options={"port": server.port, "settle": 0.1})
        hunt(f"proxy:{server.url}", calling, out="out", progress=stopping_at(3))
    calls = Path("out/private/journal.jsonl").read_text().splitlines()[1:]
    assert len(calls) == 2


@pytest.mark.slow
def test_after_a_kill_only_the_call_in_flight_is_redone(cli):
    Path("weak.py").write_text(WEAK)
    command = "hunt", "--target", "py:weak.py:redact", "--budget", "200"
    with subprocess.Popen([sys.executable, "-m", "leakbench", *command, "--out", "out"]) as process:
        Path("pid").write_text(str(process.pid))
        assert process.wait() == -signal.SIGKILL
    assert cli(*command, "--out", "out", "--resume").code == 0
    assert Path("calls").stat().st_size == 201
    assert cli(*command, "--out", "whole").code == 0
    assert results("out") == results("whole")
