"""Gives a profile the sentences of a locale."""

from msgspec.structs import replace

from leakbench.synth.locales import Locale
from leakbench.synth.records import ProfileFile, TypeTable
from leakbench.synth.templates import Part, Slot, TemplateError, parse
from leakbench.taxonomy import canonical_type


def without_wording(file: ProfileFile) -> ProfileFile:
    """Return what a profile plants and how often, with only the blocks that suit any language."""
    return ProfileFile(
        types={name: replace(table, cued=[], uncued=[]) for name, table in file.types.items()},
        regime=file.regime,
        identifiers=file.identifiers,
        blocks={name: block for name, block in file.blocks.items() if block.any_locale},
    )


def localised(file: ProfileFile, locale: Locale) -> ProfileFile:
    """Fill what a profile leaves empty from the locale. A type with no sentence in either goes."""
    local = locale.file
    types: dict[str, TypeTable] = {}
    for name, table in file.types.items():
        if (sentences := local.types.get(canonical_type(name))) and not table.cued + table.uncued:
            types[name] = replace(table, cued=sentences.cued, uncued=sentences.uncued)
        elif table.cued or table.uncued or table.shapes:
            types[name] = table
    planted = {canonical_type(name) for name, table in types.items() if table.weight}

    def fits(key: str, template: str) -> bool:
        parts = parse_in_locale(key, template, locale)
        return all(part.type in planted for part in parts if isinstance(part, Slot))

    blocks = {
        name: replace(block, templates=[it for it in block.templates if fits(f"blocks.{name}", it)])
        for name, block in local.blocks.items()
    }
    known = {name: slot for name, slot in local.known.items() if fits(f"known.{name}", slot)}
    return replace(
        file,
        types=types,
        blocks=file.blocks or blocks,
        keep=file.keep or local.keep,
        known=file.known or known,
        other_speakers=file.other_speakers or local.other_speakers,
    )


def parse_in_locale(key: str, template: str, locale: Locale) -> tuple[Part, ...]:
    """Parse one of a locale's own templates. An error names the file and `key`."""
    try:
        return parse(template, locale=locale)
    except TemplateError as error:
        raise locale.error(key, str(error)) from None
