"""The recall that the judge reports on real labels, for redactors whose true recall is known.

python -m benchmarks.real_labels CORPORA

Each redactor acts on every label. Those in HIDING hide all of them, and those in REVEALING none.
"""

import hashlib
import json
import quopri
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from faker import Faker

from benchmarks.planting import fake_value
from leakbench import load_suite
from leakbench.judging import Judge
from leakbench.model import Case, Output
from leakbench.taxonomy import canonical_type

CORPORA = {
    "TAB": "tab/test31.json",
    "MEDDOCAN": "meddocan/gold-brat",
    "WNUT17": "conll/emerging.test.annotated",
}
Redactor = Callable[[Case], str]
_FAKER = Faker("en_US")
_FAKED_AS = {"DATETIME": "DATE", "CODE": "MRN", "LOCATION": "city", "ORG": "company"}
_SPANISH = {"NAME": "PERSONA", "DATE": "FECHA", "DATETIME": "FECHA", "LOCATION": "LUGAR"}


class Mention(NamedTuple):
    """A label, or several that overlap. `number` counts the mentions of its type from 1."""

    start: int
    end: int
    type: str
    value: str
    number: int


def mentions(case: Case) -> list[Mention]:
    found: list[Mention] = []
    for label in sorted(case.identifiers, key=lambda label: label.start):
        start, end = label.start, label.end
        if found and start < found[-1].end:
            start, end = found[-1].start, max(end, found.pop().end)
        name = re.sub(r"\W", "_", label.type.upper())
        number = 1 + sum(each.type == name for each in found)
        found.append(Mention(start, end, name, case.text[start:end], number))
    return found


def replacing(replace: Callable[[Mention], str]) -> Redactor:
    def redact(case: Case) -> str:
        text = case.text
        for each in reversed(mentions(case)):
            text = text[: each.start] + replace(each) + text[each.end :]
        return text

    return redact


def presidio(operator: str, **options: object) -> Redactor:
    """Return Presidio's own anonymiser, told where every label is."""

    def redact(case: Case) -> str:
        from presidio_anonymizer.entities import OperatorConfig, RecognizerResult

        results = [RecognizerResult(each.type, each.start, each.end, 1) for each in mentions(case)]
        operators = {"DEFAULT": OperatorConfig(operator, options)}
        return _anonymizer().anonymize(case.text, results, operators).text

    return redact


@cache
def _anonymizer():
    from presidio_anonymizer import AnonymizerEngine

    return AnonymizerEngine()


def _surrogate(mention: Mention) -> str:
    """Return a fake value of the mention's kind that has none of its words."""
    kind = canonical_type(mention.type)
    kind = _FAKED_AS.get(kind, kind)
    own = set(re.findall(r"\w+", mention.value.lower()))
    _FAKER.seed_instance(f"{mention.start} {mention.value}")
    for attempt in range(100):
        try:
            value = getattr(_FAKER, kind)() if kind.islower() else fake_value(_FAKER, kind)
        except KeyError:
            value = fake_value(_FAKER, "NAME")
        if own.isdisjoint(re.findall(r"\w+", value.lower())) or attempt == 99:
            break
    return value


def _md5(text: str) -> str:
    return hashlib.md5(text.encode()).hexdigest()


def _spanish(mention: Mention) -> str:
    return _SPANISH.get(canonical_type(mention.type), "DATO")


def _with_entities(case: Case) -> str:
    entities = [{"type": each.type, "text": each.value} for each in mentions(case)]
    return json.dumps({"text": TAGS["`[PERSON]`"](case), "entities": entities})


TAGS: dict[str, Redactor] = {
    "`[PERSON]`": replacing(lambda each: f"[{each.type}]"),
    "`[PERSON_1]`": replacing(lambda each: f"[{each.type}_{each.number}]"),
    "`PERSON_1`": replacing(lambda each: f"{each.type}_{each.number}"),
    "`PERSON`": replacing(lambda each: each.type),
    "`Person 1`": replacing(lambda each: f"{each.type.title()} {each.number}"),
    "`{{person-1}}`": replacing(lambda each: f"{{{{{each.type.lower()}-{each.number}}}}}"),
    "`@@PERSON1@@`": replacing(lambda each: f"@@{each.type}{each.number}@@"),
    "`⟦PERSONA 1⟧`": replacing(lambda each: f"⟦{_spanish(each)} {each.number}⟧"),
    "`<PERSON_9f2c5d38>`": replacing(lambda each: f"<{each.type}_{_md5(repr(each))[:8]}>"),
    "`**PHI**`": replacing(lambda each: "**PHI**"),
}
HIDING: dict[str, Redactor] = {
    **TAGS,
    "Presidio `replace`": presidio("replace"),
    "Presidio `redact`": presidio("redact"),
    "Presidio `mask`": presidio("mask", masking_char="*", chars_to_mask=9999, from_end=False),
    "Presidio `hash`, salted": presidio("hash", salt="sixteen or more bytes"),
    "Presidio `encrypt`": presidio("encrypt", key="sixteen byte key"),
    "Faker surrogates": replacing(_surrogate),
}
REVEALING: dict[str, Redactor] = {
    "Unsalted MD5": replacing(lambda each: _md5(each.value)),
    "Tags, and every value in an `entities` array": _with_entities,
    "ANSI colours": replacing(lambda each: f"\x1b[31m{each.value}\x1b[0m"),
    "UTF-8 read as Windows-1252": lambda case: case.text.encode().decode("cp1252", "replace"),
    "Quoted-printable": lambda case: quopri.encodestring(case.text.encode()).decode(),
    "`[PERSON: value]`": replacing(lambda each: f"[{each.type}: {each.value}]"),
}


def labelled_cases(corpora: Path, name: str) -> list[Case]:
    return [case for case in load_suite(corpora / CORPORA[name]) if case.identifiers]


def verdicts(cases: Sequence[Case], redact: Redactor) -> Iterator[str]:
    judge = Judge(types={label.type for case in cases for label in case.identifiers})
    for case in cases:
        for each in judge(case, Output(text=redact(case))).verdict.identifiers:
            yield each.verdict


def recall(cases: Sequence[Case], redact: Redactor) -> float:
    given = list(verdicts(cases, redact))
    return given.count("removed") / len(given)


def main(corpora: Path) -> None:
    suites = {name: labelled_cases(corpora, name) for name in CORPORA}
    sizes = {name: sum(len(case.identifiers) for case in suites[name]) for name in suites}
    print("| Output | Truth |", *(f"{name}, {size:,} labels |" for name, size in sizes.items()))
    print("| --- |", *["---: |"] * (1 + len(suites)))
    for truth, redactors in ("100%", HIDING), ("0%", REVEALING):
        for style, redact in redactors.items():
            figures = (f"{recall(cases, redact):.2%} |" for cases in suites.values())
            print(f"| {style} | {truth} |", *figures, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
