"""Implements `patterns`, the built-in baseline. Its rules are in `data/patterns.toml`."""

import pkgutil
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib import metadata

import msgspec

from leakbench.model import Output, Span, TargetInfo
from leakbench.targets.target import Call, Options, Setup, Target
from leakbench.taxonomy import bundled_table

_PART = re.compile(r"%(\w+)%")
_SEPARATORS = re.compile(r"[\W_]")


class Patterns(Target):
    holds_interpreter = True

    def __init__(self, setup: Setup) -> None:
        setup.read_options(Options)
        rules_sha256 = sha256(msgspec.json.encode(bundled_table("patterns"))).hexdigest()
        version = metadata.version("leakbench")
        self.info = TargetInfo("patterns", version, {"rules_sha256": rules_sha256})

    def load(self, cleanup: ExitStack) -> Call:
        rules = _rules()
        return lambda id, text, known: _redact(text, rules)


@dataclass(frozen=True)
class _Rule:
    type: str
    pattern: re.Pattern[str]
    is_valid: Callable[[str], bool] | None

    def find(self, text: str) -> Iterator[Span]:
        group = self.pattern.groupindex.get("value", 0)
        for match in self.pattern.finditer(text):
            if self.is_valid is None or self.is_valid(_SEPARATORS.sub("", match[group])):
                yield Span(*match.span(group), self.type)


@cache
def _rules() -> list[_Rule]:
    table = bundled_table("patterns")
    return [
        _Rule(
            rule["type"],
            re.compile(_expand(rule["pattern"], table["parts"]), re.VERBOSE),
            pkgutil.resolve_name(f"stdnum.{rule['check']}:is_valid") if "check" in rule else None,
        )
        for rule in table["rules"]
    ]


def _expand(pattern: str, parts: Mapping[str, str]) -> str:
    return _PART.sub(lambda name: f"(?:{_expand(parts[name[1]], parts)})", pattern)


def _redact(text: str, rules: list[_Rule]) -> Output:
    spans = _merged([span for rule in rules for span in rule.find(text)])
    pieces, position = [], 0
    for span in spans:
        pieces += [text[position : span.start], f"[{span.type}]"]
        position = span.end
    return Output(text="".join([*pieces, text[position:]]), spans=spans)


def _merged(spans: list[Span]) -> list[Span]:
    """Merge overlapping spans. The type is that of the first, then the longest, then by rule."""
    merged: list[Span] = []
    for span in sorted(spans, key=lambda span: (span.start, -span.end)):
        if merged and span.start < merged[-1].end:
            merged[-1].end = max(merged[-1].end, span.end)
        else:
            merged.append(span)
    return merged
