"""Holding a run to a baseline and to floors."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from leakbench.api.kinds import Kind, open_folder
from leakbench.api.stored import check_figures
from leakbench.errors import LeakbenchError
from leakbench.files import atomic_output, is_signed, write_atomically
from leakbench.judging import JUDGE_VERSION, load_policy
from leakbench.model import Policy
from leakbench.report.junit import as_junit
from leakbench.report.markdown import as_markdown
from leakbench.report.summaries import summarise
from leakbench.runs.arguments import StrPath
from leakbench.runs.base_baseline import review_baseline
from leakbench.runs.baseline import SCHEMA, Header, read_baseline, read_header
from leakbench.runs.changes import CHANGED, DROPPED, WHOLE_RUN, Change
from leakbench.runs.gate import GateResult, check_comparable, check_same_key, status_of
from leakbench.runs.gate_limits import ALL_EMPTY, Floors, GateLimits
from leakbench.runs.gate_record import GateRecord, accepted_losses, read_gate, record_gate
from leakbench.runs.lock import locked_if_writable
from leakbench.runs.own_files import is_shareable
from leakbench.runs.pages import write_pages
from leakbench.runs.rekeying import fit_to_run, needs_rekeying, rekey
from leakbench.runs.store import (
    GATE,
    GATE_BASELINE,
    JUNIT,
    MARKDOWN,
    REPORT,
    Folder,
    Run,
)
from leakbench.secret import check_lasting, how_to_share_own_secret, secret_named


def gate(
    run: Folder[Any, Any] | StrPath,
    baseline: StrPath | None = None,
    *,
    update: bool = False,
    accept: Mapping[str, str] | None = None,
    new_suite: str | None = None,
    min_recall: float | Floors | None = None,
    max_over_redaction: float | None = None,
    base_baseline: StrPath | None = None,
    approved: bool = False,
) -> GateResult:
    """Hold a run to a baseline, to floors on recall, to a ceiling on over-redaction, or to several.

    `accept` maps a case's id, or a pattern with `*`, to the reason for its loss. `new_suite` is the
    reason why the suite was replaced: it updates the baseline, and accepts each dropped or changed
    case. `min_recall` may map types to floors, with None for all types. With `base_baseline`, the
    base branch's copy, the run is held to both, and `baseline` may be weaker only by accepted
    losses that are `approved`.
    """
    kind, run = open_folder(run)
    floors: Floors = {None: min_recall} if isinstance(min_recall, int | float) else min_recall or {}
    limits = GateLimits(floors, max_over_redaction)
    update = update or new_suite is not None
    if limits and not kind.check_limits:
        flag = "--min-recall" if floors else "--max-over-redaction"
        raise LeakbenchError(f"{flag} is not for a {run.kind} folder. Leave it out.")
    if baseline is None and (update or accept or base_baseline or not limits):
        or_floor = ", or a floor with --min-recall" if kind.check_limits and not limits else ""
        raise LeakbenchError(f"Name a baseline with --baseline{or_floor}.")
    if accept and not (isinstance(accept, Mapping) and all(map(_is_reason, accept.values()))):
        raise LeakbenchError("--accept needs a --reason, which the baseline keeps.")
    if new_suite is not None and not _is_reason(new_suite):
        raise LeakbenchError("--new-suite needs a --reason, which the baseline keeps.")
    if base_baseline and (update or accept):
        raise LeakbenchError(
            "--base-baseline only checks. Leave out --update, --accept and --new-suite."
        )
    if approved and not base_baseline:
        raise LeakbenchError("--approved goes with --base-baseline.")

    held_to = None if baseline is None else Path(baseline)
    result = GateResult(passed=True, changes=[])
    with locked_if_writable(run.path), tempfile.TemporaryDirectory() as scratch:
        kind, run = open_folder(run.path)  # it may have been replaced before the lock was taken
        check_figures(run.path)
        _check_record_names(run.path)
        if held_to and (update or accept) and kind.is_all_empty(run):
            # Its gains are not real, so it is compared and never recorded.
            update, accept, new_suite = False, None, None
            held_to = held_to if held_to.exists() else None
        if held_to is None:
            return _conclude(kind, run, result, None, limits)
        fitted = fit_to_run(run, held_to, Path(scratch, "own"))
        if base_baseline:
            base = fit_to_run(run, Path(base_baseline), Path(scratch, "base"))
            merged = Path(scratch, GATE_BASELINE)
            fitted, result = _hold_both(kind, run, fitted, base, approved, merged)
            return _conclude(kind, run, result, fitted, limits)
        if not (update or accept):
            return _conclude(kind, run, _hold(kind, run, fitted), fitted, limits)

        if new_suite and fitted.exists():
            replaced = dict.fromkeys(_replaced_cases(kind, run, fitted), new_suite)
            accept = replaced | dict(accept or {})
        draft = _draft(run, fitted, Path(scratch, "draft"), update)
        was_keyed = held_to.exists() and read_header(held_to).key_id
        result = _hold(kind, run, draft, update, accept)
        if draft.exists() and (result.written or result.passed):
            result.written = _save(run, draft, held_to)
        result = _conclude(kind, run, result, draft, limits)
        if result.written and not was_keyed and secret_named(read_header(held_to).key_id):
            # The run's record does not keep this note, since it names a path on this machine.
            note = f"The baseline's hashes are keyed with your secret. {how_to_share_own_secret()}"
            result.notes = [*result.notes, note]
        return result


def gate_new(
    run: Folder[Any, Any], baseline: StrPath | None, limits: GateLimits | None = None
) -> GateResult:
    """Gate a run that a command has just written, whose figures then need no recount."""
    held_to = None if baseline is None else Path(baseline)
    with locked_if_writable(run.path), tempfile.TemporaryDirectory() as scratch:
        kind, run = open_folder(run.path)
        held_to = held_to and fit_to_run(run, held_to, Path(scratch, "own"))
        result = _hold(kind, run, held_to) if held_to else GateResult(passed=True, changes=[])
        return _conclude(kind, run, result, held_to, limits or GateLimits())


def _draft(run: Folder[Any, Any], baseline: Path, draft: Path, update: bool) -> Path:
    """Copy a baseline for the gate to edit, so that no plain hash is ever written to the user's."""
    check_lasting(run.scorecard.stamp.key_id)
    if baseline.exists() or not update:
        check_comparable(baseline, read_baseline(baseline).header, _header(run))
        shutil.copyfile(baseline, draft)
    return draft


