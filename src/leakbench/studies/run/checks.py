"""A run's cases as checks for JUnit, and as rows for CSV."""

from collections.abc import Iterator

from leakbench.metrics.rates import Ratio
from leakbench.model import CaseVerdict
from leakbench.report.document import Check, CsvValue
from leakbench.report.judged_case import BROKEN_JSON, failed_pseudonyms, has_broken_json
from leakbench.report.sections import check_of
from leakbench.runs.repeats import structure_outcome
from leakbench.studies.run.records import StoredRun

_NO_RATE = Ratio().rate()


def check(verdict: CaseVerdict) -> Check:
    if verdict.errored:
        return check_of(verdict.id, [], errored=True)
    left = [each for each in verdict.identifiers if each.verdict != "removed"]
    failures = [
        f"{each.type} {each.start}-{each.end} {each.verdict}"
        + f" in {each.path}" * bool(each.path)
        + " (a known miss)" * each.expected_miss
        for each in left
    ]
    failures += [f"keep {each.start}-{each.end} damaged" for each in verdict.keep if not each.kept]
    failures += [BROKEN_JSON] * has_broken_json(verdict)
    failures += [f"{e.rate} {e.start}-{e.end} {e.outcome}" for e in failed_pseudonyms(verdict)]
    if failures and len(failures) == sum(each.expected_miss for each in left):
        return Check(verdict.id, "skipped", failures)
    return check_of(verdict.id, failures)


def rows(run: StoredRun) -> Iterator[tuple[CsvValue, ...]]:
    """Yield a heading and a row for each verdict. Only a run on JSON has the column `path`."""
    head: tuple[str, ...] = "case", "label", "type", "start", "end", "verdict", "expected_miss"
    head += ("path",) * ("structure_kept" in run.scorecard.metrics)
    yield head
    yield from ((*row, *[None] * len(head))[: len(head)] for row in _rows(run))


def _rows(run: StoredRun) -> Iterator[tuple[CsvValue, ...]]:
    for case in run.verdicts():
        for each in case.identifiers:
            place = each.start, each.end
            yield (
                case.id,
                "identifier",
                each.type,
                *place,
                each.verdict,
                each.expected_miss,
                each.path,
            )
        for keep in case.keep:
            verdict = "kept" if keep.kept else "damaged"
            yield case.id, "keep", None, keep.start, keep.end, verdict
        if case.structure:
            yield case.id, "structure", None, None, None, structure_outcome(case.structure.kept)
        for check in case.pseudonyms or ():
            if run.scorecard.metrics.get(check.rate, _NO_RATE).denominator:
                yield case.id, check.rate, None, check.start, check.end, check.outcome
