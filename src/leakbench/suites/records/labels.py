"""Reads a record's labels from its fields of spans, values or tags."""

import re
from typing import Any

from leakbench.model import UNPLACED, Identifier
from leakbench.spelling.words import squash
from leakbench.suites.jsonl import bad_input
from leakbench.suites.labelled.tags import are_tags, split_tags, tagged_labels
from leakbench.suites.labelled.values import BLANKS, labels_for
from leakbench.suites.offsets import cuts_a_word
from leakbench.suites.reading import Remarks
from leakbench.suites.records.fields import LABEL_NAMES, is_named, key
from leakbench.suites.records.record import OUTSIDE_TAGS, Record
from leakbench.suites.records.spans import FieldError, SpanReader
from leakbench.suites.records.tokens import from_token_spans, prodigy_quote, token_ranges

_LOOSE_TAG = re.compile("[BIESLU][-_].+", re.IGNORECASE)
_TYPE_NUMBER = re.compile(r"^\[|(?:_\d+)?\]?$")  # as in `[FIRSTNAME_1]`


def read_labels(
    record: Record, paths: list[str], spans: SpanReader, remarks: Remarks
) -> list[Identifier]:
    """Return the labels of these fields. Those that only say another's again are left out."""
    placed: list[Identifier] = []
    copies: list[Identifier] = []
    has_mask = any(key(path) == "privacymask" for path in paths)
    values: list[tuple[str, Identifier]] = []
    for path in sorted(paths, key=lambda each: is_named(each, "restated")):
        if is_named(path, "restated") and (placed or copies) and has_mask:
            continue
        try:
            found = _read(record, path, spans)
        except FieldError as error:
            raise bad_input(record.where, f"`{record.name(path)}` {error}") from None
        if is_named(path, "restated") or key(path) == "privacymask":
            for each in found:
                each.type = _TYPE_NUMBER.sub("", each.type) or each.type
            found = [each for each in found if each.type != "O"]
        is_copy = is_named(path, "restated") or record.has_tags(path)
        for each in found:
            if each.start == each.end == UNPLACED:
                values.append((path, each))
            else:
                (copies if is_copy else placed).append(each)
    # Tags that were made from spans have the tokens' edges, and sometimes other types.
    placed += [e for e in copies if not any(p.start < e.end and e.start < p.end for p in placed)]
    text = record.text or ""
    if values and placed:
        given = {squash(each.value or text[each.start : each.end]) for each in placed}
        values = [(path, each) for path, each in values if squash(each.value or "") not in given]
    if record.reading.is_output or record.text is None or not values:
        return placed + [each for _, each in values]
    wanted = [
        (f"{record.where}, `{record.name(path)}`", each.value or "", each.type)
        for path, each in values
        if each.value not in BLANKS or (each.value and each.value in text)
    ]
    return placed + labels_for(text, wanted, remarks)


def _read(record: Record, path: str, spans: SpanReader) -> list[Identifier]:
    value, text = record.value(path), record.text or ""
    if isinstance(value, str):
        if value.lstrip().startswith(("[", "{")):
            raise FieldError("is neither JSON nor a Python list. It may have been cut short.")
        value = tags if are_tags(tags := split_tags(value)) else value
    if not value:
        return []
    parent = path.rpartition(".")[0]
    if parent and record.fields.get(f"{parent}.text", text) != text:
        raise FieldError("stands beside another text. Name that with --field text=PATH.")
    if isinstance(value, list) and _holds_tags(record, path, value):
        return _tagged(record, value)
    kind = None if key(path).rpartition(".")[2] in LABEL_NAMES else path.rpartition(".")[2]
    found = list(spans.read(value, record.fields, text, kind))
    if isinstance(tokens := record.fields.get("tokens"), list) and len(found) == len(value):
        for each, item in zip(found, value, strict=True):
            each.value = each.value or prodigy_quote(item, tokens)
    if record.words is None or not _counts_tokens(record, path, found):
        return found
    counting, record.is_in_code_points = record.reading.counting, True
    inclusive = True if is_named(path, "token_spans") else None
    if counting & {"inclusive", "exclusive"}:
        inclusive = "inclusive" in counting
    return from_token_spans(found, token_ranges(record.words, text), text, inclusive)


def _holds_tags(record: Record, path: str, items: list[Any]) -> bool:
    if are_tags(items) or all(type(each) is int for each in items):
        return record.words is not None or are_tags(items)
    is_one_a_token = record.words is not None and len(items) == len(record.words)
    are_words = all(isinstance(each, str) for each in items)
    return (
        is_one_a_token
        and are_words
        and (
            not OUTSIDE_TAGS.isdisjoint(items)
            or key(path).endswith("tags")
            or not record.lists_values(items)
        )
    )


def _tagged(record: Record, tags: list[Any]) -> list[Identifier]:
    text = record.text or ""
    words = text.split() if record.words is None else record.words
    if not all(isinstance(tag, str) and (tag == "0" or not tag.isdigit()) for tag in tags):
        raise FieldError(
            "has numbers for tags, and the file does not name them. Save the data set as "
            "Parquet, which keeps their names, or write tags such as B-NAME."
        )
    if len(tags) != len(words):
        raise FieldError(f"has {len(tags):,} tags for {len(words):,} tokens. Give each one.")
    if OUTSIDE_TAGS.issuperset(tags):
        return []
    record.is_in_code_points = True
    return tagged_labels(_respelled(tags), token_ranges(words, text), text)


def _counts_tokens(record: Record, path: str, labels: list[Identifier]) -> bool:
    """Return whether spans beside tokens count those, and not characters."""
    text, size = record.text or "", len(record.words or ())
    if "code-points" in record.reading.counting or any(e.start == UNPLACED for e in labels):
        return False
    if all(each.value == text[each.start : each.end] for each in labels):
        return False
    if record.text_path is None:
        return True
    if any(each.end > size for each in labels) or "answer" in record.fields:
        return False
    return is_named(path, "token_spans") or any(
        each.value or each.start == each.end or cuts_a_word(text, each.start, each.end)
        for each in labels
    )


def _respelled(tags: list[str]) -> list[str]:
    """Spell `o` as `O`, and `b_name` as `B-name` if all the tags have such a prefix."""
    are_prefixed = all(tag in OUTSIDE_TAGS or _LOOSE_TAG.fullmatch(tag) for tag in tags)
    return [
        "O" if tag in OUTSIDE_TAGS else f"{tag[0].upper()}-{tag[2:]}" if are_prefixed else tag
        for tag in tags
    ]
