"""A downstream run, for `show` and `gate`."""

from leakbench.api.kinds.kind import Kind
from leakbench.studies.downstream.gating import has_nothing_to_check, hold_downstream, is_all_empty
from leakbench.studies.downstream.records import Downstream
from leakbench.studies.downstream.terminal import show_downstream

KIND = Kind(
    Downstream,
    show_downstream,
    hold_downstream,
    is_all_empty=is_all_empty,
    has_nothing_to_check=has_nothing_to_check,
)
