"""Calls an MCP server through the official SDK, which is slow to import."""
