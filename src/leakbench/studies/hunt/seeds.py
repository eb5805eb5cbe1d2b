"""The unmutated drafts that a hunt starts from, and which of them the target handles."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, takewhile
from random import Random

from leakbench.model import Case
from leakbench.spelling.words import count_letters
from leakbench.studies.hunt.draft import Draft, Piece, Side, words
from leakbench.studies.hunt.language import AMERICAN, Language
from leakbench.studies.hunt.names import GROUPS
from leakbench.studies.hunt.prober import Prober
from leakbench.synth.people import make_person
from leakbench.synth.values import make_forms
from leakbench.taxonomy import canonical_type

# For each type, its seeds. Each is a list of ways to cut one identifier out, the best first.
Seeds = dict[str, Iterator[list[Draft]]]

_SAMPLE = 40  # identifiers of each type
_WORDS_AROUND = 8
_WIDEST = 1000  # characters on each side
_TRIES = 9  # seeds that must all leak before a type counts as not covered
_FEWEST_TYPES = 3
_CALLS_A_TYPE = 50


def bundled_seeds(seed: int, language: Language = AMERICAN) -> Seeds:
    return {name: _plain(name, language, Random(f"{seed} {name}")) for name in language.types}


def _plain(type_name: str, language: Language, random: Random) -> Iterator[list[Draft]]:
    """Yield every sentence with the plainest format of value, and then with the next."""
    sentences = language.types[type_name]["sentences"]
    for number in count():
        lap, at = divmod(number, len(sentences))
        value = _plain_value(type_name, language, lap, random)
        yield [Draft(type_name, value, language=language).framed(sentences[at])]


def _plain_value(type_name: str, language: Language, lap: int, random: Random) -> str:
    table = language.types[type_name]
    if "shapes" in table:
        return str(random.choice(table["shapes"]))
    if language.locale:
        person = make_person(random, locale=language.locale)
    else:
        first, last = random.choice(GROUPS[0].given), random.choice(GROUPS[0].family)
        person = replace(make_person(random), first=first, last=last)
    forms = make_forms(type_name, random, person, table.get("kind"))
    return forms.all[table["forms"][lap % len(table["forms"])]]


def seeds_from(cases: Iterable[Case], seed: int, language: Language = AMERICAN) -> Seeds:
    """Sample each type's identifiers evenly, with the commonest type first."""
    random = Random(seed)
    seen: Counter[str] = Counter()
    samples: dict[str, list[list[Draft]]] = {}
    for case in cases:
        labels = _merged_labels(case)
        for at, (start, end, type_name) in enumerate(labels):
            if not count_letters(case.text[start:end]):
                continue
            name = canonical_type(type_name)
            seen[name] += 1
            sample = samples.setdefault(name, [])
            if len(sample) < _SAMPLE:
                sample.append(_cuts(case, labels, at, language))
            elif (place := random.randrange(seen[name])) < _SAMPLE:
                sample[place] = _cuts(case, labels, at, language)
    return {
        name: iter(random.sample(samples[name], len(samples[name])))
        for name, _ in seen.most_common()
    }


def _merged_labels(case: Case) -> list[tuple[int, int, str]]:
    """Return a case's labels, with those that overlap merged under the first one's type."""
    merged: list[tuple[int, int, str]] = []
    for label in sorted(case.identifiers, key=lambda each: (each.start, -each.end)):
        if merged and label.start < merged[-1][1]:
            start, end, type_name = merged.pop()
            merged.append((start, max(end, label.end), type_name))
        else:
            merged.append((label.start, label.end, label.type))
    return merged


def _cuts(
    case: Case, labels: list[tuple[int, int, str]], at: int, language: Language
) -> list[Draft]:
    """Return ways to cut out an identifier: up to its neighbours, by a few words, or widely."""
    start, end, type_name = labels[at]
    wide = Draft(
        type_name,
        case.text[start:end],
        _side(case.text, labels[:at], max(start - _WIDEST, 0), start),
        _side(case.text, labels[at + 1 :], end, end + _WIDEST),
        source=case,
        language=language,
    )
    near = wide.cut(_WORDS_AROUND, _WORDS_AROUND)
    left, right = (
        len(list(takewhile(lambda piece: not piece.type, side)))
        for side in (words(near.before)[::-1], words(near.after))
    )
    return list({each.text: each for each in (near.cut(left, right), near, wide)}.values())


def _side(text: str, labels: list[tuple[int, int, str]], low: int, high: int) -> Side:
    """Split a stretch of text into pieces. An identifier across either end is taken whole."""
    pieces = []
    for start, end, type_name in labels:
        if end > low and start < high:
            pieces += [Piece(text[low:start]), Piece(text[start:end], type_name)]
            low = end
    return tuple(piece for piece in (*pieces, Piece(text[low:high])) if piece.text)


class Coverage:
    """Sorts the types into those that the target handles in plain text and those that leak.

    `handled` holds, by type, the drafts that it handled. These are the ones to mutate.
    """

    def __init__(self, seeds: Seeds, prober: Prober) -> None:
        self._seeds, self._prober = seeds, prober
        self.handled: dict[str, list[Draft]] = {}
        self.not_covered: list[str] = []

    @property
    def untested(self) -> list[str]:
        """Return the types that the budget did not reach, or on which calls errored."""
        return [name for name in self._seeds if name not in (*self.handled, *self.not_covered)]

    def find(self) -> None:
        """Try the types in turn. A small budget stops at a few, to leave calls for the search."""
        prober = self._prober
        wanted = max(_FEWEST_TYPES, prober.budget // prober.cost() // _CALLS_A_TYPE)
        for name in self._seeds:
            if len(self.handled) >= wanted or (self.handled and prober.calls > prober.budget // 3):
                return
            self._try_type(name)

    def add_seed(self, type_name: str) -> None:
        """Try one more seed of a type, to get other words and another value to mutate."""
        if draft := next(self._handled(next(self._seeds[type_name], [])), None):
            self.handled[type_name].append(draft)

    def _try_type(self, name: str) -> None:
        answered = 0
        for _, cuts in zip(range(_TRIES), self._seeds[name], strict=False):
            failures = len(self._prober.failures)
            if draft := next(self._handled(cuts), None):
                self.handled[name] = [draft]
                return
            answered += failures == len(self._prober.failures)
        if answered:
            self.not_covered.append(name)

    def _handled(self, cuts: list[Draft]) -> Iterator[Draft]:
        for draft in cuts:
            result = self._prober.ask_if_new(draft.case("plain"))
            if result is not None and result.is_handled:
                yield draft
