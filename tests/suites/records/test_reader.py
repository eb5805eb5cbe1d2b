"""Records in the layouts of public data sets and services. All content is invented."""

import json
import zipfile
from pathlib import Path

import pytest

import leakbench
from leakbench import LeakbenchError
from tests.marked import write_lines
from tests.suites.labelled.test_formats import LABELS, SPANS, TEXT, read, regions, spans, write
from tests.suites.tables.test_table import as_csv

WORDS, TAGS = TEXT.split(), ["B-NAME", "I-NAME", "O", "O", "B-CITY"]
PLAIN = spans("start", "end", "label")
QUOTED = [each | {"value": TEXT[each["start"] : each["end"]]} for each in PLAIN]
PIECES = {
    "mbert_tokens": ["Zephyr", "##ine", "Oxenbould", "lives", "in", "Lyme"],
    "mbert_token_classes": ["B-NAME", "I-NAME", "I-NAME", "O", "O", "B-CITY"],
}
RECORDS = {
    "ai4privacy-400k": {"source_text": TEXT, "masked_text": "[NAME]", "privacy_mask": QUOTED}
    | PIECES,
    "ai4privacy-first": {
        "masked_text": "[NAME_1] lives in [CITY_1]",
        "unmasked_text": TEXT,
        "privacy_mask": "{'[NAME_1]': 'Zephyrine Oxenbould', '[CITY_1]': 'Lyme'}",
        "span_labels": "[[0, 19, 'NAME_1'], [19, 29, 'O'], [29, 33, 'CITY_1']]",
    },
    "word-pieces": {"source_text": TEXT} | PIECES,
    "gretel-finance": {"index": 4, "generated_text": TEXT, "pii_spans": json.dumps(PLAIN)},
    "wikiann": {"tokens": WORDS, "ner_tags": TAGS, "spans": ["NAME: Zephyrine Oxenbould"]},
    "conll-2003": {"tokens": WORDS, "chunk_tags": ["B-NP"] * 5, "ner_tags": TAGS},
    "io-tags": {"tokens": WORDS, "ner_tags": ["NAME", "NAME", "O", "O", "CITY"]},
    "tags-in-a-string": {"sentence": TEXT, "word_labels": ",".join(TAGS)},
    "numpy": {"tokens": str(WORDS).replace(",", ""), "labels": str(TAGS).replace(",", "\n")},
    "gliner-with-text": {
        "text": TEXT,
        "tokenized_text": WORDS,
        "ner": [[0, 1, "NAME"], [4, 4, "CITY"]],
    },
    "quoted-tokens": {
        "tokens": WORDS,
        "entities": [QUOTED[0] | {"end": 2}, QUOTED[1] | {"start": 4, "end": 5}],
    },
    "by-type": {"text": TEXT, "pii": {"NAME": ["Zephyrine Oxenbould"], "CITY": "Lyme"}},
    "by-value": {"text": TEXT, "entities": {"Zephyrine Oxenbould": "NAME", "Lyme": "CITY"}},
    "pairs": {"content": TEXT, "entities": [["Zephyrine Oxenbould", "NAME"], ["CITY", "Lyme"]]},
    "type-first": {"Text": TEXT, "Entities": [[t, s, e] for s, e, t in SPANS]},
    "with-quotes": {"text": TEXT, "spans": [[TEXT[s:e], s, e, t] for s, e, t in SPANS]},
    "ranges": {"text": TEXT, "spans": [{"span": [s, e], "entity": t} for s, e, t in SPANS]},
    "gliner-test-set": {
        "sentence": TEXT,
        "entities": [{"name": TEXT[s:e], "type": t, "pos": [s, e]} for s, e, t in SPANS],
    },
    "quote-in-lower-case": {"text": TEXT, "spans": [PLAIN[0], PLAIN[1] | {"text": "lyme"}]},
    "tags-in-tokens": {
        "tokens": [{"text": w, "label": t} for w, t in zip(WORDS, TAGS, strict=True)]
    },
    "loose-tags": {"tokens": WORDS, "labels": ["b_NAME", "i_NAME", "0", "o", "b_CITY"]},
    "by-annotator": {"text": TEXT, "annotations": [{"user": 1, "spans": [e]} for e in PLAIN]},
    "mentions": {"text": TEXT, "entities": [{"type": t, "offsets": [[s, e]]} for s, e, t in SPANS]},
    "with-options": {"content": TEXT, "options": [{"id": 1, "text": "Yes"}], "spans": PLAIN},
    "parallel": {
        "text": TEXT,
        "spans": {"start": [0, 29], "end": [19, 33], "label": ["NAME", "CITY"]},
    },
    "tags-of-any-name": {"tokens": WORDS, "ent_tags": TAGS},
    "tags-with-spaces": {"text": TEXT, "labels": " ".join(TAGS)},
    "bigbio": {
        "passages": [
            {"text": [TEXT[:19]], "offsets": [[0, 19]]},
            {"text": [TEXT[20:]], "offsets": [[20, 33]]},
        ],
        "entities": [{"type": t, "text": [TEXT[s:e]], "offsets": [[s, e]]} for s, e, t in SPANS],
    },
    "any-name": {"body": TEXT, "marks": PLAIN},
    "two-fields": {"text": TEXT, "spans": PLAIN[:1], "pii": {"CITY": ["Lyme"]}},
    "with-a-class": {"text": TEXT, "label": "travel", "tags": ["short"], "entities": PLAIN},
    "spacy-2": {"tokens": [{"orth": w, "ner": t} for w, t in zip(WORDS, TAGS, strict=True)]},
    "types-in-a-list": {"tokenized_text": WORDS, "ner": [[0, 1, ["NAME"]], [4, 4, ["CITY"]]]},
    "numbered": {"text": TEXT, "entities": [[7, *span] for span in SPANS]},
    "points": {
        "content": TEXT,
        "annotation": [{"label": [t], "points": [{"start": s, "end": e}]} for s, e, t in SPANS],
    },
    "pubannotation": {
        "text": TEXT,
        "denotations": [{"span": {"begin": s, "end": e}, "obj": t} for s, e, t in SPANS],
    },
    "parts-of-speech": {"tokens": WORDS, "tags": ["NNP", "NNP", "VBZ", "IN", "NNP"], "ner": TAGS},
    "tags-from-spans": {
        "text": TEXT,
        "spans": PLAIN,
        "tokens": WORDS,
        "tags": ["B-PER", "L-PER", "O", "O", "U-GPE"],
    },
    "more-in-span-labels": {"text": TEXT, "spans": PLAIN[:1], "span_labels": SPANS[1:]},
    "with-predictions": {"text": TEXT, "spans": PLAIN, "predictions": [[20, 25, "X"]]},
}


