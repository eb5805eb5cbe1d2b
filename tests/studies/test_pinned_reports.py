"""Each format of each kind of stored result is the same as its pinned copy.

After a change that is meant, run these with LEAKBENCH_PIN=1 and read the diff.
"""

import csv
import os
import re
import shutil
from html import unescape
from pathlib import Path

import pytest
from msgspec.structs import astuple

from leakbench.model import Rate
from leakbench.report.text import figure
from leakbench.studies import open_study
from tests.report.html.support import shared

SAMPLES = Path(__file__).parents[1] / "project" / "samples" / "v1"
PINNED = Path(__file__).parent / "pinned"
FOLDERS = {kind: kind for kind in ("run", "survey", "hunt", "downstream", "reid", "gateway")}
FOLDERS["rag"] = "rag/run"
FOLDERS["audit"] = "../audit-v1/audit"
FOLDERS |= {"files": "../files-v1/run", "file-check": "../files-v1/check"}


def visible_text(page):
    page = re.sub(r"<(style|script|svg)\b.*?</\1>", "", page, flags=re.DOTALL)
    rows = re.sub(r"<tr>.*?</tr>", lambda row: " ".join(row[0].split()), page, flags=re.DOTALL)
    lines = unescape(re.sub(r"<[^>]*>", " ", rows)).splitlines()
    return "".join(" ".join(line.split()) + "\n" for line in lines if line.strip())


@pytest.mark.parametrize("kind", FOLDERS)
def test_every_format_is_as_pinned(cli, kind):
    folder = Path(shutil.copytree(SAMPLES / FOLDERS[kind], kind))
    assert cli("report", folder).code == 0
    made = {
        "terminal.txt": cli("show", folder).out,
        "page.txt": visible_text((folder / "report.html").read_text("utf-8")),
    }
    if (twin := folder / "private" / "report.html").exists():
        made["private-page.txt"] = visible_text(twin.read_text("utf-8"))
    for name in "report.md", "junit.xml", "tables/verdicts.csv", "tables/metrics.csv":
        made[Path(name).name] = (folder / name).read_text("utf-8")
    if os.environ.get("LEAKBENCH_PIN"):
        (PINNED / kind).mkdir(exist_ok=True)
        for name, text in made.items():
            (PINNED / kind / name).write_text(text, "utf-8")
    assert made == {each.name: each.read_text("utf-8") for each in (PINNED / kind).iterdir()}


@pytest.mark.parametrize("kind", FOLDERS)
def test_the_formats_agree_on_each_headline_figure(cli, kind):
    folder = Path(shutil.copytree(SAMPLES / FOLDERS[kind], kind))
    cli("report", folder)
    texts = {name: (folder / name).read_text("utf-8") for name in ("report.md", "junit.xml")}
    texts = {name: unescape(text) for name, text in texts.items()}
    terminal, page = cli("show", folder).out, shared(folder).tiles()
    with (folder / "tables" / "metrics.csv").open(encoding="utf-8", newline="") as file:
        table = {(row["value"], row["low"], row["high"]) for row in csv.DictReader(file)}
    for headline in open_study(folder).view().headlines:
        label, value, shown = headline.label, headline.value, figure(headline.value)
        assert f"{label}: {shown}\n" in terminal
        assert f"**{label}: {shown}.**" in texts["report.md"]
        assert f'name="{label}" value="{shown}"' in texts["junit.xml"]
        on_page = page[label].removeprefix(label).replace("95% interval", "").split()
        assert "".join(on_page).startswith(re.sub(r"[ ()]", "", shown))
        if isinstance(value, Rate):
            assert tuple(str(n) if n is not None else "" for n in astuple(value)[:3]) in table
