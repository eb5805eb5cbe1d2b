"""Calls Presidio, and keeps it offline."""

from __future__ import annotations

import os
from importlib import metadata
from pathlib import Path
from typing import Any

from .calling import Loaded, LoadError

_OFFLINE_TLDEXTRACT = (5, 4)


def load(
    model: str,
    language: str,
    recognizers: str | None,
    allow_list: list[str],
    threshold: float,
    thresholds: dict[str, float] | None = None,
) -> Loaded:
    _keep_offline()
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import SpacyNlpEngine
    from presidio_anonymizer import AnonymizerEngine

    _require_model(model)
    nlp = SpacyNlpEngine(models=[{"lang_code": language, "model_name": model}])
    analyzer = AnalyzerEngine(
        nlp_engine=nlp, supported_languages=[language], default_score_threshold=threshold
    )
    anonymizer = AnonymizerEngine()
    stamp = {
        "model_version": nlp.nlp[language].meta["version"],
        "spacy_version": metadata.version("spacy"),
        "anonymizer_version": metadata.version("presidio-anonymizer"),
    }
    if recognizers is not None:
        stamp["recognizers_count"] = _add_recognizers(analyzer.registry, recognizers, language)
    lowest = thresholds or {}
    _check_entities(lowest, analyzer.get_supported_entities(language))

    def redact(text: str, parsed: Any = None) -> dict[str, Any]:
        results = analyzer.analyze(text, language, allow_list=allow_list, nlp_artifacts=parsed)
        results = [each for each in results if each.score >= lowest.get(each.entity_type, 0)]
        # Presidio's own order changes from run to run, and decides ties between masks.
        results.sort(key=lambda result: (result.start, result.end, result.entity_type))
        spans = [(result.start, result.end, result.entity_type, result.score) for result in results]
        return {"text": anonymizer.anonymize(text, results).text, "spans": spans}

    def redact_all(texts: list[str]) -> list[Any]:
        return [redact(*each) for each in nlp.process_batch(texts, language, len(texts))]

    redact("Warm up at first@example.com.")  # patterns compile on first use, which is load time
    return Loaded(redact, metadata.version("presidio-analyzer"), stamp, redact_all)


def _keep_offline() -> None:
    """Stop the e-mail recogniser from downloading the list of public suffixes."""
    os.environ["TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS"] = ""
    import tldextract

    if tuple(map(int, tldextract.__version__.split(".")[:2])) < _OFFLINE_TLDEXTRACT:
        raise LoadError(
            "Before 5.4, tldextract cannot be kept offline. Run: pip install 'tldextract>=5.4'"
        )


def _require_model(model: str) -> None:
    """Raise `LoadError` for a missing model, which Presidio would otherwise download."""
    import spacy

    if not (spacy.util.is_package(model) or Path(model).exists()):
        raise LoadError(
            f"The spaCy model {model} is not installed, and leakbench downloads nothing. Run "
            f"`python -m spacy download {model}`, or name another with --option model=NAME."
        )


def _check_entities(thresholds: dict[str, float], supported: list[str]) -> None:
    unknown = sorted(set(thresholds).difference(supported))
    if unknown:
        raise LoadError(
            f"`thresholds` names {unknown[0]}, which is not one of Presidio's entities: "
            f"{', '.join(sorted(supported))}."
        )


def _add_recognizers(registry: Any, source: str, language: str) -> int:
    import yaml  # type: ignore[import-untyped, unused-ignore]

    try:
        entries = [
            {"supported_language": language, **entry}
            for entry in yaml.safe_load(source)["recognizers"]
        ]
        used = [entry for entry in entries if entry["supported_language"] == language]
        for entry in used:
            registry.add_pattern_recognizer_from_dict(entry)
    except Exception as error:  # its message can quote the file, which can hold names
        raise LoadError(
            f"The `recognizers` file is not valid ({type(error).__name__}). It must be YAML with "
            "a `recognizers` list, each with `supported_entity` and `patterns` or `deny_list`."
        ) from None
    if not used:
        raise LoadError(
            f"The `recognizers` file has none for the language '{language}'. Set `language`, or "
            "their `supported_language`."
        )
    return len(used)