@pytest.mark.parametrize("name", RECORDS)
def test_each_layout_in_each_container(name):
    record = RECORDS[name]
    other = record | {"id": "b"}
    assert read(write_lines("f.jsonl", [record, other])) == [LABELS] * 2
    for whole in [record, other], {"v": 1, "data": [record, other]}, {"a": record, "b": record}:
        assert read(write("f.json", whole)) == [LABELS] * 2
        assert read(write("f.json", json.dumps(whole, indent=1))) == [LABELS] * 2
    for spell in json.dumps, repr:
        cells = [each if isinstance(each, str) else spell(each) for each in record.values()]
        assert read(write("f.csv", as_csv([[*record], cells]))) == [LABELS]


@pytest.mark.parametrize("name", ["ai4privacy-400k", "wikiann", "parallel", "ranges"])
def test_parquet_with_nested_columns(name):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(pyarrow.Table.from_pylist([RECORDS[name]]), "f")
    assert read("f") == [LABELS]


def test_a_plain_table_may_be_json():
    record = {"text": TEXT, "NAME": "Zephyrine Oxenbould", "CITY": ["Lyme"]}
    assert read(write_lines("f", [record])) == [LABELS]


def test_a_cell_that_spells_an_object_is_not_guessed_to_be_the_text():
    cells = [repr({"content": TEXT}), repr(PLAIN)]
    with pytest.raises(LeakbenchError, match="--field text=NAME"):
        read(write("f.csv", as_csv([["text_snippet", "annotations"], cells])))


