"""Judging cases and their outputs, and adding them up into a run's scorecard."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import msgspec

from leakbench.judging import Judge, Judgement
from leakbench.metrics.conventions import Convention
from leakbench.metrics.groups import GroupTally
from leakbench.metrics.pseudonyms import check_pseudonyms
from leakbench.metrics.structure import check_structure
from leakbench.metrics.tally import Tally
from leakbench.metrics.usage import UsageTally
from leakbench.model import Case, CaseVerdict, Counts, Layer, Output, Scorecard, Stamp
from leakbench.runs.repeats import combine, worst_repeat
from leakbench.runs.shareable import Sharing
from leakbench.studies.run.breakdowns import Breakdowns
from leakbench.studies.run.causes import CauseTally
from leakbench.suites import Suite
from leakbench.suites.labels import identifier_keys
from leakbench.taxonomy import REGIMES

Traces = Sequence[Sequence[Output]]  # for each repeat, the output after each layer
Judging = Callable[[Case, Output], Judgement]


def score_cases(
    results: Iterable[tuple[Case, Traces]],
    suite: Suite,
    sharing: Sharing,
    stamp: Stamp,
    conventions: Mapping[str, Convention],
    breakdowns: Breakdowns,
    add_verdict: Callable[[CaseVerdict], None],
    layer_names: Sequence[str] = ("",),
    judge: Judging | None = None,
) -> Scorecard:
    """Judge the cases as they arrive, hand on each verdict, and return the scorecard."""
    judge = judge or Judge(stamp.policy, suite.types, year=int(stamp.time[:4]))
    layers = [(Tally(stamp.policy, suite.twins), UsageTally()) for _ in layer_names]
    total_usage = UsageTally()
    fields = {field: GroupTally() for field in breakdowns.values}
    causes = CauseTally()
    is_stack = len(layers) > 1
    for original, traces in results:
        keys = identifier_keys(original)
        case = sharing.with_names(original, keys)
        verdicts = []
        for at, (tally, usage) in enumerate(layers):
            output, judgement = _judge_repeats(judge, at, case, traces)
            if judgement.verdict.structure:
                breakdowns.add_paths(case, judgement.verdict)
            tally.add(case, output, judgement, keys)
            for trace in traces if is_stack else ():
                usage.add([trace[at]])
            judgement.verdict.id = ""
            verdicts.append(judgement.verdict)
        for convention in conventions.values():
            convention.add(case, output, judgement)
        for trace in traces:
            total_usage.add(trace)
        verdict = verdicts.pop()
        causes.add(case, verdict)
        for field, groups in fields.items():
            groups.add(verdict, *breakdowns.groups(field, case))
        verdict.id = sharing.id(original, keys)
        verdict.hash, verdict.layers = sharing.hash(original), verdicts
        add_verdict(verdict)

    tally = layers[-1][0]
    counts, unknown = tally.counts(), tally.pseudonyms.unknown()
    return Scorecard(
        stamp=stamp,
        counts=counts,
        metrics=tally.metrics(),
        bounds={
            **({"recall": "upper"} if counts.rewritten_outputs else {}),
            **(
                {"precision": "lower", "text_lost": "upper"} if counts.partly_labelled_cases else {}
            ),
            **dict.fromkeys(unknown, "lower"),
        },
        by_type=tally.by("type"),
        by_scope=tally.by("scope"),
        by_surface=tally.by("surface"),
        by_category={regime: tally.by(regime) for regime in REGIMES},
        by_field={field: groups.slices() for field, groups in fields.items()},
        by_path=tally.paths.slices(),
        causes=causes.causes(),
        layers=[
            Layer(
                name, after.metrics(), after.by("scope"), after.counts().errored_cases, own.usage()
            )
            for name, (after, own) in zip(layer_names, layers, strict=True)
            if is_stack
        ],
        usage=total_usage.usage(),
        conventions={
            name: msgspec.to_builtins(each.result()) for name, each in conventions.items()
        },
        notes=_notes(counts, stamp, tally),
    )


def _judge_repeats(judge: Judging, at: int, case: Case, traces: Traces) -> tuple[Output, Judgement]:
    """Return a layer's output in the worst repeat, and one judgement of them all."""
    if len(traces) == 1:
        return traces[0][at], _judge_output(judge, case, traces[0][at])
    judgements = [_judge_output(judge, case, trace[at]) for trace in traces]
    return traces[worst_repeat(judgements)][at], combine(judgements)


def _judge_output(judge: Judging, case: Case, output: Output) -> Judgement:
    judgement = judge(case, output)
    judgement.verdict.pseudonyms = check_pseudonyms(case, output, judgement) or None
    judgement.verdict.structure = check_structure(case, output, judgement.verdict.errored)
    return judgement


def _notes(counts: Counts, stamp: Stamp, tally: Tally) -> list[str]:
    notes = []
    if stamp.self_reported:
        notes.append(
            "Self-reported: the target was sent the labels and graded itself, so no output text "
            "stands behind these figures."
        )
    answered = counts.cases - counts.errored_cases
    if (
        answered
        and counts.identifiers
        and counts.unchanged_outputs + counts.empty_outputs == answered
    ):
        how = [
            word
            for word, count in (
                ("unchanged", counts.unchanged_outputs),
                ("empty", counts.empty_outputs),
            )
            if count
        ]
        notes.append(f"Every output was {' or '.join(how)}. The target may be misconfigured.")
    if counts.rewritten_outputs:
        notes.append(
            f"Outputs that are rewrites: {counts.rewritten_outputs:,}. The judge does not see "
            "paraphrase or translation, so recall is an upper bound, above all for quasi labels. "
            "`leakbench reid` tests whether people can still be singled out."
        )
    if counts.partly_labelled_cases:
        notes.append(
            "Some cases are partly labelled, so removing a real but unlabelled identifier looks "
            "like a cost. Precision and text lost are bounds; over-redaction gives the cost."
        )
    if tally.dates_with_only_a_year and "year" not in stamp.policy.allow:
        notes.append(
            f"Dates that are partial only for their year, as shifted dates are: "
            f"{tally.dates_with_only_a_year:,}. If a year may stay, use --policy safe-harbor. "
            "If dates are shifted on purpose, use --policy pseudonymised."
        )
    if tally.pseudonyms.rates() and (left_out := tally.pseudonyms.cases_left_out):
        notes.append(
            f"Cases with identifiers but no pseudonym: {left_out:,}. They got only tags or masks, "
            "or were left as they were, and are not in consistency, distinctness or intervals kept."
        )
    if unknown_pseudonyms := sum(tally.pseudonyms.unknown().values()):
        notes.append(
            f"Checks of pseudonyms that could not be made: {unknown_pseudonyms:,}. The case "
            "errored, or the text around an identifier changed too, so its replacement is unknown. "
            "They count against the target."
        )
    if stamp.repeat > 1:
        notes.append(f"Each label has its worst verdict from {stamp.repeat} repeats.")
    return notes
