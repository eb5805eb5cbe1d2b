"""Building a seeded table for a run that has none: each case's person among invented others."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from random import Random

from leakbench.model import Case
from leakbench.spelling.words import squash
from leakbench.studies.reid.population import Columns
from leakbench.studies.reid.traits import Traits, full_year
from leakbench.synth.people import make_person
from leakbench.taxonomy import bundled_table, canonical_type, type_key

DEMO = bundled_table("demo", __package__)
OTHERS = 5000
HOW_MADE = (
    "The table is synthetic, so the figures are illustrative: they compare redactors, and are not "
    "anybody's real risk. Each case's person was built from what its unredacted text says, with "
    f"the gaps filled at random, and placed among {OTHERS:,} seeded others. For real figures, give "
    "your own table with --population."
)

Row = dict[str, str]

_LABELLED = {"NAME": "name", "LOCATION": "town", "POSTCODE": "postcode", "QUASI": "fact"}
_JOB_TYPES = ("OCCUPATION", "PROFESSION", "JOB")
_NOT_THE_PERSONS = ("AGE", "DATE", "DOB", "ORG", "SEX", "GENDER")
_OTHERS_NAME = re.compile(r"\b(?:dr|doctor|prof|nurse|agent|by)\W{1,2}$", re.IGNORECASE)
_SHARE_WITH_A_FACT = 0.05


def invent(random: Random, year: int, towns: Sequence[str] = DEMO["towns"]) -> Row:
    """Return the row of an invented person who was seen in `year`."""
    day = date(year, 1, 1) + timedelta(random.randrange(365))
    age = random.randint(21, 86)
    person = make_person(random, age=age, day=day)
    return {
        "case id": "",
        "name": f"{person.first} {person.last}",
        "age": str(age),
        "sex": person.sex,
        "born": person.born.isoformat(),
        "town": random.choice(towns),
        "date": day.isoformat(),
        "job": random.choice(DEMO["jobs"]),
        "fact": random.choice(DEMO["facts"]) if random.random() < _SHARE_WITH_A_FACT else "",
    }


def as_columns(rows: Sequence[Row]) -> Columns:
    return {name: [row[name] for row in rows] for name in rows[0]}


def build_table(cases: Iterable[Case], seed: int, as_of: int) -> list[Row]:
    """Return the table's rows. Cases that say the same of somebody share one."""
    people: dict[object, tuple[Row, list[str]]] = {}
    for case in cases:
        labelled = _labelled(case)
        stated = labelled | _traits(case, as_of)
        key = (*sorted(labelled.items()), stated.get("born")) if labelled else case.id
        people.setdefault(key, (stated, []))[1].append(case.id)
    random = Random(f"population {seed}")
    # The others live in the cases' towns too, or a town alone would single its case out.
    towns = sorted({*DEMO["towns"], *(row["town"] for row, _ in people.values() if "town" in row)})

    def filled(stated: Row) -> Row:
        row = invent(random, as_of - random.randint(1, 3), towns)
        row |= {"postcode": str(random.randint(43001, 45899)), "identifiers": ""}
        if "age" in stated or "born" in stated:
            row["age"] = row["born"] = ""  # an invented one would contradict the other
        return row | stated

    rows = [filled(stated | {"case id": ";".join(ids)}) for stated, ids in people.values()]
    rows += [filled({}) for _ in range(OTHERS)]
    random.shuffle(rows)
    return rows


def _labelled(case: Case) -> Row:
    """Return the first labelled value of each kind, which is most often the person's own."""
    values = defaultdict(list)
    for label in sorted(case.identifiers, key=lambda label: label.start):
        kind = canonical_type(label.type)
        value = " ".join(case.text[label.start : label.end].split())
        before = case.text[max(label.start - 10, 0) : label.start]
        if kind in _NOT_THE_PERSONS or (kind == "NAME" and _OTHERS_NAME.search(before)):
            continue
        is_job = type_key(label.type) in _JOB_TYPES
        values["job" if is_job else _LABELLED.get(kind, "identifiers")].append(value)
    row = {column: own[0] for column, own in values.items()}
    if "name" in row:
        row["name"] = max((n for n in values["name"] if squash(row["name"]) in squash(n)), key=len)
    if "identifiers" in row:
        row["identifiers"] = "; ".join(dict.fromkeys(values["identifiers"]))
    return row


def _traits(case: Case, as_of: int) -> Row:
    traits = Traits(case.text)
    row = {"sex": traits.sexes[0]} if traits.sexes else {}
    if traits.ages or traits.bands:
        row["age"] = str(traits.ages[0] if traits.ages else traits.bands[0][0] + 2)
    for label in sorted(case.identifiers, key=lambda label: -label.start):
        column = {"DOB": "born", "DATE": "date"}.get(canonical_type(label.type))
        for seen in Traits(case.text[label.start : label.end]).dates[:1] if column else ():
            _, month, day = reading = seen.readings[-1]
            row[str(column)] = f"{full_year(reading, seen.years, as_of)}-{month:02}-{day:02}"
    return row
