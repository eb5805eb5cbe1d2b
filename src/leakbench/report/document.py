"""What a page is made of. Every `str` here is text, and is escaped when it is rendered."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple, Protocol

from markupsafe import Markup
from msgspec import Struct

from leakbench.model import Rate
from leakbench.report.ranking import Ranking
from leakbench.taxonomy import bundled_table

Tone = Literal["grave", "bad", "warn", "cost", "error", "good", "plain"]


@cache
def wording() -> dict[str, Any]:
    return bundled_table("html/wording")


class Share(Protocol):
    """A figure from 0 to 1, with its interval."""

    value: float | None
    low: float
    high: float


class Badge(NamedTuple):
    """An outcome. Its tone has a sign as well as a colour."""

    word: str
    tone: Tone


class Name(NamedTuple):
    """A row's heading, and what it means."""

    text: str
    meaning: str = ""


class Code(NamedTuple):
    text: str


Cell = str | int | Rate | Badge | Name | Code | None


class Table(Struct):
    """Rows past `limit` are counted and left out, so put the worst first."""

    head: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    note: str = ""
    style: Literal["rows", "narrow", "grid", "key"] = "rows"
    limit: int = 100


class Points(Struct):
    items: Sequence[str]
    title: str = ""


class Figure(Struct):
    svg: Markup


class Section(Struct):
    title: str
    blocks: Sequence[Table | Points | Figure]
    lead: str = ""


class Tile(Struct):
    """A figure on the first screen."""

    label: str
    value: str | Share | Badge
    lines: Sequence[str] = ()


class Pane(NamedTuple):
    title: str
    text: Markup


class Entry(Struct):
    """A case in the explorer. `facets` maps a filter's name to the case's values for it."""

    id: str
    badges: list[Badge]
    summary: str
    facets: dict[str, list[str]]
    findings: Table | None = None
    panes: list[Pane] = []
    about: str = ""


class Cases(Struct):
    """`entries` takes lines of the verdicts, and whether it may read `private/`."""

    ranking: Ranking
    entries: Callable[[Sequence[int], bool], Iterator[Entry]]
    noun: str = "case"
    where_text: str = "Their text is in private/report.html, which is not shared."


class Page(Struct, kw_only=True):
    """`sections` hold the results, and `closing` what comes after the cases."""

    kind: str
    subject: str
    context: str
    warnings: Sequence[str] = ()
    tiles: Sequence[Tile]
    weakest: str
    notes: Sequence[str]
    sections: Sequence[Section]
    cases: Cases
    closing: Sequence[Section]
    withheld: re.Pattern[str] | None = None  # what must not stand anywhere on the page
