"""A case's identifiers, each with the text that replaced it and whether that is a pseudonym."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cache, partial
from itertools import chain, filterfalse, islice, pairwise

from msgspec import Struct
from msgspec.structs import replace

from leakbench.judging import Judgement
from leakbench.judging.alignment import is_flood
from leakbench.judging.changes import Change, find_changes, without_wrapping
from leakbench.judging.labels import may_be_date
from leakbench.judging.placeholders import FIXED_MASK, PLACEHOLDER_NAMES
from leakbench.judging.residue import may_be_name
from leakbench.model import Case, IdentifierVerdict, Range
from leakbench.spelling.similarity import is_everyday_word
from leakbench.spelling.words import keys_in, spaced_each, squash, squash_each, words_in
from leakbench.taxonomy import canonical_type, mask_names, type_key

_TAG = re.compile(
    r"(?:[\[<{【«⟨⟦〔［《‹]|^\((?=.*\)$)|^\*\*(?=.*\w\*\*$))"
    r"([^\[\]<>{}]{1,200}?)(?:[\]>}】»⟩⟧〕］》›]|\)$|\*\*$)"
)
_LETTER_COUNTER = re.compile(r"[^\W\d_]{3}[ _-][A-Z]\W*$")  # PERSON_A
_LIKE_A_WORD = re.compile(r"[^aeiouy]{0,2}(?:[aeiouy]{1,2}+[^aeiouy]{0,3})++")  # anon, but not kq
_NUMBER = re.compile(r"[1-9][0-9]{2}[0-9 ./-]*")
_NUMBER_COUNTER = re.compile(r"[^\W\d]{2,}_[0-9]+")  # IP_1
_COUNTER_AFTER_TAG = re.compile(r"[_#(-]?([0-9]{1,4})\)?")  # [NAME]_1
_ELEMENT = re.compile(r"<(\w++)[^<>]*+>([^<>]++)</\1>")
_FULL_NAME = re.compile(r"(?:\[\w+: )?[\[*]*([^\W\d_]{2,}(?: [^\W\d_]{2,}){1,2})[\]*]*")
_MASK = re.compile(  # or a piece of a tag
    r"[*█•\[\]<>{}【】⟨⟩⟦⟧]|##|XXX|xxx|(?<![^\W_])\d*(?:XX|xx|YYYY)(?![^\W_])|^[0\W]+$"
)
_AGE_BRACKET = re.compile(r"\d\s*(?:\+|s\b|[-–]\s*\d+$|or |and )|(?:[<>≤≥=]|over|under)\s*\d", re.I)
_HEX_HASH = re.compile(r"(?=.*\d[a-f])[0-9a-f]{16,}")
_GROUPED = frozenset({"DATE", "DOB", "EMAIL", "IP_ADDRESS", "URL"})
_MOST_STEPS = 2000  # in dividing one stretch of output


class Mention(Struct, gc=False):
    """An identifier and its replacement. `new` is None if that is unknown.

    `entity` is the suite's label, if it gave one. Mentions of one value have equal `value`s.
    """

    span: Range
    type: str
    entity: str | None
    old: str
    new: str | None
    value: Hashable = None


def find_mentions(case: Case, output: str | None, judgement: Judgement) -> list[Mention]:
    """Return the case's identifiers in text order. Labels that overlap are one mention."""
    is_readable = output is not None and not judgement.is_rewrite
    replacements = judgement.replacements if is_readable else [None] * len(case.identifiers)
    text, labels, verdicts = case.text, case.identifiers, judgement.verdict.identifiers
    mentions: list[Mention] = []
    leaked, done = [], 0
    for start, minus_end, at in sorted([(e.start, -e.end, at) for at, e in enumerate(labels)]):
        if (end := -minus_end) <= done:
            continue
        label, new = labels[at], replacements[at]
        if start < done:
            start, new = mentions.pop().span[0], None
        old, done = text[start:end], end
        mentions.append(Mention((start, end), canonical_type(label.type), label.entity, old, new))
        if verdicts[at].verdict == "leaked" and new != old:
            leaked.append((mentions[-1], verdicts[at]))
    for each, key in zip(mentions, comparable([e.old for e in mentions], mentions), strict=True):
        each.value = each.entity, "DATE" if each.type == "DOB" else each.type, key
    is_unknown = is_readable and None in [each.new for each in mentions]
    if is_unknown and output is not None and not is_flood(text, output):
        changes = judgement.changes or find_changes(text, output, judgement.labelled)
        _divide_shared_stretches(text, output, changes, mentions)
    for mention, verdict in leaked:
        if _is_unchanged(mention, verdict):
            mention.new = mention.old
    return mentions


