"""Lists the model providers, and the settings that each reads from the environment."""

import os
from dataclasses import dataclass
from typing import Literal

from leakbench.errors import LeakbenchError


@dataclass(frozen=True)
class Provider:
    sdk: Literal["openai", "anthropic"]
    base_url: str
    url_variable: str
    key_variable: str
    synthetic_only: str | None = None

    def read_key(self) -> str:
        """Return the key, or an empty string if it is not set."""
        key = os.environ.get(self.key_variable, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise LeakbenchError(f"{self.key_variable} must be one line of printable ASCII.")
        return key


_PROVIDERS = {
    "openai": Provider("openai", "https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "anthropic": Provider(
        "anthropic", "https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"
    ),
    "perplexity": Provider(
        "openai",
        "https://api.perplexity.ai",
        "PERPLEXITY_BASE_URL",
        "PERPLEXITY_API_KEY",
        "Perplexity searches the web, so words of the text can become search queries.",
    ),
}


def split_spec(spec: str) -> tuple[Provider, str]:
    """Split PROVIDER/MODEL into the provider and the model's name, which may have slashes."""
    provider, _, model = spec.strip().partition("/")
    if provider not in _PROVIDERS or not model.strip():
        raise LeakbenchError(
            f"Write a model as PROVIDER/MODEL, where PROVIDER is one of {', '.join(_PROVIDERS)}. "
            "For Ollama, vLLM or another compatible server, use openai/MODEL and set "
            "OPENAI_BASE_URL."
        )
    return _PROVIDERS[provider], model.strip()
