"""The cloud detectors, through their real SDKs, against mocks on loopback."""

import gzip
import json
import pickle
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import pytest

from leakbench.config import Config, Limits
from leakbench.errors import CallError, LeakbenchError
from leakbench.judging.spans import output_text
from leakbench.targets.cloud.detector import CloudDetector
from leakbench.taxonomy import bundled_table, is_known_type
from leakbench.transport.errors import EarlyRefusalError
from tests.marked import marked, write_lines
from tests.targets.cloud.mocks import ADDRESS, KEY, KINDS, cloud, use_dummy_keys
from tests.targets.support import target

TEXT = "😀 Write to ada@example.com today."
every_kind = pytest.mark.parametrize("kind", KINDS)
slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def _dummy_keys_and_no_waits(monkeypatch):
    use_dummy_keys(monkeypatch)
    monkeypatch.setattr("leakbench.transport.http_transport.with_jitter", lambda seconds: 0)
    monkeypatch.setattr("botocore.retries.standard.ExponentialBackoff.delay_amount", lambda *_: 0)


@pytest.fixture
def remote(monkeypatch):
    """Has loopback count as another machine."""
    monkeypatch.setattr(CloudDetector, "remote_host", property(lambda self: self.host))


@contextmanager
def detector(kind, change=lambda reply: None, **options):
    with cloud(kind, change) as server, target(kind, endpoint=server.url, **options) as loaded:
        yield lambda text=TEXT: loaded("a", text, {}), server.requests


def failure(detect, text=TEXT):
    with pytest.raises(CallError) as caught:
        detect(text)
    return str(caught.value)


def test_aws_signs_its_calls_and_takes_its_options():
    with detector("aws-comprehend", language="es", region="eu-west-1") as (detect, requests):
        (span,) = detect().spans
    assert (span.start, span.end, span.type, span.score) == (11, 26, "EMAIL", 0.75)
    assert requests[0].body == {"Text": TEXT, "LanguageCode": "es"}
    assert requests[0].headers["X-Amz-Target"].endswith(".DetectPiiEntities")
    assert "/eu-west-1/comprehend/aws4_request" in requests[0].headers["Authorization"]
    with detector("aws-medical", threshold=0.8) as (detect, requests):
        output = detect()
    assert (output.spans, output.usage) == ([], {"model_version": "1.1.0", "calls": 1})
    assert requests[0].headers["X-Amz-Target"].endswith(".DetectPHI")


def test_google_names_its_types_and_stamps_them():
    options = {"project": "ours", "location": "us", "min_likelihood": "LIKELY"}
    with detector("google-dlp", info_types=["EMAIL_ADDRESS"], **options) as (detect, requests):
        assert [(each.start, each.end) for each in detect("a@b.co").spans] == [(0, 6)]
    assert requests[0].path.startswith("/v2/projects/ours/locations/us/content:inspect")
    assert requests[0].body["inspectConfig"]["infoTypes"] == [{"name": "EMAIL_ADDRESS"}]
    assert requests[0].body["inspectConfig"]["minLikelihood"] == 4
    assert "PERSON_NAME" in target("google-dlp").info.config["info_types"]


def test_azure_is_told_not_to_log_and_its_own_text_is_the_output():
    def mask_less(reply):
        reply["results"]["documents"][0]["redactedText"] = TEXT.replace("ada", "***")

    with detector("azure-pii", mask_less, language="de", domain="phi") as (detect, requests):
        output = detect()
    assert (output.text, output.usage) == (
        TEXT.replace("ada", "***"),
        {"model_version": "2023-09-01", "calls": 1},
    )
    (sent,) = requests
    assert sent.headers["Ocp-Apim-Subscription-Key"] == KEY
    assert sent.body["parameters"].items() >= {"loggingOptOut": True, "domain": "phi"}.items()
    assert sent.body["analysisInput"]["documents"][0]["language"] == "de"


def test_azure_may_mask_a_character_beyond_the_bmp_with_two_asterisks():
    def mask_in_utf_16(reply):
        document(reply)["redactedText"] = "😀 ******** ok"

    with detector("azure-pii", mask_in_utf_16) as (detect, _):
        assert detect("😀 𠮷田@b.jp ok").text == "😀 ******* ok"


@every_kind
@pytest.mark.parametrize("filler", [pytest.param("word ", marks=slow), "😀é語 "])
def test_a_long_text_is_split_and_each_finding_is_placed_once(kind, filler):
    text = "".join(f"{filler * (n % 23)}user{n}@example.com\n" for n in range(1500))
    with cloud(kind) as server, target(kind, endpoint=server.url) as loaded:
        output = loaded("a", text, {})
    assert len(server.requests) == loaded.calls_for(text) > 1
    wanted = [each.span() for each in ADDRESS.finditer(text)]
    assert [(span.start, span.end) for span in output.spans] == wanted
    mask = (lambda each: "*" * len(each[0])) if kind == "azure-pii" else "[EMAIL]"
    assert output_text(text, output) == ADDRESS.sub(mask, text)