def comparable(texts: Sequence[str], mentions: Sequence[Mention]) -> list[str]:
    """Return a text for each mention without case or punctuation, but with 1/11 apart from 11/1."""
    rows = zip(spaced_each(texts), mentions, strict=True)
    return [" ".join(e.split()) if own.type in _GROUPED else e.replace(" ", "") for e, own in rows]


def _is_unchanged(mention: Mention, verdict: IdentifierVerdict) -> bool:
    """Return whether a leaked identifier was left as it was."""
    if mention.new is None or mention.new == mention.old:
        return mention.new is not None or verdict.reason is None
    old, new = comparable([mention.old, mention.new], [mention] * 2)
    return old == new if may_be_date(mention.type) else old in new  # 1 May is within 11 May


def is_pseudonym(mention: Mention, among_pseudonyms: bool = False) -> bool:
    """Return whether a replacement is a surrogate, a hash or a numbered token.

    The rest are tags, masks, age brackets and pieces of the value, which many values share.
    A word in capitals, such as NOMBRE, is a tag unless it is a name or is `among_pseudonyms`.
    """
    old, new = mention.old, mention.new
    if new is None or new == old:
        return False
    if _NUMBER.fullmatch(new) and mention.type != "AGE" and new[:3] not in old:
        return True
    if (_HEX_HASH.fullmatch(new) and new not in old.lower()) or _is_made_up_name(mention):
        return True
    if FIXED_MASK.search(new):
        return False
    if (element := _ELEMENT.fullmatch(new)) and is_pseudonym(replace(mention, new=element[2])):
        return True
    if (tag := _TAG.search(new)) and tag[0] not in old:
        return not _is_bracket(mention) and _has_counter(mention, tag)
    if any(mask not in old for mask in _MASK.findall(new)) or _is_bracket(mention):
        return False
    if _NUMBER_COUNTER.fullmatch(new) or _has_letter_counter(new, mention):
        return True
    return _has_new_words(mention, new, among_pseudonyms)


def _has_new_words(mention: Mention, new: str, among_pseudonyms: bool) -> bool:
    """Return whether a replacement has words that are neither the value's nor a type's name."""
    own = " " + " ".join(words_in(mention.old.lower()))
    words = [word for word in words_in(new) if f" {word.lower()}" not in own]
    joined = "".join(words)
    if not words or _is_type_name(joined, mention):
        return False
    if not joined.isalpha():
        return True
    is_tag = joined.isupper() and not (among_pseudonyms or _is_known_name(joined, mention))
    return not is_tag and not all(_is_type_name(word, mention) for word in words)


def _has_counter(mention: Mention, tag: re.Match[str]) -> bool:
    """Return whether a tag has a counter in it or straight after it."""
    name, old = tag[1], mention.old
    if (after := _COUNTER_AFTER_TAG.fullmatch(tag.string, tag.end())) and after[1] not in old:
        return True
    numbers = [each for each in re.findall(r"\d+", name) if len(each) < 3 or each not in old]
    return bool(numbers or _has_letter_counter(name, mention)) and not _is_type_name(name, mention)


def _has_letter_counter(name: str, mention: Mention) -> bool:
    """Return whether letters count a type: PERSON_A, PERSON_AB or NAME_kq, but not PHONE_NO."""
    if _LETTER_COUNTER.search(name):
        return True
    kind, _, letters = name.rpartition("_")
    is_counter = len(letters) == 2 and letters[0] in "AB" and letters.isupper()
    is_code = kind.isupper() and not letters.isupper() and not _is_word(letters, mention)
    return (is_counter or is_code) and _is_type_name(kind, mention)


def _is_word(letters: str, mention: Mention) -> bool:
    """Return whether letters after a type's name may be a fixed part of a tag, and so no code."""
    key = letters.lower()
    if len(set(key)) < 2 or _LIKE_A_WORD.fullmatch(key):
        return True
    return is_everyday_word(key) or _is_type_name(key, mention)


def _is_known_name(word: str, mention: Mention) -> bool:
    # PAT and DOC are short for a kind of person.
    return len(word) > 3 and may_be_name(mention.type) and word.lower() in _known_names()


