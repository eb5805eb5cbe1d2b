import random

import pytest
from faker import Faker

from benchmarks.judge_accuracy import (
    STYLES,
    against_oracle,
    against_presidio_spans,
    share_right,
    survivors_called_removed,
)
from benchmarks.planting import TYPES, fake_value, planted_notes
from benchmarks.real_labels import CORPORA, REVEALING, TAGS, labelled_cases, recall
from tests.marked import marked


@pytest.fixture(scope="module")
def notes(corpora):
    return list(planted_notes(corpora, count=200, seed=7))


@pytest.mark.parametrize("style", STYLES)
def test_verdicts_from_the_text_alone_are_right(notes, style):
    confusion = against_oracle(notes, style, seed=7)
    missed, survivors = survivors_called_removed(confusion)
    assert {truth for truth, _ in confusion} == {"removed", "partial", "leaked"}
    assert share_right(confusion) >= (0.98 if style == "shuffled" else 0.995)
    assert missed <= 0.0005 * survivors


def test_shuffled_sentences_of_a_few_templates_are_told_apart():
    """Harder than real notes: a lone digit beside a mask may be from any of several sentences."""
    chance, faker = random.Random(3), Faker("en_US")
    faker.seed_instance(3)
    templates = ["Patient {} was seen.", "Contact: {}.", "Noted {} on file.", "Signed by {}."]

    def sentence():
        kind = chance.choice(TYPES)
        return chance.choice(templates).format(f"⟦{kind}:{fake_value(faker, kind)}⟧")

    cases = [marked("\n\n".join(sentence() for _ in range(12))) for _ in range(60)]
    confusion = against_oracle(cases, "shuffled", seed=3)
    assert survivors_called_removed(confusion)[0] == 0
    assert share_right(confusion) >= 0.97


@pytest.mark.slow
@pytest.mark.parametrize("name", CORPORA)
def test_recall_on_real_labels_is_that_of_the_redactor(corpora, name):
    cases = labelled_cases(corpora, name)
    assert [style for style in TAGS if recall(cases, TAGS[style]) < 0.995] == []
    assert [style for style in REVEALING if recall(cases, REVEALING[style]) > 0.005] == []


@pytest.mark.heavy
def test_verdicts_from_presidios_text_agree_with_its_spans(notes, presidio):
    confusion = against_presidio_spans(notes[:100])
    missed, survivors = survivors_called_removed(confusion)
    assert {truth for truth, _ in confusion} == {"removed", "partial", "leaked"}
    assert share_right(confusion) >= 0.995
    assert missed <= 0.0005 * survivors