def _save(run: Folder[Any, Any], draft: Path, baseline: Path) -> bool:
    """Write the edited draft as the baseline, and return whether that changed it."""
    if needs_rekeying(run):
        draft = shutil.copyfile(draft, draft.with_name("rekeyed"))
        rekey(run, draft)
    if baseline.exists() and filecmp.cmp(draft, baseline, shallow=False):
        return False
    with draft.open("rb") as source, atomic_output(baseline) as copy:
        shutil.copyfileobj(source, copy)
    return True


def _check_record_names(run: Path) -> None:
    """Refuse to record a gate over a user's own file."""
    for name in () if why_unrecorded(run) else (GATE, GATE_BASELINE):
        if os.path.lexists(run / name) and not is_shareable(run, name):
            raise LeakbenchError(
                f"{run / name} is not leakbench's, and the gate keeps its result under that name. "
                "Move it."
            )


def _is_reason(reason: object) -> bool:
    return isinstance(reason, str) and bool(reason.strip())


def _replaced_cases(kind: Kind[Any], run: Folder[Any, Any], baseline: Path) -> list[str]:
    """List the cases that were dropped or changed, except those that errored."""
    changes = _hold(kind, run, baseline).changes
    errored = {each.case for each in changes if each.kind == "errored"}
    replaced = (each.case for each in changes if each.detail in (DROPPED, CHANGED))
    return [id for id in replaced if id not in errored]


def _conclude(
    kind: Kind[Any],
    run: Folder[Any, Any],
    held: GateResult,
    baseline: Path | None,
    limits: GateLimits,
) -> GateResult:
    """Finish the result that the baseline gave, and keep it in the folder."""
    result = _with_run_checks(kind, run, held, limits)
    if not why_unrecorded(run.path):
        # No baseline is created from a run in which every case errored.
        record_gate(run, result, baseline if baseline and baseline.exists() else None, limits)
        _renew_reports(run.path)
    return result


