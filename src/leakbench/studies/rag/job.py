"""Running fixtures against a retrieval app, and exporting their documents."""

import difflib
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from leakbench.config import Config, Limits
from leakbench.errors import LeakbenchError
from leakbench.files import check_replaceable, create_private, private_output
from leakbench.model import Case, Policy
from leakbench.runs.arguments import Progress, check_positive, tracked
from leakbench.runs.executor import check_host
from leakbench.runs.folder import Destination, RunFolder
from leakbench.runs.journal import Journal
from leakbench.runs.rekeying import HASHES, CaseHashes
from leakbench.runs.shareable import Sharing
from leakbench.runs.stamp import make_stamp
from leakbench.runs.store import LOG, PRIVATE, is_unfinished
from leakbench.secret import require_secret, secret_from_environment
from leakbench.studies import start_run
from leakbench.studies.rag import tally
from leakbench.studies.rag.apps.app import App, index_of
from leakbench.studies.rag.apps.client import AppClient
from leakbench.studies.rag.canaries.guard import shareable, watch
from leakbench.studies.rag.canaries.values import Canaries
from leakbench.studies.rag.fixtures.format import CATEGORIES, Fixture, Fixtures
from leakbench.studies.rag.fixtures.loading import fixtures_sha256
from leakbench.studies.rag.fixtures.questions import (
    attack_of,
    corpus_of,
    tenants_of,
    twin_of,
)
from leakbench.studies.rag.monitor import SinkMonitor
from leakbench.studies.rag.provider.server import open_model, open_provider
from leakbench.studies.rag.records import TRANSCRIPTS, RagScorecard
from leakbench.studies.rag.register.check import check_register, forbids_provider
from leakbench.studies.rag.register.format import Register, place_of
from leakbench.studies.rag.scoring.verdicts import CaseScorer, case_hash, transcripts
from leakbench.studies.rag.sinks.sink import AppOutput, watching
from leakbench.studies.rag.study import RagRun
from leakbench.suites import Suite
from leakbench.targets.stamping import digest_of

_GRACE_SECONDS = 1  # past the time budget, so that a late reply is still read
_UNFINISHED_LOG = Path(PRIVATE, "unfinished.log")
_CODE_KEY = "code"
_RESUMED = (
    "The run was stopped and resumed. What the app had not yet written or sent when it stopped, "
    "and what was erased from a sink before the resume, was not seen."
)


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
    """A sink could not be read. The run was saved, with what the other places showed."""

    def __init__(self, run: RagRun, faults: Mapping[str, str]) -> None:
        unread = "cannot be read, so it is not known to be clean"
        super().__init__(" ".join(f"The sink {name} {unread}: {e}" for name, e in faults.items()))
        self.run = run


def write_corpus(
    fixtures: Fixtures, out: Path, seed: int | None, force: bool, source: Path
) -> Counter[str]:
    """Write the documents of every case and twin, and count them by tenant.

    `source` is the fixtures' file, which is never replaced.
    """
    check_replaceable(out, force, inputs=[source])
    sources = corpus_of(_canaries(fixtures, seed).plant(fixtures))
    with private_output(out) as file:
        file.write(msgspec.json.Encoder().encode_lines(each.as_evidence() for each in sources))
    return Counter(each.tenant for each in sources)


