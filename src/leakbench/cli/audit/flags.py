"""The flags that several of the audit's commands share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from leakbench.cli import flags

if TYPE_CHECKING:
    from leakbench.studies.audit.redactor import Redactor

AuditFolder = Annotated[Path, Argument(metavar="DIR", help="The folder that `audit start` wrote.")]
MinRecall = Annotated[
    list[str] | None,
    Option(metavar="[TYPE=]SHARE", help="Fail if recall's lower bound is under this. Repeatable."),
]
MovedCorpus = Annotated[
    Path | None, Option("--corpus", metavar="PATH", help="Where the corpus is, if it has moved.")
]


@dataclass
class OutputFlags:
    """The saved outputs that may stand in for a target."""

    outputs: Annotated[
        Path | None, Option(metavar="FILE", help="The redactor's outputs, in place of --target.")
    ] = None
    name: Annotated[str, Option(metavar="TEXT", help="What to call their maker.")] = "outputs"
    output_offsets: Annotated[
        list[str] | None, Option(metavar="HOW", help="How their spans count, as for `score`.")
    ] = None

    def redactor(
        self, target: flags.TargetFlags, calls: flags.CallFlags, files: flags.InputFlags
    ) -> "Redactor":
        from leakbench.studies.audit.redactor import Redactor

        calling, reading = target.calling(**vars(calls)), files.reading(self.output_offsets)
        return Redactor(target.target, calling, self.outputs, reading, self.name)
