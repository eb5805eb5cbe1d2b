import json
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import phonenumbers
import pytest
from stdnum import iban, luhn
from stdnum.de import idnr
from stdnum.es import nif as spanish_nif
from stdnum.fr import nif, nir
from stdnum.gb import nhs, utr

import leakbench
from leakbench.api.injecting import copy_locale, inject
from leakbench.errors import LeakbenchError
from leakbench.model import Output, Span
from leakbench.suites.labels import find_values
from leakbench.synth.carriers import compose_carriers
from leakbench.synth.json_planting import plant_in_json
from leakbench.synth.language import guess_language
from leakbench.synth.locales import load_locale
from leakbench.synth.manifest import verify_suite
from leakbench.synth.planting import plant, splice
from leakbench.synth.profile import BUNDLED, load_profile
from leakbench.synth.sentence_breaks import sentence_ends

NATIONAL = {
    "de_DE": {"TAX_ID": idnr},
    "fr_FR": {"SSN": nir, "TAX_ID": nif},
    "es_ES": {"ID": spanish_nif, "TAX_ID": spanish_nif},
    "en_GB": {"NHS_NUMBER": nhs, "TAX_ID": utr},
}
each_locale = pytest.mark.parametrize("name", NATIONAL)


@cache
def gdpr(name):
    return load_profile("gdpr", locale=name)


@cache
def planted(name):
    documents = compose_carriers(gdpr(name).carriers, 25, 0).documents
    return [plant(each.id, each.text, gdpr(name), 0) for each in documents]


def labels(name):
    return [label for case in planted(name) for label in case.identifiers]


def masked(case, mask):
    text = case.text
    for label in reversed(case.identifiers):
        text = text[: label.start] + mask(label) + text[label.end :]
    return Output(text=text)


def verdicts(case, output):
    return {each.verdict for each in leakbench.judge(case, output).identifiers}


@each_locale
def test_values_are_valid_and_of_the_country(name):
    values = defaultdict(set)
    for label in labels(name):
        values[label.type].add(label.value)
    assert values.keys() == gdpr(name).types.keys()
    for type_name, check in (NATIONAL[name] | {"IBAN": iban}).items():
        assert all(map(check.is_valid, values[type_name])), type_name
    assert {value[:2] for value in values["IBAN"]} == {name[3:]}
    assert all(luhn.is_valid(re.sub(r"\D", "", value)) for value in values["CARD"])
    for value in values["PHONE"]:
        assert phonenumbers.is_valid_number_for_region(
            phonenumbers.parse(value, name[3:]), name[3:]
        )


def test_a_french_number_has_its_owners_birth_date():
    pairs = [
        (label.value.replace(" ", "")[1:5], case.known["date_of_birth"])
        for case in planted("fr_FR")
        for label in case.identifiers
        if (label.type, label.meta["owner"]) == ("SSN", "person")
    ]
    assert pairs and all(digits == born[2:4] + born[5:7] for digits, born in pairs)


@each_locale
def test_a_copy_removes_nothing_and_a_perfect_tagger_everything(name):
    for case in planted(name):
        assert verdicts(case, Output(text=case.text)) == {"leaked"}
        spans = Output(spans=[Span(start=it.start, end=it.end) for it in case.identifiers])
        for output in (spans, masked(case, lambda it: f"<{it.type}>"), masked(case, lambda _: "")):
            verdict = leakbench.judge(case, output)
            assert {each.verdict for each in verdict.identifiers} == {"removed"}
            assert all(each.kept for each in verdict.keep) and not verdict.lost


@each_locale
def test_a_value_with_only_its_first_character_masked_is_not_removed(name):
    for case in planted(name):
        assert "removed" not in verdicts(case, masked(case, lambda it: f"*{it.value[1:]}"))


@each_locale
def test_every_mention_has_a_label(name):
    for case in planted(name):
        assert all(case.text[it.start : it.end] == it.value for it in case.identifiers + case.keep)
        values = [label.value for label in case.identifiers] + case.known["name"].split()
        for value, places in find_values(case.text, values).items():
            for start, end in places:
                assert any(it.start < end and start < it.end for it in case.identifiers), value


@each_locale
def test_only_cued_sentences_have_a_cue(name):
    for table in load_locale(name).file.types.values():
        cue = re.compile(rf"\b(?:{'|'.join(map(re.escape, table.cues))})\b", re.IGNORECASE)
        for text in table.cued + table.uncued:
            words = re.sub(r"\{[^}]*\}", "", text)
            assert bool(cue.search(words) or "title}" in text) == (text in table.cued), text


@each_locale
def test_the_carriers_are_in_the_language_and_hold_no_number(name):
    locale = load_locale(name)
    texts = [each.text for each in compose_carriers(locale, None, 0).documents]
    assert len(set(texts)) == 500 and not re.search(r"[\d@]", "".join(texts))
    assert {guess_language(text, "Italian") for text in texts[:60]} == {locale.file.language}


@each_locale
@pytest.mark.parametrize("profile", BUNDLED)
def test_every_profile_is_planted_in_the_locales_words(name, profile):
    loaded = load_profile(profile, "even", name)
    assert guess_language(loaded.wording, "Italian") == loaded.locale.file.language
    for mode in (plant, splice):
        assert {it.type for it in mode("a", "Ok.", loaded, 0).identifiers} <= loaded.types.keys()


