"""Replies past each limit and just within it, at the default sizes, under the caps."""

import gzip
import json
import time
from itertools import chain, repeat
from pathlib import Path

import pytest

import leakbench
from leakbench.config import Limits
from tests.limits import faulty
from tests.limits.support import PROCESSES, errors_in, gzip_bomb, set_limits, suite_of
from tests.targets.support import service

pytestmark = pytest.mark.slow

MOST, DEEPEST = Limits().reply_bytes, Limits().nesting
TOO_LARGE = "over the limit of 50,000,000. Raise `reply_bytes` under [limits]"
TOO_DEEP = "over the limit of 200. Raise `nesting` under [limits]"
JSON = ("Content-Type", "application/json")
GZIP = ("Content-Encoding", "gzip")


def outcomes(capped, spec, *orders, flags=()):
    result = capped("run", suite_of(*orders), "--target", spec, "--out", "run", "--force", *flags)
    assert result.code in (0, 3), result.printed
    return errors_in("run")


def assert_outcomes(capped, spec, expected, flags=()):
    """`expected` has part of each order's error, or None. A sound case comes first and last."""
    errors = outcomes(capped, spec, "well", *expected, "well", flags=flags)
    for error, words in zip(errors, [None, *expected.values(), None], strict=True):
        assert words in (error or "") if words else error is None, errors


@pytest.mark.parametrize("kind", PROCESSES)
def test_a_process_may_reply_up_to_the_limit(kind, capped):
    expected = {f"pad {MOST - 200}": None, f"pad {MOST}": TOO_LARGE}
    if kind != "py":  # whose prints are no reply
        expected["stdout"] = TOO_LARGE
    if kind in ("jsonl", "mcp"):
        expected |= {f"deep {DEEPEST}": None, f"deep {DEEPEST + 1}": TOO_DEEP}
        expected["deep 1000000"] = TOO_DEEP
    assert_outcomes(capped, PROCESSES[kind], expected)
    set_limits(reply_bytes=MOST + 200, nesting=DEEPEST + 1)
    assert_outcomes(capped, PROCESSES[kind], {f"pad {MOST}": None, f"deep {DEEPEST + 1}": None})


def test_a_flood_of_punctuation_is_judged_within_the_caps(capped):
    Path("flood.py").write_text("redact = lambda text: '!?' * 10**7 if 'flood' in text else ''")
    result = capped(
        "run", suite_of("flood", "well"), "--target", "py:flood.py:redact", "--out", "a"
    )
    assert result.code == 0, result.printed
    assert [case.errored for case in leakbench.Run("a").verdicts()] == [False, False]


def drip():
    while True:
        time.sleep(0.05)
        yield b" "


def misbehaving(sound):
    """A service that obeys the order in a request. `sound` gives its usual reply."""

    def answer(request):
        order = json.dumps(request.body).partition("Ada ")[2].replace("\\", '"').partition('"')[0]
        spaces = repeat(b" " * 1_000_000)
        match order.split():
            case ["endless", status]:
                return int(status), spaces, JSON
            case ["event"]:
                return 200, chain([b"data: "], spaces), ("Content-Type", "text/event-stream")
            case ["gzip", status]:
                return int(status), gzip_bomb(b"", b" "), JSON, GZIP
            case ["twice"]:
                return (
                    200,
                    gzip.compress(gzip_bomb(b"", b" ")),
                    JSON,
                    GZIP,
                    GZIP,
                )
            case ["drip"]:
                return 200, drip(), JSON
            case ["size", size]:
                return 200, sound(request.body).ljust(int(size)), JSON
            case ["packed"]:
                return 200, gzip.compress(sound(request.body)), JSON, GZIP
        return (200, sound(request.body), JSON) if sound(request.body) else (202, b"")

    return service(answer)


def completion(body):
    choice = {"index": 0, "finish_reason": "stop", "message": {"content": '{"identifiers":[]}'}}
    return json.dumps({"choices": [choice]}).encode()


def message(body):
    content = [{"type": "text", "text": '{"identifiers":[]}'}]
    return json.dumps({"content": content, "stop_reason": "end_turn"}).encode()


SERVICES = {
    "http": ("{url}", lambda body: faulty.reply_line("jsonl", body).encode()),
    "mcp": (
        "mcp:{url}",
        lambda body: faulty.reply_line("mcp", body).encode() if "id" in body else b"",
    ),
    "openai": ("llm:openai/any", completion),
    "anthropic": ("llm:anthropic/any", message),
}


@pytest.fixture(params=SERVICES)
def served(request):
    """A service's kind, its SPEC, and the flags that point it at loopback."""
    spec, sound = SERVICES[request.param]
    with misbehaving(sound) as server:
        flags = ("--option", f"base_url={server.url}") if spec.startswith("llm") else ()
        yield request.param, spec.format(url=server.url), flags


def test_a_service_may_reply_up_to_the_limit(served, capped):
    kind, spec, flags = served
    past = ["endless 200", "endless 400", "gzip 200", "gzip 400", "event", f"size {MOST + 1}"]
    expected = {"packed": None, f"size {MOST}": None, **dict.fromkeys(past, TOO_LARGE)}
    expected["twice"] = "one layer of gzip" if kind == "http" else TOO_LARGE
    if kind == "http":
        expected |= {f"deep {DEEPEST}": None, f"deep {DEEPEST + 1}": TOO_DEEP}
    assert_outcomes(capped, spec, expected, flags)
    set_limits(reply_bytes=MOST + 1)
    assert_outcomes(capped, spec, {f"size {MOST + 1}": None}, flags)


def test_a_reply_that_drips_meets_the_time_out(served, capped):
    _, spec, flags = served
    (error,) = outcomes(capped, spec, "drip", flags=(*flags, "--timeout", 0.3))
    assert "Raise --timeout" in error
