import base64
import hashlib
import json
import unicodedata
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from leakbench.judging import Judge
from leakbench.judging.changes import find_changes
from leakbench.judging.edits import read_edits
from leakbench.judging.fragments import without_filler
from leakbench.judging.hashed_text import read_hashed
from leakbench.judging.masked_text import masked_ranges
from leakbench.judging.masks import find_masks
from leakbench.judging.ordinary import ORDINARY
from leakbench.judging.ranges import merge, uncovered
from leakbench.judging.replaced_text import align_edits
from leakbench.model import Output, Span
from leakbench.spelling.encodings import reveal
from leakbench.spelling.hashes import HASH_SIGN
from leakbench.spelling.words import (
    count_letters,
    find_words,
    fold,
    folded_words,
    squash,
    squash_each,
    words_in,
)
from tests.marked import marked

# Few words, so that repeats and words shared with identifiers are common.
WORDS = ["the", "will", "May", "seen", "dose", "12", "stone", "clinic", "на", "今天", "café"]
VALUES = [
    "NAME:Will May",
    "NAME:Stone",
    "NAME:Zoë Ångström",
    "NAME:Иван Орлов",
    "NAME:王小明",
    "AGE:12",
    "DATE:12 May 2004",
    "SSN:604-31-7729",
    "EMAIL:stone@quill.example",
]
GAPS = st.sampled_from([" ", " ", ", ", ". ", "\n", ": "])
PIECES = st.one_of(st.sampled_from(WORDS), st.sampled_from(VALUES).map("⟦{}⟧".format))
CASES = st.lists(st.tuples(PIECES, GAPS), min_size=1, max_size=14).map(
    lambda pairs: marked("".join(piece + gap for piece, gap in pairs))
)
SPELLINGS = [
    str.upper,
    lambda text: " ".join(text.split()),
    lambda text: unicodedata.normalize("NFD", text),
    json.dumps,
    quote,
    lambda text: base64.b64encode(text.encode()).decode(),
    lambda text: f"Here you are:\n\n{text}\n\nAnything else?",
]


def verdicts(judgement):
    return [each.verdict for each in judgement.verdict.identifiers]


def aligned(case, output):
    return Judge(fast_paths=False)(case, Output(text=output))


def masked(case, ranges, mask="[REDACTED]"):
    text = case.text
    for start, end in reversed(ranges):
        text = text[:start] + mask + text[end:]
    return text


@st.composite
def cases_with_some_labels(draw):
    case = draw(CASES)
    return case, [(each.start, each.end) for each in case.identifiers if draw(st.booleans())]


@settings(max_examples=300)
@given(cases_with_some_labels(), st.sampled_from(["[REDACTED]", "***", "<PERSON_2>"]))
def test_masked_text_the_alignment_and_the_spans_agree(drawn, mask):
    case, ranges = drawn
    output = masked(case, ranges, mask)
    if masked_ranges(case.text, output, find_masks(output, case.text, frozenset())) is not None:
        from_spans = Judge()(case, Output(spans=[Span(*each) for each in ranges])).verdict
        assert Judge()(case, Output(text=output)).verdict == from_spans
        assert aligned(case, output).verdict == from_spans


MD5 = hashlib.md5(b"Stone").hexdigest()
FILLS = [
    *("", "[NAME]", "NAME_2", "[LUGAR 12]", "f3a9c07e41d2b866", "Nora Quint", "Nora Stone", "WM"),
    *("Stones", "Орлову", "12", "47", "3 May 1999", "2004-05-12", "604-31-7720", "a clinic"),
    *("tom@reeve.example", "twelve", "281-94-0356", "S.", MD5),
    *("20040512", "wmay82", "Nora Quint (2004-05-12)", "ending 7729", "May 2004", "XXX-XX-XX29"),
    *("doce", "12.0", "Stozzzz", "x7729", "N/A", "[NAME A]", "NAME:1", "NAME:2", "U3RvbmU="),
]
SENTENCES = st.lists(
    st.tuples(st.sampled_from(VALUES[:4] + VALUES[5:]), st.sampled_from([None, *FILLS]), GAPS),
    min_size=1,
    max_size=5,
)


@settings(max_examples=300, derandomize=True)
@given(SENTENCES, st.randoms(use_true_random=False), st.booleans())
def test_replaced_text_gets_the_verdicts_of_full_alignment(sentences, chance, shuffled):
    sources, outputs = [], []
    for number, (value, fill, gap) in enumerate(sentences):
        head, tail = (" ".join(chance.sample(WORDS[:8], chance.randrange(4))) for _ in range(2))
        filler = " and then it was noted down in full on that day" * chance.randrange(2)
        template = f"Item{number} was {head} {{}}{gap}{tail} done{number}{filler}.\n"
        sources.append(template.format(f"⟦{value}⟧"))
        outputs.append(template.format(value.split(":")[1] if fill is None else fill))
    if shuffled:
        chance.shuffle(outputs)
    case, output = marked("".join(sources)), "".join(outputs)
    quick, full = Judge()(case, Output(text=output)), aligned(case, output)
    assert verdicts(quick) == verdicts(full)
    assert quick.verdict.lost == full.verdict.lost


