"""What was read from a file: its text, place by place, and what could not be read."""

import tomllib
from importlib.resources import files
from typing import Literal

import msgspec
from msgspec import Struct

from leakbench.model import Record

Box = tuple[float, float, float, float]  # left, bottom, right and top, in a PDF's points


class Place(Struct):
    """A table of `places.toml`."""

    role: Literal["visible", "listed", "hidden", "leftover"]
    see: str


PLACES = msgspec.convert(
    tomllib.loads((files(__package__) / "places.toml").read_text("utf-8")), dict[str, Place]
)


def is_hidden(place: str) -> bool:
    return bool(place) and PLACES[place].role in ("hidden", "leftover")


class Passage(Record, kw_only=True):
    """Some text in one place.

    `within` is the place of the attachment or old revision that holds it. `where` names its part,
    sheet or attachment, and so is private. `is_raw` marks text that was not written for people,
    such as XML attributes, or that repeats other passages. Only whole values are sought in that.
    """

    place: str
    text: str
    page: int | None = None
    within: str = ""
    where: str = ""
    boxes: list[Box] = []
    is_ocr: bool = False
    is_raw: bool = False

    @property
    def outer_place(self) -> str:
        return self.within or self.place


class Preview(Struct):
    """A JPEG of a page, with its hidden text marked."""

    page: int
    image: bytes


class Content(Record):
    """A file's text. Each of `unread` is a sentence that quotes nothing from the file."""

    format: str = "unknown"
    passages: list[Passage] = []
    unread: list[str] = []
    previews: list[Preview] = []
    has_pictures: bool = False  # or outlines, whose text only OCR can read
