"""`leakbench reid`"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from leakbench.cli import common, flags
from leakbench.errors import LeakbenchError


def command(
    run: Annotated[Path | None, Argument(metavar="RUN", help="A finished run's folder.")] = None,
    *,
    population: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table with a row for each person. [default: synthetic]"),
    ] = None,
    roles: Annotated[
        list[str] | None,
        Option(
            "--as",
            metavar="COLUMN=ROLE",
            help="What a column holds: case, id, name, age, birth, sex, place, postcode, date, "
            "job, fact or ignore. Repeatable.",
        ),
    ] = None,
    as_of: Annotated[
        int | None,
        Option(metavar="YEAR", help="When the table's ages were true. [default: the run's year]"),
    ] = None,
    min_k: Annotated[
        int | None, Option(metavar="N", help="Fail if an output fits fewer people than this.")
    ] = None,
    max_singled_out: Annotated[
        float | None, Option(metavar="SHARE", help="Fail if more than this share fit one person.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="PROVIDER/MODEL", help="Also let it pick from line-ups.")
    ] = None,
    line_up: Annotated[int, Option(metavar="N", help="People in each line-up.")] = 5,
    rows: Annotated[
        int | None, Option(metavar="N", help="Cases for the model to attack, or notes in the demo.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Chooses synthetic people and line-ups.")] = 0,
    write_demo: Annotated[
        Path | None, Option(metavar="DIR", help="Only write a demo suite and its population.")
    ] = None,
    folder: flags.FolderFlags,
    calls: flags.CallFlags,
    timeout: flags.Timeout = None,
    dry_run: flags.DryRun = False,
    allow_hosts: flags.AllowHosts = None,
    show_values: flags.ShowValues = False,
    encoding: flags.Encoding = "utf-8",
    config: flags.ConfigFile = None,
) -> None:
    """Find out whether the people in a run's outputs can still be singled out."""
    from leakbench.config import load_config
    from leakbench.report.console import say
    from leakbench.runs.calling import Calling
    from leakbench.runs.printing import print_plan
    from leakbench.studies.reid import demo, job
    from leakbench.studies.reid.attacker import AttackOptions
    from leakbench.studies.reid.records import Floors

    if write_demo and not (run or population or model or dry_run):
        paths = demo.write_demo(write_demo, rows, seed, folder.force)
        suite, people = (shlex.quote(str(path)) for path in paths)
        say("The demo was written. Next:")
        say(f"  leakbench run {suite} --target patterns --out demo-run")
        say(f"  leakbench reid demo-run --population {people}")
        return
    if run is None or write_demo:
        raise LeakbenchError("Name a run's folder, or give --write-demo DIR alone.")
    if rows is not None and not model:
        raise LeakbenchError("--rows limits the cases for --model. Linking covers every case.")
    if not model and (folder.resume or calls.workers is not None or calls.rate_limit):
        raise LeakbenchError(
            "--resume, --workers and --rate-limit are for --model. Without it, no call is made."
        )
    table = job.PopulationOptions(population, _parse_roles(roles or []), as_of, encoding)
    calling = Calling(timeout=timeout, allow_hosts=allow_hosts or (), **vars(calls))
    attack = AttackOptions(model, calling, rows, line_up) if model else None
    if dry_run:
        if attack:
            print_plan(job.plan(run, table, load_config(config), attack, seed))
        else:
            say("A dry run: without --model, no call is made. Nothing was written.")
        return
    floors = Floors(min_k, max_singled_out)
    with common.running_job() as progress:
        result = job.reid(
            run,
            table,
            load_config(config),
            folder.destination(),
            attack=attack,
            floors=None if floors == Floors() else floors,
            seed=seed,
            show_values=show_values,
            progress=progress,
        )
    raise common.conclude(result)


def _parse_roles(pairs: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise LeakbenchError('Write --as as COLUMN=ROLE, such as --as "Lives in=place".')
    return {column: role.strip().lower() for column, _, role in (p.rpartition("=") for p in pairs)}
