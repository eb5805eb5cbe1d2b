"""Writes synthetic files that have a different identifier in each place."""
