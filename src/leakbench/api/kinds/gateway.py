"""A test of a gateway, for `show` and `gate`."""

from leakbench.api.kinds.kind import Kind
from leakbench.studies.gateway.gating import hold_gateway
from leakbench.studies.gateway.records import GatewayRun
from leakbench.studies.gateway.terminal import show_gateway

KIND = Kind(GatewayRun, show_gateway, hold_gateway)
