"""Asking of a finished run whether its people can still be singled out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random
from typing import NamedTuple

import msgspec

from leakbench.config import Config, load_config
from leakbench.errors import LeakbenchError
from leakbench.files import DEFAULT_ENCODING, check_replaceable, write_atomically
from leakbench.llm.model import Model
from leakbench.metrics.usage import UsageTally
from leakbench.model import Case, Stamp
from leakbench.runs.arguments import Progress, StrPath, check_positive, tracked
from leakbench.runs.executor import Executor, PlannedCalls, check_host
from leakbench.runs.folder import DEFAULT_PARENT, Destination
from leakbench.runs.gate_limits import ALL_EMPTY, is_all_empty
from leakbench.runs.shareable import Sharing
from leakbench.runs.stamp import make_stamp
from leakbench.runs.writer import RunWriter
from leakbench.secret import key_sha256, require_secret
from leakbench.studies import start_run
from leakbench.studies.reid import demo, risk, synthetic
from leakbench.studies.reid.attacker import LETTERS, LINE_UP, Attacker, LineUp, explain, line_ups
from leakbench.studies.reid.linking import link_case
from leakbench.studies.reid.population import Population, read_population
from leakbench.studies.reid.records import (
    AttackerScore,
    Floors,
    Pick,
    PopulationInfo,
    Reid,
    ReidScorecard,
    ReidVerdict,
)
from leakbench.studies.reid.stored import check_has_text, read_run
from leakbench.studies.reid.study import Reidentification
from leakbench.studies.run.study import Run
from leakbench.suites.archives import source_sha256

_YEARS = range(1900, 2100)


@dataclass(frozen=True)
class Table:
    """The population. With no `path`, a synthetic one is built around the run's cases."""

    path: StrPath | None = None
    roles: Mapping[str, str] = field(default_factory=dict)
    as_of: int | None = None
    encoding: str = DEFAULT_ENCODING


@dataclass(frozen=True)
class Attack:
    """`rows` is how many cases get a line-up."""

    model: str
    rows: int | None = None
    line_up: int = LINE_UP
    timeout: float | None = None
    max_calls: int | None = None
    allow_hosts: Sequence[str] = ()


class _Subject(NamedTuple):
    """`worst` is the repeat whose output has the lowest k."""

    verdict: ReidVerdict
    row: int | None
    worst: int | None


def reid(
    run: StrPath,
    table: Table | None = None,
    attack: Attack | None = None,
    *,
    floors: Floors | None = None,
    seed: int = 0,
    out: StrPath | None = None,
    force: bool = False,
    config: StrPath | None = None,
    progress: Progress | None = None,
) -> Reid:
    """Link each output of a run to a population, and write the results to a folder of their own."""
    settings, source, table = load_config(config), Run(run), table or Table()
    risk.check_floors(floors or Floors())
    if Path(out or DEFAULT_PARENT).resolve().is_relative_to(source.path.resolve()):
        raise LeakbenchError(f"Nothing is written into {source.path}. Name another --out.")
    model = attack and _open_model(attack, settings)
    with start_run(Reidentification, Destination(out, force)) as writer:
        population = _load_population(source, table, seed, settings)
        attacker = Attacker(model, population, attack.line_up) if attack and model else None
        if attack and attacker:
            # It is sent unredacted text and rows of the table, so both must be synthetic.
            is_synthetic = source.scorecard.stamp.synthetic and population.synthetic
            allowed = [*attack.allow_hosts, *settings.defaults.allow_hosts]
            check_host(attacker, is_synthetic, allowed)
        subjects = _link(source, population, progress)
        if floors and is_all_empty(source.scorecard):
            raise LeakbenchError(f"{source.path} can meet no floor: {ALL_EMPTY}.")
        verdicts = [subject.verdict for subject in subjects]
        if floors:
            risk.check_testable(verdicts, population.size)
        attacked = None
        if attack and attacker:
            attacked = _attack(
                source, population, subjects, attacker, attack, seed, writer, progress
            )
        sharing = Sharing()
        if not (source.scorecard.stamp.synthetic or source.scorecard.stamp.key_id):
            # Version 0.1.0 made the run, so its ids and hashes may give text away.
            sharing = Sharing.for_stored_cases(source)
            for verdict, case in zip(verdicts, source.stored_cases(), strict=False):
                verdict.id = sharing.id(case)
        stamp = _stamp(source, sharing, seed, attack.rows if attack else None)
        scorecard = _scorecard(stamp, table, population, verdicts, attacked, floors)
        for verdict in verdicts:
            writer.add_verdict(verdict)
        if table.path is None:
            rows = zip(*population.columns.values(), strict=True)
            records = [dict(zip(population.columns, row, strict=True)) for row in rows]
            writer.private_file("population.jsonl").write(
                msgspec.json.Encoder().encode_lines(records)
            )
        writer.finish(scorecard)
    values = {
        verdict.id: [population.columns[column][row] for column in verdict.linked]
        for verdict, row, _ in subjects
        if row is not None
    }
    return Reid(writer.path, scorecard, verdicts, values)


