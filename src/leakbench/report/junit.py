"""Rendering documents as JUnit XML: a suite for each result, and a test for each check."""

from collections import Counter
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from leakbench.report.document import Check, Document
from leakbench.report.text import figure, target_name, visible

_TAGS = {"failed": "failure", "errored": "error", "skipped": "skipped"}


def as_junit(documents: Mapping[str, Document]) -> str:
    root, everything = Element("testsuites", name="leakbench"), []
    for name, document in documents.items():
        checks = list(document.checks())
        everything += checks
        suite = SubElement(root, "testsuite", {"name": visible(name), **_totals(checks)})
        _add_properties(suite, document)
        for check in checks:
            _add_test(suite, f"leakbench.{document.scorecard.kind}.{name}", check)
    root.attrib |= _totals(everything)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _totals(checks: Sequence[Check]) -> dict[str, str]:
    states = Counter(check.state for check in checks)
    return {
        "tests": str(len(checks)),
        "failures": str(states["failed"]),
        "errors": str(states["errored"]),
        "skipped": str(states["skipped"]),
    }


def _add_properties(suite: Element, document: Document) -> None:
    stamp = document.scorecard.stamp
    properties = SubElement(suite, "properties")
    for name, value in {
        "target": target_name(stamp.target),
        **({"scope": document.scope} if document.scope else {}),
        "self_reported": str(stamp.self_reported).lower(),
        "policy": stamp.policy.name,
        "suite_sha256": stamp.suite_sha256,
        "time": stamp.time,
        "gate": (document.gate and document.gate.status) or "none",
        **{each.label: figure(each.value) for each in document.headlines},
        **{name: figure(share) for name, share in document.properties.items()},
    }.items():
        SubElement(properties, "property", name=visible(name), value=visible(value))


def _add_test(suite: Element, class_name: str, check: Check) -> None:
    test = SubElement(suite, "testcase", classname=visible(class_name), name=visible(check.name))
    if check.state != "passed":
        details = [visible(detail) for detail in check.details] or [check.state]
        more = f", and {len(details) - 2:,} more" if details[2:] else ""
        result = SubElement(test, _TAGS[check.state], message="; ".join(details[:2]) + more)
        result.text = "\n".join(details)
