"""Linking a finished run's outputs to a population, and writing the results."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from leakbench.config import Config
from leakbench.errors import LeakbenchError
from leakbench.files import DEFAULT_ENCODING
from leakbench.model import Stamp
from leakbench.runs.arguments import Progress, StrPath, tracked
from leakbench.runs.executor import PlannedCalls, check_host
from leakbench.runs.folder import DEFAULT_PARENT, Destination
from leakbench.runs.gate_limits import ALL_EMPTY, is_all_empty
from leakbench.runs.shareable import Sharing
from leakbench.runs.stamp import make_stamp
from leakbench.secret import key_sha256, require_secret
from leakbench.studies import start_run
from leakbench.studies.reid import gating, synthetic, tally
from leakbench.studies.reid.attacker import Attack, Attacker, AttackOptions, attack_notes
from leakbench.studies.reid.linking import LinkedCase, check_has_text, link_case, read_run
from leakbench.studies.reid.population import Population, read_population
from leakbench.studies.reid.records import (
    POPULATION,
    AttackerScore,
    Floors,
    PopulationInfo,
    ReidScorecard,
    ReidVerdict,
)
from leakbench.studies.reid.study import Reidentification
from leakbench.studies.run.study import Run
from leakbench.suites.archives import source_sha256

_YEARS = range(1900, 2100)


@dataclass(frozen=True)
class PopulationOptions:
    """How the population is read. With no `path`, one is invented around the run's cases."""

    path: Path | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    as_of: int | None = None
    encoding: str = DEFAULT_ENCODING


def reid(
    run: StrPath,
    table: PopulationOptions,
    settings: Config,
    destination: Destination,
    *,
    attack: AttackOptions | None = None,
    floors: Floors | None = None,
    seed: int = 0,
    show_values: bool = False,
    progress: Progress | None = None,
) -> Reidentification:
    """Link each output of a run to a population, and write the results to a folder of their own.

    The result holds the cells that linked only with `show_values`, or if all is synthetic.
    """
    source, score = Run(run), None
    gating.check_floors(floors or Floors())
    if Path(destination.out or DEFAULT_PARENT).resolve().is_relative_to(source.path.resolve()):
        raise LeakbenchError(f"Nothing is written into {source.path}. Name another --out.")
    attacker = Attacker(attack, settings) if attack else None
    with start_run(Reidentification, destination) as folder:
        population = _load_population(source, table, seed, settings)
        is_synthetic = source.scorecard.stamp.synthetic and population.synthetic
        if attacker:  # it is sent unredacted text and rows of the table
            allowed = [*attacker.options.calling.allow_hosts, *settings.defaults.allow_hosts]
            check_host(attacker, is_synthetic, allowed)
        subjects = _link(source, population, progress)
        verdicts = [subject.verdict for subject in subjects]
        if floors:
            if is_all_empty(source.scorecard):
                raise LeakbenchError(f"{source.path} can meet no floor: {ALL_EMPTY}.")
            gating.check_testable(verdicts, population.size)
        sharing = Sharing()
        if not (source.scorecard.stamp.synthetic or source.scorecard.stamp.key_id):
            # Version 0.1.0 made the run, so its ids and hashes may give text away.
            sharing = Sharing.for_stored_cases(source)
            for verdict, case in zip(verdicts, source.stored_cases(), strict=False):
                verdict.id = sharing.id(case)
        stamp = _stamp(source, sharing, seed, attack.rows if attack else None)
        if attacker:
            questions = Attack(attacker, source, population, subjects, seed)
            journal = folder.open_journal(stamp, questions.settings())
            score = questions.run(journal, folder, progress)
        for verdict in verdicts:
            folder.add_verdict(verdict)
        if table.path is None:
            rows = zip(*population.columns.values(), strict=True)
            records = [dict(zip(population.columns, row, strict=True)) for row in rows]
            folder.add_private(POPULATION, msgspec.json.Encoder().encode_lines(records))
        folder.finish(_scorecard(stamp, table, population, verdicts, score, floors))
    result = folder.result
    if result.was_already_finished:
        gating.check_same_floors(result, floors)
    elif show_values or is_synthetic:  # the pages are written by now, and so hold none of these
        result.linked_cells = {
            verdict.id: [population.columns[column][row] for column in verdict.linked]
            for verdict, row, _ in subjects
            if row is not None
        }
    return result


