"""Rates as bars from 0 to 100%, each with its interval and its value in figures."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from leakbench.model import Rate
from leakbench.report.charts.canvas import (
    LINE,
    NARROWEST,
    colour,
    draw,
    empty_chart,
    short_names,
    width,
    wrap,
)

_BOLD = 1.12  # how much wider bold text is
_NAMES_END, _GROUPED_BARS_END = 30, 82  # percent of the width


class Bar(NamedTuple):
    label: str
    rate: Rate


def bar_chart(title: str, bars: Sequence[Bar], notes: Sequence[str] = ()) -> str:
    """Draw a bar for each rate. Labels stand above their bars, where they have the whole width."""
    if not bars:
        return empty_chart(title, notes)
    rows, y = [], 0
    for bar in bars:
        counts = f"{bar.rate.numerator:,}/{bar.rate.denominator:,}"
        lines = wrap(bar.label, NARROWEST)
        if width(f"{lines[-1]}  {counts}") + 56 > NARROWEST:
            lines.append("")
        rows.append({"bar": bar, "lines": lines, "counts": counts, "y": y})
        y += LINE * len(lines) + 19
    return draw("bars", title, y, notes, rows=rows, colour=colour(0))


def grouped_bar_chart(
    title: str,
    series: Sequence[str],
    groups: Mapping[str, Sequence[Rate]],
    notes: Sequence[str] = (),
) -> str:
    """Draw groups of bars.

    Each group has one rate for each of the series. Every bar is named, so colour only helps.
    """
    if not groups or not series:
        return empty_chart(title, notes)
    names = short_names(series, NARROWEST * _NAMES_END / 100 - 6)
    key, y = [], 0
    for at, (name, full_name) in enumerate(zip(names, series, strict=True)):
        if name != full_name:
            lines = wrap(f"{name}: {full_name}", NARROWEST - 16, most=3)
            key.append({"lines": lines, "y": y, "colour": colour(at), "name": full_name})
            y += LINE * len(lines)
    y += 8 if key else 0
    rows = []
    for label, rates in groups.items():
        lines = wrap(label, NARROWEST / _BOLD)
        bars = [
            {"name": name, "bar": Bar(f"{label}, {full_name}", rate), "colour": colour(at)}
            for at, (name, full_name, rate) in enumerate(zip(names, series, rates, strict=True))
        ]
        rows.append({"label": label, "lines": lines, "bars": bars, "y": y})
        y += LINE * (len(lines) + len(bars)) + 10
    start = 100 * (max(map(width, names)) + 6) / NARROWEST
    return draw(
        "grouped_bars", title, y, notes, key=key, rows=rows, start=start, end=_GROUPED_BARS_END
    )
