"""Implements `proxy:URL`, which tests an LLM gateway by being its caller and its provider."""
