"""The whole suite's type names, which a sample of its cases may lack and the judge needs.

They are private, since a type may quote an identifier.
"""

from pathlib import Path

import msgspec

from leakbench.model import Stamp
from leakbench.runs.store import PRIVATE
from leakbench.runs.writer import RunWriter
from leakbench.suites import Suite

SUITE_TYPES = "suite-types.json"


def keep_types(writer: RunWriter, suite: Suite, stamp: Stamp) -> None:
    if stamp.rows:
        writer.private_file(SUITE_TYPES).write(msgspec.json.encode(sorted(suite.types)))


def kept_types(run: Path, stamp: Stamp) -> set[str]:
    """Return the types that `keep_types` stored.

    Empty for a run of the whole suite, whose stored cases have them all.
    """
    if not stamp.rows:
        return set()
    return msgspec.json.decode((run / PRIVATE / SUITE_TYPES).read_bytes(), type=set[str])
