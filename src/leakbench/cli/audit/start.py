"""`leakbench audit start`"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from leakbench.cli import common, flags
from leakbench.cli.audit.flags import OutputFlags


def command(
    corpus: Annotated[
        Path, Argument(metavar="CORPUS", help="A table, a folder of text files, or a zip or gzip.")
    ],
    *,
    target: flags.TargetFlags,
    saved: OutputFlags,
    passages: Annotated[int, Option(metavar="N", help="How many to review; see `plan`.")] = 200,
    documents: Annotated[
        int | None,
        Option(metavar="N", help="Call a slow or paid target on only so many. [default: all]"),
    ] = None,
    profile: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Tells the reviewer what counts.")
    ] = None,
    seed: flags.Seed = 0,
    folder: flags.FolderFlags,
    calls: flags.CallFlags,
    files: flags.InputFlags,
) -> None:
    """Run the redactor over a corpus, and draw the passages to review."""
    from leakbench.report.console import say
    from leakbench.report.text import plural
    from leakbench.studies.audit.plan import reading_time
    from leakbench.studies.audit.start import start

    with common.running_job() as progress:
        path, sample = start(
            corpus,
            saved.redactor(target, calls, files),
            files.reading(),
            files.settings,
            folder.destination(),
            passages=passages,
            documents=documents,
            profile=profile,
            seed=seed,
            progress=progress,
        )
    design, count, place = sample.design, len(sample.passages), shlex.quote(str(path))
    part = f"{design.drawn_documents:,} of " * (design.drawn_documents < design.documents)
    say(
        (f"Drew {count:,} of {plural(sum(design.bands.values()), 'passage')}", "bold"),
        f" from {part}{plural(design.documents, 'document')}. ",
        f"Reviewing them takes about {reading_time(count)}.",
    )
    if sample.errored_documents:
        errored = plural(sample.errored_documents, "document")
        say((f"{errored} errored, which counts against the target.", "bold yellow"))
        say(f"Before anyone reviews, read why in {place}/private/documents-outputs.jsonl")
    for note in sample.notes:
        say(("Note: ", "yellow"), note)
    say(f"Mark their identifiers: leakbench audit review {place}")
    say(f"Then get the result:    leakbench audit result {place}")
    raise Exit(common.ERRORED if sample.errored_documents else 0)
