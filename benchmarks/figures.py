"""Draw docs/figures/ from the kept scorecards, as `leakbench report` would."""

from pathlib import Path

import msgspec

from benchmarks.results.measuring import SCORECARDS
from leakbench.model import Scorecard
from leakbench.studies.run.figures import figure_files

DOCS = Path(__file__).parents[1] / "docs"
ENGINES = ("patterns", "presidio", "redacta", "datafog", "scrubadub")
# For each figure: the file of `report` that it is, and the scorecards by the names to show.
FIGURES = {
    "hipaa-recall-against-cost": (
        "recall-against-cost",
        {engine: f"hipaa-{engine}" for engine in ENGINES},
    ),
    "glba-recall-against-cost": (
        "recall-against-cost",
        {engine: f"glba-{engine}" for engine in ENGINES},
    ),
    "hipaa-categories": ("recall-by-hipaa-category", {"presidio": "hipaa-presidio"}),
    "glba-categories": ("recall-by-glba-category", {"presidio": "glba-presidio"}),
    "shared-types": (
        "shared-by-type",
        {"presidio on MTSamples": "hipaa-presidio", "presidio on CFPB": "glba-presidio"},
    ),
    "layers": ("layers", {"The stack": "stack"}),
}


def draw() -> dict[Path, bytes]:
    drawn = {}
    for name, (figure, sources) in FIGURES.items():
        runs = {shown: _scorecard(source) for shown, source in sources.items()}
        drawn[DOCS / "figures" / f"{name}.svg"] = figure_files(runs)[f"{figure}.svg"].encode()
    return drawn


def _scorecard(name: str) -> Scorecard:
    return msgspec.json.decode((SCORECARDS / f"{name}.json").read_bytes(), type=Scorecard)


if __name__ == "__main__":
    for path, content in draw().items():
        path.write_bytes(content)
