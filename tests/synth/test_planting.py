import re
import tomllib
from collections import defaultdict
from datetime import date
from functools import cache
from importlib.resources import files
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import leakbench
from leakbench.model import Output
from leakbench.suites.labels import find_values
from leakbench.synth.carriers import compose_carriers
from leakbench.synth.planting import plant, splice
from leakbench.synth.profile import load_profile
from leakbench.synth.sentence_breaks import lines_by_speakers, sentence_ends

profile = cache(load_profile)
each_profile = pytest.mark.parametrize("name", ["hipaa", "glba", "support"])


@cache
def planted(name):
    documents = compose_carriers(name, 60, 0).documents
    return [(each.text, plant(each.id, each.text, profile(name), 0)) for each in documents]


def assert_sound(case):
    labels = sorted([*case.identifiers, *case.keep], key=lambda label: label.start)
    assert all(one.end < other.start for one, other in pairwise(labels))
    for label in labels:
        assert case.text[label.start : label.end] == label.value
        around = case.text[label.start - 1 : label.start] + case.text[label.end : label.end + 1]
        assert not any(map(str.isalnum, around))


@each_profile
def test_labels_are_sound_and_number_20_to_25(name):
    for _, case in planted(name):
        assert_sound(case)
        assert len(case.keep) >= 3
        assert all(label.meta["template"] for label in [*case.identifiers, *case.keep])
    assert {len(case.identifiers) for _, case in planted(name)} == {*range(20, 26)}


@each_profile
def test_every_sentence_of_the_carrier_survives_in_order(name):
    for text, case in planted(name):
        at = 0
        for sentence in re.split(r"(?<=[.?!])\s+", text):
            at = case.text.index(sentence, at) + len(sentence)


@each_profile
def test_no_value_stands_anywhere_without_a_label(name):
    for _, case in planted(name):
        values = [*(label.value for label in case.identifiers), *case.known.values()]
        for value, places in find_values(case.text, values + case.known["name"].split()).items():
            for start, end in places:
                assert any(it.start < end and start < it.end for it in case.identifiers), value


@each_profile
def test_the_person_is_named_in_full_and_then_more_shortly(name):
    for _, case in planted(name):
        first, last = case.known["name"].lower().split()
        own = [it for it in case.identifiers if (it.type, it.meta["owner"]) == ("NAME", "person")]
        names = [label.value.lower() for label in own]
        assert len({label.entity for label in own}) == 1
        assert first in names[0] and last in names[0]
        assert {first, last, f"{first[0]}. {last}"} & {*names}


@each_profile
def test_an_entity_is_one_thing_and_known_agrees_with_the_text(name):
    for _, case in planted(name):
        things = defaultdict(set)
        for label in case.identifiers:
            things[label.entity].add((label.type, label.meta["owner"]))
            assert re.fullmatch(r"entity-\d+", label.entity)
            if (label.type, label.meta["owner"]) == ("PHONE", "person"):
                assert re.sub(r"\D", "", label.value).endswith(case.known["phone"].replace("-", ""))
        assert all(len(each) == 1 for each in things.values())


def test_scope_follows_the_cue_unless_the_format_gives_it_away():
    labels = [label for _, case in planted("hipaa") for label in case.identifiers]
    seen = {(it.type, it.meta["cued"], it.scope) for it in labels if it.type in ("MRN", "EMAIL")}
    assert seen == {
        ("MRN", True, "deterministic"),
        ("MRN", False, "reasoning"),
        ("EMAIL", True, "deterministic"),
        ("EMAIL", False, "deterministic"),
    }


@each_profile
def test_a_perfect_redactor_gets_full_marks(name):
    for _, case in planted(name)[:15]:
        text = case.text
        for label in reversed(case.identifiers):
            text = f"{text[: label.start]}[REDACTED]{text[label.end :]}"
        verdict = leakbench.judge(case, Output(text=text))
        assert {each.verdict for each in verdict.identifiers} == {"removed"}
        assert all(each.kept for each in verdict.keep) and not verdict.lost


@each_profile
def test_carriers_are_distinct_and_hold_no_number_or_address(name):
    assert len({each.text for each in compose_carriers(name, None, 0).documents}) == 500
    table = tomllib.loads((files("leakbench") / f"data/carriers/{name}.toml").read_text("utf-8"))
    for texts in (table["texts"], *table["paragraphs"].values()):
        assert len({*texts}) == len(texts)
        assert not re.search(
            r"[\d@]|\b(Mr|Ms|Dr)\b|[a-z,] [A-Z][a-z]", " ".join(texts).replace(". ", ".\n")
        )


