"""Lucairn gateways on loopback."""

from leakbench.api.serving import lucairn_stand_in
from leakbench.runs.calling import Calling

KEY = "dsa_" + "0f1e2d3c" * 4


def stand_in(spec="patterns"):
    return lucairn_stand_in(0, spec, Calling())
