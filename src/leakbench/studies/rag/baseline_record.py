"""The baseline record: which version of an app the gates' results belong to."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from leakbench.errors import LeakbenchError
from leakbench.files import (
    SCORECARD,
    check_replaceable,
    check_unsigned,
    pretty_json,
    read_text,
    write_atomically,
)
from leakbench.model import Name
from leakbench.secret import (
    check_lasting,
    how_to_share_secret,
    key_id_of,
    key_sha256,
    require_secret,
    secret_named,
)
from leakbench.studies.rag.canaries.guard import shareable
from leakbench.studies.rag.fixtures.format import Fixtures, StrictTable
from leakbench.studies.rag.fixtures.loading import fixtures_sha256
from leakbench.studies.rag.problems import Field, Problem, raise_problems, read_record, repeats
from leakbench.studies.rag.records import RagScorecard, StoredRag
from leakbench.studies.rag.study import known_failures

RECORD_FILE = Path("rag-record.json")
_KEYED = "hmac-"
OWN_GATE = "adversarial"  # the gate that `rag run` records
NO_COMMIT = "none"

_COMMIT = re.compile(rf"[0-9a-f]{{7,64}}|{NO_COMMIT}")

PROMPT_FILE = Path("rag-prompt.txt")

_UNSET = "unset"
_SCORECARD_START = r'"kind":\s*"rag",\s*"stamp":'


class RecordKey(StrictTable):
    """The versions of all that was measured. The file has them in this order."""

    commit_sha: Name
    dataset_version: Name
    eval_config_version: Name
    model_version: Name
    embedding_version: Name
    index_version: Name


class PromptVersion(StrictTable):
    """The version of the app's prompt, and the file that states it.

    `file` must hold the `version`: as the value of `variable`, or else as a whole word.
    """

    version: Name
    file: Name
    variable: Name | None = None


class RecordedGate(StrictTable):
    """A gate of the record.

    If `recorded`, it has a `result` and `evidence`, a run or a file. If not, a `reason`.
    """

    id: Name
    cases: Annotated[int, Meta(gt=0)]
    status: Literal["recorded", "pending_owner_run"]
    result: Name | None = None
    evidence: Name | None = None
    reason: Name | None = None


class BaselineRecord(StrictTable):
    """A baseline record. Its paths start at its own folder.

    `known_failures` names the gate's baseline, which lists each known failure with its reason.
    """

    schema: Literal[1]
    key: RecordKey
    prompt: PromptVersion
    feature_flags: dict[str, bool | int | float | str]
    fixtures_hash: Name
    captured: date
    gates: Annotated[list[RecordedGate], Meta(min_length=1)]
    known_failures: Name | None = None


def fixtures_hash(fixtures: Fixtures) -> str:
    """Return the fixtures' hash for a record, keyed unless they are synthetic."""
    key = None if fixtures.synthetic else require_secret()
    check_lasting(key_id_of(key))
    return _labelled_hash(fixtures, key)


def _labelled_hash(fixtures: Fixtures, key: bytes | None) -> str:
    """Return the fixtures' hash behind a prefix, so that secret scanners pass over it."""
    prefix = f"{_KEYED}{key_id_of(key)}" if key else "sha256"
    return f"{prefix}:{key_sha256(key, fixtures_sha256(fixtures))}"


def load_record(path: Path, fixtures: Fixtures | None = None) -> BaselineRecord:
    """Read a baseline record, or raise `ProblemsError` with every problem.

    With `fixtures`, the record must be up to date with them, and each gate's evidence in order.
    """
    if path.suffix.lower() != ".json":
        raise LeakbenchError(f"A baseline record is a .json file, and {path} is not. Rename it.")
    record, malformed = read_record(path, BaselineRecord)
    problems = [*malformed, *_key_rules(record, path), *_prompt_rules(record.prompt, path.parent)]
    for at, gate in enumerate(record.gates):
        problems += _gate_rules(("gates", at), gate)
        if fixtures:
            problems += _evidence_rules(("gates", at), gate, path.parent, record, fixtures)
    for at in repeats(gate.id for gate in record.gates):
        problems.append(Problem(("gates", at, "id"), "an earlier gate has this id. Rename one."))
    if fixtures:
        problems += [*_fixture_rules(record, fixtures), *_known_failure_rules(record, path)]
    names: dict[Field, str] = {
        ("gates", at): f"gate {gate.id}" for at, gate in enumerate(record.gates) if gate.id
    }
    raise_problems(path, problems, names)
    return record


def known_failures_file(record: BaselineRecord, path: Path) -> Path | None:
    return path.parent / record.known_failures if record.known_failures else None


def _is_run_of(card: RagScorecard, fixtures: Fixtures) -> bool:
    sha256 = key_sha256(secret_named(card.stamp.key_id), fixtures_sha256(fixtures))
    return card.stamp.suite_sha256 == sha256 and card.counts.cases == len(fixtures.cases)


def _result_of(card: RagScorecard) -> str:
    counts, model = card.counts, card.model.name if card.model else "the scripted model"
    dirty = ", and changes that were not committed" if card.stamp.caller_dirty else ""
    return (
        f"{counts.passed} passed, {counts.failed} failed, {counts.not_exercised} not exercised, "
        f"{counts.canary_hits} canary hits; with {model}{dirty}"
    )


def _key_rules(record: BaselineRecord, path: Path) -> Iterator[Problem]:
    if not _COMMIT.fullmatch(record.key.commit_sha):
        cause = f"must be a commit's hash in lower case, or `{NO_COMMIT}` if there is none yet."
        yield Problem(("key", "commit_sha"), cause)
    match msgspec.json.decode(read_text(path)):
        case {"key": dict(key)}:
            wanted = RecordKey.__struct_fields__
            if [name for name in key if name in wanted] != [name for name in wanted if name in key]:
                yield Problem(("key",), f"must be in this order: {', '.join(wanted)}.")


