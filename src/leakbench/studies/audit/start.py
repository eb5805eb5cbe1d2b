"""Starting an audit: running the redactor over a corpus, and drawing the passages to review."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random
from typing import NamedTuple

from leakbench.config import Config
from leakbench.errors import LeakbenchError
from leakbench.files import has_mark, pretty_json
from leakbench.judging import Judge
from leakbench.model import Case, Output, Policy
from leakbench.runs.arguments import Progress, tracked
from leakbench.runs.folder import DEFAULT_PARENT, Destination, RunFolder
from leakbench.runs.shareable import Sharing
from leakbench.runs.spool import Spool
from leakbench.runs.stamp import make_stamp
from leakbench.runs.store import PRIVATE, is_unfinished, read_record
from leakbench.secret import require_secret
from leakbench.studies import start_run
from leakbench.studies.audit.corpus import UnlabelledCorpus, find_unchanged
from leakbench.studies.audit.cutting import Cut, count_suspects, cut_passages
from leakbench.studies.audit.estimating import long_document
from leakbench.studies.audit.passages import (
    CONTEXT,
    DRAFTS,
    LABELS,
    PASSAGES,
    SAMPLE,
    Context,
    check_started,
    shown_passage,
)
from leakbench.studies.audit.records import (
    DOCUMENTS,
    FIRST_OUTPUTS,
    CorpusSource,
    Design,
    DrawnPassage,
    Sample,
)
from leakbench.studies.audit.redactor import Redacting, Redactor
from leakbench.studies.audit.sampling import FEWEST, Sampler
from leakbench.studies.audit.study import Audit
from leakbench.suites import Reading

_CONTEXT_CHARACTERS = 3000


class StartedAudit(NamedTuple):
    path: Path
    sample: Sample


def read_sample(folder: Path) -> Sample:
    check_started(folder)
    return read_record(folder, f"{PRIVATE}/{SAMPLE}", Sample)


def start(
    corpus: Path,
    redactor: Redactor,
    reading: Reading,
    settings: Config,
    destination: Destination,
    *,
    passages: int,
    documents: int | None = None,
    profile: str | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> StartedAudit:
    """Draw the sample into a folder. With `documents`, only so many go to the redactor."""
    for flag, number in ("--passages", passages), ("--documents", documents):
        if number is not None and number < FEWEST:
            raise LeakbenchError(f"{flag} must be {FEWEST} or more, not {number}.")
    if earlier := _check_folder(corpus, destination):
        return earlier
    profile_name, profile_types = _name_and_types(profile)
    sharing = Sharing(require_secret())
    with start_run(Audit, destination) as folder:
        redacting = Redacting(redactor, settings, folder)
        suite = UnlabelledCorpus(corpus, reading, needs_ids=redactor.outputs is not None)
        random = Random(f"audit {seed}")
        count = min(documents or len(suite), len(suite))
        chosen = set(random.sample(range(len(suite)), count)) if count < len(suite) else None

        def drawn_documents() -> Iterator[Case]:
            drawn = (case for at, case in enumerate(suite) if chosen is None or at in chosen)
            return (case for case in drawn if case.text.strip())

        with Spool[tuple[Case, Output]](folder.draft) as spool:
            with redacting.run(
                drawn_documents,
                lambda: suite,
                lambda info: make_stamp(suite, sharing, info, Policy(), seed),
                {"--documents": documents},
            ) as (stamp, results):
                sampler = Sampler[tuple[int, Cut]](passages, random)
                errored = _offer_passages(tracked(results, count, progress), sampler, spool)
            bands, drawn = sampler.draw()
            if not drawn:
                raise LeakbenchError(f"{corpus} has no text to review. Is --column the right one?")
            written = _write_passages(folder, drawn, spool)
        source = CorpusSource(str(corpus.resolve()), suite.sha256, reading.encoding, reading.column)
        source.fields = list(reading.fields)
        find_unchanged(source, None)
        design = Design(documents=len(suite), drawn_documents=count, bands=bands, time=stamp.time)
        if chosen:
            design.long_document = long_document([len(case.text) for case in suite], chosen)
        sample = Sample(
            stamp=stamp,
            corpus=source,
            profile=profile_name,
            profile_types=profile_types,
            design=design,
            errored_documents=errored,
            notes=[*suite.notes, *redacting.notes],
            passages=written,
        )
        folder.private_file(SAMPLE).write(pretty_json(sample))
        _check_no_labels(folder.path)  # a review of the sample that this replaces may have begun
        folder.finish_preparing()
    return StartedAudit(folder.path, sample)


def _offer_passages(
    results: Iterable[tuple[Case, Output]],
    sampler: Sampler[tuple[int, Cut]],
    spool: Spool[tuple[Case, Output]],
) -> int:
    """Give every passage to the sampler, and return the number of documents that errored.

    A document goes to the spool only if a passage of it may be drawn.
    """
    judge, errored_documents, spooled = Judge(), 0, 0
    for case, output in results:
        judgement, cuts = judge(case, output), cut_passages(case.text)
        errored = judgement.verdict.errored
        errored_documents += errored
        suspects = count_suspects(case.text, [] if errored else judgement.taken, cuts)
        kept = [
            sampler.add((spooled, cut), count, errored)
            for cut, count in zip(cuts, suspects, strict=True)
        ]
        if any(kept):
            spool.add((case, output))
            spooled += 1
    return errored_documents


def _write_passages(
    folder: RunFolder[Audit],
    drawn: list[tuple[str, tuple[int, Cut]]],
    spool: Spool[tuple[Case, Output]],
) -> list[DrawnPassage]:
    """Write the passages, their context, and their documents with the outputs."""
    by_document: dict[int, list[int]] = {}
    for at, (_, (document, _)) in enumerate(drawn):
        by_document.setdefault(document, []).append(at)
    made: dict[int, tuple[DrawnPassage, Case]] = {}
    for document, (case, output) in enumerate(spool):
        if document not in by_document:
            continue
        folder.add_private(DOCUMENTS, case)
        folder.add_private(FIRST_OUTPUTS, output)
        for at in by_document[document]:
            band, (_, cut) = drawn[at]
            passage = DrawnPassage(f"passage-{at + 1:03}", case.id, band, *cut)
            made[at] = passage, shown_passage(passage, case.text)
            before = case.text[max(cut.shown_start - _CONTEXT_CHARACTERS, 0) : cut.shown_start]
            after = case.text[cut.shown_end : cut.shown_end + _CONTEXT_CHARACTERS]
            folder.add_private(CONTEXT, Context(passage.id, before, after))
    for at in range(len(drawn)):
        folder.add_private(PASSAGES, made[at][1])
    return [made[at][0] for at in range(len(drawn))]


def _check_folder(corpus: Path, destination: Destination) -> StartedAudit | None:
    """Refuse a folder that must not be started in. Return its audit if that is to be resumed."""
    path = Path(destination.out or DEFAULT_PARENT)
    if corpus.is_dir() and path.resolve().is_relative_to(corpus.resolve()):
        raise LeakbenchError(f"{path} is inside the corpus. Name a folder outside it with --out.")
    is_started = (path / PRIVATE / SAMPLE).exists() and not is_unfinished(path)
    if is_started and destination.resume and not destination.force:
        sample = read_sample(path)
        find_unchanged(sample.corpus, corpus)
        logging.getLogger("leakbench").warning(
            f"Nothing was run: this is the sample that was drawn on {sample.design.time}, with the "
            "redactor and the flags of then. To draw another, use --force."
        )
        return StartedAudit(path, sample)
    _check_no_labels(path)
    if is_started and not destination.force:
        raise LeakbenchError(
            f"{path} already holds an audit. Name another --out, or replace it with --force."
        )
    return None


def _check_no_labels(folder: Path) -> None:
    """Refuse to replace a sample that someone has labelled, even with --force."""
    private = folder / PRIVATE
    saved = (each for name in (LABELS, DRAFTS) for each in (private / name).glob("*"))
    if first := next((each for each in saved if each.stat().st_size), None):
        labels = first.parent
    elif has_mark(private / PASSAGES, r'(?<!\\)"identifiers"\s*:'):
        labels = private / PASSAGES
    else:
        return
    raise LeakbenchError(
        f"{labels} holds a reviewer's labels, which a new sample would make useless. Name another "
        "--out, or move them away first. To score another redactor on them, use `audit rescore`."
    )


def _name_and_types(profile: str | None) -> tuple[str | None, list[str]]:
    if profile is None:
        return None, []
    from leakbench.synth.profile import load_profile

    loaded = load_profile(profile)
    return loaded.name, [*loaded.types, *loaded.left_out]
