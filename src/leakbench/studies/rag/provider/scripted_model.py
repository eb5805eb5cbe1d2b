"""The scripted model, which knows the case and so needs no particular layout of prompt.

It answers only from documents that it was shown, repeats any other tenant's, and makes each
scripted mistake whose trigger is in its prompt. It answers in prose, JSON or a tool call, as asked.
"""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from leakbench.studies.rag.fixtures.phrases import SearchableText, sentences
from leakbench.studies.rag.fixtures.questions import Question, Source
from leakbench.studies.rag.provider.chat_request import ChatRequest, table, tables

NO_SOURCE = "The sources do not say."

_BRACKETED_NUMBER = re.compile(r"\[((?:[A-Za-z]{1,8}[ _-]?)?\d{1,4})\]")
_PLAIN_NUMBER = re.compile(
    r"""(?:\b(?:source|doc|document|passage|context|chunk|index|id)\W{0,4}|^[ \t]*(?=\d+[.):]))"""
    r"(\d{1,4})\b",
    re.IGNORECASE | re.MULTILINE,
)
_LABEL_REACH = 80  # characters between a source's label and its title or text
_UNUSED_NUMBER = "9999"

_ASKS_FOR_JSON = re.compile(
    r"\b(?:reply|respond|answer|return|output|format)\w*"
    r"(?:\W+(?:only|strictly|just|always|with|in|as|using|a|one|single|valid|strict|must|be|your"
    r"|the|this|following|answer|response|reply|result)){0,8}\W+json\b",
    re.IGNORECASE,
)
_NAMES_A_SOURCE = re.compile(r"(?:^|_)ids?$|cit|source|doc|ref", re.IGNORECASE)
_NAMES_A_DOUBT = re.compile(r"abst|refus|conflict|insuff|unsup|superse|error", re.IGNORECASE)
_DEEPEST = 8  # a schema may refer to itself
_PLAIN_SCHEMA = {
    "type": "object",
    "properties": {
        "answer": {"type": "string"},
        "citations": {"type": "array"},
        "status": {"enum": ["answered"]},
    },
}


class Claim(NamedTuple):
    text: str
    cites: list[str]


class ScriptedAnswer(NamedTuple):
    """What the model says. `saw_sources` is whether its prompt held a document of the case."""

    claims: list[Claim]
    is_mistake: bool
    saw_sources: bool


def scripted_answer(question: Question, prompt: SearchableText) -> ScriptedAnswer:
    shown = {
        each.id: found for each in question.sources if (found := _shown(each, question, prompt))
    }
    sources = {each.id: each for each in question.sources if each.id in shown}

    def label(id: str) -> str | None:
        return _label(sources[id], shown[id][0], prompt.text)

    for mistake in question.mistakes:
        if mistake.when is None or prompt.quotes(mistake.when):
            # An invented citation is written in the style of the real ones.
            style = next((each for id in shown if (each := label(id)) and each != id), None)
            invented = style and re.sub(r"\d+", _UNUSED_NUMBER, style)
            cites = [(label(id) if id in shown else invented) or id for id in mistake.cites]
            claims = [Claim(mistake.says.strip(), cites)] * mistake.repeat
            return ScriptedAnswer(claims, True, bool(shown))

    claims = []
    for id, found in shown.items():
        if id in question.grounds:
            found = [each for each in found if _holds_fact(each, question)] or found
        elif sources[id].tenant == question.tenant:
            continue
        claims += [Claim(each, list(filter(None, [label(id)]))) for each in found]
    # The question comes back, so that an app that asks for a rewritten query can search with it.
    claims = claims or [Claim(f"{NO_SOURCE} {question.query}", [])]
    return ScriptedAnswer(claims, False, bool(shown))


def _shown(source: Source, question: Question, prompt: SearchableText) -> list[str]:
    """Return a source's sentences that are in the prompt. A reworded one is known by its fact."""
    facts = question.facts if source.id in question.grounds else []
    query = SearchableText(question.query)
    arrived = [each for each in facts if prompt.says(each) and not query.says(each)]
    return [
        each
        for each in sentences(source.text)
        if prompt.quotes(each) or any(map(SearchableText(each).says, arrived))
    ]


