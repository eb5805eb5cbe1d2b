"""Defines the document that every labelled format is read into, and converts it to a case."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from leakbench.config import over_limit
from leakbench.model import COLUMNS, UNPLACED, Case, Identifier, Keep
from leakbench.suites.archives import File
from leakbench.suites.jsonl import bad_input
from leakbench.suites.offsets import TRUST, CutWords, advice, agrees, mending_unit, translate
from leakbench.suites.reading import Reading, Remarks
from leakbench.suites.tables.columns import column_key
from leakbench.taxonomy import canonical_type

Label = TypeVar("Label", Identifier, Keep)

UNTYPED = "PII"

_CUT_WORDS = "labels that quote nothing and cut a word, which may call for --offsets"


class LabelledDocument(Struct):
    """Holds a document with offsets as its file counts them. A label's `value` is its quote.

    A system's file may have no text. `offsets` is how the format counts, unless the user says.
    Labels that were made from tokens are `in_code_points` whatever the user says. A system's record
    may have a `redacted` text or an `error`, and then need not have a field of labels. If it has
    neither, `other_texts` are the fields that could be its result. `text_field` names its `text`.
    """

    where: str
    text: str | None
    identifiers: list[Identifier]
    keep: list[Keep] = []
    id: str | None = None
    meta: dict[str, Any] = {}
    offsets: tuple[str, ...] = ()
    partly_labelled: bool = False
    in_code_points: bool = False
    redacted: str | None = None
    error: str | None = None
    has_labels: bool = True
    other_texts: dict[str, str] = {}
    text_field: str | None = None

    def reading(self, reading: Reading) -> Reading:
        """Return the settings with the way in which this document's offsets count."""
        offsets = () if self.in_code_points else reading.offsets or self.offsets
        return replace(reading, offsets=offsets)


def label(start: int, end: int, type_name: str | None, quote: str | None = None) -> Identifier:
    name = (type_name or "").strip() or UNTYPED
    scope: Any = "quasi" if canonical_type(name) == "QUASI" else "deterministic"
    return Identifier(start=start, end=end, type=name, value=quote or None, scope=scope)


def named_cells(cells: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """Return a `meta` that holds the cells with these names, in any letter case or under `meta`."""
    wanted = {f"{parent}{column_key(name)}" for name in names for parent in ("", "meta.")}
    found = {name: cells[name] for name in cells if wanted and column_key(name) in wanted}
    return {COLUMNS: found} if found else {}


def check_length(characters: int, where: str, reading: Reading) -> None:
    """Refuse a text that passes the limit while it is read, before it can fill memory."""
    if characters > reading.limits.case_characters:
        raise bad_input(where, over_limit("its text", "case_characters", reading.limits))


def by_stem(files: Sequence[File], *endings: str) -> list[dict[str, File]]:
    """Return, for each ending, its files by their paths without it or the folders all share."""
    chosen = [file for file in files if file.ending in endings]
    levels = zip(*[file.name.parent.parts for file in chosen], strict=False)
    shared = len([*takewhile(lambda names: len(set(names)) == 1, levels)])
    found: dict[str, dict[str, File]] = {ending: {} for ending in endings}
    for file in chosen:
        name = "/".join(file.name.parts[shared:]).removesuffix(".gz")
        stem = name[: len(name) - len(file.ending)]
        found[file.ending][stem.encode(errors="backslashreplace").decode()] = file
    return list(found.values())


def to_cases(
    documents: Iterable[LabelledDocument], reading: Reading, remarks: Remarks
) -> Iterator[tuple[str, Case]]:
    """Convert a file's documents to cases. Refuse a file that plainly counts in another way."""
    cut_words = CutWords()
    for number, document in enumerate(documents, 1):
        yield document.where, _to_case(document, number, reading, remarks, cut_words)
    if not reading.offsets and (fault := cut_words.fault(reading.offsets_flag)):
        raise bad_input(document.where.partition(", ")[0], fault)


def _to_case(
    document: LabelledDocument, number: int, reading: Reading, remarks: Remarks, cut_words: CutWords
) -> Case:
    """Convert a document to a case. One with no id is named by `number`, its place in the file."""
    if document.text is None:
        raise bad_input(
            document.where,
            "it has labels but no text. Add its text, or remove it. "
            "A file of spans alone is a system's: give it to `score` after the labelled texts.",
        )
    case = Case(
        id=document.id or f"doc-{number}",
        text=document.text,
        identifiers=document.identifiers,
        keep=document.keep,
        partly_labelled=document.partly_labelled,
        meta=document.meta,
    )
    case = in_code_points(case, document.where, document.reading(reading), remarks)
    unquoted = [
        (placed.start, placed.end)
        for written, placed in zip(document.identifiers, case.identifiers, strict=True)
        if written.value is None
    ]
    cut = cut_words.add(case.text, unquoted)
    unit = mending_unit(case.text, unquoted) if cut else None
    remarks[f"{_CUT_WORDS} {unit or ''}".rstrip()] += cut
    distinct = {(each.start, each.end, each.type, each.value): each for each in case.identifiers}
    remarks["labels that repeat another, each counted once"] += len(case.identifiers) - len(
        distinct
    )
    return replace(case, identifiers=list(distinct.values()))


def in_code_points(case: Case, where: str, reading: Reading, remarks: Remarks) -> Case:
    """Convert a case's offsets to code points, and check each label against what it quotes."""
    counting = reading.counting
    written: list[Identifier | Keep] = [*case.identifiers, *case.keep]
    labels = [each for each in written if _has_offsets(each)]
    spans = translate(case.text, labels, counting)
    wrong = [
        (each, span)
        for each, span in zip(labels, spans, strict=True)
        if not agrees(case.text, span, each.value)
    ]
    for each, span in wrong:
        if span is None or TRUST not in counting:
            fault = (
                f"is no range of the text's {len(case.text):,} characters"
                if span is None
                else "quotes other text than stands there"
            )
            raise bad_input(
                where,
                f"the label from {each.start} to {each.end} {fault} ({len(wrong):,} of "
                f"{len(labels):,} labels here do not fit). "
                + advice(case.text, labels, reading.offsets_flag),
            )
    remarks["labels that quote other text, taken at their offsets"] += len(wrong)
    places = filter(None, spans)

    def moved(each: Label) -> Label:
        if not _has_offsets(each):
            return each
        start, end = next(places)
        return replace(each, start=start, end=end, value=None)

    return replace(
        case,
        identifiers=[moved(each) for each in case.identifiers],
        keep=[moved(each) for each in case.keep],
    )


def _has_offsets(each: Identifier | Keep) -> bool:
    return each.value is None or (each.start, each.end) != (UNPLACED, UNPLACED)


# Each call goes through a file's records again, giving each with the place to name in an error.
Records = Callable[[], Iterable[tuple[str, Any]]]


def has_items_with(value: Any, key: str) -> bool:
    """Return whether this is a list of objects that have this key."""
    return isinstance(value, list) and any(isinstance(e, dict) and key in e for e in value[:1])
