"""Printing a gate's result in the terminal."""

from collections.abc import Mapping

from leakbench.report.console import heading, say, table
from leakbench.report.text import SELF_REPORTED, plural
from leakbench.runs.changes import CHANGED, DROPPED, NEW_LEAK, Change
from leakbench.runs.gate import GateResult

_FAILURES = {
    "errored": "Not checked",
    "floor": "Floors that are not met",
    "ceiling": "Ceilings that are not met",
    "loss": "Losses",
}
_COUNTED = {
    "added": "Added",
    "restacked": "Held only after the last layer, since the layers changed (--update holds all)",
    "improved": "Improved",
    "caught": "With a known miss that is now caught",
    "accepted": "With an accepted loss",
    "flaky": "Flaky, with a change that does not repeat",
}
_MOST_SHOWN = 20


def print_gate(result: GateResult, advice: Mapping[str, str]) -> None:
    """Print what failed, count the rest and give the outcome.

    `advice` is for the losses that cannot be accepted.
    """
    for kind, title in _FAILURES.items():
        if changes := [change for change in result.changes if change.kind == kind]:
            heading(title)
            table([change.case, change.plain_detail] for change in changes[:_MOST_SHOWN])
        if len(changes) > _MOST_SHOWN:
            say(
                f"  And {len(changes) - _MOST_SHOWN:,} more. `leakbench show RUN --all` lists them."
            )
    say()
    for kind, title in _COUNTED.items():
        if cases := {change.case for change in result.changes if change.kind == kind}:
            say(f"{title}: {plural(len(cases), 'case')}.")
    losses = [change for change in result.changes if change.kind == "loss"]
    of_cases = [change for change in losses if change.detail not in advice]
    if result.self_reported:
        say((SELF_REPORTED, "bold yellow"))
    for note in result.notes:
        say((note, "yellow"))
    if result.written:
        say("The baseline was written." + (" Its losses were left out." if of_cases else ""))
    if result.passed:
        say(("Gate passed.", "bold green"))
    elif result.status == "incomplete":
        say(
            ("Gate incomplete: ", "bold yellow"),
            "nothing failed, but not everything could be checked. "
            "A case that errored never enters a baseline.",
        )
    for sentence in dict.fromkeys(advice[each.detail] for each in losses if each.detail in advice):
        say(("Gate failed. ", "bold red"), sentence)
    _print_losses(of_cases)
    if result.status == "failed" and not losses:
        missed = next(each for each in result.changes if each.kind in ("floor", "ceiling"))
        say(("Gate failed: ", "bold red"), f"{missed.detail}.")


def _print_losses(losses: list[Change]) -> None:
    """Count the cases that failed, and say how to record them if they are meant."""
    command = "leakbench gate RUN --baseline FILE"
    new = {each.case for each in losses if each.detail.startswith(NEW_LEAK)}
    if worse := {each.case for each in losses} - new:
        say(("Gate failed: ", "bold red"), f"{plural(len(worse), 'case')} got worse.")
        say(f"To accept one: {command} --accept ID --reason TEXT")
    if any(each.detail in (DROPPED, CHANGED) for each in losses):
        say(f"If the suite was replaced on purpose: {command} --new-suite --reason TEXT")
    if new:
        say(("Gate failed: ", "bold red"), f"{plural(len(new), 'new case')} leaked.")
        say(f"To record new cases as they are: {command} --update")
