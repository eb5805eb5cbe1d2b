"""`leakbench sign`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from leakbench.cli import flags


def command(
    run: flags.RunFolder,
    key: Annotated[Path, Option(metavar="FILE", help="The private key, PREFIX.key.")],
) -> None:
    """Sign a run's shareable files. After this, nothing writes into it."""
    from leakbench.api.signing import sign
    from leakbench.evidence.terminal import print_rejudged, print_signed

    statement, fingerprint, again = sign(run, key)
    print_rejudged(again)
    print_signed(run, len(statement.subject), fingerprint, statement.predicate.gate)
