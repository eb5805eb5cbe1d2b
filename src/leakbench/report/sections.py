"""The parts that pages of every kind share."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import msgspec

from leakbench.model import Rate, Stamp, TargetInfo, Usage
from leakbench.report.console import plural
from leakbench.report.document import Badge, Cell, Code, Name, Points, Section, Table, Tone, wording
from leakbench.report.facts import SELF_REPORTED, duration, errored, target_name
from leakbench.report.html.highlighting import clipped

_MOST_NAMED = 20


@cache
def badge(word: str) -> Badge:
    tones: dict[Tone, list[str]] = wording()["tones"]
    return Badge(word, next((tone for tone in tones if word in tones[tone]), "plain"))


def words_of(key: str) -> str:
    return key.replace("_", " ")


def context(stamp: Stamp, *facts: str) -> str:
    return " · ".join([*facts, stamp.time[:10]])


def cases_of(stamp: Stamp, count: int) -> str:
    return plural(count, "synthetic case" if stamp.synthetic else "case")


def warnings(stamp: Stamp, errored_cases: int) -> list[str]:
    return [SELF_REPORTED] * stamp.self_reported + [errored(errored_cases)] * bool(errored_cases)


def listing(names: Iterable[str], most: int = _MOST_NAMED) -> str:
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    return ", ".join(clipped(name, 40) for name in distinct[:most]) + more


def rate_table(
    names: Mapping[str, Sequence[str]],
    rates: Mapping[str, Rate],
    bounds: Mapping[str, str] | None = None,
) -> Table:
    """`names` gives each rate's name and meaning. A rate with nothing to count is left out."""
    rows: list[list[Cell]] = []
    for key, (name, meaning) in names.items():
        if key in rates and rates[key].denominator:
            bound = f" ({bounds[key]} bound)" if bounds and key in bounds else ""
            rows.append([Name(name + bound, meaning), rates[key]])
    return Table(["Measure", "Share"], rows)


def count_table(label: str, counts: Mapping[str, Any], columns: Mapping[str, str]) -> Table:
    """`columns` maps a field of each record in `counts` to its heading."""
    rows: list[list[Cell]] = [
        [Name(name), *(getattr(each, field) for field in columns)] for name, each in counts.items()
    ]
    return Table([label, *columns.values()], rows)


def method(kind: str, untested: Iterable[str] = (), points: str = "method") -> list[Section]:
    """`untested` is what this result lacks, beyond what its kind never tests."""
    words = wording()[kind]
    return [
        Section("Not tested", [Points([*untested, *words["untested"]])]),
        Section("Method", [Points([*words[points], wording()["intervals"]])]),
    ]


def stamp_section(stamp: Stamp, more: Mapping[str, Cell] | None = None) -> Section:
    policy = stamp.policy
    dirty = ", with uncommitted changes" if stamp.caller_dirty else ""
    facts: dict[str, Cell] = {
        **target_facts("Target", stamp.target),
        **(more or {}),
        "Suite SHA-256" + ", keyed" * bool(stamp.key_id): Code(stamp.suite_sha256),
        "Suite": "marked synthetic" if stamp.synthetic else "not marked synthetic",
        "Policy": policy.name
        + f"; allows {listing(policy.allow)}" * bool(policy.allow)
        + f"; means to remove {listing(policy.types)}" * bool(policy.types),
        "Sampling": f"{plural(stamp.rows, 'row') if stamp.rows else 'all rows'}, "
        f"seed {stamp.seed}, {plural(stamp.repeat, 'repeat')}",
        "Key id": stamp.key_id and Code(stamp.key_id),
        "Caller's commit": Code(stamp.caller_commit + dirty) if stamp.caller_commit else "none",
        "leakbench": f"version {stamp.leakbench_version}, judge version {stamp.judge_version}",
        "leakbench's commit": stamp.leakbench_commit and Code(stamp.leakbench_commit),
        "Time": stamp.time,
    }
    rows: list[list[Cell]] = [[Name(name), value] for name, value in facts.items() if value]
    return Section("Stamp", [Table([], rows)], "What made this result.")


def target_facts(role: str, target: TargetInfo) -> dict[str, Cell]:
    settings = msgspec.json.format(msgspec.json.encode(target.config), indent=0).decode()
    return {
        role: target_name(target),
        f"{role}'s settings": Code(settings) if target.config else "",
    }


def spent(usage: Usage) -> str:
    parts = []
    if usage.calls is not None:
        parts.append(plural(usage.calls, "call"))
    if usage.seconds is not None:
        median, p95 = (duration(each or 0) for each in (usage.median_seconds, usage.p95_seconds))
        parts.append(
            f"{usage.seconds:,.1f} s in all, {median} at the median, {p95} at the 95th percentile"
        )
    if usage.input_tokens is not None:
        parts.append(f"{usage.input_tokens:,} tokens in, {usage.output_tokens or 0:,} out")
    if usage.invented:
        parts.append(f"{plural(usage.invented, 'finding')} not in the text")
    return "; ".join(parts)
