"""Puts every redactor that leakbench can call behind one interface."""

from leakbench.targets.catalogue import TargetListing, list_targets, open_target
from leakbench.targets.target import Target

__all__ = ["Target", "TargetListing", "list_targets", "open_target"]
