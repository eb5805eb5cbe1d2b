"""A downstream run, for `show` and `gate`."""

from leakbench.api.kinds.kind import Kind
from leakbench.downstream.gating import hold_downstream, is_all_empty
from leakbench.downstream.records import Downstream
from leakbench.report.downstream import show_downstream

KIND = Kind(Downstream, show_downstream, hold_downstream, is_all_empty=is_all_empty)
