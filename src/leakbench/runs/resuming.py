"""Checking that a run is resumed as it was begun, so that its outputs are never mixed."""

from pathlib import Path
from typing import Any

import msgspec

from leakbench.errors import LeakbenchError
from leakbench.model import Stamp, TargetInfo
from leakbench.runs.journal import JournalHeader
from leakbench.secret import VARIABLE, is_first_version, key_sha256, secret_named, secret_path

_CODE_HASHES = "modules_sha256", "source_sha256"
_MUST_MATCH = {"rows": "--rows", "seed": "--seed", "repeat": "--repeat", "policy": "the policy"}


def check_same_study(first: JournalHeader, kind: str, path: Path) -> None:
    if first.kind != kind:
        raise LeakbenchError(
            f"Cannot resume {path}: it holds an unfinished {first.kind}, not a {kind}. Add "
            "--resume to the command that began it, or name another --out."
        )


def check_same_suite(header: JournalHeader, stamp: Stamp, path: Path) -> None:
    """Refuse another secret, suite, sample or policy."""
    first = header.stamp
    first_key = secret_named(first.key_id)
    if first.key_id and not first_key:
        raise _changed(path, f"the secret ({VARIABLE}, or else {secret_path()})")
    for field, name in _MUST_MATCH.items():
        if getattr(stamp, field) != getattr(first, field):
            raise _changed(path, name)
    # If version 0.1.0 began the run, one of the two hashes may be keyed and the other plain.
    then = key_sha256(None if first_key else secret_named(stamp.key_id), first.suite_sha256)
    if then != key_sha256(None if stamp.key_id else first_key, stamp.suite_sha256):
        raise _changed(path, "the suite")


def settings_key(first: JournalHeader) -> bytes | None:
    """Return the key that a target's settings were hashed with, if version 0.1.0 began the run."""
    key_id = first.stamp.key_id
    return secret_named(key_id) if is_first_version(key_id) else None


def carry_over(header: JournalHeader, now: JournalHeader, unkeyed: TargetInfo, path: Path) -> None:
    """Refuse another target or other settings, and stamp the run with when and where it began.

    `unkeyed` is the target before the stamp keyed its hashes, which is how version 0.1.0 kept it.
    """
    first, stamp = header.stamp, now.stamp
    old = _settings(first.target)
    if differences := min(
        (_differences(old, _settings(each)) for each in (stamp.target, unkeyed)), key=len
    ):
        raise _changed(path, f"the target ({', '.join(differences)})")
    settings = msgspec.json.decode(msgspec.json.encode(now.settings))
    for name, value in header.settings.items():
        if settings.get(name) != value:
            raise _changed(path, name)
    # A policy counts ages up to the stamp's year.
    stamp.time = first.time
    if first.caller_commit:
        has_moved = stamp.caller_commit != first.caller_commit
        stamp.caller_dirty = first.caller_dirty or stamp.caller_dirty or has_moved
    else:
        stamp.caller_dirty = None
    stamp.caller_commit = first.caller_commit


def _settings(info: TargetInfo) -> dict[str, Any]:
    """Return the settings of a target as they are stored, under the names that a refusal uses."""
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