@slow
@every_kind
def test_an_address_that_a_cut_runs_through_is_found_whole(kind):
    with cloud(kind) as server, target(kind, endpoint=server.url) as loaded:
        cut = loaded.pieces("," * 200_000)[0][1]
        text = "," * (cut - 10) + "ada@example.com" + "," * 100
        assert [(each.start, each.end) for each in loaded("a", text, {}).spans] == [
            (cut - 10, cut + 5)
        ]


@every_kind
def test_nothing_found_is_an_answer_and_blank_text_costs_no_call(kind):
    with detector(kind) as (detect, requests):
        assert detect("Fine.").spans == detect(" \n").spans == []
    assert len(requests) == 1


@every_kind
def test_an_empty_or_broken_reply_is_an_error(kind):
    bodies = [b"", {}, [], b"null", b"<html>", b'{"Entities": [', {"results": {"documents": []}}]
    replies = iter([(200, body) for body in bodies] + [(204, b""), (400, {"message": "No."})])
    with detector(kind, lambda reply: next(replies)) as (detect, _):
        for _ in bodies:
            failure(detect)
        assert "HTTP 204" in failure(detect)
        assert "HTTP 400" in failure(detect)


def document(reply):
    return reply["results"]["documents"][0]


TOO_LONG = {"id": "0", "error": {"code": "InvalidArgument", "message": "Too long."}}
TRUNCATED = {"code": "DocumentTruncated", "message": "Cut."}


@pytest.mark.parametrize(
    ("kind", "change", "cause"),
    [
        ("aws-comprehend", lambda r: r["Entities"][0].update(EndOffset=99), "not inside"),
        ("aws-comprehend", lambda r: r["Entities"].append({"Type": "NAME"}), "not a whole"),
        ("aws-comprehend", lambda r: (206, r), "may not be whole"),
        ("aws-medical", lambda r: r.update(PaginationToken="more"), "only some"),
        ("aws-medical", lambda r: r["Entities"][0].update(BeginOffset=12), "other text"),
        ("google-dlp", lambda r: r["result"].update(findingsTruncated=True), "only some"),
        ("google-dlp", lambda r: r["result"]["findings"][0].update(location={}), "not inside"),
        ("google-dlp", lambda r: r["result"]["findings"][0].update(quote="bo"), "other text"),
        ("azure-pii", lambda r: r["results"].update(documents=[], errors=[TOO_LONG]), "Too long"),
        ("azure-pii", lambda r: document(r).update(warnings=[TRUNCATED]), "only the start"),
        ("azure-pii", lambda r: document(r).update(redactedText=""), "not as long"),
        ("azure-pii", lambda r: document(r).update(redactedText=TEXT[:5]), "not as long"),
        ("azure-pii", lambda r: document(r).update(entities=None), "not a whole"),
        ("azure-pii", lambda r: document(r)["entities"][0].update(offset=12), "other text"),
    ],
)
def test_a_partial_or_misplaced_answer_is_an_error(kind, change, cause):
    with detector(kind, change) as (detect, _):
        assert cause in failure(detect)


def test_one_failed_piece_fails_the_text():
    replies = iter([None, (400, {})])
    with detector("azure-pii", lambda reply: next(replies)) as (detect, _):
        assert "HTTP 400" in failure(detect, "word " * 1500)


@slow
@every_kind
def test_throttling_is_retried_three_times(kind):
    slow_down = (400, {"__type": "ThrottlingException"}) if "comprehend" in kind else (429, {})
    replies = iter([slow_down, None, *[(503, {})] * 4])
    with detector(kind, lambda reply: next(replies)) as (detect, requests):
        assert detect().spans
        assert "HTTP 503" in failure(detect)
    assert len(requests) == 6


@every_kind
def test_a_refused_key_stops_the_run_and_is_never_quoted(kind):
    refusal = {"__type": "UnrecognizedClientException", "message": f"Bad key {KEY}"}
    with (
        detector(kind, lambda reply: (400 if "aws" in kind else 401, refusal)) as (detect, _),
        pytest.raises(EarlyRefusalError, match=r"refused the request.*Check") as caught,
    ):
        detect()
    assert KEY not in str(caught.value)
    assert "Bad key ***" in caught.value.later or kind == "google-dlp"  # which was sent none


@slow
@every_kind
def test_the_rules_for_any_service_hold(kind, monkeypatch):
    done = threading.Event()

    def trickle():
        while not done.wait(0.02):
            yield b" "

    with cloud(kind) as other:
        monkeypatch.setenv("http_proxy", other.url)
        for name in "NO_PROXY", "no_proxy":
            monkeypatch.delenv(name, raising=False)
        changes = iter(
            [
                lambda reply: (
                    200,
                    gzip.compress(json.dumps(reply).encode()),
                    ("Content-Encoding", "gzip"),
                ),
                lambda reply: (307, reply, ("Location", other.url)),
                lambda reply: reply.update(padding="x" * 2000),
                lambda reply: (200, trickle()),
            ]
        )
        settings = {"timeout": 1, "config": Config(limits=Limits(reply_bytes=1000))}
        with detector(kind, lambda reply: next(changes)(reply), **settings) as (detect, _):
            assert detect().spans
            assert "Redirects are not followed" in failure(detect)
            assert "reply_bytes" in failure(detect)
            assert "No answer in 1 s" in failure(detect)
            done.set()
    assert other.requests == []


