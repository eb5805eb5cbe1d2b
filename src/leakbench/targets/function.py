"""Implements `py:MODULE:NAME` and `py:FILE.py:NAME`."""

from pathlib import Path

from leakbench.errors import LeakbenchError
from leakbench.model import TargetInfo
from leakbench.targets.hosted import Hosted, HostedOptions
from leakbench.targets.target import Setup


class NamedFunction(Hosted):
    def __init__(self, setup: Setup) -> None:
        options = setup.read_options(HostedOptions)
        source, _, name = setup.rest.rpartition(":")
        if not source or not all(part.isidentifier() for part in name.split(".")):
            raise LeakbenchError(
                "Name the function too: write this target as py:MODULE:NAME or py:FILE.py:NAME."
            )
        info = TargetInfo(f"py:{setup.rest}")
        if source.endswith(".py") and Path(source).is_file():
            source = str(Path(source).absolute())  # a cluster's workers have their own folders
        super().__init__(setup, options, info, "function", {"source": source, "name": name})
