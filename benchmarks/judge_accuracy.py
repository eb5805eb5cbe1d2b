"""How often the judge is right, where the truth is known.

python -m benchmarks.judge_accuracy CORPORA
"""

import hashlib
import random
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable
from itertools import chain, repeat
from pathlib import Path

from faker import Faker

from benchmarks.planting import fake_value, planted_notes
from leakbench.config import Config
from leakbench.judging import Judge
from leakbench.judging.residue import telling_words
from leakbench.model import Case, Output
from leakbench.targets import open_target

STYLES = ("tags", "stars", "deletion", "hashes", "surrogates", "reflowed", "shuffled")
# These avoid only their own value's words, so one can share "Smith" with another identifier.
CARELESS = "careless surrogates"
SALT = "not in any dictionary"
Confusion = Counter[tuple[str, str]]  # (truth, verdict)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def _fill(
    style: str, type_name: str, avoided: set[str], gone: str, counter: int, faker: Faker
) -> str:
    """What a redactor of this style leaves in place of `gone`."""
    if style == "stars":
        return re.sub(r"\w", "*", gone)
    if style == "deletion":
        return ""
    if style == "hashes":
        return hashlib.sha256(f"{SALT}{gone}".encode()).hexdigest()[:16]
    if style in ("surrogates", CARELESS):
        # A long note may have used up a type, such as the ages; a name stands in then.
        for kind in chain([type_name] * 50, repeat("NAME")):
            if not _words(surrogate := fake_value(faker, kind)) & avoided:
                return surrogate
    return f"[{type_name}_{counter}]"


def redact(case: Case, style: str, chance: random.Random, faker: Faker) -> tuple[str, list[str]]:
    """An output that removes some identifiers and leaves others, whole or in part; the truth."""
    output, done, truths = "", 0, []
    note_words = _words(case.text)
    for counter, label in enumerate(case.identifiers, 1):
        value = case.text[label.start : label.end]
        truth = chance.choice(("removed", "removed", "leaked", "partial"))
        # A cut leaves something telling on both sides: "com" or "Street" alone is no residue.
        words = telling_words(value, 0, len(value), label.type)
        start, end = 0, len(value)
        if truth == "partial" and len(words) > 1:
            cut = chance.randrange(1, len(words))
            start, end = chance.choice(((0, words[cut - 1][1]), (words[cut][0], len(value))))
        elif truth == "partial" and style in ("tags", "stars", "reflowed", "shuffled"):
            cut = chance.randrange(words[0][0] + 1, words[0][1])
            start, end = chance.choice(((0, cut), (cut, len(value))))
        elif truth == "partial":
            truth = "leaked"
        if truth != "leaked":
            avoided = _words(value) if style == CARELESS else note_words
            fill = _fill(style, label.type, avoided, value[start:end], counter, faker)
            value = value[:start] + fill + value[end:]
        output += case.text[done : label.start] + value
        done = label.end
        truths.append(truth)
    output += case.text[done:]
    if style == "reflowed":
        output = textwrap.fill(output, 60, break_long_words=False, break_on_hyphens=False)
    if style == "shuffled":
        paragraphs = output.split("\n\n")
        output = "\n\n".join(chance.sample(paragraphs, len(paragraphs)))
    return output, truths


def _verdicts(case: Case, output: Output) -> list[str]:
    return [each.verdict for each in Judge()(case, output).verdict.identifiers]


def against_oracle(cases: Iterable[Case], style: str, seed: int) -> Confusion:
    chance, faker = random.Random(seed), Faker("en_US")
    faker.seed_instance(seed + 1)
    confusion: Confusion = Counter()
    for case in cases:
        output, truths = redact(case, style, chance, faker)
        confusion.update(zip(truths, _verdicts(case, Output(text=output)), strict=True))
    return confusion


def against_presidio_spans(cases: Iterable[Case]) -> Confusion:
    """Verdicts from Presidio's text, with those from its spans as the truth."""
    confusion: Confusion = Counter()
    with open_target("presidio", config=Config(), timeout=60) as presidio:
        for case in cases:
            output = presidio(case.id, case.text, {})
            from_spans = _verdicts(case, Output(spans=output.spans))
            confusion.update(
                zip(from_spans, _verdicts(case, Output(text=output.text)), strict=True)
            )
    return confusion


def share_right(confusion: Confusion) -> float:
    return sum(n for (truth, said), n in confusion.items() if truth == said) / confusion.total()


def survivors_called_removed(confusion: Confusion) -> tuple[int, int]:
    """How many, and out of how many survivors."""
    missed = confusion["leaked", "removed"] + confusion["partial", "removed"]
    return missed, sum(n for (truth, _), n in confusion.items() if truth != "removed")


def _print_row(name: str, confusion: Confusion) -> None:
    missed, survivors = survivors_called_removed(confusion)
    right = f"{share_right(confusion):.2%}"
    print(f"| {name} | {confusion.total():,} | {right} | {missed} of {survivors:,} |", flush=True)


def main(corpora: Path, notes: int = 1000, seed: int = 2026) -> None:
    cases = list(planted_notes(corpora, notes, seed))
    print("| Output | Verdicts | Right | Survivors called removed |\n| --- | ---: | ---: | ---: |")
    for style in (*STYLES, CARELESS):
        _print_row(style, against_oracle(cases, style, seed))
    _print_row("Presidio's text, against its spans", against_presidio_spans(cases))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
