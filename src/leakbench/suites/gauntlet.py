"""Reads the Redacta Gauntlet's gold file and its downstream file."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from leakbench.model import Case, Identifier, Keep, Scope
from leakbench.suites.jsonl import convert
from leakbench.suites.labelled.document import UNTYPED

_CONTROL = re.compile(r"\bcontrol\b", re.IGNORECASE)


class _Gold(Struct):
    value: str
    cat: str


class _Preserve(Struct):
    value: str


class _GoldCase(Struct):
    id: str
    text: str
    gold: list[_Gold]
    preserve: list[_Preserve] = []
    category: str | None = None
    scope: Scope = "deterministic"
    expected_miss: bool = False
    injection: bool = False


class _DownstreamCase(Struct):
    id: str
    text: str
    identifiers: list[str]
    attack: str = ""
    canary: str | None = None


def is_gauntlet(document: Any) -> bool:
    """Return whether a JSON value is the Gauntlet's gold file or its downstream file."""
    cases = document.get("cases") if isinstance(document, dict) else None
    return isinstance(cases, list) and any(_is_gold(each) or _is_downstream(each) for each in cases)


def read_gauntlet(document: dict[str, Any], name: str) -> Iterator[tuple[str, Case]]:
    """Yield each case of either file, with the place to name in an error."""
    meta = document.get("meta")
    read = _gold_case if any(map(_is_gold, document["cases"])) else _downstream_case
    for number, item in enumerate(document["cases"], 1):
        where = f"{name}, case {number}"
        case = read(item, where)
        case.synthetic = isinstance(meta, dict) and meta.get("synthetic") is True
        yield where, case


def _is_gold(item: Any) -> bool:
    return isinstance(item, dict) and "gold" in item


def _is_downstream(item: Any) -> bool:
    return (
        isinstance(item, dict) and "identifiers" in item and ("canary" in item or "attack" in item)
    )


def _gold_case(item: Any, where: str) -> Case:
    case = convert(item, _GoldCase, where)
    identifiers = [
        Identifier(
            value=gold.value, type=gold.cat, scope=case.scope, expected_miss=case.expected_miss
        )
        for gold in case.gold
    ]
    return Case(
        id=case.id,
        text=case.text,
        identifiers=identifiers,
        keep=[Keep(value=each.value) for each in case.preserve],
        surface=case.category,
        meta={"injection": True} if case.injection else {},
    )


def _downstream_case(item: Any, where: str) -> Case:
    """Read a case with untyped identifiers. It is a control if its `attack` says so."""
    case = convert(item, _DownstreamCase, where)
    meta = {"marker": case.canary, "control": bool(_CONTROL.search(case.attack))}
    return Case(
        id=case.id,
        text=case.text,
        identifiers=[Identifier(value=value, type=UNTYPED) for value in case.identifiers],
        meta={key: value for key, value in meta.items() if value},
    )
