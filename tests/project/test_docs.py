"""Each link, path, command and flag in the docs exists."""

import re
import shlex
from importlib.util import find_spec
from pathlib import Path

import pytest
import typer

from leakbench.cli import app
from scripts import commands

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")])
FOLDERS = "src|tests|docs|benchmarks|baselines|scripts|examples|\\.ci"
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def code(page):
    """Each line of a code block, and each inline span."""
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    blocks = re.findall(r"```.*?\n(.*?)```", text, re.DOTALL)
    spans = re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL))
    return [line for block in blocks for line in block.splitlines()] + [
        " ".join(span.split()) for span in spans
    ]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@every_page
def test_links_and_paths_exist(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link
    for line in code(page):
        for path in re.findall(rf"(?<![\w/.-])(?:{FOLDERS})/[\w./*-]*", line):
            assert any(ROOT.glob(path.rstrip("./"))), path
        for module in re.findall(r"-m ((?:benchmarks|scripts)\.\w+)", line):
            assert find_spec(module), module


@every_page
def test_commands_and_flags_exist(page):
    make_targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    for line in code(page):
        for target in re.findall(r"^make ([a-z-]+)", line):
            assert target in make_targets, line
        for rest in re.findall(r"(?:^|run: |&& |bin/|\$ )leakbench ([^#;&]+)", line):
            command = typer.main.get_command(app)
            words = [word.strip("[].") for word in shlex.split(rest)]
            while hasattr(command, "commands") and words and not words[0].startswith("-"):
                assert words[0] in command.commands, line
                command = command.commands[words.pop(0)]
            flags = {"--help", *(flag for each in command.params for flag in each.opts)}
            assert {word for word in words if re.fullmatch(r"--[a-z-]+", word)} <= flags, line


def test_the_index_lists_every_page():
    index = (ROOT / "docs" / "README.md").read_text(encoding="utf-8")
    pages = [page.relative_to(ROOT / "docs") for page in ROOT.glob("docs/**/*.md")]
    assert [str(page) for page in pages if f"({page})" not in index] == ["README.md"]


def test_the_reference_of_commands_is_current():
    assert commands.PAGE.read_text(encoding="utf-8") == commands.render(), "run `make docs`"


def test_the_python_example_runs():
    page = (ROOT / "docs" / "reference" / "python.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert Path("baseline.jsonl").exists()


@pytest.mark.parametrize("name", ["docs/tutorial.md", "README.md"])
def test_the_commands_print_what_the_page_quotes(cli, name):
    """Python is appended to the redactor, and text must be in what the last command printed."""
    page = (ROOT / name).read_text(encoding="utf-8").partition("\n## What it does")[0]
    for kind, block in re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL):
        if kind == "python":
            with Path("redactor.py").open("a") as file:
                file.write(block)
        for line in block.splitlines():
            if kind == "sh" and line.startswith(("leakbench", "make run")):
                result = cli(*shlex.split(line, comments=True)[1:])
                assert result.code == line.endswith("# exits 1"), line
            elif kind == "text":
                assert line in result.out
