import gzip
import json
import zipfile
from pathlib import Path

import pytest

import leakbench
from leakbench import LeakbenchError
from tests.marked import fraction, write_lines

TEXT = "Zephyrine Oxenbould lives in Lyme"
LABELS = [("NAME", "Zephyrine Oxenbould"), ("CITY", "Lyme")]
SPANS = [(0, 19, "NAME"), (29, 33, "CITY")]


def write(name, content):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes((content if isinstance(content, str) else json.dumps(content)).encode())
    return name


def read(path, **options):
    return [
        [(label.type, case.text[label.start : label.end]) for label in case.identifiers]
        for case in leakbench.load_suite(path, **options)
    ]


def spans(*keys):
    return [dict(zip(keys, span, strict=True)) for span in SPANS]


def regions(chosen=SPANS):
    return [{"start": s, "end": e, "text": TEXT[s:e], "labels": [t]} for s, e, t in chosen]


def result(chosen=SPANS, **fields):
    return {"result": [{"type": "Labels", "value": each} for each in regions(chosen)], **fields}


MENTIONS = [
    span | {"identifier_type": "DIRECT", "entity_id": span["entity_type"]}
    for span in spans("start_offset", "end_offset", "entity_type")
]
FILES = {
    "tab": [{"doc_id": "a", "text": TEXT, "annotations": {"x": {"entity_mentions": MENTIONS}}}],
    "presidio": [
        {"full_text": TEXT, "spans": spans("start_position", "end_position", "entity_type")}
    ],
    "label-studio": [{"id": 7.0, "data": {"note": TEXT}, "annotations": [result()]}],
    "label-studio-min": [{"id": 7, "text": TEXT, "ner": regions()}],
    "doccano": {"id": 7, "text": TEXT, "label": SPANS},
    "doccano-old": {"data": TEXT, "labels": SPANS},
    "doccano-relations": {"text": TEXT, "entities": spans("start_offset", "end_offset", "label")},
    "prodigy": {"text": TEXT, "spans": spans("start", "end", "label"), "answer": "accept"},
    "prodigy-by-script": {"id": "doc-1", "text": TEXT, "spans": spans("start", "end", "label")},
    "bio": "Zephyrine\tB-NAME\r\nOxenbould\tI-NAME\r\nlives\tO\r\nin\tO\r\nLyme\tB-CITY",
    "io": "-DOCSTART- O\n\nZephyrine X I-NAME\nOxenbould X I-NAME\nlives O\nin O\nLyme X I-CITY",
    "bioes": "Zephyrine B-NAME\nOxenbould E-NAME\nlives O\nin O\nLyme S-CITY\n \n",
    "xml": f'<r><TEXT>{TEXT}</TEXT><TAGS><NAME start="0" end="19"/>'
    '<LOCATION start="29" end="33" TYPE="CITY" text="Lyme"/></TAGS></r>',
    "asq-phi": f"===QUERY===\n{TEXT}\n===PHI_TAGS===\n"
    + "\n".join(json.dumps({"identifier_type": t, "value": v}) for t, v in LABELS),
    "wide": f"Text;NAME;CITY\n{TEXT};Zephyrine Oxenbould;Lyme\n",
    "long": f"text,type,value\n{TEXT},NAME,Zephyrine Oxenbould\n{TEXT},CITY,Lyme\n",
    "long-offsets": f"text\tstart\tend\tlabel\n{TEXT}\t0\t19\tNAME\n{TEXT}\t29\t33\tCITY\n",
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_is_told_from_its_content_as_gold_and_as_a_system(name):
    content = Path(write("labels", FILES[name])).read_bytes()
    Path("packed").write_bytes(gzip.compress(b"\xef\xbb\xbf" + content))
    assert read("labels") == read("packed") == [LABELS]
    fields = {"input": "text"} if name == "prodigy-by-script" else None
    gold = write("gold", FILES["doccano-old"])
    card = leakbench.score(gold, "labels", conventions=["exact"], fields=fields)
    assert card.scorecard.counts.removed == 2
    assert fraction(card.scorecard.conventions["exact"]["f1"]) == (4, 4)


def test_adjacent_entities_in_each_conll_scheme():
    write("f", "a B-X\nb B-X\nc I-Y\nd I-Y\n# O\ne S-X\nf I-X\ng L-X\nh U-X\ni PLACE\nj PLACE\n")
    assert [value for _, value in read("f")[0]] == ["a", "b", "c d", "e", "f g", "h", "i j"]


def test_brat_as_a_folder_a_file_and_a_zip():
    write("d/a.txt", "\ufeff" + TEXT)
    lines = ["T1\tNAME 1 10;11 20\tZephyrine Oxenbould", "T2\tCITY 30 34\tLyme"]
    write("d/a.ann", "\r\n".join([*lines, "R1\tIn Arg1:T1 Arg2:T2", "#1\tAnnotatorNotes T1\tx"]))
    write("d/b.txt", "Not yet labelled")
    with zipfile.ZipFile("d.zip", "w") as archive:
        for file in Path("d").iterdir():
            archive.write(file)
    for path in "d", "d/a.ann", "d/a.txt", "d.zip":
        assert read(path) == [[("NAME", "Zephyrine"), ("NAME", "Oxenbould"), LABELS[1]]]
    suite = leakbench.load_suite("d.zip")
    (case,) = suite
    assert (case.id, [label.entity for label in case.identifiers]) == ("a", ["T1", "T1", None])
    assert "In the suite, texts skipped for having no .ann file: 1." in suite.notes
    before = leakbench.load_suite("d/a.ann").sha256
    write("d/a.txt", "\ufeff" + TEXT + " still")
    assert leakbench.load_suite("d/a.ann").sha256 != before


def test_a_systems_brat_needs_no_texts():
    write("gold/a.txt", TEXT)
    write("gold/a.ann", "T1\tNAME 0 19\tZephyrine Oxenbould\nT2\tCITY 29 33\tLyme")
    write("system/a.ann", "T1\tCITY 29 33\tLyme")
    counts = leakbench.score("gold", "system").scorecard.counts
    assert (counts.removed, counts.leaked) == (1, 1)


def test_lucairn_counts_utf_16_and_finds_its_table():
    entity = {"category": "NAME", "value": "Ada", "start_char": 3, "end_char": 6}
    write_lines("ground-truth.jsonl", [{"row_index": 18, "entities": [entity]}])
    with pytest.raises(LeakbenchError, match="beside it"):
        read("ground-truth.jsonl")
    write("subset.csv", "original_row_index,,transcription\n18,18,🙂 Ada is well\n")
    (case,) = leakbench.load_suite("ground-truth.jsonl")
    assert (case.id, case.identifiers[0].start, case.partly_labelled) == ("18", 2, True)
    assert read(".") == [[("NAME", "Ada")]]
    assert leakbench.score(".", "ground-truth.jsonl").scorecard.counts.removed == 1
    write("subset.csv", "original_row_index,transcription\n18,🙂 Ada is well\n19,More\n")
    with pytest.raises(LeakbenchError, match="line 3: the ground truth has no line"):
        read("ground-truth.jsonl")


def test_one_label_studio_export_holds_both_sides():
    task = {"data": {"text": TEXT}, "annotations": [result()], "predictions": [result(SPANS[:1])]}
    cancelled = {"data": {"text": "Later"}, "annotations": [result([], was_cancelled=True)]}
    write("f", [task, cancelled])
    card = leakbench.score("f", "f").scorecard
    assert (card.counts.cases, card.counts.removed, card.counts.leaked) == (1, 1, 1)
    assert "In the suite, tasks skipped as unlabelled or cancelled: 1." in card.notes


def test_skipped_rows_are_counted_in_a_run(cli):
    write_lines("f", [FILES["prodigy"] | {"answer": a} for a in ("reject", "accept", "ignore")])
    assert "skipped as rejected or ignored: 2." in cli("run", "f", "--target", "none").out


def test_a_wide_table_with_several_values_in_a_cell():
    write(
        "f.csv", 'text,Names,ward,keep\nAda met Bo on 5 mg,Ada; Bo,7,5 mg\n,,8,\nCy,"[""Cy""]",9,'
    )
    assert read("f.csv") == [[("Name", "Ada"), ("Name", "Bo")], [("Name", "Cy")]]
    assert leakbench.load_suite("f.csv").notes == [
        "In the suite, columns passed over as naming no type: 1.",
        "In the suite, rows skipped for having no text: 1.",
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("f", "Zephyrine O\nb O\nOxenbould\nc O\n", "line 3: a CoNLL line"),
        ("f", '<!DOCTYPE r [<!ENTITY e "Zephyrine">]><r><TEXT>&e;</TEXT></r>', "XML entities"),
        ("f.xml", "<r>\n<TEXT>Zephyrine</r>", "line 2: this is not well-formed"),
        ("f.xml", "<r><TEXT>a <PHI>Zephyrine</PHI></TEXT></r>", "not i2b2-style"),
        ("f.xml", "<r>" * 201 + "</r>" * 201, "`nesting`"),
        ("f.ann", "T1\tNAME 0 9\tZephyrine", "no .txt file"),
        ("f", FILES["asq-phi"].replace('"Lyme"', '"Bath"'), "line 5: a labelled value is nowhere"),
        ("f.csv", f"text,name\n{TEXT},Ada\n", "convert --known"),
        ("f.csv", f"text,ward\n{TEXT},7\n", "table with no labels"),
        ("f", {"a": [[0, 9]]}, "no text"),
        ("f", FILES["prodigy"] | {"answer": "reject"}, "no usable cases"),
        ("f", {"text": TEXT, "label": [["Zephyrine", 9, "X"]]}, "neither [start, end, type]"),
    ],
)
def test_bad_input_names_its_cause_and_quotes_no_text(name, content, cause):
    with pytest.raises(LeakbenchError) as error:
        read(write(name, content))
    assert cause in str(error.value) and "Zephyrine" not in str(error.value)


