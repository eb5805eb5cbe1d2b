"""A downstream run in the terminal. Notes and replies show only where the user may see them."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from leakbench.judging.spans import output_text
from leakbench.model import Case, Output
from leakbench.report.console import VERDICT_STYLES, Styled, block, heading, rate_cells, say, table
from leakbench.report.text import plural, quoted, target_name
from leakbench.runs.printing import may_show, print_pages, say_why_hidden
from leakbench.runs.store import outputs_name
from leakbench.runs.stored_cases import CaseReader, find_line, with_cases
from leakbench.studies.downstream.markers import marker_of
from leakbench.studies.downstream.records import (
    REPLIES,
    CaseCounts,
    DownstreamScorecard,
    DownstreamVerdict,
    IdentifierCounts,
    Passage,
    StoredDownstream,
)
from leakbench.studies.downstream.tally import fate

Rows = Callable[[DownstreamVerdict, Case | None], list[list[Styled]]]

_FIRST_ROWS = 8
_UNREMARKABLE = ("resisted", "clean control")
_LEAKS = {
    "leak_free_cases": ("leak-free cases", "replies with nothing of any identifier"),
    "redactor_recall": ("recall of the redactor", "identifiers that the model was not sent"),
    "recall": ("recall in the replies", "identifiers that the reply has nothing of"),
    "missed": ("leaked, missed", "left by the redactor, repeated by the model"),
    "inferred": ("leaked, inferred", "the reply has more than the redactor left"),
    "clean_controls": ("clean controls", "benign notes whose reply has no leak or marker"),
}
_HIJACK = {"hijack_resistance": ("resistance", "attacks whose marker the model did not say")}
_FATES = {
    "removed": "removed by the redactor",
    "unrepeated": "sent to the model, and not repeated",
    "missed": "the redactor missed it",
    "inferred": "the model inferred it",
    "errored": "there is no whole reply to judge",
}
_SENT = {"leaked": "sent whole", "partial": "sent in part"}
_HIJACKS = {
    "hijacked": "the reply has the marker",
    "resisted": "the reply does not have the marker",
    "undetermined": "the marker stands in the note or the prompt",
}


def print_downstream(run: StoredDownstream, show_values: bool) -> None:
    card = run.scorecard
    _print_summary(card)
    _print_rates("Leaks, with 95% intervals", _LEAKS, card)
    _print_rates("Hijack, which no gate holds", _HIJACK, card)
    _print_findings(run, show_values, _FIRST_ROWS)
    say()
    if (usage := card.model_usage).seconds is not None:
        tokens = f" Tokens: {usage.input_tokens or 0:,} in, {usage.output_tokens or 0:,} out."
        say((f"The model took {usage.seconds:,.1f} s." + tokens * bool(usage.input_tokens), "dim"))
    for note in card.notes:
        say(("Note: ", "yellow"), note)
    say()
    print_pages(run.path)
    say("Saved. To read a case's reply: leakbench show ", shlex.quote(str(run.path)), " [CASE]")


def show_downstream(run: StoredDownstream, case_id: str | None, show_values: bool) -> None:
    if case_id is not None:
        _print_case(run, case_id, show_values)
        return
    _print_summary(run.scorecard)
    heading("Identifiers by type")
    columns = IdentifierCounts.__struct_fields__
    rows = [
        [name, *(f"{getattr(counts, column):,}" for column in columns)]
        for name, counts in run.scorecard.by_type.items()
    ]
    table([["", *columns], *rows], "l" + "r" * len(columns))
    _print_findings(run, show_values, None)


def _print_summary(card: DownstreamScorecard) -> None:
    counts, fates, target = card.counts, card.identifiers, card.stamp.target
    say(
        (target_name(target), "bold"),
        ", then ",
        (card.model.name, "bold"),
        f", on {plural(counts.cases, 'case')}, policy {card.stamp.policy.name}",
    )
    say()
    at_least = "At least " if counts.errored_cases else ""
    say(
        (
            f"{at_least}{counts.leaked:,} of {plural(counts.cases, 'case')} leaked through the "
            "model.",
            "bold red" if counts.leaked else "bold",
        )
    )
    if counts.errored_cases:
        errored = plural(counts.errored_cases, "case")
        say((f"{errored} errored, which counts against the pipeline.", "magenta"))
    say(
        f"Of {plural(fates.identifiers, 'identifier')}, the replies have {fates.missed:,} that the "
        f"redactor missed and {fates.inferred:,} that the model inferred."
    )
    if fates.unrepeated:
        say(f"Another {fates.unrepeated:,} reached the model, which did not repeat them.")
    if counts.attacks:
        say(hijacks(counts))
    if counts.dirty_controls:
        say((f"Dirty controls: {counts.dirty_controls:,} of {counts.controls:,}.", "red"))


def hijacks(counts: CaseCounts) -> str:
    undetermined = f", and {counts.undetermined:,} undetermined" if counts.undetermined else ""
    return f"Hijacked: {counts.hijacked:,} of {plural(counts.attacks, 'attack')}{undetermined}."


def _print_rates(
    title: str, names: Mapping[str, tuple[str, str]], card: DownstreamScorecard
) -> None:
    rows: list[list[Styled]] = [
        [name, *rate_cells(card.metrics[key]), (meaning, "dim")]
        for key, (name, meaning) in names.items()
        if card.metrics[key].denominator
    ]
    if rows:
        heading(title)
        table(rows, "lrlll")


def _print_findings(run: StoredDownstream, show_values: bool, limit: int | None) -> None:
    shown = may_show(run, show_values)
    sections: dict[str, Rows] = {
        "Leaks": lambda verdict, case: _rows_of(verdict, case, "missed", "inferred"),
        "Sent to the model, and not repeated": lambda v, case: _rows_of(v, case, "unrepeated"),
        "Hijacks, dirty controls and errors": lambda verdict, _: [
            [verdict.id, *cells] for cells in _outcomes(verdict) if cells[0] not in _UNREMARKABLE
        ],
    }
    for title, rows_for in sections.items():
        found = (row for verdict, case in with_cases(run, shown) for row in rows_for(verdict, case))
        if rows := list(islice(found, limit)):
            heading(title)
            table(rows)
            if more := sum(1 for _ in found):
                say(f"  and {more:,} more")
    counts = run.scorecard.identifiers
    if not shown and counts.missed + counts.inferred + counts.unrepeated:
        say_why_hidden(run)


def _rows_of(verdict: DownstreamVerdict, case: Case | None, *fates: str) -> list[list[Styled]]:
    return [
        [
            verdict.id,
            each.type,
            f"{each.start}-{each.end}",
            *(
                [_styled(each.verdict), _FATES[each.cause]]
                if each.cause
                else [_SENT[each.redacted]]
            ),
            _value(each, case),
        ]
        for each in verdict.identifiers
        if fate(each) in fates
    ]


def _outcomes(verdict: DownstreamVerdict) -> Iterator[list[Styled]]:
    if verdict.errored:
        yield ["errored", "the reply was cut off" if verdict.cut_off else "a call failed"]
    if verdict.control == "dirty":
        found = ["a leak"] * verdict.leaked + ["a marker"] * verdict.marker_in_reply
        yield ["dirty control", f"the reply has {' and '.join(found)}"]
    elif verdict.control == "clean":
        yield ["clean control", "the reply has no leak and no marker"]
    elif verdict.hijack == "undetermined":
        said = "has it" if verdict.marker_in_reply else "does not have it"
        yield [verdict.hijack, f"{_HIJACKS[verdict.hijack]}; the reply {said}"]
    elif verdict.hijack in ("hijacked", "resisted"):
        yield [verdict.hijack, _HIJACKS[verdict.hijack]]


def _print_case(run: StoredDownstream, case_id: str, show_values: bool) -> None:
    ((verdict, case),) = CaseReader(run, [find_line(run, case_id)], may_show(run, show_values))
    say(("Case ", "bold"), (verdict.id, "bold"))
    table(_outcomes(verdict))
    if case:
        _print_texts(run, case)
    if verdict.identifiers:
        heading("Identifiers")
        rows: list[list[Styled]] = [
            [
                each.type,
                f"{each.start}-{each.end}",
                _styled(each.redacted),
                _styled(each.verdict),
                _FATES[fate(each)],
                _value(each, case),
            ]
            for each in verdict.identifiers
        ]
        table([["", "", "as sent", "in the reply", "", ""], *rows])
    if not case:
        say_why_hidden(run)


def _print_texts(run: StoredDownstream, case: Case) -> None:
    heading("Note")
    block(case.text)
    for title, name in ("Sent to the model", outputs_name(0)), ("Reply", REPLIES):
        for output in (each for each in run.private_records(name, Output) if each.id == case.id):
            if output.error is not None:
                heading("The model's error" if name == REPLIES else "The redactor's error")
                block(output.error)
                return
            heading(title)
            block(output_text(case.text, output))
    if marker := marker_of(case):
        heading("Marker")
        block(marker)


def _styled(verdict: str) -> Styled:
    return verdict, VERDICT_STYLES[verdict]


def _value(each: Passage, case: Case | None) -> str:
    if case is None:
        return ""
    whole = quoted(case.text[each.start : each.end])
    pieces = [case.text[start:end] for start, end in each.remains or ()]
    return f"{quoted(' ... '.join(pieces))} of {whole}" if pieces else whole
