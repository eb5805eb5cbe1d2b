"""Reads suites and outputs, with one reader for each format."""

from leakbench.suites.reading import Reading
from leakbench.suites.suite import Suite, load_suite

__all__ = ["Reading", "Suite", "load_suite"]
