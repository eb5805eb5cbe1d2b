"""Small invented files in the layouts that people bring, and the right result for each."""

import json
from pathlib import Path

import pytest

import leakbench
from tests.suites.labelled.test_table import values

SAMPLES = Path(__file__).parent / "samples"
EXPECTED = json.loads((SAMPLES / "expected.json").read_text())
NESTED = {"conll_nested.conll": [["Ottilie Brandvold", "Marlbeck Rowers", "Marlbeck"]]}
REFUSED = {
    "labelstudio_html.json": "`hypertextlabels`.*<Text>",
    "own_column.csv": "`national_id`.*--field labels=name --field labels=national_id",
    "webanno.tsv": "WebAnno TSV.*CoNLL",
}


@pytest.mark.parametrize(
    "name", [pytest.param(e, marks=[pytest.mark.heavy] * e.endswith(".spacy")) for e in EXPECTED]
)
def test_each_sample_gives_its_labels_or_names_the_way_out(name):
    expected, path = EXPECTED[name], SAMPLES / name
    if needed := {".parquet": "pyarrow", ".spacy": "spacy"}.get(path.suffix):
        pytest.importorskip(needed)
    if name in REFUSED:
        assert expected["may_refuse"]
        with pytest.raises(leakbench.LeakbenchError, match=REFUSED[name]):
            values(path)
    elif "values" in expected:
        assert values(path) == NESTED.get(name, expected["values"])
    else:
        counts = leakbench.score(SAMPLES / expected["outputs_for"], path).scorecard.counts
        assert counts.removed == counts.identifiers == 4
