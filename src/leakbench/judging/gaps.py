"""Pairing each gap between anchors in the input with the output that stands for it."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from leakbench.judging.pairing import pair_tokens
from leakbench.judging.subsequence import Pair, common_subsequence
from leakbench.judging.tokens import Pause, Token, keys_of, split_at, words_of


class Gap(NamedTuple):
    old: list[Token]
    new: list[Token]


def match_in_place(old: list[Token], new: list[Token], anchors: list[Pair]) -> list[Gap]:
    """Mark the tokens that stand where they stood, and return the places between them.

    Places bounded by punctuation come first. Punctuation pairs up by chance, so the wider places
    that only words bound follow.
    """
    for a, b in anchors[1:-1]:
        _match(old[a], new[b])
    places: list[Gap] = []
    for gap in _gaps(old, new, anchors):
        if any(token.is_word for token in gap.old):
            places += _match_gap(gap)
    return places


def _match(old: Token, new: Token, accounted: bool = True) -> None:
    old.matched = True
    new.matched |= accounted or not old.inside
    new.outside |= not old.labels


def _gaps(old: list[Token], new: list[Token], anchors: list[Pair]) -> Iterator[Gap]:
    order = sorted(b for _, b in anchors)
    following = dict(pairwise(order))
    preceding = dict(zip(order[1:], order, strict=False))
    for (a, b), (next_a, next_b) in pairwise(anchors):
        if next_a == a + 1:
            continue
        if following[b] == next_b:
            gap = Gap(old[a + 1 : next_a], new[b + 1 : next_b])
            yield _without_added_text(gap, at_start=a < 0, at_end=next_a == len(old))
            continue
        # Text has moved. Each end of the gap belongs with its anchor as far as the strongest pause.
        head_end, tail_start = _strongest_pauses(old, a, next_a)
        yield Gap(old[a + 1 : head_end], new[b + 1 : _strongest_pauses(new, b, following[b])[0]])
        new_start = _strongest_pauses(new, preceding[next_b], next_b)[1]
        yield Gap(old[tail_start:next_a], new[new_start:next_b])


def _strongest_pauses(tokens: list[Token], left: int, right: int) -> tuple[int, int]:
    """Return where the text after `left` ends, and where the text before `right` starts."""
    pauses = [token.pause for token in tokens[left + 1 : right + 1]]
    if right == len(tokens):
        pauses.append(Pause.PARAGRAPH)
    if left < 0:
        pauses[0] = Pause.PARAGRAPH
    strongest = max(pauses)
    if strongest < Pause.LINE:
        return right, left + 1
    return left + 1 + pauses.index(strongest), right - pauses[::-1].index(strongest)


def _without_added_text(gap: Gap, at_start: bool, at_end: bool) -> Gap:
    """Leave out a preamble or a closing remark, which is no identifier's place."""
    if at_start == at_end:
        return gap
    phrases = split_at(gap.new, Pause.COLON)[:: -1 if at_start else 1]
    expected_phrases = len(split_at(gap.old, Pause.COLON))
    old_words = words_of(gap.old)
    known = set(keys_of(old_words))
    # Until each identifier has its words or a stand-in, the next phrase may still be a place.
    sizes = Counter(word.labels for word in old_words if word.inside)
    share = {word.key: 1 / sizes[word.labels] for word in old_words if word.inside}
    unfilled: float = len(sizes) + sum(not word.inside for word in old_words)
    kept: list[list[Token]] = []
    for phrase in phrases:
        keys = [token.key for token in phrase if token.is_content]
        if len(kept) >= expected_phrases and round(unfilled, 6) <= 0 and not known.issuperset(keys):
            break
        kept.append(phrase)
        unfilled -= sum(share.get(key, 1) for key in keys)
    while len(kept) > expected_phrases and not any(each.is_content for each in kept[-1]):
        kept.pop()  # a code fence or a rule
    return Gap(gap.old, [token for each in kept[:: -1 if at_start else 1] for token in each])


def _match_gap(gap: Gap, may_split: bool = True) -> list[Gap]:
    old, new = gap
    if keys_of(old) == keys_of(new):
        for old_token, new_token in zip(old, new, strict=True):
            _match(old_token, new_token)
        return []
    pairing = pair_tokens(old, new)
    if pairing is None:
        return _split_gap(gap) if may_split else _match_roughly(gap)
    accounted = not _has_added_text(gap, pairing.best)
    for a, b in pairing.best:
        _match(old[a], new[b], accounted)
    for a, b in pairing.ties:
        if old[a].inside:
            _match(old[a], new[b], accounted)
    narrow = list(_between(gap, pairing.best, lambda token: not token.inside))
    wide = _between(gap, pairing.best, lambda token: token.is_word and not token.inside)
    return narrow + [place for place in wide if place not in narrow]


def _has_added_text(gap: Gap, pairs: list[Pair]) -> bool:
    """Return whether a gap has gained a line, such as a legend. A value there is a copy as well."""

    def has_gained(weakest: Pause) -> bool:
        return len(split_at(gap.new, weakest)) > len(split_at(gap.old, weakest))

    gains = [has_gained(Pause.COLON), has_gained(Pause.PARAGRAPH)]
    return all(gains) or (
        any(gains)
        and any(
            not words_of(old) and any(token.is_content for token in new)
            for old, new in _between(gap, pairs, lambda token: True, with_empty=True)
        )
    )


def _between(
    gap: Gap, pairs: list[Pair], is_bound: Callable[[Token], bool], with_empty: bool = False
) -> Iterator[Gap]:
    bounds = [(-1, -1), *(pair for pair in pairs if is_bound(gap.old[pair[0]]))]
    bounds.append((len(gap.old), len(gap.new)))
    for (a, b), (next_a, next_b) in pairwise(bounds):
        if with_empty or any(token.is_word for token in gap.old[a + 1 : next_a]):
            yield Gap(gap.old[a + 1 : next_a], gap.new[b + 1 : next_b])


def _split_gap(gap: Gap) -> list[Gap]:
    """Cut a long gap, such as a table of identifiers, at its punctuation."""
    inside = {token.key for token in gap.old if token.inside}
    marks = {token.key for token in gap.old if not token.is_word} - inside
    old_at = [at for at, token in enumerate(gap.old) if token.key in marks]
    new_at = [at for at, token in enumerate(gap.new) if token.key in marks]
    old_keys, new_keys = keys_of(gap.old[a] for a in old_at), keys_of(gap.new[b] for b in new_at)
    if old_keys != new_keys[: len(old_keys)] and new_keys != old_keys[: len(new_keys)]:
        return _match_roughly(gap)
    cells = _between(gap, list(zip(old_at, new_at, strict=False)), lambda token: True)
    return [place for cell in cells for place in _match_gap(cell, may_split=False)]


def _match_roughly(gap: Gap) -> list[Gap]:
    """Match a gap without seeking ties. An identifier's word stays free to count as a copy."""
    pairs = list(common_subsequence(keys_of(gap.old), keys_of(gap.new)))
    inside = {token.key for token in gap.old if token.inside}
    paired = set(pairs)
    for a, b in pairs:
        token = gap.old[a]
        is_backed = (a - 1, b - 1) in paired and (a + 1, b + 1) in paired
        if token.inside or is_backed or token.key not in inside:
            _match(token, gap.new[b], accounted=False)
    return list(_between(gap, pairs, lambda token: token.matched and not token.inside))