def _with_run_checks(
    kind: Kind[Any], run: Folder[Any, Any], held: GateResult, limits: GateLimits
) -> GateResult:
    """Add the checks that are about the whole run, with or without a baseline."""
    changes = [*(kind.check_limits(run, limits) if kind.check_limits else ()), *held.changes]
    if kind.is_all_empty(run) and status_of(changes) != "failed":
        changes.append(Change("floor", WHOLE_RUN, ALL_EMPTY))
    if kind.has_nothing_to_check(run):
        changes.append(Change("errored", WHOLE_RUN, "the suite has nothing to look for"))
    if self_reported := run.scorecard.stamp.self_reported:
        why = "the target graded itself, so there is no output to check"
        changes.append(Change("errored", WHOLE_RUN, why))
    return replace(held, self_reported=self_reported).with_changes(changes)


def why_unrecorded(run: Path) -> str | None:
    """Why a gate's result cannot be kept in the run's folder."""
    if is_signed(run):
        return "signed"
    return None if os.access(run, os.W_OK) else "read-only"


def _renew_reports(run: Path) -> None:
    """Those that are there show an earlier gate. A user's own file of such a name is left alone."""
    if is_shareable(run, REPORT):
        write_pages(run)
    if stale := [name for name in (MARKDOWN, JUNIT) if is_shareable(run, name)]:
        summary = summarise(run)
        named = {summary.folder.scorecard.stamp.target.name: summary}
        for name in stale:
            text = as_markdown(named, None) if name == MARKDOWN else as_junit(named)
            write_atomically(run / name, text.encode())


def _hold(
    kind: Kind[Any],
    run: Folder[Any, Any],
    baseline: Path,
    update: bool = False,
    accept: Mapping[str, str] | None = None,
) -> GateResult:
    if not kind.hold:
        raise LeakbenchError(f"A {run.kind} folder has no baseline. Leave out --baseline.")
    return kind.hold(run, _header(run), baseline, update, accept or {})


def _header(run: Folder[Any, Any]) -> Header:
    stamp = run.scorecard.stamp
    return Header(SCHEMA, run.kind, stamp.judge_version, stamp.policy, stamp.key_id)


def _hold_both(
    kind: Kind[Any], run: Folder[Any, Any], own: Path, base: Path, approved: bool, scratch: Path
) -> tuple[Path, GateResult]:
    """The branch's own baseline must hold too, since it is the base's once it is merged."""
    if own.exists():
        check_same_key(own, read_baseline(own).header.key_id, run.scorecard.stamp.key_id)
    held_to, edits = review_baseline(own, base, approved, scratch)
    result = _hold(kind, run, held_to)
    changes = [*result.changes, *edits]
    seen = set(changes)
    changes += [
        Change("loss", each.case, f"against this branch's baseline, {each.detail}")
        for each in (_hold(kind, run, own).changes if own.exists() else ())
        if each.kind in ("loss", "restacked") and each not in seen
    ]
    return held_to, result.with_changes(changes)


def check_recorded_gate(path: Path) -> GateRecord | None:
    """The folder's gate, if it has one. A pass that its baseline does not give is refused."""
    if not (path / GATE).exists():
        return None
    kind, run = open_folder(path)
    record = read_gate(run)
    assert record
    baseline = path / GATE_BASELINE if record.has_baseline else None
    if baseline and not baseline.exists():
        raise LeakbenchError(f"{baseline} is missing. Gate the run again.")
    held = _hold(kind, run, baseline) if baseline else GateResult(passed=True, changes=[])
    passes = _with_run_checks(kind, run, held, record.limits()) and record.status == "passed"
    if (record.passed and not passes) or record.accepted != accepted_losses(baseline):
        raise LeakbenchError(f"{path / GATE} is not what its baseline gives. Gate the run again.")
    return record


def check_baseline(baseline: StrPath, policy: StrPath | Policy, kind: str = Run.kind) -> None:
    """Refuse now, before any call is paid for, a baseline that the gate would refuse later."""
    made_by = read_baseline(Path(baseline)).header
    key_id = made_by.key_id if secret_named(made_by.key_id) else None
    header = Header(SCHEMA, kind, JUDGE_VERSION, load_policy(policy), key_id)
    check_comparable(Path(baseline), made_by, header)
