"""Grouping a run's misses by what they share and its catches lack."""

from leakbench.studies.run.causes.grouping import CauseTally, causes_of

__all__ = ["CauseTally", "causes_of"]
