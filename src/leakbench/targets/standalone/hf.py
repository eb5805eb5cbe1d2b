"""Calls a Hugging Face token-classification model, a window at a time."""

from __future__ import annotations

import os
from importlib import metadata
from typing import Any

from .loading import Loaded, LoadError

_SPECIAL_POSITIONS = 2  # RoBERTa's positions start at 2


def load(
    model: str, revision: str | None, threshold: float, ignore: list[str], aggregation: str
) -> Loaded:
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
