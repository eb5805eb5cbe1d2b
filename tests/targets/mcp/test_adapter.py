import asyncio
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import pytest

from leakbench.config import Config, Limits
from leakbench.errors import CallError, LeakbenchError
from leakbench.suites import load_suite
from tests.targets import mcp_faults
from tests.targets.support import PYTHON, eventually, is_gone, service, spawned_pids, target

EXAMPLE = Path(__file__).parents[3] / "examples" / "redacta_mcp_server.py"
REDACTA = f"mcp:{PYTHON} {shlex.quote(str(EXAMPLE))}"
FAULTY = f"mcp:{PYTHON} -S {shlex.quote(mcp_faults.__file__)}"
KEY = "k3y-0f-the-server"


@pytest.fixture(scope="module")
def redacta_url():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def is_listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, EXAMPLE, "--port", str(port)]) as server:
        try:
            assert eventually(is_listening)
            yield f"mcp:http://127.0.0.1:{port}/mcp"
        finally:
            server.kill()


def over_http(request):
    note = mcp_faults.note_of(request.body)
    if note.isdigit():
        return int(note), {"said": request.headers["Authorization"]}, ("Retry-After", "0")
    if note == "slow":
        time.sleep(2)
    reply = mcp_faults.answer(request.body)
    return (200, reply.encode(), ("Content-Type", "application/json")) if reply else (202, b"")


@pytest.mark.parametrize("step", [5, pytest.param(1, marks=pytest.mark.slow)])
def test_the_server_equals_the_library_on_both_transports(step, redacta_url, capfd):
    cases = list(load_suite(None))[::step]

    def outputs(spec):
        with target(spec) as redactor:
            return [redactor.answer(case) for case in cases], redactor.info.version

    async def notebook_cell():
        return outputs(REDACTA)

    expected = outputs("redacta")
    assert sum(bool(output.found) for output in expected[0]) > 3
    assert asyncio.run(notebook_cell()) == expected
    assert outputs(redacta_url) == expected
    assert capfd.readouterr() == ("", "")


def test_options_reach_a_real_server(redacta_url):
    with target(redacta_url, arguments={"safe_harbor": True}, reply="redacted_text") as redactor:
        assert redactor("a", "Seen on 3 May 2021.", {}).text == "Seen on [DATE_1]."
    with target(redacta_url, tool="reinstate", arguments={"token_map": {"[A_1]": "x"}}) as redactor:
        assert redactor("a", "[A_1]!", {}).text == "x!"
    with (
        target(redacta_url, arguments={"safe_harbor": "maybe"}) as redactor,
        pytest.raises(CallError, match="reported an error"),
    ):
        redactor("a", "text", {})
    with pytest.raises(LeakbenchError, match="one of: redact, reinstate"):
        target(redacta_url, tool="scrub").__enter__()
    with pytest.raises(LeakbenchError, match=r"HTTP 404.*often /mcp"):
        target(redacta_url + "x").__enter__()


@pytest.mark.parametrize(
    ("note", "said", "is_replaced"),
    [
        ("die", "closed", True),
        ("hang", "No answer in 1 s", True),
        ("cut short for Ada", "cut off", True),
        ("refuse", "reported an error. refuse", False),
    ],
)
def test_a_fault_costs_one_case(note, said, is_replaced, capfd, caplog):
    with target(FAULTY, timeout=1) as redactor:
        before = redactor("a", "pid", {}).text
        with pytest.raises(CallError, match=said):
            redactor("b", note, {})
        assert (redactor("c", "pid", {}).text != before) == is_replaced
    assert capfd.readouterr() == ("", "")
    assert not caplog.records


@pytest.mark.parametrize("note", ["spawn", "spawn hang", "spawn die"])
def test_no_child_outlives_the_target(note):
    with target(FAULTY, timeout=1) as redactor:
        try:
            assert redactor("a", note, {}).text == "spawn"
        except CallError:
            assert note != "spawn"
    assert all(eventually(lambda pid=pid: is_gone(pid)) for pid in spawned_pids())


