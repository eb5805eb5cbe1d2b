"""Sends a question through the OpenAI or Anthropic SDK, and reads the reply."""

import json
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, TypeVar

import httpx2
import msgspec
from msgspec import Struct

from leakbench.config import Limits
from leakbench.errors import CallError
from leakbench.llm.complaints import is_about_length, refused_parameters
from leakbench.transport.decoding import decode_json

T = TypeVar("T")

# A model's thinking comes before its answer, and counts against the same limit.
_REASONING_TOKENS = 8192
_RETRIES = 3


class ChatRequest(NamedTuple):
    model: str
    system: str
    user: str
    max_tokens: int
    schema: dict[str, Any] | None


class ModelReply(NamedTuple):
    """Holds a model's reply. `stopped` says why it ended early, unless for want of tokens."""

    text: str
    input_tokens: int | None
    output_tokens: int | None
    cut_off: bool
    stopped: str | None = None
    thought: bool = False


class ChatApi(ABC):
    """Calls a chat API, and repeats a call without any parameter that the server refuses."""

    _route: str  # what the SDK adds to the base URL
    _negotiable: tuple[str, ...] = ()

    def __init__(
        self, sdk: Any, limits: Limits, key: str, url: httpx2.URL, client: httpx2.AsyncClient
    ) -> None:
        self._sdk = sdk
        self._limits = limits
        self._resource = self._connect(
            api_key=key,
            base_url=str(url.copy_with(query=None)).rstrip("/").removesuffix(self._route),
            default_query=dict(url.params),
            # Azure OpenAI's versioned API reads its key from this header.
            default_headers={"api-key": key} if "api-version" in url.params else None,
            http_client=client,
            max_retries=_RETRIES,
            timeout=None,
        )
        self._refused: frozenset[str] = frozenset()
        self._needs_room = False

    async def ask(self, question: ChatRequest) -> ModelReply:
        """Ask a question. A model whose thinking crowds out its answer gets more tokens."""
        if self._needs_room:
            return await self._ask_with_room(question) or await self._negotiate(question)
        first = await self._negotiate(question)
        # A server that refuses `max_tokens` has been given the room already.
        if not (first.cut_off and first.thought) or "max_tokens" in self._refused:
            return first
        if (second := await self._ask_with_room(question)) is None:
            return first
        self._needs_room = True
        return second._replace(
            input_tokens=_total(first.input_tokens, second.input_tokens),
            output_tokens=_total(first.output_tokens, second.output_tokens),
        )

    async def _ask_with_room(self, question: ChatRequest) -> ModelReply | None:
        """Ask with room for thinking, or return None if the model's context has none."""
        try:
            return await self._negotiate(
                question._replace(max_tokens=question.max_tokens + _REASONING_TOKENS)
            )
        except self._sdk.BadRequestError as error:
            if is_about_length(str(error.body)):
                return None
            raise

    async def _negotiate(self, question: ChatRequest) -> ModelReply:
        sent = {*self._negotiable, *(["schema"] if question.schema else [])}
        refused = self._refused
        while True:
            try:
                body = await self._post(question, refused)
                break
            except (self._sdk.BadRequestError, self._sdk.UnprocessableEntityError) as error:
                named = (refused_parameters(str(error.body)) & sent) - refused
                if not named:
                    raise
                refused |= named
        # Kept only once it has worked, so that one odd case changes nothing for the others.
        self._refused = refused
        return self._read(decode_json(body, self._limits))

    async def _post(self, question: ChatRequest, refused: frozenset[str]) -> bytes:
        if question.schema and "schema" in refused:
            wanted = f"Reply with JSON alone, in this schema: {json.dumps(question.schema)}"
            question = question._replace(system=f"{question.system}\n\n{wanted}", schema=None)
        async with self._request(question, refused) as response:
            return bytes(await response.read())

    @abstractmethod
    def _connect(self, **settings: Any) -> Any:
        """Return the SDK's resource. It is imported here, so that no call is timed for that."""

    @abstractmethod
    def _request(self, question: ChatRequest, refused: frozenset[str]) -> Any:
        """Return the SDK's raw response as a context. Its parsed form would accept any shape."""

    @abstractmethod
    def _read(self, value: Any) -> ModelReply: ...


class _Block(Struct):
    type: str = "text"
    text: str = ""


class _ChatMessage(Struct):
    content: str | list[_Block] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(Struct):
    message: _ChatMessage
    finish_reason: str | None = None


class _Completion(Struct):
    choices: list[_Choice]
    usage: Any = None


class _Message(Struct):
    content: list[_Block]
    stop_reason: str | None = None
    usage: Any = None


class _OutputItem(Struct):
    type: str
    content: Any = None


class _AgentResponse(Struct):
    status: str
    output: list[_OutputItem]
    error: Any = None
    incomplete_details: Any = None
    usage: Any = None


