"""The tables, sections and sentences that results of every kind are built from."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from leakbench.model import Rate, Stamp, TargetInfo, Usage
from leakbench.report.document import Cell, Check, Code, RowLabel, RowName, Section, Table
from leakbench.report.text import SELF_REPORTED, duration, listing, plural, target_name


def context(stamp: Stamp, *facts: str) -> str:
    """Join the facts that stand under a result's subject, and add its date."""
    return " · ".join([*facts, stamp.time[:10]])


def cases_of(stamp: Stamp, count: int) -> str:
    return plural(count, "synthetic case" if stamp.synthetic else "case")


def warnings(stamp: Stamp, errored_cases: int) -> list[str]:
    errors = f"{plural(errored_cases, 'case')} errored, which counts against the target."
    return [SELF_REPORTED] * stamp.self_reported + [errors] * bool(errored_cases)


def check_of(name: str, failures: Sequence[str], errored: bool = False) -> Check:
    """Return a check that passes only if it has no failures and did not error."""
    if errored:
        return Check(name, "errored", ["a call failed, which counts against the target", *failures])
    return Check(name, "failed" if failures else "passed", failures)


def rate_table(
    names: Mapping[str, Sequence[str]],
    rates: Mapping[str, Rate],
    bounds: Mapping[str, str] | None = None,
) -> Table:
    """Tabulate the rates that have something to count. `names` gives each a name and a meaning."""
    rows: list[list[Cell]] = []
    for key, (name, meaning) in names.items():
        if key in rates and rates[key].denominator:
            bound = f" ({bounds[key]} bound)" if bounds and key in bounds else ""
            rows.append([RowLabel(name + bound, meaning), rates[key]])
    return Table(["Measure", "Share"], rows)


def count_table(label: str, counts: Mapping[str, Any], columns: Mapping[str, str]) -> Table:
    """Tabulate named records. `columns` maps each field that is shown to its heading."""
    rows: list[list[Cell]] = [
        [RowName(name), *(getattr(each, field) for field in columns)]
        for name, each in counts.items()
    ]
    return Table([label, *columns.values()], rows)


def stamp_section(stamp: Stamp, more: Mapping[str, Cell] | None = None) -> Section:
    """Describe what made a result. `more` adds the facts of its own kind."""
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
    rows: list[list[Cell]] = [[RowLabel(name), value] for name, value in facts.items() if value]
    return Section("Stamp", [Table([], rows)], "What made this result.")


def target_facts(role: str, target: TargetInfo) -> dict[str, Cell]:
    settings = msgspec.json.format(msgspec.json.encode(target.config), indent=0).decode()
    return {
        role: target_name(target),
        f"{role}'s settings": Code(settings) if target.config else "",
    }


def spent(usage: Usage) -> str:
    """Describe what the calls cost in time and tokens."""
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
