"""Adding up a folder's verdicts again, to find a scorecard that disagrees with them."""

import math
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from typing import Any, Literal

import msgspec

from leakbench.evidence.contents import FolderContents, open_binary
from leakbench.files import SCORECARD
from leakbench.judging import JUDGE_VERSION
from leakbench.model import Stamp
from leakbench.runs.store import VERDICTS, damaged
from leakbench.runs.study import AnyStudy, Figures, FindStudy

# What comes of working on records that were edited by hand.
MALFORMED = msgspec.DecodeError, ValueError, TypeError, LookupError, ArithmeticError, RecursionError

# Another release may have other figures, and may draw intervals or group types in another way.
_OF_ONE_RELEASE = {"low", "high", "by_type", "by_category", "policy_recall", "conventions"}
_RATE = {"value", "low", "high", "numerator", "denominator"}


class Outline(msgspec.Struct):
    """What every kind of scorecard has."""

    kind: str
    stamp: Stamp
    schema: Literal[1] = 1


def check_figures(study: AnyStudy) -> None:
    """Refuse a folder whose scorecard disagrees with its verdicts, before it is shown again."""
    files = {name: partial(open_binary, study.path / name) for name in (SCORECARD, VERDICTS)}
    try:
        faults = disagreements(FolderContents(dict(files)), lambda kind: type(study))
    except OSError as error:
        raise damaged(study.path, f"cannot read {VERDICTS}: {error.strerror}") from None
    if faults:
        raise damaged(study.path, faults[0].removesuffix("."))


def disagreements(contents: FolderContents, find_study: FindStudy) -> list[str]:
    """Return a sentence for each figure of the scorecard that its verdicts do not give."""
    card = contents.read(SCORECARD)
    try:
        outline, stored = msgspec.json.decode(card, type=Outline), msgspec.json.decode(card)
        study = find_study(outline.kind)
        verdicts = map(msgspec.json.Decoder(study.verdict_type).decode, contents.lines(VERDICTS))
        figures = study.recount(msgspec.json.decode(card, type=study.scorecard_type), verdicts)
        wrong = [*differences(stored, figures, outline.stamp), *_unsound_rates(stored)]
    except MALFORMED:
        return [f"{SCORECARD} or {VERDICTS} is not as this version of leakbench writes it."]
    return [f"{SCORECARD} disagrees with {VERDICTS} on {name}." for name in dict.fromkeys(wrong)]


def differences(stored: Figures, figures: Figures, stamp: Stamp) -> list[str]:
    """Name the `figures` that a stored scorecard does not have as they are."""
    # The taxonomy is part of the judge, so another judge may have grouped types in another way.
    made_by = stamp.leakbench_version, stamp.judge_version
    same_release = made_by == (version("leakbench"), JUDGE_VERSION)

    def walk(was: Any, now: Any, name: str) -> Iterator[str]:
        if isinstance(was, list) and isinstance(now, list) and len(was) == len(now):
            was, now = dict(enumerate(was)), dict(enumerate(now))
        if not (isinstance(was, dict) and isinstance(now, dict)):
            yield from [] if _is_same(was, now) else [name]
            return
        # A table must have no other rows, while the scorecard has figures that are not checked.
        for key in now | was if name.startswith("by_") else now:
            if same_release or (key in was and key in now and key not in _OF_ONE_RELEASE):
                inner = name if now.keys() == _RATE else f"{name}.{key}".lstrip(".")
                yield from walk(was.get(key), now.get(key), inner)

    return list(dict.fromkeys(walk(stored, msgspec.to_builtins(figures), "")))


def _is_same(was: Any, now: Any) -> bool:
    if isinstance(now, float) and isinstance(was, int | float):
        return math.isclose(was, now, abs_tol=1e-12)
    return bool(was == now)


def _unsound_rates(value: Any, name: str = "") -> Iterator[str]:
    """Name the rates that their own counts do not give, even those that need the text."""
    if isinstance(value, dict) and value.keys() == _RATE:
        rate = msgspec.convert(value, dict[str, float | None])
        hits, trials = rate["numerator"] or 0, rate["denominator"]
        if not _is_same(rate["value"], hits / trials if trials else None):
            yield name
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _unsound_rates(inner, f"{name}.{key}".lstrip("."))
