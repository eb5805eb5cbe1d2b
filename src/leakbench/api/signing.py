"""Making keys, and signing a run."""

import os
from pathlib import Path
from typing import NamedTuple

from leakbench.api.gating import check_recorded_gate
from leakbench.errors import LeakbenchError
from leakbench.evidence import keys
from leakbench.evidence.contents import FolderContents, of_folder, split_shareable
from leakbench.evidence.envelope import seal
from leakbench.evidence.recounting import Outline, disagreements
from leakbench.evidence.rejudging import Rejudged, judge_again
from leakbench.evidence.statement import Statement, make_statement
from leakbench.files import SCORECARD, SIGNATURE, is_signed, write_atomically
from leakbench.report.text import plural
from leakbench.runs.arguments import StrPath
from leakbench.runs.lock import locked_if_writable
from leakbench.runs.own_files import OwnFiles
from leakbench.runs.store import VERDICTS, is_unfinished, kind_of, read_record
from leakbench.studies import find_study


class KeyPair(NamedTuple):
    private: Path
    public: Path
    fingerprint: str


class Signed(NamedTuple):
    statement: Statement
    fingerprint: str
    again: Rejudged


class SplitFolder(NamedTuple):
    """A sound folder. `strays` says of each other entry why it is not shareable."""

    kind: str
    contents: FolderContents
    shareable: list[str]
    strays: dict[str, str]


def keygen(prefix: str) -> KeyPair:
    if os.path.basename(prefix) in ("", ".", ".."):  # noqa: PTH119 (Path drops a last slash)
        raise LeakbenchError("--out is the start of the two files' names, such as keys/audit.")
    private, public = Path(f"{prefix}.key"), Path(f"{prefix}.pub")
    for path in (private, public):
        if os.path.lexists(path):
            raise LeakbenchError(f"{path} exists, and a key is never replaced. Name another --out.")
    return KeyPair(private, public, keys.fingerprint(keys.write_pair(private, public)))


def sign(run: StrPath, key: StrPath) -> Signed:
    """Sign a run's shareable files, once its stored outputs have been judged again."""
    path, private = Path(run), keys.read_private_key(Path(key))
    with locked_if_writable(path):
        if is_signed(path):
            raise LeakbenchError(
                f"{path} is signed already. To sign it anew, first delete its {SIGNATURE}."
            )
        if is_unfinished(path):
            raise LeakbenchError(f"{path} holds an unfinished run. Finish it first, with --resume.")
        kind, contents, shareable, strays = split_folder(path)
        if strays:
            (name, why), *more = strays.items()
            others = f", and so may {len(more):,} more" if more else ""
            raise LeakbenchError(
                f"{path / name} {why}. It may hold private text{others}. A signature covers all "
                "that is outside private/: move it out, and sign again."
            )
        again = judge_again(path, read_record(path, SCORECARD, Outline), find_study(kind))
        if again.faults:
            raise LeakbenchError(
                f"{path} is not signed, because judging its outputs again does not give its "
                f"results. {again.faults[0]} Run it again."
            )
        if again.worse:
            raise LeakbenchError(
                f"{path} is not signed, because today's judge finds more left of "
                f"{plural(again.worse, 'identifier')} than judge version {again.other_judge} did. "
                "Run it again, or give its private/cases.jsonl and outputs to `leakbench score`."
            )
        public = private.public_key()
        gate = check_recorded_gate(path)
        statement = make_statement(contents, shareable, kind, gate, public.public_bytes_raw())
        write_atomically(path / SIGNATURE, seal(statement, private))
    return Signed(statement, keys.fingerprint(public), again)


def split_folder(path: Path) -> SplitFolder:
    """Split a folder into shareable and other files. An unfinished or edited one is refused."""
    kind, contents = kind_of(path), of_folder(path)
    synthetic = read_record(path, SCORECARD, Outline).stamp.synthetic
    shareable, strays = split_shareable(contents, OwnFiles(path, find_study(kind)), synthetic)
    faults = [
        f"{name} {strays.get(name, 'is missing')}."
        for name in (SCORECARD, VERDICTS)
        if name not in shareable
    ]
    if faults := faults or disagreements(contents, find_study):
        raise LeakbenchError(f"The run in {path} is damaged or edited: {faults[0]} Run it again.")
    return SplitFolder(kind, contents, shareable, strays)
