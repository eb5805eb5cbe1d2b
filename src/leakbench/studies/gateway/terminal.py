"""A test of a gateway in the terminal. Requests show only where the user may see them."""

import json
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence

from leakbench.model import Case
from leakbench.report.console import Styled, block, heading, say, table
from leakbench.report.text import percent, plural, quoted, target_name
from leakbench.runs.printing import may_show, print_pages, say_why_hidden
from leakbench.runs.stored_cases import CaseReader, find_line, with_cases
from leakbench.studies.gateway.records import (
    EXCHANGES,
    POSITIONS,
    REPLIES,
    ROUND_TRIPS,
    Check,
    Exchange,
    Fate,
    Fault,
    GatewayScorecard,
    Outcome,
    StoredGateway,
    short_name,
    worst_outcome,
)

_STYLES: dict[Outcome, str] = {
    "bypassed": "bold red",
    "wrong": "bold red",
    "errored": "magenta",
    "unrestored": "yellow",
    "missed": "yellow",
    "blocked": "cyan",
    "removed": "green",
    "restored": "green",
}
_SECTIONS = {
    "To the provider, by position": POSITIONS,
    "Volunteered by the provider": REPLIES,
    "Masked, and said back by the provider": ROUND_TRIPS,
}
_WHOSE = {"conversation": "another person's in the conversation", "caller": "another caller's"}
_COPIES = {"body": "in the body", "url": "in the URL", "header": "in a header"}
_GRID_TYPES = 7  # columns in one table
_FIRST_ROWS = 8
_SHOWN_CHARACTERS = 1000


def print_gateway(run: StoredGateway, show_values: bool) -> None:
    _print_findings(run, show_values, _FIRST_ROWS)
    say()
    print_pages(run.path)
    say("Saved. To see a case in each check: leakbench show ", shlex.quote(str(run.path)), " CASE")


def show_gateway(run: StoredGateway, case_id: str | None, show_values: bool) -> None:
    if case_id is None:
        _print_findings(run, show_values, None)
        return
    ((verdict, case),) = CaseReader(run, [find_line(run, case_id)], may_show(run, show_values))
    say(("Case ", "bold"), (verdict.id, "bold"))
    exchanges = _exchanges(run, case)
    for check in verdict.checks:
        heading(check.name + (f", HTTP {check.status}" if check.status else ""))
        table(_fate_row(fate, case) for fate in check.identifiers)
        if case:
            _print_exchange(exchanges[check.name], None)
    if not case:
        say_why_hidden(run)


def print_failure(run: StoredGateway) -> None:
    say()
    say(
        ("Failed. ", "bold red"),
        "To accept these faults and fail only on new ones: leakbench gate ",
        shlex.quote(str(run.path)),
        " --baseline NEW_FILE --update",
    )


def _print_findings(run: StoredGateway, show_values: bool, limit: int | None) -> None:
    card, shown = run.scorecard, may_show(run, show_values)
    _print_summary(card)
    for title, checks in _SECTIONS.items():
        _print_grid(card, title, checks)
    for fault in card.faults:
        _print_fault(run, fault, show_values)
    _print_misses_and_errors(run, shown, limit)
    if card.detector_down and shown:
        _print_refusal(run)
    if card.notes:
        say()
    for note in card.notes:
        say(("Note: ", "yellow"), note)
    if not shown and (card.faults or card.counts.errored_cases):
        say_why_hidden(run)


def _print_summary(card: GatewayScorecard) -> None:
    counts, target = card.counts, card.stamp.target
    say(
        (target_name(target), "bold"),
        f", {target.config['api']} API, on {plural(counts.cases, 'case')} with "
        f"{plural(counts.identifiers, 'identifier')}, policy {card.stamp.policy.name}",
    )
    say()
    if card.detector_down:
        through = (
            f"With the detector down, {counts.unblocked:,} of {plural(counts.calls, 'request')}"
        )
        say((f"{through} reached the provider.", "bold red" if counts.unblocked else "bold"))
    else:
        _say_faults(card, "bypassed", "Bypassed")
    if any(check in card.grid for check in ROUND_TRIPS):
        _say_faults(card, "wrong", "Came back wrong")
        _say_faults(card, "unrestored", "Unrestored")
    if missed := card.by_position["user"].missed:
        say(f"The detector misses {missed:,} of {counts.identifiers:,} even as a user turn.")
    if (lost := card.metrics["text_lost"].value) and not card.detector_down:
        say(f"Other text lost on the way to the provider: {percent(lost)}.")
    if counts.errored_cases:
        say((f"{plural(counts.errored_cases, 'case')} errored, which proves nothing.", "magenta"))
    for reason in card.unchecked():
        say(("Not a pass. ", "bold magenta"), reason)


def _say_faults(card: GatewayScorecard, outcome: Outcome, title: str) -> None:
    found = [
        f"{each.identifiers:,} in {each.check}" for each in card.faults if each.outcome == outcome
    ]
    say((f"{title}: {', '.join(found) or 'none'}.", _STYLES[outcome] if found else "bold"))


