"""The loopback stand-ins for services."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from leakbench.config import load_config
from leakbench.runs.arguments import StrPath, check_positive
from leakbench.runs.calling import Calling, Spec, prepare
from leakbench.studies.rag.provider.server import ServedProvider, open_model
from leakbench.targets.lucairn.stand_in import LucairnStandIn


@contextmanager
def lucairn_stand_in(
    port: int, target: Spec | None, calling: Calling, config: StrPath | None = None
) -> Iterator[LucairnStandIn]:
    """Load the target, and serve Lucairn's API with it inside the block."""
    settings = load_config(config)
    # `[defaults] target` is not used: it may well be `lucairn`, aimed at this very server.
    executor = prepare(target or "patterns", calling, settings, synthetic=False)
    with executor, LucairnStandIn(port, executor.call, settings.limits) as server:
        yield server


@contextmanager
def provider_stand_in(
    port: int, model: str | None, calling: Calling, config: StrPath | None = None
) -> Iterator[ServedProvider]:
    """Serve the stand-in provider inside the block. What it is sent may not be synthetic."""
    settings = load_config(config)
    check_positive(timeout=calling.timeout)
    real = open_model(model, calling.timeout, False, calling.allow_hosts, settings)
    with real or nullcontext(), ServedProvider(port, real, settings.limits) as provider:
        yield provider
