"""Places a record's tokens in its text, and turns spans of tokens into spans of characters."""

import re
from collections.abc import Sequence
from typing import Any

from leakbench.model import Identifier, Range
from leakbench.suites.labelled.document import label
from leakbench.suites.offsets import agrees
from leakbench.suites.records.fields import RECORD, find
from leakbench.suites.records.spans import PIECE_MARK, FieldError
from leakbench.suites.tables.typed import cell_text

_SPACE = re.compile(r"[\s\u200b-\u200f\ufeff]")
# WordPiece writes this for a whole word, or for one mark of punctuation or one Han character.
_UNKNOWN = "[UNK]"
_APART = r"!-/:-@\[-`{-~\u2010-\u2027\u3001-\u3011\u3400-\u9fff"
_UNKNOWN_WORD = re.compile(rf"[^\s{_APART}]+|\S")
_NO_TEXT = ("[CLS]", "[SEP]", "[PAD]", "<s>", "</s>")


def token_texts(tokens: list[Any]) -> list[str] | None:
    """Return the tokens as strings, or None if they are objects or lists that hold no text."""
    if set(map(type, tokens)) <= {str}:
        return tokens
    if isinstance(tokens[0], dict) and (names := find(tuple(tokens[0]), RECORD["token_text"])):
        tokens = [each.get(names[0]) if isinstance(each, dict) else each for each in tokens]
    return None if isinstance(tokens[0], dict | list) else [*map(cell_text, tokens)]


def joined(words: Sequence[str], spaces: Any) -> str:
    """Return tokens as a text, with a space after each unless `spaces` says otherwise."""
    if isinstance(spaces, list) and len(spaces) == len(words):
        return "".join(word + " " * bool(space) for word, space in zip(words, spaces, strict=True))
    return " ".join(words)


def token_ranges(words: Sequence[str], text: str) -> list[Range]:
    """Return each token's range. Only white space may lie between two, so none is misplaced."""
    ranges, at = [], 0
    for number, word in enumerate(map(str.strip, words), 1):
        if not text.startswith(word, at):
            while at < len(text) and _SPACE.fullmatch(text[at]) and text[at] != word[0]:
                at += 1
        if word == _UNKNOWN and not text.startswith(word, at):
            word = match[0] if (match := _UNKNOWN_WORD.match(text, at)) else word
        if not text.startswith(word, at):
            word = "" if word in _NO_TEXT else PIECE_MARK.sub("", word)
            if text[at : at + len(word)].lower() != word.lower():
                raise FieldError(
                    f"counts tokens, and token {number} is not next in the text. To make the text "
                    "from the tokens, name their field with --field text=NAME."
                )
        ranges.append((at, at + len(word)))
        at += len(word)
    return ranges


def from_token_spans(
    labels: Sequence[Identifier], ranges: Sequence[Range], text: str, inclusive: bool | None
) -> list[Identifier]:
    """Convert spans of tokens. Unless `inclusive` is known, what they quote must settle it."""

    def placed(each: Identifier, is_inclusive: bool) -> Range | None:
        own = ranges[each.start : each.end + is_inclusive]
        is_inside = own and each.start >= 0 and each.end + is_inclusive <= len(ranges)
        return (own[0][0], own[-1][1]) if is_inside else None

    if inclusive is None:
        fitting = [
            choice
            for choice in (False, True)
            if all(each.value and agrees(text, placed(each, choice), each.value) for each in labels)
        ]
        if not fitting:
            raise FieldError(
                "seems to count tokens, and does not show whether a label's end is its last token. "
                "Use --offsets inclusive if it is, and --offsets exclusive if it is the one after."
            )
        inclusive = fitting[0]
    found = []
    for each in labels:
        if (span := placed(each, inclusive)) is None:
            raise FieldError(
                f"has a label from token {each.start} to {each.end}, which is no range of its "
                f"{len(ranges):,} tokens. Correct it, or use --offsets inclusive or exclusive."
            )
        found.append(label(*span, each.type, each.value or text[slice(*span)]))
    return found


def prodigy_quote(span: Any, tokens: Any) -> str | None:
    """Return the tokens of a span that also counts them, if it is made of whole ones."""
    try:
        own = tokens[span["token_start"] : span["token_end"] + 1]
        if (own[0]["start"], own[-1]["end"]) == (span["start"], span["end"]):
            return " ".join(token["text"] for token in own)
    except (LookupError, TypeError):
        pass
    return None
