"""Walks the request types of the official SDKs. A field is named `Type.field`."""

import collections.abc
import enum
import json
import types
import typing
from functools import cache

import pydantic
import typing_extensions
from pydantic.alias_generators import to_camel

_UNIONS = (typing.Union, types.UnionType)
_WRAPPERS = (typing.Annotated, typing.Required, typing.NotRequired)
_OPEN = (str, bytes, object, typing.Any)


def roots(api):
    """Return the types of an API's request bodies."""
    if api == "anthropic":
        from anthropic.types import message_count_tokens_params, message_create_params

        return [
            message_create_params.MessageCreateParamsNonStreaming,
            message_count_tokens_params.MessageCountTokensParams,
        ]
    if api == "gemini":
        from google.genai import types as gemini

        # The SDK takes these beside each other, and nests the settings in the body.
        class Body(gemini.GenerateContentConfig):
            contents: list[gemini.Content]
            system_instruction: gemini.Content
            tools: list[gemini.Tool]
            generation_config: gemini.GenerateContentConfig

        own = "contents", "system_instruction", "tools", "generation_config", "labels"
        fields = {name: fields_of(Body)[name] for name in own}
        return [typing_extensions.TypedDict("Body", fields, total=False)]
    from openai.types import chat, embedding_create_params, responses

    if api == "responses":
        return [responses.response_create_params.ResponseCreateParamsNonStreaming]
    return [
        chat.completion_create_params.CompletionCreateParamsNonStreaming,
        embedding_create_params.EmbeddingCreateParams,
    ]


def is_record(kind):
    is_model = isinstance(kind, type) and issubclass(kind, pydantic.BaseModel)
    return typing_extensions.is_typeddict(kind) or (is_model and kind.__module__[:6] != "anthro")


@cache
def fields_of(record):
    if typing_extensions.is_typeddict(record):
        return typing_extensions.get_type_hints(record)
    return {name: field.annotation for name, field in record.model_fields.items()}


def name_of(record):
    """Return a name that tells a type from its namesakes in other modules."""
    module = record.__module__.rpartition(".")[2]
    is_main = module.replace("_", "").startswith(record.__name__.lower())
    is_gemini = module in ("types", "sdk_fields")
    return record.__name__ if is_main or is_gemini else f"{module}.{record.__name__}"


def options(kind):
    """Yield the members of a union, or else the type itself."""
    origin = typing.get_origin(kind)
    if isinstance(kind, typing_extensions.TypeAliasType):
        yield from options(kind.__value__)
    elif origin in _WRAPPERS:
        yield from options(typing.get_args(kind)[0])
    elif origin in _UNIONS:
        for each in typing.get_args(kind):
            yield from options(each)
    else:
        yield kind


def is_mapping(kind):
    return (typing.get_origin(kind) or kind) in (dict, collections.abc.Mapping)


def item_type(kind):
    """Return the type of a container's items, or None if it is no container."""
    if kind in (dict, list):
        return object
    origin = typing.get_origin(kind)
    return typing.get_args(kind)[-1] if origin and origin is not typing.Literal else None


def text_fields(api):
    """Return every field that takes any string, by itself or in a list or a mapping."""
    found, seen = set(), set()

    def walk(kind, field):
        for each in options(kind):
            if each in _OPEN:
                found.add(field)
            elif item := item_type(each):
                walk(item, field)
            elif is_record(each) and each not in seen:
                seen.add(each)
                for name, inner in fields_of(each).items():
                    walk(inner, f"{name_of(each)}.{name}")

    for root in roots(api):
        walk(root, "")
    return found


def fields_holding(api, body, spellings):
    """Return the fields in which a request has the text, as the SDK's types read it."""

    def walk(kind, value, field):
        if not any(each in json.dumps(value) for each in spellings):
            return
        for each in options(kind):
            item = item_type(each)
            if each in (object, typing.Any) or (each in _OPEN and isinstance(value, str)):
                yield field
            elif item and isinstance(value, dict if is_mapping(each) else list):
                for inner in value.values() if is_mapping(each) else value:
                    yield from walk(item, inner, field)
            elif is_record(each) and isinstance(value, dict) and fits(each, value):
                for name, inner in fields_of(each).items():
                    given = value.get(name, value.get(to_camel(name)))
                    yield from walk(inner, given, f"{name_of(each)}.{name}")

    return {field for root in roots(api) for field in walk(root, body, "")}


def fits(record, value):
    """Return whether an object's `type` and `role` are ones that a record allows."""
    for name in {"type", "role"} & fields_of(record).keys():
        kinds = list(options(fields_of(record)[name]))
        words = [word for each in kinds for word in typing.get_args(each)]
        is_open = any(e is str or isinstance(e, enum.EnumType) for e in kinds)
        if not is_open and (value[name] not in words if name in value else _needs(record, name)):
            return False
    return True


def _needs(record, name):
    hints = typing_extensions.get_type_hints(record, include_extras=True)
    return typing.get_origin(hints[name]) is typing.Required
