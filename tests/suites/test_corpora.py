"""The counts of the public corpora, as their own documentation gives them."""

import json
from collections import Counter
from itertools import combinations, pairwise

import pytest

import leakbench
from leakbench.suites import Reading
from leakbench.suites.formats import detect
from leakbench.suites.labels import find_values


def documents(path, is_output=False):
    """As the reader gives them: labels in the file's order, with what they quote."""
    reading = Reading(is_output=is_output)
    return list(detect(path, reading).read(reading, Counter()))


def json_lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def ranges(document):
    return [(label.start, label.end) for label in document.identifiers]


@pytest.mark.parametrize(
    ("name", "format_name", "cases", "identifiers", "types", "unlabelled"),
    [
        ("asq-phi/synthetic_clinical_queries.txt", "ASQ-PHI", 1051, 2973, 13, 219),
        ("presidio-synth/synth_dataset_v2.json", "presidio-research", 1500, 2863, 17, 113),
        ("meddocan/gold-brat", "brat", 15, 347, 14, 0),
        ("meddocan/gold-xml", "i2b2 XML", 15, 347, 14, 0),
        ("label-studio/dab_subset.json", "Label Studio", 16, 888, 9, 0),
        ("doccano/export_sequence.jsonl", "doccano", 3, 4, 3, 0),
        ("doccano/export_relation.jsonl", "doccano", 1, 4, 3, 0),
        ("doccano/test_overlapping.jsonl", "doccano", 1, 1, 1, 0),
        ("prodigy/fashion_brands_eval.jsonl", "Prodigy", 500, 238, 1, 371),
    ],
)
def test_counts(corpora, name, format_name, cases, identifiers, types, unlabelled):
    suite = leakbench.load_suite(corpora / name)
    sizes = [len(case.identifiers) for case in suite]
    assert (suite.format, len(sizes), sum(sizes)) == (format_name, cases, identifiers)
    assert (len(suite.types), sizes.count(0), suite.synthetic) == (types, unlabelled, False)


@pytest.mark.parametrize(
    ("name", "splits", "direct", "quasi", "no_mask"),
    [
        ("test31.json", {"test": 31}, 71, 855, 501),
        ("train-dev113.json", {"train": 92, "dev": 21}, 238, 3247, 1701),
    ],
)
def test_tab(corpora, name, splits, direct, quasi, no_mask):
    cases = list(leakbench.load_suite(corpora / "tab" / name))
    assert Counter(case.meta["split"] for case in cases) == splits
    scopes = Counter(label.scope for case in cases for label in case.identifiers)
    assert scopes == {"deterministic": direct, "quasi": quasi}
    assert sum(len(case.keep) for case in cases) == no_mask


@pytest.mark.parametrize(
    ("name", "documents", "sentences", "tokens", "entities", "hashes"),
    [
        ("emerging.test.annotated", 1, 1287, 23394, 1079, 247),
        ("uh_ritual", 1, 1287, 23394, 617, 247),
        ("wikigold.conll.txt", 145, 1696, 39007, 3558, 39),
    ],
)
def test_conll(corpora, name, documents, sentences, tokens, entities, hashes):
    cases = list(leakbench.load_suite(corpora / "conll" / name))
    words = [word for case in cases for word in case.text.split(" ")]
    assert (cases[-1].meta["document"], len(cases), len(words)) == (documents, sentences, tokens)
    assert (sum(len(case.identifiers) for case in cases), words.count("#")) == (entities, hashes)


@pytest.mark.parametrize(("side", "spans"), [("gold", 347), ("system", 137)])
def test_meddocan_is_the_same_in_brat_and_xml(corpora, side, spans):
    brat, xml = (
        {
            case.id: (case.text, sorted((i.start, i.end, i.type) for i in case.identifiers))
            for case in leakbench.load_suite(corpora / "meddocan" / f"{side}-{kind}")
        }
        for kind in ("brat", "xml")
    )
    assert brat == xml
    assert sum(len(labels) for _, labels in brat.values()) == spans
    assert sum(text.startswith("\ufeff") for text, _ in brat.values()) == 6


def joined(document):
    spans = []
    for start, end in sorted(set(ranges(document))):
        if spans and not any(map(str.isalnum, document.text[spans[-1][1] : start])):
            start = spans.pop()[0]
        spans.append((start, end))
    return set(spans)


