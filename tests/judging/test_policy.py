import hashlib
from pathlib import Path

import pytest

from leakbench.errors import LeakbenchError
from leakbench.judging import Judge, load_policy
from leakbench.model import Output, Policy
from leakbench.runs.baseline import Header
from leakbench.runs.gate import check_comparable
from tests.judging.test_kinds import letters
from tests.marked import marked

ADDRESS = "ADDRESS:9 Elm Road, Dayton, OH 45402"


@pytest.mark.parametrize(
    ("policy", "label", "left", "expected"),
    [
        ("strict", "DATE:23/07/1958", "1958", "partial"),
        ("safe-harbor", "DATE:23/07/1958", "1958", "removed"),
        ("safe-harbor", "DATE:23/07/1958", "04/11/1958", "removed"),
        ("safe-harbor", "DATE:23/07/58", "**/**/58", "removed"),
        ("safe-harbor", "DATE:23/07/1958", "07/1958", "partial"),
        ("safe-harbor", "DATE:23/07/1958", "23/07/1958", "leaked"),
        ("safe-harbor", "DOB:23/07/1936", "1936", "partial"),
        ("safe-harbor", "DOB:23/07/1937", "1937", "removed"),
        ("safe-harbor", "MRN:44-1958", "1958", "partial"),
        ("safe-harbor", ADDRESS, "[ADDRESS], OH 454**", "removed"),
        ("safe-harbor", ADDRESS, "[ADDRESS], OH 4540*", "partial"),
        ("safe-harbor", ADDRESS, "Dayton, OH", "partial"),
        ("safe-harbor", "ZIP:03601", "036**", "partial"),
        ("safe-harbor", "ZIP:45402-1234", "45400", "removed"),
        ("safe-harbor", "LOCATION:North Dakota", "North Dakota", "removed"),
        ("safe-harbor", "CITY:New York", "New York", "leaked"),
        ("safe-harbor", "NAME:Virginia Hale", "Virginia [NAME]", "partial"),
        ("safe-harbor", "ADDRESS:45402 Ohio Street", "[NUMBER] Ohio [X]", "partial"),
        ("safe-harbor", "LOCATION:Port Washington", "[X] Washington", "partial"),
        ("safe-harbor", "DOB:05/03/24", "1924", "partial"),
        ("safe-harbor", "DOB:05/03/24", "2024", "removed"),
        ("safe-harbor", "DOB:19580723", "1958", "removed"),
        ("safe-harbor", "DOB:19580723", "195807", "partial"),
        ("safe-harbor", "DOB:20121958", "2012", "partial"),
        ("safe-harbor", "AGE:45", "45", "removed"),
        ("safe-harbor", "AGE:四十五岁", "四十五岁", "removed"),
        ("safe-harbor", "AGE:九十一岁3个月", "九十一岁3个月", "leaked"),
        ("safe-harbor", "AGE:一百一十岁", "一百一十岁", "leaked"),
        ("safe-harbor", "AGE:89-year-old", "89-year-old", "removed"),
        ("safe-harbor", "AGE:forty-five", "forty-five", "removed"),
        ("safe-harbor", "AGE:90", "90", "leaked"),
        ("safe-harbor", "AGE:ninety-two", "ninety-two", "leaked"),
        ("safe-harbor", "AGE:noventa y dos años", "noventa y dos años", "leaked"),
        ("safe-harbor", "AGE:a nonagenarian of 97", "a nonagenarian of 97", "leaked"),
        ("safe-harbor", "AGE:90", "90 or older", "removed"),
        ("safe-harbor", "AGE:90 years old", "90+ years old", "removed"),
        ("safe-harbor", "AGE:90 or older", "90 or older", "removed"),
        ("safe-harbor", "AGE:93", "90 or older (93)", "leaked"),
        ("safe-harbor", "MRN:45", "45", "leaked"),
        ("safe-harbor", "AGE:120 days", "120 days", "removed"),
        ("safe-harbor", "AGE:ninety-three", "ninety or older", "removed"),
        ("safe-harbor", "DOB:05031984", "1984", "removed"),
        ("safe-harbor", "DATE:March 14, 2019", "2019-03-21", "partial"),
        ("safe-harbor", "LOCATION:Tulsa OK", "[CITY] OK", "removed"),
        ("safe-harbor", f"{ADDRESS}, USA", "[ADDRESS], OH 454**, USA", "removed"),
        ("pseudonymised", "DATE:3/14", "3/29", "removed"),
        ("pseudonymised", "DATE:Sunday, March 14, 2021", "Sunday, March 28, 2021", "removed"),
        ("pseudonymised", "DATE:1 May 2021 at 9:30 AM", "8 May 2021 at 9:30 AM", "removed"),
        ("pseudonymised", "DATE:3 May 2020 to 9 May 2020", "7 May 2020 to 9 May 2020", "partial"),
        *(
            ("pseudonymised", f"DATE:{old}", new, "partial")
            for old, new in (
                ("03/14/1987", "03/14/19"),
                ("March 14, 1987", "March 14, 19XX"),
                ("1987-03-14", "1987-03-1* or so"),
                ("March 14, 1987", "March 14, 10:30"),
                ("14 March", "March 1987"),
            )
        ),
        ("safe-harbor", "AGE:one oh two", "one oh two", "leaked"),
        ("safe-harbor", "ADDRESS:PO Box 48213", "PO Box 482**", "partial"),
        ("safe-harbor", "DOB:05/03/24", "19240101", "partial"),
        ("safe-harbor", "DOB:05/03/24", "nineteen twenty-four", "partial"),
        ("safe-harbor", "DOB:05MAR24", "1924", "partial"),
        ("safe-harbor", "DOB:05MAR24", "2024", "removed"),
        ("safe-harbor", "DATE:05/03/19 10:15", "2019", "removed"),
        ("safe-harbor", "TIME:2015", "2015", "leaked"),
        ("safe-harbor", "AGE:90", "at least 90", "removed"),
        ("safe-harbor", "AGE:96 hrs", "96 hrs", "removed"),
        ("strict", "AGE:45", "45", "leaked"),
        ("pseudonymised", "DATE:March 14", "March 1", "removed"),
        ("pseudonymised", "DATE:March 14", "March 1*", "partial"),
        ("pseudonymised", "DATE:March 14", "March 1X", "partial"),
        ("pseudonymised", "DATE:2021-03-14 23:30 EST", "2021-03-15 04:30 UTC", "partial"),
        ("pseudonymised", "DATE:2021-03-14T23:30:00-05:00", "2021-03-15T04:30:00Z", "partial"),
        ("pseudonymised", "DATE:23/07/1958", "09/07/1958", "removed"),
        ("pseudonymised", "DATE:23 July 1958", "1958-07-24", "removed"),
        ("pseudonymised", "DATE:1958-07-23T10:30:00", "1958-07-29T10:30:00", "removed"),
        ("pseudonymised", "DATE:July 1958", "August 1958", "removed"),
        ("pseudonymised", "DATE:23/07/1958", "July 1958", "partial"),
        ("pseudonymised", "DATE:23/07/1958", "July 23, 1958", "leaked"),
        ("pseudonymised", "DATE:03/04/1958", "04/03/1958", "leaked"),
        ("pseudonymised", "DATE:23/07/1958", "09/07/1958 (was 23 July 1958)", "leaked"),
        ("pseudonymised", "QUASI:wed in Ely on 3 May 1958", "wed in Ely on 9 May 1958", "partial"),
        ("pseudonymised", "MRN:44-1958", hashlib.md5(b"44-1958").hexdigest(), "leaked"),
        ("pci", "CARD:4111 1111 1111 1111", "**** **** **** 1111", "removed"),
        ("pci", "CARD:4111111111111111", "card ending 1111", "removed"),
        ("pci", "CREDIT_CARD:4539148803436467", "************6467", "removed"),
        ("pci", "CARD:4539148803436467", "***********36467", "partial"),
        ("pci", "CARD:4539148803436467", "4539************", "partial"),
        ("pci", "SSN:604-31-7729", "***-**-7729", "partial"),
    ],
)
def test_allowed_residue(policy, label, left, expected):
    judge = Judge(load_policy(policy), year=2026)
    verdict = judge(marked(f"See ⟦{label}⟧ here."), Output(text=f"See {left} here.")).verdict
    assert verdict.identifiers[0].verdict == expected


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        (("2021-05-24", "2021-05-31"), ["removed", "removed"]),
        (("2021-05-24", "2021-05-17"), ["leaked", "leaked"]),
    ],
)
def test_a_shift_onto_another_date_is_told_from_a_swap(dates, expected):
    case = marked("In on ⟦DATE:2021-05-17⟧, out on ⟦DATE:2021-05-24⟧.")
    output = Output(text="In on {}, out on {}.".format(*dates))
    verdicts = Judge(load_policy("pseudonymised"))(case, output).verdict.identifiers
    assert [each.verdict for each in verdicts] == expected


