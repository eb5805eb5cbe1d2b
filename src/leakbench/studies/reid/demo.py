"""A small suite of short notes, and the synthetic table that holds their people."""

import csv
import io
from datetime import date
from pathlib import Path
from random import Random
from string import Formatter

import msgspec

from leakbench.files import check_replaceable, write_atomically
from leakbench.model import Case, Identifier, Keep, Scope
from leakbench.runs.arguments import StrPath, check_positive
from leakbench.studies.reid.synthetic import DEMO, OTHERS, Row, invent

_NOTES = 80
_YEAR = 2024
_LABELS: dict[str, tuple[str, Scope]] = {
    "name": ("NAME", "deterministic"),
    "born": ("DOB", "deterministic"),
    "date": ("DATE", "deterministic"),
    "age": ("AGE", "quasi"),
    "decade": ("AGE", "quasi"),
    "sex": ("SEX", "quasi"),
    "town": ("LOCATION", "quasi"),
    "job": ("OCCUPATION", "quasi"),
    "fact": ("QUASI", "quasi"),
}
_DATE_FORMATS = ("%m/%d/%Y", "%Y-%m-%d", "%B %d, %Y", "%d %b %Y")


def write_demo(folder: StrPath, notes: int | None, seed: int, force: bool) -> tuple[Path, Path]:
    """Write a suite and the table that holds its people, and return their paths."""
    check_positive(rows=notes)
    suite, table = Path(folder, "suite.jsonl"), Path(folder, "population.csv")
    for path in suite, table:
        check_replaceable(path, force)
    cases, people = make_demo(notes or _NOTES, seed)
    write_atomically(suite, msgspec.json.Encoder().encode_lines(cases))
    write_atomically(table, _as_csv(people))
    return suite, table


def make_demo(notes: int, seed: int) -> tuple[list[Case], list[Row]]:
    random = Random(f"demo {seed}")
    people = [invent(random, _YEAR) | {"synthetic": "true"} for _ in range(max(OTHERS, notes))]
    cases = []
    for number, person in enumerate(random.sample(people, notes)):
        template = DEMO["notes"][number % len(DEMO["notes"])]
        person["case id"] = f"note-{number + 1}"
        if "{fact}" in template:
            person["fact"] = random.choice(DEMO["facts"])
        cases.append(_write_note(template, person, random))
    return cases, people


def _as_csv(rows: list[Row]) -> bytes:
    content = io.StringIO()
    writer = csv.DictWriter(content, rows[0], lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return content.getvalue().encode()


def _write_note(template: str, person: Row, random: Random) -> Case:
    written = random.choice(_DATE_FORMATS)
    values = {
        **person,
        **DEMO["words"][person["sex"]],
        **{name: date.fromisoformat(person[name]).strftime(written) for name in ("born", "date")},
        "decade": f"{person['age'][0]}0s",
        "complaint": random.choice(DEMO["complaints"]),
    }
    case = Case(id=person["case id"], text="", synthetic=True, known={"name": person["name"]})
    for plain, field, *_ in Formatter().parse(template):
        start = len(case.text) + len(plain)
        case.text += plain + (values[field] if field else "")
        if field in _LABELS:
            kind, scope = _LABELS[field]
            case.identifiers.append(
                Identifier(start=start, end=len(case.text), type=kind, scope=scope)
            )
        elif field == "complaint":
            case.keep.append(Keep(start=start, end=len(case.text)))
    return case
