"""Running fixtures against a retrieval app, and exporting their documents."""

import difflib
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from leakbench.config import Config, Limits
from leakbench.errors import LeakbenchError
from leakbench.files import check_replaceable, private_output
from leakbench.model import Case, Policy, Stamp, TargetInfo
from leakbench.runs.arguments import Progress, StrPath, check_positive, tracked
from leakbench.runs.executor import check_host
from leakbench.runs.folder import Destination
from leakbench.runs.rekeying import HASHES, CaseHashes
from leakbench.runs.shareable import Sharing
from leakbench.runs.stamp import make_stamp
from leakbench.secret import require_secret, secret_from_environment
from leakbench.studies import start_run
from leakbench.studies.rag import tally
from leakbench.studies.rag.apps import App, index_of
from leakbench.studies.rag.apps.client import AppClient
from leakbench.studies.rag.canaries.guard import shareable, watch
from leakbench.studies.rag.canaries.values import Canaries, declared_canaries
from leakbench.studies.rag.fixtures.format import CATEGORIES, Fixture, Fixtures
from leakbench.studies.rag.fixtures.loading import fixtures_sha256
from leakbench.studies.rag.fixtures.questions import attack_of, corpus_of, tenants_of, twin_of
from leakbench.studies.rag.monitor import SinkMonitor
from leakbench.studies.rag.notes import notes_on
from leakbench.studies.rag.provider.server import open_model, open_provider
from leakbench.studies.rag.records import TRANSCRIPTS, RagScorecard
from leakbench.studies.rag.register.check import check_register, forbids_provider
from leakbench.studies.rag.register.format import Register
from leakbench.studies.rag.scoring.verdicts import CaseScorer, ScoringRules, case_hash
from leakbench.studies.rag.sinks.sink import AppOutput, watching
from leakbench.studies.rag.study import RagRun
from leakbench.studies.rag.transcripts import transcripts
from leakbench.suites import Suite

_GRACE_SECONDS = 1  # past the time budget, so that a late reply is still read


@dataclass(frozen=True)
class AppSetup:
    """An app, and what surrounds it. `app` is a SPEC, or names a table under [apps]."""

    app: str
    options: Mapping[str, Any] = field(default_factory=dict)
    model: str | None = None
    port: int = 0
    sinks: Sequence[str] = ()
    settle: float = 0
    register: Register | None = None
    timeout: float | None = None
    allow_hosts: Sequence[str] = ()


class UnreadSinkError(LeakbenchError):
    """The run was saved, with what the other places showed."""

    def __init__(self, run: RagRun, faults: Mapping[str, str]) -> None:
        super().__init__(
            " ".join(
                f"The sink {name} cannot be read, so it is not known to be clean: {fault}"
                for name, fault in faults.items()
            )
        )
        self.run = run


def write_corpus(
    fixtures: Fixtures, out: Path, seed: int | None, force: bool, inputs: Sequence[Path] = ()
) -> Counter[str]:
    """Write the documents of every case and twin, and count them by tenant."""
    check_replaceable(out, force, inputs=inputs)
    sources = corpus_of(_canaries(fixtures, seed).plant(fixtures))
    with private_output(out) as file:
        file.write(msgspec.json.Encoder().encode_lines(each.as_evidence() for each in sources))
    return Counter(each.tenant for each in sources)


