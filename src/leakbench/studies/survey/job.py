"""Running a survey: calling a target on untouched documents, and counting its detections."""

from collections.abc import Sequence
from pathlib import Path

from leakbench.config import Config
from leakbench.judging import Judge
from leakbench.model import Case, Policy
from leakbench.runs.arguments import Progress, check_positive, tracked
from leakbench.runs.calling import Calling, Spec, prepare
from leakbench.runs.executor import PlannedCalls
from leakbench.runs.folder import Destination
from leakbench.runs.shareable import Sharing
from leakbench.runs.stamp import make_stamp
from leakbench.runs.store import CASES, outputs_name
from leakbench.secret import key_sha256, require_secret
from leakbench.studies import start_run
from leakbench.studies.survey.records import SurveySource
from leakbench.studies.survey.study import Survey
from leakbench.studies.survey.tally import SurveyTally
from leakbench.suites import Reading, load_suite
from leakbench.suites.documents import pick_documents
from leakbench.taxonomy import REGIMES


def survey(
    corpus: Path,
    target: Spec | None,
    calling: Calling,
    reading: Reading,
    settings: Config,
    destination: Destination,
    *,
    profile: str | None = None,
    rows: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Survey:
    """Call a target on the rows that `inject` would pick, and write a survey folder."""
    check_positive(rows=rows)
    profile_name, regimes = _regimes(profile)
    sharing, judge, tally = Sharing(require_secret()), Judge(), SurveyTally()
    # A corpus can take minutes to read, so whatever else can be refused is refused first.
    with start_run(Survey, destination) as folder:
        executor = prepare(target, calling, settings, synthetic=False, log=folder.log_path())
        picked = pick_documents(corpus, reading, rows=rows, seed=seed)
        cases = [
            Case(id=e.id, text=e.text, partly_labelled=True, meta=e.meta) for e in picked.documents
        ]
        # The order of the pick comes from a plain hash of each text, and so would test a guess.
        cases.sort(key=sharing.id)
        suite = load_suite(cases, Reading(limits=reading.limits))
        executor.plan_rest(cases, 1, folder.earlier)
        with executor:
            stamp = make_stamp(suite, sharing, executor.info, Policy(), seed, len(suite))
            traces = executor.traces(suite, journal=folder.open_journal(stamp))
            for case, ((*_, output),) in tracked(traces, len(suite), progress):
                judgement = judge(case, output)
                tally.add(case, output, judgement)
                judgement.verdict.id, judgement.verdict.hash = sharing.id(case), sharing.hash(case)
                folder.add_verdict(judgement.verdict)
                folder.add_private(CASES, case)
                folder.add_private(outputs_name(0), output)
        source = SurveySource(
            key_sha256(sharing.key, picked.sha256),
            picked.column,
            picked.total_rows,
            picked.usable_rows,
            picked.skipped,
        )
        folder.finish(tally.scorecard(stamp, source, profile_name, regimes))
    return folder.result


def plan(
    corpus: Path,
    target: Spec | None,
    calling: Calling,
    reading: Reading,
    settings: Config,
    rows: int | None,
    seed: int,
) -> list[PlannedCalls]:
    """Return the calls that `survey` would make. Nothing is loaded, sent or written."""
    executor = prepare(target, calling, settings, synthetic=True)
    picked = pick_documents(corpus, reading, rows=rows, seed=seed)
    return executor.plan(each.text for each in picked.documents)


def _regimes(profile: str | None) -> tuple[str | None, Sequence[str]]:
    if profile is None:
        return None, REGIMES
    from leakbench.synth.profile import load_profile

    loaded = load_profile(profile)
    return loaded.name, [loaded.regime] if loaded.regime else []
