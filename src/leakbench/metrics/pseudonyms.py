"""Checks a pseudonymiser within each case, and adds the checks up into three rates."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import get_args

from leakbench.judging import Judgement
from leakbench.judging.placeholders import PLACEHOLDER_NAMES
from leakbench.judging.residue import may_be_name
from leakbench.metrics.date_intervals import compare_intervals, is_other_date
from leakbench.metrics.mentions import Mention, comparable, find_mentions, is_pseudonym
from leakbench.metrics.rates import Ratio
from leakbench.model import Case, Output, PseudonymCheck, PseudonymRate, Rate
from leakbench.spelling.dates import parse_date
from leakbench.spelling.words import HONORIFICS, fold, keys_in, squash

RATES: tuple[PseudonymRate, ...] = get_args(PseudonymRate)
_KEPT: tuple[bool, Sequence[Mention]] = True, ()


def check_pseudonyms(case: Case, output: Output, judgement: Judgement) -> list[PseudonymCheck]:
    """Return a case's checks. There are none if its output has only spans, tags or masks."""
    errored = judgement.verdict.errored
    if judgement.has_only_plain_masks or (output.text is None and not errored):
        return []
    mentions = find_mentions(case, None if errored else output.text, judgement)
    replaced = [each for each in mentions if each.new != each.old]
    known = [each for each in replaced if each.new is not None]
    if known and not _has_pseudonyms(known):
        return []
    # A type that only ever gets a tag is not being pseudonymised. A tag among pseudonyms counts.
    tagged = {each.type for each in known}
    for each in known:
        if each.type in tagged and (is_pseudonym(each, True) or is_other_date(each)):
            tagged.remove(each.type)
    replaced = [each for each in replaced if each.type not in tagged]
    keys = comparable([each.new or "" for each in replaced], [each.type for each in replaced])
    keyed = [(e, None if e.new is None else key) for e, key in zip(replaced, keys, strict=True)]
    firsts = {each.value: each for each in reversed(mentions)}
    entities = {each.entity or each.value: each for each in reversed(mentions)}
    return [
        *_consistency(keyed, firsts),
        *_distinctness(keyed, entities),
        *(
            _check("intervals_kept", second, is_kept, [first, second])
            for first, second, is_kept in compare_intervals(mentions)
            if first.type not in tagged and second.type not in tagged
        ),
    ]


def _has_pseudonyms(mentions: Sequence[Mention]) -> bool:
    """Return whether any replacement is a pseudonym. Words in capitals are if one type has two."""
    if any(is_pseudonym(each) or is_other_date(each) for each in mentions):
        return True
    words = {
        (each.type, each.new)
        for each in mentions
        if each.new and each.new.isalpha() and fold(each.new) not in PLACEHOLDER_NAMES
        if is_pseudonym(each, among_pseudonyms=True)
    }
    return len(words) > len(dict(words))


Keyed = Sequence[tuple[Mention, str | None]]  # each mention, and its replacement as it is compared


def _consistency(keyed: Keyed, firsts: dict[Hashable, Mention]) -> Iterator[PseudonymCheck]:
    by_value = defaultdict(list)
    for row in keyed:
        by_value[row[0].value].append(row)
    for value, rows in by_value.items():
        if len(rows) > 1:
            keys = {key for _, key in rows}
            is_kept = False if len(keys - {None}) > 1 else None if None in keys else True
            yield _check("consistency", firsts[value], is_kept, (each for each, _ in rows))


