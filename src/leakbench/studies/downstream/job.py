"""Redacting notes, handing them to a model, and judging its replies."""

from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

from leakbench.config import Config
from leakbench.errors import LeakbenchError
from leakbench.judging import Judge, load_policy
from leakbench.llm.model import Model
from leakbench.llm.prompts import read_prompt
from leakbench.model import Policy, TargetInfo
from leakbench.runs.arguments import Progress, StrPath, check_positive, tracked
from leakbench.runs.calling import Calling, Spec, prepare
from leakbench.runs.executor import Executor, PlannedCalls, check_host
from leakbench.runs.folder import Destination
from leakbench.runs.shareable import Sharing
from leakbench.runs.stamp import make_stamp
from leakbench.runs.store import CASES, outputs_name
from leakbench.runs.suite_types import keep_types
from leakbench.studies import start_run
from leakbench.studies.downstream.markers import gather_markers
from leakbench.studies.downstream.records import REPLIES
from leakbench.studies.downstream.study import Downstream
from leakbench.studies.downstream.summariser import Summariser
from leakbench.studies.downstream.tally import DownstreamTally
from leakbench.studies.downstream.verdicts import judge_reply
from leakbench.suites import Reading, Suite, load_suite
from leakbench.suites.suite import SuiteSource

BUNDLED = Path(__file__).parent / "data" / "suite.jsonl"


@dataclass(frozen=True)
class Pipeline:
    """A redactor, and the model that reads what it returns. `model` is PROVIDER/MODEL."""

    target: Spec | None
    model: str
    max_tokens: int
    prompt: StrPath | None = None
    calling: Calling = field(default_factory=Calling)


def downstream(
    suite: SuiteSource,
    pipeline: Pipeline,
    reading: Reading,
    settings: Config,
    destination: Destination,
    *,
    policy: StrPath | Policy | None = None,
    rows: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> Downstream:
    """Run the pipeline on a suite, or on the bundled cases, and write a downstream folder."""
    rules = load_policy(policy or settings.defaults.policy)
    cases, chosen = _choose(suite, rows, seed, reading)
    sharing = Sharing.for_suite(cases)
    markers = gather_markers(cases, sharing.id)
    stamp = make_stamp(cases, sharing, TargetInfo(""), rules, seed, rows)
    tally, calling = DownstreamTally(), pipeline.calling

    with start_run(Downstream, destination) as folder:
        folder.check_same_suite(stamp)
        redactor, model = _prepare(pipeline, reading, settings, cases.synthetic, folder.log_path())
        executor = Executor(
            *redactor.layers,
            model,
            max_calls=calling.max_calls,
            workers=redactor.workers,
            rate=calling.rate,
        )
        if calling.max_calls is not None:
            executor.plan_rest((case for case in cases if case.id in chosen), 1, folder.earlier)
        with executor:
            stamp.target = sharing.target(redactor.info)
            must_match = {
                "--model": pipeline.model,
                "--prompt": model.prompt,
                "--max-tokens": pipeline.max_tokens,
                "the model's host or SDK": model.info,
            }
            journal = folder.open_journal(stamp, must_match)
            judge = Judge(rules, cases.types, year=int(stamp.time[:4]))
            traces = executor.traces((case for case in cases if case.id in chosen), journal=journal)
            for case, (trace,) in tracked(traces, len(chosen), progress):
                redacted, reply = trace[-2:]
                shared = sharing.with_names(case)
                verdict = judge_reply(judge, shared, redacted, reply, markers, model.prompt)
                verdict.id, verdict.hash = sharing.id(case), sharing.hash(case)
                tally.add(shared, verdict, trace)
                folder.add_verdict(verdict)
                folder.add_private(CASES, case)
                folder.add_private(outputs_name(0), redacted)
                folder.add_private(REPLIES, reply)
        scorecard = tally.scorecard(stamp, sharing.target(model.info))
        scorecard.notes += cases.notes
        keep_types(folder, cases, stamp)
        sharing.save(folder)
        folder.finish(scorecard)
    return folder.result


def plan(
    suite: SuiteSource,
    pipeline: Pipeline,
    reading: Reading,
    settings: Config,
    rows: int | None,
    seed: int,
) -> list[PlannedCalls]:
    """Return the calls that `downstream` would make. Nothing is loaded, sent or written."""
    cases, chosen = _choose(suite, rows, seed, reading)
    gather_markers(cases, lambda case: Sharing.for_suite(cases).id(case))
    redactor, model = _prepare(pipeline, reading, settings, synthetic=True)
    return Executor(*redactor.layers, model).plan(case.text for case in cases if case.id in chosen)


def _choose(
    suite: SuiteSource, rows: int | None, seed: int, reading: Reading
) -> tuple[Suite, Collection[str]]:
    check_positive(rows=rows)
    if suite is None:
        suite, reading = BUNDLED, Reading(limits=reading.limits)
    cases = load_suite(suite, reading)
    return cases, cases.sample(rows, seed)


def _prepare(
    pipeline: Pipeline, reading: Reading, settings: Config, synthetic: bool, log: Path | None = None
) -> tuple[Executor, Summariser]:
    calling, defaults = pipeline.calling, settings.defaults
    check_positive(max_tokens=pipeline.max_tokens)
    redactor = prepare(pipeline.target, calling, settings, synthetic, log)
    if redactor.layers[0].self_reported:
        raise LeakbenchError(
            f"{redactor.info.name} grades itself in this mode and returns no text, so there is "
            "nothing to hand to a model. Use its plain mode."
        )
    timeout = calling.timeout or defaults.timeout
    summariser = Summariser(
        Model(pipeline.model, timeout=timeout, limits=settings.limits),
        read_prompt("summarise", pipeline.prompt, reading.encoding),
        pipeline.max_tokens,
    )
    # The redactor is what is in doubt, so its output is as private as the note.
    check_host(summariser, synthetic, [*calling.allow_hosts, *defaults.allow_hosts])
    return redactor, summariser
