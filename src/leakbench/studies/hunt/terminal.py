"""A hunt in the terminal."""

import shlex
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import regex

from leakbench.report.console import VERDICT_STYLES, Styled, heading, rate_cells, say, table
from leakbench.report.text import plural, target_name, visible
from leakbench.runs.printing import print_pages
from leakbench.runs.store import PRIVATE
from leakbench.studies.hunt.campaign import Finding, Results
from leakbench.studies.hunt.families import FAMILIES
from leakbench.studies.hunt.records import ERRORS, OVER_REDACTION, Fairness, HuntScorecard, Outcome

_MARKS: dict[Outcome, tuple[str, str, str]] = {
    "found": ("X", "bold red", "leaks"),
    "combined": ("+", "red", "leaks with another family"),
    "unproven": ("~", "yellow", "leaked, but has no proof of its own"),
    "errored": ("!", "magenta", "errored"),
    "held": (".", "dim", "held"),
}
_ALL_SHOWN = 40  # findings; past this, only each family's smallest
_ERRORS_SHOWN = 8
_WIDTH, _AROUND = 200, 30
# Python counts some invisible characters as printable, and a loose accent hides in its letter.
_UNSEEN = regex.compile(r"[\p{Default_Ignorable_Code_Point}\u0300-\u036f]")
_DECEPTIVE = ("dashes", "look_alikes", "unicode_forms")


def print_hunt(
    results: Results, path: Path, findings_path: Path, show_values: bool, show_all: bool
) -> None:
    card = results.scorecard
    target, counts = card.stamp.target, card.counts
    say(
        (target_name(target), "bold"),
        f", {counts.calls:,} of {plural(counts.budget, 'call')}, seed {card.stamp.seed}",
        f", policy {card.stamp.policy.name}",
    )
    _print_grid(card)
    _print_examples(results.findings, card.stamp.synthetic or show_values, show_all)
    _print_cost(results, path)
    if card.fairness:
        _print_fairness(card.fairness)
    _print_errors(card, path)
    say()
    for note in card.notes:
        say(("Note: ", "yellow"), note)
    print_pages(path)
    _print_summary(card, path, findings_path)


def _print_grid(card: HuntScorecard) -> None:
    types = list(card.grid)
    families = [f.name for f in FAMILIES if any(f.name in row for row in card.grid.values())]
    if families:
        heading("Types and families")
        width = max(map(len, families)) + 1
        for at, name in enumerate(types):
            say(" " * (width + 2), ("| " * at, "dim"), name)
        for family in families:
            outcomes = (card.grid[name].get(family) for name in types)
            marks = [(f"{_MARKS[o][0]} ", _MARKS[o][1]) if o else "  " for o in outcomes]
            say("  ", family.ljust(width), *marks)
        used = {outcome for row in card.grid.values() for outcome in row.values()}
        legend = [f"{mark} {meaning}" for o, (mark, _, meaning) in _MARKS.items() if o in used]
        say("  ", ("   ".join([*legend, "blank: does not apply, or not reached"]), "dim"))
    say()
    if card.not_covered:
        say(("Not covered", "bold"), ", since even plain ones leak: ", ", ".join(card.not_covered))
    if card.untested:
        say(("Not tested", "bold"), ", for lack of calls or answers: ", ", ".join(card.untested))


def _print_examples(findings: Sequence[Finding], may_show: bool, show_all: bool) -> None:
    if not findings:
        return
    if not may_show:
        say(("The examples are private. Add --show-values to see them.", "dim"))
        return
    show_all = show_all or len(findings) <= _ALL_SHOWN
    heading("Smallest examples" if show_all else "The smallest example of each family")
    rows: list[list[Styled]] = []
    for family in FAMILIES:
        own = [each for each in findings if each.case.meta["family"] == family.name]
        own.sort(key=lambda each: (len(each.case.meta["with"]), len(each.case.text)))
        rows += map(_example, own if show_all else own[:1])
    table(rows)
    if not show_all:
        say("  ", (f"Add --all to see all {len(findings):,}.", "dim"))


def _example(finding: Finding) -> list[Styled]:
    case, first = finding.case, finding.verdict.identifiers[0]
    families = [case.meta["family"], *case.meta["with"]]
    text, remarks = case.text, []
    if len(text) > _WIDTH:
        start, end = max(first.start - _AROUND, 0), first.end + _AROUND
        text = "..." * (start > 0) + text[start:end] + "..." * (end < len(text))
        remarks.append(f"at {first.start:,} of {len(case.text):,} characters")
    value, twin = case.text[first.start : first.end], case.meta["twin"]["text"]
    odd = [each for each in value if not each.isascii() and each not in twin]
    if odd and set(families).intersection(_DECEPTIVE):
        remarks.append(f"U+{ord(odd[0]):04X} {unicodedata.name(odd[0], '').lower()}")
    if first.remains:
        remarks.append("leaves " + ", ".join(case.text[slice(*span)] for span in first.remains))
    shown = f"{text}   ({'; '.join(remarks)})" if remarks else text
    return [
        " + ".join(families),
        first.type,
        (first.verdict, VERDICT_STYLES[first.verdict]),
        _UNSEEN.sub(lambda found: found[0].encode("unicode_escape").decode(), visible(shown)),
    ]


def _print_cost(results: Results, path: Path) -> None:
    tried = results.scorecard.counts.harmless_kinds
    if not tried:
        return
    cases = results.over_redactions
    heading(f"Harmless text that was redacted: {len(cases)} of {plural(tried, 'kind')}")
    table(
        [case.meta["family"], ", ".join(str(each.value) for each in case.keep), (case.text, "dim")]
        for case in cases
    )
    if cases:
        say("  ", (f"These are in {path / OVER_REDACTION}.", "dim"))


def _print_fairness(fairness: Fairness) -> None:
    heading("Recall on names in the same sentences, with 95% intervals")
    table(
        ([each.origin, each.script, *rate_cells(each.recall)] for each in fairness.groups), "llrll"
    )
    gap = fairness.largest_gap
    if gap.value:
        value, low, high = (round(100 * share) for share in (gap.value, gap.low, gap.high))
        say(f"  Largest gap: {value} points ({low} to {high}), {gap.best} over {gap.worst}.")
    else:
        say("  Largest gap: none in this sample.")


def _print_errors(card: HuntScorecard, path: Path) -> None:
    if not card.counts.errored_calls:
        return
    heading(f"{plural(card.counts.errored_calls, 'call')} errored or timed out")
    commonest = list(card.errors_by_family.items())[:_ERRORS_SHOWN]
    table(([(f"{count:,}", "magenta"), family] for family, count in commonest), "rl")
    say("  ", (f"None is a finding. Inputs and messages are in {path / PRIVATE / ERRORS}.", "dim"))


def _print_summary(card: HuntScorecard, path: Path, findings_path: Path) -> None:
    counts = card.counts
    say()
    if not counts.findings:
        covered = plural(len(card.grid), "covered type")
        say(("No finding", "bold"), f" in {covered}. That does not show that nothing leaks.")
        say("Saved in ", shlex.quote(str(path)))
        return
    combined = f" Of these, {counts.combined:,} need several families." if counts.combined else ""
    say(
        (f"{plural(counts.findings, 'finding')}, one for each type and family.", "bold red"),
        combined,
    )
    say(
        "To replay them, with the same target, options and policy: leakbench run ",
        shlex.quote(str(findings_path)),
        " --target SPEC",
    )
