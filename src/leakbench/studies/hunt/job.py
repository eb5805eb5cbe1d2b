"""Hunting: searching for the inputs that make a target leak."""

from pathlib import Path
from typing import NamedTuple

import msgspec

from leakbench.config import load_config
from leakbench.errors import LeakbenchError
from leakbench.files import DEFAULT_ENCODING
from leakbench.judging import Judge, load_policy
from leakbench.model import Policy
from leakbench.runs.arguments import Progress, StrPath, check_positive
from leakbench.runs.calling import Calling, Spec, prepare
from leakbench.runs.executor import PlannedCalls
from leakbench.runs.folder import Destination
from leakbench.runs.shareable import Sharing
from leakbench.runs.stamp import make_stamp
from leakbench.runs.store import PRIVATE
from leakbench.runs.writer import RunWriter
from leakbench.studies import start_run
from leakbench.studies.hunt.campaign import Results, run_hunt
from leakbench.studies.hunt.prober import Prober
from leakbench.studies.hunt.records import ERRORS, FINDINGS, OVER_REDACTION
from leakbench.studies.hunt.seeds import Seeds, bundled_seeds, seeds_from
from leakbench.studies.hunt.study import Hunt
from leakbench.suites import Reading, Suite, load_suite

DEFAULT_BUDGET = 2000


class HuntOutcome(NamedTuple):
    path: Path
    findings_path: Path
    results: Results


def hunt(
    target: Spec | None = None,
    calling: Calling | None = None,
    *,
    budget: int = DEFAULT_BUDGET,
    seed: int = 0,
    source: StrPath | None = None,
    out: StrPath | None = None,
    force: bool = False,
    policy: StrPath | Policy | None = None,
    encoding: str = DEFAULT_ENCODING,
    config: StrPath | None = None,
    progress: Progress | None = None,
) -> HuntOutcome:
    """Mutate plain cases, or those of the suite at `source`, and write what leaks."""
    settings = load_config(config)
    check_positive(budget=budget)
    rules = load_policy(policy or settings.defaults.policy)
    suite, sharing, seeds = _start(source, Reading(encoding, settings.limits), seed)

    with start_run(Hunt, Destination(out, force)) as writer:
        executor = prepare(
            target, calling or Calling(), settings, suite.synthetic, writer.log_path()
        )
        if executor.layers[0].self_reported:
            raise LeakbenchError(
                f"{executor.info.name} grades itself in this mode, so it can prove no leak. "
                "Use a mode that returns text."
            )
        with executor:
            prober = Prober(executor, Judge(rules, suite.types), budget, progress)
            results = run_hunt(
                seeds, prober, make_stamp(suite, sharing, executor.info, rules, seed)
            )
        results.scorecard.notes += suite.notes
        for failure in prober.failures:
            writer.add_private(ERRORS, failure)
        _write(results, sharing, writer)
        writer.finish(results.scorecard)
    folder = writer.path if suite.synthetic else writer.path / PRIVATE
    return HuntOutcome(writer.path, folder / FINDINGS, results)


def plan(
    target: Spec | None,
    calling: Calling,
    budget: int,
    source: StrPath | None,
    encoding: str,
    config: StrPath | None,
) -> list[PlannedCalls]:
    """The most calls that `hunt` would make. Nothing is loaded, sent or written."""
    settings = load_config(config)
    check_positive(budget=budget)
    _start(source, Reading(encoding, settings.limits), seed=0)
    layers = prepare(target, calling, settings, synthetic=True).layers
    return [PlannedCalls(each.info.name, each.host, budget // len(layers)) for each in layers]


def _start(source: StrPath | None, reading: Reading, seed: int) -> tuple[Suite, Sharing, Seeds]:
    """The suite for the stamp, and the seeds. With no source, that suite is each type's first."""
    if source is None:
        firsts = [next(seeds)[0].case(name) for name, seeds in bundled_seeds(seed).items()]
        return load_suite(firsts), Sharing(), bundled_seeds(seed)
    suite = load_suite(source, reading)
    sharing = Sharing.for_suite(suite)
    seeds = seeds_from(map(sharing.with_names, suite), seed)
    if not seeds:
        raise LeakbenchError(
            f"{source} labels no identifier, so there is nothing to mutate. "
            "Plant some with `leakbench inject`, or leave out --from."
        )
    return suite, sharing, seeds


def _write(results: Results, sharing: Sharing, writer: RunWriter) -> None:
    encode = msgspec.json.Encoder().encode_lines
    findings = encode([case for case, _ in results.findings])
    if results.scorecard.stamp.synthetic:
        writer.add_shareable(FINDINGS, findings)
    else:
        writer.private_file(FINDINGS).write(findings)
    writer.add_shareable(OVER_REDACTION, encode(results.over_redactions))
    for case, verdict in results.findings:
        writer.add_verdict(
            msgspec.structs.replace(verdict, id=sharing.id(case), hash=sharing.hash(case))
        )
