import importlib.util
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer.main
from hypothesis import settings

from leakbench.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
_built_once = cache(typer.main.get_command)


def pytest_configure(config):
    """Keep the secret that leakbench makes out of the real home folder, from collection on."""
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    os.environ["XDG_CONFIG_HOME"] = folder.name
    os.environ.pop("LEAKBENCH_SECRET", None)


def pytest_runtest_setup(item):
    if item.get_closest_marker("slow") and not os.environ.get("LEAKBENCH_SLOW"):
        pytest.skip("it is slow; run `LEAKBENCH_SLOW=1 make test`")


def pytest_sessionfinish(session):
    """With LEAKBENCH_NO_SKIPS set, as in CI, a skipped test fails the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("LEAKBENCH_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nLEAKBENCH_NO_SKIPS is set, so the skipped tests are failures.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def _commands_built_once(monkeypatch):
    """Typer builds every command anew for each call, which takes longer than most tests."""
    monkeypatch.setattr(typer.main, "get_command", _built_once)


@pytest.fixture(scope="session")
def corpora(pytestconfig):
    folder = os.environ.get("LEAKBENCH_CORPORA")
    if not folder:
        pytest.skip("LEAKBENCH_CORPORA does not name the public corpora; see CONTRIBUTING.md")
    return (pytestconfig.invocation_params.dir / Path(folder)).resolve()


@pytest.fixture(scope="session")
def presidio():
    for module in ("presidio_analyzer", "en_core_web_sm"):
        if importlib.util.find_spec(module) is None:
            pytest.skip(f"{module} is not installed; run `make engines`")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path)


@pytest.fixture
def cli(capfd):
    """Run a command in this process. The result has `code`, `out`, `err` and `printed` (both)."""

    def call(*arguments):
        capfd.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capfd.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err, printed=out + err)

    return call


@pytest.fixture(scope="session")
def local_llm():
    """The base URL of a real model behind the OpenAI and Anthropic APIs."""
    url = os.environ.get("LEAKBENCH_LOCAL_LLM")
    if not url:
        pytest.skip("LEAKBENCH_LOCAL_LLM does not name a local model server; see CONTRIBUTING.md")
    return url


@pytest.fixture(scope="session")
def transformers():
    for module in ("transformers", "torch"):
        if importlib.util.find_spec(module) is None:
            pytest.skip(f"{module} is not installed; run `make engines`")
