"""Labels that the output has in their own place, in another spelling."""

from collections.abc import Hashable, Sequence

from leakbench.judging.labels import Label
from leakbench.judging.matches import Index, is_regrouped, mark, runs_of
from leakbench.judging.tokens import Token


def match_respellings(labels: Sequence[Label], new: list[Token]) -> None:
    """Mark what the output has of these labels in their own place. Here any whole word counts."""
    runs = runs_of((token for token in new if not token.outside), lambda token: False)
    found = []
    counts: dict[Hashable, bool] = {}
    for match in Index(labels).matches(runs):
        if all(word.matched for word in match.seen):
            continue
        if match.kind not in counts:
            excerpts = [each for each in match.excerpts if not is_regrouped(each, match)]
            mark(word for excerpt in excerpts for word in excerpt.words)
            counts[match.kind] = bool(excerpts)
        if counts[match.kind]:
            found += match.seen
    mark(found)


def match_straddlers(labels: Sequence[Label], new: list[Token]) -> None:
    """Mark whole values that span places, since one of their words was paired with another."""
    runs = runs_of(new, lambda token: token.outside) if labels else []
    runs = [run for run in runs if len({word.matched for word in run}) > 1]
    judged = set()
    for match in Index(labels).matches(runs) if runs else ():
        if match.kind not in judged and len({word.matched for word in match.seen}) > 1:
            judged.add(match.kind)
            for excerpt in match.excerpts:
                if excerpt.is_date or (excerpt.is_whole and not match.in_other_date):
                    mark(excerpt.words)
