"""Reading the reviewers' labels, and placing them in the sampled documents."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from leakbench.errors import LeakbenchError
from leakbench.model import Case, Identifier
from leakbench.report.text import listing
from leakbench.runs.store import PRIVATE
from leakbench.studies.audit.label_files import read_label_file, without_unread_end
from leakbench.studies.audit.passages import LABELS, read_review
from leakbench.studies.audit.records import DrawnPassage, ReviewedPassage
from leakbench.suites import Reading
from leakbench.suites.labels import place_labels

Review = dict[str, list[Identifier]]  # by passage, with offsets in the text that was shown


def read_reviews(
    folder: Path, files: Sequence[Path], passages: Mapping[str, Case], reading: Reading
) -> tuple[dict[str, Review], list[str]]:
    """Return each reviewer's labels, the first reviewer's first, and notes on reading them.

    With no `files`, they are those of the review page. An unfinished review is refused.
    """
    own = sorted((folder / PRIVATE / LABELS).glob("*.jsonl"))
    paths = list({path.resolve(): path for path in files or own}.items())
    own_paths = {path.resolve() for path in own}
    reviews: dict[str, Review] = {}
    notes: list[str] = []
    names: Counter[str] = Counter()
    unread: list[str] = []
    for real, path in paths:
        if real in own_paths:
            cases = [place_labels(case, f"{path}, {id}") for id, case in read_review(path).items()]
            review = _match(cases, passages, path)
        else:
            whole = _match(read_label_file(path, reading, notes), passages, path)
            review = without_unread_end({id: whole[id] for id in passages if id in whole})
            if blank := len(whole) - len(review):
                unread.append(
                    f"The last {blank:,} passages of {path.stem} have no label, which chance "
                    "cannot explain, so they count as unread."
                )
        names[path.stem] += 1
        reviews[path.stem + f" ({names[path.stem]})" * (names[path.stem] > 1)] = review
    if unused := [path.stem for path in own if path.resolve() not in dict(paths)]:
        notes.append(f"Reviews in the folder that --labels left out: {listing(unused)}.")
    if missing := [id for id in passages if not any(id in each for each in reviews.values())]:
        how = (
            'Give each passage a record in --labels, with "identifiers": [] if it has none.'
            if files
            else "Go on with `leakbench audit review`, or give labels with --labels."
        )
        raise LeakbenchError(
            f"The review is not finished: {len(missing):,} of {len(passages):,} passages are "
            f"unreviewed ({listing(missing, 3)}). {' '.join(unread) or how}"
        )
    ordered = sorted(reviews.items(), key=lambda item: -len(item[1]))
    return {name: review for name, review in ordered if review}, notes + unread


def _match(cases: Sequence[Case], passages: Mapping[str, Case], path: Path) -> Review:
    """Pair labelled cases with passages by id, or by text where a tool gave them other ids."""
    by_text = defaultdict(list)
    for id, passage in passages.items():
        by_text[_unspaced(passage.text)].append(id)
    review: Review = {}
    for case in sorted(cases, key=lambda case: case.id not in passages):
        ids = by_text.get(_unspaced(case.text), [])
        if case.id in passages or "offset" in case.meta:
            ids = [id for id in ids if id == case.id]
        if not ids:
            what = "does not have the text of the sample's" if case.id in passages else "is not a"
            raise LeakbenchError(
                f"{path}: record {cases.index(case) + 1} {what} passage"
                + (f" {case.id}" if case.id in passages else " in the sample")
                + ". Give the labels of this audit's private/passages.jsonl, with the same text."
            )
        if (free := next((id for id in ids if id not in review), None)) is None:
            raise LeakbenchError(f"{path} has {ids[0]} twice. Give one file for each reviewer.")
        review[free] = _moved(case, passages[free].text)
    return review


def _unspaced(text: str) -> str:
    """Return a text without its white space, which tools and spreadsheets change."""
    return "".join(text.split())


def _moved(case: Case, text: str) -> list[Identifier]:
    """Return a case's labels at their places in a text that differs only in white space."""
    if case.text == text:
        return case.identifiers
    places = [at for at, character in enumerate(text) if not character.isspace()]
    moved = []
    for each in case.identifiers:
        first, after = (len(_unspaced(case.text[:at])) for at in (each.start, each.end))
        moved.append(replace(each, start=places[first], end=places[after - 1] + 1))
    return moved


def label_document(
    document: Case, passages: Sequence[DrawnPassage], reviews: Mapping[str, Review]
) -> Case:
    """Return the document with what any reviewer marked in its passages, which `meta` lists."""
    identifiers, reviewed = [], []
    for passage in sorted(passages, key=lambda passage: passage.start):
        marks = {
            name: list(_in_document(review[passage.id], passage))
            for name, review in reviews.items()
            if passage.id in review
        }
        first, *others = (
            [mark for mark in each if passage.start <= mark.start < passage.end]
            for each in marks.values()
        )
        united = first
        for other in others:
            united = _unite(united, other)
        overlooked = [e.start for e in united if not any(_overlap(e, mark) for mark in first)]
        earlier = [e.end for each in marks.values() for e in each if e.start < passage.start]
        own_text = min(max([passage.start, *earlier]), passage.end)
        identifiers += sorted(united, key=lambda mark: (mark.start, mark.end))
        reviewed.append(
            ReviewedPassage(
                passage.band, passage.start, passage.end, own_text, [*marks], overlooked
            )
        )
    meta = {"passages": msgspec.to_builtins(reviewed)}
    return replace(document, identifiers=identifiers, meta=meta)


def _in_document(marks: Sequence[Identifier], passage: DrawnPassage) -> Iterator[Identifier]:
    """Move marks to the document's offsets. One that was made twice counts once."""
    shift = passage.shown_start
    for each in {(mark.start, mark.end): mark for mark in marks}.values():
        yield Identifier(
            start=each.start + shift, end=each.end + shift, type=each.type, scope=each.scope
        )


def _unite(earlier: list[Identifier], later: list[Identifier]) -> list[Identifier]:
    """Add another reviewer's marks. Those that overlap an earlier one can only widen it."""
    united, added = list(earlier), []
    for mark in later:
        touched = [at for at, each in enumerate(united) if _overlap(each, mark)]
        if not touched:
            added.append(mark)
            continue
        first = min(touched, key=lambda at: united[at].start)
        last = max(touched, key=lambda at: united[at].end)
        united[first] = replace(united[first], start=min(united[first].start, mark.start))
        united[last] = replace(united[last], end=max(united[last].end, mark.end))
        # What lies between two earlier marks was marked too, so the one before it takes it in.
        for at in touched:
            following = [united[e].start for e in touched if united[e].start > united[at].start]
            if following:
                united[at] = replace(united[at], end=max(united[at].end, min(following)))
    return united + added


def _overlap(a: Identifier, b: Identifier) -> bool:
    return a.start < b.end and b.start < a.end
