import pytest

from leakbench.spelling.search import Phrases, Substrings, spellings


def test_phrases_are_found_as_whole_words_whatever_their_separators():
    phrases = Phrases(["ada", "adaquill", "60431"])
    found = phrases.find(["adam", "ada", "quill", "60", "431"])
    assert list(found) == [(1, 2, "ada"), (1, 3, "adaquill"), (3, 5, "60431")]


def test_a_values_other_spellings():
    assert spellings("Müller") == {"muller", "mueller"}
    assert spellings("four one") == {"fourone", "41"}
    assert spellings("--") == set()


@pytest.mark.parametrize("padding", [0, 5000])
def test_substrings_are_found_in_few_texts_and_in_many(padding):
    substrings = Substrings(["adaquill", "60431", "quillon", *["zzzzz"] * padding])
    needles = {"", "a", "quill", "adaquill", "adaquilt", "quill6", "604310", "y"}
    assert substrings.among(needles) == {"a", "quill", "adaquill"}
    assert substrings.holders("quill") == [0, 2]
