import re

import pytest

from tests.targets.support import check_batch, target

pytestmark = pytest.mark.heavy


def test_batches_work_and_a_name_at_the_far_end_of_a_long_note_is_found(transformers, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    text = (
        "😀 Sarah Connolly came in. "
        + "No new findings. " * 400
        + "Seen by Martin Peterson in Oslo."
    )
    with target("hf:dslim/bert-base-NER", timeout=120, ignore=["LOC"]) as model:
        spans = model("a", text, {}).spans
        assert model("b", "", {}).spans == []
        check_batch(model)
    first, last = (text[span.start : span.end] for span in spans)
    # After so much repetition the model itself sees only part of the name.
    assert first == "Sarah Connolly" and last in ("Martin Peterson", "Martin", "Peterson")
    assert all(span.type == "PER" and 0.5 < span.score <= 1 for span in spans)
    assert model.info.config["window"] == 510
    assert re.fullmatch("[0-9a-f]{40}", model.info.version)
