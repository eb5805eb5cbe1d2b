"""Surveying: what a target detects in documents that have no labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from leakbench.config import Config, load_config
from leakbench.files import DEFAULT_ENCODING
from leakbench.judging import Judge
from leakbench.model import Case, Policy
from leakbench.runs.arguments import Progress, StrPath, check_positive, tracked
from leakbench.runs.calling import Calling, Spec, prepare
from leakbench.runs.executor import Executor, PlannedCalls
from leakbench.runs.pages import write_pages
from leakbench.runs.shareable import Sharing
from leakbench.runs.stamp import make_stamp
from leakbench.runs.store import CASES, RunWriter, new_run, outputs_name
from leakbench.secret import key_sha256, require_secret
from leakbench.studies.survey.tally import SurveyScorecard, SurveySource, SurveyTally
from leakbench.suites import Reading, Suite, load_suite
from leakbench.suites.documents import pick_documents
from leakbench.taxonomy import REGIMES


class Survey(NamedTuple):
    path: Path
    scorecard: SurveyScorecard


def survey(
    corpus: StrPath,
    target: Spec | None,
    calling: Calling,
    *,
    profile: str | None = None,
    rows: int | None = None,
    seed: int = 0,
    column: str | None = None,
    out: StrPath | None = None,
    force: bool = False,
    encoding: str = DEFAULT_ENCODING,
    config: StrPath | None = None,
    progress: Progress | None = None,
) -> Survey:
    """Call a target on the rows that `inject` would pick, untouched, and count its detections."""
    settings = load_config(config)
    limits = settings.limits
    check_positive(rows=rows)
    profile_name, regimes = _regimes(profile)

    # A corpus can take minutes to read, so whatever else can be refused is refused first.
    sharing = Sharing(require_secret())
    with new_run(out, force) as writer:
        executor = prepare(target, calling, settings, synthetic=False, log=writer.log_path())
        picked = pick_documents(
            Path(corpus), rows=rows, seed=seed, column=column, encoding=encoding, limits=limits
        )
        cases = [
            Case(id=each.id, text=each.text, partly_labelled=True) for each in picked.documents
        ]
        # The order of the pick comes from a plain hash of each text, and so would test a guess.
        cases.sort(key=sharing.id)
        suite = load_suite(cases, Reading(limits=limits))
        executor.plan(case.text for case in cases)
        with executor:
            stamp = make_stamp(suite, sharing, executor.info, Policy(), seed, len(suite))
            tally = _count(executor, suite, sharing, writer, progress)
        source = SurveySource(
            key_sha256(sharing.key, picked.sha256),
            picked.column,
            picked.total_rows,
            picked.usable_rows,
            picked.skipped,
        )
        scorecard = tally.scorecard(stamp, source, profile_name, regimes)
        writer.finish(scorecard, force)
    write_pages(writer.path)
    return Survey(writer.path, scorecard)


def plan(
    corpus: StrPath,
    target: Spec | None,
    calling: Calling,
    reading: Reading,
    settings: Config,
    rows: int | None,
    seed: int,
) -> list[PlannedCalls]:
    """The calls that `survey` would make. Nothing is loaded, sent or written."""
    executor = prepare(target, calling, settings, synthetic=True)
    picked = pick_documents(
        Path(corpus),
        rows=rows,
        seed=seed,
        column=reading.column,
        encoding=reading.encoding,
        limits=reading.limits,
    )
    return executor.plan(document.text for document in picked.documents)


def _regimes(profile: str | None) -> tuple[str | None, Sequence[str]]:
    if profile is None:
        return None, REGIMES
    from leakbench.synth.profile import load_profile

    loaded = load_profile(profile)
    return loaded.name, [loaded.regime] if loaded.regime else []


def _count(
    executor: Executor, suite: Suite, sharing: Sharing, writer: RunWriter, progress: Progress | None
) -> SurveyTally:
    judge, tally = Judge(), SurveyTally()
    for case, ((*_, output),) in tracked(executor.traces(suite), len(suite), progress):
        judgement = judge(case, output)
        tally.add(case, output, judgement)
        judgement.verdict.id, judgement.verdict.hash = sharing.id(case), sharing.hash(case)
        writer.add_verdict(judgement.verdict)
        writer.add_private(CASES, case)
        writer.add_private(outputs_name(0), output)
    return tally
