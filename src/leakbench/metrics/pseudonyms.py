"""Checks a pseudonymiser within each case, and adds the checks up into three rates."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from operator import attrgetter
from typing import get_args

from leakbench.judging import Judgement
from leakbench.judging.residue import may_be_name
from leakbench.metrics.date_intervals import compare_intervals, is_other_date
from leakbench.metrics.mentions import Mention, comparable, find_mentions, is_pseudonym
from leakbench.metrics.rates import Ratio
from leakbench.model import Case, Output, PseudonymCheck, PseudonymRate, Range, Rate
from leakbench.spelling.dates import parse_date
from leakbench.spelling.words import HONORIFICS, keys_in, squash

RATES: tuple[PseudonymRate, ...] = get_args(PseudonymRate)


def check_pseudonyms(case: Case, output: Output, judgement: Judgement) -> list[PseudonymCheck]:
    """Return a case's checks. There are none if its output has only spans, tags or masks."""
    errored = judgement.verdict.errored
    if judgement.has_only_plain_masks or (output.text is None and not errored):
        return []
    mentions = find_mentions(case, None if errored else output.text, judgement)
    replaced = [each for each in mentions if each.new != each.old]
    if (tagged := _tagged_types(replaced)) is None:
        return []
    if tagged:
        replaced = [each for each in replaced if each.type not in tagged]
    keys = comparable([each.new or "" for each in replaced], replaced)
    firsts: dict[Hashable, Range] = {}  # of each value and each entity
    for each in reversed(mentions):
        firsts[each.value] = firsts[each.entity] = each.span
    checks = _consistency(replaced, keys, firsts) + _distinctness(replaced, keys, firsts)
    for first, second, is_kept in compare_intervals(mentions):
        if first.type not in tagged and second.type not in tagged:
            checks.append(_check("intervals_kept", second.span, is_kept, (first, second)))
    return checks


def _tagged_types(replaced: Sequence[Mention]) -> set[str] | None:
    """Return the types that get nothing but tags, or None if all do."""
    known = [each for each in replaced if each.new is not None]
    if known and not any(is_other_date(each) or is_pseudonym(each) for each in known):
        return None
    pseudonymised = set()
    for each in known:
        if each.type not in pseudonymised and (is_other_date(each) or is_pseudonym(each, True)):
            pseudonymised.add(each.type)
    return {each.type for each in known} - pseudonymised


def _consistency(
    replaced: Sequence[Mention], keys: Sequence[str], firsts: Mapping[Hashable, Range]
) -> list[PseudonymCheck]:
    by_value: dict[Hashable, list[int]] = defaultdict(list)
    for at, each in enumerate(replaced):
        by_value[each.value].append(at)
    checks = []
    for value, places in by_value.items():
        if len(places) > 1:
            own = {None if replaced[at].new is None else keys[at] for at in places}
            is_kept = False if len(own - {None}) > 1 else None if None in own else True
            mentions = (replaced[at] for at in places)
            checks.append(_check("consistency", firsts[value], is_kept, mentions))
    return checks


def _distinctness(
    replaced: Sequence[Mention], keys: Sequence[str], firsts: Mapping[Hashable, Range]
) -> list[PseudonymCheck]:
    checks: dict[Hashable, PseudonymCheck] = {}  # by entity
    owners: dict[str, dict[Hashable, Mention]] = defaultdict(dict)
    for each, key in zip(replaced, keys, strict=True):
        entity = each.entity or each.value
        if each.new is not None:
            owners[key].setdefault(each.value, each)
        if entity not in checks or (each.new is None and checks[entity].outcome == "kept"):
            is_kept = None if each.new is None else True
            checks[entity] = _check("distinctness", firsts[entity], is_kept, (each,))
    for sharing in owners.values():
        for each in sharing.values() if len(sharing) > 1 else ():
            if other := _other_entity(each, sharing.values()):
                entity = each.entity or each.value
                checks[entity] = _check("distinctness", firsts[entity], False, (each, other))
    return sorted(checks.values(), key=attrgetter("start"))


def _other_entity(mention: Mention, others: Iterable[Mention]) -> Mention | None:
    return next((each for each in others if _are_different(mention, each)), None)


def _are_different(one: Mention, other: Mention) -> bool:
    """Return whether two mentions are of different entities. Without labels, their text decides."""
    if one.entity and other.entity:
        return one.entity != other.entity
    if len(set(comparable([one.old, other.old], [one] * 2))) == 1:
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
    rate: PseudonymRate, subject: Range, is_kept: bool | None, mentions: Iterable[Mention]
) -> PseudonymCheck:
    start, end = subject
    if is_kept:
        return PseudonymCheck(rate, start, end, "kept")
    spans = [each.span for each in mentions]
    return PseudonymCheck(rate, start, end, "unknown" if is_kept is None else "broken", spans)


class PseudonymTally:
    """Adds up the checks. One whose outcome is unknown counts against the target."""

    def __init__(self) -> None:
        self._ratios = {rate: Ratio() for rate in RATES}
        self._unknown: Counter[str] = Counter()
        self.cases_left_out = 0  # with identifiers, and no pseudonym

    def add(self, checks: Sequence[PseudonymCheck]) -> None:
        outcomes: dict[PseudonymRate, list[str]] = {rate: [] for rate in RATES}
        for each in checks:
            outcomes[each.rate].append(each.outcome)
        for rate, own in outcomes.items():
            self._ratios[rate].add(own.count("kept"), len(own))
            self._unknown[rate] += own.count("unknown")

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
