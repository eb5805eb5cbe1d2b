"""The rates of a pseudonymiser: which outputs get them, and what each counts."""

import random
from datetime import date, timedelta
from itertools import count

import pytest
from msgspec.structs import replace

import leakbench
from leakbench import Identifier, Output, Span
from leakbench.metrics.pseudonyms import RATES
from tests.marked import marked

LETTER = marked(
    "We wrote to ⟦Ada Quill⟧ about the claim that ⟦Tom Reyes⟧ made, and ⟦Ada Quill⟧ rang back "
    "from ⟦PHONE:020 7946 0321⟧ that day."
)


def filled(case, *replacements):
    text, rows = case.text, zip(case.identifiers, replacements, strict=True)
    for label, new in reversed(list(rows)):
        text = text[: label.start] + new + text[label.end :]
    return text


def score(cases, outputs):
    rows = [
        Output(id=case.id, text=text, error=None if text else "down")
        for case, text in zip(cases, outputs, strict=True)
    ]
    return leakbench.score(cases, rows, policy="pseudonymised").scorecard


def fractions(card):
    rates = [card.metrics[name] for name in RATES if name in card.metrics]
    return [(each.numerator, each.denominator) for each in rates]


def rates(case, *replacements):
    return fractions(score([case], [filled(case, *replacements)]))


@pytest.mark.parametrize(
    "tag",
    [
        *("[NAME]", "<PERSON>", "⟦nombre⟧", "{{name}}", "(name)", "**NAME**", "[**Name**]"),
        *("REDACTED", "NOMBRE", "redacted", "[NAME REDACTED]", "<IPV4>", "Dr <NRP>", "N/A"),
        *("****", "XXXX", "xxx-xx-xxxx", "___", "█████", "000-000", "", "A** Q****"),
    ],
)
def test_tags_and_masks_get_no_rates(tag):
    assert rates(LETTER, *[tag] * 4) == []


def test_pieces_and_brackets_get_no_rates():
    case = marked(
        "The form of ⟦Ada Quill⟧, who is ⟦AGE:93⟧, was filed on ⟦DATE:4 March 2021⟧ in area "
        "⟦ZIP:02139⟧ with the card ⟦CARD:4539 1488 0343 6467⟧ today."
    )
    assert rates(case, "A. Q.", "90 or older", "2021", "021XX", "[CARD ending 6467]") == []


def test_a_bare_tag_is_told_from_a_name_in_capitals():
    case = marked("It is said that ⟦Mr Tom Reyes⟧ has left the ⟦COUNTRY:UK⟧ with ⟦ADA QUILL⟧ now.")
    assert rates(case, "Mr NOMBRE", "LUGAR", "NOMBRE") == []
    assert rates(case, "Mr Tom Reyes", "UK", "MIA HOLT")[1] == (1, 1)
    assert rates(case, "Ben Okafor", "PERU", "[NAME]")[1] == (3, 3)


@pytest.mark.parametrize(
    "tags",
    [
        ("PACIENTE", "MEDICO", "PACIENTE", "TELEFONO"),
        ("[NAME]'s", "https://[URL]", "[REDACTED: GDPR]", "+1 [PHONE]"),
        ("(b)(6)", "(b)(7)(C)", "[(b)(6)]", "[PHONE_NO]"),
        ("[NAME_first]", "[NAME_last]", "[NAME_full]", "[PHONE_no]"),
        ("AUTHOR", "JUDGE", "UNKNOWN", "DOCTOR"),
        ("[NAME_anon]", "[NAME_pii]", "[NAME_xxx]", "[PHONE_]"),
        ("PAT", "DOC", "[NAME_surname]", "[PHONE_hidden]"),
    ],
)
def test_tags_that_differ_get_no_rates(tags):
    assert rates(LETTER, *tags) == []


def test_a_tag_with_a_colon_may_end_the_text():
    case = marked("On ⟦DATE:03/14/2019⟧ and ⟦DATE:03/20/2019⟧.")
    assert rates(case, "[DATE: 03/21/2019]", "[DATE: 03/27/2019]")[2] == (1, 1)


def test_a_date_of_birth_is_one_value_with_the_same_date():
    case = marked("Born ⟦DOB:03/14/1961⟧ by the chart, and she says ⟦DATE:03/14/1961⟧ too.")
    assert rates(case, "04/02/1961", "05/09/1961")[0] == (0, 1)


def test_spans_get_no_rates():
    spans = [Span(each.start, each.end, "PERSON_1") for each in LETTER.identifiers]
    assert fractions(leakbench.score([LETTER], [Output(id="case", spans=spans)]).scorecard) == []


