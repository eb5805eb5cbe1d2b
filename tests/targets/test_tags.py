import re
from functools import cache
from types import SimpleNamespace

import numpy
import pytest

from leakbench.targets.standalone.hugging_face import _tag_tokens
from leakbench.targets.standalone.tags import TagDecoder, TaggedRange

BIO = ["O", "B-PER", "I-PER"]
BIOES = [*BIO, "E-PER", "S-PER"]
BILOU = [*BIO, "L-PER", "U-PER"]
TEXT = "Seen by:\nMartina Okonkwo-Reyes, then\tZoë (Quillfeather) and Bo. 😀 Ask Ann Li/Przybylski."
NAMES = ["Martina Okonkwo-Reyes", "Zoë", "Quillfeather", "Bo", "Ann Li", "Przybylski"]
TOKENIZERS = ["FacebookAI/roberta-base", "FacebookAI/xlm-roberta-base", "dslim/bert-base-NER"]


@cache
def tokenizer(name):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(name)


def tagged(labels, *tokens):
    """Tokens from (start, end, probabilities by label)."""
    return [
        TaggedRange(start, end, numpy.array([chances.get(label, 0.001) for label in labels]))
        for start, end, chances in tokens
    ]


def rightly_tagged(labels, offsets):
    tags = ["O"] * len(offsets)
    for name in NAMES:
        start, end = re.search(name, TEXT).span()
        inside = [at for at, (first, last) in enumerate(offsets) if first < end and last > start]
        for at in inside:
            tags[at] = "B-PER" if at == inside[0] else "I-PER"
        if labels != BIO:
            tags[inside[-1]] = labels[3 if len(inside) > 1 else 4]
    return tagged(labels, *[(*at, {tag: 0.99}) for at, tag in zip(offsets, tags, strict=True)])


def found(labels, text, tokens, aggregation=None):
    return [
        text[start:end] for start, end, *_ in TagDecoder(labels, aggregation).spans(text, tokens)
    ]


@pytest.mark.heavy
@pytest.mark.parametrize("name", TOKENIZERS)
def test_right_tags_give_the_right_spans_with_any_tokenizer(transformers, name):
    encoded = tokenizer(name)(TEXT, add_special_tokens=False, return_offsets_mapping=True)
    for labels in BIO, BIOES, BILOU:
        tokens = rightly_tagged(labels, encoded["offset_mapping"])
        for aggregation in None, "first", "simple", "viterbi":
            assert found(labels, TEXT, tokens, aggregation) == NAMES


@pytest.mark.heavy
@pytest.mark.parametrize("name", TOKENIZERS)
def test_windows_give_each_token_once(transformers, name):
    import torch

    class Echo:
        device = "cpu"

        def __call__(self, input_ids, **others):
            return SimpleNamespace(logits=torch.stack([input_ids * 0, input_ids % 7], -1))

    texts = [TEXT * 3, "", "Short."]
    whole, windowed = (_tag_tokens(tokenizer(name), Echo(), size, texts) for size in (500, 21))
    assert [len(each) for each in whole] == [len(tokenizer(name).tokenize(it)) for it in texts]
    assert [[(it.end, it.probabilities[1]) for it in each] for each in windowed] == [
        [(it.end, it.probabilities[1]) for it in each] for each in whole
    ]


def test_a_word_takes_its_first_tag_though_the_others_were_never_trained():
    tokens = tagged(BIO, (0, 3, {"B-PER": 0.9}), (3, 7, {"O": 0.95}), (7, 8, {"O": 0.9}))
    assert found(BIO, "Okonkwo,", tokens) == ["Okonkwo"]
    assert found(BIO, "Okonkwo,", tokens, "simple") == ["Oko"]
    assert found(BIO, "Okonkwo,", tokens, "max") == []


@pytest.mark.parametrize("text", ["ID4471", "我是王小明呀"])
def test_an_entity_can_begin_with_no_space_before_it(text):
    tokens = tagged(BIO, (0, 2, {"O": 0.9}), (2, 4, {"B-PER": 0.9}), (4, 6, {"I-PER": 0.9}))
    assert found(BIO, text, tokens) == [text[2:]]


def test_bioes_takes_the_likeliest_valid_sequence():
    doubtful = {"O": 0.6, "I-PER": 0.4}
    tokens = tagged(BIOES, (0, 3, {"B-PER": 0.9}), (3, 7, doubtful), (7, 10, {"E-PER": 0.9}))
    assert found(BIOES, "Ann van Li", tokens) == ["Ann van Li"]
    assert found(BIOES, "", []) == []


def test_bare_types_join_their_neighbours():
    labels = ["O", "PER"]
    tokens = tagged(labels, (0, 3, {"PER": 0.8}), (3, 6, {"PER": 0.6}))
    assert TagDecoder(labels, None).spans("Ann Li", tokens) == [(0, 6, "PER", pytest.approx(0.7))]
