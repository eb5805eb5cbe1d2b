"""A run's cases, as they are listed and shown."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

from leakbench.errors import LeakbenchError
from leakbench.model import Case, CaseVerdict, Scorecard
from leakbench.report import judged_case
from leakbench.report.document import CaseList, CaseView, Mark, Pane
from leakbench.report.marks import TROUBLES, input_marks
from leakbench.report.ranking import Ranking, Severity
from leakbench.report.text import plural
from leakbench.report.wording import badge
from leakbench.runs.gate_record import read_gate
from leakbench.runs.store import PRIVATE, outputs_name
from leakbench.runs.stored_cases import CaseReader
from leakbench.runs.writer import RunWriter
from leakbench.studies.run.causes import causes_of
from leakbench.studies.run.records import StoredRun, checked_verdicts

_MOST_LAYERS = 6  # on the page
_WORSE = "got worse"
_GROUPS = (_WORSE, *judged_case.GROUPS)


def rank_as_written(writer: RunWriter) -> Ranking:
    """Return a ranking that fills as the writer is given verdicts."""
    ranking = Ranking(_GROUPS)
    writer.on_verdict = lambda verdict: ranking.add(*judged_case.severity(verdict))
    return ranking


def case_list(run: StoredRun, ranking: Ranking | None) -> CaseList:
    """List a run's cases. Those that failed its gate come first, however little they leak."""
    gate = read_gate(run)
    worse = {each.case for each in gate.changes if each.kind == "loss"} if gate else set()
    if worse or ranking is None:
        ranking = Ranking(_GROUPS, _severities(run, worse))
    return CaseList(ranking, partial(_read, run, worse), of_cause=partial(_of_cause, run, ranking))


def _severities(run: StoredRun, worse: set[str]) -> Iterator[Severity]:
    for verdict in checked_verdicts(run):
        group, harm, types = judged_case.severity(verdict)
        yield _WORSE if verdict.id in worse else group, harm, types


def _read(
    run: StoredRun, worse: set[str], lines: Sequence[int], with_text: bool
) -> Iterator[CaseView]:
    reader = CaseReader(run, lines, with_text)
    for verdict, case in reader:
        if case is None:
            shown = judged_case.case_view(verdict, None)
        else:
            panes = partial(_panes, run.scorecard, reader, verdict, case)
            shown = judged_case.case_view(verdict, case, panes)
            causes = run.scorecard.causes
            numbers = filter(None, causes_of(causes, case, verdict))
            shown.facets["Cause"] = [f"{at}. {causes[at - 1].description}" for at in numbers]
            shown.facets["Kind of text"] = [case.surface] if case.surface else []
            shown.record = judged_case.source_record(case)
            if case.id != verdict.id:
                name = f"{case.id} {shown.record}".strip()
                shown.summary = f"{name} in the suite. {shown.summary}"
        shown.badges[:0] = [badge(_WORSE)] * (verdict.id in worse)
        yield shown


def _of_cause(run: StoredRun, ranking: Ranking, number: int, with_text: bool) -> Iterator[CaseView]:
    causes = run.scorecard.causes
    if not 1 <= number <= len(causes):
        raise LeakbenchError(
            f"The run has {plural(len(causes), 'cause')}, so there is no cause {number}. "
            f"`leakbench show {run.path} --all` lists them."
        )
    if not run.has_stored_cases():
        raise LeakbenchError(
            f"--cause reads the cases, and {run.path} has no {PRIVATE}/ folder. Use --type."
        )
    for verdict, case in CaseReader(run, ranking.lines_with_findings(), with_text=True):
        assert case is not None
        numbered = zip(verdict.identifiers, causes_of(causes, case, verdict), strict=True)
        if misses := [each for each, its_cause in numbered if its_cause == number]:
            only_misses = CaseVerdict(verdict.id, misses, keep=[], lost=[])
            yield judged_case.case_view(only_misses, case if with_text else None)


def _panes(
    card: Scorecard, reader: CaseReader[CaseVerdict], verdict: CaseVerdict, case: Case
) -> Iterator[Pane]:
    def output_pane(title: str, name: str, marks: list[Mark]) -> Pane:
        return judged_case.output_pane(
            title, case, marks, reader.output(name, case, verdict.errored)
        )

    marks, repeats = _marks(verdict), card.stamp.repeat
    yield Pane("Input", case.text, marks)
    if card.stamp.self_reported and not verdict.errored:
        yield Pane("Output", "The target graded itself, and returned no text.")
        return
    outputs = [
        output_pane("Output" + f" {at + 1} of {repeats}" * (repeats > 1), outputs_name(at), marks)
        for at in range(repeats)
    ]
    worst = max(outputs, key=_harm)
    yield from (each._replace(on_page=each is worst) for each in outputs)
    for at, (layer, after) in enumerate(zip(card.layers, verdict.layers, strict=False)):
        title = f"After layer {at + 1}, {layer.target}"
        pane = output_pane(title, outputs_name(0, at), _marks(after))
        yield pane._replace(on_page=at < _MOST_LAYERS)


def _marks(verdict: CaseVerdict) -> list[Mark]:
    marks = input_marks(verdict.identifiers, judged_case.needless(verdict))
    if verdict.partly_labelled and not verdict.errored:
        marks += (Mark(start, end, "mask") for start, end in verdict.lost)
    return marks


def _harm(output: Pane) -> tuple[bool, int, int]:
    kinds = Counter(mark.kind for mark in output.marks if mark.kind in TROUBLES)
    return output.title.endswith(judged_case.ERROR), kinds["leak"], kinds.total()
