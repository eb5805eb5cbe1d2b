"""Counting what a redactor detects in documents that have no labels."""