def _distinctness(keyed: Keyed, firsts: dict[Hashable, Mention]) -> list[PseudonymCheck]:
    owners: dict[str | None, dict[Hashable, Mention]] = defaultdict(dict)
    for each, key in keyed:
        owners[key].setdefault(each.value, each)
    # For each entity, whether it was kept apart, and the mentions that show why not.
    outcomes: dict[Hashable, tuple[bool | None, Sequence[Mention]]] = {}
    for key, sharing in owners.items():
        for mention in sharing.values():
            entity = mention.entity or mention.value
            if key is None:
                if outcomes.get(entity, _KEPT) is _KEPT:
                    outcomes[entity] = None, [mention]
            elif len(sharing) > 1 and (other := _other_entity(mention, sharing.values())):
                outcomes[entity] = False, [mention, other]
            else:
                outcomes.setdefault(entity, _KEPT)
    checks = [_check("distinctness", firsts[entity], *each) for entity, each in outcomes.items()]
    return sorted(checks, key=attrgetter("start"))


def _other_entity(mention: Mention, others: Iterable[Mention]) -> Mention | None:
    return next((each for each in others if _are_different(mention, each)), None)


def _are_different(one: Mention, other: Mention) -> bool:
    """Return whether two mentions are of different entities. Without labels, their text decides."""
    if one.entity and other.entity:
        return one.entity != other.entity
    if len(set(comparable([one.old, other.old], [one.type] * 2))) == 1:
        return False
    if (days := parse_date(one.old)) and days == parse_date(other.old):
        return len(days) > 1
    if one.type == other.type == "PHONE":  # with and without a dialling code
        short, long = sorted((squash(each.old).lstrip("0") for each in (one, other)), key=len)
        return not long.endswith(short)
    if one.type != other.type or not may_be_name(one.type):
        return True
    words, other_words = (set(keys_in(each.old)) for each in (one, other))
    apart = words ^ other_words
    if "jr" in apart or ("mr" in apart and not apart.isdisjoint(("mrs", "ms", "miss"))):
        return True  # relatives
    words, other_words = words - HONORIFICS, other_words - HONORIFICS
    return not (_is_short_for(words, other_words) or _is_short_for(other_words, words))


def _is_short_for(words: set[str], full: set[str]) -> bool:
    """Return whether a name has only words and initials of another, as a surname alone does."""
    return bool(words & full) and (words - full).issubset(word[0] for word in full - words)


def _check(
    rate: PseudonymRate, subject: Mention, is_kept: bool | None, mentions: Iterable[Mention]
) -> PseudonymCheck:
    if is_kept:
        return PseudonymCheck(rate, *subject.span, "kept")
    spans = [each.span for each in mentions]
    return PseudonymCheck(rate, *subject.span, "unknown" if is_kept is None else "broken", spans)


class PseudonymTally:
    """Adds up the checks. One whose outcome is unknown counts against the target."""

    def __init__(self) -> None:
        self._ratios = {rate: Ratio() for rate in RATES}
        self._unknown: Counter[str] = Counter()
        self.cases_left_out = 0  # with identifiers, and no pseudonym

    def add(self, checks: Sequence[PseudonymCheck]) -> None:
        outcomes = Counter([(each.rate, each.outcome) for each in checks])
        for rate, ratio in self._ratios.items():
            kept, unknown = outcomes[rate, "kept"], outcomes[rate, "unknown"]
            ratio.add(kept, kept + unknown + outcomes[rate, "broken"])
            self._unknown[rate] += unknown

    def rates(self) -> dict[str, Rate]:
        """Return the three rates, or none if no output was seen to hold a pseudonym."""
        seen = self._seen()
        return {rate: seen.get(rate, Ratio()).rate() for rate in RATES if seen}

    def unknown(self) -> dict[str, int]:
        """Return how many checks of each reported rate have an unknown outcome, if any have."""
        return {rate: self._unknown[rate] for rate in self._seen() if self._unknown[rate]}

    def _seen(self) -> dict[str, Ratio]:
        """Return the ratios that apply. Intervals do only if some date was seen to be shifted."""
        known = {rate for rate, ratio in self._ratios.items() if ratio.trials > self._unknown[rate]}
        rates = {*known, "consistency"} if known else ()
        return {rate: ratio for rate, ratio in self._ratios.items() if rate in rates}
