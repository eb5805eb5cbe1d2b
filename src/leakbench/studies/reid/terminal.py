"""Re-identification results in the terminal."""

import shlex

from leakbench.model import Rate
from leakbench.report.console import Styled, heading, rate_cells, say, table
from leakbench.report.text import percent, plural, quoted, target_name
from leakbench.runs.printing import print_pages
from leakbench.studies.reid.records import (
    AttackerScore,
    Expectation,
    FloorResult,
    Reid,
    ReidVerdict,
)
from leakbench.studies.reid.risk import K_BANDS, cases_by_k, worst_k

_LOWEST = 8


def print_reid(result: Reid, show_values: bool) -> None:
    card = result.scorecard
    target, counts, metrics = card.stamp.target, card.counts, card.metrics
    say(
        (target_name(target), "bold"),
        f" on {plural(counts.cases, 'case')}, against a table of {card.population.rows:,} people",
    )
    if card.illustrative:
        say(("Illustrative: the table is synthetic.", "bold yellow"))
    say()
    unknown = metrics.singled_out.numerator - counts.singled_out
    say(
        (
            f"{counts.singled_out:,} of {plural(counts.cases, 'output')} fit only one person.",
            "bold red" if metrics.singled_out.numerator else "bold",
        ),
        f" Another {unknown:,} could not be measured, and count the same." if unknown else "",
    )
    heading("Risk, with 95% intervals")
    rows: list[list[Styled]] = [
        ["singled out", *rate_cells(metrics.singled_out)],
        ["  where k is known", *rate_cells(metrics.measured_singled_out)] if unknown else [],
        ["  unredacted", *rate_cells(metrics.unredacted_singled_out)],
        ["expected success (mean 1/k)", *_expectation_cells(metrics.expected_success)],
        ["  unredacted", *_expectation_cells(metrics.unredacted_expected_success)],
        ["  chance", percent(card.chance), (f"1 in {card.population.rows:,}", "dim"), ""],
    ]
    table(filter(None, rows), "lrll")
    _print_spread(result.verdicts)
    linking = {name: rate_cells(rate) for name, rate in card.by_column.items()}
    heading("Columns, and the outputs that link on each")
    table(
        (
            [name or "(no name)", f"as {role}", *linking.get(name, ["", "", ""])]
            for name, role in card.population.columns.items()
        ),
        "llrll",
    )
    may_show = show_values or (card.stamp.synthetic and card.population.synthetic)
    if lowest := sorted(filter(lambda v: v.linked, result.verdicts), key=lambda v: worst_k(v.k)):
        heading("Lowest k")
        table(_case_cells(each, result, may_show) for each in lowest[:_LOWEST])
    if card.attacker:
        _print_attacker(card.attacker)
    say()
    for note in card.notes:
        say(("Note: ", "yellow"), note)
    print_pages(result.path)
    say("Saved. Each case's k is in ", shlex.quote(str(result.path / "verdicts.jsonl")))
    if card.gate:
        _print_gate(card.gate, result, may_show)


def _expectation_cells(mean: Expectation) -> list[Styled]:
    return [*rate_cells(Rate(mean.value, mean.low, mean.high, 0, 0))[:2], ""]


def _print_spread(verdicts: list[ReidVerdict]) -> None:
    after = cases_by_k(each.k for each in verdicts)
    before = cases_by_k(each.unredacted_k for each in verdicts)
    heading("Cases by k, the number of people who fit")
    names = [name for name in [*K_BANDS, "unknown"] if after[name] or before[name]]
    rows = [[name, f"{after[name]:,}", f"{before[name]:,}"] for name in names]
    table([["k", "output", "unredacted"], *rows], "lrr")


def _case_cells(verdict: ReidVerdict, result: Reid, may_show: bool) -> list[Styled]:
    if verdict.k is None:
        return [verdict.id, "k unknown", "errored" if verdict.errored else "fits nobody"]
    linked = verdict.linked
    if may_show and linked:
        values = zip(linked, result.values[verdict.id], strict=True)
        linked = [f"{name} {quoted(value, 30)}" for name, value in values]
    return [verdict.id, f"k = {verdict.k:,}", ", ".join(linked)]


def _print_attacker(score: AttackerScore) -> None:
    heading(f"{score.model.name} picking from line-ups of {score.line_up}, with 95% intervals")
    rows: list[list[Styled]] = []
    for name, rate, answered in (
        ("on the output", score.accuracy, score.answered_accuracy),
        ("unredacted", score.unredacted_accuracy, score.unredacted_answered_accuracy),
    ):
        rows.append([name, *rate_cells(rate)])
        if answered.denominator < rate.denominator:
            rows.append(["  where it answered", *rate_cells(answered)])
    table([*rows, ["chance", percent(score.chance), "", ""]], "lrll")
    if score.usage.input_tokens is not None:
        say(
            "  ",
            (
                f"Tokens: {score.usage.input_tokens:,} in, {score.usage.output_tokens or 0:,} out.",
                "dim",
            ),
        )


def _print_gate(gate: FloorResult, result: Reid, may_show: bool) -> None:
    if gate.passed:
        say()
        if result.scorecard.status == "passed":
            say(("Gate passed.", "bold green"))
        else:
            say(("Gate incomplete: ", "bold yellow"), "no floor was missed, but calls errored.")
        return
    failing = set(gate.failing)
    verdicts = [each for each in result.verdicts if each.id in failing]
    heading("Cases under the floor")
    table(_case_cells(each, result, may_show) for each in verdicts)
    causes = []
    least, most = gate.floors.min_k or 1, gate.floors.max_singled_out
    if under := sum(worst_k(each.k) < least for each in verdicts):
        causes.append(f"k is under {least:,} in {plural(under, 'case')}")
    share = result.scorecard.metrics.singled_out.value or 0
    if most is not None and share > most:
        causes.append(f"{percent(share)} are singled out, and the most allowed is {percent(most)}")
    say()
    say(("Gate failed: ", "bold red"), "; ".join(causes) + ".")
