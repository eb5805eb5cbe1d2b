"""Holding a run to a baseline and to floors."""

import filecmp
import os
import shlex
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from leakbench.errors import LeakbenchError
from leakbench.evidence.recounting import check_figures
from leakbench.files import SCORECARD, atomic_output, is_signed, write_atomically
from leakbench.judging import JUDGE_VERSION, load_policy
from leakbench.model import Policy
from leakbench.report.junit import as_junit
from leakbench.report.markdown import as_markdown
from leakbench.runs.arguments import StrPath
from leakbench.runs.base_baseline import review_baseline
from leakbench.runs.baseline import SCHEMA, Header, read_baseline, read_header
from leakbench.runs.changes import CHANGED, DROPPED, WHOLE_RUN, Change
from leakbench.runs.gate import GateResult, check_comparable, check_same_key, status_of
from leakbench.runs.gate_limits import Floors, GateLimits
from leakbench.runs.gate_record import GateRecord, accepted_losses, read_gate, record_gate
from leakbench.runs.lock import locked_if_writable
from leakbench.runs.own_files import OwnFiles
from leakbench.runs.pages import document_of, write_pages
from leakbench.runs.rekeying import fit_to_run, needs_rekeying, rekey
from leakbench.runs.store import GATE, GATE_BASELINE, JUNIT, MARKDOWN, REPORT, kind_of
from leakbench.runs.study import AnyStudy, Study
from leakbench.secret import check_lasting, how_to_share_own_secret, secret_named
from leakbench.studies import find_study


def gate(
    run: AnyStudy | StrPath,
    baseline: StrPath | None = None,
    *,
    update: bool = False,
    accept: Mapping[str, str] | None = None,
    new_suite: str | None = None,
    min_recall: float | Floors | None = None,
    max_over_redaction: float | None = None,
    min_structure_kept: float | None = None,
    base_baseline: StrPath | None = None,
    approved: bool = False,
) -> GateResult:
    """Hold a run to a baseline, to floors and ceilings on its rates, or to both.

    `accept` maps a case's id, or a pattern with `*`, to the reason for its loss. `new_suite` is the
    reason why the suite was replaced: it updates the baseline, and accepts each dropped or changed
    case. `min_recall` may map types to floors, with None for all types. With `base_baseline`, the
    base branch's copy, the run is held to both, and `baseline` may be weaker only by accepted
    losses that are `approved`.
    """
    run = _open_gated(run.path if isinstance(run, Study) else run)
    floors: Floors = {None: min_recall} if isinstance(min_recall, int | float) else min_recall or {}
    limits = GateLimits(floors, max_over_redaction, min_structure_kept)
    update = update or new_suite is not None
    if limits and not run.has_limits:
        flag = limits.flags()[0]
        raise LeakbenchError(f"{flag} is not for a {run.kind} folder. Leave it out.")
    if baseline is None and (update or accept or base_baseline or not limits):
        or_floor = ", or a floor with --min-recall" if run.has_limits and not limits else ""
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
        run = _open_gated(run.path)  # it may have been replaced before the lock was taken
        check_figures(run)
        _check_record_names(run.path)
        if held_to and (update or accept) and run.why_discarded():
            # Its gains are not real, so it is compared and never recorded.
            update, accept, new_suite = False, None, None
            held_to = held_to if held_to.exists() else None
        if held_to is None:
            return _conclude(run, result, None, limits)
        fitted = fit_to_run(run, held_to, Path(scratch, "own"))
        if base_baseline:
            base = fit_to_run(run, Path(base_baseline), Path(scratch, "base"))
            merged = Path(scratch, GATE_BASELINE)
            fitted, result = _hold_both(run, fitted, base, approved, merged)
            return _conclude(run, result, fitted, limits)
        if not (update or accept):
            return _conclude(run, _hold(run, fitted), fitted, limits)

        if new_suite and fitted.exists():
            replaced = dict.fromkeys(_replaced_cases(run, fitted), new_suite)
            accept = replaced | dict(accept or {})
        draft = _draft(run, fitted, Path(scratch, "draft"), update)
        was_keyed = held_to.exists() and read_header(held_to).key_id
        result = _hold(run, draft, update, accept)
        if draft.exists() and (result.written or result.passed):
            result.written = _save(run, draft, held_to)
        result = _conclude(run, result, draft, limits)
        if result.written and not was_keyed and secret_named(read_header(held_to).key_id):
            # The run's record does not keep this note, since it names a path on this machine.
            note = f"The baseline's hashes are keyed with your secret. {how_to_share_own_secret()}"
            result.notes = [*result.notes, note]
        return result


def gate_new(
    run: AnyStudy, baseline: StrPath | None, limits: GateLimits | None = None
) -> GateResult:
    """Gate a run that a command has just written, whose figures then need no recount."""
    held_to = None if baseline is None else Path(baseline)
    with locked_if_writable(run.path), tempfile.TemporaryDirectory() as scratch:
        run = _open_gated(run.path)
        held_to = held_to and fit_to_run(run, held_to, Path(scratch, "own"))
        result = _hold(run, held_to) if held_to else GateResult(passed=True, changes=[])
        return _conclude(run, result, held_to, limits or GateLimits())


def _open_gated(path: StrPath) -> AnyStudy:
    study, folder = find_study(kind_of(path)), Path(path)
    if not study.has_gate:
        raise LeakbenchError(
            f"{folder} holds a {study.kind}, which `gate` does not take. Its results are in "
            f"{folder / SCORECARD}. {study.instead_of_gate.format(folder=shlex.quote(str(folder)))}"
        )
    return study(folder)


