"""Calling a retrieval app: a function, a command or a URL, and the hooks that fill its index."""
