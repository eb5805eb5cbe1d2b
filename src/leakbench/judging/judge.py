"""The judge, which gives verdicts for a case and its output."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial

from msgspec import Struct

from leakbench.judging.alignment import Alignment, align, is_flood
from leakbench.judging.changes import Change, find_changes, replacement_texts
from leakbench.judging.counters import find_counters
from leakbench.judging.edits import read_edits
from leakbench.judging.hashed_text import read_hashed
from leakbench.judging.hashed_values import without_hashed_values
from leakbench.judging.json_cases import judge_json
from leakbench.judging.masked_text import masked_ranges, masked_replacements, may_be_masked
from leakbench.judging.masks import MASK_SHAPE, find_masks
from leakbench.judging.other_dates import other_dates
from leakbench.judging.placeholders import Placeholders
from leakbench.judging.policy import Residue, allowed_ranges, without_age_brackets
from leakbench.judging.ranges import bridge, merge, overlap, replace_ranges, subtract, uncovered
from leakbench.judging.reasons import REASONS
from leakbench.judging.replaced_text import align_edits
from leakbench.judging.residue import telling_words
from leakbench.model import (
    Case,
    CaseVerdict,
    Identifier,
    IdentifierVerdict,
    KeepVerdict,
    Output,
    Policy,
    Range,
    Reason,
    Verdict,
)
from leakbench.spelling.encodings import reveal
from leakbench.spelling.json_text import is_json
from leakbench.spelling.words import has_digit, has_letters, trim_to_words
from leakbench.taxonomy import type_key

# Raised whenever a verdict can change, so that stored verdicts say which rules made them.
JUDGE_VERSION = 2


class Judgement(Struct):
    """A case's verdicts, and the merged ranges of its text that the output no longer has.

    `labelled` holds the identifiers' merged ranges, and `left` the parts of them not in `taken`.
    """

    verdict: CaseVerdict
    taken: list[Range]
    is_rewrite: bool = False
    labelled: list[Range] = []
    left: list[Range] = []
    find_replacements: Callable[[], list[str | None]] | None = None
    changes: list[Change] = []  # the diff with the output, if one was needed
    has_only_plain_masks: bool = False  # true only if nothing else changed, and none is numbered

    @property
    def replacements(self) -> list[str | None]:
        """Return the text that stands in each identifier's place. It is worked out on each call.

        That is its own text if it was left alone, and None where it is unknown, as in a rewrite or
        when there are only spans.
        """
        find = self.find_replacements
        return find() if find else [None] * len(self.verdict.identifiers)

    def stretches(self, text: str) -> list[Range]:
        """Return `taken` as a reader would mark it: whole runs of words."""
        return bridge(text, _with_letters(text, self.taken))


class Judge:
    """Gives verdicts under a policy.

    `types` are the suite's type names. `year` is the one that a policy counts ages up to. The fast
    paths give the verdicts of full alignment, and are turned off only to test that.
    """

    def __init__(
        self,
        policy: Policy | None = None,
        types: Iterable[str] = (),
        year: int | None = None,
        fast_paths: bool = True,
    ) -> None:
        self.policy = policy or Policy()
        self._types = frozenset(map(type_key, types))
        self._year = year or datetime.now(UTC).year
        self._fast_paths = fast_paths

    def __call__(self, case: Case, output: Output) -> Judgement:
        if output.error is None and output.text is not None:
            try:
                if is_json(case.text):
                    return judge_json(case, output.text, self._judge_text)
                return self._judge_text(case, output.text)
            except MemoryError:  # a flood is in the journal, so it would end each resumed run too
                return _errored(case)
        if output.error is None and output.spans is not None:
            taken = merge([(span.start, span.end) for span in output.spans])
            return self._judgement(case, Alignment(taken), None)
        return _errored(case)

    def _judge_text(self, case: Case, output: str) -> Judgement:
        is_quick = self._fast_paths and not is_flood(case.text, output)
        if is_quick and (judgement := self._judge_masked(case, output)):
            return judgement
        labelled = merge([(each.start, each.end) for each in case.identifiers])
        if is_quick and (judgement := self._judge_hashed(case, output, labelled)):
            return judgement
        return self._judge_replaced(case, output, labelled)

    def _judge_masked(self, case: Case, output: str) -> Judgement | None:
        """Return the judgement of an output that is its input with stretches masked, if it is."""
        text = case.text
        if not may_be_masked(text, output, MASK_SHAPE):
            return None
        masks = find_masks(output, text, self._types, Placeholders(case, self._types).is_value)
        if (taken := masked_ranges(text, output, masks)) is None:
            return None
        replacements = partial(masked_replacements, case, output, taken, masks)
        judgement = self._judgement(case, Alignment(taken), output, replacements)
        mask_text = "".join([output[start:end] for start, end in masks])
        judgement.has_only_plain_masks = not has_digit(mask_text)
        return judgement

    def _judge_hashed(self, case: Case, output: str, labelled: list[Range]) -> Judgement | None:
        """Return the judgement of an output that is its input with stretches hashed, if it is."""
        if not (hashed := read_hashed(case.text, output, labelled)):
            return None
        alignment = Alignment(hashed.taken)
        if hashed.doubtful:
            edits = read_edits(case, output, hashed.doubtful, labelled, self._types)
            if edits is None or not (rest := align_edits(case, output, edits, labelled)):
                return None
            settled = subtract(hashed.taken, [change[:2] for change in hashed.doubtful])
            alignment = rest._replace(taken=merge(settled + rest.taken))
        alignment = self._without_hashed(case, labelled, alignment, hashed.written)
        replacements = partial(masked_replacements, case, output, hashed.taken, hashed.places)
        return self._judgement(case, alignment, output, replacements)

    def _judge_replaced(self, case: Case, output: str, labelled: list[Range]) -> Judgement:
        """Judge any output. Counters, and replacements that the policy allows, count as masks."""
        text, allow = case.text, self.policy.allow
        changes = [] if is_flood(text, output) else find_changes(text, output, labelled)
        shifted = other_dates(case, output, changes) if "other-date" in allow else {}
        excused = merge([*shifted.values(), *find_counters(case, output, changes)])
        judged = replace_ranges(output, excused, ["[REDACTED]"] * len(excused))
        if "age" in allow:
            judged = without_age_brackets(judged, text)
        alignment = None
        if self._fast_paths and changes:
            edited = changes if judged == output else find_changes(text, judged, labelled)
            alignment = self._align_edits(case, judged, edited, labelled)
        replacements = partial(replacement_texts, case, output, changes)
        alignment = alignment or self._align_fully(case, judged, labelled)
        judgement = self._judgement(case, alignment, output, replacements)
        judgement.changes = changes
        for each in judgement.verdict.identifiers if shifted else ():
            if each.verdict == "removed" and (each.start, each.end) in shifted:
                each.reason = "policy"
        return judgement

    def _align_edits(
        self, case: Case, output: str, changes: list[Change], labelled: list[Range]
    ) -> Alignment | None:
        edits = read_edits(case, output, changes, labelled, self._types)
        if edits is None or not (alignment := align_edits(case, output, edits, labelled)):
            return None
        unusual = {each.span: each.written for each in edits if not each.is_ordinary}
        return self._without_hashed(case, labelled, alignment, unusual)

    def _align_fully(self, case: Case, output: str, labelled: list[Range]) -> Alignment:
        text = case.text
        plain = output if is_flood(text, output) else reveal(output, text)
        # A hash may be escaped or encoded again.
        searched = output if plain == output else f"{output}\n{plain}"
        alignment = align(case, output, self._types)
        return self._without_hashed(case, labelled, alignment, {(0, len(text)): searched})

    def _without_hashed(
        self, case: Case, labelled: list[Range], alignment: Alignment, written: Mapping[Range, str]
    ) -> Alignment:
        if "plain-hash" in self.policy.allow:
            return alignment
        return without_hashed_values(case, labelled, alignment, written)

    def _judgement(
        self,
        case: Case,
        alignment: Alignment,
        output: str | None,
        replacements: Callable[[], list[str | None]] | None = None,
    ) -> Judgement:
        text, taken = case.text, alignment.taken
        identifiers, spans, all_left = [], [], []
        reasons = alignment.reasons and sorted(alignment.reasons)
        # Most identifiers are taken exactly, and need no arithmetic.
        exact = set(taken)
        for each in case.identifiers:
            start, end = span = each.start, each.end
            spans.append(span)
            judged = IdentifierVerdict(start, end, each.type, "removed", None, each.expected_miss)
            if span not in exact and (left := uncovered(start, end, taken)):
                judged.verdict, judged.remains, judged.reason = self._verdict(
                    text, each, left, output
                )
                if reasons and judged.verdict != "removed":
                    judged.reason = _reason(reasons, span, left)
                all_left += left
            identifiers.append(judged)
        keep = [
            KeepVerdict(each.start, each.end, _is_kept(text, each.start, each.end, taken, output))
            for each in case.keep
        ]
        labelled = merge(spans)
        exact.difference_update(spans)
        lost = _lost(text, sorted(exact), labelled)
        verdicts = CaseVerdict(
            case.id, identifiers, keep, lost, partly_labelled=case.partly_labelled
        )
        left = merge(all_left)
        return Judgement(verdicts, taken, alignment.is_rewrite, labelled, left, replacements)

    def _verdict(
        self, text: str, label: Identifier, left: list[Range], output: str | None
    ) -> tuple[Verdict, list[Range] | None, Reason | None]:
        """Judge an identifier of which the ranges in `left` were not taken."""
        start, end = label.start, label.end
        if left[0] == (start, end) and not self.policy.allow and has_letters(text, start, end):
            return "leaked", None, None
        words = merge(telling_words(text, start, end, label.type))
        if not words:
            is_there = output is None or text[start:end].strip() in output
            return ("leaked" if is_there else "removed"), None, None
        telling = overlap(words, left)
        remains = _with_letters(text, telling)
        if not remains:
            return "removed", None, "generic-words" if _has_words(text, left) else None
        if self.policy.allow:
            residue = Residue(text[start:end], label.type, output or "", self._year)
            allowed = [(start + a, start + b) for a, b in allowed_ranges(self.policy, residue)]
            if not _has_words(text, subtract(remains, merge(allowed))):
                return "removed", None, "policy"
        if telling == words or not _has_words(text, subtract(words, telling)):
            return "leaked", None, None
        return "partial", bridge(text, remains), None


def _reason(
    reasons: Sequence[tuple[Range, Reason]], span: Range, left: list[Range]
) -> Reason | None:
    """Return the weightiest of the sorted reasons that bear on what is left of an identifier."""
    own = reasons[bisect_left(reasons, ((span[0], 0),)) : bisect_left(reasons, ((span[1], 0),))]
    given = {reason for each, reason in own if overlap([each], left)}
    return next((reason for reason in REASONS if reason in given), None)


def _errored(case: Case) -> Judgement:
    taken = [(0, len(case.text))]
    labelled = merge([(each.start, each.end) for each in case.identifiers])
    verdicts = CaseVerdict(
        case.id,
        [
            IdentifierVerdict(each.start, each.end, each.type, "errored", None, each.expected_miss)
            for each in case.identifiers
        ],
        [KeepVerdict(each.start, each.end, kept=False) for each in case.keep],
        _lost(case.text, taken, labelled),
        errored=True,
        partly_labelled=case.partly_labelled,
    )
    return Judgement(verdicts, taken, labelled=labelled)


def _is_kept(text: str, start: int, end: int, taken: list[Range], output: str | None) -> bool:
    left = uncovered(start, end, taken)
    is_untouched = left == [(start, end)]
    if not trim_to_words(text, start, end):
        return is_untouched if output is None else text[start:end].strip() in output
    return is_untouched or not _has_words(text, uncovered(start, end, left))


def _lost(text: str, taken: list[Range], labelled: list[Range]) -> list[Range]:
    return bridge(text, _with_letters(text, subtract(taken, labelled))) if taken else []


def _has_words(text: str, ranges: Iterable[Range]) -> bool:
    return bool(_with_letters(text, ranges))


def _with_letters(text: str, ranges: Iterable[Range]) -> list[Range]:
    """Trim ranges to their letters and digits, and drop those that have none."""
    return [trimmed for start, end in ranges if (trimmed := trim_to_words(text, start, end))]