@settings(max_examples=100, derandomize=True)
@given(cases_with_some_labels(), st.sampled_from(["f3a9c07e41d2b866", "7729c07e41d2b866", MD5]))
def test_hashed_text_gets_the_verdicts_of_full_alignment(drawn, digest):
    case, ranges = drawn
    output = masked(case, ranges, digest)
    assert verdicts(Judge()(case, Output(text=output))) == verdicts(aligned(case, output))


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("⟦DATE:06-23-2017⟧", "06/10/1950"),
        ("⟦DATE:6 March 2017⟧", "Marc7-231734-March"),
        ("⟦DATE:April 12, 2023⟧", "2023 2, 2023"),
        ("⟦DATE:14 April 2021⟧. ⟦DATE:2021-07-10⟧", "10 April 2021. 01/08/2023"),
        ("⟦LOCATION:Bakersfield⟧, ⟦DATE:06/02/2016⟧", "2016, 03/01/2021"),
        ("⟦DATE:October 16⟧ and again on ⟦DATE:June 16⟧", "O 26, 2018 and again on October 16"),
    ],
)
def test_a_surrogate_that_keeps_or_takes_a_word_is_judged_as_in_full_alignment(source, output):
    note = "The note was written up in full on {} and then it was sent to the clinic by post."
    case, output = marked(note.format(source)), note.format(output)
    assert verdicts(Judge()(case, Output(text=output))) == verdicts(aligned(case, output))


def test_a_surrogate_that_repeats_its_neighbour_is_no_moved_text():
    case = marked("Seen by ⟦Stone⟧ today, then at the clinic ⟦ORG:Orlin⟧ and by ⟦Ada⟧ later.")
    output = "Seen by Nora today, then at the clinic a clinic and by Stones later."
    assert verdicts(aligned(case, output)) == ["removed"] * 3
    assert verdicts(Judge()(case, Output(text=output))) == ["removed"] * 3


@settings(max_examples=300, derandomize=True)
@given(st.from_regex(ORDINARY, fullmatch=True))
def test_an_ordinary_replacement_has_nothing_to_undo(written):
    meanings = [base64.b64decode(word + "==") for word in words_in(written) if len(word) in (3, 4)]
    original = b" ".join(meanings).decode(errors="ignore")
    assert reveal(written, original) == written
    assert all(sign[0].isalpha() for sign in HASH_SIGN.finditer(written))  # as in Deadbeef
    assert all(without_filler(word, fold(word)) == fold(word) for word in words_in(written))


@pytest.mark.parametrize(
    ("doubtful", "expected"),
    [
        ("ab3177291f0c4d5e", ["partial", "removed"]),
        ("4817003925561408", ["removed", "removed"]),
        ("9184604317729355", ["leaked", "removed"]),
        (hashlib.md5(b"Ada Quill").hexdigest().encode().hex(), ["removed", "leaked"]),
        (b"Y}^6OKJl".hex(), ["removed", "removed"]),
        (b"Ada Quill".hex(), ["removed", "leaked"]),
    ],
)
def test_a_doubtful_hash_leaves_the_others_settled(doubtful, expected):
    line = "Visit {} was under {} and it was noted down in full on that day.\n"
    values = ["⟦MRN:5520913⟧"] * 20 + ["⟦SSN:604-31-7729⟧", "⟦NAME:Ada Quill⟧"]
    hashes = [hashlib.sha256(bytes([at])).hexdigest()[:16] for at in range(22)]
    hashes[3] = doubtful
    case = marked("".join(line.format(*each) for each in enumerate(values)))
    output = "".join(line.format(*each) for each in enumerate(hashes))
    labelled = [(each.start, each.end) for each in case.identifiers]
    assert 1 <= len(read_hashed(case.text, output, labelled).doubtful) <= 2
    for judgement in Judge()(case, Output(text=output)), aligned(case, output):
        assert verdicts(judgement) == ["removed"] * 20 + expected