def _draft(run: AnyStudy, baseline: Path, draft: Path, update: bool) -> Path:
    """Copy a baseline for the gate to edit, so that no plain hash is ever written to the user's."""
    check_lasting(run.scorecard.stamp.key_id)
    if baseline.exists() or not update:
        check_comparable(baseline, read_baseline(baseline).header, _header(run))
        shutil.copyfile(baseline, draft)
    return draft


def _save(run: AnyStudy, draft: Path, baseline: Path) -> bool:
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
        if os.path.lexists(run / name) and not OwnFiles(run).is_shareable(name):
            raise LeakbenchError(
                f"{run / name} is not leakbench's, and the gate keeps its result under that name. "
                "Move it."
            )


def _is_reason(reason: object) -> bool:
    return isinstance(reason, str) and bool(reason.strip())


def _replaced_cases(run: AnyStudy, baseline: Path) -> list[str]:
    """List the cases that were dropped or changed, except those that errored."""
    changes = _hold(run, baseline).changes
    errored = {each.case for each in changes if each.kind == "errored"}
    replaced = (each.case for each in changes if each.detail in (DROPPED, CHANGED))
    return [id for id in replaced if id not in errored]


def _conclude(
    run: AnyStudy,
    held: GateResult,
    baseline: Path | None,
    limits: GateLimits,
) -> GateResult:
    """Finish the result that the baseline gave, and keep it in the folder."""
    result = _with_run_checks(run, held, limits)
    if not why_unrecorded(run.path):
        # No baseline is created from a run in which every case errored.
        record_gate(run, result, baseline if baseline and baseline.exists() else None, limits)
        _renew_reports(run)
    return result


def _with_run_checks(run: AnyStudy, held: GateResult, limits: GateLimits) -> GateResult:
    """Add the checks that are about the whole run, with or without a baseline."""
    changes = [*run.check_limits(limits), *held.changes]
    if (why := run.why_discarded()) and status_of(changes) != "failed":
        changes.append(Change("floor", WHOLE_RUN, why))
    if run.has_nothing_to_check():
        changes.append(Change("errored", WHOLE_RUN, "the suite has nothing to look for"))
    if self_reported := run.scorecard.stamp.self_reported:
        why = "the target graded itself, so there is no output to check"
        changes.append(Change("errored", WHOLE_RUN, why))
    return replace(held, self_reported=self_reported).with_changes(changes)


def why_unrecorded(run: Path) -> str | None:
    """Say why a gate's result cannot be kept in the run's folder, if it cannot."""
    if is_signed(run):
        return "signed"
    return None if os.access(run, os.W_OK) else "read-only"


def _renew_reports(run: AnyStudy) -> None:
    """Write again the reports that show an earlier gate. A user's own files are left alone."""
    own = OwnFiles(run.path)
    if own.is_shareable(REPORT):
        write_pages(run)
    for name, render in (MARKDOWN, as_markdown), (JUNIT, as_junit):
        if own.is_shareable(name):
            text = render({run.scorecard.stamp.target.name: document_of(run)})
            write_atomically(run.path / name, text.encode())


def _hold(
    run: AnyStudy,
    baseline: Path,
    update: bool = False,
    accept: Mapping[str, str] | None = None,
) -> GateResult:
    return run.hold(_header(run), baseline, update, accept or {})


def _header(run: AnyStudy) -> Header:
    stamp = run.scorecard.stamp
    return Header(SCHEMA, run.kind, stamp.judge_version, stamp.policy, stamp.key_id)


def _hold_both(
    run: AnyStudy, own: Path, base: Path, approved: bool, scratch: Path
) -> tuple[Path, GateResult]:
    """Hold a run to the base branch's baseline and to its own branch's.

    The branch's own baseline must hold too, since it is the base's once it is merged.
    """
    if own.exists():
        check_same_key(own, read_baseline(own).header.key_id, run.scorecard.stamp.key_id)
    held_to, edits = review_baseline(own, base, approved, scratch)
    result = _hold(run, held_to)
    changes = [*result.changes, *edits]
    seen = set(changes)
    changes += [
        Change("loss", each.case, f"against this branch's baseline, {each.detail}")
        for each in (_hold(run, own).changes if own.exists() else ())
        if each.kind in ("loss", "restacked") and each not in seen
    ]
    return held_to, result.with_changes(changes)


def check_recorded_gate(path: Path) -> GateRecord | None:
    """Return the folder's gate, if it has one.

    A pass that its baseline does not give is refused.
    """
    if not (path / GATE).exists():
        return None
    run = _open_gated(path)
    record = read_gate(run)
    assert record
    baseline = path / GATE_BASELINE if record.has_baseline else None
    if baseline and not baseline.exists():
        raise LeakbenchError(f"{baseline} is missing. Gate the run again.")
    held = _hold(run, baseline) if baseline else GateResult(passed=True, changes=[])
    passes = _with_run_checks(run, held, record.limits()) and record.status == "passed"
    if (record.passed and not passes) or record.accepted != accepted_losses(baseline):
        raise LeakbenchError(f"{path / GATE} is not what its baseline gives. Gate the run again.")
    return record


def check_baseline(baseline: StrPath, policy: StrPath | Policy, kind: str) -> None:
    """Refuse now, before any call is paid for, a baseline that the gate would refuse later."""
    made_by = read_baseline(Path(baseline)).header
    key_id = made_by.key_id if secret_named(made_by.key_id) else None
    header = Header(SCHEMA, kind, JUDGE_VERSION, load_policy(policy), key_id)
    check_comparable(Path(baseline), made_by, header)