@pytest.mark.parametrize(
    "one, two, three",
    [
        ("[NAME_1]", "[NAME_2]", "[NAME_3]"),
        ("PERSON_1", "PERSON_2", "PERSON_3"),
        ("<PERSON_A>", "<PERSON_B>", "<PERSON_C>"),
        ("[NAME]_1", "[NAME]_2", "[NAME]_3"),
        ("NAME_AA", "NAME_AB", "NAME_AC"),
        ("[NAME_kq]", "[NAME_zr]", "[NAME_bx]"),
        ("ROSA", "OSCAR", "FELIX"),
        ("<name>Mia Holt</name>", "<name>Ben Okafor</name>", "<name>Zoe Dijk</name>"),
        ("[NAME: Mia Holt]", "[NAME: Ben Okafor]", "[NAME: Zoe Dijk]"),
        ("Person A", "Person B", "Person C"),
        ("[**Name 1**]", "[**Name 2**]", "[**Name 3**]"),
        ("9f2c41d07be3", "77ab03e1c5d9", "c0de58f1a246"),
        ("Mia Holt", "Ben Okafor", "Zoe van Dijk"),
    ],
)
def test_each_style_of_pseudonym(one, two, three):
    assert rates(LETTER, one, two, one, "[PHONE]") == [(1, 1), (2, 2), (0, 0)]
    assert rates(LETTER, one, two, three, "[PHONE]") == [(0, 1), (2, 2), (0, 0)]
    assert rates(LETTER, one, one, one, "[PHONE]") == [(1, 1), (0, 2), (0, 0)]


def test_a_tag_among_pseudonyms_counts_and_an_unchanged_value_does_not():
    assert rates(LETTER, "Mia Holt", "[NAME]", "[NAME]", "[PHONE]")[:2] == [(0, 1), (0, 2)]
    assert rates(LETTER, "Mia Holt", "Tom Reyes", "ADA QUILL", "[PHONE]")[:2] == [(0, 0), (1, 1)]


def test_letter_case_makes_no_new_value():
    case = marked("The file on ⟦ADA QUILL⟧ says that ⟦Ada Quill⟧ has moved house.")
    assert rates(case, "MIA HOLT", "Mia Holt")[0] == (1, 1)
    assert rates(case, "MIA HOLT", "Ben Okafor")[0] == (0, 1)


def test_a_surname_may_share_the_token_of_its_full_name():
    case = marked("First ⟦Ada Quill⟧ spoke, then ⟦Dr Quill⟧ left, and at last ⟦Tom Quill⟧ came.")
    assert rates(case, "PERSON_1", "PERSON_1", "PERSON_2")[:2] == [(0, 0), (3, 3)]
    assert rates(case, "PERSON_1", "PERSON_2", "PERSON_1")[:2] == [(0, 0), (1, 3)]


def test_one_text_under_two_types_is_two_values():
    case = marked("It seems that ⟦Paris⟧ has never been to ⟦CITY:Paris⟧ at all.")
    assert rates(case, "Mia", "Leeds")[:2] == [(0, 0), (2, 2)]
    assert rates(case, "9f2c41d07be3", "9f2c41d07be3")[:2] == [(0, 0), (2, 2)]


def test_entity_labels_decide():
    case = marked("The father ⟦Tom Reyes⟧ and the son ⟦Tom Reyes⟧, known as ⟦Junior⟧, both came.")
    for label, entity in zip(case.identifiers, ["father", "son", "son"], strict=True):
        label.entity = entity
    assert rates(case, "PERSON_1", "PERSON_2", "PERSON_2")[:2] == [(0, 0), (2, 2)]
    assert rates(case, "PERSON_1", "PERSON_1", "PERSON_2")[:2] == [(0, 0), (0, 2)]


def test_replacements_that_run_together_are_divided():
    case = marked("Send it to ⟦Ada Quill⟧ ⟦CITY:Leeds⟧ by post, since ⟦Ada Quill⟧ asked for that.")
    assert rates(case, "Zoe van Dijk", "New York", "Zoe van Dijk")[:2] == [(1, 1), (2, 2)]
    assert rates(case, "Mia Holt", "New York", "Zoe van Dijk")[:2] == [(0, 1), (2, 2)]
    twice = marked("From ⟦Ada⟧ ⟦CITY:Leeds⟧ it went by post to ⟦Tom⟧ ⟦CITY:Leeds⟧ that day.")
    assert rates(twice, "Mia", "Las Palmas", "Ben van Dijk", "Las Palmas")[:2] == [(1, 1), (3, 3)]
    touching = marked("The login is ⟦Ada⟧⟦Quill⟧ and the desk calls her ⟦Ada⟧ as a rule.")
    assert rates(touching, "Mia", "Holt", "Mia")[:2] == [(1, 1), (2, 2)]


