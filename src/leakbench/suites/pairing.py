"""Pairs replies that have no id and no input text with a suite's cases, by their order."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from leakbench.suites.jsonl import bad_input
from leakbench.suites.labelled.document import LabelledDocument
from leakbench.suites.offsets import cuts_a_word, mending_unit
from leakbench.suites.reading import Reading, Remarks
from leakbench.suites.records.reader import POSITION
from leakbench.suites.suite import Suite

_WORD = re.compile(r"\w{3,}")
_SHARED = -1
# Services now and then cut a word. A reply in the wrong place mostly does.
_MOST_CUT = 0.2
_BY_ORDER = "records with no id and no text pair by their order"
_ADD_IDS = "Add each case's `id` to its record, or name the field that has it with --field id=NAME."


def in_order(
    documents: Iterable[LabelledDocument], suite: Suite, reading: Reading, remarks: Remarks
) -> Iterator[LabelledDocument]:
    """Give the replies the suite's ids, unless they show that their order is another."""
    replies = _by_place(documents, len(suite))
    owners = _word_owners(suite) if any(each.redacted for each in replies) else {}
    cut = []
    for place, (case, reply) in enumerate(zip(suite, replies, strict=True)):
        votes = Counter(owners.get(word, _SHARED) for word in _words(reply.redacted or ""))
        del votes[_SHARED]
        if max(votes.values(), default=0) > votes[place]:
            raise bad_input(
                reply.where, f"{_BY_ORDER}, but this one has the words of another case. {_ADD_IDS}"
            )
        if reply.redacted is None and _mostly_cuts_words(case.text, reply, reading):
            cut.append(reply.where)
        remarks["records with no id and no text, paired by their order"] += 1
        yield replace(reply, id=case.id)
    if len(cut) > _MOST_CUT * sum(bool(each.identifiers) for each in replies):
        raise bad_input(
            cut[0],
            f"{_BY_ORDER}, but the spans of {len(cut):,} of them cut words, as if they belonged "
            f"to other cases. {_ADD_IDS}",
        )


def _by_place(documents: Iterable[LabelledDocument], size: int) -> list[LabelledDocument]:
    """Return one reply for each case, in the order that they name or else came in."""
    replies: dict[int, LabelledDocument] = {}
    fault = f"{_BY_ORDER}, so there must be one for each of the suite's {size:,} cases. {_ADD_IDS}"
    for at, document in enumerate(documents):
        place = document.meta.get(POSITION, at)
        if place in replies or not 0 <= place < size or document.id is not None:
            raise bad_input(document.where, fault)
        replies[place] = document
    if len(replies) < size:
        raise bad_input(document.where, fault)
    return [replies[place] for place in range(size)]


def _word_owners(suite: Suite) -> dict[int, int]:
    """Return the place of the one case that has each word, by the word's hash."""
    owners: dict[int, int] = {}
    for place, case in enumerate(suite):
        for word in _words(case.text):
            owners[word] = _SHARED if word in owners else place
    return owners


def _words(text: str) -> set[int]:
    """Return the hashes of a text's words, except those in capitals, as placeholders are."""
    return {hash(word) for word in _WORD.findall(text) if not word.isupper()}


def _mostly_cuts_words(text: str, reply: LabelledDocument, reading: Reading) -> bool:
    """Return whether most spans that quote nothing cut words, with no other unit to explain it."""
    spans = [(each.start, each.end) for each in reply.identifiers if each.value is None]
    if reply.reading(reading).offsets or mending_unit(text, spans):
        return False
    return 2 * sum(cuts_a_word(text, *span) for span in spans) > len(spans)
