"""Rebuild docs/results.md from the kept scorecards, after measuring any sections named.

python -m benchmarks.results [SECTION]...
"""

import sys

from benchmarks.results.measuring import SECTIONS, measure
from benchmarks.results.page import PAGE, render

if unknown := set(sys.argv[1:]) - SECTIONS.keys():
    sys.exit(f"Unknown section {unknown.pop()}. The sections are: {', '.join(SECTIONS)}.")
for section in sys.argv[1:]:
    measure(section)
PAGE.write_text(render(), encoding="utf-8")
