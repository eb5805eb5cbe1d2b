import json
import re
from itertools import islice
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from leakbench.config import Config
from leakbench.judging import Judge
from leakbench.model import Case, Output
from leakbench.spelling.words import squash
from leakbench.studies.hunt.draft import Draft
from leakbench.studies.hunt.families import FAMILIES, mutate
from leakbench.studies.hunt.language import TYPES
from leakbench.studies.hunt.names import GROUPS
from leakbench.studies.hunt.seeds import bundled_seeds
from leakbench.suites import load_suite
from leakbench.targets import open_target

SEEDS = [cuts[0] for seeds in bundled_seeds(0).values() for cuts in islice(seeds, 3)]
BY_NAME = {family.name: family for family in FAMILIES}
SHORT = [each for family in FAMILIES if family.group != "length" for each in family.mutations]
MASKS = ("[{}]", "<{}>", "****", "")
SSN = Draft("SSN", "604-31-7729").framed("Her SSN is ⟦value⟧.")


def assert_judged_rightly(draft, mask):
    """Masking exactly the labels removes them all and loses nothing; doing nothing leaks all."""
    [case] = load_suite([draft.case("case")])
    first = case.identifiers[0]
    assert case.text[first.start : first.end] == draft.value
    text = case.text
    for label in sorted(case.identifiers, key=lambda each: -each.start):
        text = text[: label.start] + mask.format(label.type) + text[label.end :]
    masked = Judge()(case, Output(text=text)).verdict
    assert {each.verdict for each in masked.identifiers} == {"removed"}, (case.text, text)
    assert masked.lost == [], (case.text, text)
    unchanged = Judge()(case, Output(text=case.text)).verdict
    assert {each.verdict for each in unchanged.identifiers} == {"leaked"}


@pytest.mark.parametrize("family", FAMILIES, ids=BY_NAME)
def test_masking_the_labels_scores_full_under_every_variant(family):
    for at, mutation in enumerate(family.mutations):
        # Some apply only to what an earlier mutation brings.
        seeds = [*SEEDS[at:], *SEEDS[:at], Draft("NAME", "Zoë Griffin")]
        draft = next(filter(None, (mutate(seed, [mutation]) for seed in seeds)))
        assert_judged_rightly(draft, MASKS[at % len(MASKS)])


@settings(max_examples=80)
@given(
    st.sampled_from(SEEDS),
    st.lists(st.sampled_from(SHORT), min_size=1, max_size=6, unique_by=lambda each: each.family),
    st.sampled_from(MASKS),
)
def test_masking_the_labels_scores_full_under_combinations(draft, mutations, mask):
    for mutation in sorted(mutations, key=lambda each: FAMILIES.index(each.family)):
        draft = mutate(draft, [mutation]) or draft
    assert_judged_rightly(draft, mask)


def test_twins_are_plain_and_cued():
    for seed in SEEDS:
        assert re.fullmatch(r"[ -~]{5,99}", seed.text) and seed.has_cue, seed.text
    for name, table in TYPES.items():
        assert not re.search("|".join(rf"\b{cue}\b" for cue in table["cues"]), table["uncued"]), (
            name
        )


@pytest.mark.parametrize(
    "name", ["separators", "spaced_out", "dashes", "spaces", "invisible", "line_wrap"]
)
def test_layout_keeps_every_letter_and_digit(name):
    for mutation in BY_NAME[name].mutations:
        for seed in SEEDS[::3]:
            assert squash((mutate(seed, [mutation]) or seed).value) == squash(seed.value)


def test_context_holds_no_unlabelled_identifier():
    with open_target("patterns", config=Config(), timeout=60) as patterns:
        for family in FAMILIES:
            for mutation in family.mutations if family.group not in ("value", "spelling") else ():
                if draft := mutate(SSN, [mutation]):
                    rest = " ".join(p.text for p in (*draft.before, *draft.after) if not p.type)
                    output = patterns("id", rest, {})
                    assert not output.spans and output.text in (None, rest), mutation.variant


def test_a_value_lies_across_its_boundary():
    card = Draft("CARD", "4111 1111 1111 1111").framed("Card: ⟦value⟧")
    for mutation in BY_NAME["chunk_boundary"].mutations:
        case, (unit, offset) = mutate(card, [mutation]).case("case"), mutation.variant
        start, end = case.identifiers[0].start, case.identifiers[0].end
        if unit == "words":
            start, end = len(case.text[:start].split()), len(case.text[:end].split())
        assert start < offset < end


@pytest.mark.parametrize(
    ("type_name", "value", "family", "changed"),
    [
        ("NAME", "Marta Quill", "name_origin", {"first", "last"}),
        ("NAME", "Odile Ferrant", "name_script", set()),
        ("PHONE", "(415) 555-2671", "locale_format", {"phone"}),
        ("DOB", "March 2, 1967", "other_format", {"dob"}),
        ("PHONE", "415-555-2671", "dashes", set()),
    ],
)
def test_known_values_follow_another_value(type_name, value, family, changed):
    known = {"first": "Marta", "last": "QUILL", "email": "marta@example.org"}
    known |= {"phone": "+14155552671", "dob": "1967-03-02"}
    plain = Draft(type_name, value, source=Case(id="own", text=value, known=known))
    draft = next(filter(None, (mutate(plain, [each]) for each in BY_NAME[family].mutations)))
    assert draft.case("case").known == known | dict.fromkeys(changed, draft.value)
    assert plain.case("twin").known == known


def test_json_is_valid():
    quoted = SSN.surrounded('She said:\n"', '"')
    for mutation in BY_NAME["json"].mutations:
        assert SSN.value in str(json.loads(mutate(quoted, [mutation]).text))


def test_names_do_not_repeat():
    assert all(len({group.name(at) for at in range(64)}) == 64 for group in GROUPS)


def test_the_docs_describe_every_family_and_no_other():
    page = (Path(__file__).parents[3] / "docs/how-to/hunt.md").read_text(encoding="utf-8")
    section = page.partition("## Families")[2].partition("\n## ")[0]
    assert sorted(re.findall(r"`([a-z_]+)`", section)) == sorted(BY_NAME)
    assert len(BY_NAME) == len(FAMILIES) >= 25
