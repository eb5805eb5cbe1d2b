"""`leakbench serve`"""

import signal
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from leakbench.cli import flags
from leakbench.errors import LeakbenchError

if TYPE_CHECKING:
    from leakbench.runs.calling import Calling


class Kind(StrEnum):
    provider = "provider"
    lucairn = "lucairn"


_PORTS = {Kind.provider: 8788, Kind.lucairn: 8787}


def command(
    kind: Annotated[Kind, Argument(help="The service to stand in for.")],
    port: Annotated[
        int | None,
        Option(
            metavar="N",
            min=0,
            max=65535,
            help="On 127.0.0.1; 0 takes a free one. [default: 8788 for provider, 8787 for lucairn]",
        ),
    ] = None,
    model: Annotated[
        str | None, Option(metavar="PROVIDER/MODEL", help="For provider: forward to this model.")
    ] = None,
    target: flags.Target = None,
    then: flags.Then = None,
    safelist: flags.SafelistFile = None,
    timeout: flags.Timeout = None,
    options: flags.TargetOptions = None,
    python: flags.Python = None,
    allow_hosts: flags.AllowHosts = None,
    config: flags.ConfigFile = None,
) -> None:
    """Run a stand-in for a service on loopback, until Ctrl-C."""
    from leakbench.runs.calling import Calling

    given = flags.target_options(options, python)
    calling = Calling(then or (), given, safelist, timeout, allow_hosts=allow_hosts or ())
    port = _PORTS[kind] if port is None else port
    if kind == Kind.lucairn and model:
        raise LeakbenchError("--model is for `serve provider`. Leave it out.")
    if kind == Kind.provider and (target or then or safelist or given):
        raise LeakbenchError("`serve provider` has no target. Leave out the target and its flags.")
    with suppress(KeyboardInterrupt):
        if kind == Kind.provider:
            _serve_provider(port, model, calling, config)
        else:
            _serve_lucairn(port, target, calling, config)


def _serve_provider(port: int, model: str | None, calling: "Calling", config: Path | None) -> None:
    from leakbench.api.serving import provider_stand_in
    from leakbench.report.console import say

    with provider_stand_in(port, model, calling, config) as provider:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        say(f"A stand-in provider is at {provider.base_url} and takes any key. Ctrl-C stops it.")
        say(f"  export OPENAI_BASE_URL={provider.base_url} OPENAI_API_KEY=none")
        say(f"To run cases through it: leakbench rag run --app SPEC --port {provider.port}")
        provider.closing.wait()


def _serve_lucairn(port: int, target: str | None, calling: "Calling", config: Path | None) -> None:
    from leakbench.api.serving import lucairn_stand_in
    from leakbench.report.console import say
    from leakbench.targets.lucairn.signer import KEY_ID

    with lucairn_stand_in(port, target, calling, config) as server:
        # A plain `kill` must end the target's processes too.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        say(f"A Lucairn stand-in is at {server.url} and takes any key. Ctrl-C stops it.")
        say(f"  export LUCAIRN_GATEWAY_URL={server.url} LUCAIRN_API_KEY=dsa_{'0' * 32}")
        say(f"Its certificates verify with the key {KEY_ID}: {server.signer.public_key}")
        server.closing.wait()
