"""Gives a file's verdicts from what was read of it before and after.

A whole value is sought in every passage. What is left of the others is for the judge, which is
given the original's labelled lines, and the new lines of each place as an output.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from leakbench.judging import Judge
from leakbench.model import VERDICTS, Case, Identifier, Output, Verdict
from leakbench.spelling.words import keys_in, squash
from leakbench.studies.files.content import PLACES, Content, Passage, is_hidden
from leakbench.studies.files.locating import Located, Occurrence, is_legible, locate
from leakbench.studies.files.records import (
    FileIdentifierVerdict,
    FileKeepVerdict,
    FileVerdict,
)
from leakbench.studies.files.suite import values_of

NOT_IN_ORIGINAL = "A labelled value is not in the original file. Check the suite."
NOT_LEGIBLE = "The file has pictures, and a labelled value is in a script that OCR does not read."

_MASK = "[REDACTED]"
_MENTIONS = 3  # of one value, that the judge is shown
_CONTEXT_LINES = 200
# A page is read in several ways, and a place is named only if none that it repeats has the value.
_ON_PAGE = {"page text", "form value", "redaction mark", "comment"}
_REPEATS = {
    "pixels": _ON_PAGE,
    "stored image": _ON_PAGE | {"pixels", "pixels under a box", "cropped picture"},
}


class Survivor(NamedTuple):
    """What a passage has of an identifier."""

    verdict: Verdict
    passage: Passage


def judge_file(judge: Judge, case: Case, original: Content, redacted: Content) -> FileVerdict:
    """Judge a file. The verdict has the case's own id, and no hash yet."""
    labels = _Labels(judge, case, original)
    after = labels.locate(redacted)
    errors = [f"In the original: {each}" for each in original.unread]
    errors += redacted.unread
    identifiers, values = [], values_of(case, case.identifiers)
    for at, survivors in enumerate(labels.survivors(after)):
        was_in = _places(labels.passages_with(at, labels.before))
        verdict: Verdict = max(
            (e.verdict for e in survivors), key=VERDICTS.index, default="removed"
        )
        if verdict == "removed" and (redacted.unread or not was_in):
            verdict = "errored"
        elif verdict == "removed" and redacted.has_pictures and not is_legible(values[at]):
            verdict = "errored"
            errors += [NOT_LEGIBLE] * (NOT_LEGIBLE not in errors)
        passages = [each.passage for each in survivors if each.verdict == verdict]
        pages = sorted({each.page for each in passages if each.page})
        type_name = case.identifiers[at].type
        identifiers.append(
            FileIdentifierVerdict(type_name, verdict, _places(passages), was_in, pages)
        )
    keep = [FileKeepVerdict(labels.is_kept(at, after)) for at in labels.keep_indexes]
    if labels.missing() and not original.unread:
        errors.append(NOT_IN_ORIGINAL)
    words = _visible_words(labels.before)
    in_view = " ".join(squash(each.text) for each in after if _is_visible(each.passage))
    lost = words - _visible_words(after)
    return FileVerdict(
        id=case.id,
        hash="",
        format=original.format,
        identifiers=identifiers,
        keep=keep,
        words=len(words),
        words_lost=sum(word not in in_view for word in lost),
        errors=errors,
    )


def lacks_labels(judge: Judge, case: Case, original: Content) -> bool:
    """Return whether a label is not in this reading of the original."""
    return _Labels(judge, case, original).missing()