def plan(
    run: StrPath, table: Table, attack: Attack, seed: int = 0, config: StrPath | None = None
) -> list[PlannedCalls]:
    """The calls that `reid` would make. Nothing is sent or written."""
    settings, source = load_config(config), Run(run)
    model = _open_model(attack, settings)
    population = _load_population(source, table, seed, settings)
    chosen = _choose(_link(source, population, None), population, attack, seed)
    return [PlannedCalls(model.name, model.host, _calls(chosen))]


def write_demo(folder: StrPath, notes: int | None, seed: int, force: bool) -> tuple[Path, Path]:
    """A suite and the table that holds its people."""
    check_positive(rows=notes)
    suite, table = Path(folder, "suite.jsonl"), Path(folder, "population.csv")
    for path in suite, table:
        check_replaceable(path, force)
    cases, people = demo.make_demo(notes or demo.NOTES, seed)
    write_atomically(suite, msgspec.json.Encoder().encode_lines(cases))
    write_atomically(table, demo.as_csv(people))
    return suite, table


def _open_model(attack: Attack, settings: Config) -> Model:
    check_positive(rows=attack.rows, timeout=attack.timeout, max_calls=attack.max_calls)
    if not 2 <= attack.line_up <= len(LETTERS):
        raise LeakbenchError(f"--line-up must be from 2 to {len(LETTERS)}.")
    timeout = attack.timeout or settings.defaults.timeout
    return Model(attack.model, timeout=timeout, limits=settings.limits)


def _load_population(source: Run, table: Table, seed: int, settings: Config) -> Population:
    check_has_text(source)
    stamp = source.scorecard.stamp
    as_of = int(stamp.time[:4]) if table.as_of is None else table.as_of
    if as_of not in _YEARS:
        raise LeakbenchError("--as-of is a year in four digits, such as 2024.")
    if table.path is not None:
        return read_population(
            Path(table.path), table.roles, as_of, table.encoding, settings.limits
        )
    if table.roles:
        raise LeakbenchError("--as names the columns of your own table. Give it with --population.")
    rows = synthetic.build_table(source.stored_cases(), seed, as_of)
    population = Population(synthetic.as_columns(rows), as_of)
    population.synthetic = stamp.synthetic  # it holds the cases' values
    return population