def test_meddocan_spans_give_the_official_merged_score(corpora):
    """leakbench has no such convention: this holds the reader to one more official figure."""
    gold, system = (documents(corpora / "meddocan" / f"{side}-xml") for side in ("gold", "system"))
    hits = misses = false_alarms = 0

    def errors(document, matches):
        spans = set(ranges(document))
        return sum(not any(a <= start and end <= b for a, b in matches) for start, end in spans)

    for own, theirs in zip(gold, system, strict=True):
        matches = set(ranges(own)) & set(ranges(theirs)) | joined(own) & joined(theirs)
        hits += len(matches)
        misses += errors(own, matches)
        false_alarms += errors(theirs, matches)
    wholes = hits + false_alarms, hits + misses, hits + (misses + false_alarms) / 2
    assert [round(hits / whole, 4) for whole in wholes] == [0.5268, 0.1691, 0.2560]


def test_label_studio_types_and_no_break_spaces(corpora):
    cases = list(leakbench.load_suite(corpora / "label-studio"))
    labels = [(i.type, case.text[i.start : i.end]) for case in cases for i in case.identifiers]
    types = Counter(name for name, _ in labels)
    assert (types["DIREKTE"], types["KVASI"]) == (198, 608)
    assert types.total() - types["DIREKTE"] - types["KVASI"] == 82
    tasks = documents(corpora / "label-studio")
    unlike = [
        (task.text[label.start : label.end].replace("\xa0", " "), label.value)
        for task in tasks
        for label in task.identifiers
        if task.text[label.start : label.end] != label.value
    ]
    assert len(unlike) == 4 and all(there == quote for there, quote in unlike)
    raw = json.loads((corpora / "label-studio" / "dab_subset.json").read_bytes())
    kinds = Counter(item["type"] for task in raw for item in task["annotations"][0]["result"])
    assert kinds == {"labels": 888, "relation": 73}


def test_presidio_texts_may_repeat_and_spans_hold_line_ends(corpora):
    cases = list(leakbench.load_suite(corpora / "presidio-synth"))
    assert len({case.text for case in cases}) == 1392
    assert sum("\n" in c.text[i.start : i.end] for c in cases for i in c.identifiers) == 129
    assert sum(ranges(case) != sorted(ranges(case)) for case in cases) == 615


def test_tab_masks_keep_their_order_and_overlaps(corpora):
    presidio, spacy = (
        [*map(ranges, documents(corpora / "tab" / f"masks-{name}.json", is_output=True))]
        for name in ("presidio", "spacy")
    )
    assert (len(presidio), sum(map(len, presidio))) == (31, 916)
    assert (len(spacy), sum(map(len, spacy))) == (31, 1750)
    assert sum(b[0] < a[1] for each in presidio for a, b in combinations(sorted(each), 2)) == 19
    assert sum(any(b[0] < a[0] for a, b in pairwise(each)) for each in presidio) == 1


def test_asq_phi_values_that_recur_or_are_spelled_another_way(corpora):
    path = corpora / "asq-phi" / "synthetic_clinical_queries.txt"
    cases = list(leakbench.load_suite(path))
    blocks = path.read_text(encoding="utf-8").split("===PHI_TAGS===")[1:]
    tags = [
        (case, json.loads(line)["value"])
        for case, block in zip(cases, blocks, strict=True)
        for line in block.split("\n")
        if line.startswith("{")
    ]
    assert sum(case.text.count(value) > 1 for case, value in tags) == 3
    ((case, value),) = [(case, value) for case, value in tags if value not in case.text]
    assert case.id == "query-150" and find_values(case.text, [value])[value][0] in ranges(case)


def test_prodigy_quotes_and_wide_characters(corpora):
    path = corpora / "prodigy" / "fashion_brands_eval.jsonl"
    assert sum("text" in span for line in json_lines(path) for span in line["spans"]) == 36
    examples = documents(path)
    assert all(label.value for each in examples for label in each.identifiers)
    assert sum(max(each.text) > "\uffff" for each in examples) == 16


def test_doccano_relations_and_repeats(corpora):
    folder = corpora / "doccano"
    assert len(json.loads((folder / "export_relation.jsonl").read_bytes())["relations"]) == 3
    (first, second) = ranges(*documents(folder / "test_overlapping.jsonl"))
    assert first == second


def test_a_doccano_line_with_labels_and_no_text_is_malformed(corpora):
    with pytest.raises(leakbench.LeakbenchError, match="line 3: it has no text that is known"):
        leakbench.load_suite(corpora / "doccano" / "test_sequence.jsonl")
