"""`leakbench audit suite`"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from leakbench.cli.audit.flags import AuditFolder


def command(
    folder: AuditFolder,
    out: Annotated[Path, Option(metavar="FILE", help="The suite to write. It holds real text.")],
    force: Annotated[bool, Option("--force", help="Replace the file.")] = False,
) -> None:
    """Export a finished audit's labels as a suite, so that its real leaks can gate CI."""
    from leakbench.report.console import say
    from leakbench.report.text import plural
    from leakbench.studies.audit.job import write_suite

    documents, labels = write_suite(folder, out, force)
    name = shlex.quote(str(out))
    say(f"Wrote {plural(documents, 'document')} with {plural(labels, 'identifier')} to {name}.")
    say(("It holds real text, so keep it as private as the corpus.", "yellow"))
    say(f"Run it: leakbench run {name} --target SPEC")