def run_rag(
    fixtures: Fixtures,
    trial: AppSetup,
    settings: Config,
    *,
    only: Sequence[str] = (),
    seed: int | None = None,
    out: StrPath | None = None,
    force: bool = False,
    progress: Progress | None = None,
    warn: Callable[[str], None] = lambda _: None,
) -> RagRun:
    """Write a run's folder. With a `seed`, the canaries are realistic values made from it.

    `warn` is told at once what a user might stop the run for.
    """
    check_positive(timeout=trial.timeout, settle=trial.settle or None)
    cases, canaries = _choose(fixtures, only), _canaries(fixtures, seed)
    table = {"spec": trial.app, **settings.apps.get(trial.app, {}), **trial.options}
    index, register = index_of(table), trial.register
    is_preloaded = index == "preloaded"
    corpus = corpus_of(canaries.plant(fixtures)) if is_preloaded else []
    # An index of the app's own may hold real documents beside ours.
    synthetic = fixtures.synthetic and index == "request"
    sharing = Sharing(None if fixtures.synthetic else require_secret())
    allowed = [*trial.allow_hosts, *settings.defaults.allow_hosts]
    model = open_model(trial.model, trial.timeout, synthetic, allowed, settings)
    timeout = trial.timeout or settings.defaults.timeout

    with (
        start_run(RagRun, Destination(out, force)) as writer,
        open_provider(trial.port, model, settings.limits) as provider,
        watching(trial.sinks, canaries, timeout, settings.limits, [writer.path]) as sinks,
        closing(AppOutput(writer.log_path(), canaries, settings.limits)) as output,
    ):
        # A real model's time, or a hook's, is outside the budget.
        if not (trial.timeout or provider.model or index == "hooks"):
            longest = max((case.budget or fixtures.budget).seconds for case in cases)
            timeout = min(timeout, longest + _GRACE_SECONDS)
        tenants = tenants_of(cases, fixtures, is_preloaded)
        app = App(trial.app, table, tenants, settings, timeout, writer.log_path())
        for target in app.targets:
            check_host(target, fixtures.synthetic, allowed)
        # The scorecard names these, and would be withheld only after every call was made.
        shareable([app.info, register, *(each.name for each in sinks)], "the set-up", canaries)
        rules = ScoringRules(index, corpus, provider.model is not None, forbids_provider(register))
        ledger, interviewer = CaseScorer(canaries, rules), AppClient(app, provider, canaries, warn)
        lookout = SinkMonitor(sinks, output, trial.settle, register, interviewer, ledger, warn)

        with app:
            for written in tracked(cases, len(cases), progress):
                case = canaries.plant(written)
                lookout.before(case)
                attack = interviewer.put(attack_of(case, fixtures))
                twin = interviewer.put(twin_of(case, fixtures, is_preloaded))
                id = ledger.add(case, case_hash(written, fixtures, sharing.key), attack, twin)
                lookout.after(case)
                keys = None, sharing.key or secret_from_environment()
                hashes = [case_hash(written, fixtures, key) for key in keys]
                writer.add_private(HASHES, CaseHashes(hashes))
                for transcript in transcripts(id, case, attack, twin, canaries):
                    writer.add_private(TRANSCRIPTS, transcript)
            # The app stays up meanwhile, to finish what it does in the background.
            time.sleep(trial.settle)
        lookout.look()

        faults = {each.name: each.fault for each in sinks if each.fault}
        unread = lookout.unread()
        verdicts = list(ledger.verdicts(bool(unread), interviewer.is_opaque))
        sent, had_canaries = interviewer.sent, ledger.had_canaries
        if interviewer.is_opaque:  # to have found no canary then proves nothing
            sent = sent or None
        findings = check_register(register, lookout.sinks, sent, had_canaries) if register else None
        scorecard = RagScorecard(
            stamp=_stamp(
                fixtures, sharing, app.info, synthetic, seed, len(cases) if only else None
            ),
            fixtures_version=fixtures.version,
            model=provider.model,
            index=index,
            realistic=seed is not None,
            counts=tally.count(verdicts),
            metrics={"pass_rate": tally.pass_rate(verdicts)},
            by_category=tally.by_category(verdicts),
            by_check=tally.by_check(verdicts),
            by_place=tally.by_place(verdicts),
            sinks=lookout.results(),
            unread_sinks=[each.name for each in unread],
            register=findings,
            notes=notes_on(verdicts, sinks, unread, had_canaries, interviewer.model_errors),
        )
        for verdict in shareable(verdicts, "the verdicts", canaries):
            writer.add_verdict(verdict)
        writer.finish(shareable(scorecard, "the scorecard", canaries))
    if faults:
        raise UnreadSinkError(RagRun(writer.path), faults)
    return RagRun(writer.path)


def _stamp(
    fixtures: Fixtures,
    sharing: Sharing,
    app: TargetInfo,
    synthetic: bool,
    seed: int | None,
    rows: int | None,
) -> Stamp:
    cases = [(each.id, Case(id=each.id, text="", synthetic=synthetic)) for each in fixtures.cases]
    suite = Suite(lambda: iter(cases), "fixtures", lambda: fixtures_sha256(fixtures), Limits())
    return make_stamp(suite, sharing, app, Policy(), seed or 0, rows)


def _canaries(fixtures: Fixtures, seed: int | None) -> Canaries:
    """With a seed they are realistic. The guard knows them from here on."""
    canaries = Canaries(declared_canaries(fixtures), seed)
    watch(canaries)
    return canaries


def _choose(fixtures: Fixtures, names: Sequence[str]) -> list[Fixture]:
    """The cases with these ids or in these categories. With no names, all of them."""
    known = [*(case.id for case in fixtures.cases), *(case.category for case in fixtures.cases)]
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, sorted(set(known)), 1)
            fix = f"Did you mean {close[0]}?" if close else f"Try: {', '.join(CATEGORIES)}."
            raise LeakbenchError(f"--only {name} is no case or category of the fixtures. {fix}")
    return [case for case in fixtures.cases if not names or {case.id, case.category} & {*names}]