@pytest.mark.parametrize(
    ("kind", "settings", "host"),
    [
        ("aws-comprehend", {}, "comprehend.eu-west-2.amazonaws.com"),
        ("aws-medical", {}, "comprehendmedical.eu-west-2.amazonaws.com"),
        ("aws-medical", {"AWS_ENDPOINT_URL": "https://moved.example"}, "moved.example"),
        ("google-dlp", {}, "dlp.googleapis.com"),
        ("azure-pii", {"AZURE_LANGUAGE_ENDPOINT": "https://ours.example/"}, "ours.example"),
    ],
)
def test_the_host_is_known_before_anything_is_loaded(kind, settings, host, monkeypatch):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    assert pickle.loads(pickle.dumps(target(kind))).remote_host == host


@slow
@every_kind
def test_a_run_keeps_to_the_allowed_host_and_the_calls(kind, cli, remote, monkeypatch):
    suite = write_lines("suite.jsonl", [marked("Ask ⟦ada@example.com⟧.", id) for id in "abc"])
    with cloud(kind) as server:
        run = "run", suite, "--target", kind, "--option", f"endpoint={server.url}"
        assert "--allow-host 127.0.0.1" in cli(*run).err
        run += "--allow-host", "127.0.0.1"
        assert "3 calls" in cli(*run, "--dry-run").out
        assert (cli(*run, "--max-calls", "2").code, server.requests) == (2, [])
        done = cli(*run, "--workers", "2", "--min-recall", "1", "--out", "out")
    assert (done.code, len(server.requests)) == (0, 3), done.printed
    assert not any(KEY in each.read_text() for each in Path("out").rglob("*") if each.is_file())


def test_google_sends_its_token_over_tls_alone(remote, tls, monkeypatch):
    from google.oauth2.credentials import Credentials

    monkeypatch.setattr("google.auth.default", lambda scopes: (Credentials(KEY), "theirs"))
    for context, sent in (tls, f"Bearer {KEY}"), (None, None):
        with (
            cloud("google-dlp", tls=context) as server,
            target("google-dlp", endpoint=server.url, ca_bundle="ca.pem") as loaded,
        ):
            assert loaded("a", TEXT, {}).spans
        assert server.requests[0].headers["Authorization"] == sent
        assert ("/projects/theirs/" in server.requests[0].path) == bool(sent)


def test_loopback_is_no_reason_to_search_for_aws_credentials(monkeypatch):
    for name in "ACCESS_KEY_ID", "REGION":
        monkeypatch.delenv(f"AWS_{name}")
    monkeypatch.setattr("botocore.session.Session.get_credentials", lambda self: pytest.fail())
    with detector("aws-medical") as (detect, requests):
        assert detect().spans
    assert "Authorization" not in requests[0].headers


def test_a_missing_setting_is_named(remote, tls, monkeypatch):
    def refusal(kind, **options):
        with pytest.raises(LeakbenchError) as caught, target(kind, **options):
            pass
        return str(caught.value)

    monkeypatch.setattr("botocore.session.Session.get_credentials", lambda self: None)
    monkeypatch.delenv("AZURE_LANGUAGE_KEY")
    with cloud("google-dlp", tls=tls) as server:
        assert "AWS_PROFILE" in refusal("aws-medical", endpoint=server.url)
        assert "gcloud auth" in refusal("google-dlp", endpoint=server.url)
        assert "AZURE_LANGUAGE_KEY" in refusal("azure-pii", endpoint=server.url)
        assert "https://HOST" in refusal("azure-pii", endpoint=f"{server.url}?key={KEY}")
        assert "AZURE_LANGUAGE_ENDPOINT" in refusal("azure-pii")
        monkeypatch.delenv("AWS_REGION")
        with pytest.raises(LeakbenchError, match="AWS_REGION"):
            target("aws-medical")
        monkeypatch.setenv("AWS_PROFILE", "absent")
        assert "absent" in refusal("aws-medical", endpoint=server.url)
        monkeypatch.setitem(sys.modules, "boto3", None)
        assert "pip install boto3" in refusal("aws-comprehend", endpoint=server.url)


def test_the_taxonomy_knows_the_services_types():
    import botocore.session

    model = botocore.session.Session().get_service_model("comprehend")
    medical = ["PHONE_OR_FAX", "PROFESSION", "IDENTIFIER"]
    azure = ["USSocialSecurityNumber", "InternationalBankingAccountNumber", "USUKPassportNumber"]
    names = [*model.shape_for("PiiEntityType").enum, *medical, *azure]
    names += bundled_table("google_dlp")["info_types"]
    assert {name for name in names if not is_known_type(name)} <= {"ALL", "SWIFT_CODE"}
