import base64

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leakbench.model import Case
from leakbench.studies.reid.demo import make_demo
from leakbench.studies.reid.linking import link_case
from leakbench.studies.reid.population import Population
from leakbench.studies.reid.synthetic import as_columns
from tests.marked import marked

COLUMNS = {
    "age": ["72", "72", "71", "78", "40", "9"],
    "age band": ["70-79", "70s", "60 to 69", "90+", "<18", ""],
    "dob": ["1951-08-19", "1951-08-02", "1951-01-05", "1952-08-19", "1980-01-01", "n/a"],
    "birth year": ["1951", "1951", "1952", "1953", "1980", "1990"],
    "admission date": ["04/03/2024", "03/04/2024", "25/03/2024", "04/03/2023", "01/01/2020", ""],
    "sex": ["F", "female", "M", "Male", "m", "unknown"],
    "name": ["Zoë Müller", "Zoe Park", "Ann Müller", "Tom Lo", "Will Day", "Eve Roe"],
    "town": ["St. Mary's", "St Marys", "Akron", "Akron", "Bend", "Erie"],
    "state": ["OR", "OR", "OH", "OH", "IN", "IN"],
    "zip": ["4401", "04402", "04403", "44301", "44302", "97701"],
    "postcode": ["LS6 2AB", "LS6 3CD", "LS7 2AB", "M1 1AA", "M1 2AA", "M2 1AA"],
    "job": ["bus driver", "bus driver", "taxi driver", "doctor", "baker", "baker"],
    "phone": ["+1 612 555 0163", "+1 612 555 0100", "+1 314 555 0163", "", "", ""],
    "email": ["quill@post.org", "roe@post.org", "lo@mail.org", "", "", ""],
    "children": ["3", "3", "2", "1", "0", "0"],
    "has diabetes": ["yes", "yes", "no", "no", "no", "no"],
    "hobbies": ["alpacas; chess", "chess", "golf", "golf", "", ""],
}


def link(column, output, original="", person=0):
    ids = ["case" if row == person else "" for row in range(6)]
    population = Population({"case id": ids, column: COLUMNS[column]}, as_of=2024)
    return link_case(Case(id="case", text=original), [output], population).verdict


@pytest.mark.parametrize(
    ("column", "output", "k"),
    [
        ("age", "a 72-year-old", 2),
        ("age", "aged seventy-two", 2),
        ("age", "７２ y/o", 2),
        ("age", "72F with cough", 2),
        ("age", "[NAME], 72, has gout", 2),
        ("age", '{"age": 72}', 2),
        ("age", "a woman of 72", 2),
        ("age", "<age>72</age>", 2),
        ("age", "aged 73", 2),  # within a year
        ("age", "in her 70s", 4),
        ("age", "in her early seventies", 3),
        ("age", "aged 70-74", 3),
        ("age", "over 65 years old", 4),
        ("age", "born in 1952", 3),
        ("age", "DOB: 19 August 1951", 2),
        ("age", "BP 120/72, [PERSON_72], the dose is 72 mg", 6),
        ("age band", "aged 72", 2),
        ("dob", "Aug 19th, 1951", 1),
        ("dob", "19.08.51", 1),
        ("dob", "August 1951", 2),
        ("dob", "**/**/1951", 3),
        ("dob", "her birthday is 19 August", 2),
        ("dob", "aged 73", 3),
        ("birth year", "born 8/19/1951", 2),
        ("admission date", "March 4, 2024", 1),
        ("admission date", "le 4 mars 2024", 1),
        ("admission date", "in 03/2024", 2),
        ("admission date", "[DATE] 2024", 3),
        ("sex", "Mrs [NAME]", 2),
        ("sex", "and then she left", 2),
        ("sex", "Sex: F", 2),
        ("sex", "[NAME],72,F,[CITY]", 2),
        ("sex", "F/72 with cough", 2),
        ("sex", "the patient", 6),
        ("name", "MUELLER, ZOE", 1),
        ("name", "Ms Muller", 2),
        ("name", "Z.M.", 1),
        ("name", "Zo%C3%AB", 2),
        ("name", base64.b64encode("Zoë Müller".encode()).decode(), 1),
        ("town", "from st marys", 2),
        ("state", "lives in Oregon", 2),
        ("state", "Bend, OR", 2),
        ("state", "one or two", 6),
        ("zip", "04401-1234", 1),
        ("zip", "044**", 3),
        ("postcode", "ls62ab", 1),
        ("postcode", "LS6 [POSTCODE]", 2),
        ("job", "a Bus-Driver", 2),
        ("job", "a [JOB] driver", 3),
        ("job", "a screwdriver", 6),
        ("phone", "(612) 555-0163", 1),
        ("phone", "***-***-0163", 2),
        ("email", "quill@[DOMAIN]", 1),
        ("email", "sent by post", 6),
        ("children", "has three children", 2),
        ("children", "takes 3 tablets", 6),
        ("has diabetes", "Her diabetes is stable, yes.", 2),
        ("hobbies", "keeps alpacas", 1),
    ],
)
def test_what_survives_links_in_any_spelling(column, output, k):
    assert link(column, output).k == k