def test_a_list_or_an_object_for_each_column():
    assert read(write("f", {"text": [TEXT, "Hi"], "spans": [PLAIN, []]})) == [LABELS, []]
    assert read(write("f", {"tokens": {"0": WORDS}, "tags": {"0": TAGS}})) == [LABELS]


def test_records_under_their_ids_stay_apart():
    keyed = {"a": {"text": TEXT, "spans": PLAIN}, "b": {"text": "Hi"}}
    assert read(write("f", keyed)) == [LABELS, []]


def test_predictions_never_stand_in_for_true_labels_nor_these_for_them():
    rows = [{"text": TEXT, "spans": PLAIN}, {"text": TEXT + ".", "predictions": PLAIN}]
    assert read(write_lines("f", rows)) == [LABELS, []]
    assert leakbench.score("f", "f").scorecard.counts.leaked == 2


def test_keep_labels_are_read():
    (case,) = leakbench.load_suite(write("f", [{"text": TEXT, "ents": PLAIN, "keep": ["lives"]}]))
    assert [(each.start, each.end) for each in case.keep] == [(20, 25)]


def test_field_names_what_is_not_found(cli):
    marks = [{"from": s, "to": e, "what": t} for s, e, t in SPANS]
    write("f", [{"key": "k1", "a": {"b": TEXT, "c": "Some other words that are long"}, "m": marks}])
    assert "Its fields are `key`, `a.b`, `a.c`, `m`" in cli("convert", "f", "--out", "s").err
    pairs = "id=key", "text=a.b", "labels=m", "start=from", "end=to", "type=what"
    flags = [word for pair in pairs for word in ("--field", pair)]
    assert cli("convert", "f", "--out", "s", *flags).code == 0
    assert (read("s"), [*leakbench.load_suite("s").ids]) == ([LABELS], ["k1"])
    assert cli("run", "f", "--target", "none", *flags).code == 0
    write_lines("o", [{"key": "k1", "clean": "[NAME] lives in Lyme"}])
    fields = dict(pair.split("=") for pair in pairs) | {"text": ["a.b", "clean"]}
    counts = leakbench.score("f", "o", fields=fields).scorecard.counts
    assert (counts.removed, counts.leaked) == (1, 1)
    for wrong, cause in ("labels=n", "no field `n`"), ("tags=m", "ROLE=PATH"):
        assert cause in cli("convert", "f", "--out", "t", *flags, "--field", wrong).err
    assert "have a field `n`" in cli("score", "s", "o", "--field", "text=n").err


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"text": TEXT, "spans": PLAIN[:1], "more": PLAIN[1:]}, "--field labels=more"),
        ({"text": TEXT, "spans": [], "meta": {"x": [{"y": PLAIN}]}}, "`meta.x` seems to hold"),
        ({"text": TEXT, "offsets": [[0, 9]]}, "--field labels=offsets"),
        ({"text": TEXT, "span": PLAIN[0]}, "--field labels=span"),
        ({"text": TEXT, "label": SPANS, "more": [["Lyme", "X"]]}, "--field labels=more"),
        ({"text": TEXT, "label": ["Ada"]}, "nowhere in its text"),
        ({"text": TEXT, "reply": {"text": TEXT[1:], "spans": PLAIN[:1]}}, "beside another text"),
        ({"text": TEXT, "spans": [{"text": "in Lyme", "spans": [[3, 7, "X"]]}]}, "of their own"),
        ({"text": TEXT, "spans": [{"start": "/p", "startOffset": 0, "endOffset": 9}]}, "HTML"),
        ({"text": TEXT, "names": ["Zephyrine"]}, "`names` seems to hold"),
        ({"tokens": WORDS, "ner_tags": ["O"] * 5, "second": TAGS}, "`second` seems to hold"),
        ({"tokens": WORDS, "ner_tags": [1, 2, 0, 0, 3]}, "numbers for tags"),
        ({"tokens": WORDS, "ner_tags": TAGS[1:]}, "4 tags for 5 tokens"),
        ({"text": TEXT, "tokens": WORDS[1:], "tags": TAGS[1:]}, "token 1 is not next"),
        ({"tokens": WORDS, "entities": [[0, 2, "NAME"]]}, "--offsets inclusive"),
        ({"text": TEXT, "tokens": WORDS, "entities": [[0, 2, "NAME"]]}, "--offsets inclusive"),
        ({"tokenized_text": WORDS, "ner": [[4, 5, "CITY"]]}, "no range of its 5 tokens"),
        ({"text": TEXT, "spans": [QUOTED[0] | {"start": 1}]}, "quotes other text"),
        ({"text": TEXT, "spans": [PLAIN[0] | {"word": "Lyme"}]}, "quotes other text"),
        ({"text": TEXT, "label": SPANS[:1], "home": "Lyme"}, "--field labels=home"),
        ({"text": TEXT, "label": SPANS[:1], "values": {"CITY": "Lyme"}}, "labels=values.CITY"),
        ({"tokens": [{"id": 0}], "ner_tags": ["B-X"]}, "--field text=NAME"),
        ({"text": TEXT, "spans": {"NAME: Zephyrine": [[0, 19]]}}, "quotes other text"),
        ({"text": TEXT, "spans": [{"start": 0, "label": "X"}]}, "--field end=NAME"),
        ({"text": TEXT, "spans": str(PLAIN)[:-9]}, "cut short"),
        ({"text": TEXT, "pii": {"NAME": ["Ada"]}}, "line 2, `pii`: a labelled value is nowhere"),
        ({"text": TEXT, "spans": [], "Zephyrine": [[0, 9, "X"]]}, "name withheld"),
        ({"text": None, "summary": TEXT, "spans": PLAIN}, "--field text=NAME"),
        ({"spans": PLAIN}, "--field text=NAME"),
    ],
)
def test_a_label_that_cannot_be_read_stops_the_command(record, cause):
    with pytest.raises(LeakbenchError) as error:
        read(write_lines("f", [{"text": TEXT, "label": SPANS}, record]))
    assert cause in str(error.value) and "Zephyrine" not in str(error.value)


