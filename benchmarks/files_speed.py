"""How long `files check` takes for a page of text, and whether its memory grows with the files.

    python -m benchmarks.files_speed

Each page has 55 full lines, and every tenth has a box over one. The time is the difference between
a few files and many, so start-up is left out. It exits 1 at 100 ms a page, or if memory grows by a
tenth.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

import pikepdf
import psutil
from pikepdf import Dictionary, Name

from leakbench.synth.carriers import compose_carriers

PAGES, FEW, MANY, LIMIT_SECONDS = 5, 20, 200, 0.1


def write_pdf(path: Path, words: list[str], random: Random) -> None:
    pdf = pikepdf.new()
    font = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
    for _ in range(PAGES):
        lines = "".join(f"({' '.join(random.choices(words, k=16))}) '" for _ in range(55))
        box = " 72 400 200 12 re f" * (random.random() < 0.1)
        page = pdf.add_blank_page()
        page.add_resource(font, Name.Font, Name.F)
        page.Contents = pdf.make_stream(f"BT /F 10 Tf 12 TL 72 740 Td {lines} ET{box}".encode())
    pdf.save(path)


def measure(folder: Path) -> tuple[float, float]:
    """Return the seconds by the clock, and the peak megabytes of all processes together."""
    command = [sys.executable, "-m", "leakbench", "files", "check", "."]
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        except psutil.NoSuchProcess:
            continue
        time.sleep(0.05)
    assert process.returncode == 1
    return time.perf_counter() - started, peak / 1e6


def main() -> int:
    texts = compose_carriers("support", 20, 0).documents
    words = [word for each in texts for word in each.text.split() if word.isalpha()]
    results, random = [], Random(0)
    for count in FEW, MANY:
        with tempfile.TemporaryDirectory() as folder:
            for number in range(count):
                write_pdf(Path(folder, f"{number}.pdf"), words, random)
            results.append(measure(Path(folder)))
    (few_seconds, few_memory), (seconds, memory) = results
    page = (seconds - few_seconds) / ((MANY - FEW) * PAGES)
    print(f"{1000 * page:.0f} ms a page, which is {page / LIMIT_SECONDS:.0%} of the limit")
    print(
        f"{memory:.0f} MB for {MANY} files, which is {memory / few_memory:.2f} times {FEW} files'"
    )
    return int(page >= LIMIT_SECONDS or memory > 1.1 * few_memory)


if __name__ == "__main__":
    sys.exit(main())
