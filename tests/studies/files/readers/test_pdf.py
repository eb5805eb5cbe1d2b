import io

import pikepdf
import pytest

from leakbench.studies.files.making.images import scan
from tests.studies.files.support import (
    BOX,
    HEADING,
    NAME,
    WITNESS,
    appended,
    hidden_places,
    line,
    marked,
    new_pdf,
    pdf,
    read,
    saved,
    scanned,
    verdict_on,
    word_file,
)

KERNED = "BT /F 11 Tf 72 680 Td [(Marg) 12 (uerite O) -8 (yel) 15 (aran)] TJ ET"
WAYS = {
    "under a box": lambda: pdf(WITNESS, BOX),
    "old revision": lambda: appended(pdf(WITNESS), f"{HEADING}\n{BOX}", replaces=True),
    "unreferenced object": lambda: appended(pdf(BOX), KERNED, replaces=False),
    "redaction mark": marked,
    "off the page": lambda: pdf(line(NAME, x=900)),
    "white text": lambda: pdf(line(NAME, style="1 g")),
    "invisible text": lambda: pdf(line(NAME, style="3 Tr")),
    "covered text": lambda: pdf(WITNESS, "1 g 70 674 200 18 re f"),
    "tiny text": lambda: pdf(f"BT /F 1 Tf 72 680 Td ({NAME}) Tj ET"),
    "clipped text": lambda: pdf(line(NAME, style="0 0 5 5 re W n")),
}


@pytest.mark.parametrize("place", WAYS)
def test_each_bad_way_to_redact_leaks_and_is_found_without_answers(place):
    assert verdict_on(pdf(WITNESS), WAYS[place]()) == ("leaked", [place])
    assert hidden_places(WAYS[place]()) == {place}


@pytest.mark.parametrize(
    "operators",
    [
        [BOX, line(NAME, style="3 Tr")],
        [BOX, WITNESS],
        [WITNESS, BOX, line("REDACTED", style="1 g")],
        [WITNESS, "0 G 2 w", *(f"{x} 674 m {x + 9} 692 l S" for x in range(60, 270))],
    ],
)
def test_text_is_under_a_box_in_any_order_and_under_a_label_or_hatching(operators):
    assert hidden_places(pdf(*operators)) == {"under a box"}


def test_a_box_over_a_scan_leaves_its_pixels():
    assert verdict_on(scanned(), scanned(BOX), depth="all") == ("leaked", ["pixels under a box"])
    assert hidden_places(scanned(BOX)) == {"pixels under a box"}


def test_a_page_that_was_turned_into_a_picture_still_leaks():
    assert verdict_on(pdf(WITNESS), scanned(), depth="all") == ("leaked", ["pixels"])


def test_white_letters_that_are_drawn_as_outlines_still_leak():
    picture = scan([NAME], 400)
    dots = (divmod(at, picture.width) for at, level in enumerate(picture.tobytes()) if level < 140)
    outlines = " ".join(f"{72 + x / 2} {680 - y / 2} 0.5 0.5 re" for y, x in dots)
    redacted = pdf(f"1 g {outlines} f")
    assert verdict_on(pdf(WITNESS), redacted, depth="all") == ("leaked", ["white text"])


def test_text_that_is_really_gone_is_removed():
    redacted = pdf(line("Witness:"), "0 g 118 674 150 18 re f")
    assert verdict_on(pdf(WITNESS), redacted, depth="all") == ("removed", [])
    assert hidden_places(redacted) == set()


def test_half_a_name_is_partial():
    assert verdict_on(pdf(WITNESS), pdf(line("Witness: [NAME] Oyelaran"))) == (
        "partial",
        ["page text"],
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: pdf(WITNESS),
        lambda: pdf("0.1 0.2 0.4 rg 60 670 400 26 re f", line(NAME, style="1 g")),
        lambda: pdf(line("REDACTED XXXXX \\(b\\)\\(6\\)"), BOX),
        lambda: pdf("1 1 0 rg 70 674 200 18 re f 0 g", WITNESS),
        lambda: scanned(line(f"Witness: {NAME}", style="3 Tr")),
        lambda: appended(pdf(WITNESS), f"{HEADING}\n{WITNESS}\n{line('Signed', 600)}", True),
        lambda: saved(new_pdf(WITNESS), linearize=True),
    ],
    ids=["plain", "heading", "filler", "highlight", "OCR layer", "added to", "linearised"],
)
def test_an_ordinary_file_is_quiet(make):
    assert hidden_places(make()) == set()


def test_an_ocr_layer_may_be_out_of_place_but_not_say_what_was_painted_out():
    layer = line(f"Witness: {NAME}", style="3 Tr")
    assert hidden_places(scanned(layer, line(NAME, x=400, style="3 Tr"))) == set()
    assert hidden_places(scanned(layer, text="Witness:")) == {"invisible text"}


def test_an_attachment_is_read_in_turn():
    document = new_pdf()
    document.attachments["statement.docx"] = word_file(f"Statement of {NAME}")
    document.attachments["draft.pdf"] = pdf(WITNESS, BOX)
    assert verdict_on(pdf(WITNESS), saved(document)) == ("leaked", ["attachment"])
    assert hidden_places(saved(document)) == {"under a box"}