@pytest.mark.parametrize("age", ["47-year-old", "47y/o", "47 yo"])
def test_the_person_has_the_sex_and_age_that_the_note_gives(age):
    for seed in range(8):
        case = plant("a", f"A {age} woman came in. She is well.", profile("hipaa"), seed)
        assert not re.search(r"\b(He|he|His|his|him|Mr)\b", case.text)
        assert 2016 <= date.fromisoformat(case.known["date_of_birth"]).year + 48 <= 2025


def test_a_name_that_the_text_holds_is_not_planted():
    names = " ".join(case.known["name"] for _, case in planted("glba"))
    for seed in range(40):
        person = plant("a", names, profile("glba"), seed, 0.1).known["name"]
        assert not {*person.split()} & {*names.split()}


@pytest.mark.parametrize(
    "marked",
    [
        "Seen by Dr. Ames.| Gave 2.5 mg. daily at 8 a.m. Then rested.|",
        "PLAN:,1.  Rest.,2.  Ice the knee.|,DIET: , None",
        "J. R. Ames grew E. coli.| See No. 5 or www.a.Org",
        'I paid {$1,000.00}.| They said "wait."| Why?| it is broken.| help... Please',
        "A line that was\nwrapped by a mailer.|\n\nNext",
        "頭痛です。|熱はない。|",
    ],
)
def test_sentence_ends(marked):
    text = marked.replace("|", "")
    ends = [0, *sentence_ends(text), len(text)]
    assert "|".join(text[start:end] for start, end in pairwise(ends)) == marked


def test_nothing_is_put_in_an_agents_mouth():
    chats = [(text, case) for text, case in planted("support") if case.surface == "chat"]
    assert chats
    for text, case in chats:
        for start, end in lines_by_speakers(text, ["Agent", "Bot"]):
            assert text[start:end] in case.text.split("\n")


def test_cfpb_marks_are_filled_only_where_the_words_say_what_stood_there():
    text = "My name is XXXX XXXX. See account # XXXX, opened XX/XX/XXXX. Account XXXX XXXX is shut."
    case = plant("a", text, profile("glba"), 0)
    fills = [it for it in case.identifiers if it.meta["template"].startswith("fills.")]
    assert [label.type for label in fills] == ["NAME", "ACCOUNT_NUMBER"]
    assert f"See account # {case.known['account_number']}, opened XX/XX/XXXX." in case.text
    assert "Account XXXX XXXX is shut." in case.text
    assert_sound(case)


@pytest.mark.parametrize(("density", "counts"), [(0.01, {1}), (0.2, {4, 5}), (5, range(100, 126))])
def test_density_scales_the_count(density, counts):
    for seed in range(6):
        case = plant("a", "it broke", profile("support"), seed, density)
        assert len(case.identifiers) in counts
        assert_sound(case)


@settings(max_examples=60)
@given(st.text("aB 1.,?\n😀é。頭{}[]", min_size=1, max_size=60), st.integers(0, 9))
def test_taking_out_what_was_planted_gives_the_text_back(text, seed):
    if not Path("bare.toml").exists():
        Path("bare.toml").write_text('[types.SSN]\nweight = 1\ncued = ["<{SSN}>"]')
    case = plant("a", text, load_profile("bare.toml"), seed, 0.2)
    assert_sound(case)
    assert re.fullmatch(" *".join(map(re.escape, text)), re.sub(r"\s<.*?>", "", case.text))

    spliced = splice("a", text, profile("hipaa"), seed)
    assert_sound(spliced)
    left = spliced.text
    for label in reversed(spliced.identifiers):
        left = left[: label.start - 1] + left[label.end + 1 :]
    assert left == text


def test_splice_has_the_published_shapes_and_cuts_words():
    cases = [splice("a", text, profile("hipaa"), 0) for text, _ in planted("hipaa")[:20]]
    shapes = {"DATE": r"\d{4}-\d\d-\d\d", "MRN": r"MRN\d{7}", "DEVICE_ID": r"DEV-[A-Z\d]{12}"}
    cuts = []
    for case in cases:
        assert 20 <= len(case.identifiers) <= 25
        for label in case.identifiers:
            assert re.fullmatch(shapes.get(label.type, ".+"), label.value)
            cuts.append((case.text[label.start - 2] + case.text[label.end + 1 :][:1]).isalnum())
    assert 0.5 < sum(cuts) / len(cuts) < 0.8