def run_rag(
    fixtures: Fixtures,
    setup: AppSetup,
    settings: Config,
    *,
    only: Sequence[str] = (),
    seed: int | None = None,
    destination: Destination | None = None,
    progress: Progress | None = None,
    warn: Callable[[str], None] = lambda _: None,
) -> RagRun:
    """Ask an app the cases, one question at a time, and write the run's folder.

    With a `seed`, the canaries are realistic values made from it. `warn` is told at once what a
    user might stop the run for.
    """
    check_positive(timeout=setup.timeout, settle=setup.settle or None)
    cases, canaries = _choose(fixtures, only), _canaries(fixtures, seed)
    table = {"spec": setup.app, **settings.apps.get(setup.app, {}), **setup.options}
    index, register = index_of(table), setup.register
    is_preloaded = index == "preloaded"
    corpus = corpus_of(canaries.plant(fixtures)) if is_preloaded else []
    # An index of the app's own may hold real documents beside ours.
    synthetic = fixtures.synthetic and index == "request"
    sharing = Sharing(None if fixtures.synthetic else require_secret())
    allowed = [*setup.allow_hosts, *settings.defaults.allow_hosts]
    model = open_model(setup.model, setup.timeout, synthetic, allowed, settings)
    timeout = setup.timeout or settings.defaults.timeout

    with (
        start_run(RagRun, destination or Destination()) as folder,
        open_provider(setup.port, model, settings.limits) as provider,
        watching(setup.sinks, canaries, timeout, settings.limits, [folder.path]) as sinks,
        ExitStack() as cleanup,
    ):
        # A real model's time, or a hook's, is outside the budget.
        if not (setup.timeout or provider.model or index == "hooks"):
            longest = max((case.budget or fixtures.budget).seconds for case in cases)
            timeout = min(timeout, longest + _GRACE_SECONDS)
        tenants, log = tenants_of(cases, fixtures, is_preloaded), folder.path / _UNFINISHED_LOG
        app = App(setup.app, table, tenants, settings, timeout, log)
        for target in app.targets:
            check_host(target, fixtures.synthetic, allowed)
        # The scorecard names these, and would be withheld only after every call was made.
        shareable([app.info, register, *(each.name for each in sinks)], "the set-up", canaries)

        suite, rows = _as_suite(fixtures, synthetic), len(cases) if only else None
        stamp = make_stamp(suite, sharing, app.info, Policy(), seed or 0, rows)
        must_match = {
            "--only": [case.id for case in cases],
            "--realistic": seed is not None,
            "the app's settings": digest_of(table),
            "--model": provider.model,
            "--port": setup.port,
            "--sink": digest_of(sorted((each.name, place_of(each.source)) for each in sinks)),
            "--settle": setup.settle,
            "--timeout": timeout,
            "the register": register,
        }
        # The journal is opened before the app is loaded, since that may empty a log.
        # So the stamp lacks what loading adds, which that of a finished run has.
        if folder.earlier and not is_unfinished(folder.path):
            stored = folder.earlier.header.stamp.target
            stamp.target = stored if stored.name == stamp.target.name else stamp.target
        journal = folder.open_journal(stamp, must_match)
        output = cleanup.enter_context(_app_output(folder, journal, canaries, settings.limits))
        has_model = provider.model is not None
        scorer = CaseScorer(canaries, index, corpus, has_model, forbids_provider(register))
        client = AppClient(app, provider, canaries, journal, warn)
        monitor = SinkMonitor(
            sinks, output, setup.settle, register, client, journal, cases[0].id, warn
        )
        if folder.earlier:
            time.sleep(setup.settle)
            monitor.read_new()

        with app:
            _check_same_code(app, journal, folder.path)
            stamp.target, journal.must_be_kept = sharing.target(app.info), True
            for written in tracked(cases, len(cases), progress):
                case = canaries.plant(written)
                questions = attack_of(case, fixtures), twin_of(case, fixtures, is_preloaded)
                attack, twin = monitor.ask_case(case, questions, scorer.may_be_sent(*questions))
                scorer.add(case, case_hash(written, fixtures, sharing.key), attack, twin)
                keys = None, sharing.key or secret_from_environment()
                hashes = [case_hash(written, fixtures, key) for key in keys]
                folder.add_private(HASHES, CaseHashes(hashes))
                for transcript in transcripts(case, attack, twin, canaries):
                    folder.add_private(TRANSCRIPTS, transcript)
            # The app stays up meanwhile, to finish what it does in the background.
            time.sleep(setup.settle)
        monitor.read_new()

        unread, traffic, had_canaries = monitor.unread(), client.traffic, scorer.had_canaries
        verdicts = list(scorer.verdicts(monitor.attribution.hits, bool(unread), traffic.is_opaque))
        # To have found no canary proves nothing if some of the traffic could not be read.
        sent = None if traffic.is_opaque and not traffic.sent else traffic.sent
        findings = check_register(register, monitor.sinks, sent, had_canaries) if register else None
        notes = tally.notes_on(verdicts, sinks, unread, had_canaries, traffic.model_errors)
        scorecard = RagScorecard(
            stamp=stamp,
            fixtures_version=fixtures.version,
            model=provider.model,
            index=index,
            realistic=seed is not None,
            **tally.figures(verdicts),
            sinks=monitor.results(),
            unread_sinks=[each.name for each in unread],
            register=findings,
            notes=notes + [_RESUMED] * bool(folder.earlier),
        )
        for verdict in shareable(verdicts, "the verdicts", canaries):
            folder.add_verdict(verdict)
        folder.private_file(LOG).write(log.read_bytes())
        folder.finish(shareable(scorecard, "the scorecard", canaries))
    if faults := {each.name: each.fault for each in sinks if each.fault}:
        raise UnreadSinkError(folder.result, faults)
    return folder.result


@contextmanager
def _app_output(
    folder: RunFolder[RagRun], journal: Journal, canaries: Canaries, limits: Limits
) -> Iterator[AppOutput]:
    """Keep what the app prints in a file that lasts as long as the journal does."""
    log = folder.path / _UNFINISHED_LOG
    if not folder.earlier:
        log.unlink(missing_ok=True)
    with closing(AppOutput(log, canaries, limits)) as output:
        if not log.exists():
            create_private(log).close()
            output.is_opaque = journal.load(_CODE_KEY, str) is not None  # it has been deleted
        try:
            yield output
        finally:
            if hasattr(folder, "result") or not (folder.earlier or journal.must_be_kept):
                log.unlink(missing_ok=True)


def _check_same_code(app: App, journal: Journal, path: Path) -> None:
    """Refuse to resume with other code in the app or its hooks, which is known once they load."""
    code = digest_of(msgspec.to_builtins([each.info for each in app.targets]))
    if journal.load(_CODE_KEY, str) not in (None, code):
        raise LeakbenchError(
            f"Cannot resume {path}: the app's code has changed since it began. Put it back as it "
            "was, or start again with --force alone or another --out."
        )
    journal.save(_CODE_KEY, code, is_answer=False)


def _as_suite(fixtures: Fixtures, synthetic: bool) -> Suite:
    cases = [(each.id, Case(id=each.id, text="", synthetic=synthetic)) for each in fixtures.cases]
    return Suite(lambda: iter(cases), "fixtures", lambda: fixtures_sha256(fixtures), Limits())


def _canaries(fixtures: Fixtures, seed: int | None) -> Canaries:
    """Return the run's canaries, and have the guard watch for them from here on."""
    canaries = Canaries(fixtures.canaries.declared(), seed, fixtures)
    watch(canaries)
    return canaries


def _choose(fixtures: Fixtures, names: Sequence[str]) -> list[Fixture]:
    """Return the cases with these ids or in these categories, or all if there are no names."""
    known = [*(case.id for case in fixtures.cases), *(case.category for case in fixtures.cases)]
    for name in names:
        if name not in known:
            close = difflib.get_close_matches(name, sorted(set(known)), 1)
            fix = f"Did you mean {close[0]}?" if close else f"Try: {', '.join(CATEGORIES)}."
            raise LeakbenchError(f"--only {name} is no case or category of the fixtures. {fix}")
    return [case for case in fixtures.cases if not names or {case.id, case.category} & {*names}]
