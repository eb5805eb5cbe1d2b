"""Rewriting a baseline's ids, hashes and type names, so that they match a run's.

That is needed when version 0.1.0 made one of the two, and when a change elsewhere in the suite has
made an id or a type withheld, or readable again. The run's `private/` folder links the two forms.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from leakbench.config import load_config
from leakbench.model import Case
from leakbench.runs.baseline import Baseline, Entries, Entry, read_baseline, write_baseline
from leakbench.runs.identifier_index import IdentifierIndex
from leakbench.runs.shareable import (
    HASH_LENGTH,
    HASHED_ID,
    WITHHELD,
    WITHHELD_FILE,
    Sharing,
    content_hash,
)
from leakbench.runs.store import PRIVATE
from leakbench.runs.study import AnyStudy
from leakbench.secret import (
    check_lasting,
    is_first_version,
    is_same_secret,
    key_sha256,
    require_secret,
    secret_named,
)
from leakbench.suites.jsonl import numbered_lines
from leakbench.taxonomy import is_known_type

HASHES = "hashes.jsonl"

_CHECK_NAME = re.compile(r"^(?:after layer \d+, |a new case that leaks: )?(.+) at (\d+-\d+)(?::|$)")


class CaseHashes(Struct):
    """A case's plain and keyed hashes, kept under `private/` by a run that stores no cases."""

    hashes: list[str]


class _Link(NamedTuple):
    """A case's new id and hash, each that it may have had, and its checks' new names by old."""

    id: str
    hash: str
    old_ids: list[str]
    old_hashes: list[str]
    names: dict[str, str]


def fit_to_run(run: AnyStudy, path: Path, copy: Path) -> Path:
    """Return the baseline at `path` with the run's ids and hashes: itself, or else `copy`.

    One that cannot be rewritten is returned as it is, for the gate to refuse.
    """
    stamp = run.scorecard.stamp
    if not path.exists() or _fits(run, path):
        return path
    baseline = read_baseline(path)
    header = baseline.header
    key = secret_named(header.key_id or stamp.key_id)
    if header.kind != run.kind or replace(header.policy, name=stamp.policy.name) != stamp.policy:
        return path
    if header.key_id and stamp.key_id:
        can_link = key is not None and is_same_secret(header.key_id, stamp.key_id)
    else:
        is_stored = run.has_stored_cases() or (run.path / PRIVATE / HASHES).exists()
        can_link = is_stored and (key is not None or not header.key_id)
    if not can_link:
        return path
    _write(copy, baseline, run, _links(run, key), stamp.key_id)
    return copy


def needs_rekeying(run: AnyStudy) -> bool:
    """Return whether version 0.1.0 made this run of private text, and it can be keyed."""
    stamp = run.scorecard.stamp
    has_key = not stamp.key_id or secret_named(stamp.key_id) is not None
    return (
        is_first_version(stamp.key_id)
        and not stamp.synthetic
        and has_key
        and run.has_stored_cases()
    )


def rekey(run: AnyStudy, path: Path) -> None:
    """Rewrite a baseline that fits such a run with the ids and hashes that it would have today."""
    sharing = Sharing.for_stored_cases(run)
    check_lasting(sharing.key_id)
    _write(path, read_baseline(path), run, _links(run, sharing.key, sharing), sharing.key_id)


def _fits(run: AnyStudy, path: Path) -> bool:
    """Test quickly that a baseline has the run's key, and that neither withholds anything."""
    key_id = run.scorecard.stamp.key_id
    with closing(numbered_lines(path, None, load_config().limits)) as numbered:
        lines = (line for _, line in numbered)
        if (f'"{key_id}"' if key_id else '"key_id":null') not in next(lines, ""):
            return False
        return is_first_version(key_id) or not (
            (run.path / PRIVATE / WITHHELD_FILE).exists()
            or any(WITHHELD in line or HASHED_ID.search(line) for line in lines)
        )


