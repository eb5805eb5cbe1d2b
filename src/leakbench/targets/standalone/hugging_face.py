"""Calls a Hugging Face token-classification model, a window of tokens at a time."""

from __future__ import annotations

import os
from importlib import metadata
from typing import Any

from .calling import Loaded, LoadError
from .tags import TagDecoder, TaggedRange

_SPECIAL_POSITIONS = 2  # RoBERTa's positions start at 2
_LONGEST_WINDOW = 4096  # memory grows with the square of a window


def load(
    model: str, revision: str | None, threshold: float, ignore: list[str], aggregation: str | None
) -> Loaded:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"  # it would ask the hub to convert a model
    import torch
    from transformers import AutoModelForTokenClassification, AutoTokenizer
    from transformers.utils import cached_file, extract_commit_hash

    source = {"revision": revision, "trust_remote_code": False}
    tokenizer = AutoTokenizer.from_pretrained(model, **source)
    network, report = AutoModelForTokenClassification.from_pretrained(
        model, output_loading_info=True, **source
    )
    if any("classifier" in key for key in report["missing_keys"]):
        raise LoadError("It is not a token-classification model, so its labels would be random.")
    if torch.cuda.is_available():
        network.to("cuda")
    # A tokenizer that states no limit would hand the model more than it can read.
    positions = getattr(network.config, "max_position_embeddings", 512) - _SPECIAL_POSITIONS
    window = min(tokenizer.model_max_length, positions, _LONGEST_WINDOW)
    names = network.config.id2label
    decoder = TagDecoder([names[index] for index in range(len(names))], aggregation)

    def redact_all(texts: list[str]) -> list[Any]:
        tagged = _tag_tokens(tokenizer, network, window, texts)
        return [
            [span for span in spans if span[3] >= threshold and span[2] not in ignore]
            for spans in map(decoder.spans, texts, tagged)
        ]

    stamp = {
        "aggregation": decoder.aggregation,
        "window": window,
        "transformers_version": metadata.version("transformers"),
        "torch_version": str(torch.__version__),
    }
    commit = extract_commit_hash(cached_file(model, "config.json", revision=revision), None)
    return Loaded(lambda text: redact_all([text])[0], commit, stamp, redact_all)


def _tag_tokens(
    tokenizer: Any, network: Any, window: int, texts: list[str]
) -> list[list[TaggedRange]]:
    """Return each text's tokens. Where two windows overlap, each gives the half nearer to it."""
    import torch

    overlap = window // 4
    windows = tokenizer(
        texts,
        max_length=window,
        stride=overlap,
        truncation=True,
        return_overflowing_tokens=True,
        return_offsets_mapping=True,
    )
    tagged: list[list[TaggedRange]] = [[] for _ in texts]
    numbers = [at for at in range(len(windows["input_ids"])) if 0 in windows.sequence_ids(at)]
    for first in range(0, len(numbers), len(texts)):
        batch = numbers[first : first + len(texts)]
        inputs = [{name: windows[name][at] for name in tokenizer.model_input_names} for at in batch]
        padded = tokenizer.pad(
            inputs, padding=len(batch) > 1, padding_side="right", return_tensors="pt"
        )
        with torch.inference_mode():
            logits = network(**padded.to(network.device)).logits
        for at, rows in zip(batch, logits.float().softmax(-1).cpu().numpy()):  # noqa: B905
            offsets = windows["offset_mapping"][at]
            tokens = [
                TaggedRange(offsets[index][0], offsets[index][1], rows[index])
                for index, sequence in enumerate(windows.sequence_ids(at))
                if sequence == 0
            ]
            earlier = tagged[windows["overflow_to_sample_mapping"][at]]
            if earlier:
                earlier[len(earlier) - overlap // 2 :] = tokens[overlap - overlap // 2 :]
            else:
                earlier += tokens
    return tagged
