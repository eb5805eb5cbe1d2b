"""Calls the third-party engines, other than Presidio. Each is imported only as it is loaded."""

from __future__ import annotations

import inspect
import os
from importlib import metadata
from typing import Any

from .calling import Loaded, LoadError

_SPECIAL_POSITIONS = 2  # RoBERTa's positions start at 2


def load_datafog() -> Loaded:
    os.environ["DATAFOG_NO_TELEMETRY"] = "1"
    import datafog

    def redact(text: str) -> dict[str, Any]:
        result = datafog.redact(text)
        return {
            "text": result.redacted_text,
            "spans": [
                (item.start, item.end, item.type, item.confidence) for item in result.entities
            ],
            "found": [{"value": item.text, "type": item.type} for item in result.entities],
        }

    return Loaded(redact, metadata.version("datafog"))


def load_scrubadub() -> Loaded:
    import scrubadub

    scrubber = scrubadub.Scrubber()

    def redact(text: str) -> dict[str, Any]:
        filth = list(scrubber.iter_filth(text))
        return {
            "text": scrubber.clean(text),
            "spans": [(item.beg, item.end, item.type) for item in filth],
            "found": [{"value": item.text, "type": item.type} for item in filth],
        }

    return Loaded(redact, metadata.version("scrubadub"))


def load_redacta(safe_harbor: bool) -> Loaded:
    import redacta

    version = metadata.version("redacta")  # `__version__` is wrong in some releases
    if safe_harbor and "safe_harbor" not in inspect.signature(redacta.redact).parameters:
        raise LoadError(f"redacta {version} has no safe_harbor. Upgrade it, or drop the option.")
    options = {"safe_harbor": True} if safe_harbor else {}

    def redact(text: str) -> dict[str, Any]:
        redacted, _, values_by_token = redacta.redact(text, **options)
        found = [
            {"value": value, "type": token.strip("[]").rpartition("_")[0]}
            for token, value in values_by_token.items()
        ]
        return {"text": redacted, "found": found}

    return Loaded(redact, version)


def load_hf(
    model: str, revision: str | None, threshold: float, ignore: list[str], aggregation: str
) -> Loaded:
    """Load a Hugging Face token-classification model, which reads a window at a time."""
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"  # it would ask the hub to convert a model
    import torch
    from transformers import AutoModelForTokenClassification, AutoTokenizer, pipeline

    source = {"revision": revision, "trust_remote_code": False}
    tokenizer = AutoTokenizer.from_pretrained(model, **source)
    network, report = AutoModelForTokenClassification.from_pretrained(
        model, output_loading_info=True, **source
    )
    if any("classifier" in key for key in report["missing_keys"]):
        raise LoadError("It is not a token-classification model, so its labels would be random.")
    # A tokenizer that states no limit would hand the model more than it can read.
    positions = getattr(network.config, "max_position_embeddings", 512) - _SPECIAL_POSITIONS
    window = tokenizer.model_max_length = min(tokenizer.model_max_length, positions)
    tagger = pipeline(
        "token-classification",
        model=network,
        tokenizer=tokenizer,
        aggregation_strategy=aggregation,
        stride=window // 4,
        ignore_labels=["O", *ignore],
    )

    def spans(tags: list[dict[str, Any]]) -> list[Any]:
        return [
            (int(each["start"]), int(each["end"]), each["entity_group"], float(each["score"]))
            for each in tags
            if each["score"] >= threshold
        ]

    def redact(text: str) -> list[Any]:
        return spans(tagger(text)) if text.strip() else []

    def redact_all(texts: list[str]) -> list[Any]:
        tagged = iter(tagger([text for text in texts if text.strip()], batch_size=len(texts)))
        return [spans(next(tagged)) if text.strip() else [] for text in texts]

    stamp = {
        "window": window,
        "transformers_version": metadata.version("transformers"),
        "torch_version": str(torch.__version__),
    }
    return Loaded(redact, getattr(network.config, "_commit_hash", None), stamp, redact_all)