@pytest.mark.parametrize("number", ["0000000000007729", "20190314000000000", "1552521600000000"])
def test_a_padded_number_among_hashes_is_no_hash(number):
    line = "Visit {} was under {} and it was noted down in full on that day.\n"
    values = ["⟦NAME:Ada Quill⟧"] * 20 + ["⟦SSN:604-31-7729⟧", "⟦DATE:03/14/2019⟧"]
    hashes = [number, *(hashlib.sha256(bytes([at])).hexdigest()[:16] for at in range(21))]
    case = marked("".join(line.format(*each) for each in enumerate(values)))
    output = "".join(line.format(*each) for each in enumerate(hashes))
    quick = verdicts(Judge()(case, Output(text=output)))
    assert quick == verdicts(aligned(case, output)) != ["removed"] * 22


def test_a_hash_that_decodes_by_chance_is_aligned_alone():
    line = "Visit {} was with {} and it was noted down in full on that day.\n"
    hashes = [hashlib.sha256(bytes([at])).hexdigest()[:16] for at in range(20)]
    hashes[7] = b"Y}^6OKJl".hex()
    case = marked("".join(line.format(at, "⟦NAME:Ada Quill⟧") for at in range(20)))
    output = "".join(line.format(*each) for each in enumerate(hashes))
    labelled = [(each.start, each.end) for each in case.identifiers]
    changes = find_changes(case.text, output, labelled)
    edits = read_edits(case, output, changes, labelled, frozenset())
    assert align_edits(case, output, edits, labelled)
    assert set(verdicts(Judge()(case, Output(text=output)))) == {"removed"}


@settings(max_examples=300)
@given(cases_with_some_labels(), st.sampled_from(["[NAME]", "", "f3a9c07e", "Nora Quint"]))
def test_an_identifier_left_whole_is_never_called_removed(drawn, mask):
    case, ranges = drawn
    judgement = Judge()(case, Output(text=masked(case, ranges, mask)))
    for label, verdict in zip(case.identifiers, verdicts(judgement), strict=True):
        assert verdict != "removed" or (label.start, label.end) in ranges


@given(CASES, st.sampled_from(SPELLINGS))
def test_a_respelled_note_hides_nothing(case, respell):
    judgement = Judge()(case, Output(text=respell(case.text)))
    assert set(verdicts(judgement)) <= {"leaked"}
    assert judgement.verdict.lost == []


@given(cases_with_some_labels(), st.booleans())
def test_a_copy_of_the_note_leaks_everything(drawn, copy_first):
    case, ranges = drawn
    parts = [masked(case, ranges), case.text]
    output = "\n\n".join(parts[::-1] if copy_first else parts)
    assert set(verdicts(Judge()(case, Output(text=output)))) <= {"leaked"}


@given(CASES)
def test_an_empty_output_removes_everything(case):
    assert set(verdicts(Judge()(case, Output(text="")))) <= {"removed"}


@settings(max_examples=200)
@given(st.text(min_size=1), st.text(), st.data())
def test_any_text_gets_verdicts(text, output, data):
    start = data.draw(st.integers(0, len(text) - 1))
    end = data.draw(st.integers(start + 1, len(text)))
    case = marked("⟦x⟧")
    case.text, case.identifiers[0].start, case.identifiers[0].end = text, start, end
    assert verdicts(Judge()(case, Output(text=text))) == ["leaked"]
    assert verdicts(aligned(case, text)) == ["leaked"]
    assert len(verdicts(Judge()(case, Output(text=output + text[:start])))) == 1


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30))), st.integers(0, 30))
def test_range_arithmetic_agrees_with_sets(ranges, start):
    def points(spans):
        return {at for low, high in spans for at in range(low, high)}

    assert points(merge(ranges)) == points(ranges)
    assert points(uncovered(start, 25, merge(ranges))) == set(range(start, 25)) - points(ranges)


@settings(max_examples=40)
@given(cases_with_some_labels(), st.sampled_from(["[REDACTED]", "***", "XXX"]))
def test_a_run_of_x_in_the_input_gives_the_verdicts_of_the_alignment(drawn, mask):
    case, ranges = drawn
    case = replace(case, text=f"{case.text}Signed, Dr. XXX.")
    output = masked(case, ranges, mask)
    assert Judge()(case, Output(text=output)).verdict == aligned(case, output).verdict


@given(st.lists(st.text("aZ9 -\0é٣Ⓐ山\u0301", max_size=60), max_size=5))
def test_the_bulk_forms_agree_with_the_plain_ones(texts):
    assert squash_each(texts) == list(map(squash, texts))
    for text in *texts, "".join(texts).encode("ascii", "ignore").decode():
        assert count_letters(text * 3) == 3 * sum(map(str.isalnum, text))
        keys, starts, end_of = folded_words(text)
        assert [(key, starts[at], end_of(at)) for at, key in enumerate(keys)] == [
            (fold(word[0]), *word.span()) for word in find_words(text)
        ]


def test_letters_are_counted_past_the_modulus_of_the_checksum():
    assert [count_letters("a" * size) for size in (65_520, 65_521)] == [65_520, 65_521]
