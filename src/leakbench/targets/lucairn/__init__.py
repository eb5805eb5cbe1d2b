"""Implements `lucairn`, which calls the Lucairn gateway, and a stand-in for that gateway."""

from leakbench.targets.lucairn.adapter import Lucairn

__all__ = ["Lucairn"]
