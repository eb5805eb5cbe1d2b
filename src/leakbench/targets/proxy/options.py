"""Defines the options of a gateway under test."""

from typing import Annotated, Literal

from msgspec import Meta

from leakbench.llm.stand_in.server import LOOPBACK
from leakbench.model import Name
from leakbench.targets.http import ServiceOptions

KEY_VARIABLE = "LEAKBENCH_GATEWAY_KEY"
# Names that a gateway is likely to have a route for. The stand-in answers to any.
_MODELS = {"openai": "gpt-4o-mini", "anthropic": "claude-sonnet-4-5"}


class ProxyOptions(ServiceOptions, frozen=True):
    port: Annotated[int, Meta(gt=0, le=65535)] = 8788
    listen: Name = LOOPBACK
    api: Literal["openai", "anthropic"] = "openai"
    model: Name | None = None
    embedding_model: Name = "text-embedding-3-small"
    version: Name | None = None
    settle: Annotated[float, Meta(ge=0, le=3600)] | None = None

    @property
    def chat_model(self) -> str:
        return self.model or _MODELS[self.api]
