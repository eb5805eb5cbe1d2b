"""A redactor's run, for `show` and `gate`."""

from collections.abc import Mapping
from pathlib import Path

from leakbench.api.kinds.kind import Kind
from leakbench.report.cases import print_case, print_costs, print_leaks
from leakbench.report.scorecard import print_breakdown, print_summary
from leakbench.runs.baseline import Header, observe
from leakbench.runs.changes import ERRORED, Change
from leakbench.runs.gate import GateResult, hold_to_baseline
from leakbench.runs.gate_limits import GateLimits, is_all_empty, missed_limits
from leakbench.runs.store import Run


def _show_run(run: Run, case_id: str | None, show_values: bool) -> None:
    if case_id is not None:
        print_case(run, case_id, show_values)
        return
    print_summary(run.scorecard)
    print_breakdown(run.scorecard)
    print_leaks(run, show_values, None, "Leaks")
    print_costs(run, show_values)


def _hold_run(
    run: Run, header: Header, path: Path, update: bool, accept: Mapping[str, str]
) -> GateResult:
    observations = (observe(verdict, run.scorecard.stamp.repeat) for verdict in run.verdicts())
    return hold_to_baseline(header, observations, path, update, accept)


def _check_limits(run: Run, limits: GateLimits) -> list[Change]:
    changes = list(missed_limits(run.scorecard, limits))
    if run.scorecard.counts.errored_cases:
        changes += [Change("errored", each.id, ERRORED) for each in run.verdicts() if each.errored]
    return changes


def _is_all_empty(run: Run) -> bool:
    """A baseline shows an empty output as lost text, except in a case that is partly labelled."""
    return bool(run.scorecard.counts.partly_labelled_cases) and is_all_empty(run.scorecard)


KIND = Kind(Run, _show_run, _hold_run, _check_limits, _is_all_empty)
