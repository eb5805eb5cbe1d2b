"""`leakbench gate`"""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from leakbench.cli import common, flags


def command(
    run: flags.RunFolder,
    baseline: flags.Baseline = None,
    update: Annotated[
        bool, Option("--update", help="Create the baseline, or record new cases and improvements.")
    ] = False,
    accept: Annotated[
        list[str] | None,
        Option(
            metavar="ID",
            help="Let this case's loss into the baseline. Repeatable, and * matches any text, "
            "so '*' accepts every loss.",
        ),
    ] = None,
    new_suite: Annotated[
        bool,
        Option(
            "--new-suite",
            help="The suite was replaced on purpose: update the baseline, and accept each dropped "
            "or changed case. Needs --reason.",
        ),
    ] = False,
    reason: Annotated[
        list[str] | None, Option(metavar="TEXT", help="Why: one for all, or one for each --accept.")
    ] = None,
    min_recall: flags.MinRecall = None,
    max_over_redaction: flags.MaxOverRedaction = None,
    min_structure_kept: flags.MinStructureKept = None,
    base_baseline: Annotated[
        Path | None,
        Option(metavar="FILE", help="The base branch's baseline, which --baseline may not weaken."),
    ] = None,
    approved: Annotated[
        bool, Option("--approved", help="Let in the losses that --baseline has accepted since.")
    ] = False,
    config: flags.ConfigFile = None,
) -> None:
    """Fail if any case is worse than in the baseline, or is new and leaks."""
    from leakbench.api import gating
    from leakbench.config import load_config
    from leakbench.errors import LeakbenchError
    from leakbench.report.console import say
    from leakbench.runs.gate_printing import print_gate
    from leakbench.runs.store import kind_of
    from leakbench.studies import find_study

    ids, reasons = accept or [], reason or []
    if new_suite and len(reasons) != 1:
        raise LeakbenchError("--new-suite needs one --reason, which the baseline keeps.")
    why_replaced = reasons[0] if new_suite else None
    if len(reasons) == 1 and (ids or new_suite):
        reasons = reasons * len(ids)
    if len(reasons) != len(ids):
        raise LeakbenchError("--accept and --reason go together: one reason, or one for each id.")
    study = find_study(kind_of(run))
    # The baseline in leakbench.toml is that of `leakbench run`, and fits no other kind.
    default = load_config(config).defaults.baseline if study.kind == "run" else None
    result = gating.gate(
        run,
        baseline or default,
        update=update,
        accept=dict(zip(ids, reasons, strict=True)),
        new_suite=why_replaced,
        min_recall=flags.parse_floors(min_recall),
        max_over_redaction=max_over_redaction,
        min_structure_kept=min_structure_kept,
        base_baseline=base_baseline,
        approved=approved,
    )
    print_gate(result, study.gate_advice)
    if base_baseline and not approved and any(each.kind == "loss" for each in result.changes):
        say("An accepted loss then needs --approved: in `init`'s workflow, the label accept-leaks.")
    if why := gating.why_unrecorded(run):
        say(f"The run is {why}, so this result was not kept in it.")
    raise Exit(common.EXIT_CODES[result.status])
