from collections import Counter
from itertools import pairwise
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leakbench.studies.audit.cutting import count_suspects, cut_passages
from leakbench.studies.audit.estimating import Estimator, Unit
from leakbench.studies.audit.quantiles import beta_quantile, student_95
from leakbench.studies.audit.records import Design
from leakbench.studies.audit.sampling import Sampler


def test_quantiles_are_those_of_the_tables():
    assert [round(student_95(n), 3) for n in (1, 5, 30, 1000)] == [12.706, 2.571, 2.042, 1.962]
    assert beta_quantile(0.025, 368, 1) == pytest.approx(0.025 ** (1 / 368))
    assert beta_quantile(0.025, 5, 6) == pytest.approx(0.1871, abs=1e-4)  # 5 of 10, exactly
    assert beta_quantile(0.5, 1e6, 1e6) == pytest.approx(0.5)


@given(
    st.lists(
        st.sampled_from(["word ", "\r\n", "山田", "สวัสดี", "👩‍⚕️", "x" * 400, " "]), max_size=200
    )
)
def test_each_character_that_is_no_space_is_in_exactly_one_passage(pieces):
    text = "".join(pieces)
    cuts = cut_passages(text)
    assert "".join(text[each.start : each.end] for each in cuts) == text.strip()
    assert all(a.end == b.start for a, b in pairwise(cuts))
    assert all(e.shown_start <= e.start < e.end and e.shown_end > e.start for e in cuts)


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("山田さんは病院へ行きました。" * 500, 100),
        ("ผู้ป่วยมาพบแพทย์" * 500, 400),
        ('{"a":1},' * 900, 300),
    ],
    ids=["Japanese", "Thai", "JSON"],
)
def test_text_with_no_spaces_gets_passages_of_a_like_size(text, size):
    assert all(0.85 * size < e.end - e.start < 1.15 * size for e in cut_passages(text))


def test_suspects_are_runs_of_surviving_words():
    text = "Then I met Ada Quill at 4 pm. She wrote to bo@example.org about it."
    assert count_suspects(text, [], cut_passages(text)) == [3]
    assert count_suspects(text, [(11, 20)], cut_passages(text)) == [2]


@pytest.mark.parametrize("between", [", ", "; ", "\r\n"])
def test_a_rare_roster_is_always_sampled(between):
    text = between.join(["Ada Quill"] * 20)
    (roster,) = count_suspects(text, [], cut_passages(text))
    assert ("12+", 0) in draw([roster] + [1, 7] * 500, 20)[1]


def draw(suspects, size, seed=0):
    sampler = Sampler(size, Random(seed))
    for at, count in enumerate(suspects):
        sampler.add(at, count)
    return sampler.draw()


def test_bands_are_sampled_by_the_root_of_their_suspects_and_none_is_skipped():
    sizes, drawn = draw([0] * 1000 + [8] * 1000 + [1] * 3, 102)
    assert sizes == {"0": 1000, "1-2": 3, "6-11": 1000}
    assert Counter(band for band, _ in drawn) == {"0": 25, "1-2": 2, "6-11": 75}


def test_a_sample_too_small_for_bands_is_a_simple_one():
    sizes, drawn = draw([0, 1, 3, 6] * 5, 3)
    assert sizes == {"all": 20} and len(drawn) == 3


@pytest.mark.parametrize("documents", [300, 40])
@pytest.mark.parametrize("failing", [0.01, 0.2])
def test_intervals_cover_when_whole_documents_fail_unseen(documents, failing):
    """The bands know nothing of the leaks here, as with names in lower case."""
    random = Random(1)
    corpus = [
        [(n := random.choice([0, 0, 1, 2, 6]), n * (at < 300 * failing)) for _ in range(5)]
        for at in range(300)
    ]
    found, leaks = (sum(each[at] for document in corpus for each in document) for at in (0, 1))
    covered, estimates = Counter(), []
    for _ in range(120):
        sampler = Sampler(80, random)
        for at in random.sample(range(300), documents):
            for passage in corpus[at]:
                sampler.add((at, *passage), random.choice([0, 0, 0, 7]))
        bands, drawn = sampler.draw()
        design = Design(documents=300, drawn_documents=documents, bands=bands, time="")
        estimator = Estimator(design, [Unit(band, each[0]) for band, each in drawn])
        trials, missed = ([each[at] for _, each in drawn] for at in (1, 2))
        share, total = estimator.share(missed, trials), estimator.total(missed, trials)
        covered["share"] += share.low <= leaks / found <= share.high
        covered["total"] += total.low <= leaks <= total.high
        estimates.append(share.value)
    assert min(covered.values()) >= 110
    assert sum(estimates) / 120 == pytest.approx(leaks / found, abs=0.02)