def test_a_label_inside_another_is_part_of_it():
    case = marked("We wrote to ⟦Ada Quill⟧ last week, and ⟦Ada Quill⟧ rang back.")
    output = filled(case, "Mia Holt", "Mia Holt")
    case.identifiers.append(Identifier(start=16, end=21, type="SURNAME"))
    assert fractions(score([case], [output]))[:2] == [(1, 1), (1, 1)]


def test_an_unknown_replacement_counts_against_the_target():
    output = filled(LETTER, "Mia Holt", "Ben Okafor", "Mia Holt", "[PHONE]")
    card = score([LETTER], [output.replace("and Mia Holt", "whereupon Mia Holt")])
    assert fractions(card)[:2] == [(0, 1), (1, 2)]
    assert card.bounds == {"consistency": "lower", "distinctness": "lower"}
    assert any("could not be made: 2" in note for note in card.notes)


def test_an_errored_case_counts_only_against_a_pseudonymiser():
    cases = [LETTER, marked("Ask ⟦Tom Reyes⟧, as ⟦Tom Reyes⟧ knows.", "other")]
    numbered = filled(LETTER, "[NAME_1]", "[NAME_2]", "[NAME_1]", "[PHONE_1]")
    assert fractions(score(cases, [numbered, None])) == [(1, 2), (3, 4), (0, 0)]
    tagged = score(cases, [filled(LETTER, *["[NAME]"] * 4), None])
    assert (fractions(tagged), tagged.bounds, tagged.notes) == ([], {}, [])


def stay(*dates, id="case"):
    events = "was admitted", "had surgery", "went home", "came back"
    parts = [f"{event} on ⟦DATE:{day}⟧" for event, day in zip(events, dates, strict=False)]
    return marked(f"The patient {', then '.join(parts)}, and is well.", id)


@pytest.mark.parametrize(
    "old, new, expected",
    [
        ("2021-02-25|2021-03-02", "2021-03-07|2021-03-12", (1, 1)),
        ("2021-02-25|2021-03-02", "2021-03-07|2021-03-13", (0, 1)),
        ("2021-03-01|2021-03-05", "2021-04-09|2021-04-05", (0, 1)),
        ("25 February 2021|2021-03-02", "03/07/2021|March 12, 2021", (1, 1)),
        ("03/04/2021|05/04/2021", "10/05/2021|12/05/2021", (1, 1)),
        ("04/03/2021|04/05/2021", "05/10/2021|05/12/2021", (1, 1)),
        ("03/04/21|28/04/21", "08/04/21|03/05/21", (1, 1)),
        # Each pair holds in one order, and no order suits both.
        ("01/02/2021|03/02/2021|03/04/2021", "05/06/2021|07/06/2021|07/08/2021", (1, 2)),
        # The first date shows that the day comes first.
        ("25/01/2021|02/01/2021|02/03/2021", "26/01/2021|03/01/2021|03/03/2021", (2, 2)),
        ("March 4|March 10", "March 24|March 30", (1, 1)),
        ("March 4|March 10", "March 24|March 31", (0, 1)),
        ("28 December 2020|3 January", "7 January 2021|13 January", (1, 1)),
        ("28 December 2020|3 January", "7 January 2021|14 January", (0, 1)),
        ("2021-03-01|May 2021|2021-06-01", "2021-03-21|June 2021|2021-06-21", (1, 1)),
        ("2021-03-01|2021-04-01|2021-06-01", "2021-03-21|2021-04-01|[DATE]", (0, 0)),
    ],
)
def test_intervals(old, new, expected):
    assert rates(stay(*old.split("|")), *new.split("|"))[2] == expected


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d %B %Y", "%d-%b-%y"])
def test_a_date_shifter_against_one_that_shifts_each_date_alone(form):
    chance, cases, together, alone = random.Random(1), [], [], []
    shifts = [timedelta(days) for days in range(-30, 31) if days]
    for number in range(30):
        start = date(2019, 1, 1) + timedelta(chance.randrange(900))
        days = [start + timedelta(each) for each in sorted(chance.sample(range(90), 4))]
        case, shift = (
            stay(*(f"{day:{form}}" for day in days), id=str(number)),
            chance.choice(shifts),
        )
        cases.append(case)
        together.append(filled(case, *(f"{day + shift:{form}}" for day in days)))
        alone.append(filled(case, *(f"{day + chance.choice(shifts):{form}}" for day in days)))
    card = score(cases, together)
    assert card.metrics["recall"].value > 0.97
    assert fractions(card)[1:] == [(120, 120), (90, 90)]
    assert score(cases, alone).metrics["intervals_kept"].value < 0.1


NAMES = "Mia Holt", "Ben Okafor", "Zoe Dijk", "Raj Nair"


def surrogates(is_consistent):
    numbers, seen = count(), {}

    def replace(value):
        if value == "PII":  # Presidio's own trial of the function
            return value
        if value not in seen or not is_consistent:
            seen[value] = NAMES[next(numbers)]
        return seen[value]

    return replace


