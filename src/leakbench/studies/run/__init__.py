"""Judging what a redactor leaves of a labelled suite."""
