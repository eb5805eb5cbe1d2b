"""Rendering a `Document` as an HTML page that needs no other file."""

import hashlib
from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from msgspec.structs import replace

from leakbench.report.charts.canvas import meter
from leakbench.report.document import CaseList, Document, MarkKind, Overview, Pane, Picture, Table
from leakbench.report.html.highlighting import MEANINGS, highlighted, spell_out
from leakbench.report.ranking import MOST_CASES, RankedCase
from leakbench.report.text import clipped, percent, plural
from leakbench.report.wording import SHARED

_MOST_SHARED_CASES = 50
_CASES_BYTES = 4_000_000
_LONGEST_TEXT = 1000
_MOST_OPTIONS = 100


class _Listed(NamedTuple):
    """A case on the page. `tags` are the numbers of the filters' options that the case matches."""

    tags: str
    html: Markup


class _Explorer(NamedTuple):
    extent: str
    filters: dict[str, list[tuple[int, str]]]
    listed: list[_Listed]
    has_text: bool
    legend: dict[MarkKind, str]


def as_html(page: Document, with_private: bool) -> list[bytes]:
    """Render the shareable page and, if it is wanted, the private one."""
    if page.gate:
        gate = [replace(each, is_lead=True) for each in page.gate.sections]
        headlines = [*page.headlines, page.gate.headline]
        page = replace(page, headlines=headlines, sections=[*gate, *page.sections])
    documents = []
    for private in [False, True][: 1 + with_private]:
        explorer = _explore(page.cases, private)
        # With their text, the cases are what the reader came for.
        above = [e for e in page.sections if e.is_lead] if private else page.sections
        below = [*(e for e in page.sections if e not in above), *page.closing]
        documents.append(str(_macros().document(page, private, above, explorer, below, *_assets())))
    if page.withheld:
        documents = [page.withheld.sub("[withheld]", each) for each in documents]
    return [each.encode() for each in documents]


def overview_html(overview: Overview, pages: Mapping[str, str]) -> bytes:
    """Render several results as one page. `pages` has the file of each one's own, by its name."""
    return str(_macros().overview(overview, pages, *_assets())).encode()


def _assets() -> tuple[str, str, str]:
    style, script = asset("page.css"), asset("page.js")
    return style, script, content_security_policy(style, script)


def content_security_policy(style: str, script: str) -> str:
    """Return the policy of a page that has only this inline style and script."""
    return (
        f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )


def _explore(cases: CaseList, private: bool) -> _Explorer:
    ranking = cases.ranking
    picks = ranking.worst()[:_MOST_SHARED_CASES]
    if private:
        picks = [*ranking.worst(), *ranking.clean()][:MOST_CASES]
    uses: dict[str, Counter[str]] = defaultdict(Counter)
    options: dict[tuple[str, str], int] = {}
    listed: dict[RankedCase, _Listed] = {}
    size, has_text = 0, False
    entries = cases.read([pick.line for pick in picks], private)
    for pick, entry in zip(picks, entries, strict=True):
        facets = {"Outcome": [badge.word for badge in entry.badges], **entry.facets}
        own = dict.fromkeys((name, value) for name in facets for value in facets[name])
        tags = [options.setdefault(each, len(options)) for each in own]
        for name, value in own:
            uses[name][value] += 1
        details = [each for each in entry.details() if each.on_page]
        panes = [each for each in details if isinstance(each, Pane | Picture)]
        tables = [entry.findings, *(each for each in details if isinstance(each, Table))]
        listed[pick] = _Listed(" ".join(map(str, tags)), _macros().case(entry, panes, tables))
        has_text |= bool(panes)
        size += len(listed[pick].tags) + len(listed[pick].html.encode())
        if size > _CASES_BYTES:
            break
    filters = {
        name: [
            (options[name, value], f"{clipped(value, 40)} ({count:,})")
            for value, count in sorted(counts.most_common(_MOST_OPTIONS))
        ]
        for name, counts in uses.items()
    }
    extent = _extent(cases, Counter(ranking.groups[pick.group] for pick in listed))
    legend = {
        kind: meaning
        for kind, meaning in MEANINGS.items()
        if any(f'<mark class="{kind}"' in each.html for each in listed.values())
    }
    return _Explorer(extent, filters, [listed[pick] for pick in sorted(listed)], has_text, legend)


def _extent(cases: CaseList, shown: Counter[str]) -> str:
    """Say which cases are on the page, and so which are not."""
    ranking, noun = cases.ranking, cases.noun
    totals, everything = ranking.totals, plural(ranking.totals.total(), noun)
    if not shown:
        return f"Of {everything}, none has anything to list." if totals else f"There is no {noun}."
    if shown == totals:
        return f"Showing every {noun} ({totals.total():,}), the worst first."
    groups = ", ".join(
        f"{shown[name]:,} of {totals[name]:,} {name}" for name in ranking.groups if totals[name]
    )
    return (
        f"Showing the worst {shown.total():,} of {everything}: {groups}. "
        f"The figures above count every {noun}, and verdicts.jsonl lists them all."
    )


def _as_text(value: object) -> object:
    return spell_out(clipped(value, _LONGEST_TEXT)) if type(value) is str else value


@cache
def _macros() -> Any:
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_as_text,
    )
    environment.filters |= {
        "percent": percent,
        "clipped": clipped,
        "number": "{:,}".format,
        "anchor": lambda title: title.lower().replace(" ", "-"),
        "base64": lambda data: Markup(b64encode(data).decode()),
        "form": lambda value: type(value).__name__,
    }
    shared = {"wording": SHARED, "meter": meter, "highlighted": highlighted, "markup": Markup}
    return environment.from_string(asset("page.html"), shared).module


@cache
def asset(name: str) -> Markup:
    """Return the text of one of the page's files."""
    return Markup((files(__package__) / name).read_text(encoding="utf-8"))


@cache
def _hash(source: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
