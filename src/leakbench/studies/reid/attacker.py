"""Asking a language model to pick each case's person from a line-up."""

import copy
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from importlib.resources import files
from random import Random
from string import ascii_uppercase
from typing import NamedTuple, Self

import msgspec
from msgspec.structs import replace

from leakbench.config import Config
from leakbench.errors import CallError, LeakbenchError
from leakbench.llm.model import Model, token_usage
from leakbench.metrics.usage import UsageTally
from leakbench.model import Case, Output, Usage
from leakbench.runs.arguments import Progress, check_positive, tracked
from leakbench.runs.calling import Calling, check_workers
from leakbench.runs.executor import Executor
from leakbench.runs.journal import Journal
from leakbench.runs.writer import RunWriter
from leakbench.studies.reid.linking import LinkedCase, read_run
from leakbench.studies.reid.population import Population
from leakbench.studies.reid.records import PICKS, UNREDACTED_PICKS, AttackerScore, Pick
from leakbench.studies.reid.tally import share
from leakbench.studies.run.study import Run
from leakbench.targets.target import Call, Target

_LETTERS = ascii_uppercase
_MAX_TOKENS = 2000  # a letter needs ten, but a model that reasons first spends from the same limit


@dataclass(frozen=True)
class AttackOptions:
    """The model and how it is called. `rows` is how many cases get a line-up."""

    model: str
    calling: Calling
    rows: int | None = None
    line_up: int = 5


class LineUp(NamedTuple):
    """The rows of the table that the model chooses from, and the letter of the right one."""

    rows: list[int]
    answer: str

    def grade(self, pick: Output) -> Pick:
        if pick.error is not None:
            return "errored"
        return "right" if pick.text == self.answer else "wrong"


class _Answer(msgspec.Struct):
    person: str


class Attacker(Target):
    """A model as a target. It is sent a line-up and a text, and returns the letter it picks."""

    def __init__(self, options: AttackOptions, settings: Config) -> None:
        calling = options.calling
        check_positive(rows=options.rows, timeout=calling.timeout, max_calls=calling.max_calls)
        if not 2 <= options.line_up <= len(_LETTERS):
            raise LeakbenchError(f"--line-up must be from 2 to {len(_LETTERS)}.")
        timeout = calling.timeout or settings.defaults.timeout
        self._model = model = Model(options.model, timeout=timeout, limits=settings.limits)
        self.options, self.info, self.host = options, model.info, model.host
        if reason := model.synthetic_only:
            self.synthetic_only = f"{reason} The population must be marked synthetic too."
        self.prompt = (files(__package__) / "data" / "prompt.txt").read_text("utf-8").strip()
        self._letters = list(_LETTERS[: options.line_up])
        self._schema = {
            "type": "object",
            "properties": {"person": {"type": "string", "enum": self._letters}},
            "required": ["person"],
            "additionalProperties": False,
        }

    def another(self) -> Self:
        other = super().another()
        other._model = copy.copy(self._model)
        return other

    def load(self, cleanup: ExitStack) -> Call:
        cleanup.enter_context(self._model)
        return self._pick

    def _pick(self, id: str, text: str, known: Mapping[str, str]) -> Output:
        reply = self._model.ask(self.prompt, text, max_tokens=_MAX_TOKENS, schema=self._schema)
        try:
            letter = msgspec.json.decode(reply.text, type=_Answer).person.strip().upper()
        except msgspec.DecodeError:
            letter = ""
        if letter not in self._letters:
            error = CallError(f"The reply names nobody in the line-up. It said: {reply.text}")
            error.usage = token_usage(reply)
            raise error
        return Output(text=letter, usage={**token_usage(reply)})


