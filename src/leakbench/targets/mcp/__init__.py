"""Implements `mcp:COMMAND_OR_URL`, which calls a tool on an MCP server."""
