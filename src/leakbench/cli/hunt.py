"""`leakbench hunt`"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from leakbench.cli import common, flags


def command(
    target: flags.Target = None,
    then: flags.Then = None,
    budget: Annotated[int, Option(metavar="CALLS", help="The most calls to make, in all.")] = 2000,
    seed: Annotated[int, Option(metavar="N", help="Chooses the values and the search.")] = 0,
    source: Annotated[
        Path | None, Option("--from", metavar="SUITE", help="Start from these labelled cases.")
    ] = None,
    out: flags.Out = None,
    force: flags.Force = False,
    policy: flags.PolicyName = None,
    timeout: flags.Timeout = None,
    options: flags.TargetOptions = None,
    python: flags.Python = None,
    safelist: flags.SafelistFile = None,
    dry_run: flags.DryRun = False,
    allow_hosts: flags.AllowHosts = None,
    show_values: flags.ShowValues = False,
    show_all: Annotated[bool, Option("--all", help="Print every finding's example.")] = False,
    encoding: flags.Encoding = "utf-8",
    config: flags.ConfigFile = None,
) -> None:
    """Search for the smallest inputs that make a redactor leak."""
    from leakbench.runs.calling import Calling
    from leakbench.runs.plan import print_plan
    from leakbench.studies.hunt import job
    from leakbench.studies.hunt.terminal import print_hunt

    calling = Calling(
        then or (),
        flags.target_options(options, python),
        safelist,
        timeout,
        allow_hosts=allow_hosts or (),
    )
    if dry_run:
        print_plan(job.plan(target, calling, budget, source, encoding, config))
        return
    with common.progress_bar() as progress:
        hunt = job.hunt(
            target,
            calling,
            budget=budget,
            seed=seed,
            source=source,
            out=out,
            force=force,
            policy=policy,
            encoding=encoding,
            config=config,
            progress=progress,
        )
    print_hunt(hunt.results, hunt.path, hunt.findings_path, show_values, show_all)
    card = hunt.results.scorecard
    # With no type in the grid, there was no caught identifier to start a search from.
    raise Exit(common.ERRORED if card.counts.errored_calls or not card.grid else 0)
