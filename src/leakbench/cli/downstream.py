"""`leakbench downstream`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from leakbench.cli import common, flags


def command(
    model: Annotated[
        str, Option(metavar="PROVIDER/MODEL", help="The model that summarises each redacted note.")
    ],
    suite: Annotated[
        Path | None,
        Argument(metavar="[SUITE]", help="Labelled notes. [default: the bundled downstream cases]"),
    ] = None,
    target: flags.Target = None,
    then: flags.Then = None,
    prompt: Annotated[
        Path | None, Option(metavar="FILE", help="The model's instructions, in place of ours.")
    ] = None,
    max_tokens: Annotated[
        int, Option(metavar="N", help="For each reply. One that is cut off is an error.")
    ] = 512,
    out: flags.Out = None,
    force: flags.Force = False,
    baseline: flags.Baseline = None,
    policy: flags.PolicyName = None,
    rows: Annotated[
        int | None, Option(metavar="N", help="Run a sample of this many cases.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Chooses the sample.")] = 0,
    workers: flags.Workers = None,
    rate_limit: flags.RateLimit = None,
    timeout: flags.Timeout = None,
    options: flags.TargetOptions = None,
    python: flags.Python = None,
    safelist: flags.SafelistFile = None,
    max_calls: flags.MaxCalls = None,
    dry_run: flags.DryRun = False,
    allow_hosts: flags.AllowHosts = None,
    show_values: flags.ShowValues = False,
    encoding: flags.Encoding = "utf-8",
    offsets: flags.Offsets = None,
    column: flags.Column = None,
    config: flags.ConfigFile = None,
) -> None:
    """Hand redacted notes to a model and judge what its replies give away."""
    from leakbench.api import gating
    from leakbench.config import load_config
    from leakbench.runs.calling import Calling
    from leakbench.runs.plan import print_plan
    from leakbench.studies.downstream.gating import has_nothing_to_check
    from leakbench.studies.downstream.job import Pipeline, downstream, plan
    from leakbench.studies.downstream.terminal import print_downstream
    from leakbench.suites import Reading

    settings = load_config(config)
    first_options = flags.target_options(options, python)
    calling = Calling(
        then or (),
        first_options,
        safelist,
        timeout,
        max_calls,
        allow_hosts or (),
        workers,
        rate_limit,
    )
    pipeline = Pipeline(target, model, max_tokens, prompt, calling)
    reading = Reading(encoding, settings.limits, offsets or (), column)
    if dry_run:
        print_plan(plan(suite, pipeline, rows, seed, reading, settings))
        return
    if baseline:
        gating.check_baseline(baseline, policy or settings.defaults.policy, "downstream")
    with common.progress_bar() as progress:
        run = downstream(
            suite,
            pipeline,
            out=out,
            force=force,
            policy=policy,
            rows=rows,
            seed=seed,
            reading=reading,
            settings=settings,
            progress=progress,
        )
    print_downstream(run, show_values)
    if baseline:
        raise Exit(common.EXIT_CODES[common.gate_and_print(run, baseline)])
    is_incomplete = run.scorecard.counts.errored_cases or has_nothing_to_check(run)
    raise Exit(common.ERRORED if is_incomplete else 0)