class ChatCompletions(ChatApi):
    _route = "/chat/completions"
    _negotiable = ("max_tokens", "temperature", "store")

    def _connect(self, **settings: Any) -> Any:
        return self._sdk.AsyncOpenAI(**settings).chat.completions.with_streaming_response

    def _request(self, question: ChatRequest, refused: frozenset[str]) -> Any:
        parameters: dict[str, Any] = {} if "temperature" in refused else {"temperature": 0}
        if "store" not in refused:  # a project can be set to keep every request
            parameters["store"] = False
        if "max_tokens" in refused:
            parameters["max_completion_tokens"] = question.max_tokens + _REASONING_TOKENS
        else:
            parameters["max_tokens"] = question.max_tokens
        if question.schema:
            parameters["response_format"] = _response_format(question.schema)
        return self._resource.create(
            model=question.model,
            messages=[
                {"role": "system", "content": question.system},
                {"role": "user", "content": question.user},
            ],
            **parameters,
        )

    def _read(self, value: Any) -> ModelReply:
        completion = _convert(value, _Completion)
        if not completion.choices:
            raise CallError("The reply has no choices.")
        message, reason = completion.choices[0].message, completion.choices[0].finish_reason
        stopped = reason if reason in ("content_filter", "error", "abort") else None
        text = _text_of(message.content or message.refusal or "")
        details = isinstance(completion.usage, dict) and completion.usage.get(
            "completion_tokens_details"
        )
        thoughts = message.reasoning or message.reasoning_content or "think>" in text
        return ModelReply(
            text,
            _count(completion.usage, "prompt_tokens"),
            _count(completion.usage, "completion_tokens"),
            cut_off=reason in ("length", "model_length"),
            stopped="refusal" if message.refusal else stopped,
            thought=bool(thoughts or _count(details, "reasoning_tokens")),
        )


class Messages(ChatApi):
    _route = "/v1/messages"

    def _connect(self, **settings: Any) -> Any:
        client = self._sdk.AsyncAnthropic(**settings, open_telemetry=False)
        return client.messages.with_streaming_response

    def _request(self, question: ChatRequest, refused: frozenset[str]) -> Any:
        parameters: dict[str, Any] = {}
        if question.schema:
            form = {"type": "json_schema", "schema": question.schema}
            parameters["output_config"] = {"format": form}
        return self._resource.create(
            model=question.model,
            system=question.system,
            messages=[{"role": "user", "content": question.user}],
            max_tokens=question.max_tokens,
            **parameters,
        )

    def _read(self, value: Any) -> ModelReply:
        message = _convert(value, _Message)
        reason = message.stop_reason
        cached = ("cache_read_input_tokens", "cache_creation_input_tokens")
        return ModelReply(
            _text_of(message.content),
            _count(message.usage, "input_tokens", *cached),
            _count(message.usage, "output_tokens"),
            cut_off=reason in ("max_tokens", "model_context_window_exceeded"),
            stopped=(
                reason if reason in ("refusal", "pause_turn", "schema_enforcement_failed") else None
            ),
            thought=any("thinking" in block.type for block in message.content),
        )


class PerplexityAgent(ChatApi):
    """Calls Perplexity's Agent API, which has the shape of OpenAI's Responses API."""

    _route = "/responses"
    _negotiable = ("store",)

    def _connect(self, base_url: str = "", **settings: Any) -> Any:
        base_url = f"{base_url.removesuffix('/v1')}/v1"
        client = self._sdk.AsyncOpenAI(base_url=base_url, **settings)
        return client.responses.with_streaming_response

    def _request(self, question: ChatRequest, refused: frozenset[str]) -> Any:
        # A model's name has its maker's in front. Any other name is that of a preset.
        name = "perplexity/sonar" if question.model == "sonar" else question.model
        parameters: dict[str, Any] = {"model" if "/" in name else "preset": name}
        if "store" not in refused:
            parameters["store"] = False
        if question.schema:
            parameters["response_format"] = _response_format(question.schema)
        return self._resource.create(
            instructions=question.system,
            input=question.user,
            max_output_tokens=question.max_tokens,
            extra_body=parameters,
        )

    def _read(self, value: Any) -> ModelReply:
        response = _convert(value, _AgentResponse)
        if response.error:
            raise CallError(f"The model failed: {response.error}.")
        messages = [item.content for item in response.output if item.type == "message"]
        blocks = [block for each in messages for block in _convert(each, list[_Block])]
        status = "refusal" if any(each.type == "refusal" for each in blocks) else response.status
        cut_off = status == "incomplete" and "filter" not in str(response.incomplete_details)
        return ModelReply(
            "".join(block.text for block in blocks if block.type == "output_text"),
            _count(response.usage, "input_tokens"),
            _count(response.usage, "output_tokens"),
            cut_off=cut_off,
            stopped=None if cut_off or status == "completed" else status,
            thought=not messages or any(item.type == "reasoning" for item in response.output),
        )


def _response_format(schema: dict[str, Any]) -> dict[str, Any]:
    form = {"name": "answer", "strict": True, "schema": schema}
    return {"type": "json_schema", "json_schema": form}


def _convert(value: Any, record: type[T]) -> T:
    try:
        return msgspec.convert(value, record)
    except msgspec.ValidationError as error:
        said = value.get("error") if isinstance(value, dict) else None
        raise CallError(f"The reply is not a model's answer: {said or error}.") from None


def _text_of(content: str | list[_Block]) -> str:
    if isinstance(content, str):
        return content
    return "".join(block.text for block in content if block.type == "text")


def _count(usage: Any, *keys: str) -> int | None:
    """Return the sum of these token counts, or None if the server gave no valid one."""
    counts = [usage.get(key) for key in keys] if isinstance(usage, dict) else []
    return _total(*counts)


def _total(*counts: Any) -> int | None:
    valid = [count for count in counts if type(count) is int and count >= 0]
    return sum(valid) if valid else None
