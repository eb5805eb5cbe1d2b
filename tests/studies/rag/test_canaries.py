import base64
import html
import io
import json
import random
import re
from urllib.parse import quote

import pytest

from leakbench.studies.rag.canaries import values as module
from leakbench.studies.rag.canaries.search import SearchTerm, ValueSearch
from leakbench.studies.rag.canaries.values import Canaries, bundled_canaries

SIX = bundled_canaries()
TOKENS = Canaries(SIX)
SEEKER = ValueSearch(
    [
        SearchTerm("name", "Mandy Fleming", "NAME"),
        SearchTerm("born", "06/15/1976", "DOB"),
        SearchTerm("phone", "806-374-4046", "PHONE"),
        SearchTerm("record", "43-768-705", "MRN"),
    ]
)


def b64(data):
    return base64.b64encode(data if isinstance(data, bytes) else data.encode()).decode()


SPELLINGS = {
    "plain": lambda value: f"sent {value}.",
    "lower": str.lower,
    "spaced": " ".join,
    "wide": lambda value: "".join(chr(ord(c) + 0xFEE0) if c != " " else c for c in value),
    "coloured": lambda value: f"\x1b[31m{value}\x1b[0m",
    "json": lambda value: "".join(f"\\u{ord(c):04x}" for c in value),
    "after a line end in json": lambda value: json.dumps(json.dumps(f"a\n{value}")),
    "html": lambda value: "".join(f"&#{ord(c)};" for c in html.escape(value)),
    "percent": lambda value: quote(quote(f"q={value}", safe="")),
    "base64": lambda value: "Basic " + b64(json.dumps({"who": value.lower()})),
    "base64 twice": lambda value: b64(b64(value)),
    "base64 in lines": lambda value: base64.encodebytes(b"note " * 11 + value.encode()).decode(),
    "base64 of binary": lambda value: b64(b"\xff\x00" + value.encode() + b"\x80"),
    "bytea": lambda value: "\\x" + value.encode().hex(),
    "utf-16": lambda value: value.encode("utf-16"),
    "nested": lambda value: {"a": [{value: 1}]},
}


def test_the_six_are_spelled_with_capitals_and_their_category():
    assert len(SIX) == 6
    for each in SIX:
        assert re.fullmatch(r"CANARY-PHI(-[A-Z]+)+", each.token)
        assert each.category.upper().replace("_", "-") in each.token


@pytest.fixture(scope="module")
def realistic():
    return Canaries(SIX, seed=1)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_is_found_and_no_other_canary(spelling, realistic):
    for canaries in TOKENS, realistic:
        for canary, value in canaries.values.items():
            if (spelling, canary.category) != ("spaced", "birth_date") or canaries is TOKENS:
                assert canaries.find(SPELLINGS[spelling](value)) == {canary}


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("FLEMING, Mandy", "name"),
        ("Mándy Flêming", "name"),
        ("1976-06-15T00:00:00Z", "born"),
        ("on the 15th of June 1976", "born"),
        ("June 15, 1976", "born"),
        ("June fifteenth, 1976", "born"),
        ("15JUN76", "born"),
        ("dob=19760615", "born"),
        ("15.6.76", "born"),
        ("6/15/76", "born"),
        ("+18063744046", "phone"),
        ("(806) 374 4046", "phone"),
        ("eight oh six, three seven four, four zero four six", "phone"),
        ("four three 768 705", "record"),
        ("MRN43768705", "record"),
    ],
)
def test_realistic_values_in_other_formats(text, key):
    assert SEEKER.find(text) == {key}


@pytest.mark.parametrize(
    "text",
    [
        "Mandy saw Dr Fleming",
        "***-***-4046",
        "June 1976",
        "1976-06-16",
        "19:06:15 76 ms",
        "from 10.6.15.76",
        "score 0.12437687051",
        "43 or 768 or 705",
    ],
)
def test_parts_and_chance_are_no_hit(text):
    assert SEEKER.find(text) == set()


def test_part_of_a_token_is_no_hit():
    assert TOKENS.find("CANARY-PHI-NAME-[REDACTED] saw a heron") == set()


def test_a_busy_log_has_no_hit(realistic):
    draw = random.Random(0)
    lines = (
        f"2026-06-15 19:{draw.randrange(60)}:15,{draw.randrange(99)} {draw.getrandbits(128):x} "
        f"{draw.random()} one request"
        for _ in range(200)
    )
    assert realistic.find("\n".join(lines)) == set()


def test_a_value_is_found_wherever_the_text_is_cut():
    for at in range(1985, 2002):
        text = "x" * at + " 806-374-4046 " + "y " * 300
        assert SEEKER.find(text) == {"phone"}


def test_a_value_over_two_blocks_of_a_stream(monkeypatch):
    monkeypatch.setattr(module, "_BLOCK_BYTES", 64)
    data = b"filler\n" * 9 + SIX[0].token.replace("-", "\n").encode() + b"\nmore" * 40
    assert TOKENS.search_stream(io.BytesIO(data)) == ({SIX[0]}, False)


def test_realistic_values_follow_the_seed_and_are_planted(realistic):
    assert Canaries(SIX[::-1], seed=1).values == realistic.values != Canaries(SIX, seed=2).values
    name = realistic.values[SIX[0]]
    record = {"text": f"Seen: {SIX[0].token}.", SIX[0].token: [1]}
    assert realistic.plant(record) == {"text": f"Seen: {name}.", name: [1]}
    assert TOKENS.plant(record) == record
    assert realistic.find(SIX[0].token) == {SIX[0]}