@cache
def _known_names() -> frozenset[str]:
    """Return English first names and surnames in lower case, without those that a tag may be."""
    from faker.providers.person import en, en_US

    lists = [(*each.Provider.first_names, *each.Provider.last_names) for each in (en, en_US)]
    names = map(str.lower, chain(*lists))
    return frozenset(filterfalse(is_everyday_word, names)) - PLACEHOLDER_NAMES


def _is_made_up_name(mention: Mention) -> bool:
    """Return whether a name gave way to two or three other words, however they are set off."""
    if not (may_be_name(mention.type) and (match := _FULL_NAME.fullmatch(mention.new or ""))):
        return False
    keys = keys_in(name := match[1])
    if _MASK.search(name) or set(keys).issubset(keys_in(mention.old)):
        return False
    return not any(e in PLACEHOLDER_NAMES or _is_type_name(e, mention) for e in [name, *keys])


def _is_bracket(mention: Mention) -> bool:
    return mention.type == "AGE" and bool(_AGE_BRACKET.search(mention.new or ""))


def _is_type_name(name: str, mention: Mention) -> bool:
    key = name.upper() if name.isalnum() else type_key(name)
    return key in mask_names() or key == mention.type.replace("_", "")


def _divide_shared_stretches(
    text: str, output: str, changes: list[Change], mentions: list[Mention]
) -> None:
    """Fill in the replacements of neighbours that ran together, as in `Ada Quill Leeds`."""
    if not (stretches := list(_shared_stretches(text, output, changes, mentions))):
        return
    # The mentions that may have got each replacement of each value.
    places: dict[tuple[Hashable, str], set[Range]] = defaultdict(set)
    known = [each for each in mentions if each.new is not None]
    for each, key in zip(known, squash_each([each.new or "" for each in known]), strict=True):
        places[each.value, key].add(each.span)
    taken = {key for _, key in places}
    for own, stretch, separators in stretches:
        for pieces in _divisions(stretch, separators):
            for each, piece in zip(own, pieces, strict=True):
                places[each.value, squash(piece)].add(each.span)
    for own, stretch, separators in stretches:
        fit = partial(_fit, own, places, taken)
        best = max(_divisions(stretch, separators), key=fit, default=())
        for each, piece in zip(own, best, strict=False):
            each.new = piece


def _shared_stretches(
    text: str, output: str, changes: list[Change], mentions: list[Mention]
) -> Iterator[tuple[list[Mention], str, list[str]]]:
    """Yield each run of undivided mentions, the output in its place, and the text between them."""
    starts = [each.span[0] for each in mentions]
    unknown = [each.span[0] for each in mentions if each.new is None]
    for start, end, new_start, new_end in without_wrapping(text, output, changes):
        if bisect_left(unknown, start) == bisect_left(unknown, end):
            continue
        own = mentions[bisect_left(starts, start) : bisect_left(starts, end)]
        head, tail = text[start : own[0].span[0]], text[own[-1].span[1] : end]
        stretch = output[new_start:new_end]
        if not (stretch.startswith(head) and stretch[len(head) :].endswith(tail)):
            continue
        if len(own) == 1 and (start == 0 or end == len(text)):
            continue  # the judge found a preamble or a remark here
        separators = [text[left.span[1] : right.span[0]] for left, right in pairwise(own)]
        yield own, stretch[len(head) : len(stretch) - len(tail)], separators


def _divisions(stretch: str, separators: Sequence[str]) -> Iterator[list[str]]:
    """Yield each way to cut a text at the separators in turn, or none if there are too many."""
    ways = [[stretch]]
    for separator in separators:
        cut = re.compile(f"(?={re.escape(separator)})")
        longer = (
            [*pieces, rest[: match.start()], rest[match.start() + len(separator) :]]
            for *pieces, rest in ways
            for match in cut.finditer(rest)
        )
        ways = list(islice(longer, _MOST_STEPS))
        if len(ways) == _MOST_STEPS:
            return
    yield from ways


def _fit(
    own: Sequence[Mention],
    places: Mapping[tuple[Hashable, str], set[Range]],
    taken: set[str],
    pieces: Sequence[str],
) -> tuple[int, ...]:
    """Rank a division: by pieces that the same value got elsewhere, then any value, then shape."""
    keys = list(map(squash, pieces))
    pairs = list(zip(own, pieces, strict=True))
    return (
        sum(len(key) for e, key in zip(own, keys, strict=True) if len(places[e.value, key]) > 1),
        sum(key in taken for key in keys),
        sum(map(bool, keys)),
        -sum(abs(each.old.count(" ") - piece.count(" ")) for each, piece in pairs),
        -max(map(len, pieces)),
    )