def plan(
    run: StrPath, table: PopulationOptions, settings: Config, attack: AttackOptions, seed: int
) -> list[PlannedCalls]:
    """Return the calls that `reid` would make. Nothing is sent or written."""
    source, attacker = Run(run), Attacker(attack, settings)
    population = _load_population(source, table, seed, settings)
    calls = Attack(attacker, source, population, _link(source, population, None), seed).calls
    return [PlannedCalls(attacker.info.name, attacker.host, calls)]


def _load_population(
    source: Run, table: PopulationOptions, seed: int, settings: Config
) -> Population:
    check_has_text(source)
    stamp = source.scorecard.stamp
    as_of = int(stamp.time[:4]) if table.as_of is None else table.as_of
    if as_of not in _YEARS:
        raise LeakbenchError("--as-of is a year in four digits, such as 2024.")
    if table.path is not None:
        return read_population(table.path, table.roles, as_of, table.encoding, settings.limits)
    if table.roles:
        raise LeakbenchError("--as names the columns of your own table. Give it with --population.")
    rows = synthetic.build_table(source.stored_cases(), seed, as_of)
    population = Population(synthetic.as_columns(rows), as_of)
    population.synthetic = stamp.synthetic  # it holds the cases' values
    return population


def _link(source: Run, population: Population, progress: Progress | None) -> list[LinkedCase]:
    cases = tracked(read_run(source), source.scorecard.counts.cases, progress)
    subjects = []
    for shared_id, case, outputs in cases:
        subjects.append(subject := link_case(case, outputs, population))
        subject.verdict.id = shared_id
    if all(subject.row is None for subject in subjects):
        used = ", ".join(f"`{name}` as {role}" for name, role in population.roles.items())
        raise LeakbenchError(
            f"No case of {source.path} fits anybody in the population, which was read with {used}. "
            "Check that it holds the people whom the texts are about, add a `case id` column, or "
            "name its columns with --as."
        )
    return subjects


def _stamp(source: Run, sharing: Sharing, seed: int, rows: int | None) -> Stamp:
    """Stamp the result with the run's target and suite, and this job's version and time."""
    earlier = source.scorecard.stamp
    stamp = make_stamp(earlier, sharing, earlier.target, earlier.policy, seed, rows, earlier.repeat)
    if not sharing.key:  # the run's hashes are fit to share as they are
        stamp.key_id, stamp.target = earlier.key_id, earlier.target
    return stamp


def _scorecard(
    stamp: Stamp,
    table: PopulationOptions,
    population: Population,
    verdicts: list[ReidVerdict],
    attacker: AttackerScore | None,
    floors: Floors | None,
) -> ReidScorecard:
    counts, metrics = tally.count(verdicts), tally.measure(verdicts)
    sha256 = None if table.path is None else source_sha256(table.path)
    if sha256 and not population.synthetic:
        sha256 = key_sha256(require_secret(), sha256)
    notes = [*population.notes, *tally.notes(verdicts, population.size)]
    notes += attack_notes(attacker) if attacker else []
    if table.path is None:
        notes.insert(0, synthetic.HOW_MADE)
    elif population.synthetic:
        notes.insert(0, "The table is marked synthetic, so the figures are illustrative.")
    return ReidScorecard(
        stamp=stamp,
        illustrative=table.path is None or population.synthetic,
        population=PopulationInfo(
            population.size, population.roles, population.synthetic, sha256, population.as_of
        ),
        counts=counts,
        metrics=metrics,
        chance=1 / population.size,
        by_column=tally.by_column(verdicts, population.linkable),
        attacker=attacker,
        gate=gating.hold_to(floors, verdicts, metrics.singled_out) if floors else None,
        notes=notes,
    )
