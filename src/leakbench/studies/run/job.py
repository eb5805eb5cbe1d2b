"""Jobs that call a target."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from leakbench import suites
from leakbench.config import Config, load_config, over_limit
from leakbench.errors import LeakbenchError
from leakbench.files import DEFAULT_ENCODING
from leakbench.judging import Judge, Judgement, load_policy
from leakbench.metrics.conventions import start_conventions
from leakbench.model import Case, Output, Policy, TargetInfo
from leakbench.report.console import visible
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
from leakbench.runs.journal import Journal
from leakbench.runs.pages import NewRunPages, write_pages
from leakbench.runs.resuming import RETRIED, carry_over, earlier_journal, journalled, settings_key
from leakbench.runs.shareable import Sharing
from leakbench.runs.stamp import make_stamp
from leakbench.runs.store import (
    PRIVATE,
    REPORT,
    Run,
    RunWriter,
    is_unfinished,
    new_run,
    outputs_name,
)
from leakbench.runs.suite_types import keep_types
from leakbench.studies.run.cluster_judge import ClusterJudge
from leakbench.studies.run.scoring import Traces, score_cases
from leakbench.suites.jsonl import from_python
from leakbench.suites.suite import SuiteSource
from leakbench.targets.stamping import digests_keyed_with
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
    config: StrPath | None = None,
    progress: Progress | None = None,
) -> Run:
    """Call a target on each case, judge its outputs and write a run folder.

    `target` and each layer in `then` is a SPEC or a function. `progress` is told the cases done
    and the cases in all. With several `workers`, a function is called from as many threads.
    """
    settings = load_config(config)
    calling = Calling(
        then, options, safelist, timeout, max_calls, allow_hosts, workers, rate_limit, batch
    )
    resume = resume or retry_errors
    if resume and out is None:
        raise LeakbenchError("Name the folder of the run to go on with, with --out.")
    check_whole(rows=rows, seed=seed, repeat=repeat, max_calls=max_calls)
    check_positive(repeat=repeat)
    rules = load_policy(policy or settings.defaults.policy)
    reading = suites.Reading(encoding, settings.limits, as_list(offsets), column)
    target, cases, chosen = _choose(suite, target, rows, seed, reading, settings)
    sharing = Sharing.for_suite(cases)
    counters = start_conventions(as_list(conventions), sharing.types(cases))
    stamp = make_stamp(cases, sharing, TargetInfo(""), rules, seed, rows, repeat)

    def each_case() -> Iterator[Case]:
        return (case for case in cases if case.id in chosen)

    with ExitStack() as stack:
        writer = stack.enter_context(new_run(out, force, resume))
        earlier = earlier_journal(writer, stamp, force, retry_errors) if resume else None
        if earlier:
            stack.callback(earlier.close)
            stack.enter_context(digests_keyed_with(settings_key(earlier.header.stamp)))
        remote = stack.enter_context(join_cluster(cluster, calling, settings, cases.synthetic))
        executor = prepare(target, calling, settings, cases.synthetic, writer.log_path(), remote)
        executor.workers = min(executor.workers, len(chosen) * repeat)
        if earlier or max_calls is not None:
            executor.plan_rest(_rest(each_case(), repeat, earlier))
        with executor:
            stamp.target = sharing.target(executor.info)
            stamp.self_reported = executor.layers[0].self_reported
            if earlier:
                carry_over(earlier.header.stamp, stamp, executor.info, writer.path)
                if not is_unfinished(writer.path) and not earlier.has_passed_over_errors:
                    return _already_finished(writer.path)
            journal = stack.enter_context(journalled(writer, stamp, earlier))
            traces = _stored(
                executor.traces(each_case(), repeat, journal), executor, sharing, writer
            )
            names = [layer.info.name for layer in executor.layers]
            watched = tracked(traces, len(chosen), progress)
            judge = None
            if remote:
                judge = stack.enter_context(closing(ClusterJudge(remote, stamp, cases, sharing)))
                watched = judge.ahead(watched)
            pages = NewRunPages(writer)
            scorecard = score_cases(watched, cases, sharing, stamp, counters, writer, names, judge)
        for appendix in (layer.appendix for layer in executor.layers if layer.appendix):
            writer.add_shareable(appendix.name, appendix.content())
        scorecard.notes += [*cases.notes, *([RETRIED] if journal.has_retried else [])]
        keep_types(writer, cases, stamp)
        sharing.save(writer)
        writer.finish(scorecard, force=True)  # the lock has been held since that was checked
        pages.write()
    return Run(writer.path)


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
    """The calls that `run` would make. Nothing is loaded, sent or written."""
    check_positive(repeat=repeat)
    target, cases, chosen = _choose(suite, target, rows, seed, reading, settings)
    executor = prepare(target, calling, settings, synthetic=True)
    planned = executor.plan((case.text for case in cases if case.id in chosen), repeat)
    scheduler = None if cluster is None else scheduler_host(cluster)
    return [each._replace(host=each.host or scheduler) for each in planned]


def try_text(
    target: str | None, text: str, calling: Calling, config: StrPath | None = None
) -> tuple[Output, Judgement]:
    """One call on text that has no labels. Nothing is written."""
    settings = load_config(config)
    if len(text) > settings.limits.case_characters:
        raise LeakbenchError(over_limit("The text", "case_characters", settings.limits))
    case = from_python({"id": "try", "text": text}, Case, "The text")
    target = target or settings.defaults.target or "patterns"
    with prepare(target, calling, settings, case.synthetic) as executor:
        output = executor.call(case)
    return output, Judge()(case, output)


def _already_finished(path: Path) -> Run:
    """Return the stored run, with a warning that it is no new result."""
    # The private page is written last, so a stop at the very end costs that one.
    if not (path / PRIVATE / REPORT).exists():
        write_pages(path)
    stored = Run(path)
    stored.was_already_finished = True
    warning = (
        f"Nothing was run: {path} was already finished, so this is its stored result from "
        f"{stored.scorecard.stamp.time}. To call the target again, use --force."
    )
    logging.getLogger("leakbench").warning(visible(warning))
    return stored


def _choose(
    suite: SuiteSource,
    target: Spec | None,
    rows: int | None,
    seed: int,
    reading: suites.Reading,
    settings: Config,
) -> tuple[Spec | None, suites.Suite, Collection[str]]:
    """The target, the suite and the ids to run. Only the bundled suite has a default target."""
    check_positive(rows=rows)
    suite = settings.defaults.suite if suite is None else suite
    target = target or settings.defaults.target or ("patterns" if suite is None else None)
    cases = suites.load_suite(suite, reading)
    return target, cases, cases.sample(rows, seed)


def _rest(cases: Iterable[Case], repeat: int, earlier: Journal | None) -> Iterator[tuple[str, int]]:
    """Each text that has calls to come, and the layers that it has been through."""
    for case in cases:
        for number in range(repeat):
            outputs = earlier.recall(case, number) if earlier else []
            if not outputs or outputs[-1].error is None:
                yield case.text, len(outputs)


def _stored(
    results: Iterable[tuple[Case, Traces]], executor: Executor, sharing: Sharing, writer: RunWriter
) -> Iterator[tuple[Case, Traces]]:
    last = len(executor.layers) - 1
    for case, traces in results:
        for number, trace in enumerate(traces):
            for at, (layer, output) in enumerate(zip(executor.layers, trace, strict=True)):
                writer.add_private(outputs_name(number, None if at == last else at), output)
                if layer.appendix:
                    layer.appendix.add(sharing.id(case), output)
        yield case, traces
