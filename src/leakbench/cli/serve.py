"""`leakbench serve`"""

import signal
from contextlib import ExitStack, suppress
from enum import StrEnum
from typing import Annotated

from typer import Argument, Option

from leakbench.cli import flags
from leakbench.errors import LeakbenchError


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
    *,
    redactor: flags.TargetFlags,
    config: flags.ConfigFile = None,
) -> None:
    """Run a stand-in for a service on loopback, until Ctrl-C."""
    from leakbench.api.serving import lucairn_stand_in, provider_stand_in
    from leakbench.report.console import say
    from leakbench.targets.lucairn.signer import KEY_ID

    target, calling = redactor.target, redactor.calling()
    port = _PORTS[kind] if port is None else port
    if kind == Kind.lucairn and model:
        raise LeakbenchError("--model is for `serve provider`. Leave it out.")
    if kind == Kind.provider and (target or calling.then or calling.safelist or calling.options):
        raise LeakbenchError("`serve provider` has no target. Leave out the target and its flags.")
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        if kind == Kind.provider:
            provider = stack.enter_context(provider_stand_in(port, model, calling, config))
            name, url, closing = "stand-in provider", provider.base_url, provider.closing
            variables = f"OPENAI_BASE_URL={url} OPENAI_API_KEY=none"
            hint = f"To run cases through it: leakbench rag run --app SPEC --port {provider.port}"
        else:
            server = stack.enter_context(lucairn_stand_in(port, target, calling, config))
            name, url, closing = "Lucairn stand-in", server.url, server.closing
            variables = f"LUCAIRN_GATEWAY_URL={url} LUCAIRN_API_KEY=dsa_{'0' * 32}"
            hint = f"Its certificates verify with the key {KEY_ID}: {server.signer.public_key}"
        # A plain `kill` must end the target's processes too.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        say(f"A {name} is at {url} and takes any key. Ctrl-C stops it.")
        say(f"  export {variables}")
        say(hint)
        closing.wait()
