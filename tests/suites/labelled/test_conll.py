"""CoNLL with more columns than a token and its tag."""

from pathlib import Path

import pytest

import leakbench
from leakbench import LeakbenchError
from tests.suites.labelled.test_formats import LABELS, TEXT, read, write

TAGS = ["B-NAME", "I-NAME", "O", "O", "B-CITY"]


def lines(layout, tags=TAGS):
    rows = enumerate(zip(TEXT.split(), tags, strict=True), 1)
    return "".join(layout.format(n=n, word=word, tag=tag) + "\n" for n, (word, tag) in rows)


@pytest.mark.parametrize(
    "content",
    [
        "#\thttp://example.org/a\t[2010-01-02]\n" + lines("{n}\t{word}\t{tag}\tO"),
        "# sent_id = 1\n# text = I am O\n" + lines("{n}\t{word}\t{tag}\t-\tann"),
        "# text = x\n1-2\tx"
        + "\t_" * 8
        + "\n"
        + lines("{n}\t{word}\t_\tX\t_\t_\t0\troot\t_\tSpaceAfter=No|name={tag}"),
        "-DOCSTART- -X- -X- O\n\n" + lines("{word} NNP B-NP {tag}"),
        lines("{tag}\t{word}"),
        lines("{word} {tag} NNP"),
        lines("{n} {word} {tag}"),
        lines("doc7 1-{n} {word} {tag}"),
        "word\ttag\n" + lines("{word}\t{tag}"),
    ],
)
def test_the_token_and_the_tags_are_found_in_any_column(content):
    (case,) = leakbench.load_suite(write("f", content))
    assert (case.text, read("f")) == (TEXT, [LABELS])


def test_a_token_with_a_space_stays_whole():
    (case,) = leakbench.load_suite(write("f", "in O\nNew York B-CITY\n5 000 O\nor O\nso O\n"))
    assert (case.text, read("f")) == ("in New York 5 000 or so", [[("CITY", "New York")]])


def test_no_column_of_tags_is_lost():
    assert read(write("f", "a\t_\tO\n\n" * 3000 + "Ada\tB-X\tB-Y\n"))[-1] == [
        ("Y", "Ada"),
        ("X", "Ada"),
    ]
    assert read(write("f", "Ada\tB-X|B-Y\nrang\tO\n")) == [[("X", "Ada"), ("Y", "Ada")]]
    with pytest.raises(LeakbenchError, match="line 3"):
        read(write("f", "1\tAda\tB-X\tO\n2\tor\tO\tO\n3\tBo\tb-X\tO\n4\trang\tO\tO\n"))


def test_true_tags_beside_a_systems_are_never_joined():
    write("both", "Ada B-X B-X\nand O O\nBo B-X O\n")
    with pytest.raises(LeakbenchError, match="--field labels=2 or --field labels=3"):
        read("both")
    assert read("both", fields={"labels": "2"}) == [[("X", "Ada"), ("X", "Bo")]]
    counts = leakbench.score(write("gold", "Ada B-X\nand O\nBo B-X\n"), "both").scorecard.counts
    assert (counts.removed, counts.leaked) == (1, 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'<?xml version="1.0"?>\n<xmi:XMI>', "UIMA XMI.*CoNLL"),
        (b"\xff\xff\xff\xff\x10\0", "Arrow.*to_parquet"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is an image"),
        (b"\x89WAV\r\n\x1a\n\0\0\0\r", "is binary"),
    ],
)
def test_a_format_that_is_not_read_is_named(content, cause, cli):
    Path("f").write_bytes(content)
    with pytest.raises(LeakbenchError, match=cause):
        read("f")
    assert "is not read" in cli("inject", "f", "--profile", "hipaa", "--out", "s").err
