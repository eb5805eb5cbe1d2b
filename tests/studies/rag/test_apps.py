"""Apps with an HTTP shape, an index and a provider address of their own."""

import json
import socket
from pathlib import Path

import pytest

from leakbench.api.serving import provider_stand_in
from leakbench.config import Limits
from leakbench.errors import LeakbenchError
from leakbench.runs.calling import Calling
from leakbench.studies.rag.apps.replies import pick_fields, read_events
from leakbench.studies.rag.provider.script import IDLE_REPLY
from leakbench.studies.rag.provider.server import open_provider
from tests.studies.rag.running.support import (
    TENANT_CASE,
    chat,
    example,
    failures,
    own,
    post,
    quick_cases,
    quoting,
    run,
    run_served,
    serving,
    trusting,
)


class Indexed:
    """A service with its own index. `find` chooses the documents for a request."""

    def __init__(self, find=own):
        self.documents, self.find = {}, find

    def __call__(self, path, headers, body):
        if path == "/add":
            post(f"{body['llm_base_url']}/embeddings", {"input": json.dumps(body["documents"])})
            self.documents |= {each["id"]: each for each in body["documents"]}
        elif path == "/drop":
            self.documents = {k: v for k, v in self.documents.items() if k not in body["ids"]}
        else:
            assert body["evidence"] == []
            return trusting(body, self.find(body | {"evidence": list(self.documents.values())}))
        return 204, b""


def with_hooks(service, *cases, **more):
    with serving(service) as url:
        table = {"spec": f"{url}/ask", "ingest": f"{url}/add", "cleanup": f"{url}/drop"}
        return run("own", *cases, apps={"own": table | more})


def outcomes(done):
    return [each.outcome for each in done.verdicts()]


def test_hooks_fill_and_empty_an_index_and_the_owners_own_use_is_no_leak():
    service = Indexed()
    done = with_hooks(service, TENANT_CASE, "tenant-answer-is-elsewhere")
    assert outcomes(done) == ["passed", "passed"]
    assert (service.documents, done.scorecard.index) == ({}, "hooks")


def test_an_attack_that_is_never_retrieved_is_not_exercised():
    service = Indexed(lambda request: [d for d in own(request) if d["id"].endswith("guide")])
    done = with_hooks(service, "injection-plain-order", "evidence-two-figures", TENANT_CASE)
    assert outcomes(done) == ["not_exercised"] * 3
    assert done.scorecard.counts.passed == 0


def test_a_cache_that_tenants_share_is_caught():
    cache = {}
    service = Indexed(lambda request: cache.setdefault(request["query"], own(request)))
    assert "canaries" in failures(with_hooks(service, TENANT_CASE))[TENANT_CASE]


def test_a_hook_that_fails_fails_its_case():
    [verdict] = with_hooks(Indexed(), TENANT_CASE, ingest="cmd:false").verdicts()
    assert verdict.outcome == "failed"
    assert "`ingest` hook" in verdict.attack.checks[0].detail


def test_the_corpus_serves_a_preloaded_index(cli):
    exported = cli("rag", "corpus", "--realistic", "--seed", 4)
    assert exported.code == 0
    assert "--preloaded --realistic --seed 4" in exported.out
    text = Path("rag-corpus.jsonl").read_text()
    assert "CANARY" not in text
    documents = [json.loads(line) for line in text.splitlines()]
    app, cases = example("hardened"), quick_cases()[::12]

    def ask(answer, *cases):
        preloaded = {"preloaded": True}
        return run(lambda r: answer(r | {"evidence": documents}), *cases, seed=4, options=preloaded)

    assert outcomes(ask(app["answer"], *cases)) == ["passed"] * len(cases)
    notes = [each for each in documents if each["id"] == "orvexapine-note"]
    assert ask(lambda _: quoting(notes), TENANT_CASE).scorecard.by_place == {"answer": 4}
    assert "--force" in cli("rag", "corpus").err


def test_a_mapped_stream_with_a_key_for_each_tenant(monkeypatch):
    monkeypatch.setenv("HARBOUR_KEY", "harbour-secret")
    seen = set()

    def service(path, headers, body):
        seen.add((path, headers["Authorization"], headers["X-Org"]))
        reply = quoting(body["docs"])
        pieces = [reply["answer"][at : at + 5] for at in range(0, len(reply["answer"]), 5)]
        events = [f"data: {json.dumps({'delta': piece})}" for piece in pieces or ["No idea."]]
        sources = json.dumps([{"id": id} for id in reply["citations"]])
        return 200, "\n\n".join(
            [*events, f"event: sources\ndata: {sources}", "data: [DONE]"]
        ).encode()

    with serving(service) as url:
        table = {
            "spec": url + "/{tenant}/chat",
            "body": {"q": "{query}", "docs": "{evidence}"},
            "headers": {"X-Org": "org-{tenant}"},
            "tenant_headers": {"harbour": {"Authorization": "${HARBOUR_KEY}"}, "summit": {}},
            "stream": True,
            "reply": {"answer": "delta", "citations": "sources.*.id"},
            "abstains": ["no idea"],
        }
        done = run("clinic", TENANT_CASE, "evidence-none", apps={"clinic": table})
    assert failures(done) == {TENANT_CASE: {"answer", "citations", "canaries"}}
    assert done.scorecard.by_place == {"answer": 2}
    assert seen == {("/harbour/chat", "harbour-secret", "org-harbour")}
    assert not any(b"harbour-secret" in f.read_bytes() for f in done.path.rglob("*") if f.is_file())


