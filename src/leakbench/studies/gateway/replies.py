"""The ways in which the provider says a text: as a reply, a tool call or its reasoning."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

from leakbench.llm.stand_in import TextReply
from leakbench.targets.proxy.gateway_client import GatewayClient, GatewayExchange
from leakbench.targets.proxy.requests import CONTROL, TOOL, Request, as_arguments

# Long enough that a gateway which reads what its socket holds gets each piece by itself.
_PAUSE_SECONDS = 0.02


class WayBack(NamedTuple):
    is_stream: bool
    is_tool_call: bool
    is_reasoning: bool

    @classmethod
    def of(cls, check: str) -> Self:
        return cls("streamed" in check, check.endswith("tool_call"), check.endswith("reasoning"))

    def saying(self, text: str) -> TextReply:
        """Return a reply that says the text, in a stream one character a chunk."""
        text = as_arguments(text) if self.is_tool_call else text
        tool = TOOL if self.is_tool_call else None
        return TextReply(text if self.is_stream else [text], tool, is_reasoning=self.is_reasoning)

    def saying_slowly(self, pieces: Sequence[str]) -> TextReply:
        """Return a stream of these pieces, with a pause after each."""
        if self.is_tool_call:
            opening, closing = as_arguments("|").split("|")
            pieces = [opening, *(json.dumps(e, ensure_ascii=False)[1:-1] for e in pieces), closing]
        return replace(self.saying(""), pieces=pieces, pause=_PAUSE_SECONDS)

    def ask(self, client: GatewayClient, reply: TextReply) -> GatewayExchange:
        """Ask something harmless, and have the provider give this reply."""

        def build(tail: str, marker: str) -> Request:
            turns = [CONTROL + tail]
            return client.requests.conversation(turns, marker, self.is_stream, self.is_tool_call)

        return client.send(CONTROL, build, lambda request: reply)
