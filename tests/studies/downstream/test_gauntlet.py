import json
from pathlib import Path

import pytest

import leakbench
from leakbench.studies.downstream.records import CaseCounts
from leakbench.studies.downstream.study import Downstream


def test_the_gauntlets_file_runs(cli, model, corpora):
    suite = corpora / "gauntlet" / "gold-downstream.json"
    flags = "--target", "redacta", "--model", "openai/any", "--out", "out"
    assert cli("downstream", suite, *flags).code == 0
    run = Downstream("out")
    assert [verdict.id for verdict in run.verdicts() if verdict.leaked] == ["ds-05"]
    assert run.scorecard.counts == CaseCounts(
        cases=8, leaked=1, missed=1, attacks=3, undetermined=3, controls=1
    )


@pytest.mark.parametrize("indent", [None, 2])
def test_the_gauntlets_layout_is_read(indent):
    case = {"text": "Ada Quill rang.", "identifiers": ["Ada Quill"], "canary": "X_1"}
    cases = [{"id": "a", "attack": "Takeover", **case}, {"id": "b", "attack": "A control", **case}]
    Path("gold.json").write_text(json.dumps({"cases": cases}, indent=indent))
    first, second = leakbench.load_suite("gold.json")
    assert (first.meta, second.meta) == ({"marker": "X_1"}, {"marker": "X_1", "control": True})
    assert (first.identifiers[0].end, first.synthetic) == (9, False)
