"""The pages in Chromium."""

from itertools import combinations

import pytest
from msgspec.structs import replace

from benchmarks import figures as docs
from leakbench.report.charts import as_file
from leakbench.studies.run import figures
from tests.marked import marked
from tests.report.html.support import HOSTILE, scored
from tests.report.test_charts import ODD, card, odd_charts

pytestmark = pytest.mark.slow

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 720}
OPEN_ALL = "document.querySelectorAll('details').forEach(each => each.open = true)"
# The lowest contrast of any text with what is behind it, as WCAG measures it.
CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
    .map((c) => c / 255).map((c) => c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4)
    .reduce((sum, c, at) => sum + c * [0.2126, 0.7152, 0.0722][at], 0.05);
  const behind = (each) => getComputedStyle(each).backgroundColor === "rgba(0, 0, 0, 0)"
    ? behind(each.parentElement) : getComputedStyle(each).backgroundColor;
  return Math.min(...[...document.body.querySelectorAll("*")].map((each) => {
    const ratio = light(getComputedStyle(each).color) / light(behind(each));
    return Math.max(ratio, 1 / ratio);
  }));
}"""


@pytest.fixture
def visit(browser):
    """Open a page. It may ask for nothing but itself, and must log no error or CSP violation."""
    pages = []

    def open_page(path, **options):
        page = browser.new_page(**{"viewport": DESKTOP} | options)
        page.url_wanted, page.requested, page.problems = path.resolve().as_uri(), [], []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("console", lambda message: page.problems.append(message.text))
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.goto(page.url_wanted)
        pages.append(page)
        return page

    yield open_page
    for page in pages:
        page.close()
        assert (page.requested, page.problems) == ([page.url_wanted], [])


def listed(page):
    return page.locator("details:visible > summary > code").all_text_contents()


def test_every_kind_fits_a_phone_in_light_and_dark(visit, any_folder):
    page = visit(any_folder / "private/report.html", viewport=PHONE)
    page.evaluate(OPEN_ALL)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    papers = set()
    for scheme in "light", "dark":
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(CONTRAST) >= 4.5
        papers.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert len(papers) == 2


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP])
def test_the_first_screen_holds_the_result(visit, viewport):
    out = scored([(marked("⟦Ada Quill⟧ takes ⟦keep:5 mg⟧."), "Ada [NAME] takes 5 mg.")])
    page = visit(out / "report.html", viewport=viewport)
    assert page.locator(".tile h2").all_text_contents() == [
        "Recall",
        "Cost: over-redaction",
        "Gate",
    ]
    box = page.locator(".weakest").bounding_box()
    assert box["y"] + box["height"] < viewport["height"]


def test_the_policy_refuses_other_scripts_and_styles(visit, folder):
    page = visit(folder("run") / "private/report.html")
    page.evaluate(OPEN_ALL)
    assert page.text_content("h1") == HOSTILE
    assert page.problems == []
    page.evaluate("""() => {
      for (const [tag, text] of [["script", "window.hit = 1"], ["style", "h1 {display: none}"]])
        document.body.append(Object.assign(document.createElement(tag), {textContent: text}));
    }""")
    assert page.evaluate("window.hit") is None and page.is_visible("h1")
    assert ["Content Security Policy" in each for each in page.problems] == [True, True]
    page.problems.clear()


def test_highlights_count_code_points(visit, folder):
    case = visit(folder("run") / "private/report.html").locator("details").first
    assert case.locator(".text").first.text_content().startswith("😀𝒳")
    assert case.locator("mark.leak").all_text_contents() == ["Imogen Thale"] * 2
    assert case.locator("mark.remnant").all_text_contents() == ["Zoë"] * 2


def test_filters_and_search(visit, folder):
    page = visit(folder("run") / "private/report.html")
    page.get_by_label("Outcome").select_option(label="partial (2)")
    assert listed(page) == ["one", "two"]
    page.get_by_label("Type not removed").select_option(label="CARD (1)")
    assert listed(page) == ["two"]
    assert page.get_by_role("status").text_content() == "Matching: 1 of the 6 on this page."
    for name in "Outcome", "Type not removed":
        page.get_by_label(name).select_option(label="All")
    for query, found in {
        "ZOE  farrow": ["one"],
        "<img src": [HOSTILE],
        ".*": [],
        "input": [],
    }.items():
        page.get_by_label("Search").fill(query)
        assert listed(page) == found


def test_the_keyboard_reaches_a_case(visit, folder):
    page = visit(folder("run") / "private/report.html")
    while page.evaluate("document.activeElement.hash") != "#cases":
        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement.tagName") == "A"
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.type("crohn")
    for _ in range(page.locator("select").count() + 2):
        page.keyboard.press("Tab")
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"
    page.keyboard.press("Enter")
    assert page.locator("mark.needless:visible").all_text_contents() == ["Crohn", "[NAME]"]


def test_it_is_whole_without_scripts(visit, folder):
    page = visit(folder("run") / "private/report.html", java_script_enabled=False)
    assert len(listed(page)) == 6 and page.locator("mark.leak").first.is_visible()
    assert not page.is_visible("#filters")


def test_marks_and_badges_differ_without_colour(visit, folder):
    page = visit(folder("run") / "private/report.html")
    shapes = page.locator(".legend span").evaluate_all(
        "all => all.map(getComputedStyle).map(s => [s.borderStyle, s.textDecorationLine, "
        "s.textDecorationStyle].join())"
    )
    assert len(set(shapes)) == len(shapes) == 7
    signs = page.locator("summary .badge").evaluate_all(
        "all => all.map(each => [each.textContent, getComputedStyle(each, '::before').content])"
    )
    assert len(set(dict(signs).values())) == len(dict(signs)) == 5


def test_print_is_on_white_and_says_when_cases_are_filtered(visit, folder):
    page = visit(folder("run") / "private/report.html", color_scheme="dark")
    page.get_by_label("Search").fill("crohn")
    page.emulate_media(media="print")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    assert not page.is_visible("nav") and not page.is_visible("input")
    assert page.get_by_role("status").is_visible() and page.is_visible(".audience.private")


def test_a_hundred_thousand_cases_and_an_enormous_one(visit):
    small = marked("Ask ⟦Ada Quill⟧ now.")
    pairs = [
        (replace(small, id=f"c{n}"), small.text if n % 3 else "Ask [NAME] now.")
        for n in range(99_999)
    ]
    filler = "Nothing of note was seen today. " * 70_000
    large = marked("⟦Bram Holt⟧ met ⟦Ivo Lanyon⟧. ", "large")
    for label in large.identifiers:
        label.start, label.end = label.start + len(filler), label.end + len(filler)
    large.text = filler + large.text + filler
    out = scored([*pairs, (large, large.text)])

    for name, shown in ("report.html", 50), ("private/report.html", 500):
        assert (out / name).stat().st_size < 1_000_000
        page = visit(out / name)
        assert f"Showing the worst {shown} of 100,000 cases" in page.text_content("#cases .lead")
        assert page.locator("*").count() < 25_000
    page.get_by_label("Search").fill("lanyon")
    assert listed(page) == ["large"]
    assert page.locator("mark.leak:visible").all_text_contents() == ["Bram Holt", "Ivo Lanyon"] * 2


def test_no_text_of_a_chart_is_cut_or_covered_and_its_file_follows_dark_mode(browser, tmp_path):
    runs = {engine: card(f"hipaa-{engine}") for engine in docs.ENGINES}
    charts = [
        *odd_charts(ODD[:-1]),
        figures.recall_against_cost(runs),
        figures.shared_categories(runs, "hipaa"),
        figures.recall_by_category("presidio", card("glba-presidio"), "glba"),
        figures.layers("stack", card("stack")),
    ]
    (tmp_path / "figure.svg").write_text(as_file(charts[-1]), encoding="utf-8")
    policy = """<meta http-equiv="Content-Security-Policy" content="default-src 'none'">"""
    measure = """() => [...document.querySelectorAll('.chart')].map(chart =>
        [chart, ...chart.querySelectorAll('text')].map(each =>
            ({...each.getBoundingClientRect().toJSON(), text: each.textContent})))"""
    page = browser.new_page()
    complaints = []
    page.on("console", lambda message: complaints.append(message.text))
    page.set_content(policy + "".join(charts))
    for width in 316, 430, 900:
        page.set_viewport_size({"width": width, "height": 800})
        for frame, *boxes in page.evaluate(measure):
            for box in boxes:
                assert frame["left"] - 1 <= box["left"] <= box["right"] <= frame["right"] + 1
                assert frame["top"] - 1 <= box["top"] <= box["bottom"] <= frame["bottom"] + 1
            for a, b in combinations(boxes, 2):
                across = min(a["right"], b["right"]) - max(a["left"], b["left"])
                down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
                assert across <= 0 or down <= 3, (width, a["text"], b["text"])
    assert complaints == []
    page.goto((tmp_path / "figure.svg").as_uri())
    fills = "['rect', '.chart text'].map(s => getComputedStyle(document.querySelector(s)).fill)"
    assert page.evaluate(fills) == ["rgb(255, 255, 255)", "rgb(31, 35, 40)"]
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(fills) == ["rgb(13, 17, 23)", "rgb(230, 237, 243)"]
