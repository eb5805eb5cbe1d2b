"""One rate against another: points with their intervals, or a curve."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

from leakbench.model import Rate
from leakbench.report.charts.canvas import (
    LINE,
    NARROWEST,
    colour,
    draw,
    empty_chart,
    share,
    short_names,
    width,
    wrap,
)

_LEFT, _RIGHT = 14, 94  # percent of the width
_TOP, _BOTTOM = 34, 274
_WIDTHS = range(NARROWEST, 1000, 60)  # a label must stand clear at each of them
_STEPS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25)
_RADIUS = 5
_RISES = (-13, 13, -27, 27, -41, 41, -55, 55, -69, 69)  # of a label from its point


class Point(NamedTuple):
    label: str
    x: Rate
    y: Rate


class _Box(NamedTuple):
    """A rectangle that a mark or a label takes up.

    Its sides are each a place in percent across, and an offset from there in pixels.
    """

    left: tuple[float, float]
    right: tuple[float, float]
    top: float
    bottom: float

    def sides(self, chart_width: int) -> tuple[float, float]:
        left, right = (across * chart_width / 100 + dx for across, dx in (self.left, self.right))
        return left, right

    def meets(self, other: "_Box") -> bool:
        if self.top >= other.bottom or other.top >= self.bottom:
            return False
        sides = ((self.sides(each), other.sides(each)) for each in _WIDTHS)
        return any(a[0] < b[1] and b[0] < a[1] for a, b in sides)

    def is_in_plot(self) -> bool:
        left, right = self.sides(NARROWEST)
        fits_across = left >= _LEFT * NARROWEST / 100 and right <= NARROWEST
        return fits_across and self.top >= _TOP - LINE and self.bottom <= _BOTTOM


def scatter_chart(
    title: str,
    x_name: str,
    y_name: str,
    points: Sequence[Point],
    notes: Sequence[str] = (),
    curve: Sequence[Point] = (),
) -> str:
    """Draw points with their intervals.

    `points` are labelled, and listed with their values. `curve` is joined in its order. On a curve
    the points get no intervals, which would hide it.
    """
    line = [point for point in curve if _is_measured(point)]
    names = short_names([point.label for point in points], 100)
    drawn = [(at, point) for at, point in enumerate(points) if _is_measured(point)]
    if not drawn and not line:
        return empty_chart(title, notes)
    widest = max([point.x.value or 0 for point in line] or [point.x.high for _, point in drawn])
    step = next(step for step in _STEPS if 4 * step >= widest or step == _STEPS[-1])

    def across(value: float | None) -> float:
        return _LEFT + (_RIGHT - _LEFT) * (value or 0) / (4 * step)

    def down(value: float | None) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * (value or 0)

    places = [(names[at], across(point.x.value), down(point.y.value)) for at, point in drawn]
    strokes = [
        _Box(
            (across(a.x.value), -2),
            (across(b.x.value), 2),
            *_span(down(a.y.value), down(b.y.value)),
        )
        for a, b in (sorted(pair, key=lambda point: point.x.value or 0) for pair in pairwise(line))
    ]
    for _, (_, x, y) in () if line else drawn:
        strokes += [
            _Box((across(x.low), 0), (across(x.high), 0), *_span(down(y.value), down(y.value))),
            _Box((across(x.value), -1), (across(x.value), 1), down(y.high), down(y.low)),
        ]
    key, top = [], _BOTTOM + 2 * LINE + 12
    for at, (name, point) in enumerate(zip(names, points, strict=True)):
        label = point.label if name == point.label else f"{name}: {point.label}"
        values = f"{share(point.y)} at {share(point.x)}"
        lines = wrap(label, NARROWEST - 16, most=3)
        if width(f"{lines[-1]}  {values}") > NARROWEST - 16:
            lines.append("")
        key.append(
            {"lines": lines, "values": values, "y": top, "colour": colour(at), "name": label}
        )
        top += LINE * len(lines)
    return draw(
        "scatter",
        title,
        top + 6,
        notes,
        x_name=x_name,
        y_name=y_name,
        x_ticks=[step * tick for tick in range(5)],
        across=across,
        down=down,
        radius=_RADIUS,
        curve=line,
        points=[(point, colour(at)) for at, point in drawn],
        labels=list(_labels(places, strokes)),
        key=key,
    )


def _is_measured(point: Point) -> bool:
    return point.x.value is not None and point.y.value is not None


def _span(one: float, other: float) -> tuple[float, float]:
    return min(one, other) - 1, max(one, other) + 1


def _labels(
    places: Sequence[tuple[str, float, float]], strokes: list[_Box]
) -> Iterator[dict[str, object]]:
    """Place the points' labels.

    Each goes in the nearest free spot, and over a line only if it must. In a crowd with no free
    spot, the key still has the values.
    """
    taken = [_Box((x, -_RADIUS), (x, _RADIUS), y - _RADIUS, y + _RADIUS) for _, x, y in places]
    for name, x, y in places:
        for avoided, dy, dx in product((taken + strokes, taken), _RISES, (12, -12)):
            left = dx if dx > 0 else dx - width(name)
            box = _Box((x, left), (x, left + width(name)), y + dy - 7, y + dy + 7)
            if box.is_in_plot() and not any(map(box.meets, avoided)):
                taken.append(box)
                yield {"name": name, "x": x, "y": y, "dx": dx, "dy": dy}
                break
