"""Sending a suite through a gateway, in every position and back again."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice

from leakbench.config import Config
from leakbench.errors import LeakbenchError
from leakbench.judging import Judge, load_policy
from leakbench.model import Case, Policy
from leakbench.runs.arguments import Progress, StrPath, check_positive
from leakbench.runs.calling import Calling, prepare
from leakbench.runs.folder import Destination
from leakbench.runs.shareable import Sharing
from leakbench.runs.stamp import make_stamp
from leakbench.runs.store import CASES, PRIVATE
from leakbench.studies import start_run
from leakbench.studies.gateway.batch_journal import BatchJournal
from leakbench.studies.gateway.bundled import bundled_cases
from leakbench.studies.gateway.plan import Claims, Plan
from leakbench.studies.gateway.records import EXCHANGES, GatewayVerdict
from leakbench.studies.gateway.round_trips import RoundTripScorer, SentValues
from leakbench.studies.gateway.sample import choose_sample
from leakbench.studies.gateway.sender import Batch, CaseSender
from leakbench.studies.gateway.study import GatewayRun
from leakbench.studies.gateway.tally import GatewayTally
from leakbench.studies.gateway.verdicts import GatewayScorer, ScoredCheck
from leakbench.suites import Reading, load_suite
from leakbench.suites.suite import SuiteSource
from leakbench.targets.proxy.adapter import Proxy
from leakbench.targets.proxy.requests import ProxyOptions
from leakbench.targets.stamping import digest_of

_BATCH = 32  # cases whose requests are held in memory, and that are journalled together


def gateway(
    suite: SuiteSource,
    url: str,
    claims: Claims,
    calling: Calling,
    reading: Reading,
    settings: Config,
    destination: Destination,
    *,
    policy: StrPath | Policy | None = None,
    rows: int | None = None,
    seed: int = 0,
    progress: Progress | None = None,
) -> GatewayRun:
    """Test a gateway and write its folder. `url` may also be the name of a `proxy:` target."""
    rules = load_policy(policy or settings.defaults.policy)
    check_positive(rows=rows)
    if suite is None:
        reading = Reading(limits=settings.limits)
    cases = load_suite(bundled_cases(seed) if suite is None else suite, reading)
    if not cases.types and not claims.detector_down:
        raise LeakbenchError(
            "The suite labels no identifiers, so no leak could show. Plant some with "
            "`leakbench inject`, or leave the suite out to use the bundled one."
        )
    chosen = cases.sample(rows, seed)
    spec = url if url in settings.targets else f"proxy:{url.strip().removeprefix('proxy:')}"
    (proxy,) = prepare(spec, calling, settings, cases.synthetic).layers
    if not isinstance(proxy, Proxy):
        raise LeakbenchError(f'[targets.{url}] is no gateway. Give it spec = "proxy:URL".')
    sharing = Sharing.for_suite(cases)
    stamp = make_stamp(cases, sharing, proxy.info, rules, seed, rows)
    tally = GatewayTally(cases.synthetic)

    def batches() -> Iterator[list[Case]]:
        rest = (case for case in cases if case.id in chosen)
        while some := list(islice(rest, _BATCH)):
            yield some

    with start_run(GatewayRun, destination) as folder, ExitStack() as cleanup:
        journal = folder.open_journal(stamp, _must_match(claims, proxy.options))
        if folder.earlier:
            # A copy that the stopped run caused must not be taken for part of a control.
            proxy.connect(proxy.options.apis[0], "", cleanup).wait_for_late_requests()
        plan = Plan(proxy, claims, cleanup)
        client = plan.client
        sender = CaseSender(plan, choose_sample(case for some in batches() for case in some), seed)
        judge = Judge(rules, cases.types, year=int(stamp.time[:4]))
        values = SentValues(turn for some in batches() for turn in sender.turns(some))
        score = partial(_score, judge, plan, values)
        saved = BatchJournal(journal, sender, score, folder.draft / PRIVATE, cleanup)
        for number, some in enumerate(batches()):
            saved.send_unless_saved(number, list(map(sharing.with_names, some)))
            if progress:
                progress(number * _BATCH + len(some), len(chosen))
        client.wait_for_late_requests()
        in_time, calls = len(client.router.late), 0
        for some, scored in zip(batches(), saved.results(), strict=True):
            calls += scored.calls
            for case, results in zip(some, scored.cases, strict=True):
                id, hash, checks = sharing.id(case), sharing.hash(case), [e.check for e in results]
                folder.add_verdict(GatewayVerdict(id, hash, checks, case.partly_labelled))
                folder.add_private(CASES, case)
                for evidence in (each for result in results for each in result.evidence):
                    folder.add_private(EXCHANGES, evidence)
                tally.add(sharing.with_names(case), id, results)
        scorecard = tally.scorecard(stamp, sender, calls, len(client.router.late) - in_time)
        scorecard.notes += cases.notes
        sharing.save(folder)
        folder.finish(scorecard)
    return folder.result


def _must_match(claims: Claims, options: ProxyOptions) -> dict[str, object]:
    """Return what the verdicts depend on, beyond what the stamp holds."""
    return {
        "--restores": claims.restores,
        "--filters-replies": claims.filters_replies,
        "--detector-down": claims.detector_down,
        "--check": list(claims.checks),
        "--api": options.apis,
        "--model": options.model,
        "--embedding-model": options.embedding_model,
        "--header": digest_of(options.headers),
        "the option `settle`": options.settle,
    }


def _score(
    judge: Judge, plan: Plan, values: SentValues, cases: list[Case], batch: Batch
) -> list[list[ScoredCheck]]:
    sent = GatewayScorer(judge, plan).results(cases, batch)
    returned = RoundTripScorer(judge, plan.boilerplates, values).results(batch, sent)
    return [sent[case.id] + returned[case.id] for case in cases]
