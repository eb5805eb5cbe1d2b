"""Collects what the readers find in one file, and in the files inside it."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from PIL import Image

from leakbench.config import Limits, over_limit
from leakbench.errors import LeakbenchError
from leakbench.studies.files.content import Content, Passage, is_hidden
from leakbench.studies.files.readers.ocr import read_pixels

_STRING = re.compile(rb"(?:[\x20-\x7e]|[\xc2-\xef][\x80-\xbf]{1,2}){4,}")
_WIDE_STRING = re.compile(rb"(?:[\x20-\x7e\xc0-\xff]\0){3,}[\x20-\x7e]?")

Size = tuple[int, int]


class UnreadError(Exception):
    """Something cannot be read. The message completes a sentence such as "The file ..."."""


class Collector:
    """The content of a file in the making.

    `read_file` is the function that reads any format. Pictures that are in plain view are read
    only with `reads_pictures`, and `reads_raw` asks for the text that is not meant for people.
    """

    def __init__(
        self,
        limits: Limits,
        read_file: Callable[["Collector", bytes, str], str],
        *,
        reads_pictures: bool,
        reads_raw: bool,
    ) -> None:
        self.limits, self.reads_pictures, self.reads_raw = limits, reads_pictures, reads_raw
        self.content = Content()
        self.depth = 0
        self._read_file = read_file
        self._within = self._where = ""
        self._hidden_sizes: set[Size] = set()
        self._skipped: list[tuple[Size, Callable[[], Image.Image]]] = []

    def add(self, place: str, text: str, where: str = "", **more: Any) -> None:
        """Add a passage, unless it is blank. `more` are its other fields."""
        if text.strip() and (self.reads_raw or not more.get("is_raw")):
            self.add_even_if_blank(place, text, where, **more)

    def add_even_if_blank(self, place: str, text: str, where: str = "", **more: Any) -> None:
        text, where = _encodable(text), _encodable(", ".join(filter(None, [self._where, where])))
        passage = Passage(place=place, text=text, within=self._within, where=where, **more)
        self.content.passages.append(passage)

    def add_strings(self, place: str, data: bytes, where: str = "") -> None:
        """Add the runs of UTF-8 and UTF-16 in binary data."""
        if self.reads_raw:
            narrow = (each.decode(errors="replace") for each in _STRING.findall(data))
            wide = (
                each.replace(b"\0", b"").decode("latin-1") for each in _WIDE_STRING.findall(data)
            )
            self.add(place, "\n".join(dict.fromkeys([*narrow, *wide])), where, is_raw=True)

    def add_picture(
        self, place: str, size: Size, load: Callable[[], Image.Image], **more: Any
    ) -> None:
        """Read a picture by OCR if it is hidden, or if all pictures are to be read."""
        self.content.has_pictures = True
        is_out_of_view = is_hidden(place) or is_hidden(self._within)
        if not (self.reads_pictures or is_out_of_view):
            self._skipped.append((size, load))
        elif text := read_pixels(load()):
            self.add(place, text, is_ocr=True, **more)
            if is_out_of_view:
                self._hidden_sizes.add(size)

    def read_twins(self) -> None:
        """Read the visible pictures that a hidden one may be a copy of, to compare their words."""
        skipped, self._skipped = self._skipped, []
        for size, load in skipped:
            if size in self._hidden_sizes:
                with self.reading("A picture"):
                    self.add("pixels", read_pixels(load()), is_ocr=True)

    def add_file(self, place: str, data: bytes, name: str) -> None:
        """Read a file that is inside this one."""
        with self.inside(place, name), self.reading("An embedded file"):
            if self.depth > self.limits.nesting:
                raise LeakbenchError(over_limit("The nesting of files", "nesting", self.limits))
            if data:
                self._read_file(self, data, name)

    @contextmanager
    def inside(self, place: str, name: str = "") -> Iterator[None]:
        """Mark what is added as being within a place. A hidden one outranks any other."""
        before = self._within, self._where
        if not self._within or (is_hidden(place) and not is_hidden(self._within)):
            self._within = place
        self._where = ", ".join(filter(None, [self._where, name]))
        self.depth += 1
        try:
            yield
        finally:
            self._within, self._where = before
            self.depth -= 1

    @contextmanager
    def reading(self, subject: str) -> Iterator[None]:
        """Record any failure as something that was not read, and go on.

        A library's own message may quote the file, so it is left out.
        """
        try:
            yield
        except UnreadError as error:
            self.unread(f"{subject} {error}")
        except LeakbenchError as error:
            self.unread(str(error))
        except (MemoryError, Image.DecompressionBombError):
            what = f"{subject} is too large: the memory to read it"
            self.unread(over_limit(what, "read_memory_bytes", self.limits))
        except RecursionError:
            self.unread(f"{subject} is nested too deeply to be read.")
        except Exception as error:
            self.unread(f"{subject} is damaged ({type(error).__name__}). Save it again.")

    def unread(self, cause: str) -> None:
        if cause not in self.content.unread:
            self.content.unread.append(cause)


def _encodable(text: str) -> str:
    """Join surrogate pairs, and replace lone halves."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
