"""Real notes with planted identifiers, and what an imperfect redactor makes of them."""

import hashlib
import os
import random
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path

import msgspec
from faker import Faker
from msgspec.structs import replace

from benchmarks.planting import TYPES, fake_value, planted_notes
from leakbench import load_suite
from leakbench.api.injecting import inject
from leakbench.judging.ranges import merge, uncovered
from leakbench.model import Case, Identifier, Keep, Output, Span

NOTES, SEED = 2000, 2026
_LONGEST_NOTE = 4800  # characters; the notes under it have about 3,000
_MISSED, _CUT_SHORT, _LABELS_A_WRONG_WORD = 0.1, 0.05, 10
_WORD = re.compile(r"\b[^\W\d_]{4,}")
_FAKER = Faker("en_US")


def _surrogate(value: str, type_name: str, number: int) -> str:
    if type_name in TYPES:
        return fake_value(_FAKER, type_name)
    return _FAKER.bothify(re.sub(r"\d", "#", re.sub(r"[^\W\d]", "?", value)))


def _salted_hash(value: str) -> str:
    return hashlib.sha256(f"{SEED}{value}".encode()).hexdigest()[:16]


# What stands in for a value, given its type and its number in the note.
STYLES: dict[str, Callable[[str, str, int], str]] = {
    "tags": lambda value, type_name, number: f"<{type_name}>",
    "numbered": lambda value, type_name, number: f"[{type_name}_{number}]",
    "redacted": lambda value, type_name, number: "[REDACTED]",
    "stars": lambda value, type_name, number: "*" * len(value),
    "hashes": lambda value, type_name, number: _salted_hash(value),
    "surrogates": _surrogate,
}


def corpora() -> Path:
    folder = Path(os.environ.get("LEAKBENCH_CORPORA", ""))
    if not (folder / "mtsamples" / "mtsamples.csv").is_file():
        sys.exit("Set LEAKBENCH_CORPORA to a folder that holds mtsamples/mtsamples.csv.")
    return folder


@cache
def injected() -> list[Case]:
    with tempfile.TemporaryDirectory() as folder:
        suite = Path(folder, "suite.jsonl")
        inject(corpora() / "mtsamples" / "mtsamples.csv", "hipaa", suite, rows=NOTES, seed=SEED)
        return [case for case in load_suite(suite) if len(case.text) < _LONGEST_NOTE]


@cache
def few_types() -> list[Case]:
    """Labels of seven types, with nothing but offsets. nervaluate's time grows with the types."""
    notes = planted_notes(corpora(), NOTES, SEED)
    return [case for case in notes if len(case.text) < _LONGEST_NOTE * 5 // 4]


def accented(case: Case) -> Case:
    """The same offsets in a text that is not ASCII."""
    text = case.text.replace("an", "án").replace("'", "’")
    return replace(
        case,
        text=text,
        identifiers=[replace(each, value=None) for each in case.identifiers],
        keep=[replace(each, value=None) for each in case.keep],
    )


def by_value(case: Case) -> Case:
    """Each value named once, with no offsets."""
    types = {case.text[each.start : each.end]: each.type for each in case.identifiers}
    return replace(
        case,
        identifiers=[Identifier(type=name, value=value) for value, name in types.items()],
        keep=[Keep(value=case.text[each.start : each.end]) for each in case.keep],
    )


def found_spans(case: Case, mid_word: bool) -> list[Span]:
    """A tenth of the identifiers are missed and a twentieth cut short. Some other words go too."""
    chance = random.Random(case.text[:200])
    spans = []
    for label in case.identifiers:
        luck = chance.random()
        if luck >= _MISSED:
            end = label.end
            if luck < _MISSED + _CUT_SHORT:
                first_word = re.compile(r"\W*\w*").match(case.text, label.start, end)
                end = (label.start + end + 1) // 2 if mid_word else first_word.end()
            spans.append(Span(label.start, end, label.type))
    labelled = merge([(max(each.start - 1, 0), each.end + 1) for each in case.identifiers])
    places = chance.choices(range(len(case.text)), k=len(case.identifiers) // _LABELS_A_WRONG_WORD)
    words = {word.span() for at in places if (word := _WORD.search(case.text, at))}
    spans += [Span(*word, "NAME") for word in words if uncovered(*word, labelled) == [word]]
    return sorted(spans, key=lambda span: span.start)


def redacted(case: Case, style: str, mid_word: bool = False) -> Output:
    """`style` is `spans` or one of STYLES. What is cut short ends at a word, or `mid_word`."""
    spans = found_spans(case, mid_word)
    if style == "spans":
        return Output(id=case.id, spans=spans)
    _FAKER.seed_instance(case.id)
    pieces, done = [], 0
    for number, span in enumerate(spans, 1):
        value = case.text[span.start : span.end]
        pieces += [case.text[done : span.start], STYLES[style](value, span.type, number)]
        done = span.end
    return Output(id=case.id, text="".join([*pieces, case.text[done:]]))


def write_pair(folder: Path, cases: Sequence[Case], outputs: Sequence[Output], count: int) -> None:
    """A suite of `count` cases and its outputs, shuffled."""
    folder.mkdir(parents=True)
    shuffled = random.Random(SEED).sample(range(count), count)
    write_records(folder / "suite.jsonl", cases, range(count))
    write_records(folder / "outputs.jsonl", outputs, shuffled)


def write_records(path: Path, records: Sequence[Case | Output], numbers: Iterable[int]) -> None:
    """A line for each number. The records come round again under new ids."""
    with path.open("wb") as file:
        for number in numbers:
            record = replace(records[number % len(records)], id=f"note-{number}")
            file.write(msgspec.json.encode(record) + b"\n")
