"""Running a target on a labelled suite."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Any

from leakbench import suites
from leakbench.config import Config, load_config, over_limit
from leakbench.errors import LeakbenchError
from leakbench.files import DEFAULT_ENCODING
from leakbench.judging import Judge, Judgement, load_policy
from leakbench.metrics.conventions import start_conventions
from leakbench.model import Case, Output, Policy, TargetInfo
from leakbench.runs.arguments import (
    Progress,
    StrPath,
    as_list,
    check_positive,
    check_whole,
    tracked,
)
from leakbench.runs.calling import Calling, Spec, join_cluster, prepare
from leakbench.runs.executor import Executor, PlannedCalls
from leakbench.runs.folder import Destination
from leakbench.runs.shareable import Sharing
from leakbench.runs.stamp import make_stamp
from leakbench.runs.store import CASES, outputs_name
from leakbench.runs.suite_types import keep_types
from leakbench.runs.writer import RunWriter
from leakbench.studies import start_run
from leakbench.studies.run.breakdowns import Breakdowns
from leakbench.studies.run.case_views import rank_as_written
from leakbench.studies.run.cluster_judge import ClusterJudge
from leakbench.studies.run.scoring import Traces, score_cases
from leakbench.studies.run.study import Run
from leakbench.suites.jsonl import from_python
from leakbench.suites.reading import FieldNames, field_pairs
from leakbench.suites.suite import SuiteSource
from leakbench.transport.cluster import scheduler_host


def run(
    suite: SuiteSource = None,
    target: Spec | None = None,
    *,
    then: Sequence[Spec] = (),
    out: StrPath | None = None,
    force: bool = False,
    resume: bool = False,
    retry_errors: bool = False,
    policy: StrPath | Policy | None = None,
    conventions: Sequence[str] = (),
    by: Sequence[str] = (),
    rows: int | None = None,
    seed: int = 0,
    repeat: int = 1,
    timeout: float | None = None,
    options: Mapping[str, Any] | None = None,
    safelist: StrPath | None = None,
    max_calls: int | None = None,
    allow_hosts: Sequence[str] = (),
    workers: int | None = None,
    rate_limit: str | float | None = None,
    batch: int | None = None,
    cluster: str | None = None,
    encoding: str = DEFAULT_ENCODING,
    offsets: Sequence[str] = (),
    column: str | None = None,
    fields: FieldNames | None = None,
    config: StrPath | None = None,
    progress: Progress | None = None,
) -> Run:
    """Call a target on each case, judge its outputs and write a run folder.

    `target` and each layer in `then` is a SPEC or a function. `progress` is told the cases done
    and the cases in all. With several `workers`, a function is called from as many threads.
    `by` names the `meta` fields or columns to break the result down by.
    """
    settings = load_config(config)
    calling = Calling(
        then, options, safelist, timeout, max_calls, allow_hosts, workers, rate_limit, batch
    )
    destination = Destination(out, force, resume, retry_errors)
    check_whole(rows=rows, seed=seed, repeat=repeat, max_calls=max_calls)
    check_positive(repeat=repeat)
    rules = load_policy(policy or settings.defaults.policy)
    reading = suites.Reading(
        encoding, settings.limits, as_list(offsets), column, field_pairs(fields), as_list(by)
    )
    target, cases, chosen = _choose(suite, target, rows, seed, reading, settings)
    sharing = Sharing.for_suite(cases)
    counters = start_conventions(as_list(conventions), sharing.types(cases))
    breakdowns = Breakdowns(cases, reading.by)
    stamp = make_stamp(cases, sharing, TargetInfo(""), rules, seed, rows, repeat)

    def each_case() -> Iterator[Case]:
        return (case for case in cases if case.id in chosen)

    with start_run(Run, destination) as folder, ExitStack() as cleanup:
        folder.check_same_suite(stamp)
        remote = cleanup.enter_context(join_cluster(cluster, calling, settings, cases.synthetic))
        executor = prepare(target, calling, settings, cases.synthetic, folder.log_path(), remote)
        executor.workers = min(executor.workers, len(chosen) * repeat)
        if folder.earlier or max_calls is not None:
            executor.plan_rest(each_case(), repeat, folder.earlier)
        with executor:
            stamp.target = sharing.target(executor.info)
            stamp.self_reported = executor.layers[0].self_reported
            journal = folder.open_journal(stamp, unkeyed=executor.info)
            traces = executor.traces(each_case(), repeat, journal)
            results = _stored(traces, cases, executor, sharing, folder)
            results = tracked(results, len(chosen), progress)
            judge = None
            if remote:
                judge = cleanup.enter_context(closing(ClusterJudge(remote, stamp, cases, sharing)))
                results = judge.ahead(results)
            names, ranking = [layer.info.name for layer in executor.layers], rank_as_written(folder)
            scorecard = score_cases(
                results,
                cases,
                sharing,
                stamp,
                counters,
                breakdowns,
                folder.add_verdict,
                names,
                judge,
            )
        for appendix in (layer.appendix for layer in executor.layers if layer.appendix):
            folder.add_shareable(appendix.name, appendix.content())
        scorecard.notes += cases.notes
        keep_types(folder, cases, stamp)
        sharing.save(folder)
        breakdowns.save(folder)
        folder.finish(scorecard).ranking = ranking
    return folder.result


def plan(
    suite: SuiteSource,
    target: Spec | None,
    calling: Calling,
    reading: suites.Reading,
    settings: Config,
    rows: int | None,
    seed: int,
    repeat: int,
    cluster: str | None = None,
) -> list[PlannedCalls]:
    """Return the calls that `run` would make. Nothing is loaded, sent or written."""
    check_positive(repeat=repeat)
    target, cases, chosen = _choose(suite, target, rows, seed, reading, settings)
    executor = prepare(target, calling, settings, synthetic=True)
    planned = executor.plan((case.text for case in cases if case.id in chosen), repeat)
    scheduler = None if cluster is None else scheduler_host(cluster)
    return [each._replace(host=each.host or scheduler) for each in planned]


def try_text(
    target: str | None, text: str, calling: Calling, config: StrPath | None = None
) -> tuple[Output, Judgement]:
    """Make one call on text that has no labels. Nothing is written."""
    settings = load_config(config)
    if len(text) > settings.limits.case_characters:
        raise LeakbenchError(over_limit("The text", "case_characters", settings.limits))
    case = from_python({"id": "try", "text": text}, Case, "The text")
    target = target or settings.defaults.target or "patterns"
    with prepare(target, calling, settings, case.synthetic) as executor:
        output = executor.call(case)
    return output, Judge()(case, output)


def _choose(
    suite: SuiteSource,
    target: Spec | None,
    rows: int | None,
    seed: int,
    reading: suites.Reading,
    settings: Config,
) -> tuple[Spec | None, suites.Suite, Collection[str]]:
    """Return the target, the suite and the ids to run. The bundled suite has a default target."""
    check_positive(rows=rows)
    suite = settings.defaults.suite if suite is None else suite
    target = target or settings.defaults.target or ("patterns" if suite is None else None)
    cases = suites.load_suite(suite, reading)
    return target, cases, cases.sample(rows, seed)


def _stored(
    results: Iterable[tuple[Case, Traces]],
    suite: suites.Suite,
    executor: Executor,
    sharing: Sharing,
    writer: RunWriter,
) -> Iterator[tuple[Case, Traces]]:
    """Write each case and its outputs under private/ as they pass."""
    last = len(executor.layers) - 1
    for case, traces in results:
        writer.add_private(CASES, suite.as_read(case))
        for number, trace in enumerate(traces):
            for at, (layer, output) in enumerate(zip(executor.layers, trace, strict=True)):
                writer.add_private(outputs_name(number, None if at == last else at), output)
                if layer.appendix:
                    layer.appendix.add(sharing.id(case), output)
        yield case, traces
