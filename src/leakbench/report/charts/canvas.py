"""What all charts share: fitting text, the frame, the caption and the colours."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from leakbench.model import Rate
from leakbench.report.text import percent, visible

FONT_SIZE = 12
LINE = 16
_LONGEST = 300  # characters that are measured; no label shows more
NARROWEST = 300  # pixels: a phone, less the page's margins
FILE_WIDTH = 640
# Each has a contrast of 3 to 1 on white and on near-black. None carries meaning alone.
_COLOURS = ("#4a8fd9", "#d1741f", "#2f9e77", "#b76fc4", "#d9626b", "#8a8f98")


def _ems(character: str) -> float:
    if unicodedata.category(character) in ("Mn", "Me"):
        return 0
    if unicodedata.east_asian_width(character) in "WF":
        return 1.25 if unicodedata.category(character) == "So" else 1.05
    if character in "MWmw%@…—" or (character.isupper() and not character.isascii()):
        return 1
    if character in " .,:;'|!()/-Iijlrtf":
        return 0.38
    return 0.64 if character.isascii() and not character.isupper() else 0.74


def width(text: str) -> float:
    """Estimate a width in pixels. The reader's font is unknown, so it errs on the wide side."""
    return FONT_SIZE * sum(map(_ems, text))


def _fitting(text: str, room: float) -> int:
    """Return how many of the first characters fit."""
    return sum(FONT_SIZE * ems <= room for ems in accumulate(map(_ems, text[:_LONGEST])))


def wrap(text: str, room: float, most: int = 2) -> list[str]:
    """Break a text into lines. A long one loses its middle, since names often differ at the end."""
    rest = visible(text).strip()
    lines: list[str] = []
    while (cut := _fitting(rest, room)) < len(rest) and len(lines) < most - 1:
        last_break = max(rest.rfind(mark, 0, cut) for mark in " _/") + 1
        cut = last_break if last_break > cut // 2 else cut
        lines.append(rest[:cut].rstrip())
        rest = rest[cut:].lstrip()
    if _fitting(rest, room) < len(rest):
        half = (room - width("…")) / 2
        rest = f"{rest[: _fitting(rest, half)]}…{rest[len(rest) - _fitting(rest[::-1], half) :]}"
    return [*lines, rest]


def short_names(names: Sequence[str], room: float) -> list[str]:
    """Return the names if all fit and differ, or else numbers, which then need a key."""
    shown = [visible(name).strip() for name in names]
    if len(set(shown)) == len(shown) and all(_fitting(name, room) == len(name) for name in shown):
        return shown
    return [str(number) for number in range(1, len(names) + 1)]


def colour(series: int) -> str:
    return _COLOURS[series % len(_COLOURS)]


def share(rate: Rate) -> str:
    return "n/a" if rate.value is None else percent(rate.value)


def in_words(rate: Rate) -> str:
    if rate.value is None:
        return "not measured"
    return (
        f"{percent(rate.value)} ({percent(rate.low)} to {percent(rate.high)}), "
        f"{rate.numerator:,} of {rate.denominator:,}"
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: f"{round(value, 2) + 0:g}" if isinstance(value, float) else value,
    )
    environment.filters |= {"visible": visible, "share": share, "in_words": in_words}
    environment.globals |= {"FONT_SIZE": FONT_SIZE, "LINE": LINE}
    return environment


@cache
def template(name: str) -> Template:
    return _environment().get_template(f"{name}.svg.j2")


def draw(name: str, title: str, bottom: float, notes: Sequence[str], **marks: Any) -> str:
    """Render a chart's template as SVG. `bottom` is where the marks end and the notes begin."""
    lines = [line for note in notes for line in wrap(note, NARROWEST, most=6)]
    height = round(bottom + LINE * len(lines) + 8)
    return template(name).render(title=title, bottom=bottom, notes=lines, height=height, **marks)


def empty_chart(title: str, notes: Sequence[str]) -> str:
    return draw("chart", title, 0, ["There is nothing to draw.", *notes])


def as_file(chart: str) -> str:
    """Return the chart with its title, margins and a background that follows dark mode."""
    head = re.match(r'<svg [^>]*height="(\d+)" aria-label="([^"]*)"', chart)
    assert head, "only charts are framed"
    frame = template("file")
    return frame.render(chart=chart, width=FILE_WIDTH, height=int(head[1]), title=head[2]) + "\n"


def meter(rate: Rate) -> str:
    """Draw one bar with its interval, to stand beside its figures in a table's cell."""
    return vars(template("meter").module)["meter"](rate, colour(0))  # type: ignore[no-any-return]
