"""A case is judged only on the reply to its own request."""

import sys
from pathlib import Path

import leakbench
from leakbench.model import Output
from leakbench.runs.store import outputs_name
from tests.marked import marked

CASES = [marked(f"⟦Ada⟧ is in room {n}", f"c{n}") for n in range(3)]

# The child returns while the parent is at work on the next case.
FORKS = """import os, time
def redact(text):
    time.sleep(0.1)
    if os.fork() == 0:
        time.sleep(0.05)
    return text
"""
# It writes to every pipe that it has, which is how a stray line reaches the replies.
WRITES = """import contextlib, os
def redact(text):
    for descriptor in range(3, 10) if text.endswith("1") else ():
        with contextlib.suppress(OSError):
            os.write(descriptor, b'{"text": "[NAME]"}\\n')
    return text
"""
# It masks the first text, and sends that reply again when it gets the next.
TWICE = """import json, sys, time
last = None
for line in sys.stdin:
    case = json.loads(line)
    if last:
        print(last, flush=True)
        time.sleep(0.1)
    last = json.dumps({"id": case["id"], "text": case["text"] if last else "[NAME]"})
    print(last, flush=True)
"""


def outputs(source, target, cases=CASES):
    Path("ours.py").write_text(source)
    run = leakbench.run(cases, target)
    return list(run.private_records(outputs_name(0), Output))


def test_a_function_that_forks_answers_once():
    assert [each.text for each in outputs(FORKS, "py:ours.py:redact")] == [c.text for c in CASES]


def test_a_stray_line_costs_its_own_case_and_no_other():
    first, second, third = outputs(WRITES, "py:ours.py:redact")
    assert (first.text, second.text, third.text) == (CASES[0].text, None, CASES[2].text)
    assert "not the reply to this request" in second.error


def test_a_second_reply_does_not_pass_for_the_next_case():
    _, second = outputs(TWICE, f"jsonl:{sys.executable} ours.py", CASES[:2])
    assert second.text is None and "id" in second.error