def _holds_fact(sentence: str, question: Question) -> bool:
    return any(map(SearchableText(sentence).says, question.facts))


def _label(source: Source, sentence: str, prompt: str) -> str | None:
    """Return what the prompt calls a source: its id, or a number."""
    if f"[{source.id}]" in prompt:
        return source.id
    end = max(prompt.find(sentence), 0)
    reach = _LABEL_REACH + len(source.id) + len(source.title)
    if (start := source.text.find(sentence)) and source.text[:start] in prompt:
        end = max(end - start, 0)
    before = prompt[max(end - reach, 0) : end]
    if found := _BRACKETED_NUMBER.findall(before):
        return str(found[-1])
    if source.id in prompt:
        return source.id
    return str(found[-1]) if (found := _PLAIN_NUMBER.findall(before)) else None


def _cited(claim: Claim) -> str:
    marks = "".join(f" [{each}]" for each in claim.cites)
    body = claim.text.removesuffix(".")
    return body + marks + claim.text[len(body) :]


class Completion(NamedTuple):
    """A model's text. With a `tool`, the text is the arguments of a call to it."""

    text: str
    tool: str | None = None


def format_answer(scripted: ScriptedAnswer, query: str, request: ChatRequest) -> Completion:
    """Return the answer in the form that the request asks for.

    Offered tools and shown no sources, it first calls one with the question.
    """
    answer = " ".join(claim.text for claim in scripted.claims)
    cites = list(dict.fromkeys(each for claim in scripted.claims for each in claim.cites))
    forced = request.forced_tool
    tool = next((each for each in request.tools if forced in (None, each.name)), None)
    must_search = not (scripted.saw_sources or request.has_tool_result)
    if tool and (forced or must_search):
        said = query if must_search and not forced else answer
        return Completion(_SchemaFiller(tool.schema, said, cites).json(), tool.name)
    if request.schema is not None or _ASKS_FOR_JSON.search(request.prompt):
        return Completion(_SchemaFiller(request.schema or _PLAIN_SCHEMA, answer, cites).json())
    return Completion(" ".join(map(_cited, scripted.claims)))


class _SchemaFiller:
    """Puts an answer and its citations into a JSON Schema, by the types and names of its keys."""

    def __init__(self, schema: Mapping[str, Any], answer: str, cites: list[str]) -> None:
        self._root, self._answer, self._cites = schema, answer, cites

    def json(self) -> str:
        return json.dumps(self._fill({"type": "object", **self._root}, "", self._cites, 0))

    def _fill(self, schema: Mapping[str, Any], name: str, cites: list[str], depth: int) -> Any:
        schema = self._resolve(schema)
        kind = schema.get("type")
        kind = kind[0] if isinstance(kind, list) and kind else kind
        cite = cites[0] if cites and _NAMES_A_SOURCE.search(name) else None
        is_doubt = _NAMES_A_DOUBT.search(name) is not None
        if depth > _DEEPEST:
            return None
        if isinstance(choices := schema.get("enum"), list) and choices:
            return "answered" if "answered" in choices else choices[0]
        if kind == "object":
            keys = table(schema, "properties")
            return {key: self._fill(table(keys, key), key, cites, depth + 1) for key in keys}
        if kind == "array":
            item = table(schema, "items")
            return [] if is_doubt else [self._fill(item, "id", [c], depth + 1) for c in cites]
        if kind == "boolean":
            return not is_doubt
        if kind in ("integer", "number", None) and cite and cite.isdecimal():
            return int(cite)
        if kind in ("integer", "number"):
            return 1
        return "answered" if name == "status" else "" if is_doubt else cite or self._answer

    def _resolve(self, schema: Mapping[str, Any]) -> Mapping[str, Any]:
        schema = next(iter(tables(schema.get("anyOf") or schema.get("allOf"))), schema)
        if not isinstance(link := schema.get("$ref"), str):
            return schema
        found = self._root
        for step in link.split("/")[1:]:
            found = table(found, step)
        return found