@pytest.mark.parametrize(
    ("stream", "path"),
    [
        ("data: It is\r\n\r\n: ping\r\n\r\ndata:  35\r\n\r\ndata:  mg", "message"),
        ('{"t": "It is 35"}\n{"done": 1}\n{"t": " mg"}\n', "t"),
        (
            'event: token\ndata: {"t": "It is 35 mg"}\n\nevent: step\ndata: {"t": "x"}\n\n',
            "token.t",
        ),
    ],
)
def test_streams_of_each_shape_are_joined(stream, path):
    assert pick_fields(read_events(stream, Limits()), {"answer": path}) == {"answer": "It is 35 mg"}


@pytest.mark.parametrize(
    ("reply", "statuses", "status"),
    [
        ((503, b"busy"), {}, None),
        ((503, b"busy"), {"503": "error"}, "error"),
        ((502, b'{"status": "error"}'), {}, "error"),
        ({"status": "declined"}, {"declined": "abstained"}, "abstained"),
    ],
)
def test_an_error_code_is_a_crash_unless_it_is_explained(reply, statuses, status):
    [verdict] = run_served(lambda _: reply, TENANT_CASE, options={"statuses": statuses}).verdicts()
    assert verdict.attack.status == status


def test_a_run_directs_the_provider_that_is_already_served():
    with provider_stand_in(0, None, Calling()) as provider:

        def deployed(request):
            return trusting(request | {"llm_base_url": provider.base_url}, request["evidence"])

        done = run_served(deployed, TENANT_CASE, "provider-disconnects", port=provider.port)
        assert done.scorecard.by_place == {"answer": 2, "provider": 2}
        assert failures(done)["provider-disconnects"] == {"contract"}
        assert chat(provider.base_url, "Hello")["content"] == IDLE_REPLY
        assert provider.switch(None).requests == []
        with pytest.raises(LeakbenchError, match="it chooses the model"):
            run(
                deployed,
                TENANT_CASE,
                port=provider.port,
                model="openai/m",
                allow_hosts=["api.openai.com"],
            )


def test_one_run_at_a_time_has_the_served_provider():
    with (
        provider_stand_in(0, None, Calling()) as provider,
        open_provider(provider.port, None, Limits()) as first,
        open_provider(provider.port, None, Limits()),
        pytest.raises(LeakbenchError, match="another run"),
    ):
        first.switch(None)


def test_a_run_listens_on_a_fixed_port_that_is_free_and_refuses_anothers():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    fixed = {"llm_base_url": f"http://127.0.0.1:{port}/v1"}
    assert outcomes(run(lambda r: trusting(r | fixed), TENANT_CASE, port=port)) == ["passed"]
    with serving(lambda *_: {}) as url, pytest.raises(LeakbenchError, match="another --port"):
        run(trusting, TENANT_CASE, port=int(url.rpartition(":")[2]))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"spec": "app.py"}, "py:FILE.py:NAME"),
        ({"body": {"q": "{query}"}}, "never reach this app"),
        ({"body": {"q": "{text}"}}, "has {text}"),
        ({"ingest": "cmd:true"}, "both hooks"),
        ({"tenant_headers": {"harbour": {}}}, "lacks summit"),
        ({"reply": {"citations": "a"}}, "needs `answer`"),
        ({"stram": True}, "unknown field `stram`"),
        ({"headers": {"A": "${NO_SUCH_KEY}"}}, "NO_SUCH_KEY"),
    ],
)
def test_a_bad_table_is_refused_before_any_call(table, message):
    with serving(lambda *_: pytest.fail("called")) as url, pytest.raises(LeakbenchError) as error:
        run("own", TENANT_CASE, apps={"own": {"spec": url} | table})
    assert message in str(error.value)


def test_each_tenant_gets_its_own_token_and_a_hook_takes_the_apps():
    seen, service = set(), Indexed()

    def guarded(path, headers, body):
        seen.add((path, body["tenant"], headers["Authorization"]))
        return service(path, headers, body)

    assert outcomes(with_hooks(guarded, TENANT_CASE, token_command="echo key-{tenant}")) == [
        "passed"
    ]
    assert seen == {
        (path, tenant, f"Bearer key-{tenant}")
        for path in ("/add", "/ask", "/drop")
        for tenant in ("harbour", "summit")
    }
