"""`leakbench rag check`"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from leakbench.cli import common, flags
from leakbench.cli.rag.run import FixturesFile
from leakbench.errors import LeakbenchError


def command(
    fixtures: FixturesFile = None,
    register: Annotated[
        Path | None,
        Option(metavar="FILE", help="The data-flow register. [default: rag-register.toml]"),
    ] = None,
    record: Annotated[
        Path | None, Option(metavar="FILE", help="The baseline record. [default: rag-record.json]")
    ] = None,
    denylists: Annotated[
        list[Path] | None,
        Option("--denylist", metavar="FILE", help="More real sources, one a line. Repeatable."),
    ] = None,
    markdown: Annotated[
        Path | None, Option(metavar="FILE", help="Write the register here, with its diagram.")
    ] = None,
    run: Annotated[
        Path | None,
        Option("--run", metavar="RUN", help="Show in the Markdown what this run proved."),
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Replace a --markdown file that leakbench did not write.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print the report as JSON.")] = False,
    config: flags.ConfigFile = None,
) -> None:
    """Check fixtures, the data-flow register and the baseline record, offline."""
    from leakbench.config import load_config
    from leakbench.files import pretty_json
    from leakbench.report.console import say
    from leakbench.studies.rag.fixtures.format import BUNDLED
    from leakbench.studies.rag.fixtures.loading import fixtures_path
    from leakbench.studies.rag.offline_check import check, print_check, write_register

    if run and not markdown:
        raise LeakbenchError("--run goes with --markdown.")
    report = check(fixtures, register, record, denylists or (), load_config(config).limits)
    if markdown and report.passed:
        write_register(register, markdown, run, force)
        say(("Wrote ", "bold"), str(markdown), stderr=True)
    if as_json:
        print(pretty_json(report).decode(), end="")
    else:
        print_check(report, fixtures_path(fixtures) == BUNDLED)
    if not report.passed:
        raise Exit(common.BAD_INPUT if report.is_malformed else common.FAILED)