def test_offsets_says_where_a_span_of_tokens_ends():
    write("f", [{"tokens": WORDS, "entities": [[0, 1, "X"]]}])
    assert read("f", offsets=["inclusive"]) == [[("X", "Zephyrine Oxenbould")]]
    assert read("f", offsets=["exclusive"]) == [[("X", "Zephyrine")]]


@pytest.mark.parametrize("name", ["identifiers", "spans"])
def test_a_repeated_key_stops_the_command(name):
    first = json.dumps({"id": "a", "text": TEXT, name: spans("start", "end", "type")})
    with pytest.raises(LeakbenchError, match=f"line 1: it has `{name}` twice"):
        read(write("f", f'{first[:-1]}, "{name}": []}}\n'))


def test_a_column_whose_cells_stand_in_the_text_is_read_or_left_out_by_name():
    write("f.csv", f"text,name,home\n{TEXT},Zephyrine Oxenbould,Lyme\n")
    write("f.json", [{"text": TEXT, "entities": PLAIN[:1], "city": "Lyme"}])
    for path, known, other in ("f.csv", "name", "home"), ("f.json", "entities", "city"):
        with pytest.raises(LeakbenchError, match=f"--field labels={known} --field labels={other}"):
            read(path)
        assert read(path, fields={"labels": [known, other]})[0][1] == (other, "Lyme")
        assert len(read(path, fields={"labels": known})[0]) == 1


def test_a_column_that_stands_in_few_texts_stops_the_command_unless_by_chance():
    def table(*cells):
        texts = ["Ada is 100, open on Monday at 22 914 with Bo", *["Ada rang"] * (len(cells) - 1)]
        rows = [[text, "Ada", cell] for text, cell in zip(texts, cells, strict=True)]
        return write("f.csv", as_csv([["text", "name", "other"], *rows]))

    for cells in ("22 914", "31 007", "58 112"), ("Monday", "Friday", "Sunday"):
        with pytest.raises(LeakbenchError, match=r"1 of 3 rows.*--field labels=other"):
            read(table(*cells))
    for cells in ("100", "101", "102"), ("open", "shut", "new"), ("Monday", *["Friday"] * 3):
        assert read(table(*cells)) == [[("name", "Ada")]] * len(cells)