def test_prints_go_to_the_log_and_keys_go_nowhere(monkeypatch, capfd):
    monkeypatch.setenv("SCRUB_KEY", KEY)
    monkeypatch.setenv("OTHER_KEY", "not passed")
    with target(FAULTY, env="SCRUB_KEY", log=Path("log")) as redactor:
        assert redactor("a", "print Ada", {}).text == "print Ada"
        with pytest.raises(CallError, match=r"error. \*\*\* None$"):
            redactor("b", "refuse key", {})
    assert Path("log").read_text() == "print Ada ***\n"
    assert KEY.encode() not in msgspec.json.encode(redactor.info)
    assert (redactor.info.version, redactor.info.config["tool"]) == ("0.7", "scrub")
    assert capfd.readouterr() == ("", "")


def test_a_reply_over_the_limit_is_refused():
    with (
        target(FAULTY, config=Config(limits=Limits(reply_bytes=500))) as redactor,
        pytest.raises(CallError, match="reply_bytes"),
    ):
        redactor("a", "a" * 600, {})


@pytest.mark.parametrize(
    ("note", "said", "tries"),
    [
        ("429", "HTTP 429", 4),
        ("500", "HTTP 500", 1),
        ("403", "HTTP 403", 1),
        ("slow", "No answer", 1),
        ("cut short", "parse", 1),
    ],
)
def test_a_fault_over_http_costs_one_case(note, said, tries, capfd):
    with service(over_http) as server, target(f"mcp:{server.url}", timeout=1.8) as redactor:
        with pytest.raises(CallError, match=said):
            redactor("a", note, {})
        assert redactor("b", "to a@b.org", {}).text == "to [EMAIL]"
    assert [mcp_faults.note_of(each.body) for each in server.requests].count(note) == tries
    assert capfd.readouterr() == ("", "")


def test_a_missing_or_rejected_key_stops_the_run(monkeypatch, tls):
    options = {"headers": {"Authorization": "Bearer ${SCRUB_KEY}"}, "ca_bundle": "ca.pem"}
    with service(over_http, tls) as server:
        with pytest.raises(LeakbenchError, match="SCRUB_KEY"):
            target(f"mcp:{server.url}", **options).__enter__()
        assert not server.requests
        monkeypatch.setenv("SCRUB_KEY", KEY)
        with (
            target(f"mcp:{server.url}", **options) as redactor,
            pytest.raises(LeakbenchError, match=r"HTTP 401\). Check the key in SCRUB_KEY.$"),
        ):
            redactor("a", "401", {})
        assert server.requests[-1].headers["Authorization"] == f"Bearer {KEY}"
    with (
        service(lambda request: (403, KEY)) as server,
        pytest.raises(LeakbenchError, match=r"HTTP 403\). Check the key in SCRUB_KEY.$"),
    ):
        target(f"mcp:{server.url}", **options).__enter__()


@pytest.mark.parametrize(
    ("spec", "options", "said"),
    [
        ("mcp:no-such-program", {}, "not on PATH"),
        ("mcp:true", {}, "Cannot load mcp:true"),
        ("mcp:sleep 600", {"load_timeout": 0.2}, "not ready in 0.2 s"),
        ("mcp:true", {"env": ["UNSET_KEY"]}, "variable UNSET_KEY"),
        ("mcp:true", {"env": ["KEY=value"]}, "without values"),
        ("mcp:true", {"headers": {"a": "b"}}, "for a URL"),
        ("mcp:http://127.0.0.1/mcp", {"env": ["HOME"]}, "for a command"),
    ],
)
def test_a_server_that_cannot_be_used_is_bad_input(spec, options, said):
    with pytest.raises(LeakbenchError, match=said):
        target(spec, **options).__enter__()


def test_the_host_is_known_before_loading():
    remote = target("mcp:https://ada:pass@mcp.example.com/mcp?key=hush")
    assert remote.remote_host == "mcp.example.com"
    assert remote.info.name == "mcp:https://mcp.example.com/mcp"
    assert target(FAULTY).host is None


def test_a_server_whose_script_has_changed_is_not_restarted():
    script, source = Path("server.py"), Path(mcp_faults.__file__).read_text()
    script.write_text(source)
    with target(f"mcp:{PYTHON} -S server.py") as redactor:
        script.write_text(source.replace("[EMAIL]", "[EDITED]"))
        with pytest.raises(CallError):
            redactor("a", "die", {})
        with pytest.raises(CallError, match=r"server\.py has changed since the run began"):
            redactor("b", "ada@example.com", {})
        script.write_text(source)
        assert redactor("b", "ada@example.com", {}).text == "[EMAIL]"
