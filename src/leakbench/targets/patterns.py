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
    """Mask the matches. Of those that overlap, the first, then the longest, gives the type."""
    found = [span for rule in rules for span in rule.find(text)]
    spans: list[Span] = []
    pieces, done = [], 0
    for span in sorted(found, key=lambda span: (span.start, -span.end)):
        if span.start >= done:
            spans.append(span)
            pieces += [text[done : span.start], f"[{span.type}]"]
        done = max(done, span.end)
        spans[-1].end = done
    return Output(text="".join([*pieces, text[done:]]), spans=spans)
