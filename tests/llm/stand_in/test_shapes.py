"""The official SDKs read each kind of reply, whole and streamed."""

import anthropic
import httpx2
import pytest

from leakbench.llm.stand_in import StandInProvider, TextReply
from tests.llm.stand_in.sdks import SDKS, Said, gemini_client

pytestmark = pytest.mark.heavy

REPLIES = {
    "text": (TextReply("Hi Zoë"), Said("Hi Zoë")),
    "reasoning": (TextReply("Hi Zoë", is_reasoning=True), Said(reasoning="Hi Zoë")),
    "tool": (TextReply('{"note": "Zoë"}', "save"), Said(arguments={"note": "Zoë"})),
    "cut off": (TextReply("Hi", is_cut_off=True), Said("Hi", is_cut_off=True)),
    "empty": (TextReply(), Said()),
}


@pytest.fixture(scope="module")
def provider():
    with StandInProvider(lambda request: TextReply("Hi")) as provider:
        yield provider


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("kind", REPLIES)
@pytest.mark.parametrize("ask", SDKS)
def test_an_sdk_reads_the_reply(provider, ask, kind, stream):
    reply, said = REPLIES[kind]
    provider.script = lambda request: reply
    assert ask(provider.base_url, "hello", stream) == said


def test_the_sdks_count_tokens_and_gemini_embeds(provider):
    with anthropic.Anthropic(base_url=provider.url, api_key="none") as client:
        turns = [{"role": "user", "content": "hello"}]
        assert client.messages.count_tokens(model="m", messages=turns).input_tokens > 0
    with gemini_client(provider.url) as client:
        assert client.models.count_tokens(model="m", contents="hello").total_tokens > 0
        config = {"output_dimensionality": 8}
        reply = client.models.embed_content(model="m", contents="hello", config=config)
    assert sorted(reply.embeddings[0].values) == [0] * 7 + [1]


def test_a_gemini_stream_that_is_not_events_is_one_array(provider):
    provider.script = lambda request: TextReply("Hi")
    url = f"{provider.url}/v1beta/models/m:streamGenerateContent"
    chunks = httpx2.post(url, json={"contents": []}, trust_env=False).json()
    assert [each["candidates"][0]["content"]["parts"][0]["text"] for each in chunks] == ["H", "i"]
