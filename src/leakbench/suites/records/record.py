"""Finds one record's id, text and labels."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from leakbench.errors import LeakbenchError
from leakbench.model import UNPLACED, Identifier
from leakbench.spelling.words import squash
from leakbench.suites.jsonl import bad_input
from leakbench.suites.labelled.tags import are_tags, split_tags, tagged_labels
from leakbench.suites.labelled.values import BLANKS, labels_for
from leakbench.suites.offsets import cuts_a_word
from leakbench.suites.reading import Reading, Remarks
from leakbench.suites.records.fields import (
    LABEL_NAMES,
    RECORD,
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
from leakbench.suites.records.spans import FieldError, SpanReader
from leakbench.suites.records.tokens import from_token_spans, joined, prodigy_quote, token_ranges
from leakbench.suites.tables.columns import is_prose
from leakbench.suites.tables.typed import cell_text

_LONGEST_ID = 200
_TYPE_NUMBER = re.compile(r"^\[|(?:_\d+)?\]?$")  # as in `[FIRSTNAME_1]`


class Record:
    """Holds a record's fields, and tells which has each role."""

    def __init__(self, where: str, value: Any, reading: Reading) -> None:
        if not isinstance(value, dict):
            raise bad_input(where, 'this is not an object, such as {"text": ..., "spans": ...}.')
        self.where, self._reading = where, reading
        self.fields = flatten(value, LABEL_NAMES + keys(reading.named("labels")))
        self._paths = tuple(self.fields)
        self.is_in_code_points = False  # as labels are that came from tokens

    def fault(self, cause: str) -> LeakbenchError:
        return bad_input(self.where, f"{cause} {listed(self.fields)}")

    def name(self, path: str) -> str:
        return shown(path, self.fields)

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
        if named := keys(self._reading.named("text")):
            return next(iter(self.strings(named)), None)
        if sure := self.strings(keys(filter(None, [self._reading.column])) + RECORD["text"]):
            return sure[0]
        if self.words is not None:
            return None
        likely = self.strings(RECORD["likely_text"])
        if not likely and not self._reading.is_output:
            likely = [p for p, each in self.fields.items() if isinstance(each, str)]
            likely = [p for p in likely if key(p) not in LABEL_NAMES + RECORD["id"]]
        if len(likely) > 1:
            likely = [path for path in likely if is_prose(self.fields[path])]
        return likely[0] if len(likely) == 1 else None

    @cached_property
    def words(self) -> list[str] | None:
        for path in find(self._paths, keys(self._reading.named("text")) + RECORD["tokens"]):
            if isinstance(tokens := literal(self.fields[path]), list) and (
                tokens or not is_named(path, "text")
            ):
                return [cell_text(e.get("text") if isinstance(e, dict) else e) for e in tokens]
        return None

    @cached_property
    def text(self) -> str | None:
        path = self.text_path
        is_tokens = self.words is not None and path and literal(self.fields[path]) == self.words
        if path and not is_tokens:
            return str(self.fields[path])
        if self.words is None:
            return None
        spaces = [literal(self.fields[each]) for each in find(self._paths, RECORD["spaces"])]
        return joined(self.words, spaces[0] if spaces else None)

    @cached_property
    def known_label_paths(self) -> list[str]:
        """Return the least nested fields whose names say that they may hold labels."""
        paths = find(self._paths, LABEL_NAMES)
        paths = tuple(path for path in paths if not self._is_class(path))
        return [path for path in paths if path.count(".") == paths[0].count(".")]

    @cached_property
    def label_paths(self) -> list[str]:
        if named := keys(self._reading.named("labels")):
            return list(find(self._paths, named))
        paths = self.known_label_paths
        predicted = [path for path in paths if is_named(path, "predictions")]
        others = [path for path in paths if path not in predicted]
        if self._reading.is_output:
            return predicted or [path for path in others if not is_named(path, "answers")]
        return others or predicted

    def _is_class(self, path: str) -> bool:
        """Return whether a field says something of the whole text, as `"label": "spam"` does."""
        value = literal(self.fields[path])
        if not isinstance(value, str | list | dict):
            return True
        if not is_named(path, "classes") or isinstance(value, dict):
            return False
        if isinstance(value, str):
            return bool(value) and value[0] not in "[{" and not are_tags(split_tags(value))
        if self.words is not None or not value or are_tags(value):
            return False
        return all(isinstance(each, str) and each not in (self.text or "") for each in value)

    def stray_paths(self, spans: SpanReader) -> Iterator[str]:
        """Yield the fields of unknown name that seem to hold labels."""
        for path, value in self.fields.items():
            if path in self.known_label_paths or path == self.text_path:
                continue
            if any(part in RECORD["not_labels"] for part in key(path).split(".")):
                continue
            items = literal(value)
            if not isinstance(items, list | dict) or not items or items == self.words:
                continue
            are_values = not self.known_label_paths and all(
                isinstance(each, str) and each.strip() and each in (self.text or "")
                for each in items
            )
            is_tagged = are_tags(items) and set(items) != {"O"}
            if are_values or is_tagged or spans.holds_spans(items, self.text or ""):
                yield path

    def labels(self, paths: list[str], spans: SpanReader, remarks: Remarks) -> list[Identifier]:
        """Return the labels of these fields. Those that only say another's again are left out."""
        placed: list[Identifier] = []
        values: list[tuple[str, Identifier]] = []
        for path in sorted(paths, key=lambda each: is_named(each, "restated")):
            if is_named(path, "restated") and placed:
                continue
            try:
                found = self._read(path, spans)
            except FieldError as error:
                raise bad_input(self.where, f"`{self.name(path)}` {error}") from None
            if is_named(path, "restated") or key(path) == "privacymask":
                for each in found:
                    each.type = _TYPE_NUMBER.sub("", each.type) or each.type
            found = [each for each in found if each.type != "O"]
            placed += [each for each in found if each.start != UNPLACED or each.end != UNPLACED]
            values += [(path, each) for each in found if each.start == each.end == UNPLACED]
        text = self.text or ""
        if values and placed:
            given = {squash(each.value or text[each.start : each.end]) for each in placed}
            values = [
                (path, each) for path, each in values if squash(each.value or "") not in given
            ]
        if self._reading.is_output or self.text is None or not values:
            return placed + [each for _, each in values]
        wanted = [
            (f"{self.where}, `{self.name(path)}`", each.value or "", each.type)
            for path, each in values
            if each.value not in BLANKS or (each.value and each.value in text)
        ]
        return placed + labels_for(text, wanted, remarks)

    def _read(self, path: str, spans: SpanReader) -> list[Identifier]:
        value, text = literal(self.fields[path]), self.text or ""
        if isinstance(value, str):
            if value.lstrip().startswith(("[", "{")):
                raise FieldError("is neither JSON nor a Python list. It may have been cut short.")
            value = tags if are_tags(tags := split_tags(value)) else value
        if not value:
            return []
        if isinstance(value, list) and self._holds_tags(path, value):
            return self._tagged(value)
        kind = None if key(path).rpartition(".")[2] in LABEL_NAMES else path.rpartition(".")[2]
        found = list(spans.read(value, self.fields, text, kind))
        if isinstance(tokens := self.fields.get("tokens"), list) and len(found) == len(value):
            for each, item in zip(found, value, strict=True):
                each.value = each.value or prodigy_quote(item, tokens)
        if self.words is None or not self._counts_tokens(path, found):
            return found
        counting, self.is_in_code_points = self._reading.counting, True
        inclusive = True if is_named(path, "token_spans") else None
        if counting & {"inclusive", "exclusive"}:
            inclusive = "inclusive" in counting
        return from_token_spans(found, token_ranges(self.words, text), text, inclusive)

    def _holds_tags(self, path: str, items: list[Any]) -> bool:
        if are_tags(items) or all(type(each) is int for each in items):
            return self.words is not None or are_tags(items)
        is_one_a_token = self.words is not None and len(items) == len(self.words)
        are_words = all(isinstance(each, str) for each in items)
        return is_one_a_token and are_words and ("O" in items or key(path).endswith("tags"))

    def _tagged(self, tags: list[Any]) -> list[Identifier]:
        text = self.text or ""
        words = text.split() if self.words is None else self.words
        if not all(isinstance(tag, str) for tag in tags):
            raise FieldError(
                "has numbers for tags, and the file does not name them. Save the data set as "
                "Parquet, which keeps their names, or write tags such as B-NAME."
            )
        if len(tags) != len(words):
            raise FieldError(f"has {len(tags):,} tags for {len(words):,} tokens. Give each one.")
        self.is_in_code_points = True
        return tagged_labels(tags, token_ranges(words, text), text)

    def _counts_tokens(self, path: str, labels: list[Identifier]) -> bool:
        """Return whether spans beside tokens count those, and not characters."""
        text, size = self.text or "", len(self.words or ())
        if "code-points" in self._reading.counting or any(e.start == UNPLACED for e in labels):
            return False
        if all(each.value == text[each.start : each.end] for each in labels):
            return False
        if self.text_path is None:
            return True
        if any(each.end > size for each in labels) or "answer" in self.fields:
            return False
        return is_named(path, "token_spans") or any(
            each.value or each.start == each.end or cuts_a_word(text, each.start, each.end)
            for each in labels
        )
