"""The review page in Chromium."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.report.html.test_browser import CONTRAST, DESKTOP, PHONE
from tests.studies.audit.review.support import audit, command, labels, serving

pytestmark = pytest.mark.slow

RIGHT, LEFT = "ArrowRight", "ArrowLeft"
MORE = "Shift+ArrowRight"
PLAIN = "Then Eve ⟦Marsh met Ada Quill in Leeds with Tom⟧ Reed today."


@pytest.fixture
def visit(browser):
    """Open an address, or serve a folder and open that. The page may ask no other server."""
    pages = []

    def open_page(place, viewport=DESKTOP):
        url = place if isinstance(place, str) else servers.enter_context(serving(place)).url
        page = browser.new_page(viewport=viewport)
        page.problems, origin = [], url.partition("?")[0]
        page.on("request", lambda it: it.url.startswith(origin) or page.problems.append(it.url))
        page.on("console", lambda it: "Failed to load" in it.text or page.problems.append(it.text))
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.goto(url)
        pages.append(page)
        return press(page)

    with ExitStack() as servers:
        yield open_page
        for page in pages:
            page.close()
            assert page.problems == []


def press(page, *keys):
    """Type without a pause, and then wait until the page has caught up."""
    for key in keys:
        page.keyboard.press(key)
    page.wait_for_selector("body[aria-busy=false]")
    return page


def word(page, text):
    return page.locator("#text").get_by_text(text, exact=True)


def marked(page):
    return "".join(page.locator("#text .marked").all_text_contents())


@pytest.mark.parametrize(
    ("text", "keys", "value"),
    [
        ("😀😀 ⟦𝒳 👩‍👩‍👧 Ada 😀⟧", [RIGHT] * 3, "Ada"),
        ("⟦𠮷田 came⟧", [RIGHT, "x"], "𠮷"),
        ("e\u0301 ⟦Zoe\u0308 Rene\u0301e came⟧", [RIGHT, MORE], "Zoe\u0308 Rene\u0301e"),
        ("⟦Zoe\u0308s⟧", [RIGHT, "x", MORE, MORE], "Zoe\u0308"),
        ("قال ⟦إن ليلى حداد وصلت⟧ أمس", [LEFT, LEFT, "Shift+ArrowLeft"], "ليلى حداد"),
        ("⟦We wrote to דנה לוי on Monday⟧", [RIGHT] * 4 + [MORE], "דנה לוי"),
        ("a\r\n⟦b\r\n\r\nAda\r\nQuill\rc⟧", [RIGHT, "ArrowDown", MORE], "Ada\r\nQuill"),
        ("昨日⟦は山田太郎が来た⟧。", ["x", RIGHT, RIGHT, MORE, MORE, MORE], "山田太郎"),
        ("私は東⟦京都に住む⟧", ["x", "Home", MORE], "京都"),
        ("⟦\0\u202e\ufeff Ada⟧", [RIGHT], "Ada"),
        ("⟦Ada's dog⟧", [RIGHT], "Ada"),
        ("⟦<ada.q+x@mail.example.org>, hi⟧", [RIGHT], "ada.q+x@mail.example.org"),
        ("⟦(555) 010-0142.⟧", [RIGHT, MORE], "(555) 010-0142"),
        ("⟦on +44 7700 900123⟧", [RIGHT, RIGHT, MORE, MORE], "+44 7700 900123"),
        ("⟦($1,200.50 or 10%)⟧", [RIGHT, MORE, MORE], "$1,200.50 or 10%"),
        ("⟦MRN:48213 seen⟧", [RIGHT, RIGHT], "48213"),
        ("⟦with Tom⟧ Reed today", ["End", MORE], "Tom Reed"),
    ],
    ids=ascii,
)
def test_the_keyboard_marks_exactly_the_value(visit, text, keys, value):
    folder = audit(text)
    press(visit(folder), *keys, "n", "Enter")
    assert labels(folder) == {"p0": [(value, "NAME")]}


def test_a_review_by_keyboard_gives_the_result(cli, visit):
    texts = ["😀 Write to ada@example.org today.", "قالت ليلى حداد 😀 إنها وصلت", "Nothing."]
    rows = [json.dumps({"id": f"d{n}", "text": text}) for n, text in enumerate(texts)]
    Path("notes.jsonl").write_text("\n".join(rows))
    assert cli("audit", "start", "notes.jsonl", "--target", "patterns", "--out", "audit").code == 0
    keys = [["End", LEFT, "e"], [LEFT, LEFT, "Shift+ArrowLeft", "n"], []]
    page = visit(Path("audit"))
    for second in range(len(texts)):
        page.clock.set_fixed_time(second)
        press(page, *keys[texts.index(page.text_content("#text"))])
        assert cli("audit", "result", "audit").code == 2
        press(page, "Enter")
    assert cli("audit", "result", "audit").code == 0
    assert json.loads(Path("audit/scorecard.json").read_text())["metrics"]["recall"]["value"] == 0.5


def test_text_that_looks_like_html_stays_text(visit):
    html = "</script><img src=x onerror=alert(1)> &amp; <b>Ada</b> {{x}}"
    page = press(visit(audit(f"⟦{html}⟧", before=html, after=html)), "w", "Home", "Shift+End", "n")
    assert page.text_content("#passage").strip() == html * 3
    assert page.locator("main img, #passage b").count() == 0


def test_a_name_that_is_clicked_word_by_word_is_one_identifier(visit):
    folder = audit("⟦Ask Ada Quill, Tom or Eve⟧")
    page = visit(folder)
    for text in "Ada", "Quill", "Tom":
        word(page, text).click()
    press(page, "Enter")
    assert labels(folder) == {"p0": [("Ada Quill", "NAME"), ("Tom", "NAME")]}


def test_the_mouse_marks_retypes_extends_and_unmarks(visit):
    folder = audit(PLAIN)
    page = visit(folder)
    word(page, "Quill").hover()
    page.mouse.down()
    word(page, "Ada").hover()
    page.mouse.up()
    for text in "met", "Leeds":
        word(page, text).click()
    press(page, "l")
    word(page, "met").click()
    page.get_by_role("button", name="Unmark").click()
    word(page, "Tom").click()
    word(page, "Reed").click(modifiers=["Shift"])
    page.get_by_role("button", name="Other ID").click()
    press(page, "Enter")
    assert labels(folder) == {
        "p0": [("Ada Quill", "NAME"), ("Leeds", "LOCATION"), ("Tom Reed", "ID")]
    }


def test_the_context_is_marked_only_as_part_of_what_reaches_the_passage(visit):
    page = press(visit(audit(PLAIN)), "Home", LEFT, "n")
    assert "is context" in page.text_content("#message") and marked(page) == ""
    assert "".join(page.locator("#text .dim").all_text_contents()) == "Then Eve  Reed today."
    assert marked(press(page, MORE, "n")) == "Eve Marsh"
    assert "not counted" in word(page, "Eve").get_attribute("data-label")


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP])
def test_enter_scrolls_through_a_long_passage_before_it_finishes(visit, viewport):
    folder = audit("⟦" + "line\n" * 49 + "Ada⟧" + "\nline" * 12)
    page = press(visit(folder, viewport), "Enter")
    assert labels(folder) == {}
    for _ in range(8):
        bottom = word(page, "Ada").bounding_box()["y"]
        if press(page, "Enter") and labels(folder):
            break
    assert labels(folder) == {"p0": []} and 0 < bottom < viewport["height"]


def test_a_selection_with_no_type_holds_the_passage_back(visit):
    folder = audit(PLAIN)
    page = press(visit(folder), RIGHT, MORE, "Enter")
    assert "no type" in page.text_content("#message") and labels(folder) == {}
    press(page, "Escape", "Enter")
    assert labels(folder) == {"p0": []} and page.is_visible("#finished")


def test_a_held_or_doubled_enter_finishes_one_passage(visit):
    folder = audit(PLAIN, PLAIN, PLAIN, PLAIN)
    page = visit(folder)
    for second in range(3):
        page.clock.set_fixed_time(second)
        page.keyboard.down("Enter")
        press(page)
    page.keyboard.up("Enter")
    assert list(labels(folder)) == ["p0"]
    assert "double press" in press(page, "Enter", "Enter").text_content("#message")
    assert list(labels(folder)) == ["p0", "p1"]
    page.clock.set_fixed_time(3)
    page.dblclick("#finish")
    press(page)
    assert list(labels(folder)) == ["p0", "p1", "p2"]


def test_undo_and_back_correct_a_passage_that_is_done(visit):
    folder = audit(PLAIN, PLAIN, PLAIN)
    page = press(visit(folder), RIGHT, "n", RIGHT, "n", "d", "Enter")
    assert page.text_content("#progress").startswith("1 of 3 done · about 1 min")
    press(page, "z", "Control+z")
    assert labels(folder) == {"p0": [("Marsh", "NAME"), ("met", "NAME")]}
    press(page, "z", "Enter")
    press(page, ",", "End", "n", "Home", "Backspace", ".")
    assert labels(folder) == {"p0": [("Tom", "NAME")]}
    assert page.text_content("#position") == "Passage 2"


def test_the_context_widens_in_steps_and_moves_no_mark(visit):
    folder = audit(PLAIN, before="😀 " * 300, after=" end")
    page = visit(folder)
    assert [len(press(page, "w").text_content("#before")) for _ in "1234"] == [400, 600, 0, 400]
    press(page, RIGHT, "n", "Enter")
    assert labels(folder) == {"p0": [("Marsh", "NAME")]}


def test_a_reload_and_a_kill_lose_nothing(visit):
    folder = audit(PLAIN, PLAIN, PLAIN)
    with command(folder) as (process, url):
        page = press(visit(url), RIGHT, "n", "Enter")
        press(page, "End", "n").reload()
        assert (marked(press(page)), page.text_content("#position")) == ("Tom", "Passage 2")
        process.kill()
        process.wait()
        for keys in ["Home", "n"], ["Enter"]:
            assert "server has stopped" in press(page, *keys).text_content("#message")
            assert (marked(page), page.text_content("#position")) == ("Tom", "Passage 2")
    assert labels(folder) == {"p0": [("Marsh", "NAME")]}
    with command(folder) as (_, url):
        press(visit(url), "Enter")
    assert labels(folder) == {"p0": [("Marsh", "NAME")], "p1": [("Tom", "NAME")]}


@pytest.mark.parametrize("keys", [["End", "n"], ["Enter"]])
def test_a_stale_tab_is_shown_the_other_tabs_marks(visit, keys):
    folder = audit(PLAIN, PLAIN)
    first = visit(folder)
    second = visit(first.url)
    press(first, RIGHT, "n", "Enter")
    press(second, *keys)
    assert "another tab" in second.text_content("#message") and marked(second) == "Marsh"
    assert labels(folder) == {"p0": [("Marsh", "NAME")]}
    press(second, "End", "n")
    assert labels(folder) == {"p0": [("Marsh", "NAME"), ("Tom", "NAME")]}
    press(first, "z", "z")
    assert "another tab" in first.text_content("#message") and marked(first) == "MarshTom"


@pytest.mark.parametrize("viewport", [PHONE, DESKTOP])
def test_it_fits_and_is_legible_in_light_and_dark(visit, viewport):
    page = visit(audit(PLAIN + "x" * 200, profile="hipaa"), viewport)
    press(page, RIGHT, "n", "End", "n")
    assert page.evaluate("document.documentElement.scrollWidth") == viewport["width"]
    for scheme in "light", "dark":
        page.emulate_media(color_scheme=scheme)
        assert page.evaluate(CONTRAST) >= 4.5
