import re
import traceback

import pytest

from leakbench import LeakbenchError
from leakbench.testing import assert_no_leaks
from tests.marked import marked

CASES = [
    marked("⟦Ada Quill⟧ takes ⟦keep:5 mg⟧.", "a"),
    marked("Ring ⟦PHONE:020 7946 0123⟧.", "b"),
]


def halfway(text):
    return text.replace("Ada", "[NAME]")


def greedy(text):
    return re.sub(r"Ada Quill|\d+", "*", text)


def failure(*arguments, **options):
    with pytest.raises(AssertionError) as caught:
        assert_no_leaks(*arguments, **options)
    return str(caught.value).splitlines()


def test_it_names_each_leak_and_what_remains():
    head, *lines = failure(halfway, CASES, show_values=True)
    assert head.endswith("halfway failed 2 of 2 cases:")
    assert lines == [
        '  a: NAME "Ada Quill" at 0-9 leaked in part: "Quill" remains',
        '  b: PHONE "020 7946 0123" at 5-18 leaked',
    ]


def test_private_text_is_in_no_failure_and_no_file(tmp_path):
    assert "Quill" not in "".join(failure(halfway, CASES))
    assert "Quill" not in "".join(failure(lambda text: {}[text], CASES))
    assert list(tmp_path.iterdir()) == []


def test_pytest_is_shown_no_frame_that_holds_the_text():
    with pytest.raises(LeakbenchError) as caught:
        assert_no_leaks(halfway, CASES * 2)
    _, *frames = (frame for frame, _ in traceback.walk_tb(caught.tb))
    assert all(frame.f_globals.get("__tracebackhide__") for frame in frames)
    assert "Quill" not in str(caught.getrepr(funcargs=True))


def test_a_crash_is_a_failure():
    assert "ZeroDivisionError" in failure(lambda text: 1 / 0, CASES, show_values=True)[1]


def test_keep_labels_and_types_are_opt_in():
    assert_no_leaks(greedy, CASES)
    assert failure(greedy, CASES, check_keep=True)[1].endswith("16-20 was damaged")
    assert_no_leaks(lambda text: text.replace("Ada Quill", "[NAME]"), CASES, types="person")


def test_over_redaction_has_a_ceiling():
    assert_no_leaks(greedy, CASES, max_over_redaction=1)
    assert "over-redaction is 100.00%" in failure(greedy, CASES, max_over_redaction=0.5)[0]


@pytest.mark.parametrize("output", ["", " \n", "unavailable"])
def test_a_redactor_that_discards_all_text_fails(output):
    assert "misconfigured" in failure(lambda text: output, CASES)[0]


def test_keep_labels_cannot_be_checked_where_there_are_none():
    with pytest.raises(LeakbenchError, match="no harmless phrase"):
        assert_no_leaks(greedy, CASES[1:], check_keep=True)


def test_a_long_list_is_cut_and_escape_codes_stay_text():
    cases = [marked("⟦Ada\x1b[2J Quill⟧", str(n), synthetic=True) for n in range(23)]
    lines = failure(str.strip, cases)
    assert lines[-1] == "  and 3 more" and r"Ada\x1b[2J Quill" in lines[1]


@pytest.mark.parametrize(("suite", "types"), [([marked("Nothing here.")], ()), (CASES, ["SSN"])])
def test_an_assertion_that_cannot_fail_is_refused(suite, types):
    with pytest.raises(LeakbenchError, match="no identifier"):
        assert_no_leaks(str.strip, suite, types=types)
