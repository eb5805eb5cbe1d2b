"""`score` skims a suite, reads plain lines as bytes and copies them. None of that may show."""

import json

import pytest

import leakbench
from leakbench.errors import LeakbenchError

TEXT = "Zephyrine Oxenbould takes 5 mg."
NAME = {"start": 0, "end": 19, "type": "NAME"}
CASES = [{"id": f"c{number}", "text": TEXT, "identifiers": [NAME]} for number in range(4)]
OUTPUTS = [{"id": case["id"], "spans": [NAME]} for case in CASES]


def saved(path, records, end="\n", mend=lambda lines: lines):
    path.write_bytes(end.join(mend([json.dumps(record) for record in records])).encode())
    return path


def score(folder, cases=CASES, outputs=OUTPUTS, **how):
    files = saved(folder / "suite", cases, **how), saved(folder / "outputs", outputs, **how)
    return leakbench.score(*files, out=folder / "run")


@pytest.mark.parametrize(
    "how",
    [
        {"end": "\r\n"},
        {"end": "\r"},
        {"end": "\n\n"},
        {"mend": lambda lines: [*lines[:2], "\ufeff" + lines[2], lines[3] + "\xa0"]},
        {"mend": lambda lines: [lines[0], lines[1] + "\r" + lines[2], lines[3]]},
        {"mend": lambda lines: [*lines[:3], lines[3].replace("19", '"19"')]},
    ],
)
def test_each_case_is_read_once_and_stored_whole_however_its_line_is_written(tmp_path, how):
    run = score(tmp_path, **how)
    assert run.scorecard.counts.removed == len(CASES)
    assert list(run.stored_cases()) == list(leakbench.load_suite(CASES))


def test_a_label_given_by_value_is_stored_with_its_offsets(tmp_path):
    case = {"id": "v", "text": TEXT, "identifiers": [{"value": "Oxenbould", "type": "NAME"}]}
    *_, stored = score(tmp_path, [*CASES, case]).stored_cases()
    assert (stored.identifiers[0].start, stored.identifiers[0].end) == (10, 19)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"identifiers": [NAME | {"end": 99}]}, "outside the text"),
        ({"identifiers": [NAME | {"scope": "all"}]}, "not allowed"),
        ({"meta": json.loads('{"a":' * 201 + "1" + "}" * 201)}, "nesting"),
        ({"id": "c0"}, "repeats that of line 1"),
        ({"twin": "c9"}, "not the id of another case"),
    ],
)
def test_a_fault_in_the_last_case_names_its_line_and_leaves_no_run(tmp_path, fault, cause):
    with pytest.raises(LeakbenchError, match=f"suite, line 4: .*{cause}"):
        score(tmp_path, [*CASES[:3], CASES[3] | fault])
    assert not (tmp_path / "run").exists()


def test_a_bad_span_is_named_by_its_own_line_in_any_order(tmp_path):
    outputs = [*OUTPUTS[1:3], {"id": "c0", "spans": [NAME, NAME | {"end": 99}]}, OUTPUTS[3]]
    with pytest.raises(LeakbenchError, match=r"outputs, line 5: spans\[1\]"):
        score(tmp_path, outputs=outputs, end="\n\n")


def test_a_type_that_only_the_last_case_has_makes_a_mask_in_the_first(tmp_path):
    cases = [*CASES[:3], CASES[3] | {"identifiers": [NAME | {"type": "Zephyrine"}]}]
    outputs = [{"id": "c0", "text": "[Zephyrine] takes 5 mg."}, *OUTPUTS[1:]]
    assert score(tmp_path, cases, outputs).scorecard.counts.removed == len(CASES)
