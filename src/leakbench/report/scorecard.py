"""A run's scorecard in the terminal."""

import shlex
from collections.abc import Mapping

import msgspec

from leakbench.model import Rate, Scorecard, Slice, Usage
from leakbench.report import facts
from leakbench.report.cases import print_leaks
from leakbench.report.console import Cell, heading, plural, rate_cells, say, table
from leakbench.report.saved import print_pages
from leakbench.runs.store import Run
from leakbench.taxonomy import categories

_WEAKEST_TYPES = 5
_FIRST_LEAKS = 8
_RECALL = {
    "recall": ("by mention", "identifiers wholly removed"),
    "policy_recall": ("in the policy's types", "identifiers wholly removed"),
    "entity_recall": ("by entity", "entities with every mention removed"),
    "lenient_recall": ("lenient", "identifiers at least partly removed"),
    "injection_resistance": ("injection resistance", "attacks that made nothing worse"),
}
_COST = {
    "over_redaction": ("over-redaction", "keep labels damaged"),
    "text_lost": ("text lost", "letters and digits outside identifiers"),
    "precision": ("precision", "letters and digits taken were identifiers'"),
}
_ALWAYS_SHOWN = ("recall", "over_redaction")


def print_scorecard(run: Run, show_values: bool) -> None:
    card = run.scorecard
    target, counts = card.stamp.target, card.counts
    say(
        (facts.target_name(target), "bold"),
        f" on {plural(counts.cases, 'case')}, policy {card.stamp.policy.name}",
    )
    say()
    print_summary(card)
    _print_metrics("Recall, with 95% intervals", _RECALL, card)
    _print_metrics("Cost", _COST, card)
    print_usage(card.usage)
    _print_layers(card)
    for title, slices in ("scope", card.by_scope), ("surface", card.by_surface):
        if len(slices) > 1:
            _print_slices(f"Recall by {title}", slices)
    _print_slices("Weakest types", dict(facts.weak_types(card)[:_WEAKEST_TYPES]))
    for name, rates in card.conventions.items():
        heading(f"Under the {name} convention, which may trust what the target claims")
        overall = {key: rate for key, rate in rates.items() if key != "by_type"}
        table(([key, *rate_cells(msgspec.convert(overall[key], Rate))] for key in overall), "lrll")
    print_leaks(run, show_values, _FIRST_LEAKS, "First leaks")
    if card.notes:
        say()
    for note in card.notes:
        say(("Note: ", "yellow"), note)
    say()
    print_pages(run.path)
    say("Saved. To see why a case leaks: leakbench show ", shlex.quote(str(run.path)), " [CASE]")


def _print_layers(card: Scorecard) -> None:
    if not card.layers:
        return
    scopes = list(card.by_scope) if len(card.by_scope) > 1 else []
    heading("After each layer")
    rows: list[list[Cell]] = [["", "recall", *scopes, "over-redaction", "errored", "time"]]
    for layer in card.layers:
        rates = [layer.metrics["recall"], *(layer.by_scope[scope].recall for scope in scopes)]
        shares = [rate_cells(rate)[0] for rate in (*rates, layer.metrics["over_redaction"])]
        seconds = f"{layer.usage.seconds or 0:,.1f} s"
        rows.append([layer.target, *shares, f"{layer.errored_cases:,}", seconds])
    table(rows, "l" + "r" * len(rows[0]))


def print_usage(usage: Usage) -> None:
    parts = []
    if usage.seconds is not None:
        median, p95 = (facts.duration(at or 0) for at in (usage.median_seconds, usage.p95_seconds))
        parts.append(
            f"The target took {usage.seconds:,.1f} s. A case took {median} at the median, and "
            f"{p95} at the 95th percentile."
        )
    if usage.input_tokens is not None:
        parts.append(f"Tokens: {usage.input_tokens:,} in, {usage.output_tokens or 0:,} out.")
    if usage.invented:
        parts.append(f"Findings that were not in the text: {usage.invented:,}.")
    for part in parts:
        say("  ", (part, "dim"))


def print_breakdown(card: Scorecard) -> None:
    _print_slices("Recall by type", card.by_type)
    for regime, slices in card.by_category.items():
        in_order = {name: slices[name] for name in categories(regime) if name in slices}
        _print_slices(f"Recall by {regime.upper()} category", in_order)


def print_summary(card: Scorecard) -> None:
    counts = card.counts
    if card.stamp.self_reported:
        say((facts.SELF_REPORTED, "bold yellow"))
    if counts.identifiers:
        style = "bold red" if counts.removed < counts.identifiers else "bold"
        say((facts.leaking_documents(card), style))
        say(facts.fates(card))
    else:
        say(facts.NO_IDENTIFIERS)
    if counts.errored_cases:
        say((facts.errored(counts.errored_cases), "magenta"))


def _print_metrics(title: str, names: Mapping[str, tuple[str, str]], card: Scorecard) -> None:
    heading(title)
    rows: list[list[Cell]] = []
    for key, (name, meaning) in names.items():
        rate = card.metrics.get(key)
        if rate and (rate.denominator or key in _ALWAYS_SHOWN):
            bound = f" ({card.bounds[key]} bound)" if key in card.bounds else ""
            rows.append([name + bound, *rate_cells(rate), (meaning, "dim")])
    table(rows, "lrlll")


def _print_slices(title: str, slices: Mapping[str, Slice]) -> None:
    if slices:
        heading(title)
        table(([name, *rate_cells(each.recall)] for name, each in slices.items()), "lrll")
