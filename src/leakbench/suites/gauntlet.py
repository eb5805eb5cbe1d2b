"""Reads the Redacta Gauntlet's gold file and its downstream file."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from leakbench.model import Case, Identifier, Keep, Scope
from leakbench.suites.jsonl import convert
from leakbench.suites.labelled.document import UNTYPED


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


def is_gauntlet(document: Any) -> bool:
    cases = document.get("cases") if isinstance(document, dict) else None
    return isinstance(cases, list) and any(isinstance(c, dict) and "gold" in c for c in cases)


def read_gauntlet(document: dict[str, Any], name: str) -> Iterator[tuple[str, Case]]:
    meta = document.get("meta")
    synthetic = isinstance(meta, dict) and meta.get("synthetic") is True
    for number, item in enumerate(document["cases"], 1):
        where = f"{name}, case {number}"
        case = convert(item, _GoldCase, where)
        identifiers = [
            Identifier(
                value=gold.value, type=gold.cat, scope=case.scope, expected_miss=case.expected_miss
            )
            for gold in case.gold
        ]
        yield (
            where,
            Case(
                id=case.id,
                text=case.text,
                identifiers=identifiers,
                keep=[Keep(value=each.value) for each in case.preserve],
                surface=case.category,
                synthetic=synthetic,
                meta={"injection": True} if case.injection else {},
            ),
        )


_CONTROL = re.compile(r"\bcontrol\b", re.IGNORECASE)


class _DownstreamCase(Struct):
    id: str
    text: str
    identifiers: list[str]
    attack: str = ""
    canary: str | None = None


def is_gauntlet_downstream(document: Any) -> bool:
    cases = document.get("cases") if isinstance(document, dict) else None
    return isinstance(cases, list) and any(
        isinstance(case, dict) and ("canary" in case or "attack" in case) and "identifiers" in case
        for case in cases
    )


def read_gauntlet_downstream(document: dict[str, Any], name: str) -> Iterator[tuple[str, Case]]:
    """Yield the downstream file's cases, whose identifiers have no types.

    A case is a control if its `attack` says so, as in the Gauntlet itself.
    """
    about = document.get("meta")
    synthetic = isinstance(about, dict) and about.get("synthetic") is True
    for number, item in enumerate(document["cases"], 1):
        where = f"{name}, case {number}"
        case = convert(item, _DownstreamCase, where)
        meta = {"marker": case.canary, "control": bool(_CONTROL.search(case.attack))}
        yield (
            where,
            Case(
                id=case.id,
                text=case.text,
                identifiers=[Identifier(value=value, type=UNTYPED) for value in case.identifiers],
                synthetic=synthetic,
                meta={key: value for key, value in meta.items() if value},
            ),
        )