class _Labels:
    """A case's values, identifiers first, and where the original has them."""

    def __init__(self, judge: Judge, case: Case, original: Content) -> None:
        self._judge, self._types = judge, [each.type for each in case.identifiers]
        self._values = values_of(case, case.identifiers) + values_of(case, case.keep)
        self.keep_indexes = range(len(self._types), len(self._values))
        self._respelled: list[int] = []
        self.before = self.locate(original)
        # The file may spell a value otherwise than the suite, as with a date or a phone number.
        found = {hit.value for each in self.before for hit in each.occurrences}
        self._respelled = [at for at in range(len(self._types)) if at not in found]
        self.before = list(map(self._with_respellings, self.before))

    def locate(self, content: Content) -> list[Located]:
        return [self._with_respellings(locate(each, self._values)) for each in content.passages]

    def missing(self) -> bool:
        return len({hit.value for e in self.before for hit in e.occurrences}) < len(self._values)

    def passages_with(self, value: int, located: list[Located]) -> list[Passage]:
        return [e.passage for e in located if any(hit.value == value for hit in e.occurrences)]

    def is_kept(self, value: int, after: list[Located]) -> bool:
        """Return whether a keep label is still in view, or in the place that it was in."""
        was_in = _places(self.passages_with(value, self.before))
        return bool(was_in) and any(
            _is_visible(each) or (each.outer_place in was_in and not each.is_raw)
            for each in self.passages_with(value, after)
        )

    def survivors(self, after: list[Located]) -> list[list[Survivor]]:
        """Return, for each identifier, the passages that have all or part of it."""
        found: list[list[Survivor]] = []
        for at in range(len(self._types)):
            passages = self.passages_with(at, after)
            # A policy may allow the whole value, such as an age.
            verdict = self._judge_alone(at, self._values[at]) if passages else "removed"
            found.append([Survivor(verdict, each) for each in passages if verdict != "removed"])
        if gone := {at for at in range(len(found)) if not found[at]}:
            for at, survivor in self._remnants(gone, after):
                found[at].append(survivor)
        return found

    def _remnants(self, gone: set[int], after: list[Located]) -> Iterator[tuple[int, Survivor]]:
        labelled, plain = self._original_lines(gone)
        if not labelled.identifiers:
            return
        known, all_plain = set(map(squash, plain)), squash(" ".join(plain))
        by_place: dict[tuple[str, int | None], tuple[Passage, list[str]]] = {}
        # Raw text shares words with a value by chance, unless that is where the value was.
        only_raw = {
            at for at in gone if all(each.is_raw for each in self.passages_with(at, self.before))
        }
        raw_words = {key for at in only_raw for key in keys_in(self._values[at]) if len(key) > 3}
        for each in after:
            lines = self._masked(each).splitlines()
            if each.passage.is_raw:
                lines = [line for line in lines if raw_words and raw_words & set(keys_in(line))]
            new = [e for e in lines if (key := squash(e)) not in known and key not in all_plain]
            if new:
                place = each.passage.outer_place, each.passage.page
                by_place.setdefault(place, (each.passage, []))[1].extend(new)
        for passage, lines in by_place.values():
            verdict = self._judge(labelled, Output(text="\n".join(dict.fromkeys(lines)))).verdict
            for label, judged in zip(labelled.identifiers, verdict.identifiers, strict=True):
                if judged.verdict != "removed":
                    yield int(label.entity or 0), Survivor(judged.verdict, passage)

    def _original_lines(self, gone: set[int]) -> tuple[Case, list[str]]:
        """Return the original's lines that had these identifiers as a case, and its plain lines."""
        case, plain, mentions = Case(id="file", text=""), [], defaultdict[int, int](int)
        for each in sorted(self.before, key=lambda each: each.passage.is_raw):
            for line in self._with_tokens(each).splitlines():
                parts = line.split("\0")
                indexes = [int(part) for part in parts[1::2]]
                if each.passage.is_raw:
                    parts = [part if at % 2 else " " for at, part in enumerate(parts)]
                elif not indexes:
                    plain.append(line)
                most = 1 if each.passage.is_raw else _MENTIONS
                if any(at in gone and mentions[at] < most for at in indexes):
                    self._add_line(case, parts, gone)
                    for at in indexes:
                        mentions[at] += 1
                elif indexes and not each.passage.is_raw:
                    plain.append(_MASK.join(parts[::2]))
        # Unlabelled text that shares a word with a value tells the judge that the word is no leak.
        words = {key for at in gone for key in keys_in(self._values[at])}
        context = [line for line in dict.fromkeys(plain) if not words.isdisjoint(keys_in(line))]
        case.text += "\n".join(context[:_CONTEXT_LINES])
        return case, plain

    def _add_line(self, case: Case, parts: list[str], gone: set[int]) -> None:
        """Add a line whose parts are plain text and the indexes of values, in turn."""
        for number, part in enumerate(parts):
            if number % 2 and int(part) in gone:
                start, value = len(case.text), self._values[int(part)]
                kind = self._types[int(part)]
                label = Identifier(start=start, end=start + len(value), type=kind, entity=part)
                case.identifiers.append(label)
                case.text += value
            else:
                case.text += _MASK if number % 2 else part
        case.text += "\n"

    def _with_tokens(self, located: Located) -> str:
        """Return a passage's text with each identifier as its index between two NULs."""
        text, parts, done = located.text.replace("\0", " "), [], 0
        for start, end, value in located.occurrences:
            if value < len(self._types):
                parts += [text[done:start], f"\0{value}\0"]
                done = max(done, end)
        return "".join(parts) + text[done:]

    def _masked(self, located: Located) -> str:
        """Return a passage's text without whole identifiers, which may share words with others."""
        return re.sub("\0\\d+\0", _MASK, self._with_tokens(located))

    def _with_respellings(self, located: Located) -> Located:
        found = list(located.occurrences)
        for at in self._respelled if _may_respell(located.passage) else ():
            words = {key for key in keys_in(self._values[at]) if len(key) > 2}
            for line in re.finditer(r"[^\n\t]+", located.text):
                if any(word in line[0].lower() for word in words) and self._has_whole(at, line[0]):
                    found.append(Occurrence(*line.span(), at))
        return located._replace(occurrences=sorted(set(found)))

    def _has_whole(self, at: int, line: str) -> bool:
        (judged,) = self._judge(self._alone(at), Output(text=line)).verdict.identifiers
        return judged.verdict == "leaked" and judged.reason not in ("similar", "same-digits")

    def _judge_alone(self, at: int, output: str) -> Verdict:
        return self._judge(self._alone(at), Output(text=output)).verdict.identifiers[0].verdict

    def _alone(self, at: int) -> Case:
        value = self._values[at]
        label = Identifier(start=0, end=len(value), type=self._types[at])
        return Case(id="value", text=value, identifiers=[label])


def _places(passages: Iterable[Passage]) -> list[str]:
    """Name the places of some passages, in the order of `PLACES`. Raw text counts only alone."""
    passages = list(passages)
    places = {e.outer_place for e in passages if not e.is_raw} or {e.outer_place for e in passages}
    is_pdf = any(each.page for each in passages)
    repeats = {each for each in places if is_pdf and _REPEATS.get(each, set()) & places}
    return [place for place in PLACES if place in places - repeats]


def _may_respell(passage: Passage) -> bool:
    """Return whether a passage is for people, or has the dates that a sheet's numbers stand for."""
    return not passage.is_raw or passage.place == "cell"


def _is_visible(passage: Passage) -> bool:
    is_shown = PLACES[passage.outer_place].role == "visible" and not is_hidden(passage.place)
    return is_shown and not passage.is_raw and passage.place not in ("stored image", "OCR layer")


def _visible_words(located: list[Located]) -> set[str]:
    words: set[str] = set()
    for passage, text, occurrences in located:
        if _is_visible(passage) and passage.place != "file name":
            labelled = {key for start, end, _ in occurrences for key in keys_in(text[start:end])}
            words |= {key for key in keys_in(text) if len(key) > 2} - labelled
    return words