@pytest.mark.parametrize(
    ("start", "shifts", "counting"),
    [
        ("Dr ", (0, -1), "inclusive"),
        ("Dr ", (1, 1), "one-based"),
        ("🙂 ", (1, 1), "utf-16"),
        ("Grüße ", (2, 2), "bytes"),
        ("Hi\r\n\r\n", (-2, -2), "lf"),
    ],
)
def test_a_file_that_plainly_counts_in_another_way_is_refused(start, shifts, counting):
    moved = [[s + len(start) + shifts[0], e + len(start) + shifts[1], t] for s, e, t in SPANS]
    write("f", [{"text": f"{start}{TEXT} Regis", "entities": moved}])
    with pytest.raises(LeakbenchError, match=f"use --offsets {counting}"):
        read("f")
    assert read("f", offsets=[counting]) == [LABELS]
    assert read("f", offsets=["code-points"]) != [LABELS]


def test_word_pieces_that_the_tokenizer_did_not_know():
    pieces = {
        "source_text": "Hi 🙂, Ǯoe-Ada",
        "mbert_tokens": ["Hi", "[UNK]", ",", "[UNK]", "-", "Ada"],
    }
    tags = ["O", "O", "O", "B-X", "I-X", "I-X"]
    assert read(write("f", [pieces | {"mbert_token_classes": tags}])) == [[("X", "Ǯoe-Ada")]]
    unlabelled = {"source_text": "Café", "privacy_mask": [], "mbert_tokens": ["cafe"]}
    assert read(write("f", [unlabelled | {"mbert_token_classes": ["O"]}])) == [[]]


def test_one_of_spacys_pairs_alone_on_a_line():
    assert read(write("f", [TEXT, {"entities": SPANS}])) == [LABELS]


@pytest.mark.parametrize("comment", ["#\tnews.example [2009-10-17]\t", "# id 0d88\tdomain=en"])
def test_a_conll_comment_with_a_tab(comment):
    lines = [f"{word}\t{tag}" for word, tag in zip(WORDS, TAGS, strict=True)]
    assert read(write("f", "\n".join([comment, *lines]))) == [LABELS]


def test_a_table_of_tokens_is_named_with_the_way_out():
    with pytest.raises(LeakbenchError, match=r"one token a row.*CoNLL"):
        read(write("f.csv", "Sentence #,Word,POS,Tag\nSentence: 1,Ada,NNP,B-per\n"))


def test_annotators_are_joined():
    tasks = [{"id": 7, "text": TEXT, "ner": regions([span])} for span in (*SPANS, SPANS[0])]
    assert read(write("f", tasks)) == [LABELS]
    with zipfile.ZipFile("f.zip", "w") as archive:
        for name, span in zip("ab", SPANS, strict=True):
            archive.writestr(f"{name}.jsonl", json.dumps({"id": 1, "text": TEXT, "label": [span]}))
    assert read("f.zip") == [LABELS]


def test_ids_stay_as_baselines_hold_them_and_a_shared_one_is_numbered():
    def ids(*records):
        return [*leakbench.load_suite(write_lines("f", records)).ids]

    assert ids({"uid": "u", "text": TEXT, "spans": PLAIN}) == ["doc-1"]
    nemotron = {"uid": "u", "text": TEXT, "spans": str(PLAIN)}
    assert ids(nemotron, nemotron | {"text": TEXT + "."}) == ["u", "u (2)"]


GOLD = [
    {"id": "a", "text": TEXT, "identifiers": spans("start", "end", "type")},
    {"id": "b", "text": "🙂🙂 Ada rang", "identifiers": [{"value": "Ada", "type": "NAME"}]},
]
HALF = "[NAME] lives in Lyme"


