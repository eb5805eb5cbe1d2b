"""Finds one record's id, its text and the fields that hold its labels."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from leakbench.errors import LeakbenchError
from leakbench.suites.jsonl import bad_input
from leakbench.suites.labelled.document import has_items_with
from leakbench.suites.labelled.tags import are_tags, split_tags
from leakbench.suites.reading import Reading
from leakbench.suites.records.fields import (
    LABEL_NAMES,
    RECORD,
    Fields,
    Names,
    find,
    flatten,
    is_named,
    key,
    keys,
    listed,
    literal,
    shown,
)
from leakbench.suites.records.spans import SpanReader
from leakbench.suites.records.tokens import joined, token_texts
from leakbench.suites.tables.columns import is_prose
from leakbench.suites.tables.typed import cell_text

_LONGEST_ID = 200
_NOT_TEXT = (
    *LABEL_NAMES,
    *RECORD["id"],
    *RECORD["redacted"],
    *RECORD["likely_redacted"],
    "targettext",
)
OUTSIDE_TAGS = frozenset(("O", "o", "0", ""))


class Record:
    """Holds a record's fields, and tells which has each role."""

    def __init__(self, where: str, value: Any, reading: Reading) -> None:
        if not isinstance(value, dict):
            raise bad_input(where, 'this is not an object, such as {"text": ..., "spans": ...}.')
        self.where, self.reading = where, reading
        self.fields = flatten(value, LABEL_NAMES + keys(reading.named("labels")))
        _lift_tags(self.fields)
        self._paths = tuple(self.fields)
        self._values: dict[str, Any] = {}
        self.is_in_code_points = False  # as labels are that came from tokens

    def fault(self, cause: str) -> LeakbenchError:
        return bad_input(self.where, f"{cause} {listed(self.fields)}")

    def name(self, path: str) -> str:
        return shown(path, self.fields)

    def value(self, path: str) -> Any:
        """Return a field, or the list or object that it spells."""
        if path not in self._values:
            self._values[path] = literal(self.fields[path])
        return self._values[path]

    def is_rejected(self) -> bool:
        return any(
            self.fields[path] in ("reject", "ignore")
            for path in self.strings(("answer",))
            if "." not in path
        )

    def strings(self, names: Names) -> list[str]:
        return [path for path in find(self._paths, names) if isinstance(self.fields[path], str)]

    def id(self, names: Names) -> str | None:
        for path in find(self._paths, names):
            value = self.fields[path]
            if key(path) in names and isinstance(value, str | int | float):
                own = cell_text(value)
                if key(path) == "id" or (path != self.text_path and len(own) <= _LONGEST_ID):
                    return own or None
        return None

    @cached_property
    def text_path(self) -> str | None:
        if named := keys(self.reading.named("input") or self.reading.named("text")):
            return next(iter(self.strings(named)), None)
        if sure := self.strings(keys(filter(None, [self.reading.column])) + RECORD["text"]):
            same = [p for p in sure if "." in p and p.endswith(sure[0][sure[0].rfind(".") :])]
            return sure[0] if "." not in sure[0] or len(same) == 1 else None
        if self.words is not None:
            return None
        likely = self.strings(RECORD["likely_text"])
        if not likely and not self.reading.is_output:
            likely = [p for p in self.fields if isinstance(self.value(p), str)]
            likely = [p for p in likely if key(p) not in _NOT_TEXT]
        if len(likely) > 1:
            likely = [path for path in likely if is_prose(self.fields[path])]
        return likely[0] if len(likely) == 1 else None

    @cached_property
    def words(self) -> list[str] | None:
        for path in find(self._paths, keys(self.reading.named("text")) + RECORD["tokens"]):
            if isinstance(tokens := self.value(path), list) and (
                tokens or not is_named(path, "text")
            ):
                return token_texts(tokens)
        return None

    @cached_property
    def text(self) -> str | None:
        path = self.text_path
        if path and not (isinstance(self.value(path), list) and self.value(path) == self.words):
            return str(self.fields[path])
        if self.words is None:
            return None
        spaces = [self.value(each) for each in find(self._paths, RECORD["spaces"])]
        return joined(self.words, spaces[0] if spaces else None)

    @cached_property
    def label_paths(self) -> list[str]:
        """Return the least nested fields whose names say that they hold labels."""
        paths = [path for path in find(self._paths, LABEL_NAMES) if not self._is_class(path)]
        paths = [path for path in paths if path.count(".") == paths[0].count(".")]
        # Label Studio names a field after the user's own control.
        regions = [path for path in self._paths if "." not in path and self._holds_regions(path)]
        return [*dict.fromkeys(paths + regions)]

    def has_answers(self) -> bool:
        return any(is_named(path, "answers") for path in self.label_paths)

    def redacted_paths(self) -> list[str]:
        if sure := self.strings(RECORD["redacted"]):
            return sure
        return [] if self.has_answers() else self.strings(RECORD["likely_redacted"])

    def classes_in_text(self) -> list[str]:
        """Return the fields that could name the text's class, but list parts of it."""
        paths = find(self._paths, RECORD["classes"])
        return [p for p in paths if self._is_class(p) and self.lists_values(self.value(p))]

    def holds_lists(self, path: str) -> bool:
        """Return whether a field has spans or tags, and not just values."""
        value = self.value(path)
        if isinstance(value, str):
            is_cut_short = value.startswith(("[{", "[[", "[("))
            return is_cut_short or (len(tags := split_tags(value)) > 1 and are_tags(tags))
        if isinstance(value, list) and self.words is None:
            return any(isinstance(each, list | dict) for each in value) or (
                len(value) > 1 and are_tags(value)
            )
        return isinstance(value, list | dict)

    def has_tags(self, path: str) -> bool:
        return isinstance(value := self.value(path), list) and are_tags(value)

    def stray_paths(self, spans: SpanReader) -> Iterator[str]:
        """Yield the fields of unknown name that seem to hold labels.

        Less will do in a record that has no others, such as offsets with no type.
        """
        is_bare = not any(self.value(path) for path in self.label_paths)
        for path in self._paths:
            if path in self.label_paths or path == self.text_path:
                continue
            items = self.value(path)
            if not isinstance(items, list | dict) or not items or items == self.words:
                continue
            if any(part in RECORD["not_labels"] for part in key(path).split(".")):
                continue
            has_values = (
                not self.label_paths and not self._is_class(path) and self.lists_values(items)
            )
            if (
                has_values
                or (are_tags(items) and set(items) != {"O"})
                or spans.holds_spans(
                    items, self.text or "", is_bare and not is_named(path, "ranges")
                )
            ):
                yield path

    def _holds_regions(self, path: str) -> bool:
        return all(has_items_with(self.value(path), name) for name in ("labels", "start"))

    def lists_values(self, items: Any) -> bool:
        text = self.text or ""
        return isinstance(items, list) and any(
            isinstance(each, str) and each.strip() and each in text for each in items
        )

    def _is_class(self, path: str) -> bool:
        """Return whether a field says something of the whole text, as `"label": "spam"` does."""
        value = self.value(path)
        if not isinstance(value, str | list | dict):
            return True
        if not is_named(path, "classes") or isinstance(value, dict) or not value:
            return False
        if isinstance(value, str):
            return value[0] not in "[{" and not are_tags(split_tags(value))
        if not all(type(each) is str for each in value) or are_tags(value):
            return False
        if self.words is None or len(value) != len(self.words):
            return True
        return OUTSIDE_TAGS.isdisjoint(value) and any(is_named(e, "parts_of_speech") for e in value)


def _lift_tags(fields: Fields) -> None:
    """Give a field of their own to tags that stand inside the tokens, or under their name."""
    for path in find(tuple(fields), ("tokens",)):
        tokens = literal(fields[path])
        if not isinstance(tokens, list) or not tokens:
            continue
        if len(tokens) > 1 and are_tags(tokens):
            fields.setdefault("token_labels", fields.pop(path))
        elif isinstance(tokens[0], dict):
            for name in find(tuple(tokens[0]), ("label", "ner", "nertag", "tag")):
                tags = [each.get(name) if isinstance(each, dict) else None for each in tokens]
                if are_tags(tags):
                    fields.setdefault("token_labels", tags)