def _link(source: Run, population: Population, progress: Progress | None) -> list[_Subject]:
    subjects = []
    for case_id, case, outputs in tracked(
        read_run(source), source.scorecard.counts.cases, progress
    ):
        matched_by, row, before, after, text = link_case(case, outputs, population)
        verdict = ReidVerdict(
            id=case_id,
            k=after.k if after else None,
            unredacted_k=before.k if before else None,
            matched_by=matched_by,
            linked=after.linked if after else [],
            misleading=after.misleading if after else [],
            errored=None in outputs,
        )
        subjects.append(_Subject(verdict, row, None if text is None else outputs.index(text)))
    if all(subject.row is None for subject in subjects):
        used = ", ".join(f"`{name}` as {role}" for name, role in population.roles.items())
        raise LeakbenchError(
            f"No case of {source.path} fits anybody in the population, which was read with {used}. "
            "Check that it holds the people whom the texts are about, add a `case id` column, or "
            "name its columns with --as."
        )
    return subjects


def _choose(
    subjects: list[_Subject], population: Population, attack: Attack, seed: int
) -> dict[int, _Subject]:
    if population.size < attack.line_up:
        raise LeakbenchError(f"The population has only {population.size} people. Lower --line-up.")
    count = min(attack.rows or len(subjects), len(subjects))
    return {at: subjects[at] for at in sorted(Random(seed).sample(range(len(subjects)), count))}


def _calls(chosen: Mapping[int, _Subject]) -> int:
    return sum((each.row is not None) + (each.worst is not None) for each in chosen.values())


def _attack(
    source: Run,
    population: Population,
    subjects: list[_Subject],
    attacker: Attacker,
    attack: Attack,
    seed: int,
    writer: RunWriter,
    progress: Progress | None,
) -> AttackerScore:
    chosen = _choose(subjects, population, attack, seed)
    executor, usage = Executor(attacker, max_calls=attack.max_calls), UsageTally()
    executor.plan([""], repeat=_calls(chosen))

    def pick(case: Case, line_up: LineUp, text: str, file: str) -> Pick:
        output = executor.call(Case(id=case.id, text=attacker.question(line_up, text)))
        usage.add([output])
        writer.add_private(file, output)
        return line_up.mark(output)

    people = [each.row for each in chosen.values() if each.row is not None]
    everybody = [each.row for each in subjects if each.row is not None]
    queue = line_ups(people, everybody, population.size, attack.line_up, seed)
    stored = ((chosen[at], each) for at, each in enumerate(read_run(source)) if at in chosen)
    with executor:
        for (verdict, row, worst), (_, case, outputs) in tracked(stored, len(chosen), progress):
            verdict.pick = verdict.unredacted_pick = "not_asked"
            if row is None:
                continue
            line_up = next(queue)
            if worst is not None:
                verdict.pick = pick(case, line_up, outputs[worst] or "", "picks.jsonl")
            verdict.unredacted_pick = pick(case, line_up, case.text, "unredacted-picks.jsonl")
    return attacker.score([subject.verdict for subject in subjects], usage.usage())


def _stamp(source: Run, sharing: Sharing, seed: int, rows: int | None) -> Stamp:
    """The run's target and suite, with the version and the time of this job."""
    earlier = source.scorecard.stamp
    stamp = make_stamp(earlier, sharing, earlier.target, earlier.policy, seed, rows, earlier.repeat)
    if not sharing.key:  # the run's hashes are fit to share as they are
        stamp.key_id, stamp.target = earlier.key_id, earlier.target
    return stamp


def _scorecard(
    stamp: Stamp,
    table: Table,
    population: Population,
    verdicts: list[ReidVerdict],
    attacker: AttackerScore | None,
    floors: Floors | None,
) -> ReidScorecard:
    counts, metrics = risk.count(verdicts), risk.measure(verdicts)
    sha256 = None if table.path is None else source_sha256(Path(table.path))
    if sha256 and not population.synthetic:
        sha256 = key_sha256(require_secret(), sha256)
    notes = [
        *population.notes,
        *risk.explain(verdicts, population.size),
        *(explain(attacker) if attacker else []),
    ]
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
        by_column=risk.by_column(verdicts, population.linkable),
        attacker=attacker,
        gate=risk.hold_to(floors, verdicts, metrics.singled_out) if floors else None,
        notes=notes,
    )
