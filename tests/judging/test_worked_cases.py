import json
from pathlib import Path

import msgspec
import pytest

from leakbench.judging import Judge
from leakbench.model import Case, Output

WORKED = Path(__file__).parent / "worked"


def rows(name):
    lines = (WORKED / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return {row["id"]: row for row in map(json.loads, lines)}


CASES, OUTPUTS, EXPECTED = rows("suite"), rows("outputs"), rows("expected")


@pytest.mark.parametrize("name", EXPECTED)
def test_worked_case(name):
    case = msgspec.convert(CASES[name], Case)
    output = msgspec.convert(OUTPUTS.get(name, {}), Output)
    for fast_paths in True, False:
        judgement = Judge(fast_paths=fast_paths)(case, output)
        verdict, expected = judgement.verdict, EXPECTED[name]
        assert [each.verdict for each in verdict.identifiers] == expected["verdicts"]
        assert [each.kept for each in verdict.keep] == expected["kept"]
