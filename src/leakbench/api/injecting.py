"""Making a suite with known answers from unlabelled text."""

import json
from pathlib import Path
from statistics import median
from typing import Any

import msgspec
from msgspec import UNSET

from leakbench.config import load_config, over_limit
from leakbench.errors import LeakbenchError
from leakbench.files import (
    DEFAULT_ENCODING,
    atomic_output,
    check_replaceable,
    pretty_json,
    private_output,
    read_text,
    write_atomically,
)
from leakbench.runs.arguments import Progress, StrPath, check_positive, tracked
from leakbench.secret import require_secret
from leakbench.spelling.json_text import is_json
from leakbench.suites.dataframes import as_file, is_dataframe
from leakbench.suites.documents import pick_documents
from leakbench.suites.reading import FieldNames, Reading, field_pairs
from leakbench.suites.records.fields import literal
from leakbench.synth.carriers import compose_carriers
from leakbench.synth.json_planting import plant_in_json, splice_in_json
from leakbench.synth.language import check_language, check_wording
from leakbench.synth.locales import locale_path
from leakbench.synth.manifest import Injected, Recipe, SuiteHasher, SuiteOrigin, manifest_path
from leakbench.synth.planting import plant, splice
from leakbench.synth.profile import load_profile, profile_path

_MODES = {"sentences": plant, "splice": splice}
_JSON_MODES = {"sentences": plant_in_json, "splice": splice_in_json}
_MAX_DENSITY = 100


def inject(
    corpus: StrPath | Any | None,
    profile: StrPath,
    out: StrPath,
    *,
    locale: StrPath | None = None,
    any_language: bool = False,
    rows: int | None = None,
    seed: int = 0,
    column: str | None = None,
    fields: FieldNames | None = None,
    density: float = 1,
    mode: str = "sentences",
    templates: str = "all",
    force: bool = False,
    encoding: str = DEFAULT_ENCODING,
    config: StrPath | None = None,
    progress: Progress | None = None,
) -> Injected:
    """Write a suite and its manifest.

    `corpus` is a path or a DataFrame. With None, the profile's bundled texts carry the suite.
    """
    _check_options(rows, density, mode, templates)
    limits = load_config(config).limits
    loaded, path = load_profile(profile, templates, locale), Path(out)
    inputs = [profile_path(profile)]
    inputs += [] if corpus is None or is_dataframe(corpus) else [Path(corpus)]
    inputs += [loaded.locale.path] if loaded.locale else []
    check_replaceable(path, force, inputs=inputs)
    check_replaceable(manifest_path(path), force, inputs=inputs)
    if corpus is not None:
        reading = Reading(encoding, limits, column=column, fields=field_pairs(fields))
        with as_file(corpus) as source:
            picked = pick_documents(Path(source), reading, rows=rows, seed=seed)
    elif column is not None or fields:
        flag = "--field" if column is None else "--column"
        raise LeakbenchError(f"{flag} names a column of a corpus. Name the corpus too.")
    elif loaded.carriers is None:
        raise LeakbenchError(
            f'{profile} has no `carriers`. Name a corpus, or add carriers = "support" at its top.'
        )
    else:
        picked = compose_carriers(loaded.carriers, rows, seed)

    synthetic, documents = corpus is None, picked.documents
    other_language = 0
    if not any_language:
        check_wording(loaded)
        other_language = check_language([each.text for each in documents], loaded)
    ledger = SuiteHasher(None if synthetic else require_secret())
    output = atomic_output if synthetic else private_output
    with output(path) as file:
        for document in tracked(documents, len(documents), progress):
            text = _as_sent(document.text)
            modes = _JSON_MODES if is_json(text) else _MODES
            case = modes[mode](document.id, text, loaded, seed, density)
            if len(case.text) > limits.case_characters:
                what = f"With its identifiers, a text of {len(document.text):,} characters"
                raise LeakbenchError(over_limit(what, "case_characters", limits))
            case.synthetic, case.partly_labelled = synthetic, not synthetic
            case.meta = document.meta | case.meta
            line = msgspec.json.encode(case) + b"\n"
            ledger.add(line, case)
            file.write(line)
        if not ledger.contents().identifiers:
            raise LeakbenchError(
                "Nothing could be planted in the corpus: its JSON has no free text, and no field "
                "such as `email` that fits the profile. Name a field of text with --column."
            )
    settings = loaded.name, loaded.sha256, mode, templates, float(density), seed, len(documents)
    manifest = ledger.manifest(
        Recipe(*settings, loaded.locale.name if loaded.locale else UNSET),
        SuiteOrigin(synthetic, picked.sha256, picked.column, picked.total_rows, picked.skipped),
    )
    with output(manifest_path(path)) as file:
        file.write(pretty_json(manifest))
    words = median(len(document.text.split()) for document in documents)
    return Injected(manifest, words, picked.has_unread_fields, loaded.left_out, other_language)


def copy_profile(profile: StrPath, out: StrPath, *, force: bool = False) -> None:
    _copy(profile_path(profile), out, force)


def copy_locale(locale: StrPath | None, out: StrPath, *, force: bool = False) -> None:
    source = None if locale is None else locale_path(locale)
    if source is None:
        raise LeakbenchError("Name the locale to copy, such as --locale en_GB. en_US has no file.")
    _copy(source, out, force)


def _as_sent(text: str) -> str:
    """Return as JSON a record that is spelled in Python, as pandas writes a chat into a CSV."""
    if is_json(text) or isinstance(record := literal(text), str):
        return text
    return json.dumps(record, ensure_ascii=False)


def _copy(source: Path, out: StrPath, force: bool) -> None:
    check_replaceable(Path(out), force, inputs=[source])
    write_atomically(Path(out), read_text(source).encode())


def _check_options(rows: int | None, density: float, mode: str, templates: str) -> None:
    check_positive(rows=rows)
    if not 0 < density <= _MAX_DENSITY:
        raise LeakbenchError(
            f"--density must be above 0 and at most {_MAX_DENSITY}, not {density:g}. "
            "It is a factor: 0.2 plants a fifth as many identifiers."
        )
    if mode not in _MODES:
        raise LeakbenchError(f"--mode must be {' or '.join(_MODES)}, not {mode!r}.")
    if mode == "splice" and templates != "all":
        raise LeakbenchError("--mode splice uses no templates. Leave out --templates.")
