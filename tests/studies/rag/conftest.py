import pytest


@pytest.fixture(autouse=True)
def _no_git(request, monkeypatch):
    if "commit" not in request.fixturenames:
        monkeypatch.setattr("leakbench.runs.stamp._git", lambda *_: None)