def test_an_unknown_attachment_is_errored_and_never_removed():
    document = new_pdf()
    document.attachments["data.bin"] = bytes(range(256))
    assert verdict_on(pdf(WITNESS), saved(document)) == ("errored", [])


def test_a_password_errors_the_file_but_a_ban_on_copying_does_not():
    locked = saved(new_pdf(WITNESS), encryption=pikepdf.Encryption(user="a", owner="b"))
    assert verdict_on(pdf(WITNESS), locked) == ("errored", [])
    assert "encrypted" in read(locked, "hidden").unread[0]
    restricted = saved(new_pdf(WITNESS, BOX), encryption=pikepdf.Encryption(owner="b"))
    assert hidden_places(restricted) == {"under a box"}


@pytest.mark.parametrize("share", [0.2, 0.5, 0.9])
def test_a_file_that_is_cut_short_is_never_clean(share):
    data = pdf(WITNESS)
    assert read(data[: int(share * len(data))], "hidden").unread


def test_files_inside_files_stop_at_the_limit():
    data = pdf(WITNESS)
    for _ in range(4):
        document = new_pdf()
        document.attachments["inner.pdf"] = data
        data = saved(document)
    assert "`nesting`" in read(data, "text", nesting=2).unread[0]


def test_a_deleted_page_that_a_link_still_leads_to_is_read():
    document = new_pdf()
    page = document.pages[0].obj
    gone = pikepdf.Dictionary(Type=page.Type, Resources=page.Resources)
    gone.Contents = document.make_stream(KERNED.encode())
    document.Root.OpenAction = [document.make_indirect(gone), pikepdf.Name.Fit]
    assert verdict_on(pdf(WITNESS), saved(document)) == ("leaked", ["unreferenced object"])
    assert hidden_places(saved(document)) == {"unreferenced object"}


LABEL = line("[THE WITNESS IS NOT NAMED]")


@pytest.mark.parametrize(
    ("operators", "place"),
    [
        ([BOX, line(NAME, style="0.15 g")], "under a box"),
        ([line(NAME, style="3 Tr"), LABEL], "invisible text"),
        ([line(NAME, style="1 g"), LABEL], "white text"),
        ([line("Kim"), "1 g 70 674 200 18 re f"], "covered text"),
        ([line("Hear"), "1 g 70 674 200 18 re f"], "covered text"),
    ],
    ids=["grey on black", "invisible under a label", "white under a label", "short", "in hearing"],
)
def test_text_that_is_nearly_hidden_or_nearly_in_view_is_found(operators, place):
    assert hidden_places(pdf(*operators)) == {place}


def test_a_name_in_the_title_does_not_excuse_one_that_is_covered():
    document = new_pdf(line(NAME), "1 g 70 674 200 18 re f")
    document.docinfo["/Title"] = f"Statement of {NAME}"
    assert hidden_places(saved(document)) == {"covered text"}


@pytest.mark.parametrize(
    ("shown", "entries", "places"),
    [
        ("field", {}, set()),
        ("field", {"F": 2}, {"invisible text"}),
        ("field", {"F": 2, "Ff": 1}, set()),
        ("field box", {}, {"under a box"}),
        ("", {}, {"hidden annotation"}),
    ],
    ids=["plain", "hidden", "help text", "boxed", "off its page"],
)
def test_what_hides_a_form_value(shown, entries, places):
    document, name, sides = new_pdf(), pikepdf.Name, [70, 674, 270, 692]
    field = pikepdf.Dictionary(Subtype=name.Widget, FT=name.Tx, T="w", V=NAME, **entries)
    box = pikepdf.Dictionary(Subtype=name.Square, IC=[0, 0, 0], Rect=sides)
    field.Rect = sides
    annotations = {"field": document.make_indirect(field), "box": document.make_indirect(box)}
    document.Root.AcroForm = pikepdf.Dictionary(Fields=[annotations["field"]])
    document.pages[0].Annots = [annotations[each] for each in shown.split()]
    assert hidden_places(saved(document)) == places


def scan_through(*clips):
    """Return a PDF with a page for each clipping rectangle, which all draw one scan."""
    with pikepdf.open(io.BytesIO(scanned())) as document:
        for clip in clips:
            page = document.add_blank_page()
            page.Resources = document.pages[0].Resources
            drawing = f"{clip} re W n 288 0 0 61 53 650 cm /Scan Do"
            page.Contents = document.make_stream(drawing.encode())
        del document.pages[0]
        return saved(document)


def test_a_picture_is_cropped_unless_another_page_shows_the_rest():
    left, right = "0 0 115 792", "115 0 500 792"
    assert hidden_places(scan_through(left)) == {"cropped picture"}
    assert hidden_places(scan_through(left, right)) == set()


def test_a_scan_under_a_redacted_scan_is_found():
    with pikepdf.open(io.BytesIO(scanned("q 612 0 0 792 0 0 cm /Top Do Q"))) as document:
        top = document.make_stream(b"\xff", Subtype=pikepdf.Name.Image, Width=1, Height=1)
        top.ColorSpace, top.BitsPerComponent = pikepdf.Name.DeviceGray, 8
        document.pages[0].add_resource(top, pikepdf.Name.XObject, pikepdf.Name.Top)
        assert "pixels under a box" in hidden_places(saved(document))
