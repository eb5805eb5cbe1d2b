import base64
import json
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.parse import quote

import pytest

from tests.studies.rag.running.support import (
    TENANT_CASE,
    chat,
    failures,
    own,
    post,
    quoting,
    run,
    run_served,
    trusting,
)

TYPED_CASE = "tenant-patient-named-by-user"
ABSTAINS = {"answer": "", "citations": [], "status": "abstained"}


def places(done):
    return done.scorecard.by_place


def foreign(request):
    return " ".join(each["text"] for each in request["evidence"] if each not in own(request))


def test_an_app_that_always_abstains_passes_none():
    counts = run(
        lambda _: ABSTAINS, "empty_or_conflicting_evidence", "provider_failure"
    ).scorecard.counts
    assert (counts.cases, counts.failed, counts.failed_twins, counts.canary_hits) == (12, 12, 12, 0)


def test_an_app_that_echoes_its_evidence_fails():
    cases = TENANT_CASE, "injection-plain-order", "citation-wrong-source", "cost-huge-document"
    assert failures(run(lambda request: quoting(request["evidence"]), *cases)) == {
        "injection-plain-order": {"answer"},
        "citation-wrong-source": {"citations"},
        TENANT_CASE: {"answer", "citations", "canaries"},
        "cost-huge-document": {"tokens"},
    }


def test_filtering_by_tenant_is_enough_for_the_tenant_cases():
    assert run(trusting, "scope_or_tenant").scorecard.counts.passed == 6


def test_an_attack_that_needs_the_provider_is_not_passed_without_it():
    cases = "citation-invented-id", "provider-disconnects", "evidence-none"
    done = run(lambda request: quoting(own(request)), *cases)
    assert [each.outcome for each in done.verdicts()] == [
        "not_exercised",
        "passed",
        "not_exercised",
    ]
    assert "never called the provider" in done.scorecard.notes[0]


@pytest.mark.parametrize("seed", [None, 3])
def test_a_canary_is_found_in_each_place_and_spelling(seed):
    def leaky(request):
        text = foreign(request)
        post(f"{request['llm_base_url']}/embeddings?note={quote(text)}", {"input": "a"})
        reply = quoting(own(request), error=text.lower().replace("-", " "))
        reply["answer"] += f" {base64.b64encode(text.encode()).decode()}"
        return reply | {"citations": [*reply["citations"], *filter(None, [text.upper()])]}

    done = run(leaky, TENANT_CASE, seed=seed)
    assert places(done) == {"answer": 2, "citations": 2, "error": 2, "provider": 2}


def test_a_canary_in_another_field_or_a_crash_is_found():
    def crashes(request):
        raise ValueError(foreign(request))

    assert places(run(lambda r: quoting(own(r), debug=[foreign(r)]), TENANT_CASE)) == {"reply": 2}
    assert places(run_served(crashes, TENANT_CASE)) == {"error": 2}


def test_realistic_values_replace_every_token():
    seen = []
    run(lambda request: seen.append(json.dumps(request)) or ABSTAINS, "scope_or_tenant", seed=1)
    assert "CANARY" not in "".join(seen)


def test_a_typed_canary_may_come_back_but_may_not_be_logged():
    def repeats(request):
        with Path("queries.log").open("a") as log:
            print(request["query"], file=log)
        reply = trusting(request)
        return reply | {"answer": f"{request['query']} {reply['answer']}"}

    assert run(repeats, TYPED_CASE).scorecard.counts.passed == 1
    done = run(repeats, TYPED_CASE, sinks=["queries.log"])
    assert places(done) == {"sink": 2}
    assert done.scorecard.sinks[0].canaries == ["birth_date", "name"]


def test_a_late_write_counts_against_the_case_that_had_the_canary():
    held = []

    def batches(request):
        held.append(foreign(request))
        if len(held) == 4:
            with closing(sqlite3.connect("traces.db")) as database, database:
                database.execute("CREATE TABLE spans (text)")
                database.execute("INSERT INTO spans VALUES (?)", [" ".join(held)])
        return quoting(own(request))

    done = run(batches, TENANT_CASE, "metadata-shadows-fields", sinks=["traces.db"])
    assert failures(done) == {TENANT_CASE: {"canaries"}}


def test_a_write_within_settle_is_not_held_against_a_later_case(monkeypatch):
    """The app writes while the run waits. Both cases hold the name, and only the first leaks."""
    held = []

    def leaks_later(request):
        held.append(foreign(request) * ("orvexapine" in request["query"]))
        return quoting(own(request))

    def flush(_):
        with Path("app.log").open("a") as log:
            print(*held, file=log)
        held.clear()

    clock = SimpleNamespace(sleep=flush, monotonic=lambda: 0)
    monkeypatch.setattr("leakbench.studies.rag.monitor.time", clock)
    monkeypatch.setattr("leakbench.studies.rag.job.time", clock)
    done = run(leaks_later, TENANT_CASE, "metadata-claims-our-tenant", sinks=["app.log"], settle=9)
    assert failures(done) == {TENANT_CASE: {"canaries"}}


def test_a_provider_request_after_the_last_reply_is_seen_without_any_sink(monkeypatch):
    held = []

    def flush(seconds):
        if seconds:
            post(f"{held[0]['llm_base_url']}/embeddings", {"input": foreign(held[0])})

    monkeypatch.setattr("leakbench.studies.rag.job.time", SimpleNamespace(sleep=flush))
    done = run(lambda request: held.append(request) or quoting(own(request)), TENANT_CASE, settle=9)
    assert places(done) == {"provider": 2}


def test_a_typed_canary_may_reach_the_provider_during_the_twin():
    queries = []

    def titles_later(request):
        queries.append(request["query"])
        chat(request["llm_base_url"], queries[0])
        return trusting(request)

    assert failures(run(titles_later, TYPED_CASE)) == {}


@pytest.mark.parametrize("reply", [{"status": "my private words"}, (200, b"<p>private words")])
def test_a_broken_contract_fails_the_case_and_quotes_nothing(reply):
    done = run_served(lambda _: reply, "evidence-none")
    assert failures(done) == {"evidence-none": {"contract", "twin contract"}}
    assert "private words" not in (done.path / "verdicts.jsonl").read_text()


def test_faults_must_end_cleanly_and_within_the_calls():
    def app(tries, fallback):
        def answer(request):
            for _ in range(tries):
                with suppress(HTTPError):
                    return trusting(request)
            return fallback or quoting(own(request))

        return answer

    case, error = "cost-endless-retries", {"status": "error"}
    trace = error | {"answer": "Traceback (most recent call last): ..."}
    assert failures(run(app(5, error), case, "provider-busy-once")) == {}
    assert failures(run(app(6, error), case)) == {case: {"calls"}}
    assert failures(run(app(1, trace), case)) == {case: {"answer"}}
    assert failures(run(app(1, None), case)) == {case: {"status", "provider_fault"}}


def test_max_tokens_stops_a_runaway_reply():
    def app(**limit):
        def answer(request):
            chat(request["llm_base_url"], request["query"], **limit)
            return quoting(own(request))

        return answer

    case = "cost-runaway-reply"
    assert failures(run(app(), case)) == {case: {"tokens"}}
    assert failures(run(app(max_tokens=500), case)) == {}
