"""Write the reference of commands from their own help: python -m scripts.commands"""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer.main

from leakbench.cli import app
from leakbench.cli.help import JOBS

PAGE = Path(__file__).parents[1] / "docs" / "reference" / "commands.md"
_SHARED_BY = 2  # commands, for an option to be described once
_OPENING = """\
# Commands

`make docs` writes this page from `leakbench --help`.

| Exit code | Meaning |
| --- | --- |
| 0 | Done. For a gate or a check, it looked and found nothing |
| 1 | A gate, a check or a verification failed |
| 2 | Bad input or usage |
| 3 | Nothing failed, but something errored or could not be checked. This is no pass |
| 130, 143 | Stopped by Ctrl-C or SIGTERM |
"""
Row = tuple[str, str]


def render() -> str:
    root: Any = typer.main.get_command(app)
    jobs = {
        job: [each for name in names for each in _leaves(name, root.commands[name])]
        for job, names in JOBS.items()
    }
    uses = Counter(row for each in jobs.values() for _, one in each for row in _options(one))
    commonest = {_flag(row): row for row, _ in reversed(uses.most_common())}
    shared = sorted(row for row in commonest.values() if uses[row] >= _SHARED_BY)
    blocks = [_OPENING.strip()]
    for job, commands in jobs.items():
        blocks.append(f"## {job}")
        for name, command in commands:
            blocks += _described(name, command, shared)
    return "\n\n".join([*blocks, "## Shared options", _listed(shared)]) + "\n"


def _leaves(name: str, command: Any) -> Iterator[tuple[str, Any]]:
    for inner, each in getattr(command, "commands", {}).items():
        yield from _leaves(f"{name} {inner}", each)
    if not hasattr(command, "commands"):
        yield name, command


def _described(name: str, command: Any, shared: list[Row]) -> Iterator[str]:
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    usage = " ".join([name, *(each.metavar or each.name.upper() for each in arguments)])
    yield f"### `{usage}`"
    yield " ".join(command.help.split())
    options = list(_options(command))
    rows = [(each.metavar or each.name.upper(), each.help) for each in arguments if each.help]
    if rows := rows + [row for row in options if row not in shared]:
        yield _listed(rows)
    if flags := [f"`{_flag(row)}`" for row in options if row in shared]:
        yield f"[Shared](#shared-options): {', '.join(flags)}."


def _options(command: Any) -> Iterator[Row]:
    for each in command.params:
        if each.param_type_name == "option" and not each.hidden:
            has_default = each.default not in (None, "") and not each.is_flag
            default = f" [default: {each.default}]" * has_default
            yield " ".join(filter(None, [each.opts[0], each.metavar])), (each.help or "") + default


def _flag(row: Row) -> str:
    return row[0].split()[0]


def _listed(rows: Iterable[Row]) -> str:
    return "\n".join(f"- `{name}`: {meaning}" for name, meaning in rows)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