def test_labels_with_no_quote_that_cut_a_word_are_noted():
    write("f", {"text": "In Westberlin", "label": [[7, 13, "CITY"]]})
    assert "may call for --offsets: 1." in leakbench.load_suite("f").notes[0]


@pytest.mark.parametrize("name", ["bio", "wide", "asq-phi"])
def test_offsets_never_move_labels_that_had_none(name):
    with pytest.raises(LeakbenchError, match="use --offsets code-points"):
        read(write("f", FILES[name]), offsets=["inclusive"])


def test_a_systems_documents_pair_by_text_whatever_their_order_and_ids():
    rows = [{"id": 1, "text": "Ada is in", "label": [[0, 3, "X"]]}, FILES["doccano"]]
    write_lines("system", [rows[1] | {"id": 1}, rows[0] | {"id": 99}])
    assert leakbench.score(write_lines("gold", rows), "system").scorecard.counts.removed == 3
    write_lines("system", [rows[0] | {"text": "Bob is in"}])
    with pytest.raises(LeakbenchError, match="line 1: its text is not that of any case"):
        leakbench.score("gold", "system")


def test_redacted_text_is_the_evidence_even_beside_labelled_spans():
    output = FILES["prodigy-by-script"] | {"text": "[NAME] lives in Lyme"}
    run = leakbench.score(write("gold", FILES["prodigy"]), write("system", output))
    assert (run.scorecard.counts.removed, run.scorecard.counts.leaked) == (1, 1)


def test_conll_pairs_by_position_even_where_tokens_are_respelled():
    write("gold", "& O\nAda B-X\nis O\n\nBo B-X\n")
    card = leakbench.score("gold", write("system", "&amp; O\nAda B-X\nis O\n")).scorecard
    assert (card.counts.removed, card.counts.errored, card.metrics["precision"].value) == (1, 1, 1)
    assert any("paired by position: 1." in note for note in card.notes)
    for content, cause in ("Ada B-X\nis O\n", "has 2 tokens"), ("a O\nb B-X\nc O", "most tokens"):
        with pytest.raises(LeakbenchError, match=cause):
            leakbench.score("gold", write("system", content))
