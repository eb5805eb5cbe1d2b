"""`leakbench audit result`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from leakbench.cli import common, flags
from leakbench.cli.audit.flags import AuditFolder, MinRecall, MovedCorpus


def command(
    folder: AuditFolder,
    *,
    labels: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE", help="A reviewer's labels. Repeatable. [default: the review page's]"
        ),
    ] = None,
    min_recall: MinRecall = None,
    policy: flags.PolicyName = None,
    corpus: MovedCorpus = None,
    show_values: flags.ShowValues = False,
    offsets: flags.Offsets = None,
    files: flags.InputFlags,
) -> None:
    """Estimate recall and leaks for the whole corpus, from the reviewed passages."""
    from leakbench.studies.audit.job import result

    audit = result(
        folder,
        files.reading(offsets),
        labels=labels or (),
        floors=flags.parse_floors(min_recall),
        policy=policy or files.settings.defaults.policy,
        corpus=corpus,
    )
    raise common.conclude(audit, show_values)
