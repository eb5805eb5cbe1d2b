"""`leakbench keygen`"""

from typing import Annotated

from typer import Option


def command(
    out: Annotated[str, Option(metavar="PREFIX", help="Writes PREFIX.key and PREFIX.pub.")],
) -> None:
    """Make an Ed25519 key pair for signing runs."""
    from leakbench.api.signing import keygen
    from leakbench.evidence.terminal import print_keys

    print_keys(*keygen(out))