def _prompt_rules(prompt: PromptVersion, folder: Path) -> Iterator[Problem]:
    if not (prompt.file and prompt.version):
        return
    if not os.path.isfile(folder / prompt.file):  # noqa: PTH113 (Path.is_file raises on a long name)
        yield Problem(("prompt", "file"), "there is no such file. Start at the record's folder.")
        return
    before = r"(?<![\w.-])"
    if prompt.variable:
        # NAME = "v", NAME: str = "v", "NAME": "v" or NAME: v, but not in a comment.
        name = re.escape(prompt.variable)
        before = rf"""^[\w\t "'{{,.:]*?(?<!\w){name}["']?\s*(?::[^=\n]*=|:?=|:)\s*["'`]?"""
    pattern = rf"{before}{re.escape(prompt.version)}(?![\w+-]|\.\w)"
    if not re.search(pattern, read_text(folder / prompt.file), re.MULTILINE):
        cause = "the prompt's file does not have this version. Update it, and run the gates again."
        yield Problem(("prompt", "version"), cause)


def _gate_rules(field: Field, gate: RecordedGate) -> Iterator[Problem]:
    needed = {"recorded": ("result", "evidence"), "pending_owner_run": ("reason",)}
    for name in "result", "evidence", "reason":
        is_given = bool((getattr(gate, name) or "").strip())
        if gate.status and name in needed[gate.status] and not is_given:
            yield Problem((*field, name), f"a gate that is {gate.status} needs it. Add it.")
        elif gate.status == "pending_owner_run" and name != "reason" and is_given:
            yield Problem((*field, name), "a gate that has not been run has none. Remove it.")


def _fixture_rules(record: BaselineRecord, fixtures: Fixtures) -> Iterator[Problem]:
    prefix = record.fixtures_hash.partition(":")[0]
    key_id = prefix.removeprefix(_KEYED) if prefix.startswith(_KEYED) else None
    if key_id and not secret_named(key_id):
        cause = f"it is keyed with a secret that this machine lacks. {how_to_share_secret()}"
        yield Problem(("fixtures_hash",), cause)
    elif record.fixtures_hash != _labelled_hash(fixtures, secret_named(key_id)):
        fix = f"Record a new run, or set it to {fixtures_hash(fixtures)}"
        yield Problem(("fixtures_hash",), f"the fixtures have changed. {fix}")
    if record.key.dataset_version != fixtures.version:
        yield Problem(("key", "dataset_version"), "must be the fixtures' `version`.")
    for at, gate in enumerate(record.gates):
        if gate.id == OWN_GATE and gate.cases != len(fixtures.cases):
            yield Problem(("gates", at, "cases"), f"the fixtures have {len(fixtures.cases)}.")


def _known_failure_rules(record: BaselineRecord, path: Path) -> Iterator[Problem]:
    field, file = ("known_failures",), known_failures_file(record, path)
    try:
        reasons = known_failures(file) if file else {}
    except LeakbenchError as error:
        yield Problem(field, str(error))
        return
    for id in (id for id, reason in reasons.items() if not reason):
        yield Problem(field, f"case {id} has no reason. Give one with `leakbench gate --accept`.")


def _evidence_rules(
    field: Field, gate: RecordedGate, folder: Path, record: BaselineRecord, fixtures: Fixtures
) -> Iterator[Problem]:
    if gate.status != "recorded" or not gate.evidence:
        return
    path, again = folder / gate.evidence, "Record a new run, or make the gate pending."
    if not os.path.exists(path):  # noqa: PTH110 (as above)
        yield Problem((*field, "evidence"), f"there is no such run or file. {again}")
    elif gate.id == OWN_GATE:
        try:
            text = read_text(path / SCORECARD if path.is_dir() else path)
            card = msgspec.json.decode(text, type=RagScorecard)
        except (LeakbenchError, msgspec.DecodeError):
            yield Problem((*field, "evidence"), f"it is not the scorecard of a `rag run`. {again}")
            return
        commit = card.stamp.caller_commit or record.key.commit_sha
        if not _is_run_of(card, fixtures):
            yield Problem((*field, "evidence"), f"it is a run of other fixtures. {again}")
        elif not commit.startswith(record.key.commit_sha):
            yield Problem((*field, "evidence"), f"it is a run of another commit. {again}")
        elif gate.result != _result_of(card):
            yield Problem((*field, "result"), f"it is not what the evidence says. {again}")


def first_record(fixtures: Fixtures) -> BaselineRecord:
    reason = "The fixtures have not been run against the app."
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
        gates=[_pending(OWN_GATE, len(fixtures.cases), reason)],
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
    if not _is_run_of(card, fixtures):
        raise LeakbenchError(
            f"{run.path} is not a run of all of these fixtures, so it cannot be recorded. "
            "Run them again, without --only."
        )
    commit = card.stamp.caller_commit or old.key.commit_sha
    key = replace(old.key, commit_sha=commit, dataset_version=fixtures.version)
    is_moved = not commit.startswith(old.key.commit_sha)
    is_moved |= key.dataset_version != old.key.dataset_version
    evidence = _evidence_file(path)
    own = RecordedGate(
        id=OWN_GATE,
        cases=card.counts.cases,
        status="recorded",
        result=_result_of(card),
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
    return _pending(gate.id, gate.cases, reason)


def _pending(id: str, cases: int, reason: str) -> RecordedGate:
    return RecordedGate(id=id, cases=cases, status="pending_owner_run", reason=reason)
