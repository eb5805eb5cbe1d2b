"""Implements the targets that call a user's function: `py:` and plug-ins."""

from dataclasses import replace
from importlib.metadata import EntryPoint
from pathlib import Path
from typing import Any

from leakbench.errors import LeakbenchError
from leakbench.model import TargetInfo
from leakbench.targets.hosted import Hosted, HostedOptions
from leakbench.targets.stamping import HIDDEN, digest_of
from leakbench.targets.target import Setup


class FunctionOptions(HostedOptions, frozen=True):
    parsed: bool = False


class NamedFunction(Hosted):
    """Implements `py:MODULE:NAME` and `py:FILE.py:NAME`."""

    def __init__(self, setup: Setup) -> None:
        options = setup.read_options(FunctionOptions)
        self._wants_parsed = options.parsed
        source, _, name = setup.rest.rpartition(":")
        if not source or not all(part.isidentifier() for part in name.split(".")):
            raise LeakbenchError(
                "Name the function too: write this target as py:MODULE:NAME or py:FILE.py:NAME."
            )
        info = TargetInfo(f"py:{setup.rest}", config={"parsed": True} if options.parsed else {})
        if source.endswith(".py") and Path(source).is_file():
            source = str(Path(source).absolute())  # a cluster's workers have their own folders
        super().__init__(setup, options, info, "function", {"source": source, "name": name})


class Plugin(Hosted):
    """Runs a target that another package adds through an entry point."""

    def __init__(self, setup: Setup, entry_point: EntryPoint) -> None:
        if "python" in setup.options:
            raise LeakbenchError(
                f"--python is for py: targets and the engines, not {setup.kind}. Leave it out."
            )
        theirs = dict(setup.options)
        ours = {key: theirs.pop(key) for key in HostedOptions.__struct_fields__ if key in theirs}
        options = replace(setup, options=ours).read_options(HostedOptions)

        assert entry_point.dist is not None  # true of every entry point that was found installed
        # Nothing says which of a plug-in's strings are secrets, so none is stamped.
        stamp = {
            "package": entry_point.dist.name,
            "options": {key: _shown(value) for key, value in theirs.items()},
            "settings_sha256": digest_of([setup.rest, theirs]),
        }
        info = TargetInfo(f"{setup.kind}:{HIDDEN}" if setup.rest else setup.kind, config=stamp)
        arguments = {
            "factory": f"{entry_point.module}:{entry_point.attr}",
            "version": entry_point.dist.version,
            "rest": setup.rest,
            "options": theirs,
        }
        super().__init__(setup, options, info, "plugin", arguments)


def _shown(value: Any) -> Any:
    return value if isinstance(value, bool | int | float) else HIDDEN
