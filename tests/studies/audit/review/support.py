"""Builds small audits, and serves them."""

import json
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

from leakbench.studies.audit.passages import labels_path, read_review
from leakbench.studies.audit.review.marks import open_review
from leakbench.studies.audit.review.server import ReviewServer
from leakbench.synth.profile import load_profile


def audit(*texts, profile=None, before="Earlier words. ", after=" Later words."):
    """Write a started audit. In each text, ⟦ and ⟧ enclose the part that counts."""
    private = Path("audit/private")
    private.mkdir(parents=True)
    passages, contexts = [], []
    for number, marked in enumerate(texts):
        start, end = marked.index("⟦"), marked.index("⟧") - 1
        meta = {"document": f"d{number}", "offset": len(before), "start": start, "end": end}
        passages.append({"id": f"p{number}", "text": re.sub("[⟦⟧]", "", marked), "meta": meta})
        contexts.append({"id": f"p{number}", "before": before, "after": after})
    for name, rows in ("passages.jsonl", passages), ("context.jsonl", contexts):
        (private / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    types = list(load_profile(profile).types) if profile else []
    (private / "sample.json").write_text(json.dumps({"profile": profile, "profile_types": types}))
    return private.parent


def labels(folder, reviewer="reviewer"):
    """Return the marked values and types of each passage that is done, as `result` reads them."""
    return {
        id: [(passage.text[each.start : each.end], each.type) for each in passage.identifiers]
        for id, passage in read_review(labels_path(folder, reviewer)).items()
    }


@contextmanager
def serving(folder, reviewer="reviewer"):
    with open_review(folder, reviewer) as review, ReviewServer(review) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@contextmanager
def command(folder, *flags):
    """Run `audit review` in its own process. Yield the process and the address that it prints."""
    arguments = [sys.executable, "-m", "leakbench", "audit", "review", str(folder), *flags]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, next(line.strip() for line in process.stdout if "http://" in line)
        finally:
            process.kill()
