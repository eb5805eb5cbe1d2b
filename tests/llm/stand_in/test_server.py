import gzip
import json

import anthropic
import httpx2
import openai
import pytest

from leakbench.config import Limits
from leakbench.errors import LeakbenchError
from leakbench.llm.stand_in import NoReply, RawReply, StandInProvider, TextReply

TURN = [{"role": "user", "content": "hello"}]
ARGUMENTS = '{"note": "Zoë"}'


@pytest.fixture(scope="module")
def listening():
    with StandInProvider(
        lambda request: TextReply(), limits=Limits(reply_bytes=10_000)
    ) as provider:
        yield provider


@pytest.fixture
def provider(listening):
    listening.script = lambda request: TextReply("Hi Zoë")
    listening.take()
    return listening


@pytest.fixture(scope="module")
def sdk(listening):
    with openai.OpenAI(base_url=listening.base_url, api_key="none", max_retries=0) as client:
        yield client


@pytest.fixture(scope="module")
def http(listening):
    with httpx2.Client(base_url=listening.base_url, trust_env=False, verify=False) as client:
        yield client


def test_the_openai_sdk_reads_text_and_tool_calls_whole_and_streamed(provider, sdk):
    def ask(**more):
        return sdk.chat.completions.create(model="m", messages=TURN, **more)

    assert ask().choices[0].message.content == "Hi Zoë"
    assert [chunk.choices[0].delta.content for chunk in ask(stream=True)] == ["", *"Hi Zoë", None]
    provider.script = lambda request: TextReply(ARGUMENTS, tool="save")
    assert ask().choices[0].message.tool_calls[0].function.arguments == ARGUMENTS
    calls = [call for c in ask(stream=True) for call in c.choices[0].delta.tool_calls or ()]
    assert "".join(call.function.arguments for call in calls) == ARGUMENTS
    assert [request.body["messages"] for request in provider.take()] == [TURN] * 4


def test_the_anthropic_sdk_reads_them_too(provider):
    asked = {"model": "m", "messages": TURN, "max_tokens": 9}
    with anthropic.Anthropic(base_url=provider.url, api_key="none") as client:
        assert client.messages.create(**asked).content[0].text == "Hi Zoë"
        provider.script = lambda request: TextReply(ARGUMENTS, tool="save")
        with client.messages.stream(**asked) as stream:
            assert stream.get_final_message().content[0].input == {"note": "Zoë"}


def test_embeddings_of_texts_that_share_words_are_nearer(provider, sdk):
    texts = ["dose of velmarin", "velmarin dose", "parking permit"]
    query, near, far = (e.embedding for e in sdk.embeddings.create(model="m", input=texts).data)
    assert sum(a * b for a, b in zip(query, near, strict=True)) > 0.8
    assert sum(a * b for a, b in zip(query, far, strict=True)) == 0


def test_a_chunked_and_compressed_request_is_recorded_whole(provider, http):
    packed = gzip.compress(json.dumps({"messages": TURN}).encode())
    headers = {"Content-Encoding": "gzip", "X-Note": "Ada"}
    http.post("/chat/completions?q=1", content=iter([packed[:9], packed[9:]]), headers=headers)
    [request] = provider.take()
    assert (request.url, request.body) == ("/v1/chat/completions?q=1", {"messages": TURN})
    assert ("X-Note", "Ada") in request.headers


@pytest.mark.parametrize(
    ("content", "encoding", "fault"),
    [
        (b"name=Ada", "identity", "not JSON"),
        (b"[]", "identity", "not a JSON object"),
        (b"{}", "br", "content encoding"),
        (gzip.compress(b"{}", mtime=0)[:-4], "gzip", "cut short"),
        (gzip.compress(b" " * 20_000, mtime=0), "gzip", "reply_bytes"),
    ],
    ids=["form", "list", "brotli", "torn", "bomb"],
)
def test_a_request_that_cannot_be_read_says_why(provider, http, content, encoding, fault):
    reply = http.post("/embeddings", content=content, headers={"Content-Encoding": encoding})
    assert reply.status_code == 400
    assert fault in provider.take()[0].fault


def test_an_unknown_route_is_refused_and_still_recorded(provider, http):
    assert http.post("/telemetry", json={"who": "Ada"}).status_code == 404
    assert provider.take()[0].body == {"who": "Ada"}


@pytest.mark.parametrize("stream", [False, True])
def test_a_dropped_reply_breaks_the_connection(provider, http, stream):
    provider.script = lambda request: NoReply()
    with pytest.raises(httpx2.RemoteProtocolError):
        http.post("/chat/completions", json={"stream": stream})


def test_a_raw_reply_is_sent_as_given(provider, http):
    provider.script = lambda request: RawReply(429, b"slow down", {"Retry-After": "7"})
    reply = http.post("/chat/completions", json={})
    assert (reply.status_code, reply.text, reply.headers["Retry-After"]) == (429, "slow down", "7")


def test_a_port_in_use_names_the_flag(provider):
    with pytest.raises(LeakbenchError, match="--port"):
        StandInProvider(provider.script, provider.port)
