"""`init`: settings and a GitHub workflow for a team's own repository."""

import json
import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import NamedTuple

from leakbench.api.git_ignore import Ignored, ignore_in_git
from leakbench.api.wheel import own_wheel
from leakbench.config import CONFIG_NAME, Limits, load_config
from leakbench.errors import LeakbenchError
from leakbench.files import write_atomically
from leakbench.suites import Reading, load_suite
from leakbench.suites.formats import ForeignFormat, detect
from leakbench.synth.manifest import manifest_path

_STARTER = Path(__file__).parents[1] / "data" / "starter"
_WORKFLOW, _ACTION = Path(".github/workflows/leakbench.yml"), Path(".github/actions/leakbench")
_USES = re.compile(r"\./[\w./-]*|[\w.-]+/[\w./-]+@[\w./-]+", re.ASCII)
_FETCH_STEP = """\
      # The suite is not synthetic, so git ignores it. Fetch it here from private storage, to the
      # path that leakbench.toml names, such as:
      # - run: aws s3 cp s3://BUCKET/suite.jsonl suite.jsonl
"""


class Started(NamedTuple):
    """What `init` did. `kept` were there already. `private_suite` is one that is not synthetic."""

    written: list[Path]
    kept: list[Path]
    baseline: str
    private_suite: Ignored | None


def init(target: str | None, suite: str | None, action: str | None) -> Started:
    """Write what is missing. With no `action`, the workflow uses a copy of this leakbench."""
    if action is not None and not _USES.fullmatch(action):
        raise LeakbenchError(
            "--action is where the workflow finds leakbench: OWNER/REPOSITORY@COMMIT, or a folder "
            "of this repository, such as ./tools/leakbench."
        )
    if suite is not None and not Path(suite).exists():
        raise LeakbenchError(f"There is no suite at {suite}. Check the path.")
    settings = Path(CONFIG_NAME)
    if os.path.lexists(settings) and (target or suite):
        raise LeakbenchError(f"{settings} exists, and is never replaced. Set these in it instead.")
    here, config = Path.cwd(), load_config()
    baseline, chosen = config.defaults.baseline, suite or config.defaults.suite
    # GitHub reads workflows only at the top of a repository.
    top = next((each for each in (here, *here.parents) if (each / ".git").exists()), here)
    root = Path(os.path.relpath(top))
    inputs = {
        "working-directory": None if top == here else here.relative_to(top).as_posix(),
        "baseline": baseline,
    }
    private_files = _private_files(Path(chosen), config.limits) if chosen else []
    files = {
        settings: _settings(target or "patterns", suite),
        root / _WORKFLOW: _workflow(
            action or f"./{_ACTION.as_posix()}", inputs, bool(private_files)
        ),
    }
    kept = [path for path in files if os.path.lexists(path)]
    if action is None and os.path.lexists(root / _ACTION / "action.yml"):
        kept.append(root / _ACTION)
    elif action is None and root / _WORKFLOW not in kept:
        name, wheel = own_wheel()
        files[root / _ACTION / name] = wheel
        files[root / _ACTION / "action.yml"] = (_STARTER / "action.yml").read_bytes()
    written = [path for path in files if not os.path.lexists(path)]
    ignored = ignore_in_git(private_files, top) if private_files else None
    for path in written:
        write_atomically(path, files[path])
    return Started(written, kept, baseline or "baseline.jsonl", ignored)


def _private_files(suite: Path, limits: Limits) -> list[Path]:
    """List the files of a suite, unless it is synthetic. One that cannot be read may be private."""
    files, reading = [suite, manifest_path(suite)], Reading(limits=limits)
    with suppress(LeakbenchError):
        source = detect(suite, reading)
        files += source.companions if isinstance(source, ForeignFormat) else ()
        if load_suite(suite, reading).synthetic:
            return []
    return [suite, *filter(Path.exists, files[1:])]


def _settings(target: str, suite: str | None) -> bytes:
    line = f"suite = {_quoted(suite)}" if suite else '# suite = "suite.jsonl"'
    return _fill("leakbench.toml", target=_quoted(target), suite=line)


def _workflow(action: str, inputs: dict[str, str | None], is_private: bool) -> bytes:
    return _fill(
        "workflow.yml",
        fetch=_FETCH_STEP if is_private else "",
        action=action,
        python=f"{sys.version_info.major}.{sys.version_info.minor}",
        inputs="".join(
            f"          {name}: {_quoted(value)}\n" for name, value in inputs.items() if value
        ),
    )


def _fill(name: str, **fields: str) -> bytes:
    return Template((_STARTER / name).read_text(encoding="utf-8")).substitute(fields).encode()


def _quoted(text: str) -> str:
    """Quote a string as JSON does, which is also right for TOML and YAML."""
    return json.dumps(text, ensure_ascii=False)
