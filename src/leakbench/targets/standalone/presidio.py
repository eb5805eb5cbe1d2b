"""Calls Presidio as `AnalyzerEngine()` sets it up, and keeps it offline."""

from __future__ import annotations

import os
from collections.abc import Callable
from importlib import metadata
from pathlib import Path
from typing import Any

from .calling import Loaded, LoadError

_OFFLINE_TLDEXTRACT = (5, 4)
_MODEL_SIZES = ("lg", "md", "sm")
_PIECE, _CONTEXT = 100_000, 2_000


def load(
    model: str | None,
    language: str | None,
    recognizers: str | None,
    allow_list: list[str],
    threshold: float,
    thresholds: dict[str, float] | None = None,
) -> Loaded:
    _keep_offline()
    from presidio_analyzer import AnalyzerEngine
    from presidio_analyzer.nlp_engine import NlpEngineProvider
    from presidio_anonymizer import AnonymizerEngine

    model, language = _choose_model(model, language)
    # Presidio's default configuration also says which entities to ignore and to rename.
    provider = NlpEngineProvider()
    provider.nlp_configuration["models"] = [{"lang_code": language, "model_name": model}]
    nlp = provider.create_engine()
    longest = nlp.nlp[language].max_length
    analyzer = AnalyzerEngine(
        nlp_engine=nlp, supported_languages=[language], default_score_threshold=threshold
    )
    anonymizer = AnonymizerEngine()
    stamp = {
        "model": Path(model).name,
        "language": language,
        "model_version": nlp.nlp[language].meta["version"],
        "spacy_version": metadata.version("spacy"),
        "anonymizer_version": metadata.version("presidio-anonymizer"),
    }
    if recognizers is not None:
        stamp["recognizers_count"] = _add_recognizers(analyzer.registry, recognizers, language)
    lowest = thresholds or {}
    _check_entities(lowest, analyzer.get_supported_entities(language))

    def analyze(text: str, parsed: Any = None) -> Any:
        return analyzer.analyze(text, language, allow_list=allow_list, nlp_artifacts=parsed)

    def redact(text: str, parsed: Any = None) -> dict[str, Any]:
        results = analyze(text, parsed) if len(text) <= longest else _in_pieces(analyze, text)
        results = [each for each in results if each.score >= lowest.get(each.entity_type, 0)]
        # Presidio's own order changes from run to run, and decides ties between masks.
        results.sort(key=lambda result: (result.start, result.end, result.entity_type))
        spans = [(result.start, result.end, result.entity_type, result.score) for result in results]
        return {"text": anonymizer.anonymize(text, results).text, "spans": spans}

    def redact_all(texts: list[str]) -> list[Any]:
        if max(map(len, texts)) > longest:
            return [redact(text) for text in texts]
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


def _choose_model(model: str | None, language: str | None) -> tuple[str, str]:
    """Return the model and its language. The default is the language's largest installed model."""
    import spacy

    if model is None:
        language = language or "en"
        genre = "web" if language in ("en", "zh") else "news"
        names = [f"{language}_core_{genre}_{size}" for size in _MODEL_SIZES]
        model = next(filter(spacy.util.is_package, names), names[0])
    # Presidio would download a missing model.
    if not (spacy.util.is_package(model) or Path(model).exists()):
        raise LoadError(
            f"The spaCy model {model} is not installed, and leakbench downloads nothing. Run "
            f"`python -m spacy download {model}`, or name another with --option model=NAME."
        )
    own_language = spacy.info(model, silent=True)["lang"]
    return model, language or ("en" if own_language == "xx" else own_language)


def _in_pieces(analyze: Callable[[str], Any], text: str) -> list[Any]:
    """Analyse a text that is too long for spaCy in pieces, each with context on both sides."""
    results = []
    for start in range(0, len(text), _PIECE):
        offset = max(start - _CONTEXT, 0)
        for result in analyze(text[offset : start + _PIECE + _CONTEXT]):
            result.start += offset
            result.end += offset
            if start <= result.start < start + _PIECE:
                results.append(result)
    return results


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
