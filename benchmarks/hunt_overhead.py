"""What `hunt` itself costs for 2,000 calls, as CPU time, with start-up.

    python -m benchmarks.hunt_overhead

The targets do next to nothing. `erase` is the worst case: every type is covered, nothing leaks, and
so every long document is judged. The ratio is to the same hunt with `--budget 1`, which is the cost
of starting. It exits 1 if a hunt takes five seconds.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

CALLS, LIMIT_SECONDS, REPEATS = 2000, 5, 3


def cpu_seconds(target: str, budget: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["hunt", "--target", target, "--budget", str(budget), "--out", "."]
        before = os.times()
        done = subprocess.run(
            [sys.executable, "-m", "leakbench", *arguments],
            cwd=folder,
            stdout=subprocess.DEVNULL,
        )
        assert done.returncode in (0, 3)  # one call may cover no type
        after = os.times()
        assert json.loads(Path(folder, "scorecard.json").read_bytes())["counts"]["calls"] == budget
    user = after.children_user - before.children_user
    return user + after.children_system - before.children_system


def main() -> int:
    print(f"{'target':<12}{'CPU seconds':>12}{'against 1 call':>16}")
    slowest = 0.0
    for target in "erase", "patterns":
        seconds = sorted(cpu_seconds(target, CALLS) for _ in range(REPEATS))[REPEATS // 2]
        print(f"{target:<12}{seconds:>12.1f}{seconds / cpu_seconds(target, 1):>15.1f}x")
        slowest = max(slowest, seconds)
    return int(slowest >= LIMIT_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
