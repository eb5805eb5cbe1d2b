"""What a further note costs a cluster's client and scheduler, which no number of workers shares.

    python -m benchmarks.cluster_cost

It prints a table of costs, from a scheduler and two workers that it starts on
127.0.0.1. The target is `patterns`.
"""

import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from statistics import median

import psutil
from distributed import LocalCluster

import leakbench
from benchmarks.speed.workload import injected, write_pair
from leakbench.runs.journal import Journal
from leakbench.runs.store import JOURNAL, PRIVATE

FEW, MANY, ROUNDS, IDS = 256, 1792, 3, 24_000
NOTES = 100_000_000
# The client runs by itself, so that its time is its own.
_CLIENT = """
import sys, time, leakbench
suite, out, address, batch = sys.argv[1:]
leakbench.run(suite, "patterns", out=out, force=True, cluster=address, batch=int(batch))
print(time.process_time())
"""


class _StoppedError(Exception):
    pass


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        few, many = folder / "few", folder / "many"
        for place, count in (few, FEW), (many, MANY):
            write_pair(place, injected(), injected()[:1], count)
        print("| Cost | A note | 100 million |\n| --- | ---: | ---: |")
        for row in *_cpu_rows(few, many), *_memory_rows(folder), *_disk_rows(few, many):
            print(f"| {' | '.join(row)} |")


def _cpu_rows(few: Path, many: Path) -> Iterator[tuple[str, str, str]]:
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        for batch, how in (64, "`--batch 64`"), (1, "no batches"):
            rounds = [
                [_seconds(place, cluster.scheduler_address, batch) for place in (few, many)]
                for _ in range(ROUNDS)
            ]
            for who in "Client", "Scheduler":
                costs = sorted((long[who] - short[who]) / (MANY - FEW) for short, long in rounds)
                spread = f"{1000 * costs[0]:.2f} to {1000 * costs[-1]:.2f}"
                yield (
                    f"{who} CPU, {how}",
                    f"{1000 * median(costs):.2f} ms ({spread})",
                    f"{NOTES * median(costs) / 3600:,.0f} hours",
                )


def _seconds(folder: Path, address: str, batch: int) -> dict[str, float]:
    """The scheduler runs in this process."""
    before = sum(psutil.Process().cpu_times()[:2])
    arguments = folder / "suite.jsonl", folder / "run", address, str(batch)
    printed = subprocess.check_output([sys.executable, "-c", _CLIENT, *arguments])
    return {"Client": float(printed), "Scheduler": sum(psutil.Process().cpu_times()[:2]) - before}


def _memory_rows(folder: Path) -> Iterator[tuple[str, str, str]]:
    write_pair(folder / "ids", [leakbench.Case(id="", text="x")], injected()[:1], IDS)
    journal = _journal_of(folder / "ids")
    for name, make in (
        ("Client memory, for the ids", lambda: leakbench.load_suite(folder / "ids/suite.jsonl")),
        ("More on `--resume`, for each repeat and layer", lambda: _indexed(journal)),
    ):
        each = _bytes_held(make) / IDS
        yield name, f"{each:.0f} bytes", f"{NOTES * each / 1e9:.0f} GB"


def _indexed(path: Path) -> Journal:
    with closing(Journal(path)) as journal:
        return journal


def _bytes_held(make: Callable[[], object]) -> int:
    tracemalloc.start()
    _kept = make()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return held


def _disk_rows(few: Path, many: Path) -> Iterator[tuple[str, str, str]]:
    short, long = (
        sum(path.stat().st_size for path in (place / "run").rglob("*")) for place in (few, many)
    )
    for name, each in (
        ("The run folder", (long - short) / (MANY - FEW)),
        ("The journal, until the run ends", _journal_of(many).stat().st_size / MANY),
    ):
        yield name, f"{each / 1000:.0f} KB", f"{NOTES * each / 1e12:.1f} TB"


def _journal_of(folder: Path) -> Path:
    """A run that is stopped after its last call keeps a whole one."""

    def stop(done: int, total: int) -> None:
        if done == total:
            raise _StoppedError

    with suppress(_StoppedError):
        leakbench.run(folder / "suite.jsonl", "patterns", out=folder / "stopped", progress=stop)
    return folder / "stopped" / PRIVATE / JOURNAL


if __name__ == "__main__":
    main()
