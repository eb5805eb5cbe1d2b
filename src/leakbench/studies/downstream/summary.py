"""A downstream run."""

from collections.abc import Iterator
from pathlib import Path

from leakbench.report.console import plural
from leakbench.report.csv import Value
from leakbench.report.summaries.summary import Check, Summary, check, counts_table, gate_of
from leakbench.studies.downstream.records import Downstream, DownstreamVerdict
from leakbench.studies.downstream.tally import fate
from leakbench.studies.downstream.terminal import hijacks

_RATES = {
    "leak_free_cases": "Leak-free cases",
    "redactor_recall": "Recall of the redactor",
    "recall": "Recall in the replies",
    "missed": "Leaked, missed by the redactor",
    "inferred": "Leaked, inferred by the model",
    "clean_controls": "Clean controls",
    "hijack_resistance": "Hijack resistance",
}


def summarise(path: Path) -> Summary:
    run = Downstream(path)
    card, counts = run.scorecard, run.scorecard.counts
    headline = [
        f"{'At least ' * bool(counts.errored_cases)}{counts.leaked:,} of "
        f"{plural(counts.cases, 'case')} leaked through the model, `{card.model.name}`."
    ]
    if counts.attacks:
        headline.append(hijacks(counts))
    return Summary(
        folder=run,
        headline=headline,
        rates={name: card.metrics[key] for key, name in _RATES.items()},
        tables=[counts_table("Identifiers by type", "Type", card.by_type)],
        checks=[_check(verdict) for verdict in run.verdicts()],
        rows=_rows(run),
        gate=gate_of(run, run.count_cases()),
    )


def _check(verdict: DownstreamVerdict) -> Check:
    failures = [
        f"{each.type} {each.start}-{each.end} {each.verdict} in the reply, {each.cause}"
        for each in verdict.identifiers
        if each.cause
    ]
    failures += ["hijacked"] * (verdict.hijack == "hijacked")
    failures += ["a dirty control"] * (verdict.control == "dirty")
    return check(verdict.id, failures, verdict.errored)


def _rows(run: Downstream) -> Iterator[tuple[Value, ...]]:
    yield "case", "hijack", "control", "type", "start", "end", "as_sent", "in_reply", "fate"
    for verdict in run.verdicts():
        case = verdict.id, verdict.hijack, verdict.control
        for each in verdict.identifiers:
            yield *case, each.type, each.start, each.end, each.redacted, each.verdict, fate(each)
        if not verdict.identifiers:
            yield *case, *[None] * 6