def verdicts(outputs, **options):
    counts = leakbench.score(GOLD, outputs, **options).scorecard.counts
    return counts.removed, counts.leaked, counts.errored


def test_replies_as_they_are_saved():
    replies = [
        {"Entities": [{"Type": "NAME", "BeginOffset": 0, "EndOffset": 19}]},
        {"Entities": []},
    ]
    assert verdicts(write_lines("f", replies)) == (1, 2, 0)
    write("d/b.json", replies[1]), write("d/a.json", replies[0])
    assert verdicts("d") == (1, 2, 0)
    with pytest.raises(LeakbenchError, match="one for each of the suite's 2 cases"):
        verdicts(write_lines("f", replies[:1]))
    places = {"codepointRange": {"end": "19"}}, {"byte_range": {"start": 9, "end": 12}}
    findings = [{"result": {"findings": [{"location": each}]}} for each in places]
    assert verdicts(write_lines("f", findings)) == (2, 1, 0)
    assert verdicts(write_lines("f", [findings[0], {"result": {}}])) == (1, 2, 0)
    assert verdicts(write_lines("f", [{"id": "a", "item": {"value": HALF}}])) == (1, 1, 1)
    azure = {
        "documents": [{"id": "a", "redactedText": HALF, "entities": []}],
        "errors": [{"id": "b", "error": {"code": "InvalidArgument"}}],
    }
    assert verdicts(write("f", {"results": azure})) == (1, 1, 1)


@pytest.mark.parametrize(
    "record",
    [
        {"text": TEXT, "redacted_text": HALF, "spans": spans("start", "end", "type")},
        {"text": TEXT, "masked_text": HALF, "entities": PLAIN},
        {"text": HALF, "entities": PLAIN},
        GOLD[0] | {"redacted_text": HALF},
        RECORDS["ai4privacy-400k"] | {"text": HALF},
        RECORDS["ai4privacy-400k"] | {"predicted_spans": PLAIN[:1]},
        {"input_text": TEXT, "spans": PLAIN, "predictions": PLAIN[:1]},
        {"original_text": TEXT, "clean_text": HALF, "entities": PLAIN},
        {"text": TEXT, "redacted": {"text": HALF}},
        {"input": TEXT, "entities": [{"text": "Zephyrine Oxenbould", "type": "NAME"}]},
    ],
)
def test_a_system_earns_nothing_by_what_it_claims_or_copies(record):
    assert verdicts(write_lines("f", [{"id": "a"} | record])) == (1, 1, 1)


@pytest.mark.parametrize(
    "more", [{"removed": PLAIN}, {"found": QUOTED}, {"original_text": TEXT, "entities": PLAIN}]
)
def test_a_text_that_came_back_whole_leaks_whatever_is_claimed(more):
    assert verdicts(write_lines("f", [{"id": "a", "text": TEXT} | more])) == (0, 2, 1)


@pytest.mark.parametrize(
    ("record", "result", "given", "removed"),
    [
        ({"text": TEXT, "entities": PLAIN}, "text", "text", 0),
        ({"text": TEXT, "spans": PLAIN}, "text", "text", 0),
        ({"text": TEXT, "detected_spans": PLAIN}, "text", "text", 0),
        ({"response": TEXT, "entities": PLAIN}, "response", "response", 0),
        ({"input": TEXT, "result": HALF, "entities": PLAIN}, "result", "input", 1),
    ],
)
def test_a_text_beside_spans_must_be_named_as_input_or_result(record, result, given, removed):
    write_lines("f", [{"id": "a"} | record])
    with pytest.raises(LeakbenchError, match=f"--field text={result},.*--field input={given}"):
        verdicts("f")
    assert verdicts("f", fields={"text": result}) == (removed, 2 - removed, 1)
    assert verdicts("f", fields={"input": given}) == (2, 0, 1)


def test_the_input_is_not_judged_in_place_of_a_result_under_another_name():
    write_lines("f", [{"id": "a", "text": TEXT, "filtered": HALF}])
    write("f.csv", as_csv([["id", "text", "filtered"], ["a", TEXT, HALF]]))
    for name in "f", "f.csv":
        with pytest.raises(LeakbenchError, match="--field text=filtered"):
            verdicts(name)
        assert verdicts(name, fields={"text": "filtered"}) == (1, 1, 1)


