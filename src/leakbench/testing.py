"""For your own tests: assert that a redactor leaks nothing."""

import tempfile
from collections.abc import Iterator, Sequence

from leakbench.errors import LeakbenchError
from leakbench.model import Case, CaseVerdict, Policy, Range
from leakbench.report.text import plural, quoted, visible
from leakbench.runs.arguments import StrPath, as_list
from leakbench.runs.calling import Spec
from leakbench.runs.gate_limits import GateLimits, missed_limits, why_no_recall
from leakbench.runs.printing import may_show
from leakbench.runs.stored_cases import with_cases
from leakbench.studies.run.job import run
from leakbench.studies.run.records import stored_outputs
from leakbench.studies.run.study import Run
from leakbench.suites.suite import SuiteSource
from leakbench.taxonomy import canonical_type

__all__ = ["assert_no_leaks"]

__tracebackhide__ = True  # pytest would print these frames' arguments, and so the suite's text
_MOST_SHOWN = 20


def assert_no_leaks(
    redact: Spec,
    suite: SuiteSource = None,
    *,
    types: Sequence[str] = (),
    policy: StrPath | Policy | None = None,
    check_keep: bool = False,
    max_over_redaction: float | None = None,
    min_structure_kept: float | None = None,
    show_values: bool = False,
) -> None:
    """Raise an AssertionError that lists each leak, partial leak and case that errored.

    `redact` and `suite` are as for `leakbench.run`. `types` limits the check to those types, and
    `check_keep` extends it to keep labels. `max_over_redaction` is the share of those that may be
    damaged, and `min_structure_kept` that of JSON cases that must keep their keys. A redactor that
    discards all text fails. Values show on request, or if synthetic.
    """
    wanted = {canonical_type(name) for name in as_list(types)}
    limits = GateLimits({}, max_over_redaction, min_structure_kept)
    with tempfile.TemporaryDirectory() as folder:
        try:
            done = run(suite, redact, out=folder, policy=policy)
        except LeakbenchError as error:
            raise error.with_traceback(None) from None  # its frames hold the text
        _check_measurable(done, wanted, check_keep)
        shown = may_show(done, show_values)
        faults = [
            (verdict, case, line)
            for verdict, case in with_cases(done, shown)
            for line in _faults(verdict, case, wanted, check_keep)
        ]
        lines = [
            f"  {verdict.id}: {line}{_error(done, case) if verdict.errored else ''}"
            for verdict, case, line in faults[:_MOST_SHOWN]
        ]
    card, failed = done.scorecard, len({verdict.id for verdict, _, _ in faults})
    costs = [why] if (why := why_no_recall(card)) else []
    costs += [each.detail for each in missed_limits(card, limits)]
    if not faults:
        if costs:
            raise AssertionError(visible(f"{card.stamp.target.name} failed: {'; '.join(costs)}."))
        return
    head = f"{card.stamp.target.name} failed {failed:,} of {plural(card.counts.cases, 'case')}:"
    if len(faults) > _MOST_SHOWN:
        lines.append(f"  and {len(faults) - _MOST_SHOWN:,} more")
    lines += [f"Also, {cost}." for cost in costs]
    if not shown:
        lines.append("The text is private. Pass show_values=True to see it.")
    raise AssertionError("\n".join(map(visible, [head, *lines])))


def _check_measurable(done: Run, wanted: set[str], check_keep: bool) -> None:
    """Refuse an assertion that could not fail."""
    card = done.scorecard
    if card.stamp.self_reported:
        raise LeakbenchError("This target grades itself. Use a mode that returns text.")
    if not card.counts.identifiers:
        raise LeakbenchError("The suite labels no identifier, so nothing could leak. Label some.")
    if check_keep and not card.counts.keep:
        raise LeakbenchError(
            "The suite has no harmless phrase to check. Add some, or drop check_keep."
        )
    if absent := sorted(wanted - card.by_type.keys()):
        raise LeakbenchError(
            f"The suite has no identifier of type {absent[0]}. It has {', '.join(card.by_type)}."
        )


def _faults(
    verdict: CaseVerdict, case: Case | None, wanted: set[str], check_keep: bool
) -> Iterator[str]:
    def value(*ranges: Range) -> str:
        return " " + quoted(" ... ".join(case.text[a:b] for a, b in ranges)) if case else ""

    def place(start: int, end: int) -> str:
        return f"{value((start, end))} at {start}-{end}"

    if verdict.errored:
        yield "the redactor raised an error, timed out or returned no output"
        return
    for each in verdict.identifiers:
        if each.verdict != "removed" and (not wanted or canonical_type(each.type) in wanted):
            label = each.type + place(each.start, each.end) + f" in {each.path}" * bool(each.path)
            left = f":{value(*each.remains)} remains" if case and each.remains else ""
            yield f"{label} leaked" + (f" in part{left}" if each.verdict == "partial" else "")
    for keep in verdict.keep if check_keep else ():
        if not keep.kept:
            yield f"harmless phrase{place(keep.start, keep.end)} was damaged"


def _error(done: Run, case: Case | None) -> str:
    """Return the last line of a case's error, which names the exception."""
    errors = [output.error or "" for output in stored_outputs(done, case.id)] if case else []
    return "".join(f": {line}" for error in errors for line in error.splitlines()[-1:])
