import re
from xml.etree import ElementTree

import msgspec
import pytest
from msgspec.structs import replace

from benchmarks import figures as docs
from benchmarks.results.measuring import SCORECARDS
from leakbench.model import Rate, Scorecard
from leakbench.report.charts import Bar, Point, as_file, bar_chart, grouped_bar_chart, scatter_chart
from leakbench.studies.run import figures

SVG = "{http://www.w3.org/2000/svg}"
ODD = [
    "</text><script>alert(1)</script>",
    "\"'& \x1b[31m\x00\ufffe\u202e",
    "患者氏名" * 40,
    "W" * 90 + "1",
    "W" * 90 + "2",
    "رقم الهوية الوطنية 12",
    "ЩЖЮ_НОМЕР_ПАСПОРТА_ГРАЖДАНИНА_СТРАНЫ",
    "e" + "\u0301" * 5000,
]
NOTHING = Rate(None, 0, 1, 0, 0)


def rate(value):
    return Rate(value, max(value - 0.05, 0), min(value + 0.05, 1), round(1e6 * value), 10**6)


def card(name):
    return msgspec.json.decode((SCORECARDS / f"{name}.json").read_bytes(), type=Scorecard)


def texts(svg):
    return [each.text for each in ElementTree.fromstring(svg).iter(f"{SVG}text")]


def odd_charts(labels=ODD):
    crowd = [Point(label, rate(at % 2 / 100), rate(1)) for at, label in enumerate(labels)]
    return [
        bar_chart(labels[0], [Bar(label, rate(1)) for label in labels], labels),
        grouped_bar_chart(labels[1], labels, {label: [rate(1)] * len(labels) for label in labels}),
        scatter_chart("title", "x", "y", [*crowd, Point("no cost", NOTHING, rate(1))]),
        scatter_chart("title", "x", "y", [Point(f"run {n}", rate(1), rate(0)) for n in range(5)]),
    ]


def test_labels_stay_text_and_a_page_needs_no_style_or_id():
    for chart in odd_charts():
        elements = list(ElementTree.fromstring(chart).iter())
        shapes = {"svg", "g", "title", "text", "rect", "line", "circle"}
        assert {each.tag.removeprefix(SVG) for each in elements} <= shapes
        assert not any({"id", "style"} & each.attrib.keys() for each in elements)
        assert not re.search("[\x00\x1b\u202e]", chart)
        assert ElementTree.fromstring(as_file(chart)).find(f"{SVG}title").text
    assert ODD[0] in texts(odd_charts()[0])


def test_long_labels_keep_the_ends_that_tell_them_apart():
    shown = texts(bar_chart("title", [Bar(label, rate(1)) for label in ODD[3:5]]))
    assert [line[-1] for line in shown if "…" in line] == ["1", "2"]


def test_a_bar_is_as_long_as_its_rate_and_its_line_as_its_interval():
    chart = ElementTree.fromstring(bar_chart("title", [Bar("a", Rate(0.25, 0.1, 0.5, 1, 4))]))
    assert [each.get("width") for each in chart.iter(f"{SVG}rect")] == ["100%", "25%"]
    line = next(chart.iter(f"{SVG}line"))
    assert (line.get("x1"), line.get("x2")) == ("10%", "50%")


def test_a_point_stands_at_its_ticks():
    svg = scatter_chart("title", "x", "y", [Point("a", rate(0.1), rate(0.5))])
    chart = ElementTree.fromstring(svg)
    ticks = {each.text: each for each in chart.iter(f"{SVG}text")}
    point = next(chart.iter(f"{SVG}circle"))
    assert point.get("cx") == ticks["10%"].get("x")
    assert float(point.get("cy")) == pytest.approx(float(ticks["50%"].get("y")), abs=5)


def test_points_in_one_place_each_get_a_label():
    assert all(texts(odd_charts()[3]).count(f"run {n}") == 2 for n in range(5))


def test_no_data_is_said_and_never_drawn_as_zero():
    assert "n/a" in texts(bar_chart("title", [Bar("a", NOTHING)]))
    for chart in (
        bar_chart("title", []),
        figures.layers("one layer", card("tab-patterns")),
        scatter_chart("title", "x", "y", [Point("a", NOTHING, rate(1))]),
    ):
        assert "There is nothing to draw." in texts(chart)


def test_of_many_types_the_weakest_are_shown_and_the_rest_counted():
    run = card("hipaa-presidio")
    one = run.by_type["NAME"]
    run.by_type = {f"T{n}": replace(one, recall=rate(n / 100)) for n in reversed(range(100))}
    shown = texts(figures.recall_by_category("many", run))
    assert [text for text in shown if re.fullmatch(r"T\d+", text)] == [f"T{n}" for n in range(40)]
    assert "The weakest 40 of 100." in shown


def test_a_figure_carries_its_runs_caveats():
    runs = {"a": card("hipaa-presidio"), "b": card("tab-patterns")}
    runs["b"].stamp.self_reported = True
    runs["b"].counts.keep = 0
    shown = " ".join(texts(figures.recall_against_cost(runs)))
    for caveat in "b (self-reported)", "cases differ", "Text lost is an upper bound":
        assert caveat in shown
    shared = set(texts(figures.shared_categories(runs)))
    assert shared & runs["a"].by_type.keys() == runs["a"].by_type.keys() & runs["b"].by_type.keys()


def test_the_docs_figures_are_current():
    stored = {path: path.read_bytes() for path in (docs.DOCS / "figures").glob("*.svg")}
    assert stored == docs.draw(), "run: python -m benchmarks.figures"