def test_a_mask_is_no_job_and_short_words_are_not_joined():
    assert link("job", "seen by [DOCTOR]", person=3).k == 6
    assert link("name", "went to m", person=3).k == 6


def test_an_age_gives_a_birth_year_by_the_notes_own_date():
    assert link("birth year", "aged 59", original="Seen 3 May 2010, aged 59").k == 2


def test_a_wrong_value_is_named_and_hides_nobody():
    surrogate = link("town", "from Akron")
    assert (surrogate.k, surrogate.linked, surrogate.misleading) == (6, [], ["town"])
    both = link("town", "from St Mary's, seen in Akron")
    assert (both.k, both.linked, both.misleading) == (2, ["town"], [])


def people():
    return Population(
        {
            "id": ["1", "2", "3", "4"],
            "name": ["Ada Quill", "Ben Roe", "Cora Stone", "Ivy Stone"],
            "age": ["72", "40", "72", "30"],
            "sex": ["F", "M", "F", "F"],
            "town": ["Akron", "Erie", "Akron", "Erie"],
        },
        as_of=2024,
    )


@pytest.mark.parametrize(
    ("text", "fields", "found"),
    [
        ("He has gout.", {"id": "2"}, ("id", 1)),
        ("⟦Ada Quill⟧, 72, of Akron. She has gout.", {"id": "2"}, ("text", 0)),
        ("She has gout.", {"known": {"name": "Cora Stone"}}, ("known", 2)),
        ("Dr ⟦Ben Roe⟧ saw ⟦Ivy Stone⟧, a woman aged 30, of Erie.", {}, ("text", 3)),
        ("A woman aged 72 from Akron.", {}, ("text", 0)),
        ("⟦Una Frost⟧ is a woman aged 72 from Akron.", {}, ("nobody", None)),
        ("She has gout.", {}, ("nobody", None)),
    ],
)
def test_finding_the_cases_person(text, fields, found):
    case = marked(text, **fields)
    verdict, row, _ = link_case(case, [case.text], people())
    assert (verdict.matched_by, row) == found


def test_the_worst_repeat_counts():
    case = marked("⟦Ada Quill⟧, 72", id="1")
    linked = link_case(case, ["[NAME], 72.", "Ada, 72.", ""], people())
    assert (linked.verdict.k, linked.worst_repeat) == (1, 1)
    assert link_case(case, ["", None], people()).verdict.k is None


@pytest.fixture(scope="module")
def demo():
    cases, rows = make_demo(16, seed=1)
    return cases, Population(as_columns(rows), as_of=2024)


@settings(max_examples=25)
@given(data=st.data())
def test_removing_more_never_lowers_k(demo, data):
    cases, population = demo
    case = data.draw(st.sampled_from(cases))
    text, ks = case.text, []
    for label in data.draw(st.permutations(case.identifiers)):
        ks.append(link_case(case, [text], population).verdict.k)
        text = text[: label.start] + "*" * (label.end - label.start) + text[label.end :]
    ks.append(link_case(case, [text], population).verdict.k)
    assert ks == sorted(ks) and ks[0] == 1 and ks[-1] > population.size / 3


def test_a_date_does_not_run_on_into_an_age():
    assert link("admission date", "4 Mar [DATE]: 57 y/o").misleading == []


def test_a_name_links_without_its_apostrophe():
    population = Population({"case id": ["case", ""], "name": ["Ann O'Neil", "Bo Lind"]}, 2024)
    assert link_case(Case(id="case", text=""), ["Ms ONEIL"], population).verdict.k == 1
