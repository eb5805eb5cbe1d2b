from hypothesis import given
from hypothesis import strategies as st

from leakbench.llm.prompts import chunks, overlap_for


@given(st.lists(st.integers(1, 300), max_size=20), st.integers(200, 500))
def test_every_short_stretch_is_whole_in_some_chunk(word_lengths, size):
    letters = (chr(0x4E00 + at) for at in range(10_000))
    text = " ".join("".join(next(letters) for _ in range(n)) for n in word_lengths)
    pieces = list(chunks(text, size))
    assert all(len(piece) <= size and piece in text for piece in pieces)
    for at in range(len(text)):
        assert any(text[at : at + overlap_for(size)] in piece for piece in pieces)


def test_cuts_fall_between_words():
    words = [f"word{n}" for n in range(300)]
    pieces = list(chunks(" ".join(words), 200))
    assert len(pieces) > 10
    assert {word for piece in pieces for word in piece.split()} == set(words)


def test_a_text_that_fits_is_one_chunk_and_a_blank_one_is_none():
    assert list(chunks("a " * 100, 200)) == ["a " * 100]
    assert list(chunks("", 200)) == list(chunks(" \n" * 300, 200)) == []
