"""`leakbench gateway`"""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from leakbench.cli import common, flags
from leakbench.errors import LeakbenchError


class Api(StrEnum):
    openai = "openai"
    responses = "responses"
    anthropic = "anthropic"
    gemini = "gemini"


def command(
    url: Annotated[
        str,
        Option(
            "--url",
            metavar="URL",
            help="The gateway, as its clients name it. Its key is read from LEAKBENCH_GATEWAY_KEY.",
        ),
    ],
    suite: Annotated[
        Path | None,
        Argument(metavar="[SUITE]", help="Labelled texts. [default: the bundled gateway cases]"),
    ] = None,
    *,
    port: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            max=65535,
            help="For the stand-in provider. Point the gateway's upstream at it. [default: 8788]",
        ),
    ] = None,
    listen: Annotated[
        str | None,
        Option(metavar="ADDRESS", help="For the stand-in provider. [default: 127.0.0.1]"),
    ] = None,
    apis: Annotated[
        list[Api] | None,
        Option("--api", help="To test. Repeatable. [default: every one that the gateway offers]"),
    ] = None,
    checks: Annotated[
        list[str] | None,
        Option("--check", metavar="PATTERN", help="Only these, such as '*tool*'. Repeatable."),
    ] = None,
    models: Annotated[
        list[str] | None,
        Option(
            "--model",
            metavar="NAME",
            help="To ask for. Repeatable: each API takes the first that reaches the stand-in. "
            "[default: gpt-4o-mini, claude-sonnet-5-5, gemini-flash-latest]",
        ),
    ] = None,
    embedding_model: Annotated[
        str | None, Option(metavar="NAME", help="To ask for. [default: text-embedding-3-small]")
    ] = None,
    headers: Annotated[
        list[str] | None,
        Option("--header", metavar="NAME:VALUE", help="${NAME} is a variable. Repeatable."),
    ] = None,
    restores: Annotated[
        bool, Option("--restores", help="It restores masked values in replies: test that.")
    ] = False,
    filters_replies: Annotated[
        bool, Option("--filters-replies", help="It removes identifiers from replies: test that.")
    ] = False,
    detector_down: Annotated[
        bool, Option("--detector-down", help="Its detector is stopped: it must block everything.")
    ] = False,
    folder: flags.FolderFlags,
    baseline: flags.Baseline = None,
    policy: flags.PolicyName = None,
    rows: flags.Rows = None,
    seed: flags.Seed = 0,
    timeout: flags.Timeout = None,
    options: flags.TargetOptions = None,
    allow_hosts: flags.AllowHosts = None,
    show_values: flags.ShowValues = False,
    offsets: flags.Offsets = None,
    files: flags.InputFlags,
) -> None:
    """Test an LLM gateway from both sides: what it forwards, and what it hands back."""
    from leakbench.api.gating import check_baseline
    from leakbench.report.console import say
    from leakbench.runs.calling import Calling
    from leakbench.studies.gateway.job import gateway
    from leakbench.studies.gateway.plan import Claims

    named: dict[str, Any] = {
        "port": port,
        "listen": listen,
        "api": apis and [api.value for api in apis],
        "model": models,
        "embedding_model": embedding_model,
        "headers": headers and dict(map(_header, headers)),
    }
    given = flags.target_options(options, None) | {key: x for key, x in named.items() if x}
    if baseline:
        check_baseline(baseline, policy or files.settings.defaults.policy, "gateway")
    with common.running_job() as progress:
        run = gateway(
            suite,
            url,
            Claims(restores, filters_replies, detector_down, tuple(checks or ())),
            Calling(options=given, timeout=timeout, allow_hosts=allow_hosts or ()),
            files.reading(offsets),
            files.settings,
            folder.destination(),
            policy=policy,
            rows=rows,
            seed=seed,
            progress=progress,
        )
    exit = common.conclude(run, show_values, baseline)
    if run.scorecard.has_failed and not baseline:
        accept = f"leakbench gate {shlex.quote(str(run.path))} --baseline NEW_FILE --update"
        say()
        say(("Failed. ", "bold red"), "To accept these faults and fail only on new ones: ", accept)
    raise exit


def _header(given: str) -> tuple[str, str]:
    name, colon, value = given.partition(":")
    if not colon:
        raise LeakbenchError("Write --header as NAME:VALUE, such as --header 'X-Team: ${TEAM}'.")
    return name.strip(), value.strip()
