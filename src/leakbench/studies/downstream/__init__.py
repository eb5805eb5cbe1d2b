"""Judging what a model says once it has read the redacted text."""