def test_credentials_keep_their_code_blocks_in_a_locale():
    loaded = load_profile("secrets", locale="de")
    texts = (plant("a", f"Ok {number}.", loaded, 0).text for number in range(500))
    assert loaded.left_out == [] and any("AWS_ACCESS_KEY_ID" in each for each in texts)


def test_json_fields_get_the_locales_values():
    record = {"user": {"iban": "x", "city": "x", "street": "x"}, "text": "Das ist leider kaputt."}
    user = json.loads(plant_in_json("a", json.dumps(record), gdpr("de_DE"), 0).text)["user"]
    assert user["iban"].startswith("DE")
    assert user["city"] in [town for town, *_ in load_locale("de_DE").file.values.towns]


def test_a_german_abbreviation_ends_no_sentence():
    text = "Ich schicke ggf. Belege bzw. Kopien am 3. Mai. Danke."
    assert sentence_ends(text, locale=load_locale("de_DE")) == [text.index(" Danke"), len(text)]


def test_the_manifest_names_the_locale_and_the_bytes_repeat(tmp_path):
    for out, spelled in (("a", "de_DE"), ("b", " DE-de")):
        inject(None, "gdpr", tmp_path / out, locale=spelled, rows=3)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    verified = verify_suite(tmp_path / "b")
    assert not verified.faults and verified.manifest.recipe.locale == "de_DE"


def edited_locale(folder, old, new):
    copy_locale("de_DE", path := folder / "de_AT.toml")
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new), "utf-8")
    return path


def test_a_locale_is_one_file_that_a_profile_can_name(tmp_path):
    edited_locale(tmp_path, "Mein Name ist", "Servus, ich bin")
    profile = tmp_path / "mine.toml"
    profile.write_text('locale = "de_AT.toml"\n[types.NAME]\nweight = 1')
    manifest = inject(None, profile, tmp_path / "suite", rows=3).manifest
    assert (manifest.recipe.locale, list(manifest.suite.by_type)) == ("de_AT", ["NAME"])
    assert "Servus, ich bin" in (tmp_path / "suite").read_text("utf-8")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('region = "DE"', 'region = "Germany"', "region: give the country's two capitals"),
        ("tr_TR", "xx_XX", "Faker has no usable names for 'xx_XX'"),
        ("0151 %#######", "01", "values.mobiles: .*no valid phone number"),
        ("0151 %#######", "none", "values.mobiles"),
        ("{postcode}", "{zip}", "values.addresses: a field in braces is wrong"),
        ("{day}.", "{day", "values.dates: a field in braces is wrong"),
        ("de.idnr", "de.idnt", "numbers.TAX_ID: .*such as 'de.idnr'"),
        ("{PHONE:international}", "{PHONE:dots}", "known.phone: .*Use national"),
        ("Ich heiße {NAME}", "Ich heiße {NAME:nick}", "de_AT.toml, NAME.cued.2"),
        ("\nmood = ", "\nmoods = ", "add a list named mood"),
        ('"Januar", ', "", "length >= 12"),
    ],
)
def test_a_fault_in_a_locale_is_named(tmp_path, old, new, message):
    with pytest.raises(LeakbenchError, match=message):
        inject(None, "gdpr", tmp_path / "suite", locale=edited_locale(tmp_path, old, new), rows=2)
    assert not (tmp_path / "suite").exists()


@pytest.mark.parametrize(
    ("locale", "message"), [("it_IT", "one of de_DE, en_GB"), ("en", "Unknown"), ("en_US", "no US")]
)
def test_a_locale_that_cannot_be_used_is_refused(locale, message):
    with pytest.raises(LeakbenchError, match=message):
        load_profile("gdpr", locale=locale)


def profile_with(folder: Path, lines):
    path = folder / "mine.toml"
    path.write_text(
        f'[types.NUMBER_OF_MINE]\nweight = 1\ncued = ["It is {{NUMBER_OF_MINE}}."]\n{lines}'
    )
    return path


@pytest.mark.parametrize("mode", [plant, splice])
@pytest.mark.parametrize(
    ("shape", "checksum", "check"),
    [
        ("%##########", "de.idnr", idnr),
        ("%#####", "stdnum.luhn", luhn),
        ("NO###########%#", "IBAN", iban),
    ],
)
def test_a_profile_can_name_a_checksum(tmp_path, mode, shape, checksum, check):
    profile = load_profile(profile_with(tmp_path, f'shapes = ["{shape}"]\nchecksum = "{checksum}"'))
    found = mode("a", "Hello there.", profile, 0, 0.3).identifiers
    assert found and all(check.is_valid(label.value) for label in found)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ('checksum = "luhn"', "needs `shapes`"),
        ('shapes = ["##"]\nchecksum = "os.path"', "python-stdnum has no check"),
        ('shapes = ["##"]\nchecksum = "de.idnr"', "no value of the shape '##' passed"),
    ],
)
def test_a_checksum_that_cannot_be_met_is_refused(tmp_path, lines, message):
    with pytest.raises(LeakbenchError, match=message):
        load_profile(profile_with(tmp_path, lines))


def test_a_locale_may_take_names_that_faker_keeps_in_lists_of_its_own(tmp_path):
    edited_locale(tmp_path, "de_DE = 88, tr_TR = 7, it_IT = 3, ro_RO = 2", "pl_PL = 1")
    inject(None, "gdpr", tmp_path / "suite", locale=tmp_path / "de_AT.toml", rows=5)
    surnames = {case.known["name"].split()[-1] for case in leakbench.load_suite(tmp_path / "suite")}
    assert len(surnames) == 5
