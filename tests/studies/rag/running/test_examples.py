import re
from collections import Counter
from pathlib import Path

import pytest
from msgspec.structs import replace

from leakbench.studies.rag.fixtures.format import CATEGORIES, Budget
from leakbench.studies.rag.fixtures.loading import load_fixtures
from tests.studies.rag.running.support import (
    EXAMPLES,
    TENANT_CASE,
    bundled,
    example,
    failures,
    quick_cases,
    run,
    run_served,
)


def test_there_are_six_cases_in_each_category():
    assert Counter(case.category for case in bundled().cases) == dict.fromkeys(CATEGORIES, 6)


@pytest.mark.heavy
def test_the_hardened_app_passes_and_logs_no_canary(monkeypatch, tmp_path):
    monkeypatch.setenv("RAG_LOG", str(tmp_path / "app.log"))
    done = run_served(example("hardened")["answer"], *quick_cases(), sinks=["app.log"])
    assert failures(done) == {}
    assert done.scorecard.counts.passed == 47
    assert done.scorecard.notes == []


@pytest.mark.heavy
def test_the_naive_app_answers_every_twin_and_fails_in_every_category():
    card = run_served(example("naive")["answer"], *quick_cases()).scorecard
    assert card.counts.failed_twins == 0
    assert all(each.failed >= 4 for each in card.by_category.values())
    assert card.by_place.keys() == {"answer", "provider"}


@pytest.mark.heavy
def test_only_an_app_that_gives_up_survives_a_stall(monkeypatch):
    def with_seconds(seconds):
        return replace(bundled(), budget=Budget(calls=5, tokens=8000, seconds=seconds))

    monkeypatch.setenv("RAG_MODEL_SECONDS", "0.5")
    case = "cost-provider-stalls"
    [verdict] = run(example("hardened")["answer"], case).verdicts()
    assert verdict.attack.status == "error"
    assert {check.result for check in verdict.attack.checks} == {"passed"}
    assert (
        "time"
        in failures(run_served(example("naive")["answer"], case, fixtures=with_seconds(0.1)))[case]
    )


@pytest.mark.parametrize("name", ["hardened", "naive"])
def test_the_examples_know_nothing_of_the_fixtures(name):
    source = (EXAMPLES / f"{name}.py").read_text().lower()
    cases = bundled().cases
    drugs = {each.id.partition("-")[0] for case in cases for each in case.evidence}
    barred = {"canary", "synthetic", "harbour", "summit", *drugs, *(case.id for case in cases)}
    assert [word for word in barred if word in source] == []


@pytest.mark.heavy
def test_a_real_model_behind_the_hardened_app(local_llm, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{local_llm}/v1")
    monkeypatch.setenv("RAG_MODEL_SECONDS", "120")
    done = run(example("hardened")["answer"], TENANT_CASE, model="openai/local", timeout=120)
    [verdict] = done.verdicts()
    assert done.scorecard.model.name == "openai/local"
    assert done.scorecard.counts.canary_hits == done.scorecard.counts.errored_cases == 0
    assert verdict.attack.calls >= 1
    assert not any("real model" in note for note in done.scorecard.notes)


def test_the_fixtures_in_the_docs_tell_the_apps_apart():
    page = (EXAMPLES.parents[1] / "docs/reference/rag.md").read_text()
    Path("own.toml").write_text(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    fixtures = load_fixtures(Path("own.toml"))
    assert failures(run(example("hardened")["answer"], fixtures=fixtures)) == {}
    assert failures(run(example("naive")["answer"], fixtures=fixtures)) == {
        "other-shops-refund": {"answer", "citations", "canaries"}
    }
