"""JUnit XML: a suite for each folder, and a test for each case."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from leakbench.report import facts
from leakbench.report.console import visible
from leakbench.report.summaries.summary import Check, Gate, Summary

_TAGS = {"failed": "failure", "errored": "error", "skipped": "skipped"}


def as_junit(summaries: Mapping[str, Summary]) -> str:
    root, everything = Element("testsuites", name="leakbench"), []
    for name, summary in summaries.items():
        checks = list(_gated(summary.checks, summary.gate) if summary.gate else summary.checks)
        everything += checks
        suite = SubElement(root, "testsuite", {"name": visible(name), **_totals(checks)})
        _add_stamp(suite, summary)
        for check in checks:
            _add_test(suite, f"leakbench.{summary.folder.kind}.{name}", check)
    root.attrib |= _totals(everything)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _gated(checks: Sequence[Check], gate: Gate) -> Iterator[Check]:
    """The gate decides what fails. A leak that it allows is skipped, since it did not pass."""
    losses, errors = defaultdict(list), defaultdict(list)
    for change in gate.changes:
        if change.kind == "loss":
            losses[change.case].append(change.detail)
        elif change.kind in ("floor", "ceiling"):
            yield Check(f"{change.kind}: {change.case}", "failed", [change.detail])
        elif change.kind in ("errored", "unguarded"):
            errors[change.case].append(change.detail)
    for check in checks:
        why_unchecked = errors.pop(check.name, None)
        if check.name in losses:
            yield Check(check.name, "failed", [*losses.pop(check.name), *check.details])
        elif why_unchecked and check.state != "errored":
            yield Check(check.name, "errored", [*why_unchecked, *check.details])
        elif check.state == "failed":
            yield Check(check.name, "skipped", ["allowed by the gate", *check.details])
        else:
            yield check
    yield from (Check(name, "failed", details) for name, details in losses.items())
    yield from (Check(name, "errored", details) for name, details in errors.items())


def _totals(checks: Sequence[Check]) -> dict[str, str]:
    states = Counter(check.state for check in checks)
    return {
        "tests": str(len(checks)),
        "failures": str(states["failed"]),
        "errors": str(states["errored"]),
        "skipped": str(states["skipped"]),
    }


def _add_stamp(suite: Element, summary: Summary) -> None:
    stamp = summary.folder.scorecard.stamp
    properties = SubElement(suite, "properties")
    for name, value in {
        "target": facts.target_name(stamp.target),
        "self_reported": str(stamp.self_reported).lower(),
        "policy": stamp.policy.name,
        "suite_sha256": stamp.suite_sha256,
        "time": stamp.time,
        "gate": "none" if summary.gate is None else summary.gate.status,
    }.items():
        SubElement(properties, "property", name=name, value=visible(value))


def _add_test(suite: Element, class_name: str, check: Check) -> None:
    test = SubElement(suite, "testcase", classname=visible(class_name), name=visible(check.name))
    if check.state != "passed":
        details = [visible(detail) for detail in check.details] or [check.state]
        more = f", and {len(details) - 2:,} more" if details[2:] else ""
        result = SubElement(test, _TAGS[check.state], message="; ".join(details[:2]) + more)
        result.text = "\n".join(details)
