"""Printing a dry run, or a finished folder with its text only where the user may see it."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from leakbench.errors import LeakbenchError
from leakbench.report.console import say, table
from leakbench.report.findings import FindingFilter, print_findings
from leakbench.report.terminal import print_case, print_document
from leakbench.report.text import plural
from leakbench.runs.executor import PlannedCalls
from leakbench.runs.pages import document_of, reporting_on
from leakbench.runs.store import PRIVATE_REPORT, REPORT
from leakbench.runs.stored_cases import find_line
from leakbench.runs.study import AnyStudy


def print_result(study: AnyStudy, show_values: bool) -> None:
    """Print the short form of a result that a job has just written, and where to find the rest."""
    with reporting_on(study.path):
        document, with_text = study.view(), may_show(study, show_values)
        print_document(document, in_full=False, with_text=with_text)
    if document.cases.has_private_text and document.cases.ranking.worst() and not with_text:
        say_why_hidden(study)
    say()
    print_pages(study.path)
    for step in document.next_steps:
        say(step)
    say("Saved. To see why a case leaks: leakbench show ", shlex.quote(str(study.path)), " CASE")
    _suggest_cause(study)


def show(
    study: AnyStudy, case_id: str | None, wanted: FindingFilter, in_full: bool, show_values: bool
) -> None:
    """Print one case, the findings that fit a filter, or else the result."""
    if case_id is not None and any(each is not None for each in wanted):
        raise LeakbenchError("A case is shown whole. Leave out --cause, --type and --verdict.")
    document, with_text = document_of(study), may_show(study, show_values)
    with reporting_on(study.path):
        if case_id is not None:
            (case,) = document.cases.read([find_line(study, case_id)], with_text)
            print_case(case, document.warnings if study.scorecard.stamp.self_reported else ())
        elif any(each is not None for each in wanted):
            print_findings(document, wanted, in_full, with_text)
        else:
            print_document(document, in_full=in_full, with_text=with_text)
            if not in_full:
                say()
                say("To see more, add a case's id, --type NAME, --verdict WORD or --all.")
                _suggest_cause(study)
    is_hidden = document.cases.has_private_text and not with_text
    if is_hidden and (case_id is not None or document.cases.ranking.worst()):
        say_why_hidden(study)


def _suggest_cause(study: AnyStudy) -> None:
    if getattr(study.scorecard, "causes", None) and study.has_stored_cases():
        say("To see a cause's misses: leakbench show ", shlex.quote(str(study.path)), " --cause 1")


def may_show(study: AnyStudy, show_values: bool) -> bool:
    return (show_values or study.scorecard.stamp.synthetic) and study.has_private()


def say_why_hidden(study: AnyStudy) -> None:
    say()
    if study.has_private():
        say(("The text is private. Add --show-values to see it.", "dim"))
    else:
        say(("The run has no private/ folder, so its text is not here.", "dim"))


def print_pages(folder: Path) -> None:
    for title, page in ("Report to share", REPORT), ("Private report", PRIVATE_REPORT):
        if (folder / page).is_file():
            say(f"{title}: ", shlex.quote(str(folder / page)))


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
