"""Stands in for a model provider on loopback: it records requests, and answers from a script."""

from leakbench.llm.stand_in.messages import (
    CHAT_ROUTES,
    NoReply,
    RawReply,
    ReceivedRequest,
    Reply,
    Script,
    TextReply,
)
from leakbench.llm.stand_in.server import StandInProvider

__all__ = [
    "CHAT_ROUTES",
    "NoReply",
    "RawReply",
    "ReceivedRequest",
    "Reply",
    "Script",
    "StandInProvider",
    "TextReply",
]
