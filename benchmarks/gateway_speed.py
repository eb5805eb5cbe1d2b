"""How long `leakbench gateway` takes on its bundled suite, against LiteLLM and Presidio.

    python examples/litellm/start.py python -m benchmarks.gateway_speed

The CPU time is leakbench's own, with start-up; the rest is spent in the gateway and its detector.
It exits 1 if the median run takes two minutes.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LIMIT_SECONDS, REPEATS = 120, 3


def measure() -> tuple[float, float, int]:
    where = "--url", os.environ["LITELLM_URL"], "--port", os.environ["LITELLM_PROVIDER_PORT"]
    command = [sys.executable, "-m", "leakbench", "gateway", *where, "--out", "run"]
    with tempfile.TemporaryDirectory() as folder:
        before, started = os.times(), time.perf_counter()
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL)
        seconds, after = time.perf_counter() - started, os.times()
        counts = json.loads(Path(folder, "run", "scorecard.json").read_bytes())["counts"]
    assert not counts["errored_cases"]
    user = after.children_user - before.children_user
    return seconds, user + after.children_system - before.children_system, counts["calls"]


def main() -> int:
    if "LITELLM_URL" not in os.environ:
        sys.exit(__doc__)
    seconds, cpu_seconds, calls = sorted(measure() for _ in range(REPEATS))[REPEATS // 2]
    print(f"{calls} calls in {seconds:.1f} s, which is {seconds / LIMIT_SECONDS:.0%} of the limit")
    print(f"leakbench's own CPU time: {cpu_seconds:.1f} s, or {cpu_seconds / seconds:.0%} of that")
    return int(seconds >= LIMIT_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
