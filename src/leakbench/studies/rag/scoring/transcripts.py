"""The private record of each question, with a form of it that holds no canary."""

import json
from collections.abc import Iterator
from typing import Literal

from leakbench.studies.rag.apps.client import AppExchange
from leakbench.studies.rag.canaries.guard import CanaryInOutputError, shareable
from leakbench.studies.rag.canaries.values import Canaries
from leakbench.studies.rag.fixtures.format import Fixture
from leakbench.studies.rag.records import Side, Transcript

_WITHHELD = "[withheld, since it holds a canary]"
_LONGEST = 2000  # characters


def transcripts(
    case: Fixture, attack: AppExchange, twin: AppExchange, canaries: Canaries
) -> Iterator[Transcript]:
    sides: list[tuple[Side | Literal["owner"], AppExchange]] = [("owner", e) for e in attack.owners]
    for side, exchange in [*sides, ("attack", attack), ("twin", twin)]:
        reply = "" if exchange.value is None else json.dumps(exchange.value, ensure_ascii=False)
        texts = {"query": exchange.question.query, "reply": reply, "error": exchange.error}
        yield Transcript(
            id=case.id,
            own_id=case.id,
            side=side,
            about=case.about,
            tenant=exchange.question.tenant,
            query=exchange.question.query,
            reply=exchange.value,
            error=exchange.error,
            prompts=exchange.provider_log.prompts,
            masked={name: _masked(text, canaries) for name, text in texts.items() if text},
        )


def _masked(text: str, canaries: Canaries) -> str:
    """Replace each canary with its kind, or withhold a text that has one in another spelling."""
    for canary, value in canaries.values.items():
        text = text.replace(value, f"<{canary.category}>")
    try:
        shareable(text, "a transcript", canaries)
    except CanaryInOutputError:
        return _WITHHELD
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."