class Attack:
    """The questions for a sample of a run's cases: one on the output, and one on the original."""

    def __init__(
        self,
        attacker: Attacker,
        source: Run,
        population: Population,
        subjects: Sequence[LinkedCase],
        seed: int,
    ) -> None:
        options, calling = attacker.options, attacker.options.calling
        if population.size < options.line_up:
            raise LeakbenchError(
                f"The population has only {population.size} people. Lower --line-up."
            )
        check_workers(workers := 1 if calling.workers is None else calling.workers)
        self.executor = Executor(
            attacker, max_calls=calling.max_calls, workers=workers, rate=calling.rate
        )
        self._attacker, self._source, self._population = attacker, source, population
        count = min(options.rows or len(subjects), len(subjects))
        lines = sorted(Random(seed).sample(range(len(subjects)), count))
        self._chosen = {line: subjects[line] for line in lines}
        people = {line: row for line in lines if (row := subjects[line].row) is not None}
        everybody = [each.row for each in subjects if each.row is not None]
        drawn = _line_ups([*people.values()], everybody, population.size, options.line_up, seed)
        self._line_ups = dict(zip(people, drawn, strict=True))
        self.calls = sum(1 + (subjects[line].worst_repeat is not None) for line in people)

    def settings(self) -> dict[str, object]:
        """Return what the picks depend on, under the names that a refusal to resume uses."""
        table = msgspec.json.encode(self._population.columns)
        questions = hashlib.sha256()
        for question in self._questions():
            questions.update(msgspec.json.encode(question))
        return {
            "--model": [self._attacker.info.name, self._attacker.host],
            "--line-up": self._attacker.options.line_up,
            "the prompt": self._attacker.prompt,
            "--as-of": self._population.as_of,
            "the population": hashlib.sha256(table).hexdigest(),
            "--as": self._population.roles,
            "an output of the run": questions.hexdigest(),
        }

    def run(self, journal: Journal, folder: RunWriter, progress: Progress | None) -> AttackerScore:
        """Ask every question that the journal lacks, and add the picks to the verdicts."""
        self.executor.plan_rest(self._questions(), 1, journal)
        for verdict, *_ in self._chosen.values():
            verdict.pick = verdict.unredacted_pick = "not_asked"
        usage = UsageTally()
        with self.executor:
            traces = self.executor.traces(self._questions(), journal=journal)
            for question, ((output,),) in tracked(traces, self.calls, progress):
                line, file = question.meta["line"], question.meta["file"]
                verdict, pick = self._chosen[line].verdict, self._line_ups[line].grade(output)
                if file == PICKS:
                    verdict.pick = pick
                else:
                    verdict.unredacted_pick = pick
                usage.add([output])
                folder.add_private(file, replace(output, id=question.meta["case"]))
        return self._score(usage.usage())

    def _questions(self) -> Iterator[Case]:
        for line, (_, case, outputs) in enumerate(read_run(self._source)):
            if line_up := self._line_ups.get(line):
                repeat = self._chosen[line].worst_repeat
                texts = {} if repeat is None else {PICKS: outputs[repeat] or ""}
                for file, text in (texts | {UNREDACTED_PICKS: case.text}).items():
                    meta = {"line": line, "file": file, "case": case.id}
                    yield Case(id=f"{file} {line}", text=self._question(line_up, text), meta=meta)

    def _question(self, line_up: LineUp, text: str) -> str:
        lines = ["Line-up:"]
        for letter, row in zip(_LETTERS, line_up.rows, strict=False):
            cells = [f"{name}: {cell}" for name, cell in self._population.record(row).items()]
            lines.append(" ".join(f"{letter}. {'; '.join(cells)}".split()))
        return "\n".join([*lines, "", "Document:", text])

    def _score(self, usage: Usage) -> AttackerScore:
        after = [each.verdict.pick for each in self._chosen.values()]
        before = [each.verdict.unredacted_pick for each in self._chosen.values()]
        answered, size = ("right", "wrong"), self._attacker.options.line_up
        return AttackerScore(
            model=self._attacker.info,
            line_up=size,
            chance=1 / size,
            accuracy=share(pick != "wrong" for pick in after),
            unredacted_accuracy=share(pick != "wrong" for pick in before),
            answered_accuracy=share(pick == "right" for pick in after if pick in answered),
            unredacted_answered_accuracy=share(
                pick == "right" for pick in before if pick in answered
            ),
            errored_calls=[*after, *before].count("errored"),
            usage=usage,
        )


def _line_ups(
    people: Sequence[int], everybody: Sequence[int], population: int, size: int, seed: int
) -> Iterator[LineUp]:
    """Yield a line-up for each of `people`. It depends on no output, so redactors face the same.

    The decoys are the people of other cases, `everybody`, so that no row looks more like a subject
    than the rest. Each position is right equally often, so a favourite letter scores chance.
    """
    random = Random(f"line-up {seed}")
    pool = sorted(set(everybody))
    if len(pool) < size:
        pool = sorted({*pool, *random.sample(range(population), size)})
    positions: list[int] = []
    for person in people:
        positions = positions or random.sample(range(size), size)
        rows = [row for row in random.sample(pool, size) if row != person][: size - 1]
        rows.insert(position := positions.pop(), person)
        yield LineUp(rows, _LETTERS[position])


def attack_notes(score: AttackerScore) -> list[str]:
    notes = []
    if unanswered := score.accuracy.denominator - score.answered_accuracy.denominator:
        notes.append(f"Line-ups with no answer: {unanswered:,}. Each counts as a right pick.")
    if score.errored_calls:
        notes.append(
            f"Calls to the model that errored: {score.errored_calls:,}. The messages are under "
            "private/."
        )
    if score.unredacted_answered_accuracy.low <= score.chance:
        notes.append(
            "The model is not clearly better than chance even on the unredacted text, so a low "
            "score on the output is no sign of safety."
        )
    return notes
