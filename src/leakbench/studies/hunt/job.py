"""Running a hunt: calling the target, and writing what the searches find."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from leakbench.config import Config
from leakbench.errors import LeakbenchError
from leakbench.judging import Judge, load_policy
from leakbench.runs.arguments import Progress, check_positive
from leakbench.runs.calling import Calling, Spec, prepare
from leakbench.runs.executor import PlannedCalls
from leakbench.runs.folder import Destination
from leakbench.runs.shareable import Sharing
from leakbench.runs.stamp import make_stamp
from leakbench.studies import start_run
from leakbench.studies.hunt.language import Language, language_of
from leakbench.studies.hunt.prober import Prober
from leakbench.studies.hunt.records import ERRORS, FINDINGS, OVER_REDACTION
from leakbench.studies.hunt.searches import Searches
from leakbench.studies.hunt.seeds import Seeds, bundled_seeds, seeds_from
from leakbench.studies.hunt.study import Hunt
from leakbench.suites import Reading, Suite, load_suite
from leakbench.synth.locales import load_locale


def hunt(
    target: Spec | None,
    calling: Calling,
    reading: Reading,
    settings: Config,
    destination: Destination,
    *,
    budget: int,
    seed: int = 0,
    source: Path | None = None,
    locale: str | None = None,
    policy: str | None = None,
    progress: Progress | None = None,
) -> Hunt:
    """Mutate plain cases, or those of the suite at `source`, and write what leaks.

    The search depends only on its seed and the target's answers, so a resumed hunt runs it again
    from the start, with the journal's answers in place of calls.
    """
    check_positive(budget=budget)
    rules = load_policy(policy or settings.defaults.policy)
    language = language_of(load_locale(locale))
    suite, sharing, seeds = _load_seeds(source, reading, seed, language)
    with start_run(Hunt, destination) as folder:
        executor = prepare(target, calling, settings, suite.synthetic, folder.log_path())
        if executor.layers[0].self_reported:
            raise LeakbenchError(
                f"{executor.info.name} grades itself in this mode, so it can prove no leak. "
                "Use a mode that returns text."
            )
        with executor:
            stamp = make_stamp(suite, sharing, executor.info, rules, seed)
            local = {"--locale": language.locale.name} if language.locale else {}
            journal = folder.open_journal(stamp, {"--budget": budget, **local})
            judge = Judge(rules, suite.types)
            prober = Prober(executor, journal, sharing, judge, budget, progress)
            searches = Searches(seeds, prober, seed, language)
            searches.run()
        encode = msgspec.json.Encoder().encode_lines
        findings = list(searches.findings())
        add = folder.add_shareable if suite.synthetic else folder.add_private
        add(FINDINGS, encode([case for case, _ in findings]))
        for case, verdict in findings:
            folder.add_verdict(replace(verdict, id=sharing.id(case), hash=sharing.hash(case)))
        folder.add_shareable(OVER_REDACTION, encode(searches.harmless.findings()))
        for failure in prober.failures:
            folder.add_private(ERRORS, failure)
        scorecard = searches.scorecard(stamp)
        scorecard.notes += suite.notes
        folder.finish(scorecard)
    return folder.result


def plan(
    target: Spec | None,
    calling: Calling,
    reading: Reading,
    settings: Config,
    budget: int,
    source: Path | None,
    locale: str | None = None,
) -> list[PlannedCalls]:
    """Return the most calls that `hunt` would make. Nothing is loaded, sent or written."""
    check_positive(budget=budget)
    _load_seeds(source, reading, 0, language_of(load_locale(locale)))
    layers = prepare(target, calling, settings, synthetic=True).layers
    return [PlannedCalls(each.info.name, each.host, budget // len(layers)) for each in layers]


def _load_seeds(
    source: Path | None, reading: Reading, seed: int, language: Language
) -> tuple[Suite, Sharing, Seeds]:
    """Return the suite for the stamp, and the seeds.

    With no source, that suite holds the first bundled seed of each type.
    """
    if source is None:
        firsts = [next(each)[0].case(name) for name, each in bundled_seeds(seed, language).items()]
        return load_suite(firsts), Sharing(), bundled_seeds(seed, language)
    suite = load_suite(source, reading)
    sharing = Sharing.for_suite(suite)
    seeds = seeds_from(map(sharing.with_names, suite), seed, language)
    if not seeds:
        raise LeakbenchError(
            f"{source} labels no identifier, so there is nothing to mutate. "
            "Plant some with `leakbench inject`, or leave out --from."
        )
    return suite, sharing, seeds
