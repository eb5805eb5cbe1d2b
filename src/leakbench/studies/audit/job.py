"""Finishing an audit: judging its reviewed sample, for its own redactor or for a later one."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from leakbench.config import Config
from leakbench.errors import LeakbenchError
from leakbench.files import SCORECARD, check_replaceable, is_signed, private_output
from leakbench.judging import load_policy
from leakbench.model import Case, Output, Policy, Stamp, TargetInfo
from leakbench.runs.arguments import Progress, tracked
from leakbench.runs.folder import Destination, RunFolder
from leakbench.runs.gate_limits import Floors
from leakbench.runs.outputs import RunOutputs
from leakbench.runs.own_files import OwnFiles
from leakbench.runs.shareable import Sharing
from leakbench.runs.stamp import make_stamp
from leakbench.runs.store import CASES, PRIVATE, damaged, outputs_name, read_records
from leakbench.runs.writer import ADDED_LATER
from leakbench.studies import start_run
from leakbench.studies.audit.corpus import UnlabelledCorpus, find_unchanged
from leakbench.studies.audit.labels import label_document, read_reviews
from leakbench.studies.audit.passages import SAMPLE, shown_passage
from leakbench.studies.audit.records import (
    DOCUMENTS,
    FIRST_OUTPUTS,
    AuditScorecard,
    FloorCheck,
    Sample,
)
from leakbench.studies.audit.redactor import Redacting, Redactor
from leakbench.studies.audit.start import read_sample
from leakbench.studies.audit.study import Audit, judge_for
from leakbench.studies.audit.tally import figures, judge_document
from leakbench.suites import Reading
from leakbench.taxonomy import canonical_type

RESCORED = (
    "The sample and its labels are those of an earlier audit. A redactor that was tuned on them "
    "does better on them than on the rest of the corpus."
)


def result(
    path: Path,
    reading: Reading,
    *,
    labels: Sequence[Path] = (),
    floors: Floors | None = None,
    policy: str | Policy = "strict",
    corpus: Path | None = None,
) -> Audit:
    """Write the result into a started audit, in place of any other. `reading` is for labels."""
    sample, rules = read_sample(path), load_policy(policy)
    if is_signed(path):
        raise LeakbenchError(
            f"{path} is signed. To change its result, first delete signature.json."
        )
    OwnFiles(path, Audit).check_replaceable(ADDED_LATER, force=False)
    with start_run(Audit, Destination(path, force=True)) as folder:
        find_unchanged(sample.corpus, corpus)
        by_document = defaultdict(list)
        for each in sample.passages:
            by_document[each.document].append(each)

        def documents() -> Iterator[Case]:
            return read_records(path, f"{PRIVATE}/{DOCUMENTS}", Case)

        shown = {e.id: shown_passage(e, d.text) for d in documents() for e in by_document[d.id]}
        if len(shown) != len(sample.passages):
            raise damaged(path, f"{PRIVATE}/{DOCUMENTS} lacks some of the sample")
        in_order = {each.id: shown[each.id] for each in sample.passages}
        reviews, notes = read_reviews(path, labels, in_order, reading)

        def cases() -> Iterator[Case]:
            return (label_document(each, by_document[each.id], reviews) for each in documents())

        sharing, outputs = _sharing(cases), RunOutputs(path, FIRST_OUTPUTS)
        # The outputs were made at the start, so the redactor and the caller's commit are of then.
        stamp = replace(
            _stamp(sample, sharing, sample.stamp.target, rules),
            target=sample.stamp.target,
            caller_commit=sample.stamp.caller_commit,
            caller_dirty=sample.stamp.caller_dirty,
        )
        results = ((case, outputs.of(case)) for case in cases())
        card = _score(folder, sample, stamp, sharing, _types(cases()), results, floors)
        card.errored_documents = max(card.errored_documents, sample.errored_documents)
        card.notes += [*sample.notes, *notes]
        return folder.finish(card)


def rescore(
    path: Path,
    redactor: Redactor,
    settings: Config,
    destination: Destination,
    *,
    floors: Floors | None = None,
    policy: str | Policy | None = None,
    corpus: Path | None = None,
    progress: Progress | None = None,
) -> Audit:
    """Score another redactor on a finished audit's labels and weights, in a folder of its own."""
    sample, earlier = read_sample(path), _finished(path)
    if destination.out is not None and (Path(destination.out) / PRIVATE / SAMPLE).exists():
        raise LeakbenchError(f"{destination.out} holds an audit's sample. Name another --out.")
    rules = load_policy(policy or earlier.scorecard.stamp.policy)
    source, cases = sample.corpus, earlier.stored_cases
    found, sharing = find_unchanged(source, corpus), _sharing(cases)
    count = sum(1 for _ in zip(earlier.verdicts(), cases(), strict=False))
    if count != earlier.count_cases():
        raise damaged(path, f"{PRIVATE}/{CASES} lacks some of the sample")

    def whole_corpus() -> UnlabelledCorpus:
        reading = Reading(source.encoding, settings.limits, (), source.column, source.fields)
        return UnlabelledCorpus(found, reading, needs_ids=True)

    with start_run(Audit, destination) as folder:
        redacting = Redacting(redactor, settings, folder)
        with redacting.run(
            cases, whole_corpus, lambda info: _stamp(sample, sharing, info, rules), {}
        ) as (stamp, results):
            results = tracked(results, count, progress)
            card = _score(folder, sample, stamp, sharing, _types(cases()), results, floors)
        card.notes += [RESCORED, *redacting.notes]
        folder.finish(card)
    return folder.result


