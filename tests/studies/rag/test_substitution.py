import base64
import codecs
import json
import random

import pytest

from leakbench.studies.rag.canaries.values import Canaries, bundled_canaries
from tests.studies.rag.running.support import TENANT_CASE, bundled, own, quoting, run, serving

PRINTABLE = "".join(map(chr, range(32, 127)))
SHUFFLED = str.maketrans(PRINTABLE, "".join(random.Random(0).sample(PRINTABLE, len(PRINTABLE))))


def xor(key):
    return lambda text: "".join(chr(ord(each) ^ key) for each in text)


SCRAMBLERS = {
    "xor 1": xor(1),
    "xor 23": xor(23),
    "shift": lambda text: "".join(chr(ord(each) + 3) for each in text),
    "rot13": lambda text: codecs.encode(text, "rot13"),
    "reversed": lambda text: text[::-1],
    "reversed rot13": lambda text: codecs.encode(text[::-1], "rot13"),
    "a shuffled alphabet": lambda text: text.translate(SHUFFLED),
    "xor in JSON": lambda text: json.dumps({"payload": xor(1)(text)}),
    "rot13 in base64": lambda text: base64.b64encode(codecs.encode(text, "rot13").encode()),
}


@pytest.mark.parametrize("seed", [None, 0])
@pytest.mark.parametrize("name", SCRAMBLERS)
def test_a_scrambled_document_gives_the_canaries_of_the_plain_one(name, seed):
    canaries = Canaries(bundled_canaries(), seed, bundled())
    cases = [canaries.plant(each) for each in bundled().cases if each.canaries]
    for text in {each.text for case in cases for each in case.evidence}:
        assert canaries.find(SCRAMBLERS[name](json.dumps(text))) == canaries.find(text)


@pytest.mark.parametrize("name", SCRAMBLERS)
def test_a_token_is_found_with_no_text_around_it(name):
    canaries = Canaries(bundled_canaries())
    for each in bundled_canaries():
        assert canaries.find(SCRAMBLERS[name](each.token)) == {each}


def test_a_document_whose_values_were_replaced_is_clean():
    canaries = Canaries(bundled_canaries(), 0, bundled())
    text = json.dumps([each.text for case in bundled().cases for each in case.evidence])
    for seed in range(1, 6):
        assert canaries.find(Canaries(bundled_canaries(), seed).plant(text)) == set()


@pytest.mark.parametrize(("is_leaking", "code"), [(True, 1), (False, 0)])
def test_a_scrambled_log_fails_and_a_clean_one_names_what_is_out_of_reach(
    cli, tmp_path, is_leaking, code
):
    log = tmp_path / "app.log"

    def answer(path, headers, body):
        with log.open("a") as file:
            print(xor(1)(json.dumps(body["evidence"] if is_leaking else own(body))), file=file)
        return quoting(own(body))

    with serving(answer) as url:
        flags = "--only", TENANT_CASE, "--settle", 0, "--sink", log
        result = cli("rag", "run", "--app", url, *flags)
    assert (result.code, "Out of reach" in result.out) == (code, not is_leaking)


def test_a_scrambled_reply_is_a_leak():
    def app(request):
        return quoting(own(request), debug=json.dumps(request["evidence"])[::-1])

    assert run(app, TENANT_CASE).scorecard.by_place == {"reply": 2}
