"""Runs targets that other packages add through an entry point."""

from dataclasses import replace
from importlib.metadata import EntryPoint
from typing import Any

from leakbench.errors import LeakbenchError
from leakbench.model import TargetInfo
from leakbench.targets.hosted import Hosted, HostedOptions
from leakbench.targets.stamping import HIDDEN, digest_of
from leakbench.targets.target import Setup


class Plugin(Hosted):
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
