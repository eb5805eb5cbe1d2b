"""Calling a retrieval app: a function, a command or a URL, and the hooks that fill its index."""

from leakbench.studies.rag.apps.app import App, index_of
from leakbench.studies.rag.apps.replies import AppReply, ContractError, read_reply

__all__ = ["App", "AppReply", "ContractError", "index_of", "read_reply"]
