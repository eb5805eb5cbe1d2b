"""A downstream run, for `show` and `gate`."""

from leakbench.api.kinds.kind import Kind
from leakbench.downstream.gating import has_nothing_to_check, hold_downstream, is_all_empty
from leakbench.downstream.records import Downstream
from leakbench.report.downstream import show_downstream

KIND = Kind(
    Downstream,
    show_downstream,
    hold_downstream,
    is_all_empty=is_all_empty,
    has_nothing_to_check=has_nothing_to_check,
)