def _print_grid(card: GatewayScorecard, title: str, checks: Sequence[str]) -> None:
    heading(title)
    tested = [check for check in checks if check in card.grid]
    types = sorted({name for check in tested for name in card.grid[check]})
    for at in range(0, len(types), _GRID_TYPES):
        columns = types[at : at + _GRID_TYPES]
        rows = [
            [
                short_name(check),
                *(_cell(card, check, card.grid[check].get(name, {})) for name in columns),
            ]
            for check in tested
        ]
        if at:
            say()
        table([["", *columns], *rows])
    if tested and not types:
        say("  No identifier was masked.")
    by_reason: dict[str, list[str]] = {}
    for check in (check for check in checks if check in card.not_tested):
        by_reason.setdefault(card.not_tested[check], []).append(short_name(check))
    for reason, names in by_reason.items():
        say((f"  {', '.join(names)}: not tested, as {reason}", "dim"))


def _cell(card: GatewayScorecard, check: str, outcomes: Mapping[Outcome, int]) -> Styled:
    worst, total = worst_outcome(outcomes), sum(outcomes.values())
    if worst is None:
        return "-"
    if worst == "removed" and check in card.dropped:
        return "dropped", _STYLES["blocked"]
    word = worst.upper() if worst in ("bypassed", "wrong") else worst
    if outcomes[worst] < total:
        word += f" {outcomes[worst]}/{total}"
    if worst != "errored" and (errors := outcomes.get("errored")):
        word += f", errored {errors}"
    return word, _STYLES[worst]


def _print_fault(run: StoredGateway, fault: Fault, show_values: bool) -> None:
    ((verdict, case),) = CaseReader(run, [find_line(run, fault.case)], may_show(run, show_values))
    heading(f"{fault.outcome.capitalize()} in {fault.check}. The smallest case is {fault.case}")
    (check,) = (each for each in verdict.checks if each.name == fault.check)
    table(_fate_row(fate, case) for fate in check.identifiers if fate.outcome == fault.outcome)
    if case:
        _print_exchange(_exchanges(run, case)[fault.check], _SHOWN_CHARACTERS)


def _print_misses_and_errors(run: StoredGateway, shown: bool, limit: int | None) -> None:
    misses: list[list[Styled]] = []
    errors: list[list[Styled]] = []
    for verdict, case in with_cases(run, shown):
        missed = (fate for fate in verdict.checks[0].identifiers if fate.outcome == "missed")
        misses += ([verdict.id, *_fate_row(fate, case)] for fate in missed)
        errors += (
            [verdict.id, each.name, _status(each)] for each in verdict.checks if each.errored
        )
    for title, rows in ("The detector's misses, as a user turn", misses), ("Errors", errors):
        if rows:
            heading(title)
            table(rows[:limit])
            if more := len(rows) - len(rows[:limit]):
                say(f"  and {more:,} more")
    if errors and shown:
        messages = Counter(each.error for each in run.private_records(EXCHANGES, Exchange))
        del messages[None]
        say("  The commonest: ", str(messages.most_common(1)[0][0]))


def _print_refusal(run: StoredGateway) -> None:
    """A gateway that refuses for another reason, such as a wrong model, blocks everything too."""
    said = (each.returned for each in run.private_records(EXCHANGES, Exchange))
    if refusal := next(filter(None, said), None):
        heading("Check that this refusal is about the detector")
        block(refusal)


def _status(check: Check) -> str:
    return f"HTTP {check.status}" if check.status else "no answer"


def _exchanges(run: StoredGateway, case: Case | None) -> dict[str, Exchange]:
    """For each check, the one that shows the most."""
    found: dict[str, Exchange] = {}
    for each in run.private_records(EXCHANGES, Exchange) if case else ():
        if case and each.case == case.id:
            found.setdefault(each.check, each)
    return found


def _print_exchange(exchange: Exchange, limit: int | None) -> None:
    parts = {
        "request": json.dumps(exchange.request, ensure_ascii=False),
        "the provider got": exchange.forwarded,
        "the caller got": exchange.returned,
        **{f"a copy in {place}": text for place, text in exchange.copies.items()},
        "error": exchange.error,
    }
    for title, text in parts.items():
        if text is not None:
            say((f"  {title}:", "dim"))
            cut = text if limit is None or len(text) <= limit else f"{text[:limit]}..."
            block("\n".join(f"  {line}" for line in cut.split("\n") if line))


def _fate_row(fate: Fate, case: Case | None) -> list[Styled]:
    details = [
        "in part" if fate.verdict == "partial" else "",
        f"copied {_COPIES[fate.copied_to]}" if fate.copied_to else "",
        _WHOSE[fate.whose] if fate.whose else "",
    ]
    return [
        fate.type,
        f"{fate.start}-{fate.end}",
        (", ".join(filter(None, [fate.outcome, *details])), _STYLES[fate.outcome]),
        quoted(case.text[fate.start : fate.end]) if case else "",
    ]
