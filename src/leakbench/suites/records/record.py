"""Finds one record's id, text and labels."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from leakbench.errors import LeakbenchError
from leakbench.model import UNPLACED, Identifier
from leakbench.spelling.words import squash
from leakbench.suites.jsonl import bad_input
from leakbench.suites.labelled.document import has_items_with
from leakbench.suites.labelled.tags import are_tags, split_tags, tagged_labels
from leakbench.suites.labelled.values import BLANKS, labels_for
from leakbench.suites.offsets import cuts_a_word
from leakbench.suites.reading import Reading, Remarks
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
from leakbench.suites.records.spans import FieldError, SpanReader
from leakbench.suites.records.tokens import (
    from_token_spans,
    joined,
    prodigy_quote,
    token_ranges,
    token_texts,
)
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
_OUTSIDE = frozenset(("O", "o", "0", ""))
_LOOSE_TAG = re.compile("[BIESLU][-_].+", re.IGNORECASE)
_TYPE_NUMBER = re.compile(r"^\[|(?:_\d+)?\]?$")  # as in `[FIRSTNAME_1]`


class Record:
    """Holds a record's fields, and tells which has each role."""

    def __init__(self, where: str, value: Any, reading: Reading) -> None:
        if not isinstance(value, dict):
            raise bad_input(where, 'this is not an object, such as {"text": ..., "spans": ...}.')
        self.where, self._reading = where, reading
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
        if named := keys(self._reading.named("input") or self._reading.named("text")):
            return next(iter(self.strings(named)), None)
        if sure := self.strings(keys(filter(None, [self._reading.column])) + RECORD["text"]):
            same = [p for p in sure if "." in p and p.endswith(sure[0][sure[0].rfind(".") :])]
            return sure[0] if "." not in sure[0] or len(same) == 1 else None
        if self.words is not None:
            return None
        likely = self.strings(RECORD["likely_text"])
        if not likely and not self._reading.is_output:
            likely = [p for p in self.fields if isinstance(self.value(p), str)]
            likely = [p for p in likely if key(p) not in _NOT_TEXT]
        if len(likely) > 1:
            likely = [path for path in likely if is_prose(self.fields[path])]
        return likely[0] if len(likely) == 1 else None

    @cached_property
    def words(self) -> list[str] | None:
        for path in find(self._paths, keys(self._reading.named("text")) + RECORD["tokens"]):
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
        return [p for p in paths if self._is_class(p) and self._lists_values(self.value(p))]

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
                not self.label_paths and not self._is_class(path) and self._lists_values(items)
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

    def _lists_values(self, items: Any) -> bool:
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
        return _OUTSIDE.isdisjoint(value) and any(is_named(e, "parts_of_speech") for e in value)

    def labels(self, paths: list[str], spans: SpanReader, remarks: Remarks) -> list[Identifier]:
        """Return the labels of these fields. Those that only say another's again are left out."""
        placed: list[Identifier] = []
        copies: list[Identifier] = []
        has_mask = any(key(path) == "privacymask" for path in paths)
        values: list[tuple[str, Identifier]] = []
        for path in sorted(paths, key=lambda each: is_named(each, "restated")):
            if is_named(path, "restated") and (placed or copies) and has_mask:
                continue
            try:
                found = self._read(path, spans)
            except FieldError as error:
                raise bad_input(self.where, f"`{self.name(path)}` {error}") from None
            if is_named(path, "restated") or key(path) == "privacymask":
                for each in found:
                    each.type = _TYPE_NUMBER.sub("", each.type) or each.type
                found = [each for each in found if each.type != "O"]
            is_copy = is_named(path, "restated") or self.has_tags(path)
            for each in found:
                if each.start == each.end == UNPLACED:
                    values.append((path, each))
                else:
                    (copies if is_copy else placed).append(each)
        # Tags that were made from spans have the tokens' edges, and sometimes other types.
        placed += [
            e for e in copies if not any(p.start < e.end and e.start < p.end for p in placed)
        ]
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
        value, text = self.value(path), self.text or ""
        if isinstance(value, str):
            if value.lstrip().startswith(("[", "{")):
                raise FieldError("is neither JSON nor a Python list. It may have been cut short.")
            value = tags if are_tags(tags := split_tags(value)) else value
        if not value:
            return []
        parent = path.rpartition(".")[0]
        if parent and self.fields.get(f"{parent}.text", text) != text:
            raise FieldError("stands beside another text. Name that with --field text=PATH.")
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

    def has_tags(self, path: str) -> bool:
        return isinstance(value := self.value(path), list) and are_tags(value)

    def _holds_tags(self, path: str, items: list[Any]) -> bool:
        if are_tags(items) or all(type(each) is int for each in items):
            return self.words is not None or are_tags(items)
        is_one_a_token = self.words is not None and len(items) == len(self.words)
        are_words = all(isinstance(each, str) for each in items)
        return (
            is_one_a_token
            and are_words
            and (
                not _OUTSIDE.isdisjoint(items)
                or key(path).endswith("tags")
                or not self._lists_values(items)
            )
        )

    def _tagged(self, tags: list[Any]) -> list[Identifier]:
        text = self.text or ""
        words = text.split() if self.words is None else self.words
        if not all(isinstance(tag, str) and (tag == "0" or not tag.isdigit()) for tag in tags):
            raise FieldError(
                "has numbers for tags, and the file does not name them. Save the data set as "
                "Parquet, which keeps their names, or write tags such as B-NAME."
            )
        if len(tags) != len(words):
            raise FieldError(f"has {len(tags):,} tags for {len(words):,} tokens. Give each one.")
        if _OUTSIDE.issuperset(tags):
            return []
        self.is_in_code_points = True
        return tagged_labels(_respelled(tags), token_ranges(words, text), text)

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


def _respelled(tags: list[str]) -> list[str]:
    """Spell `o` as `O`, and `b_name` as `B-name` if all the tags have such a prefix."""
    are_prefixed = all(tag in _OUTSIDE or _LOOSE_TAG.fullmatch(tag) for tag in tags)
    return [
        "O" if tag in _OUTSIDE else f"{tag[0].upper()}-{tag[2:]}" if are_prefixed else tag
        for tag in tags
    ]