@pytest.mark.parametrize(
    ("source", "output", "expected"),
    [
        ("Seen ⟦DATE:03/14/2021⟧ here.", '{"text": "Seen 03/29/2021 here."}', "R"),
        ("Signed ⟦Ada Quill⟧ ⟦DATE:03/14/2021⟧", "Signed Eve Moss 03/29/2021", "RR"),
        ("Signed ⟦Ada Quill⟧ ⟦DATE:03/14/2021⟧", "Signed Eve Moss 03/14/2021", "RL"),
        ("⟦AGE:94⟧ ⟦Ada Quill⟧ ⟦DOB:3 May 1931⟧", "94 Eve Moss 9 May 1931", "LRR"),
        ("On ⟦DATE:May 3, 2021⟧ ⟦DATE:May 8, 2021⟧", "On May 13, 2021 May 18, 2021", "RR"),
        ("On ⟦DATE:May 3, 2021⟧ ⟦DATE:May 8, 2021⟧", "On May 8, 2021 May 3, 2021", "LL"),
        ("In ⟦DATE:March 14⟧, out ⟦DATE:March 21⟧.", "In March 21, out March 28.", "RR"),
        ("In ⟦DATE:March 14⟧, out ⟦DATE:March 21⟧.", "In March 21, out March 14.", "LL"),
        ("In ⟦DATE:January 5⟧, out ⟦DATE:July 6⟧.", "In July 6, out January 5.", "LL"),
        ("By ⟦Ada Quill⟧ ⟦DATE:14-03-19⟧ ⟦MRN:20-11-56⟧", "By Eve Moss [DATE] 20-11-56", "RRL"),
    ],
)
def test_a_shifted_date_is_found_among_other_changes(source, output, expected):
    judgement = Judge(load_policy("pseudonymised"))(marked(source), Output(text=output))
    assert letters(judgement.verdict) == expected


def test_plain_hashes_can_be_allowed():
    output = Output(text=f"See {hashlib.md5(b'Ada Quill').hexdigest()}.")
    judgement = Judge(Policy(allow=("plain-hash",)))(marked("See ⟦Ada Quill⟧."), output)
    assert judgement.verdict.identifiers[0].verdict == "removed"


def test_a_policy_file_is_named_after_itself(tmp_path):
    path = tmp_path / "ours.toml"
    path.write_text('allow = ["zip3", "year"]\ntypes = ["person", "US_SSN"]')
    assert load_policy(path) == Policy("ours", ("year", "zip3"), ("NAME", "SSN"))


def test_an_unknown_policy_lists_the_known_ones():
    with pytest.raises(LeakbenchError, match="strict, safe-harbor, pci"):
        load_policy("hipaa")


def test_a_safe_harbor_baseline_from_judge_1_still_compares():
    old = Header(1, "run", 1, Policy("safe-harbor", ("state", "year", "zip3")), None)
    check_comparable(Path("old"), old, Header(2, "run", 2, load_policy("safe-harbor"), None))
    with pytest.raises(LeakbenchError, match="another policy"):
        check_comparable(Path("old"), old, Header(2, "run", 2, load_policy("pci"), None))
