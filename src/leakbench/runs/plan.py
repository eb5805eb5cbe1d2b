"""Printing the calls that a dry run would make."""

from collections.abc import Iterable

from leakbench.report.console import say, table
from leakbench.report.text import plural
from leakbench.runs.executor import PlannedCalls


def print_plan(plan: Iterable[PlannedCalls]) -> None:
    say("A dry run: nothing was sent. The run would make these calls, and any retries:")
    table(
        (
            [
                each.name,
                plural(each.calls, "call"),
                f"to {each.host}" if each.host else "on this machine",
            ]
            for each in plan
        ),
        "lrl",
    )
