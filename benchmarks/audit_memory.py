"""The peak memory of `audit start` on a large corpus, with a target and with saved outputs.

python -m benchmarks.audit_memory [DOCUMENTS]
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

_TEXT = "Mrs Quill rang on line {} about her bill, and we told her that it would be put right. "


def write_texts(path: Path, count: int, name: str) -> None:
    with path.open("w") as file:
        for number in range(count):
            text = _TEXT.format(number).replace("Quill", name) * (1 + number % 4)
            file.write(json.dumps({"id": f"note-{number}", "text": text}) + "\n")


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        corpus, outputs = Path(scratch, "corpus.jsonl"), Path(scratch, "outputs.jsonl")
        write_texts(corpus, count, "Quill")
        write_texts(outputs, count, "[NAME]")
        for flag, value in ("--target", "none"), ("--outputs", outputs):
            command = [sys.executable, "-m", "leakbench", "audit", "start", corpus, flag, value]
            with subprocess.Popen(command, cwd=scratch, stdout=subprocess.DEVNULL) as process:
                _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
            seconds = usage.ru_utime + usage.ru_stime
            print(f"{flag}: {megabytes:.0f} MB at most, {seconds:.0f} s of CPU", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200_000)
