"""Loading fixtures, which are checked whole first.

fixtures = load_fixtures(path)
canaries = Canaries(declared_canaries(fixtures), seed)
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path

import msgspec

from leakbench.config import Limits
from leakbench.studies.rag.canaries import Canaries, declared_canaries
from leakbench.studies.rag.denylist import Denylist
from leakbench.studies.rag.fixtures import BUNDLED, Fixtures
from leakbench.studies.rag.guard import watch
from leakbench.studies.rag.problems import Field, read_record, refuse
from leakbench.studies.rag.seeking import is_unmistakable
from leakbench.studies.rag.validation import broken_rules, holds_canary

# What `rag init` writes, and the other commands find in the working folder.
FIXTURES_FILE, DENYLIST_FILE = Path("rag-fixtures.toml"), Path("rag-denylist.txt")


def fixtures_path(path: Path | None) -> Path:
    """The file that was named, or else the working folder's, or else the bundled one."""
    return path or (FIXTURES_FILE if FIXTURES_FILE.exists() else BUNDLED)


def load_fixtures(
    path: Path | None = None, limits: Limits | None = None, denylists: Iterable[Path] = ()
) -> Fixtures:
    """Raise `ProblemsError` with every problem, each naming its case and field.

    The guard then knows the tokens. `denylists` add to the bundled one and the working folder's.
    """
    path = fixtures_path(path)
    fixtures, malformed = read_record(path, Fixtures)
    # A token that is refused for being short would be found in every message.
    canaries = Canaries(
        each for each in declared_canaries(fixtures) if is_unmistakable(each.token, "ID")
    )
    watch(canaries)
    denylist = Denylist([*filter(Path.exists, [DENYLIST_FILE]), *denylists])
    names: dict[Field, str] = {
        ("cases", at): f"case {case.id}"
        if case.id.strip() and not holds_canary(case.id, canaries)
        else f"case number {at + 1}"
        for at, case in enumerate(fixtures.cases)
    }
    refuse(
        path, [*malformed, *broken_rules(fixtures, canaries, denylist, limits or Limits())], names
    )
    return fixtures


def fixtures_sha256(fixtures: Fixtures) -> str:
    """Of what the file says, so that comments, line ends and the order of keys do not count."""
    return hashlib.sha256(msgspec.json.encode(fixtures, order="sorted")).hexdigest()
