"""Writing the baseline record: the first one, and a run's own gate."""

import os
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from leakbench.errors import LeakbenchError
from leakbench.files import (
    SCORECARD,
    check_replaceable,
    check_unsigned,
    pretty_json,
    write_atomically,
)
from leakbench.studies.rag.canaries.guard import shareable
from leakbench.studies.rag.fixtures.format import Fixtures
from leakbench.studies.rag.record.format import (
    NO_COMMIT,
    OWN_GATE,
    BaselineRecord,
    PromptVersion,
    RecordedGate,
    RecordKey,
    fixtures_hash,
    is_run_of,
    load_record,
    result_of,
)
from leakbench.studies.rag.records import StoredRag

PROMPT_FILE = Path("rag-prompt.txt")

_UNSET = "unset"
_SCORECARD_START = r'"kind":\s*"rag",\s*"stamp":'


def first_record(fixtures: Fixtures) -> BaselineRecord:
    return BaselineRecord(
        schema=1,
        key=RecordKey(
            commit_sha=NO_COMMIT,
            dataset_version=fixtures.version,
            eval_config_version="1",
            model_version=_UNSET,
            embedding_version=_UNSET,
            index_version=_UNSET,
        ),
        prompt=PromptVersion(version="1", file=PROMPT_FILE.name, variable="PROMPT_VERSION"),
        feature_flags={},
        fixtures_hash=fixtures_hash(fixtures),
        captured=datetime.now(UTC).date(),
        gates=[
            RecordedGate(
                id=OWN_GATE,
                cases=len(fixtures.cases),
                status="pending_owner_run",
                reason="The fixtures have not been run against the app.",
            )
        ],
    )


def check_recordable(path: Path, force: bool) -> None:
    """Refuse a record that is signed, or whose evidence would replace a file of the user's."""
    check_unsigned(path)
    check_replaceable(_evidence_file(path), force, mark=_SCORECARD_START)


def record_run(path: Path, run: StoredRag, fixtures: Fixtures, baseline: Path | None) -> list[str]:
    """Record a run as the own gate, with a copy of its scorecard beside the record as evidence.

    `baseline` holds the known failures that the run was held to.
    Returns the gates that are pending again, since their results were for another key.
    """
    old, card = load_record(path), run.scorecard
    if not is_run_of(card, fixtures):
        raise LeakbenchError(
            f"{run.path} is not a run of all of these fixtures, so it cannot be recorded. "
            "Run them again, without --only."
        )
    commit = card.stamp.caller_commit or old.key.commit_sha
    key = replace(old.key, commit_sha=commit, dataset_version=fixtures.version)
    is_moved = not commit.startswith(old.key.commit_sha) or (
        key.dataset_version != old.key.dataset_version
    )
    evidence = _evidence_file(path)
    own = RecordedGate(
        id=OWN_GATE,
        cases=card.counts.cases,
        status="recorded",
        result=result_of(card),
        evidence=evidence.name,
    )
    others = [gate for gate in old.gates if gate.id != OWN_GATE]
    lapsed = [gate.id for gate in others if is_moved and gate.status == "recorded"]
    record = replace(
        old,
        key=key,
        fixtures_hash=fixtures_hash(fixtures),
        captured=datetime.fromisoformat(card.stamp.time).astimezone(UTC).date(),
        gates=[own, *(_lapsed(gate, old.key) if gate.id in lapsed else gate for gate in others)],
        known_failures=baseline and os.path.relpath(baseline, path.parent),
    )
    content = shareable(pretty_json(record), "the baseline record")
    write_atomically(evidence, shareable((run.path / SCORECARD).read_bytes(), "the scorecard"))
    write_atomically(path, content)
    return lapsed


def _evidence_file(record: Path) -> Path:
    return record.with_suffix(f".{OWN_GATE}.json")


def _lapsed(gate: RecordedGate, key: RecordKey) -> RecordedGate:
    reason = (
        f"Last run at commit {key.commit_sha} and dataset {key.dataset_version}, "
        f"with the evidence {gate.evidence}."
    )
    return RecordedGate(id=gate.id, cases=gate.cases, status="pending_owner_run", reason=reason)
