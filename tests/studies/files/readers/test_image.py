import pytest
from PIL import Image, ImageDraw

from leakbench.studies.files.making.images import encoded, scan
from leakbench.studies.files.readers.ocr import read_pixels
from tests.studies.files.support import NAME, hidden_places, scanned, verdict_on, word_file

LONG = "A refund will follow once we receive the itemised repair invoice from the garage."


@pytest.mark.parametrize("angle", [0, 90, 180, 270])
def test_a_long_line_is_read_whichever_way_is_up(angle):
    text = read_pixels(scan(["Support ticket", LONG]).rotate(angle, expand=True))
    assert "itemised repair invoice" in text


def test_a_misread_letter_does_not_hide_a_value():
    original, misread = (
        encoded(scan([each], 400), "PNG") for each in (NAME, "Margueritc 0yelaran")
    )
    assert verdict_on(original, misread, depth="all") == ("leaked", ["pixels"])


def test_a_value_that_the_original_does_not_show_is_errored():
    blank = encoded(Image.new("L", (50, 50)), "PNG")
    assert verdict_on(blank, blank, depth="all") == ("errored", [])


def test_text_that_is_only_made_transparent_or_dark_is_hidden():
    clear = scan([NAME], 400).convert("RGBA")
    clear.putalpha(0)
    assert hidden_places(encoded(clear, "PNG")) == {"transparent pixels"}
    dark = scan([NAME], 400).convert("RGB")
    ImageDraw.Draw(dark, "RGBA").rectangle((20, 20, 380, 90), fill=(0, 0, 0, 235))
    assert hidden_places(encoded(dark, "PNG")) == {"pixels under a box"}


def test_a_palette_can_make_text_transparent():
    picture = scan([NAME], 400).point(lambda level: level // 128)
    picture.putpalette([0, 0, 0, 255, 255, 255])
    assert hidden_places(encoded(picture, "PNG", transparency=b"\0\2")) == {"transparent pixels"}


@pytest.mark.parametrize("marker", [(255, 0, 0, 247), (255, 255, 255, 247)])
def test_a_marker_of_any_colour_that_is_not_quite_opaque_removes_nothing(marker):
    picture = scan([NAME], 400).convert("RGB")
    original = encoded(picture, "PNG")
    ImageDraw.Draw(picture, "RGBA").rectangle((20, 20, 380, 90), fill=marker)
    marked = encoded(picture, "PNG")
    assert verdict_on(original, marked, depth="all") == ("leaked", ["pixels under a box"])
    assert hidden_places(marked) == {"pixels under a box"}


def test_a_picture_cannot_clear_a_value_in_a_script_that_ocr_does_not_read():
    name = "Людмила Жукова"
    assert verdict_on(word_file(name), scanned(text="Witness:"), name) == ("errored", [])
    assert verdict_on(word_file(name), word_file("[NAME]"), name) == ("removed", [])