@pytest.mark.parametrize(
    "operator, parameters, expected",
    [
        ("replace", {}, []),
        ("redact", {}, []),
        ("mask", {"masking_char": "*", "chars_to_mask": 6, "from_end": False}, []),
        ("mask", {"masking_char": "X", "chars_to_mask": 4, "from_end": True}, []),
        ("hash", {"salt": "a salt of sixteen bytes"}, [(1, 1), (3, 3), (0, 0)]),
        ("hash", {}, [(0, 1), (3, 3), (0, 0)]),  # a new salt for each mention
        ("encrypt", {"key": "sixteen byte key"}, [(0, 1), (3, 3), (0, 0)]),  # a new IV for each
        ("custom", {"lambda": surrogates(True)}, [(1, 1), (3, 3), (0, 0)]),
        ("custom", {"lambda": surrogates(False)}, [(0, 1), (3, 3), (0, 0)]),
    ],
)
@pytest.mark.heavy
def test_presidio_operators(operator, parameters, expected):
    presidio = pytest.importorskip("presidio_anonymizer")
    found = [presidio.RecognizerResult(e.type, e.start, e.end, 1) for e in LETTER.identifiers]
    operators = {"DEFAULT": presidio.OperatorConfig(operator, parameters)}
    output = presidio.AnonymizerEngine().anonymize(LETTER.text, found, operators).text
    assert fractions(score([LETTER], [output])) == expected


@pytest.mark.parametrize("style", ["{}", "**{}**", "[{}]"])
@pytest.mark.parametrize("spell", [str.title, str.upper])
def test_made_up_names_get_rates_however_they_are_set_off(style, spell):
    names = [style.format(spell(name)) for name in ("eve moss", "ian holt", "joy park")]
    assert rates(LETTER, *names, "[PHONE]")[:2] == [(0, 1), (2, 2)]


@pytest.mark.parametrize(
    "wrapping",
    [
        "Here is the text:\n\n{}\n\nLet me know if you need more.",
        "```\n{}\n```",
        '{{"text": "{}"}}',
    ],
)
def test_a_preamble_or_a_fence_is_no_part_of_a_pseudonym(wrapping):
    case = marked("⟦Ada Quill⟧ met ⟦Tom Reyes⟧ and thanked ⟦Ada Quill⟧")
    output = wrapping.format(filled(case, "Eve Moss", "Ian Holt", "Eve Moss"))
    assert fractions(score([case], [output]))[:2] == [(1, 1), (2, 2)]


@pytest.mark.parametrize(
    ("one", "other", "are_distinct"),
    [
        ("Ada Quill", "Quill, Ada", False),
        ("Mr Quill", "Quill", False),
        ("Ada Quill", "A. Quill", False),
        ("Ada Quill", "T. Quill", True),
        ("Mr Quill", "Mrs Quill", True),
        ("Tom Quill", "Tom Quill Jr.", True),
        ("PHONE:415-555-0137", "PHONE:+1 415 555 0137", False),
        ("EMAIL:jo.ann@quill.org", "EMAIL:joan.n@quill.org", True),
        ("IP:10.1.11.2", "IP:10.11.1.2", True),
    ],
)
def test_one_token_may_stand_for_two_spellings_of_one_value(one, other, are_distinct):
    case = marked(f"See ⟦{one}⟧ or else ⟦{other}⟧ today.")
    assert rates(case, "ITEM_1", "ITEM_1")[1] == (0 if are_distinct else 2, 2)


@pytest.mark.parametrize(
    ("old", "new", "kept"),
    [
        (("3/14", "4/2"), ("3/29", "4/17"), 1),
        (("3/14", "4/2"), ("3/29", "4/19"), 0),
        (("12/25/68", "04/02/21"), ("01/09/69", "04/17/21"), 1),
        (("3 May 2020", "20 June 2020"), ("13 May 2020", "30 June 1920"), 0),
        (("1615680000", "1617321600"), ("1616976000", "1618790400"), 0),
    ],
)
def test_intervals_between_short_dates_and_unix_times(old, new, kept):
    case = marked("Seen on ⟦DATE:{}⟧ and then on ⟦DATE:{}⟧ as planned.".format(*old))
    assert rates(case, *new)[2] == (kept, 1)


def test_a_note_counts_the_cases_that_fell_back_to_tags():
    cases = [replace(LETTER, id=name) for name in "ab"]
    names = "Eve Moss", "Ian Holt", "Eve Moss", "0161 496 0753"
    outputs = [filled(LETTER, *names), filled(LETTER, *["[REDACTED]"] * 4)]
    assert any("no pseudonym: 1." in note for note in score(cases, outputs).notes)
    assert not any("no pseudonym" in note for note in score(cases, outputs[1:] * 2).notes)
