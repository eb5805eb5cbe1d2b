"""What `show` and `gate` do with a kind of folder."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from leakbench.runs.baseline import Header
from leakbench.runs.gate import Change, GateResult
from leakbench.runs.gate_limits import GateLimits
from leakbench.runs.store import Folder

FolderT = TypeVar("FolderT", bound=Folder[Any, Any])


@dataclass(frozen=True)
class Kind(Generic[FolderT]):
    """Each function takes the folder first. A kind leaves out the gates that it does not have.

    `show` then takes a case's id or None, and --show-values. `hold` takes the header made from the
    scorecard's stamp, the baseline's path, --update and the accepted ids with their reasons.
    `check_limits` lists the limits that are not met and the cases that errored. `is_all_empty` says
    that the redactor returned nothing at all where a baseline would not show it, which fails.
    `has_nothing_to_check` says that the suite gave the study nothing to look for, which is no pass.
    """

    folder: type[FolderT]
    show: Callable[[FolderT, str | None, bool], None]
    hold: Callable[[FolderT, Header, Path, bool, Mapping[str, str]], GateResult] | None = None
    check_limits: Callable[[FolderT, GateLimits], list[Change]] | None = None
    is_all_empty: Callable[[FolderT], bool] = lambda folder: False
    has_nothing_to_check: Callable[[FolderT], bool] = lambda folder: False
