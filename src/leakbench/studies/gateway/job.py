"""Sending a suite through a gateway, in every position and back again."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from leakbench.config import Config, load_config
from leakbench.errors import LeakbenchError
from leakbench.judging import Judge, load_policy
from leakbench.model import Case, Policy
from leakbench.runs.arguments import Progress, StrPath, check_positive, tracked
from leakbench.runs.calling import Calling, prepare
from leakbench.runs.folder import Destination
from leakbench.runs.shareable import Sharing
from leakbench.runs.spool import Spool
from leakbench.runs.stamp import make_stamp
from leakbench.runs.store import CASES, PRIVATE
from leakbench.studies import start_run
from leakbench.studies.gateway.caller import Batch, Caller, Claims
from leakbench.studies.gateway.records import EXCHANGES, GatewayVerdict
from leakbench.studies.gateway.round_trips import RoundTrips
from leakbench.studies.gateway.study import GatewayRun
from leakbench.studies.gateway.tally import GatewayTally
from leakbench.studies.gateway.verdicts import Examiner, Result
from leakbench.suites import Reading, load_suite
from leakbench.suites.suite import SuiteSource
from leakbench.targets.proxy import Proxy
from leakbench.targets.proxy.requests import USER

BUNDLED = Path(__file__).parents[2] / "data" / "gateway" / "suite.jsonl"

_BATCH = 32  # cases whose requests are held in memory

# The suite's cases, the same with names that may be shared, and their calls.
_Sent = tuple[list[Case], list[Case], Batch]


def gateway(
    suite: SuiteSource,
    url: str,
    claims: Claims,
    calling: Calling,
    *,
    out: StrPath | None = None,
    force: bool = False,
    policy: StrPath | Policy | None = None,
    rows: int | None = None,
    seed: int = 0,
    reading: Reading | None = None,
    settings: Config | None = None,
    progress: Progress | None = None,
) -> GatewayRun:
    """Write a gateway folder. `url` may also name a `proxy:` target in the settings."""
    settings = settings or load_config()
    rules = load_policy(policy or settings.defaults.policy)
    check_positive(rows=rows)
    if suite is None or reading is None:
        reading = Reading(limits=settings.limits)
    cases = load_suite(BUNDLED if suite is None else suite, reading)
    if not cases.types and not claims.detector_down:
        raise LeakbenchError(
            "The suite labels no identifiers, so no leak could show. Plant some with "
            "`leakbench inject`, or leave the suite out to use the bundled one."
        )
    chosen = cases.sample(rows, seed)
    proxy = _open(url, calling, settings, cases.synthetic)
    sharing = Sharing.for_suite(cases)
    stamp = make_stamp(cases, sharing, proxy.info, rules, seed, rows)
    judge, tally = Judge(rules, cases.types), GatewayTally(cases.synthetic)

    with start_run(GatewayRun, Destination(out, force)) as writer, ExitStack() as cleanup:
        line = proxy.connect(cleanup)
        caller = Caller(line, claims, seed)
        # Nothing is judged until all is sent, since a copy of any request may still come.
        batches = cleanup.enter_context(Spool[_Sent](writer.draft / PRIVATE))
        rest = tracked((case for case in cases if case.id in chosen), len(chosen), progress)
        while originals := list(islice(rest, _BATCH)):
            some = list(map(sharing.with_names, originals))
            batches.add((originals, some, caller.send(some)))
        line.wait_for_late_requests()
        in_time = len(line.router.late)
        for case, results in _examine(batches, caller, judge):
            checks = [result.check for result in results]
            id = sharing.id(case)
            writer.add_verdict(GatewayVerdict(id, sharing.hash(case), checks, case.partly_labelled))
            writer.add_private(CASES, case)
            for exchange in (each for result in results for each in result.exchanges):
                writer.add_private(EXCHANGES, exchange)
            tally.add(sharing.with_names(case), id, results)
        scorecard = tally.scorecard(stamp, caller, len(line.router.late) - in_time)
        scorecard.notes += cases.notes
        sharing.save(writer)
        writer.finish(scorecard)
    return GatewayRun(writer.path)


def _open(url: str, calling: Calling, settings: Config, synthetic: bool) -> Proxy:
    spec = url if url in settings.targets else f"proxy:{url.strip().removeprefix('proxy:')}"
    (proxy,) = prepare(spec, calling, settings, synthetic).layers
    if not isinstance(proxy, Proxy):
        raise LeakbenchError(f'[targets.{url}] is no gateway. Give it spec = "proxy:URL".')
    return proxy


def _examine(
    batches: Iterable[_Sent], caller: Caller, judge: Judge
) -> Iterator[tuple[Case, list[Result]]]:
    examiner = Examiner(judge, caller)
    round_trips = RoundTrips(judge, caller.frames[USER])
    for originals, some, batch in batches:
        caller.add_late_requests(batch)
        sent = {case.id: list(examiner.results(case, batch)) for case in some}
        returned = round_trips.results(batch, sent)
        yield from ((case, sent[case.id] + returned[case.id]) for case in originals)
