import json
from pathlib import Path
from types import SimpleNamespace

import pytest

import leakbench
from tests.marked import marked, scorecard

PEOPLE = """\
case id,name,age,sex,town,job
a,Ada Quill,72,F,Akron,welder
b,Ben Roe,40,M,Dayton,baker
,Cora Stone,72,F,Akron,baker
,Dana Lund,72,F,Dayton,welder
,Eve Park,75,F,Akron,baker
,Finn Hart,40,M,Dayton,welder
,Gus Webb,72,M,Akron,baker
,Hal Moss,19,M,Toledo,baker
"""
NOTES = {
    "a": "⟦Ada Quill⟧ is a 72-year-old woman from Akron, a welder.",
    "b": "⟦Ben Roe⟧, 40, is a baker in Dayton. He has gout.",
}


@pytest.fixture
def scored():
    """Write the run `run` from outputs by case id, and the table `people.csv`."""

    def write(outputs, notes=NOTES, people=PEOPLE, synthetic=False):
        Path("people.csv").write_text(people, encoding="utf-8")
        cases = [marked(text, id, synthetic=synthetic) for id, text in notes.items()]
        rows = [
            {"id": id, **(each if isinstance(each, dict) else {"text": each})}
            for id, each in outputs.items()
        ]
        leakbench.score(cases, rows, out="run", force=True)

    return write


@pytest.fixture
def reid(cli):
    """Link `run` to `people.csv`. The result also has `card`, and `cases` by id."""

    def call(*flags, run="run", table="people.csv"):
        population = ["--population", table] if table else []
        result = cli("reid", run, *population, "--out", "out", "--force", *flags)
        if result.code == 2 or "--dry-run" in flags:
            return result
        lines = map(json.loads, Path("out/verdicts.jsonl").read_text().splitlines())
        cases = {line["id"]: line for line in lines}
        return SimpleNamespace(**vars(result), card=scorecard("out"), cases=cases)

    return call
