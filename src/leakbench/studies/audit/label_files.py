"""Reading labels that were made in another tool, without what no person reviewed."""

from itertools import takewhile
from math import comb
from pathlib import Path

from msgspec.structs import replace

from leakbench.errors import LeakbenchError
from leakbench.model import Case, Identifier
from leakbench.suites import Reading, load_suite
from leakbench.suites.formats import CONVERTED_FROM, NativeFormat, detect
from leakbench.suites.reading import Remarks
from leakbench.suites.records.layout import Layout

_ONE_IN = 100_000  # finished reviews, one ends in so many empty passages that it looks unfinished


def read_label_file(path: Path, reading: Reading, notes: list[str]) -> list[Case]:
    """Read labels in any format. A line of the sample that was copied as it was is no review."""
    source = detect(path, reading)
    layout = None if isinstance(source, NativeFormat) else source.layout
    if layout and "meta.offset" in layout.shape and not reading.named("labels"):
        reading = _without_meta(layout, reading)
    suite = load_suite(path, reading)
    if (layout and layout.takes_predictions) or any("their predictions" in e for e in suite.notes):
        raise LeakbenchError(
            f"{path} holds only a model's predictions, and an audit must find what detectors "
            "miss. Have a person review each passage, and export the annotations."
        )
    notes += [note.replace("In the suite", "In the labels") for note in suite.notes]
    untouched = set()
    if isinstance(source, NativeFormat):
        records = (record for _, record in source.records(reading) if isinstance(record, dict))
        untouched = {record.get("id") for record in records if record.get("identifiers") is None}
    return [case for case in suite if case.id not in untouched or CONVERTED_FROM in case.meta]


def _without_meta(layout: Layout, reading: Reading) -> Reading:
    """Name the fields of labels, since a passage's own `meta` looks like a span."""
    paths: set[str] = set()
    for record in layout.records(Remarks()):
        paths.update(layout.paths_to_read(record))
        if set(record.stray_paths(layout.spans)) - paths - {"meta"}:
            return reading  # whose reader asks about that other field
    named = [("labels", path) for path in sorted(paths - {"meta"})]
    return replace(reading, fields=[*reading.fields, *named])


def without_unread_end(review: dict[str, list[Identifier]]) -> dict[str, list[Identifier]]:
    """Drop the passages at the end that have no label, if they are too many to be chance.

    Most tools export a passage that nobody opened like one that has no identifier. But the sample
    is in random order, so those that have none are spread evenly.
    """
    labelled = sum(map(bool, review.values()))
    read = len(review) - len(list(takewhile(lambda each: not each, reversed(review.values()))))
    is_chance = comb(read, labelled) * _ONE_IN >= comb(len(review), labelled)
    return review if is_chance else dict(list(review.items())[:read])
