"""Calls language models, and stands in for their providers."""
