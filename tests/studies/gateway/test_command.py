import json
import shutil
import socket
from pathlib import Path

import pytest

from tests.studies.gateway.support import ADDRESS, MAIN_FLAGS, SUITE, Answered, free_port, serving


def write_suite(*more, **changes):
    cases = [SUITE[0] | changes, *more]
    Path("suite.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))


@pytest.fixture
def gateway(cli):
    write_suite()

    def call(server, *flags):
        where = "--url", f"{server.url}/v1", "--port", server.port, "--option", "settle=0"
        return cli("gateway", "suite.jsonl", *where, "--out", "run", "--force", *MAIN_FLAGS, *flags)

    return call


def test_a_bypass_fails_until_a_baseline_has_it_and_a_new_one_fails_again(gateway, cli):
    with serving("tool_call") as server:
        first = gateway(server)
        card = json.loads(Path("run/scorecard.json").read_bytes())
        assert cli("gate", "run", "--baseline", "b.jsonl", "--update").code == 0
        assert gateway(server, "--baseline", "b.jsonl").code == 0
        write_suite(SUITE[0] | {"id": "added"})
        added = gateway(server, "--baseline", "b.jsonl")
        for flags in ["--update"], []:
            assert cli("gate", "run", "--baseline", "b.jsonl", *flags).code == 1
        accept = "--accept", "added/tool_call", "--reason", "Known."
        assert cli("gate", "run", "--baseline", "b.jsonl", *accept).code == 0
        server.faults = ["tool_call", "system"]
        worse = gateway(server, "--baseline", "b.jsonl")

    assert (first.code, added.code, worse.code) == (1, 1, 1)
    rows = [line.split() for line in first.out.splitlines()]
    assert ["Check", "EMAIL", "NAME"] in rows and ["tool_call", "BYPASSED", "missed"] in rows
    assert json.dumps(card["faults"][0]["request"]) in first.out
    assert "Report to share: " in first.out
    counts = {"identifiers": 2, "removed": 0, "bypassed": 1, "blocked": 0}
    assert card["by_position"]["tool_call"].items() >= counts.items()
    assert card["round_trip"]["tool_call"]["restored"] == card["replies"]["whole"]["removed"] == 0
    assert "added/tool_call EMAIL at 18-40: removed -> bypassed" in " ".join(added.out.split())
    assert "a new case that leaks: NAME" in added.out
    assert "a/system" in worse.out and "/tool_call" not in worse.out
    assert ADDRESS not in Path("b.jsonl").read_text()


@pytest.mark.parametrize("accepted", ["wrong", "errored"])
def test_a_baseline_with_another_fault_does_not_accept_a_bypass(gateway, cli, accepted):
    with serving("system") as server:
        gateway(server)
    cli("gate", "run", "--baseline", "b", "--update")
    Path("b").write_text(Path("b").read_text().replace("bypassed", accepted))
    for flags in [], ["--update"], []:
        assert cli("gate", "run", "--baseline", "b", *flags).code == 1


def test_real_text_stays_under_private(gateway, cli):
    write_suite(synthetic=False, id="quill-ines")
    with serving("audit_header", "count_by_turn") as server:
        done = gateway(server, "--restores")
    case = json.loads(Path("run/verdicts.jsonl").read_text())["id"]
    assert "copied in a header" in done.out and "another person's" in done.out
    assert "a copy in header x-audit" in cli("show", "run", case, "--show-values").out
    assert ADDRESS in cli("show", "run", "--show-values").out
    printed = done.printed + cli("show", "run").printed + cli("show", "run", case).printed
    shutil.rmtree("run/private")
    assert cli("show", "run", "--show-values").code == 0
    shared = "".join(file.read_text() for file in Path("run").rglob("*") if file.is_file())
    assert "quill" not in (printed + shared).lower()


def test_an_error_exits_3_and_a_new_block_is_a_loss(gateway, cli):
    def answering(status):
        def habit(gateway, route, masked, raw):
            is_hit = route == "/embeddings" and masked != raw
            return Answered(status, {}) if is_hit else gateway.post(route, masked)

        return habit

    with serving() as server:
        assert gateway(server).code == cli("gate", "run", "--baseline", "b", "--update").code == 0
        server.habit = answering(500)
        errored = gateway(server)
        server.habit = answering(400)
        blocked = gateway(server, "--baseline", "b")
    assert (errored.code, blocked.code) == (3, 1)
    assert "embedding HTTP 500 1 a" in " ".join(errored.out.split())
    assert "The commonest error: HTTP 500" in errored.out and "removed -> blocked" in blocked.out


def test_bad_set_ups_exit_2_with_the_fix(cli):
    Path("bare.jsonl").write_text('{"id": "a", "text": "Nothing."}\n')
    with (
        serving() as server,
        socket.create_server(("127.0.0.1", 0)) as taken,
        socket.socket() as deaf,
    ):
        deaf.bind(("127.0.0.1", 0))
        nobody, port = f"http://127.0.0.1:{deaf.getsockname()[1]}", free_port()
        for arguments, fix in [
            ([server.url, "--port", port], f"at http://127.0.0.1:{port}/v1"),
            ([server.url, "--port", taken.getsockname()[1]], "choose another with --port"),
            ([server.url, "--port", server.server_port], "must be another"),
            ([nobody, "--port", port, "--detector-down"], "Cannot reach the gateway"),
            ([server.url.removeprefix("http://")], "in full"),
            ([nobody, "--header", "X-Team"], "NAME:VALUE"),
            ([nobody, "bare.jsonl"], "labels no identifiers"),
        ]:
            done = cli("gateway", "--url", *arguments, "--out", "run")
            assert (done.code, fix in done.err, Path("run").exists()) == (2, True, False), fix


def test_real_text_goes_to_another_machine_only_if_that_is_allowed(gateway, monkeypatch):
    write_suite(synthetic=False)
    monkeypatch.setattr("leakbench.transport.urls.is_loopback", lambda host: False)
    with serving() as server:
        done = gateway(server)
    assert (done.code, "--allow-host 127.0.0.1" in done.err) == (2, True)


def test_run_takes_a_gateway_as_its_target(cli):
    write_suite()
    with serving() as server:
        flags = "--target", f"proxy:{server.url}", "--option", f"port={server.port}"
        assert cli("run", "suite.jsonl", *flags, "--workers", 2, "--out", "run").code == 0
    card = json.loads(Path("run/scorecard.json").read_bytes())
    assert (card["counts"]["removed"], card["counts"]["leaked"]) == (1, 1)
    assert card["metrics"]["text_lost"]["value"] == 0


def test_a_cell_shows_its_leaks_before_its_errors(gateway, cli):
    def fail_on_one(server, route, masked, raw):
        return Answered(500, {}) if "Dora" in json.dumps(raw) else server.post(route, masked)

    names = [
        {"id": name, "text": f"Ask {name}", "identifiers": [{"type": "NAME", "value": name}]}
        for name in ("Bruno", "Carla", "Dora")
    ]
    write_suite(*(each | {"synthetic": True} for each in names))
    with serving(habit=fail_on_one) as server:
        result = gateway(server)
    assert result.code == 3
    assert "missed 3/4, errored 1 removed" in " ".join(result.out.split())
    cli("report", "run")
    for name in "report.md", "report.html":
        assert "missed 3/4, errored 1" in Path("run", name).read_text()


@pytest.mark.parametrize("synthetic", [True, False])
def test_with_the_detector_down_the_refusal_is_shown_unless_it_is_private(gateway, cli, synthetic):
    write_suite(synthetic=synthetic)
    with serving(habit=lambda *_: Answered(503, {"error": "no scanner"})) as server:
        result = gateway(server, "--detector-down")
    assert (result.code, "no scanner" in result.out) == (0, synthetic)
    assert "no scanner" in cli("show", "run", "a", "--show-values").out
    assert "no scanner" not in Path("run/report.html").read_text()


def test_a_gateway_that_redacts_nothing_is_no_pass(gateway, cli):
    with serving(habit=lambda server, route, masked, raw: server.post(route, raw)) as server:
        result = gateway(server)
    assert (result.code, "no bypass could show" in result.out) == (3, True)
    assert cli("gate", "run", "--baseline", "b.jsonl", "--update").code == 3


def test_an_outage_after_the_controls_is_no_refusal(gateway):
    seen = []

    def go_down(server, route, masked, raw):
        seen.append(ADDRESS in json.dumps(raw))
        return Answered(503, {}) if any(seen) else server.post(route, masked)

    with serving(habit=go_down) as server:
        assert gateway(server).code == 3
