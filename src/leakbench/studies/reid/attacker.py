"""A language model picks each case's person from a line-up."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from random import Random
from string import ascii_uppercase
from typing import NamedTuple

import msgspec

from leakbench.errors import CallError
from leakbench.llm.model import Model, token_usage
from leakbench.llm.prompts import read_prompt
from leakbench.model import Output, Usage
from leakbench.studies.reid.population import Population
from leakbench.studies.reid.records import AttackerScore, Pick, ReidVerdict
from leakbench.studies.reid.risk import share
from leakbench.targets.target import Call, Target

LINE_UP = 5
LETTERS = ascii_uppercase

_MAX_TOKENS = 2000  # a letter needs ten, but a model that reasons first spends from the same limit


class LineUp(NamedTuple):
    rows: list[int]
    answer: str

    def mark(self, pick: Output) -> Pick:
        if pick.error is not None:
            return "errored"
        return "right" if pick.text == self.answer else "wrong"


class _Answer(msgspec.Struct):
    person: str


def line_ups(
    people: Sequence[int], everybody: Sequence[int], population: int, size: int, seed: int
) -> Iterator[LineUp]:
    """A line-up for each of `people`. It depends on no output, so all redactors face the same.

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
        yield LineUp(rows, LETTERS[position])


class Attacker(Target):
    """It is sent a `question`, and its output's text is the letter that it picks."""

    def __init__(self, model: Model, population: Population, size: int) -> None:
        self._model, self._population, self._size = model, population, size
        self.info, self.host = model.info, model.host
        if reason := model.synthetic_only:
            self.synthetic_only = f"{reason} The population must be marked synthetic too."
        self._prompt = read_prompt("reid")
        self._letters = list(LETTERS[:size])
        self._schema = {
            "type": "object",
            "properties": {"person": {"type": "string", "enum": self._letters}},
            "required": ["person"],
            "additionalProperties": False,
        }

    def load(self, cleanup: ExitStack) -> Call:
        cleanup.enter_context(self._model)
        return self._pick

    def _pick(self, id: str, text: str, known: Mapping[str, str]) -> Output:
        reply = self._model.ask(self._prompt, text, max_tokens=_MAX_TOKENS, schema=self._schema)
        try:
            letter = msgspec.json.decode(reply.text, type=_Answer).person.strip().upper()
        except msgspec.DecodeError:
            letter = ""
        if letter not in self._letters:
            error = CallError(f"The reply names nobody in the line-up. It said: {reply.text}")
            error.usage = token_usage(reply)
            raise error
        return Output(text=letter, usage={**token_usage(reply)})

    def score(self, verdicts: Sequence[ReidVerdict], usage: Usage) -> AttackerScore:
        after = [each.pick for each in verdicts if each.pick]
        before = [each.unredacted_pick for each in verdicts if each.unredacted_pick]
        answered = "right", "wrong"
        return AttackerScore(
            model=self._model.info,
            line_up=self._size,
            chance=1 / self._size,
            accuracy=share(pick != "wrong" for pick in after),
            unredacted_accuracy=share(pick != "wrong" for pick in before),
            answered_accuracy=share(pick == "right" for pick in after if pick in answered),
            unredacted_answered_accuracy=share(
                pick == "right" for pick in before if pick in answered
            ),
            errored_calls=[*after, *before].count("errored"),
            usage=usage,
        )

    def question(self, line_up: LineUp, text: str) -> str:
        lines = ["Line-up:"]
        for letter, row in zip(self._letters, line_up.rows, strict=True):
            cells = [f"{name}: {cell}" for name, cell in self._population.record(row).items()]
            lines.append(" ".join(f"{letter}. {'; '.join(cells)}".split()))
        return "\n".join([*lines, "", "Document:", text])


def explain(score: AttackerScore) -> list[str]:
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
