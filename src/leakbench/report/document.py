"""A result as data, which every format is rendered from.

Every `str` here is plain text. Each renderer escapes it for its own format.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from msgspec import Struct

from leakbench.model import Rate
from leakbench.report.ranking import Ranking

Tone = Literal["grave", "bad", "warn", "cost", "error", "good", "plain"]
MarkKind = Literal["remnant", "leak", "canary", "needless", "errored", "label", "removed", "mask"]
CheckState = Literal["passed", "skipped", "failed", "errored"]
CsvValue = str | float | None
Status = Literal["passed", "failed", "incomplete"]


class Share(Protocol):
    """A figure from 0 to 1, with its interval."""

    value: float | None
    low: float
    high: float


class Badge(NamedTuple):
    """An outcome, and the tone that it is shown in."""

    word: str
    tone: Tone


class RowLabel(NamedTuple):
    """A row's heading in leakbench's own words, and what it means."""

    text: str
    meaning: str = ""


class RowName(NamedTuple):
    """A row's heading that a user or a target chose, such as a type."""

    text: str
    meaning: str = ""


class Code(NamedTuple):
    """Text that is shown letter for letter, such as an id or a quotation."""

    text: str


Cell = str | int | Rate | Badge | RowLabel | RowName | Code | None


class Table(Struct):
    """Rows of cells, with the worst first, since a format may show only the first rows.

    The page shows `limit` rows. The terminal shows `key_rows` when a job ends, and all in `show`.
    """

    head: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    note: str = ""
    style: Literal["rows", "narrow", "grid", "meanings"] = "rows"
    limit: int = 100
    key_rows: int = 40
    on_page: bool = True


class Bullets(Struct):
    """A list of sentences."""

    items: Sequence[str]
    title: str = ""
    is_numbered: bool = False
    note: str = ""


class Chart(Struct):
    """An SVG chart from `report.charts`. Only the page shows it, so `draw` is called only there."""

    draw: Callable[[], str]


class Section(Struct):
    """A titled part of a result. A key section is also printed when the job ends.

    A lead section stands above the cases on the private page, and is not folded in Markdown.
    """

    title: str
    blocks: Sequence[Table | Bullets | Chart]
    lead: str = ""
    is_key: bool = False
    is_lead: bool = False


class Headline(Struct):
    """A figure that every format leads with."""

    label: str
    value: str | Share | Badge
    lines: Sequence[str] = ()


class Mark(NamedTuple):
    """A highlighted range of a text."""

    start: int
    end: int
    kind: MarkKind
    name: str = ""


class Pane(NamedTuple):
    """A text of a case, such as its input or an output."""

    title: str
    text: str
    marks: Sequence[Mark] = ()
    on_page: bool = True


class Picture(NamedTuple):
    """A JPEG that belongs to a case. Only the page shows it."""

    title: str
    jpeg: bytes
    on_page: bool = True


class CaseView(Struct):
    """A case as it is listed and shown.

    `facets` maps the name of a filter to the case's values for it. `findings` says what went wrong.
    `details` is called only when the case is opened, since it may read the outputs. `record` names
    the user's own record, and is private.
    """

    id: str
    badges: list[Badge]
    summary: str
    facets: dict[str, list[str]]
    findings: Table | None = None
    details: Callable[[], Iterable[Pane | Picture | Table]] = list
    about: str = ""
    record: str = ""


class KeyCases(NamedTuple):
    """The cases that the terminal lists when a job ends, by their lines in the verdicts."""

    title: str
    lines: Sequence[int]
    note: str = ""


class CaseList(Struct):
    """A result's cases, which are read on demand.

    `read` takes line numbers of the verdicts, and whether it may use the text under `private/`.
    Without `key_cases`, the terminal lists the worst few. `has_private_text` says that the cases
    show more with that text. `of_cause` reads the cases with only one cause's misses in them.
    """

    ranking: Ranking
    read: Callable[[Sequence[int], bool], Iterator[CaseView]]
    noun: str = "case"
    where_text: str = "Their text is in private/report.html, which is not shared."
    key_cases: Callable[[], KeyCases] | None = None
    has_private_text: bool = True
    of_cause: Callable[[int, bool], Iterator[CaseView]] | None = None


class Check(NamedTuple):
    """Something that passes or fails, named as the gate names it. `details` say why it did not."""

    name: str
    state: CheckState
    details: Sequence[str] = ()


class GateView(Struct):
    """The outcome of a gate. With no `status`, the result could have been gated and was not."""

    status: Status | None
    headline: Headline
    sections: Sequence[Section] = ()


class Document(Struct, kw_only=True):
    """One result. Only its cases may hold private text, and only when they are asked for it.

    `scope` says what the figures do not speak of, where a reader could take them for more.
    `sections` come before the cases and `closing` after them. `rows` gives a heading and then a
    row for each verdict. `next_steps` may name paths, so only the terminal prints them. Whatever
    matches `withheld` is kept off the page. `properties` are figures that JUnit, which has no
    tables, lists after the headlines.
    """

    title: str
    scorecard: Any
    subject: str
    context: str
    scope: str = ""
    warnings: Sequence[str] = ()
    headlines: Sequence[Headline]
    summary: str
    sections: Sequence[Section] = ()
    cases: CaseList
    closing: Sequence[Section] = ()
    checks: Callable[[], Iterable[Check]]
    rows: Callable[[], Iterable[Sequence[CsvValue]]]
    properties: Mapping[str, Share] = {}
    gate: GateView | None = None
    next_steps: Sequence[str] = ()
    withheld: re.Pattern[str] | None = None


class Overview(Struct, kw_only=True):
    """Several results on one page, which holds no private text."""

    subject: str
    scope: str = ""
    summary: str
    sections: Sequence[Section]
