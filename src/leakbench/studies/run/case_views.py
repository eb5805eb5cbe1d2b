"""A run's cases in the explorer."""

from collections import Counter
from collections.abc import Iterator, Sequence

from leakbench.judging.spans import output_text
from leakbench.model import Case, CaseVerdict, Output
from leakbench.report import judged_case
from leakbench.report.document import Cases, Entry, Pane
from leakbench.report.html.highlighting import TROUBLES, Mark, pane
from leakbench.report.marks import input_marks, output_marks
from leakbench.report.ranking import Harm, Ranking
from leakbench.report.sections import badge
from leakbench.runs.gate_record import GateRecord
from leakbench.runs.store import Run, outputs_name
from leakbench.runs.stored_cases import verdicts_at, with_texts
from leakbench.studies.run.checked import checked_verdicts

_MOST_LAYERS = 6
_WORSE = "got worse"
GROUPS = (_WORSE, *judged_case.GROUPS)


def run_cases(run: Run, gate: GateRecord | None, ranking: Ranking | None) -> Cases:
    """Those that failed the gate come first, however little they leak."""
    worse = {each.case for each in gate.changes if each.kind == "loss"} if gate else set()

    def entries(lines: Sequence[int], private: bool) -> Iterator[Entry]:
        for entry in _entries(run, lines, private):
            entry.badges[:0] = [badge(_WORSE)] * (entry.id in worse)
            yield entry

    return Cases(ranking or Ranking(GROUPS, _harms(run, worse)), entries)


def _harms(run: Run, worse: set[str]) -> Iterator[Harm]:
    for verdict in checked_verdicts(run):
        group, harm, types = judged_case.harm(verdict)
        yield _WORSE if verdict.id in worse else group, harm, types


def _entries(run: Run, lines: Sequence[int], private: bool) -> Iterator[Entry]:
    if not private:
        yield from (judged_case.entry(verdict, None) for verdict in verdicts_at(run, lines))
        return
    card = run.scorecard
    layers = [layer.target for layer in card.layers[:-1]][:_MOST_LAYERS]
    files = [outputs_name(repeat) for repeat in range(card.stamp.repeat)]
    files += [outputs_name(0, at) for at in range(len(layers))]
    for verdict, case, outputs in with_texts(run, lines, files):
        marks = _marks(verdict)
        panes = [pane("Input", case.text, marks)]
        if card.stamp.self_reported:
            panes.append(pane("Output", "The target graded itself, and returned no text."))
        else:
            panes.append(_worst_output(case, marks, outputs[: card.stamp.repeat]))
        earlier = zip(layers, verdict.layers, outputs[card.stamp.repeat :], strict=False)
        for number, (name, after, output) in enumerate(earlier, 1):
            title = f"After layer {number}, {name}"
            panes.append(judged_case.output_pane(title, case, _marks(after), output))
        entry = judged_case.entry(verdict, case, panes)
        entry.facets["Surface"] = [case.surface] if case.surface else []
        if case.id != verdict.id:
            entry.summary = f"{case.id} in the suite. {entry.summary}"
        yield entry


def _marks(verdict: CaseVerdict) -> list[Mark]:
    marks = input_marks(verdict.identifiers, judged_case.needless(verdict))
    if verdict.partly_labelled and not verdict.errored:
        marks += (Mark(start, end, "mask") for start, end in verdict.lost)
    return marks


def _worst_output(case: Case, marks: list[Mark], outputs: list[Output | None]) -> Pane:
    def harm(at: int) -> tuple[bool, int, int]:
        if (output := outputs[at]) is None or output.error is not None:
            return True, 0, 0
        placed = output_marks(case.text, marks, output_text(case.text, output))
        kinds = Counter(mark.kind for mark in placed if mark.kind in TROUBLES)
        return False, kinds["leak"], kinds.total()

    if len(outputs) == 1:
        return judged_case.output_pane("Output", case, marks, outputs[0])
    at = max(range(len(outputs)), key=harm)
    return judged_case.output_pane(f"Output {at + 1} of {len(outputs)}", case, marks, outputs[at])
