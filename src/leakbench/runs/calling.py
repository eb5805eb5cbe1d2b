"""Building an executor from the flags that name and limit targets."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from leakbench.config import Config
from leakbench.errors import LeakbenchError
from leakbench.runs.arguments import StrPath, as_list, check_positive, check_whole
from leakbench.runs.executor import Executor, check_allowed, check_host
from leakbench.targets import Target, open_target
from leakbench.transport.cluster import Cluster, connect, scheduler_host
from leakbench.transport.rate_limit import parse_rate
from leakbench.transport.worker_pool import raise_open_file_limit

Spec = str | Callable[..., Any]

_MOST_WORKERS = 1024


@dataclass(frozen=True)
class Calling:
    """How a target is called, and the layers that follow it.

    `options` are the first layer's. A later layer takes its own from `leakbench.toml`.
    """

    then: Sequence[Spec] = ()
    options: Mapping[str, Any] | None = None
    safelist: StrPath | None = None
    timeout: float | None = None
    max_calls: int | None = None
    allow_hosts: Sequence[str] = ()
    workers: int | None = None
    rate_limit: str | float | None = None
    batch: int | None = None

    @property
    def rate(self) -> float | None:
        return None if self.rate_limit is None else parse_rate(self.rate_limit)


def prepare(
    target: Spec | None,
    calling: Calling,
    settings: Config,
    synthetic: bool,
    log: Path | None = None,
    cluster: Cluster | None = None,
) -> Executor:
    """Find and check each layer. Nothing is loaded or sent until the executor is entered."""
    target = target or settings.defaults.target
    if target is None:
        raise LeakbenchError("Name the redactor with --target. `leakbench targets` lists them.")
    check_whole(workers=calling.workers, batch=calling.batch)
    check_positive(timeout=calling.timeout, max_calls=calling.max_calls, batch=calling.batch)
    workers = calling.workers if calling.workers is not None else cluster.slots if cluster else 1
    check_workers(workers)
    shared = {"safelist": Path(calling.safelist)} if calling.safelist else {}
    layers = [
        open_target(
            spec,
            config=settings,
            timeout=calling.timeout or settings.defaults.timeout,
            options=shared if at else {**shared, **(calling.options or {})},
            log=None if cluster else log,
        )
        for at, spec in enumerate([target, *as_list(calling.then)])
    ]
    for layer in layers:
        check_host(layer, synthetic, _allowed(calling, settings))
        if layer.self_reported and len(layers) > 1:
            raise LeakbenchError(
                f"{layer.info.name} grades itself in this mode and returns no text, so it cannot "
                "be part of a stack."
            )
    if workers > 1 and not cluster:
        raise_open_file_limit(workers * len(layers))
    layers = [_placed(layer, workers, cluster, calling.batch) for layer in layers]
    if (calling.batch or 1) > 1 and not any(layer.batch_size for layer in layers):
        raise LeakbenchError("--batch is for presidio, hf: and --cluster. Leave it out.")
    return Executor(*layers, max_calls=calling.max_calls, workers=workers, rate=calling.rate)


def check_workers(workers: int) -> None:
    if not 0 < workers <= _MOST_WORKERS:
        raise LeakbenchError(f"--workers must be from 1 to {_MOST_WORKERS:,}.")


@contextmanager
def join_cluster(
    address: str | None, calling: Calling, settings: Config, synthetic: bool
) -> Iterator[Cluster | None]:
    """Connect to a Dask cluster, if one is named.

    The scheduler and the workers see the text, so each is held to --allow-host.
    """
    if address is None:
        yield None
        return
    from leakbench.transport.urls import is_loopback

    def check(hosts: list[str]) -> None:
        if not synthetic:
            check_allowed([host for host in hosts if not is_loopback(host)], allowed)

    allowed = _allowed(calling, settings)
    check([scheduler_host(address)])
    with connect(address) as cluster:
        check(cluster.hosts)
        if not synthetic:
            cluster.keep_to([*cluster.hosts, *(host.lower() for host in allowed)])
        yield cluster


def _allowed(calling: Calling, settings: Config) -> list[str]:
    return [*as_list(calling.allow_hosts), *settings.defaults.allow_hosts]


def _placed(layer: Target, workers: int, cluster: Cluster | None, batch: int | None) -> Target:
    """Return the layer as it is to be called: here, in a worker process or on the cluster."""
    if batch and layer.batch_size:
        layer.batch_size = batch
    if cluster:
        from leakbench.targets.on_cluster import OnCluster

        return OnCluster(layer, cluster, batch)
    if workers > 1 and layer.holds_interpreter:
        from leakbench.targets.in_worker import InWorker

        return InWorker(layer)
    return layer
