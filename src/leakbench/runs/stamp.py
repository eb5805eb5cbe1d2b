"""The stamp: what made a result."""

import json
import subprocess
from datetime import UTC, datetime
from importlib.metadata import distribution
from pathlib import Path

from leakbench.judging import JUDGE_VERSION
from leakbench.model import Policy, Stamp, TargetInfo
from leakbench.runs.shareable import Sharing
from leakbench.secret import key_sha256
from leakbench.suites import Suite

_CHECKOUT = Path(__file__).parents[3]


def make_stamp(
    suite: Suite | Stamp,
    sharing: Sharing,
    target: TargetInfo,
    policy: Policy,
    seed: int = 0,
    rows: int | None = None,
    repeat: int = 1,
) -> Stamp:
    """Record what is making a result.

    A job that works on a finished run gives that run's stamp in place of its suite.
    """
    sha256 = suite.suite_sha256 if isinstance(suite, Stamp) else suite.sha256
    caller_commit = _git(Path(), "rev-parse", "HEAD")
    return Stamp(
        leakbench_version=distribution("leakbench").version,
        leakbench_commit=_own_commit(),
        judge_version=JUDGE_VERSION,
        caller_commit=caller_commit,
        caller_dirty=bool(_git(Path(), "status", "--porcelain")) if caller_commit else None,
        target=sharing.target(target),
        suite_sha256=key_sha256(sharing.key, sha256),
        synthetic=suite.synthetic,
        policy=policy,
        seed=seed,
        rows=rows,
        repeat=repeat,
        key_id=sharing.key_id,
        time=datetime.now(UTC).isoformat(timespec="seconds"),
    )


def _own_commit() -> str | None:
    """Return leakbench's commit, which a checkout or an install from git has."""
    origin = json.loads(distribution("leakbench").read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable") and (_CHECKOUT / ".git").exists():
        return _git(_CHECKOUT, "rev-parse", "HEAD")
    commit: str | None = origin.get("vcs_info", {}).get("commit_id")
    return commit


def _git(folder: Path, *arguments: str) -> str | None:
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=True,
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return done.stdout.decode(errors="replace").strip()
