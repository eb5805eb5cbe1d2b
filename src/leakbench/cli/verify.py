"""`leakbench verify`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from leakbench.cli import common
from leakbench.errors import LeakbenchError


def command(
    path: Annotated[
        Path, Argument(metavar="PATH", help="A signed run, its zip, or a suite from `inject`.")
    ],
    key: Annotated[
        Path | None, Option(metavar="FILE", help="The signer's public key, PREFIX.pub.")
    ] = None,
    integrity_only: Annotated[
        bool,
        Option("--integrity-only", help="Check a run against its own signature, whoever made it."),
    ] = False,
) -> None:
    """Check a run against its signature, or a suite against its manifest."""
    from leakbench.api.verifying import holds_a_run

    if key and integrity_only:
        raise LeakbenchError("Give --key or --integrity-only, not both.")
    is_run = holds_a_run(path)
    if is_run and not (key or integrity_only):
        raise LeakbenchError(
            "Name the public key of the signer that you trust, with --key PREFIX.pub: anybody can "
            "edit a run and sign it again. To look only for accidents, use --integrity-only."
        )
    is_sound = _check_run(path, key) if is_run else _check_suite(path, key)
    raise Exit(0 if is_sound else common.FAILED)


def _check_run(path: Path, key: Path | None) -> bool:
    from leakbench.api.verifying import verify_run
    from leakbench.evidence import terminal

    faults, attested = verify_run(path, key)
    if attested is None:
        terminal.print_faults(path, faults)
        return False
    statement, stamp, fingerprint, again = attested
    terminal.print_intact(path, len(statement.subject), has_key=key is not None)
    terminal.print_attested(
        stamp, statement.predicate.signed_at, fingerprint, statement.predicate.gate
    )
    terminal.print_rejudged(again)
    return True


def _check_suite(path: Path, key: Path | None) -> bool:
    from leakbench.report.injected import print_verification
    from leakbench.synth.manifest import verify_suite

    if key is not None:
        raise LeakbenchError(
            f"{path} is not a run's folder or its zip, and only those are signed. Name one of "
            "them, or leave out --key to check a suite against its manifest."
        )
    verification = verify_suite(path)
    print_verification(path, verification)
    return bool(verification.manifest and not verification.faults)
