"""The `run` study: a finished run of a redactor on a labelled suite."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from leakbench.errors import LeakbenchError
from leakbench.evidence.rejudging import Rejudging
from leakbench.model import CaseVerdict, Output, Scorecard
from leakbench.report.document import Document
from leakbench.report.ranking import Ranking
from leakbench.runs.baseline import Observation, observe
from leakbench.runs.changes import ERRORED, Change
from leakbench.runs.gate_limits import GateLimits, missed_limits, why_no_recall
from leakbench.runs.store import FIGURES, PRIVATE, TABLES, outputs_name
from leakbench.runs.study import Figures, ReportExtras
from leakbench.studies.run import recounting
from leakbench.studies.run.breakdowns import NAMES_FILE
from leakbench.studies.run.figures import figure_files
from leakbench.studies.run.records import StoredRun, layer_numbers
from leakbench.studies.run.view import view


class Run(StoredRun):
    """A finished run: its `path`, its `scorecard` and its `verdicts()`.

    `was_already_finished` is true if `run` was asked to resume it and found nothing left to do.
    """

    kind = "run"
    scorecard_type = Scorecard
    verdict_type = CaseVerdict
    shareable_files = {"CERTIFICATES.csv": r"\Arow_index,"}
    private_files = (NAMES_FILE,)
    has_gate = has_limits = True

    # A job ranks the cases as it judges them, which saves reading the verdicts back.
    ranking: Ranking | None = None

    def view(self) -> Document:
        return view(self, self.ranking)

    def to_dataframe(self) -> Any:
        """Return a pandas DataFrame with a row for each identifier. Its values are private."""
        from leakbench.studies.run.dataframe import to_dataframe

        return to_dataframe(self)

    @staticmethod
    def recount(scorecard: Scorecard, verdicts: Iterable[CaseVerdict]) -> Figures:
        return recounting.recount(scorecard, verdicts)

    def rejudge(self, again: Rejudging) -> None:
        recounting.rejudge(self, again)

    @classmethod
    def report_extras(cls, named: Mapping[str, Self]) -> ReportExtras:
        """Return the runs' figures and, if there are several runs, their comparison."""
        from leakbench.studies.run.compare import compare_runs, unlike
        from leakbench.studies.run.comparison_view import overview, pairs_csv

        cards = {name: run.scorecard for name, run in named.items()}
        figures = figure_files(cards)
        files = {f"{FIGURES}/{name}": svg for name, svg in figures.items()}
        if what := unlike(list(named.values())):
            note = f"The runs were made under different {what}, so they are not compared."
            return ReportExtras(files, notes=[note])
        if len(named) == 1:
            return ReportExtras(files)
        comparison = compare_runs(list(named.values()), list(named))
        files[f"{TABLES}/pairs.csv"] = pairs_csv(comparison)
        return ReportExtras(files, overview(comparison, cards))

    def stored_calls(self) -> Iterator[tuple[str, int, int, Output]]:
        if not self.has_stored_cases():
            raise LeakbenchError(
                f"{self.path} has no outputs under {PRIVATE}/ to go on from. Run it again with "
                "--force alone."
            )
        for repeat in range(self.scorecard.stamp.repeat):
            names = (outputs_name(repeat, layer) for layer in layer_numbers(self.scorecard))
            files = [self.private_records(name, Output) for name in names]
            for verdict, *outputs in zip(self.verdicts(), *files, strict=False):
                for layer, output in enumerate(outputs):
                    yield verdict.hash, repeat, layer, output
                    if output.error is not None:
                        break

    def gate_entries(self) -> Iterable[Observation]:
        repeats, has_pseudonyms = (
            self.scorecard.stamp.repeat,
            "consistency" in self.scorecard.metrics,
        )
        return (observe(verdict, repeats, has_pseudonyms) for verdict in self.verdicts())

    def check_limits(self, limits: GateLimits) -> list[Change]:
        changes = list(missed_limits(self.scorecard, limits))
        if self.scorecard.counts.errored_cases:
            changes += [Change("errored", e.id, ERRORED) for e in self.verdicts() if e.errored]
        return changes

    def why_discarded(self) -> str | None:
        # A baseline shows discarded text as lost text, except in a case that is partly labelled.
        return (
            why_no_recall(self.scorecard) if self.scorecard.counts.partly_labelled_cases else None
        )