def _links(run: AnyStudy, key: bytes | None, new: Sharing | None = None) -> Iterator[_Link]:
    """Link each case to its verdict's id and hash, or else to those that `new` gives it."""
    plain, keyed = Sharing(), Sharing(key)
    naming = new or Sharing.for_run(run.path, run.scorecard.stamp)
    cases = run.stored_cases() if run.has_stored_cases() else iter(())
    has_hashes = (run.path / PRIVATE / HASHES).exists()
    kept = run.private_records(HASHES, CaseHashes) if has_hashes else iter(())
    for verdict in run.verdicts():
        id, hash, names = verdict.id, verdict.hash, {}
        case = next(cases, None)
        ids = [id, keyed.hidden_id(case.id if case else id)]
        hashes = [hash, *next(kept, CaseHashes([])).hashes]
        if case:
            # Version 0.1.0 hashed some kinds of result after it had withheld their types.
            forms = case, plain.with_names(case)
            ids += [case.id, *map(plain.id, forms)]
            hashes += [content_hash(form, each) for form in forms for each in (None, key)]
            names = _check_names(case, naming.with_names(case))
            if new:
                id, hash = new.id(case), new.hash(case)
        yield _Link(id, hash, ids, hashes, names)


def _check_names(case: Case, shared: Case) -> dict[str, str]:
    """Map each name that an identifier's check may have had to the one that it has now."""
    names = {
        f"{old} at {own.start}-{own.end}": f"{now.type} at {own.start}-{own.end}"
        for own, now in zip(case.identifiers, shared.identifiers, strict=True)
        for old in (own.type, WITHHELD)
    }
    current = set(names.values())
    return {old: now for old, now in names.items() if old not in current}


def _write(
    path: Path, baseline: Baseline, run: AnyStudy, links: Iterable[_Link], key_id: str | None
) -> None:
    old, new = baseline.entries, Entries()
    # A case may have several entries, whose ids all start with its own.
    suffixes: dict[str, list[str]] = defaultdict(list)
    for id in old:
        case_id = run.case_of_entry(id)
        suffixes[case_id].append(id.removeprefix(case_id))
    hide = _hider(run, not baseline.header.key_id) if key_id else lambda id, entry: (id, entry)
    for link in links:
        old_id = next(filter(suffixes.__contains__, link.old_ids), None)
        for suffix in () if old_id is None else suffixes.pop(old_id):
            entry = _renamed(old[f"{old_id}{suffix}"], link.names)
            is_same = entry.hash in link.old_hashes
            entry = replace(entry, hash=link.hash) if is_same else hide(link.id, entry)[1]
            new[link.id + suffix] = replace(entry, id=link.id + suffix)
    for old_id, rest in suffixes.items():
        for suffix in rest:
            id, entry = hide(old_id, old[old_id + suffix])
            new.setdefault(id + suffix, replace(entry, id=id + suffix))
    write_baseline(path, replace(baseline.header, key_id=key_id), new)


def _hider(run: AnyStudy, is_plain: bool) -> Callable[[str, Entry], tuple[str, Entry]]:
    """Return a function that makes an entry fit to share when its case is gone or has changed."""
    index = cache(
        lambda: IdentifierIndex(lambda: run.stored_cases() if run.has_stored_cases() else ())
    )
    sharing = cache(lambda: Sharing(require_secret()))

    def hide(id: str, entry: Entry) -> tuple[str, Entry]:
        if is_plain if HASHED_ID.fullmatch(id) else index().is_revealed_by(id):
            id = sharing().hidden_id(id)
        losses = (loss for each in entry.accepted for loss in each.losses)
        names = {
            f"{name} at {place}": f"{WITHHELD} at {place}"
            for text in (*entry.checks, *losses)
            for name, place in _CHECK_NAME.findall(text)
            if name != "keep label" and not is_known_type(name) and index().is_revealed_by(name)
        }
        if is_plain:
            entry = replace(entry, hash=key_sha256(sharing().key, entry.hash)[:HASH_LENGTH])
        return id, _renamed(entry, names)

    return hide


def _renamed(entry: Entry, names: dict[str, str]) -> Entry:
    """Give an entry's checks their new names, in its layers and its accepted losses too."""

    def in_loss(loss: str) -> str:
        for old, new in names.items():
            loss = loss.replace(f"{old}:", f"{new}:")
        return loss

    return replace(
        entry,
        checks={names.get(name, name): each for name, each in entry.checks.items()},
        remains={names.get(name, name): each for name, each in entry.remains.items()},
        layers=[_renamed(layer, names) for layer in entry.layers],
        accepted=[replace(each, losses=[*map(in_loss, each.losses)]) for each in entry.accepted],
    )
