"""Starting a run's journal, or taking up the one that an earlier start left."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from leakbench.errors import LeakbenchError
from leakbench.files import SCORECARD, create_private
from leakbench.model import Output, Stamp, TargetInfo
from leakbench.runs.journal import Entry, Header, Journal, write_journal
from leakbench.runs.store import (
    JOURNAL,
    PRIVATE,
    Run,
    RunWriter,
    check_free,
    has_private,
    is_unfinished,
    outputs_name,
    private_records,
)
from leakbench.secret import VARIABLE, is_first_version, key_sha256, secret_named, secret_path

RETRIED = "Calls that errored were made again with --retry-errors, and only their last try counts."
_STAGE = "journal"  # in the draft, where a journal is made whole before the run depends on it
_CODE_HASHES = "modules_sha256", "source_sha256"
_MUST_MATCH = {
    "rows": "--rows",
    "seed": "--seed",
    "repeat": "--repeat",
    "policy": "the policy",
}


def earlier_journal(
    writer: RunWriter, stamp: Stamp, force: bool, retry_errors: bool
) -> Journal | None:
    """That of an unfinished run, or else one made from the finished run unless `force` drops it."""
    if is_unfinished(writer.path):
        path = writer.path / PRIVATE / JOURNAL
    elif (writer.path / SCORECARD).exists() and (retry_errors or not force):
        path, run = writer.draft / _STAGE / JOURNAL, Run(writer.path)
        if not has_private(run):
            raise LeakbenchError(
                f"{run.path} has no outputs under {PRIVATE}/ to go on from. Run it again with "
                "--force alone."
            )
        card = run.scorecard
        header = Header(stamp=card.stamp, has_retried=RETRIED in card.notes)
        write_journal(path, header, _entries(run))
    elif retry_errors:
        raise LeakbenchError(f"{writer.path} holds no run to retry. Name its folder with --out.")
    else:
        check_free(writer.path, force)
        return None
    journal = Journal(path, retry_errors)
    if name := _what_changed(journal.header.stamp, stamp):
        journal.close()
        raise _changed(writer.path, name)
    return journal


def _what_changed(first: Stamp, stamp: Stamp) -> str | None:
    first_key = secret_named(first.key_id)
    if first.key_id and not first_key:
        return f"the secret ({VARIABLE}, or else {secret_path()})"
    # If version 0.1.0 began the run, one of the two hashes may be keyed and the other plain.
    then = key_sha256(None if first_key else secret_named(stamp.key_id), first.suite_sha256)
    if then != key_sha256(None if stamp.key_id else first_key, stamp.suite_sha256):
        return "the suite"
    fields = (field for field in _MUST_MATCH if getattr(stamp, field) != getattr(first, field))
    return next(map(_MUST_MATCH.get, fields), None)


def settings_key(first: Stamp) -> bytes | None:
    """The key that a target's settings were hashed with, if version 0.1.0 began the run."""
    return secret_named(first.key_id) if is_first_version(first.key_id) else None


def carry_over(first: Stamp, stamp: Stamp, unkeyed: TargetInfo, path: Path) -> None:
    """Refuse another target, and stamp the run with when and where it began.

    `unkeyed` is the target before the stamp keyed its hashes, which is how version 0.1.0 kept it.
    """
    old = _settings(first.target)
    if differences := min(
        (_differences(old, _settings(now)) for now in (stamp.target, unkeyed)), key=len
    ):
        raise _changed(path, f"the target ({', '.join(differences)})")
    # A policy counts ages up to the stamp's year.
    stamp.time = first.time
    if first.caller_commit:
        has_moved = stamp.caller_commit != first.caller_commit
        stamp.caller_dirty = first.caller_dirty or stamp.caller_dirty or has_moved
    else:
        stamp.caller_dirty = None
    stamp.caller_commit = first.caller_commit


@contextmanager
def journalled(writer: RunWriter, stamp: Stamp, earlier: Journal | None) -> Iterator[Journal]:
    """Finish the run inside this. Whatever stops it first is told how to resume."""
    private, stage = writer.path / PRIVATE, writer.draft / _STAGE
    if earlier is None:
        write_journal(stage / JOURNAL, Header(stamp=stamp))
    journal = earlier or Journal(stage / JOURNAL)
    try:
        journal.open_to_add()
        if stage.exists():
            _publish(stage, private)
        yield journal
    except BaseException as error:
        journal.close()
        if not is_unfinished(writer.path):
            raise
        if earlier is None and not journal.answers:
            _discard(writer.path)
            raise
        flag = "--retry-errors" if journal.retry_errors else "--resume"
        advice = (
            f"Outputs kept so far: {journal.answers:,}. To go on from them, run the same command "
            f"with {flag} --out {shlex.quote(str(writer.path))}"
        )
        if isinstance(error, OSError):
            cause = f"Cannot write the run to {writer.path}: {error.strerror}."
            raise LeakbenchError(f"{cause} {advice}") from None
        if isinstance(error, LeakbenchError):
            raise LeakbenchError(f"{error} {advice}") from None
        error.add_note(advice)
        raise
    finally:
        journal.close()


def _publish(stage: Path, private: Path) -> None:
    with create_private(stage / ".gitignore") as file:
        file.write(b"*\n")
    for name in ".gitignore", JOURNAL:
        (stage / name).replace(private / name)


def _discard(path: Path) -> None:
    (path / PRIVATE / JOURNAL).unlink()
    if not (path / SCORECARD).exists():  # of the run that this one was to replace
        (path / PRIVATE / ".gitignore").unlink()


def _entries(run: Run) -> Iterator[Entry]:
    layers = [*range(len(run.scorecard.layers) - 1), None]
    for repeat in range(run.scorecard.stamp.repeat):
        files = [private_records(run, outputs_name(repeat, layer), Output) for layer in layers]
        for verdict, *outputs in zip(run.verdicts(), *files, strict=False):
            for layer, output in enumerate(outputs):
                yield Entry(verdict.hash, repeat, layer, output)
                if output.error is not None:
                    break


def _settings(info: TargetInfo) -> dict[str, Any]:
    """As they are once they have been stored, by the name that a refusal gives each."""
    stored = msgspec.json.decode(msgspec.json.encode(info))
    layers = stored["config"].get("layers") or [stored]
    return {
        f"layer {number}'s {key}" if number > 1 else key: value
        for number, layer in enumerate(layers, 1)
        for key, value in {
            "name": layer["name"],
            "version": layer["version"],
            **layer["config"],
        }.items()
    }


def _differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    # Version 0.1.0 did not stamp the hashes of code, so there they cannot be compared.
    stamped = (key for key in old | new if key in old or not key.endswith(_CODE_HASHES))
    keys = [key for key in stamped if old.get(key) != new.get(key)]
    return ["name"] if "name" in keys else keys


def _changed(path: Path, what: str) -> LeakbenchError:
    return LeakbenchError(
        f"Cannot resume {path}: {what} has changed since it began. Put it back as it was, or "
        "start again with --force alone or another --out."
    )
