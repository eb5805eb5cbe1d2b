"""Implements the cloud providers' PII detectors, each through its official SDK."""
