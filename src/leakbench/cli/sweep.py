"""`leakbench sweep`"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from leakbench.cli import common, flags


def command(
    run: flags.RunFolder,
    min_recall: Annotated[
        list[str] | None,
        Option(
            metavar="[TYPE=]SHARE",
            help="The lowest recall for each type, or for one. Repeatable. [default: lose none]",
        ),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Splits the cases into halves.")] = 0,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For the figures and tables. [default: RUN]")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Also replace files that leakbench did not write.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the sweep as JSON.")] = False,
) -> None:
    """Choose thresholds from a run's stored span scores."""
    import json
    import shlex

    import msgspec

    from leakbench.report.console import say
    from leakbench.report.terminal import print_section
    from leakbench.studies.run.study import Run
    from leakbench.studies.run.sweep_job import sweep
    from leakbench.studies.run.sweep_view import sweep_sections

    floors = flags.parse_floors(min_recall)
    with common.progress_bar() as progress:
        result = sweep(run, floors, seed=seed, out=out, force=force, progress=progress)
    if as_json:
        print(json.dumps(msgspec.to_builtins(result), indent=2))
    else:
        for section in sweep_sections(result):
            print_section(section)
        say()
        say("Saved the figures and tables in ", shlex.quote(str(out or run)))
    raise Exit(common.ERRORED if Run(run).scorecard.counts.errored_cases else 0)
