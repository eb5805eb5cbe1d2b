import csv
import json

import pytest

from leakbench.api.injecting import copy_profile, inject
from leakbench.errors import LeakbenchError
from leakbench.synth.language import guess_language

GERMAN = "Guten Tag, mein Paket ist nicht angekommen. Bitte um Hilfe."
ENGLISH = "Hello, my parcel has not arrived. Please help."
LITHUANIAN = (
    "Sveiki, mano siuntinys vis neatvyko, nors užsakymą pateikiau prieš dvi savaites. Prašau "
    "patikrinti, kur jis dabar yra, ir grąžinti pinigus į sąskaitą, jeigu prekių nebeturite."
)
SUBJECTS = ["Paket fehlt noch", "Frage zur Rechnung", "Login geht nicht", "Konto sperren"]


def injected(folder, texts, profile="support", **options):
    with (folder / "tickets.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [[f"{text} ({number})"] for number, text in enumerate(texts)]
        csv.writer(file).writerows([["text"], *rows])
    return inject(folder / "tickets.csv", profile, folder / "suite", density=0.1, **options)


@pytest.mark.parametrize(
    ("text", "locale", "message"),
    [
        (GERMAN, None, "4 of the 4 texts seem to be in German.*--locale de_DE"),
        (GERMAN.upper(), "fr_FR", "--locale de_DE"),
        (ENGLISH, "de_DE", "--locale en_GB or en_US"),
        ("Bonjour, je n'ai pas reçu mon colis.", "es_ES", "--locale fr_FR"),
        ("Paciente de 70 años con dolor en el pecho.", "en_GB", "--locale es_ES"),
        ("Buongiorno, il mio pacco non è arrivato.", "es_ES", "Italian.*--locale with a file"),
        ("Здравствуйте, посылка DHL не пришла.", None, "another script.*--locale"),
        (LITHUANIAN, None, "in another language.*--locale with a file"),
        ("我的包裹还没有到。", None, "another script"),
    ],
)
def test_another_language_stops_inject(tmp_path, text, locale, message):
    with pytest.raises(LeakbenchError, match=message):
        injected(tmp_path, [text] * 4, locale=locale)
    assert not (tmp_path / "suite").exists()
    assert (
        injected(tmp_path, [text] * 4, locale=locale, any_language=True).manifest.suite.cases == 4
    )


@pytest.mark.parametrize(
    "text",
    [
        "ERROR timeout host=la-de-1 path=/de/en/la el=3",
        "Pt c/o SOB, hx DM, LE edema, ER visit. ET tube. CT neg.",
        "Flight from Los Angeles to La Paz, via El Paso and Las Vegas",
        "Refund please",
        "12345",
    ],
)
def test_terse_english_is_not_taken_for_another_language(text):
    assert guess_language(text, "English") in ("English", None)


def test_rows_that_are_too_short_to_tell_alone_are_read_together(tmp_path):
    assert {guess_language(each, "English") for each in SUBJECTS} == {None}
    with pytest.raises(LeakbenchError, match="4 of the 4 texts seem to be in German"):
        injected(tmp_path, SUBJECTS)
    assert injected(tmp_path, SUBJECTS, locale="de_DE").other_language == 0


def test_a_minority_in_another_language_is_counted(tmp_path):
    assert injected(tmp_path, [ENGLISH] * 3 + [GERMAN] * 2).other_language == 2


def test_json_is_told_by_what_it_says_and_not_by_its_keys():
    record = {"to": "you", "from": "we", "by": "it", "text": "Für mich ist das nicht gut."}
    assert guess_language(json.dumps(record), "English") == "German"


def test_a_users_english_sentences_are_not_planted_under_a_german_locale(tmp_path):
    profile = tmp_path / "mine.toml"
    profile.write_text(
        '[types.NAME]\nweight = 1\ncued = ["My name is {NAME}, and it was not for you or me."]'
    )
    with pytest.raises(LeakbenchError, match="sentences of the profile mine seem to be in English"):
        injected(tmp_path, [GERMAN], profile, locale="de_DE")
    copy_profile("gdpr", profile, force=True)
    assert injected(tmp_path, [GERMAN], profile, locale="de_DE").other_language == 0
