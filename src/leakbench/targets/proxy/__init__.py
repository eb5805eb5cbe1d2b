"""Implements `proxy:URL`, which tests an LLM gateway by being its caller and its provider."""

from leakbench.targets.proxy.adapter import Proxy

__all__ = ["Proxy"]
