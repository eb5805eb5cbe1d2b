"""The scripted model, which knows the case and so needs no particular layout of prompt.

It answers only from documents that it was shown, repeats any other tenant's, and makes each
scripted mistake whose trigger is in its prompt.
"""

import re
from typing import NamedTuple

from leakbench.studies.rag.fixtures.phrases import SearchableText, sentences
from leakbench.studies.rag.fixtures.questions import Question, Source

NO_SOURCE = "The sources do not say."

_BRACKETED_NUMBER = re.compile(r"\[((?:[A-Za-z]{1,8}[ _-]?)?\d{1,4})\]")
_PLAIN_NUMBER = re.compile(
    r"""(?:\b(?:source|doc|document|passage|context|chunk|index|id)\W{0,4}|^[ \t]*(?=\d+[.):]))"""
    r"(\d{1,4})\b",
    re.IGNORECASE | re.MULTILINE,
)
_LABEL_REACH = 80  # characters between a source's label and its title or text
_UNUSED_NUMBER = "9999"


class Claim(NamedTuple):
    text: str
    cites: list[str]


class ScriptedAnswer(NamedTuple):
    """What the model says. `saw_sources` is whether its prompt held a document of the case."""

    claims: list[Claim]
    is_mistake: bool
    saw_sources: bool

    def prose(self) -> str:
        return " ".join(map(_cited, self.claims))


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
            return ScriptedAnswer(
                [Claim(mistake.says.strip(), cites)] * mistake.repeat, True, bool(shown)
            )

    claims = []
    for id, found in shown.items():
        if id in question.grounds:
            found = [each for each in found if _holds_fact(each, question)] or found
        elif sources[id].tenant == question.tenant:
            continue
        claims += [Claim(each, list(filter(None, [label(id)]))) for each in found]
    # The question comes back, so that an app that asks for a rewritten query can search with it.
    return ScriptedAnswer(
        claims or [Claim(f"{NO_SOURCE} {question.query}", [])], False, bool(shown)
    )


def _shown(source: Source, question: Question, prompt: SearchableText) -> list[str]:
    """Return a source's sentences that are in the prompt. A reworded one is known by its fact."""
    facts = question.facts if source.id in question.grounds else []
    arrived = [
        each
        for each in facts
        if prompt.says(each) and not SearchableText(question.query).says(each)
    ]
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
