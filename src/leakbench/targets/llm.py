"""Implements `llm:PROVIDER/MODEL`: a model lists the identifiers, and leakbench masks them."""

import copy
import json
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from typing import Annotated, Any, Self

import msgspec
from msgspec import Meta, Struct

from leakbench.errors import CallError
from leakbench.judging.masks import find_masks
from leakbench.judging.ranges import merge, uncovered
from leakbench.judging.spans import apply_spans
from leakbench.llm.model import Model, token_usage
from leakbench.llm.prompts import chunks, read_prompt
from leakbench.model import Found, Name, Output, Range, Span, TargetInfo
from leakbench.spelling.words import is_distinctive, squash
from leakbench.suites.labels import find_values
from leakbench.targets.stamping import digest
from leakbench.targets.target import Call, Options, Setup, Target
from leakbench.taxonomy import canonical_type, is_known_type

_FINDING = {
    "type": "object",
    "properties": {"value": {"type": "string"}, "type": {"type": "string"}},
    "required": ["value", "type"],
    "additionalProperties": False,
}
_SCHEMA = {
    "type": "object",
    "properties": {"identifiers": {"type": "array", "items": _FINDING}},
    "required": ["identifiers"],
    "additionalProperties": False,
}
_BRACKETS = "[]<>{}()【】«»⟨⟩"


class LlmOptions(Options, frozen=True):
    prompt: Name | None = None
    base_url: Name | None = None
    max_tokens: Annotated[int, Meta(gt=0)] = 2048
    chunk_characters: Annotated[int, Meta(ge=200)] = 4000


class _ModelFinding(Struct):
    value: str | int  # a server that does not enforce the schema lets an age be a number
    type: Any = None


class _ModelFindings(Struct):
    identifiers: list[_ModelFinding]


class LanguageModel(Target):
    def __init__(self, setup: Setup) -> None:
        self._options = options = setup.read_options(LlmOptions)
        self._model = model = Model(
            setup.rest, timeout=setup.timeout, base_url=options.base_url, limits=setup.limits
        )
        self._prompt = read_prompt("redact", options.prompt)
        self.host = model.host
        self.synthetic_only = model.synthetic_only
        stamp = {
            "prompt_sha256": digest(self._prompt.encode()),
            "max_tokens": options.max_tokens,
            "chunk_characters": options.chunk_characters,
        }
        self.info = TargetInfo(f"llm:{model.name}", config=model.info.config | stamp)

    def calls_for(self, text: str) -> int:
        return sum(1 for _ in chunks(text, self._options.chunk_characters))

    def another(self) -> Self:
        other = super().another()
        other._model = copy.copy(self._model)
        return other

    def load(self, cleanup: ExitStack) -> Call:
        cleanup.enter_context(self._model)
        self.info.config |= self._model.info.config
        return self._redact

    def _redact(self, id: str, text: str, known: Mapping[str, str]) -> Output:
        tokens: Counter[str] = Counter()
        types: dict[str, str] = {}
        try:
            for chunk in chunks(text, self._options.chunk_characters):
                reply = self._model.ask(
                    self._prompt, chunk, max_tokens=self._options.max_tokens, schema=_SCHEMA
                )
                tokens.update(token_usage(reply))
                for value, type_name in _read_findings(reply.text):
                    types[value] = types.get(value) or type_name
        except CallError as error:
            tokens.update(error.usage or {})
            error.usage = dict(tokens) or None
            raise
        spans, invented = _place(text, types)
        found = {text[span.start : span.end]: span.type for span in spans}
        return Output(
            text=apply_spans(text, spans),
            spans=spans,
            found=[Found(value, type_name) for value, type_name in found.items()],
            usage={**tokens, "invented": invented},
        )


def _read_findings(reply: str) -> Iterator[tuple[str, str]]:
    """Yield each value and its type. A type that the taxonomy lacks is left empty."""
    try:
        findings = msgspec.convert(json.loads(reply), _ModelFindings)
    except msgspec.ValidationError as error:
        raise CallError(f"The reply is not a list of identifiers: {error}.") from None
    for finding in findings.identifiers:
        is_known = isinstance(finding.type, str) and is_known_type(finding.type)
        yield str(finding.value).strip(), canonical_type(finding.type) if is_known else ""


def _place(text: str, types: Mapping[str, str]) -> tuple[list[Span], int]:
    """Return the spans of the findings, and how many different ones are not in the text."""
    masks = _masks(text)
    mask_names = {text[start:end].strip(_BRACKETS) for start, end in masks}
    # "[NAME]" is no finding, and as a value it would match the ordinary word "name".
    values = [
        value
        for value in types
        if value not in mask_names and _has_text(value, (0, len(value)), _masks(value))
    ]
    spans: dict[Range, Span] = {}
    present = set()
    places = find_values(text, values)
    for value in values:
        for place in places[value] + _inside_words(text, value, bool(places[value])):
            present.add(squash(value))
            if _has_text(text, place, masks):
                start, end = _with_whole_masks(place, masks)
                spans.setdefault((start, end), Span(start, end, types[value]))
    return [spans[place] for place in sorted(spans)], len({*map(squash, values)} - present)


def _inside_words(text: str, value: str, is_a_word_too: bool) -> list[Range]:
    """Return where a value is joined to other text, as in MRN7731902 or Müllers.

    A value that also stands alone is accounted for, so Ann then takes nothing from Annual.
    """
    is_long = is_distinctive(squash(value))
    if is_a_word_too and not is_long:
        return []
    places = []
    at = -1
    while (at := text.find(value, at + 1)) >= 0:
        places.append((at, at + len(value)))
    at_boundaries = [place for place in places if all(_is_boundary(text, edge) for edge in place)]
    return at_boundaries or (places if is_long and not is_a_word_too else [])


def _is_boundary(text: str, at: int) -> bool:
    """Return whether an offset is anywhere but between two letters or two digits."""
    pair = text[max(0, at - 1) : at + 1]
    return len(pair) < 2 or not (pair.isalpha() or pair.isdigit())


def _masks(text: str) -> list[Range]:
    return merge(find_masks(text, "", frozenset()))


def _has_text(text: str, place: Range, masks: list[Range]) -> bool:
    return any(squash(text[start:end]) for start, end in uncovered(*place, masks))


def _with_whole_masks(place: Range, masks: list[Range]) -> Range:
    """Widen a range over any mask that it cuts, since half of a mask would read as text."""
    start, end = place
    for edge in place:
        at = bisect_right(masks, edge, key=lambda mask: mask[1])
        if at < len(masks) and masks[at][0] < edge:
            start, end = min(start, masks[at][0]), max(end, masks[at][1])
    return start, end
