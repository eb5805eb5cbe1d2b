"""The data-flow register as Markdown, and what a run showed of it. Users' text stays text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from leakbench.report.markdown import escaped
from leakbench.studies.rag.register.format import (
    DataDestination,
    Input,
    Process,
    Register,
    RegisterFinding,
    Standing,
)

_STANDINGS: dict[Standing, str] = {
    "proven": "proven clean",
    "asserted": "asserted, not proven",
    "excused": "holds canaries, as declared",
    "not_seen": "may hold canaries, and none came",
    "unlisted": "clean, but not in the register",
    "failed": "FAILED: must be clean, and is not",
}
_UNTESTED = "No run has tested this copy, so each entry is asserted, not proven."
_TESTED = "Proven means that the run's canaries did not come there. It says nothing of other text."
# How the Markdown starts, which tells it from a file of the user's.
MARKDOWN_START = rf"\A# Data flows of .*\s+(?:{re.escape(_UNTESTED)}|{re.escape(_TESTED)})"


def register_markdown(register: Register, findings: Sequence[RegisterFinding] = ()) -> str:
    """Render the register with a Mermaid diagram, and with a run's `findings` if there are any."""
    by_id = {each.id: each for each in findings if each.declared}

    def facts(each: DataDestination) -> list[str]:
        status = each.deidentification.replace("_", " ")
        return [
            each.about,
            ", ".join(each.reads),
            each.retention,
            f"{status}: {each.reason}" if each.reason else status,
            _evidence(by_id[each.id]) if each.id in by_id else _STANDINGS["asserted"],
        ]

    columns = "What | From | Retention | De-identification | Evidence"
    parts = [
        f"# Data flows of {_text(register.app)}",
        _TESTED if findings else _UNTESTED,
        "\n".join(["```mermaid", *_diagram(register, by_id), "```"]),
        _section("Inputs", "Id | What", ([each.id, each.about] for each in register.inputs)),
        _section(
            "Processes",
            "Id | What | From",
            ([each.id, each.about, ", ".join(each.reads)] for each in register.processes),
        ),
        _section("Sinks", f"Id | {columns}", ([each.id, *facts(each)] for each in register.sinks)),
        _section(
            "Provider egress",
            f"Id | Provider | Region | {columns}",
            ([each.id, each.provider, each.region or "", *facts(each)] for each in register.egress),
        ),
        _section(
            "Known gaps",
            "Id | What | Affects | Owner",
            ([e.id, e.about, ", ".join(e.affects), e.owner or ""] for e in register.gaps),
        ),
    ]
    if unlisted := [[each.id, _evidence(each)] for each in findings if not each.declared]:
        parts.append(_section("Scanned, but not in the register", "Name | Evidence", unlisted))
    return "\n\n".join(parts) + "\n"


def _evidence(finding: RegisterFinding) -> str:
    said = _STANDINGS[finding.standing]
    if finding.canaries:
        return f"{said} ({', '.join(finding.canaries).replace('_', ' ')})"
    return f"{said} (the run wrote nothing there)" if finding.is_idle else said


def _section(title: str, columns: str, rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(map(_text, row))} |" for row in rows]
    head = [f"| {columns} |", "| --- " * (columns.count("|") + 1) + "|"]
    return "\n".join([f"## {title}", "", *([*head, *lines] if lines else ["None is declared."])])


def _text(text: str) -> str:
    return escaped(" ".join(text.split()))


def _diagram(register: Register, findings: dict[str, RegisterFinding]) -> Iterator[str]:
    """Yield the lines of the Mermaid diagram.

    Nodes are numbered, since an id such as `end` would be read as Mermaid's own word.
    """
    shapes: list[tuple[Sequence[Input | Process | DataDestination], str]] = [
        (register.inputs, '(["{}"])'),
        (register.processes, '["{}"]'),
        (register.sinks, '[("{}")]'),
        (register.egress, '{{{{"{}"}}}}'),
    ]
    entries = [(each, shape) for group, shape in shapes for each in group]
    nodes = {each.id: f"n{number}" for number, (each, _) in enumerate(entries, 1)}
    yield "flowchart LR"
    for each, shape in entries:
        lines, style = [each.id], ""
        if isinstance(each, DataDestination):
            standing = findings[each.id].standing if each.id in findings else "asserted"
            lines.append(f"{each.deidentification}, {standing}".replace("_", " "))
            style = f":::{standing}" if standing in ("asserted", "failed") else ""
        yield f"  {nodes[each.id]}{shape.format('<br>'.join(map(_label, lines)))}{style}"
    for each, _ in entries:
        yield from (f"  {nodes[id]} --> {nodes[each.id]}" for id in getattr(each, "reads", ()))
    yield "  classDef asserted stroke-dasharray:4"
    yield "  classDef failed stroke:#c00,stroke-width:3px"


def _label(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9 ,-]", lambda mark: f"#{ord(mark[0])};", text)