def test_the_field_that_is_named_is_judged_although_another_hides_more():
    write_lines("f", [{"id": "a", "text": "[NAME] lives in [CITY]", "sent": HALF}])
    assert verdicts("f", fields={"text": "sent"}) == (1, 1, 1)


def test_a_text_that_alone_names_its_case_is_the_input():
    write_lines("f", [{"text": TEXT, "entities": PLAIN, "why": "It has a name in it"}])
    assert verdicts("f") == (2, 0, 1)
    write_lines("f", [{"text": TEXT, "entities": PLAIN, "result": HALF}])
    with pytest.raises(LeakbenchError, match="--field text=result"):
        verdicts("f")
    assert verdicts("f", fields={"text": "result"}) == (1, 1, 1)


def test_the_input_of_another_suite_is_not_taken_for_a_redacted_text():
    with pytest.raises(LeakbenchError, match="not that of any case"):
        verdicts(write_lines("f", [{"id": "a", "source_text": "Other", "predictions": []}]))


def test_replies_with_no_id_must_fit_the_cases_in_their_order():
    texts = [{"redacted_text": HALF}, {"redacted_text": GOLD[1]["text"]}]
    assert verdicts(write_lines("f", texts)) == (1, 2, 0)
    with pytest.raises(LeakbenchError, match="words of another case"):
        verdicts(write_lines("f", texts[::-1]))
    replies = [{"Entities": [{"BeginOffset": 3, "EndOffset": 6}]}, {"Entities": []}]
    with pytest.raises(LeakbenchError, match="cut words"):
        verdicts(write_lines("f", replies))


def test_replies_that_name_their_place_or_are_saved_under_an_id():
    found = [{"Type": "NAME", "BeginOffset": 0, "EndOffset": 19}]
    batch = [{"Index": 1, "Entities": []}, {"Index": 0, "Entities": found}]
    job = [{"File": "b.txt", "Entities": []}, {"File": "a.txt", "Entities": found}]
    for whole in {"ResultList": batch}, job, {"b": [], "a": found}:
        assert verdicts(write("f", whole)) == (1, 2, 0)
    reply = {"results": {"documents": [{"id": "0", "redactedText": HALF}]}}
    assert verdicts(write("f", {"id": "a", "tasks": {"items": [reply]}})) == (1, 1, 1)
    assert verdicts(write("f.csv", f"id,text\na,{HALF}\n")) == (1, 1, 1)


def test_outputs_that_may_be_the_answers_are_refused():
    for record in RECORDS["ai4privacy-400k"], {"text": TEXT, "spans": PLAIN, "mine": PLAIN[:1]}:
        with pytest.raises(LeakbenchError, match="--field labels="):
            verdicts(write_lines("f", [record]))


def test_a_record_without_its_redacted_text_is_errored():
    rows = [{"id": "a", "redacted_text": HALF}, GOLD[1] | {"redacted_text": None}]
    assert verdicts(write_lines("f", rows)) == (1, 1, 1)
    grid = [["id", "text", "redacted_text"], ["a", TEXT, HALF], ["b", GOLD[1]["text"], ""]]
    assert verdicts(write("f.csv", as_csv(grid))) == (1, 1, 1)


@pytest.mark.parametrize("name", ["text", "redacted_text"])
def test_a_lone_surrogate_costs_one_case(name):
    rows = [{"id": "b", name: "\ud83d [NAME] rang"}, {"id": "a", name: HALF + " \\ud83d 🙂"}]
    Path("f").write_text("\n".join(map(json.dumps, rows)))
    assert verdicts("f") == (1, 1, 1)


def test_spans_that_another_unit_would_mend_are_noted():
    write_lines("f", [{"id": "b", "spans": [{"start": 5, "end": 8}]}])
    notes = leakbench.score(GOLD, "f").scorecard.notes
    assert any("would not with --output-offsets utf-16: 1." in note for note in notes)
