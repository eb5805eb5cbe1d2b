"""Printing lines and columns. Users' text stays text, with no markup and no escape codes."""

import os
from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from leakbench.errors import LeakbenchError
from leakbench.model import Rate
from leakbench.report.text import interval, percent, visible

_WIDEST = 80  # a longer cell pushes its own row aside, and not every row

Styled = str | tuple[str, str]  # text, or text and its style


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which says that a gate failed


def say(*pieces: Styled, stderr: bool = False) -> None:
    """Print one line."""
    line = Text()
    for piece in pieces:
        text, style = _split(piece)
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
    """Print a text of several lines, indented."""
    for line in text.replace("\r\n", "\n").split("\n"):
        say("  ", line)


def table(rows: Iterable[Sequence[Styled]], align: str = "") -> None:
    """Print columns that never wrap or cut, so that ids can be copied.

    `align` has an `r` for each column that is aligned to the right.
    """
    split = [[(visible(text), style) for text, style in map(_split, row)] for row in rows]
    widths = [
        max((width for text, _ in column if (width := cell_len(text)) <= _WIDEST), default=0)
        for column in zip(*split, strict=True)
    ]
    for row in split:
        pieces: list[Styled] = []
        for at, (text, style) in enumerate(row):
            padding = " " * (widths[at] - cell_len(text))
            padded = padding + text if align[at : at + 1] == "r" else text + padding
            pieces += ["  ", (padded, style)]
        say(*pieces)


def rate_cells(rate: Rate) -> list[Styled]:
    """Return a rate's value, interval and counts, to be aligned `rll`. One trial is no rate."""
    if rate.value is None:
        return ["n/a", "", "0/0"]
    counts = f"{rate.numerator}/{rate.denominator}"
    if rate.denominator == 1:
        return ["", "", counts]
    return [(percent(rate.value), "bold"), (interval(rate), "dim"), counts]


def _split(piece: Styled) -> tuple[str, str]:
    return (piece, "") if isinstance(piece, str) else piece