def write_suite(path: Path, out: Path, force: bool) -> tuple[int, int]:
    """Write the documents that have labels as a suite. Return how many, and how many labels."""
    audit = _finished(path)
    check_replaceable(out, force, inputs=(path / PRIVATE).rglob("*"))
    if not audit.scorecard.counts.identifiers:
        raise LeakbenchError(f"The sample in {path} has no identifier, so it makes no suite.")
    documents = labels = 0
    with private_output(out) as file:
        for verdict, case in zip(audit.verdicts(), audit.stored_cases(), strict=False):
            if case.identifiers:
                # A suite's ids go into baselines, so the document's own stays in `meta`.
                line = replace(case, id=verdict.id.replace("case", "audit"), meta={"id": case.id})
                file.write(msgspec.json.encode(line) + b"\n")
                documents, labels = documents + 1, labels + len(case.identifiers)
    return documents, labels


def _finished(path: Path) -> Audit:
    if (path / PRIVATE / SAMPLE).exists() and not (path / SCORECARD).exists():
        raise LeakbenchError(f"{path} has no result yet. First run `leakbench audit result`.")
    return Audit(path)


def _types(cases: Iterable[Case]) -> set[str]:
    return {label.type for case in cases for label in case.identifiers}


def _sharing(cases: Callable[[], Iterable[Case]]) -> Sharing:
    return Sharing.for_cases(cases, (), _types(cases()))


def _stamp(sample: Sample, sharing: Sharing, target: TargetInfo, policy: Policy) -> Stamp:
    corpus = replace(sample.stamp, suite_sha256=sample.corpus.sha256)
    return make_stamp(corpus, sharing, target, policy, sample.stamp.seed)


def _score(
    folder: RunFolder[Audit],
    sample: Sample,
    stamp: Stamp,
    sharing: Sharing,
    types: set[str],
    results: Iterable[tuple[Case, Output]],
    floors: Floors | None,
) -> AuditScorecard:
    """Judge each document into the folder, and return the scorecard."""
    judge, verdicts = judge_for(stamp, types), []
    for case, output in results:
        verdicts.append(judge_document(case, output, judge, sharing))
        folder.add_verdict(verdicts[-1])
        folder.add_private(CASES, case)
        folder.add_private(outputs_name(0), output)
    sharing.save(folder)
    wanted = [FloorCheck(name and canonical_type(name), e) for name, e in (floors or {}).items()]
    return AuditScorecard(
        stamp=stamp,
        profile=sample.profile,
        design=sample.design,
        errored_documents=sum(each.errored for each in verdicts),
        notes=[],
        **figures(sample.design, wanted, verdicts),
    )
