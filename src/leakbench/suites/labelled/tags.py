"""Turns a tag for each token into labels, in the BIO, IO, BIOES or BILOU scheme."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from leakbench.model import Identifier, Range
from leakbench.suites.labelled.document import label

TAG = re.compile(r"O|(?P<prefix>[BIESLU])-(?P<type>\S.*)")


def are_tags(items: Iterable[Any]) -> bool:
    return bool(items) and all(isinstance(each, str) and TAG.fullmatch(each) for each in items)


def split_tags(cell: str) -> list[str]:
    return cell.replace(",", " ").split()


def tagged_labels(tags: Sequence[str], ranges: Sequence[Range], text: str) -> list[Identifier]:
    """Return the labels that these tags make of the tokens at `ranges`."""
    labels: list[Identifier] = []
    open_type = ""
    for tag, (start, end) in zip(tags, ranges, strict=True):
        if tag in ("O", ""):
            open_type = ""
            continue
        if tag in ("B", "I"):
            tag += "-PII"
        prefix, name = match.groups() if (match := TAG.fullmatch(tag)) else ("I", tag)
        if name == open_type and prefix in "IEL":
            labels[-1].end = end if start < end else labels[-1].end
        elif start < end:
            labels.append(label(start, end, name))
        else:
            name = ""  # white space starts no label
        open_type = name if prefix in "BI" else ""
    for each in labels:
        each.value = text[each.start : each.end]
    return labels
