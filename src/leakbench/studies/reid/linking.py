"""Linking a case to the population: who it is about, and how many people its output fits.

The attacker is the strongest that the table allows: one who knows which surviving values are true.
So a surrogate or somebody else's town never raises k, and removing more never lowers it.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from leakbench.errors import LeakbenchError
from leakbench.judging.spans import output_text
from leakbench.model import Case
from leakbench.runs.outputs import RunOutputs
from leakbench.runs.store import PRIVATE, outputs_name
from leakbench.studies.reid.clues import Rows, has_row, intersection
from leakbench.studies.reid.population import Evidence, Population
from leakbench.studies.reid.records import Match, ReidVerdict
from leakbench.studies.reid.traits import Traits
from leakbench.studies.run.study import Run
from leakbench.suites.outputs import NO_ROW
from leakbench.taxonomy import canonical_type

_PIECE_WEIGHT = 0.25
_MOST_TIES = 50


class Link(NamedTuple):
    """How many people a text fits, and the columns on which it fits one person.

    `confirmed` are the linked columns that rest on more than a piece of a value.
    """

    k: int
    linked: list[str]
    confirmed: list[str]
    misleading: list[str]


class LinkedCase(NamedTuple):
    """A case's verdict, its person's row, and the repeat whose output has the lowest k."""

    verdict: ReidVerdict
    row: int | None
    worst_repeat: int | None


def link_case(case: Case, outputs: Sequence[str | None], population: Population) -> LinkedCase:
    """Find a case's person, and link its text and its outputs to them.

    An output is None where the target errored. Then k is None, as it is for a case that fits
    nobody. The caller fills in the verdict's id.
    """
    original = Traits(case.text)
    written_in = original.latest_year(population.as_of)
    evidence = population.evidence(original, written_in)
    matched_by, rows = _identify(case, evidence, population)
    verdict = ReidVerdict(
        id="", k=None, unredacted_k=None, matched_by=matched_by, linked=[], errored=None in outputs
    )
    texts = [] if verdict.errored else [text or "" for text in dict.fromkeys(outputs)]
    seen = [original if text == case.text else Traits(text, case.text) for text in texts]
    if not rows:
        # An output with no word in it fits everybody, whoever it was about.
        if not verdict.errored and not any(traits.keys for traits in seen):
            verdict.k = population.size
        return LinkedCase(verdict, None, None)
    row, worst_repeat = rows[0], None
    if not verdict.errored:
        left = [population.evidence(traits, written_in) for traits in seen]
        links = (
            (_link(clues, each, population), each, outputs.index(text))
            for clues, text in zip(left, texts, strict=True)
            for each in rows
        )
        after, row, worst_repeat = min(links, key=lambda link: link[0].k)
        verdict.k, verdict.linked, verdict.misleading = after.k, after.linked, after.misleading
    verdict.unredacted_k = _link(evidence, row, population).k
    return LinkedCase(verdict, row, worst_repeat)


def _link(evidence: Evidence, row: int, population: Population) -> Link:
    sets: list[Rows] = []
    linked, confirmed, misleading = [], [], []
    for column, clues in evidence.items():
        true = [
            (min(fitting, key=len), clue.whole)
            for clue in clues
            if (fitting := [rows for rows in clue.readings if has_row(rows, row)])
        ]
        sets += [rows for rows, _ in true]
        if true:
            linked.append(column)
        is_a_name = population.roles[column] == "name"
        if any(whole or is_a_name for _, whole in true):
            confirmed.append(column)
        elif any(clue.whole for clue in clues) and population.columns[column][row]:
            misleading.append(column)
    return Link(len(intersection(sets)) if sets else population.size, linked, confirmed, misleading)


def _identify(case: Case, evidence: Evidence, population: Population) -> tuple[Match, list[int]]:
    """Return how the case's person was found, and the rows that fit it equally well."""
    row = population.row_of(case.id)
    if row is not None:
        # Row numbers and case numbers can be equal by chance.
        link = _link(evidence, row, population)
        if len(link.misleading) <= max(len(link.confirmed), 1) or population.named("case"):
            return "id", [row]
    if case.known:
        stated = Traits("; ".join(f"{field}: {value}" for field, value in case.known.items()))
        known = population.evidence(stated, None)
        rows = _best_rows(population, known, evidence)
        links = [_link(known, row, population) for row in rows[:1]]
        if links and links[0].k == 1 and _is_a_match(links[0], population, False):
            return "known", rows
    has_a_name = any(
        canonical_type(type_name) == "NAME"
        for type_name in [*(label.type for label in case.identifiers), *case.known]
    )
    rows = [
        row
        for row in _best_rows(population, evidence)
        if _is_a_match(_link(evidence, row, population), population, has_a_name)
    ]
    return "text" if rows else "nobody", rows


def _best_rows(population: Population, *sources: Evidence) -> list[int]:
    """Return the rows that fit the rarest clues. A later source only breaks ties."""
    best = np.arange(population.size)
    for evidence in sources:
        scores = np.zeros(population.size)
        for clues in filter(None, evidence.values()):
            own = np.zeros(population.size)
            for clue in clues:
                for rows in filter(len, clue.readings):
                    rarity = math.log(1 + population.size / len(rows))
                    own[rows] = np.maximum(own[rows], rarity * (clue.whole or _PIECE_WEIGHT))
            # One rare value, such as the clinician's name, must not outweigh many that agree.
            scores += np.sqrt(own)
        best = best[np.isclose(scores[best], scores[best].max())]
    return [int(row) for row in best[:_MOST_TIES]]


def _is_a_match(link: Link, population: Population, has_a_name: bool) -> bool:
    roles = {population.roles[column] for column in link.confirmed}
    if has_a_name and population.named("name") and "name" not in roles:
        # The name may be a clinician's, but more likely the person is not in the table.
        others = set(link.misleading) - set(population.named("name"))
        return link.k == 1 and len(link.confirmed) > 2 and not others
    return bool(roles - {"sex"}) and len(link.confirmed) > len(link.misleading)


def check_has_text(run: Run) -> None:
    if run.scorecard.stamp.self_reported:
        raise LeakbenchError(
            f"{run.path} is self-reported: its target graded itself and returned no text, so "
            "there is nothing to link. Run it in its plain mode."
        )
    if not run.has_stored_cases():
        raise LeakbenchError(
            f"{run.path} has no {PRIVATE}/ folder, which holds the texts that are linked. Use the "
            "folder that the run wrote, and not a shared copy."
        )


def read_run(run: Run) -> Iterator[tuple[str, Case, list[str | None]]]:
    """Yield each verdict's id, its case, and each repeat's output, which is None for an error."""
    repeats = [RunOutputs(run.path, outputs_name(at)) for at in range(run.scorecard.stamp.repeat)]
    cases = run.stored_cases()
    for verdict in run.verdicts():
        if (case := next(cases, None)) is None:
            raise _incomplete(run)
        outputs = [each.of(case) for each in repeats]
        if not verdict.errored and any(output.error == NO_ROW for output in outputs):
            raise _incomplete(run)
        texts = [
            output_text(case.text, output) if output.error is None else None for output in outputs
        ]
        yield verdict.id, case, texts


def _incomplete(run: Run) -> LeakbenchError:
    return LeakbenchError(
        f"The run in {run.path} is damaged: {PRIVATE}/ lacks some cases. Run it again."
    )
