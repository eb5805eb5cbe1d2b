"""Explaining verdicts in the terminal. Document text shows only where the user may see it."""

from collections.abc import Iterator
from itertools import islice

from leakbench.judging import REASONS
from leakbench.judging.spans import output_text
from leakbench.model import Case, IdentifierVerdict, Range
from leakbench.report.console import VERDICT_STYLES, Cell, block, heading, quoted, say, table
from leakbench.report.privacy import find_case, may_show, say_why_hidden, with_cases
from leakbench.runs.store import Run, stored_outputs


def print_leaks(run: Run, show_values: bool, limit: int | None, title: str) -> None:
    """Each identifier that was not removed, and each case that errored."""
    shown = may_show(run, show_values)
    rows = list(islice(_leak_rows(run, shown), limit))
    if not rows:
        return
    heading(title)
    table(rows)
    if not shown:
        say_why_hidden(run)


def print_costs(run: Run, show_values: bool) -> None:
    rows: list[list[Cell]] = [
        [verdict.id, _at((keep.start, keep.end)), _quote(case, [(keep.start, keep.end)])]
        for verdict, case in with_cases(run, may_show(run, show_values))
        for keep in verdict.keep
        if not keep.kept and not verdict.errored
    ]
    if rows:
        heading("Damaged keep labels")
        table(rows)


def print_case(run: Run, case_id: str, show_values: bool) -> None:
    verdict, case = find_case(run, case_id, show_values)
    say(("Case ", "bold"), (verdict.id, "bold"), " errored" if verdict.errored else "")
    if run.scorecard.stamp.self_reported:
        say(("These verdicts are self-reported.", "yellow"))
    if case:
        _print_texts(run, case)
    if verdict.identifiers:
        heading("Identifiers")
        table(
            [
                _quote(case, [(each.start, each.end)]),
                *_verdict_cells(each, None if each.verdict == "leaked" else case),
            ]
            for each in verdict.identifiers
        )
    if verdict.keep:
        heading("Keep labels")
        table(
            [
                _quote(case, [(each.start, each.end)]),
                _at((each.start, each.end)),
                ("kept", "green") if each.kept else ("damaged", "yellow"),
            ]
            for each in verdict.keep
        )
    if verdict.lost and not verdict.errored:
        heading("Text lost outside identifiers")
        table([_quote(case, [each]), _at(each)] for each in verdict.lost)
    if not case:
        say_why_hidden(run)


def _print_texts(run: Run, case: Case) -> None:
    heading("Input")
    block(case.text)
    for at, layer in enumerate(run.scorecard.layers[:-1]):
        for output in stored_outputs(run, case.id, at)[:1]:
            heading(f"After {layer.target}")
            block(output.error or output_text(case.text, output))
    outputs = stored_outputs(run, case.id)
    for number, output in enumerate(outputs, 1):
        which = f" {number} of {len(outputs)}" if len(outputs) > 1 else ""
        if output.error is not None:
            heading(f"Error{which}")
            block(output.error)
        else:
            heading(f"Output{which}" + (", made from its spans" if output.text is None else ""))
            block(output_text(case.text, output))
    if not outputs:
        heading("The outputs have no row for this case.")


def _leak_rows(run: Run, shown: bool) -> Iterator[list[Cell]]:
    for verdict, case in with_cases(run, shown):
        if verdict.errored:
            yield [
                verdict.id,
                "",
                "",
                ("errored", VERDICT_STYLES["errored"]),
                "`show` gives the error",
            ]
            continue
        for each in verdict.identifiers:
            if each.verdict != "removed":
                yield [verdict.id, *_verdict_cells(each, case)]


def _verdict_cells(each: IdentifierVerdict, case: Case | None) -> list[Cell]:
    whole = [(each.start, each.end)]
    if each.remains:
        left = _quote(case, each.remains) or ", ".join(map(_at, each.remains))
        why = f"{left} remains" + (f" of {_quote(case, whole)}" if case else "")
    else:
        why = {
            "removed": "only what is allowed remains" if each.reason else "none of it remains",
            "leaked": f"{_quote(case, whole) or 'all of it'} remains",
        }.get(each.verdict, "the target gave no output")
    if each.runs and len(each.runs) > 1:
        why += f" (in {each.runs[each.verdict]} of {sum(each.runs.values())} repeats)"
    if each.expected_miss and each.verdict != "removed":
        why += " (expected miss)"
    if each.reason:
        why += f". {REASONS[each.reason]}"
    return [each.type, _at(whole[0]), (each.verdict, VERDICT_STYLES[each.verdict]), why]


def _at(span: Range) -> str:
    return f"{span[0]}-{span[1]}"


def _quote(case: Case | None, ranges: list[Range]) -> str:
    return quoted(" ... ".join(case.text[start:end] for start, end in ranges)) if case else ""
