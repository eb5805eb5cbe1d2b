import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from leakbench.errors import LeakbenchError
from leakbench.studies.audit.passages import labels_path
from leakbench.studies.audit.review.marks import (
    Decision,
    MarkedRange,
    MarksUpdate,
    ReviewProgress,
    StaleChangeError,
    open_review,
)
from tests.studies.audit.review.support import audit, labels

ADA, LEEDS = MarkedRange(5, 8, "NAME"), MarkedRange(12, 17, "LOCATION")


@pytest.fixture
def folder():
    return audit("Then ⟦Ada of Leeds⟧ left.", "⟦Nobody came.⟧")


@pytest.fixture
def review(folder):
    with open_review(folder, "reviewer") as review:
        yield review


def test_a_draft_is_kept_and_does_not_count_as_reviewed(folder, review):
    review.save(MarksUpdate(0, [], [ADA], done=False))
    assert ReviewProgress(folder, "reviewer").decisions == [
        Decision([ADA], False),
        Decision([], False),
    ]
    assert not labels_path(folder, "reviewer").exists()


def test_a_change_to_a_passage_that_is_done_reaches_the_labels(folder, review):
    review.save(MarksUpdate(0, [], [ADA], done=False))
    review.save(MarksUpdate(0, [ADA], [ADA], done=True))
    review.save(MarksUpdate(1, [], [], done=True))
    assert review.save(MarksUpdate(0, [ADA], [LEEDS], done=False)) == Decision([LEEDS], True)
    assert labels(folder) == {"p0": [("Leeds", "LOCATION")], "p1": []}
    assert ReviewProgress(folder, "reviewer").decisions == review.decisions


def test_of_changes_made_from_one_state_only_one_is_taken(folder, review):
    changes = [MarksUpdate(0, [], [MarkedRange(5, end, "NAME")], done=True) for end in range(6, 18)]
    with ThreadPoolExecutor(len(changes)) as pool:
        errors = [each.exception() for each in [pool.submit(review.save, it) for it in changes]]
    assert sum(isinstance(each, StaleChangeError) for each in errors) == len(changes) - 1
    assert (
        ReviewProgress(folder, "reviewer").decisions[0].marks == changes[errors.index(None)].marks
    )


def test_a_file_cut_at_any_byte_opens_and_takes_more():
    folder = audit("Then ⟦Ada 😀 Leeds⟧ left.", "⟦Nobody came.⟧")
    with open_review(folder, "reviewer") as review:
        review.save(MarksUpdate(0, [], [ADA], done=True))
    path = labels_path(folder, "reviewer")
    whole = path.read_bytes()
    for length in range(len(whole) + 1):
        path.write_bytes(whole[:length])
        ReviewProgress(folder, "reviewer").save(MarksUpdate(1, [], [], done=True))
        kept = {"p0": [("Ada", "NAME")]} if length >= len(whole) - 1 else {}
        assert labels(folder) == kept | {"p1": []}


@pytest.mark.parametrize("span", [(0, 5), (17, 22), (5, 99), (8, 5), (5, 5), (8, 9)])
def test_a_mark_that_cannot_count_is_refused(folder, review, span):
    with pytest.raises(LeakbenchError, match="A mark must"):
        review.save(MarksUpdate(0, [], [MarkedRange(*span, "NAME")], done=True))
    assert labels(folder) == {}


def test_a_change_that_cannot_be_written_is_not_acknowledged(folder, review):
    labels_path(folder, "reviewer").mkdir(parents=True)
    with pytest.raises(LeakbenchError, match="Cannot write"):
        review.save(MarksUpdate(0, [], [ADA], done=True))
    assert review.decisions[0] == Decision([], False)


def test_only_the_user_can_read_what_is_written(folder):
    before = set(folder.rglob("*"))
    with open_review(folder, "reviewer") as review:
        review.save(MarksUpdate(0, [], [ADA], done=False))
        review.save(MarksUpdate(1, [], [], done=True))
        new = set(folder.rglob("*")) - before
        assert {stat.S_IMODE(each.stat().st_mode) for each in new} == {0o600, 0o700}
    assert all(each.is_relative_to(folder / "private") for each in new)


def test_a_second_reviewer_starts_blind(folder, review):
    review.save(MarksUpdate(0, [], [ADA], done=True))
    review.save(MarksUpdate(1, [], [MarkedRange(0, 6, "NAME")], done=False))
    with open_review(folder, "Zoë B.") as second:
        assert second.decisions == [Decision([], False)] * 2


def test_labels_of_another_sample_are_refused(folder, review):
    review.save(MarksUpdate(0, [], [ADA], done=True))
    passages = folder / "private/passages.jsonl"
    passages.write_text(passages.read_text().replace("Ada", "Eve"))
    with pytest.raises(LeakbenchError, match="not in this sample"):
        ReviewProgress(folder, "reviewer")
