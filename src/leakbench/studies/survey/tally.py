"""Counting detections on text that has no labels. Nothing here is a recall."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from leakbench.judging import Judgement
from leakbench.metrics.detections import detected_types, is_shareable
from leakbench.metrics.rates import Ratio
from leakbench.model import Case, Output, Stamp
from leakbench.spelling.words import count_letters
from leakbench.studies.survey.records import (
    UNMAPPED,
    WITHHELD,
    Detections,
    SurveyCounts,
    SurveyScorecard,
    SurveySource,
)
from leakbench.taxonomy import categories, category


class SurveyTally:
    """Adds up detections by document and type. An errored document stays in every denominator."""

    def __init__(self) -> None:
        self._documents: list[Counter[str]] = []
        self._unshareable: set[str] = set()
        self._taken = Ratio()
        self._errored = self._empty = self._rewritten = 0

    def add(self, case: Case, output: Output, judgement: Judgement) -> None:
        types = Counter(detected_types(case, output, judgement))
        self._documents.append(types)
        self._unshareable.update(name for name in types if not is_shareable(name, case.text))
        taken = sum(count_letters(case.text[start:end]) for start, end in judgement.taken)
        self._taken.add(taken, count_letters(case.text))
        self._errored += judgement.verdict.errored
        self._empty += output.text is not None and not output.text.strip()
        self._rewritten += judgement.is_rewrite

    def scorecard(
        self, stamp: Stamp, source: SurveySource, profile: str | None, regimes: Sequence[str]
    ) -> SurveyScorecard:
        overall = self._grouped(lambda name: "", [""])[""]
        counts = SurveyCounts(
            len(self._documents), self._errored, overall.detections, overall.documents.numerator
        )
        by_type = self._grouped(lambda name: WITHHELD if name in self._unshareable else name)
        return SurveyScorecard(
            stamp=stamp,
            source=source,
            profile=profile,
            counts=counts,
            metrics={
                "documents_with_detection": overall.documents,
                "text_taken": self._taken.rate(),
            },
            by_type=dict(sorted(by_type.items(), key=lambda item: (-item[1].detections, item[0]))),
            by_category={regime: self._by_category(regime) for regime in regimes},
            notes=self._notes(counts),
        )

    def _by_category(self, regime: str) -> dict[str, Detections]:
        names = [*categories(regime), UNMAPPED]
        return self._grouped(lambda name: category(regime, name) or UNMAPPED, names)

    def _grouped(
        self, group_of: Callable[[str], str], always: Iterable[str] = ()
    ) -> dict[str, Detections]:
        grouped = [Counter(map(group_of, types.elements())) for types in self._documents]
        slices = {}
        for group in dict.fromkeys([*always, *(group for each in grouped for group in each)]):
            documents, share = Ratio(), Ratio()
            for each in grouped:
                documents.add(int(group in each), 1)
                share.add(each[group], each.total())
            slices[group] = Detections(share.hits, documents.rate(), share.rate())
        return slices

    def _notes(self, counts: SurveyCounts) -> list[str]:
        notes = [
            "The text has no labels, so a detection may be wrong and a miss is not seen. To "
            "measure misses on these rows, use `leakbench inject` with the same --rows and --seed."
        ]
        if counts.errored_cases:
            notes.append("A case that errored has no detections, and all its text counts as taken.")
        answered = counts.cases - counts.errored_cases
        if answered and not counts.detections:
            notes.append("Nothing was detected. The target may be misconfigured.")
        if answered and self._empty == answered:
            notes.append("Every output was empty. The target may be misconfigured.")
        if self._rewritten:
            notes.append(
                f"Outputs that are rewrites: {self._rewritten:,}. Unless the target lists what it "
                "found, each reworded stretch counts as a detection."
            )
        if self._unshareable:
            notes.append(
                f"{WITHHELD} holds types whose names could quote a document. "
                "The names are in private/outputs.jsonl."
            )
        return notes
