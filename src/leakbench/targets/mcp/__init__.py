"""Implements `mcp:COMMAND_OR_URL`, which calls a tool on an MCP server."""

from leakbench.targets.mcp.adapter import McpTool

__all__ = ["McpTool"]
