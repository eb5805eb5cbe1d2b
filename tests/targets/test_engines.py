import hashlib
import re
from pathlib import Path

import msgspec
import pytest

from leakbench.errors import LeakbenchError
from leakbench.model import Found
from leakbench.report.text import target_name
from leakbench.runs.shareable import Sharing
from tests.targets.support import check_batch, target

OLD_REDACTA = """
__version__ = "wrong"
def redact(text):
    return "[NHS_NUMBER_12]", {}, {"[NHS_NUMBER_12]": text}
"""
RECOGNIZERS = """
recognizers:
  - name: wards
    supported_entity: WARD
    deny_list: [zorbling]
"""


def test_redacta_reports_what_it_found_and_takes_safe_harbor():
    text = "Seen on 3 March 2021. Write to ada@example.com."
    with target("redacta") as plain, target("redacta", safe_harbor=True) as strict:
        assert plain("a", text, {}).found == [Found("ada@example.com", "EMAIL")]
        assert "March" not in strict("a", text, {}).text
    assert strict.info.config == {"safe_harbor": True}


def test_an_old_redacta_runs_but_refuses_safe_harbor(install):
    install("redacta", "1.1.0", OLD_REDACTA)
    with target("redacta") as redactor:
        assert redactor("a", "9", {}).found == [Found("9", "NHS_NUMBER")]
    assert redactor.info.version == "1.1.0"
    with pytest.raises(LeakbenchError, match="Upgrade"), target("redacta", safe_harbor=True):
        pass


@pytest.mark.parametrize("engine", ["redacta", "presidio", "datafog", "scrubadub"])
def test_a_missing_engine_gives_its_install_command(engine, bare_python):
    redactor = target(engine, python=bare_python)
    with pytest.raises(LeakbenchError, match=f"python -m pip install {engine}"), redactor:
        pass


@pytest.mark.heavy
def test_presidio_takes_and_stamps_the_users_settings(presidio):
    Path("recognizers.yaml").write_text(RECOGNIZERS)
    Path("allowed.txt").write_text("Maria Quill\n\n")
    settings = {"recognizers": "recognizers.yaml", "allow_list": "allowed.txt", "threshold": 0.6}
    with target("presidio", model="en_core_web_sm", **settings) as redactor:
        text = "Maria Quill met John Smith in the zorbling. Write to ada@example.com."
        output = redactor("a", text, {})
        check_batch(redactor)

    assert output.text == "Maria Quill met <PERSON> in the <WARD>. Write to <EMAIL_ADDRESS>."
    assert min(span.score for span in output.spans) >= 0.6
    stamp = redactor.info.config
    assert (stamp["model"], stamp["language"], stamp["threshold"]) == ("en_core_web_sm", "en", 0.6)
    assert (stamp["allow_list_count"], stamp["recognizers_count"]) == (1, 1)
    assert stamp["recognizers_sha256"] == hashlib.sha256(RECOGNIZERS.encode()).hexdigest()
    assert not any(word in msgspec.json.encode(stamp) for word in (b"Quill", b"zorbling"))


@pytest.mark.heavy
def test_presidio_takes_another_language_and_a_model_folder(presidio):
    import spacy

    spacy.blank("es").to_disk("modelo")
    with target("presidio", model="modelo") as redactor:
        assert redactor("a", "Mi DNI es 12345678Z", {}).text == "Mi DNI es <ES_NIF>"
    assert redactor.info.config["language"] == "es"


@pytest.mark.heavy
def test_presidio_ignores_organisations_as_its_own_default_does(presidio):
    with target("presidio") as redactor:
        output = redactor("a", "John Smith works at Microsoft in Seattle.", {})
    assert output.text == "<PERSON> works at Microsoft in <LOCATION>."
    assert f"({redactor.info.config['model']})" in target_name(redactor.info)


@pytest.mark.heavy
def test_presidio_reads_a_text_that_is_too_long_for_spacy(presidio):
    import spacy

    spacy.blank("en").to_disk("blank")
    line = "w" * 99 + "\n"
    across_two_pieces = line * 999 + "w" * 90 + " ada@example.com "
    text = across_two_pieces + line * 9100 + "bo@example.com"
    with target("presidio", model="blank", timeout=120) as redactor:
        output = redactor("a", text, {})
    assert output.text == re.sub(r"\w+@example.com", "<EMAIL_ADDRESS>", text)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("options", "match"),
    [
        ({"model": "en_absent_sm"}, "spacy download en_absent_sm"),
        ({"language": "sl"}, "spacy download sl_core_news_lg"),
        ({"recognizers": "bad.yaml"}, "`recognizers` file is not valid"),
    ],
)
def test_presidio_names_the_fix(presidio, options, match):
    Path("bad.yaml").write_text("recognizers: [Quill")
    with pytest.raises(LeakbenchError, match=match) as caught, target("presidio", **options):
        pass
    assert "Quill" not in str(caught.value)


def test_the_hash_of_an_allow_list_follows_its_values_and_the_secret(monkeypatch):
    def stamped(allow_list):
        info = target("presidio", allow_list=allow_list).info
        return Sharing().target(info).config["allow_list_sha256"]

    Path("allowed.txt").write_text("b\na\n")
    unkeyed = stamped("allowed.txt")
    assert unkeyed == stamped(["a", "b"]) != stamped(["a"])
    monkeypatch.setenv("LEAKBENCH_SECRET", "key")
    assert stamped("allowed.txt") != unkeyed
