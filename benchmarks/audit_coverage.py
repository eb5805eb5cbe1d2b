"""How often an audit's interval holds the truth, with a corpus's own labels as the reviewer.

python -m benchmarks.audit_coverage CORPORA [OUTPUTS]

Presidio runs once on each corpus, and its outputs are kept in the folder OUTPUTS if one is named.
The truth is the judge's verdicts with every label. The simulated audits use verdicts for which the
judge knew only the labels of one passage, which is the least that it knows in a real audit.
"""

import math
import sys
import tempfile
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from random import Random
from statistics import fmean
from typing import NamedTuple

from msgspec.structs import replace

import leakbench
from leakbench.judging import Judge
from leakbench.model import Case, Output
from leakbench.runs.outputs import RunOutputs
from leakbench.studies.audit.cutting import count_suspects, cut_passages, word_ranges
from leakbench.studies.audit.estimating import Estimator, Unit, long_document
from leakbench.studies.audit.records import Design
from leakbench.studies.audit.sampling import Sampler
from leakbench.taxonomy import canonical_type

AUDITS, PASSAGES = 2000, 200
FILES = {
    "TAB": ["tab/test31.json", "tab/train-dev113.json"],
    "wikigold": ["conll/wikigold.conll.txt"],
    "WNUT17": ["conll/emerging.test.annotated"],
    "ASQ-PHI": ["asq-phi/synthetic_clinical_queries.txt"],
}
# A corpus, the one type that counts if not all do, and the --documents if any.
ROWS = [
    ("TAB", None, None),
    ("TAB", None, 40),
    ("wikigold", None, None),
    ("wikigold", "NAME", None),
    ("WNUT17", None, None),
    ("WNUT17", "NAME", None),
    ("ASQ-PHI", None, None),
]


class Passage(NamedTuple):
    document: int
    suspects: int
    words_read: int
    found: int
    removed: int


class Document(NamedTuple):
    words: int
    found: int
    removed: int
    passages: list[Passage]


def read_documents(corpora: Path, name: str) -> list[Case]:
    """Return a corpus's documents. Those of wikigold are joined again from their sentences."""
    cases = [case for file in FILES[name] for case in leakbench.load_suite(corpora / file)]
    groups = [[case] for case in cases]
    if name == "wikigold":
        groups = [list(own) for _, own in groupby(cases, lambda case: case.meta["document"])]
    documents = []
    for number, group in enumerate(groups):
        text, labels = "", []
        for case in group:
            shift = len(text)
            labels += [
                replace(e, start=e.start + shift, end=e.end + shift) for e in case.identifiers
            ]
            text += case.text + " "
        documents.append(Case(id=str(number), text=text[:-1], identifiers=labels))
    return documents


def presidio_outputs(documents: list[Case], folder: Path) -> list[Output]:
    if not folder.exists():
        leakbench.run([Case(id=e.id, text=e.text) for e in documents], "presidio", out=folder)
    stored = RunOutputs(folder, "outputs.jsonl")
    return [stored.of(each) for each in documents]


def judge_document(number: int, case: Case, output: Output, judge: Judge) -> Document:
    def removed(labels: list) -> int:
        if not labels:
            return 0
        verdict = judge(replace(case, identifiers=labels, partly_labelled=True), output).verdict
        return sum(each.verdict == "removed" for each in verdict.identifiers)

    cuts = cut_passages(case.text)
    taken = Judge()(Case(id=case.id, text=case.text, partly_labelled=True), output).taken
    passages = []
    for cut, suspects in zip(cuts, count_suspects(case.text, taken, cuts), strict=True):
        own = [
            replace(each, end=min(each.end, cut.shown_end), value=None)
            for each in case.identifiers
            if cut.start <= each.start < cut.end
        ]
        words = len(word_ranges(case.text[cut.shown_start : cut.shown_end]))
        passages.append(Passage(number, suspects, words, len(own), removed(own)))
    words = len(word_ranges(case.text))
    return Document(words, len(case.identifiers), removed(case.identifiers), passages)


def audits(corpus: list[Document], documents: int | None) -> Iterator[tuple]:
    """Yield each simulated audit's recall, its leaks and the words that it read."""
    for seed in range(AUDITS):
        random = Random(seed)
        sampler, drawn_documents = Sampler(PASSAGES, random), documents or len(corpus)
        for at in (chosen := random.sample(range(len(corpus)), drawn_documents)):
            for passage in corpus[at].passages:
                sampler.add(passage, passage.suspects)
        bands, drawn = sampler.draw()
        design = Design(
            documents=len(corpus), drawn_documents=drawn_documents, bands=bands, time=""
        )
        if documents:
            design.long_document = long_document([each.words for each in corpus], chosen)
        estimator = Estimator(design, [Unit(band, each.document) for band, each in drawn])
        found = [each.found for _, each in drawn]
        yield (
            estimator.share([each.removed for _, each in drawn], found),
            estimator.total([each.found - each.removed for _, each in drawn], found),
            sum(each.words_read for _, each in drawn),
        )


def words_for_whole_documents(corpus: list[Document], truth: float, error: float) -> float:
    """Return the words read by a review of random whole documents that has this error."""
    squares, random = [0.0] * len(corpus), Random(0)
    for _ in range(AUDITS):
        found = removed = 0
        for at, document in enumerate(random.sample(corpus, len(corpus))):
            found, removed = found + document.found, removed + document.removed
            squares[at] += (removed / found - truth) ** 2 if found else 1
    count = next(at + 1 for at, total in enumerate(squares) if total / AUDITS <= error**2)
    return count * fmean(each.words for each in corpus)


def measure(corpus: list[Document], documents: int | None) -> list[str]:
    found, removed = sum(e.found for e in corpus), sum(e.removed for e in corpus)
    truth = removed / found
    recalls, leaks, words = zip(*audits(corpus, documents), strict=True)
    error = math.sqrt(fmean((each.value - truth) ** 2 for each in recalls))
    return [
        f"{truth:.1%}",
        f"{fmean(each.low <= truth <= each.high for each in recalls):.1%}",
        f"{fmean(each.low > truth for each in recalls):.1%}",
        f"{fmean(each.low <= found - removed <= each.high for each in leaks):.1%}",
        f"{100 * (fmean(each.value for each in recalls) - truth):+.2f}",
        f"{100 * error:.1f}",
        f"{100 * fmean(each.high - each.low for each in recalls):.1f}",
        f"{fmean(words) / words_for_whole_documents(corpus, truth, error):.2f}",
    ]


def main(corpora: Path, outputs: Path) -> None:
    print("| Corpus | True recall | Covers | Too high | Leaks | Bias | Error | Width | Reading |")
    print("| --- |", *["---: |"] * 8)
    judged: dict[tuple[str, str | None], list[Document]] = {}
    for name, only, documents in ROWS:
        if (name, only) not in judged:
            cases = read_documents(corpora, name)
            redacted = presidio_outputs(cases, outputs / name)
            for case in cases if only else ():
                case.identifiers = [e for e in case.identifiers if canonical_type(e.type) == only]
            judge = Judge(types={each.type for case in cases for each in case.identifiers})
            judged[name, only] = [
                judge_document(at, case, redacted[at], judge) for at, case in enumerate(cases)
            ]
        title = name + ", persons" * bool(only) + f", `--documents {documents}`" * bool(documents)
        print("|", " | ".join([title, *measure(judged[name, only], documents)]), "|", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(sys.argv[2] if len(sys.argv) > 2 else scratch))
