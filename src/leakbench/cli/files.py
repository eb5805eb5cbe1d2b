"""`leakbench files`"""

import shlex
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from leakbench.cli import common, flags
from leakbench.cli.help import WholeDescriptions

command = typer.Typer(
    cls=WholeDescriptions,
    help="Find what a redacted PDF, Word file, spreadsheet or image still holds.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
Seed = Annotated[int, Option(metavar="N", help="Chooses the identifiers of the test files.")]


@command.command()
def make(
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the files and their suite.")],
    formats: Annotated[
        list[str] | None,
        Option("--format", metavar="NAME", help="pdf, docx, xlsx, png or jpeg. [default: all]"),
    ] = None,
    seed: Seed = 0,
    force: Annotated[bool, Option("--force", help="Replace files of the same names.")] = False,
) -> None:
    """Write synthetic files with a different identifier in each hiding place."""
    from leakbench.report.console import say
    from leakbench.studies.files.reading import require_extra

    require_extra()
    from leakbench.studies.files.making.suite import make_suite

    suite = shlex.quote(str(make_suite(out, formats or (), seed, force)))
    say(f"Wrote the files, and their answers in {suite}")
    say("Redact them into a folder, under the same names. Then:")
    say(f"  leakbench files score {suite} REDACTED_DIR")


@command.command()
@flags.expand_groups
def run(
    suite: Annotated[
        Path | None, Argument(metavar="[SUITE]", help="[default: the files of `make`]")
    ] = None,
    target: Annotated[
        str | None,
        Option(metavar="SPEC", help="'cmd:TOOL {input} {output}', or py:FILE.py:NAME."),
    ] = None,
    options: flags.TargetOptions = None,
    python: flags.Python = None,
    timeout: flags.Timeout = None,
    workers: flags.Workers = None,
    seed: Seed = 0,
    *,
    folder: flags.FolderFlags,
    gate: flags.GateFlags,
    policy: flags.PolicyName = None,
    show_values: flags.ShowValues = False,
    config: flags.ConfigFile = None,
) -> None:
    """Run a redactor on files, and judge what each place still holds."""
    from leakbench.api.gating import check_baseline
    from leakbench.config import load_config
    from leakbench.runs.calling import Calling
    from leakbench.studies.files import job

    settings, limits = load_config(config), gate.limits()
    calling = Calling(
        options=flags.target_options(options, python), timeout=timeout, workers=workers
    )
    if gate.baseline:
        check_baseline(gate.baseline, policy or settings.defaults.policy, "files")
    with common.running_job() as progress:
        given = suite, target, calling, settings, folder.destination()
        result = job.run(*given, policy=policy, seed=seed, progress=progress)
    raise common.conclude(result, show_values, gate.baseline, limits)


@command.command()
@flags.expand_groups
def score(
    suite: Annotated[Path, Argument(metavar="SUITE", help="The files and their identifiers.")],
    redacted: Annotated[
        Path, Argument(metavar="REDACTED_DIR", help="The redacted files, under the same names.")
    ],
    name: Annotated[str, Option(metavar="TEXT", help="What to call the redactor.")] = "outputs",
    out: flags.Out = None,
    force: flags.Force = False,
    *,
    gate: flags.GateFlags,
    policy: flags.PolicyName = None,
    show_values: flags.ShowValues = False,
    config: flags.ConfigFile = None,
) -> None:
    """Judge files that were redacted elsewhere."""
    from leakbench.api.gating import check_baseline
    from leakbench.config import load_config
    from leakbench.runs.folder import Destination
    from leakbench.studies.files import job

    settings, limits = load_config(config), gate.limits()
    if gate.baseline:
        check_baseline(gate.baseline, policy or settings.defaults.policy, "files")
    with common.running_job() as progress:
        given = suite, redacted, settings, Destination(out, force)
        result = job.score(*given, name=name, policy=policy, progress=progress)
    raise common.conclude(result, show_values, gate.baseline, limits)


@command.command()
def check(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Files, or folders of them.")],
    out: flags.Out = None,
    force: flags.Force = False,
    show_values: flags.ShowValues = False,
    config: flags.ConfigFile = None,
) -> None:
    """Look for hidden text in files that are about to be sent out. It needs no answers.

    Exit codes: 0 nothing is hidden; 1 some text is; 3 something could not be read.
    """
    from leakbench.config import load_config
    from leakbench.report.console import say
    from leakbench.runs.folder import Destination
    from leakbench.runs.printing import print_pages
    from leakbench.studies.files.check import job, view

    on_file = partial(view.print_file, show_values=show_values)
    result = job.check(paths, load_config(config), Destination(out, force), on_file)
    say()
    say((view.summary(result.scorecard.counts), "bold"))
    if result.scorecard.counts.findings and not show_values:
        say("Add --show-values to print the text. The private report marks each spot in a PDF.")
    view.print_untested()
    print_pages(result.path)
    raise typer.Exit(common.EXIT_CODES[result.status()])
