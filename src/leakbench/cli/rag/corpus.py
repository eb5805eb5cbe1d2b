"""`leakbench rag corpus`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from leakbench.cli import flags
from leakbench.cli.rag.run import FixturesFile, Realistic, Seed


def command(
    fixtures: FixturesFile = None,
    out: Annotated[Path, Option(metavar="FILE", help="Where to write them, as JSON Lines.")] = Path(
        "rag-corpus.jsonl"
    ),
    force: Annotated[bool, Option("--force", help="Replace the file that --out names.")] = False,
    realistic: Realistic = False,
    seed: Seed = 0,
    config: flags.ConfigFile = None,
) -> None:
    """Export every case's documents, canaries included, to load into an app's own index."""
    from leakbench.config import load_config
    from leakbench.report.console import say
    from leakbench.report.text import plural
    from leakbench.studies.rag.fixtures.loading import fixtures_path, load_fixtures
    from leakbench.studies.rag.job import write_corpus

    cases = load_fixtures(fixtures, load_config(config).limits)
    tenants = write_corpus(
        cases, out, seed if realistic else None, force, [fixtures_path(fixtures)]
    )
    say(f"Wrote {plural(tenants.total(), 'document')} to {out}. They hold the canaries.")
    say("By tenant: ", ", ".join(f"{name} {count:,}" for name, count in tenants.items()), ".")
    same_values = f" --realistic --seed {seed}" if realistic else ""
    say(f"Load them, and then: leakbench rag run --app SPEC --preloaded{same_values}")
