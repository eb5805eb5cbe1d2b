"""Turning the replies of an app into checks and verdicts."""
