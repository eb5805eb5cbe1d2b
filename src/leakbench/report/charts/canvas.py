"""What all charts share: the frame, the caption and the colours."""

import re
from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from leakbench.model import Rate
from leakbench.report.charts.text import FONT_SIZE, LINE, wrap
from leakbench.report.text import percent, visible

NARROWEST = 300  # pixels: a phone, less the page's margins
FILE_WIDTH = 640
# Each has a contrast of 3 to 1 on white and on near-black. None carries meaning alone.
_COLOURS = ("#4a8fd9", "#d1741f", "#2f9e77", "#b76fc4", "#d9626b", "#8a8f98")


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


def template(name: str) -> Template:
    return _environment().get_template(f"{name}.svg.j2")


def draw(name: str, title: str, bottom: float, notes: Sequence[str], **marks: Any) -> str:
    """Render a chart's template as SVG.

    `bottom` is where the marks end and the notes begin.
    """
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
