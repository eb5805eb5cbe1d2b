"""Working out a stored run's figures again: from its verdicts, or from its outputs."""

from collections.abc import Iterable

from msgspec.structs import asdict

from leakbench.evidence.rejudging import Rejudging
from leakbench.judging import Judgement
from leakbench.metrics.conventions import start_conventions
from leakbench.metrics.pseudonyms import RATES
from leakbench.metrics.tally import Tally
from leakbench.model import Case, CaseVerdict, Identifier, Output, Scorecard, Slice
from leakbench.runs.store import PRIVATE, outputs_name, read_record
from leakbench.runs.study import Figures
from leakbench.studies.run.breakdowns import NAMES_FILE, Breakdowns, SharedNames
from leakbench.studies.run.records import StoredRun, layer_numbers
from leakbench.studies.run.scoring import score_cases
from leakbench.taxonomy import REGIMES

# Verdicts hold no text, and these need it.
_COUNTS_OF_TEXT = {"unchanged_outputs", "empty_outputs", "rewritten_outputs", "planted"}
_METRICS_OF_TEXT = {"entity_recall", "precision", "text_lost", "injection_resistance"}
_OUTCOMES = "identifiers", "removed", "partial", "leaked", "errored"


def recount(card: Scorecard, verdicts: Iterable[CaseVerdict]) -> Figures:
    """Return the figures that follow from the verdicts alone."""
    tallies = [Tally(card.stamp.policy, {}) for _ in range(len(card.layers) or 1)]
    for row in verdicts:
        labels = [
            Identifier(start=0, end=0, type=each.type, expected_miss=each.expected_miss)
            for each in row.identifiers
        ]
        case = Case(id=row.id, text="", identifiers=labels, partly_labelled=row.partly_labelled)
        for tally, verdict in zip(tallies, [*row.layers, row], strict=True):
            tally.add(case, Output(text=""), Judgement(verdict, []))
    # A rate that does not apply is None, so that one added to the scorecard is noticed.
    metrics = [
        dict.fromkeys([*RATES, "structure_kept"]) | _without(tally.metrics(), _METRICS_OF_TEXT)
        for tally in tallies
    ]

    totals = [getattr(card.counts, name) for name in _OUTCOMES]

    def summed(slices: dict[str, Slice]) -> dict[str, Slice] | None:
        """Return the slices if they add up, since a verdict does not say its scope or fields."""
        sums = [sum(getattr(each, name) for each in slices.values()) for name in _OUTCOMES]
        return slices if sums == totals else None

    figures: Figures = {
        "counts": _without(asdict(tallies[-1].counts()), _COUNTS_OF_TEXT),
        "metrics": metrics[-1],
        "by_type": tallies[-1].by("type"),
        "by_scope": summed(card.by_scope),
        "by_category": {regime: tallies[-1].by(regime) for regime in REGIMES},
        "layers": [{"metrics": each} for each in metrics if card.layers],
    }
    # A scorecard from before these breakdowns has none of them.
    if card.causes:
        is_whole = sum(e.misses for e in card.causes) == sum(totals[2:])
        figures["causes"] = card.causes if is_whole else None
    if card.by_field:
        figures["by_field"] = {field: summed(slices) for field, slices in card.by_field.items()}
    if (paths := tallies[-1].paths.slices()) or card.by_path:
        figures["by_path"] = paths
    return figures


def _without(figures: Figures, names: set[str]) -> Figures:
    return {name: figure for name, figure in figures.items() if name not in names}


def rejudge(run: StoredRun, again: Rejudging) -> None:
    """Score the stored outputs as the job did, and compare the verdicts and the scorecard."""
    card, saved = run.scorecard, f"{PRIVATE}/{NAMES_FILE}"
    suite, stamp = again.labelled_suite(), card.stamp
    shared = read_record(run.path, saved, SharedNames) if (run.path / saved).exists() else None
    breakdowns = Breakdowns(suite, saved=shared or SharedNames())
    names = [layer.target for layer in card.layers] or [""]
    files = [
        [again.outputs(outputs_name(repeat, layer)) for layer in layer_numbers(card)]
        for repeat in range(stamp.repeat)
    ]
    results = (
        (case, [[layer.of(case) for layer in each] for each in files]) for case in again.cases()
    )
    conventions = start_conventions(card.conventions, again.sharing.types(suite))
    scored = score_cases(
        results, suite, again.sharing, stamp, conventions, breakdowns, again.compare, names
    )
    figures = asdict(scored) | {"stamp": {}, "usage": {}, "notes": card.notes}  # not from outputs
    del figures["causes"]  # they are advice, which a later release may group better
    figures["layers"] = [asdict(layer) | {"usage": {}} for layer in scored.layers]
    again.compare_figures(figures)
