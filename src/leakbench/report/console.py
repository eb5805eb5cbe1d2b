"""Printing to the terminal. Users' text stays text: no markup and no escape codes."""

import os
import unicodedata
from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from leakbench.errors import LeakbenchError
from leakbench.model import Rate

VERDICT_STYLES = {"removed": "green", "partial": "yellow", "leaked": "red", "errored": "magenta"}
_WIDEST = 80  # a longer cell pushes its own row aside, and not every row

Cell = str | tuple[str, str]  # text, or text and its style


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which says that a gate failed


def visible(text: str) -> str:
    """One line, with control and invisible characters written as escapes."""
    if text.isprintable():
        return text
    return "".join(
        character
        if character == " " or unicodedata.category(character)[0] not in "CZ"
        else character.encode("unicode_escape").decode()
        for character in text
    )


def say(*cells: Cell, stderr: bool = False) -> None:
    line = Text()
    for cell in cells:
        text, style = _split(cell)
        line.append(visible(text), style)
    line.rstrip()
    console = _Console(stderr=stderr, soft_wrap=True)
    try:
        console.print(line)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), console.file.fileno())
        # After `| head` the command goes on unheard, so that its gate still sets the exit code.
        if not stderr and not isinstance(error, BrokenPipeError):
            raise LeakbenchError(f"Cannot write to standard output: {error.strerror}.") from None


def heading(text: str) -> None:
    say()
    say((text, "bold"))


def block(text: str) -> None:
    for line in text.replace("\r\n", "\n").split("\n"):
        say("  ", line)


def table(rows: Iterable[Sequence[Cell]], align: str = "") -> None:
    """Columns that never wrap or cut, so that ids can be copied. `align` has an `r` for numbers."""
    split = [[(visible(text), style) for text, style in map(_split, row)] for row in rows]
    widths = [
        max((width for text, _ in column if (width := cell_len(text)) <= _WIDEST), default=0)
        for column in zip(*split, strict=True)
    ]
    for row in split:
        cells: list[Cell] = []
        for at, (text, style) in enumerate(row):
            padding = " " * (widths[at] - cell_len(text))
            cells += [
                "  ",
                (padding + text if align[at : at + 1] == "r" else text + padding, style),
            ]
        say(*cells)


def percent(share: float) -> str:
    """Never rounded to 0% or 100%, which would hide a leak."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def rate_cells(rate: Rate) -> list[Cell]:
    """The value, the interval and the counts; align them `rll`."""
    if rate.value is None:
        return ["n/a", "", "0/0"]
    interval = f"({percent(rate.low)} to {percent(rate.high)})"
    return [
        (percent(rate.value), "bold"),
        (interval, "dim"),
        f"{rate.numerator}/{rate.denominator}",
    ]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: str, width: int = 60) -> str:
    return f'"{text}"' if len(text) <= width else f'"{text[:width]}..."'


def _split(cell: Cell) -> tuple[str, str]:
    return (cell, "") if isinstance(cell, str) else cell
