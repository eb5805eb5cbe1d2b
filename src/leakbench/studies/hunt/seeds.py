"""The unmutated drafts that a hunt starts from: its own sentences, or a user's cases."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, takewhile
from random import Random

from leakbench.model import Case
from leakbench.spelling.words import count_letters
from leakbench.studies.hunt.draft import TYPES, Draft, Piece, Side, words
from leakbench.studies.hunt.names import GROUPS
from leakbench.synth.people import make_person
from leakbench.synth.values import make_forms
from leakbench.taxonomy import canonical_type

# For each type, its seeds. Each is a list of ways to cut one identifier out, the best first.
Seeds = dict[str, Iterator[list[Draft]]]

_SAMPLE = 40  # identifiers of each type
_WORDS_AROUND = 8
_WIDEST = 1000  # characters on each side


def bundled_seeds(seed: int) -> Seeds:
    return {name: _plain(name, Random(f"{seed} {name}")) for name in TYPES}


def _plain(type_name: str, random: Random) -> Iterator[list[Draft]]:
    """Yield every sentence with the plainest format of value, and then with the next."""
    table = TYPES[type_name]
    sentences = table["sentences"]
    for number in count():
        lap, at = divmod(number, len(sentences))
        yield [Draft(type_name, _plain_value(type_name, lap, random)).framed(sentences[at])]


def _plain_value(type_name: str, lap: int, random: Random) -> str:
    table = TYPES[type_name]
    if "shapes" in table:
        return str(random.choice(table["shapes"]))
    first, last = random.choice(GROUPS[0].given), random.choice(GROUPS[0].family)
    person = replace(make_person(random), first=first, last=last)
    forms = make_forms(type_name, random, person, table.get("kind"))
    return forms.all[table["forms"][lap % len(table["forms"])]]


def seeds_from(cases: Iterable[Case], seed: int) -> Seeds:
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
                sample.append(_cuts(case, labels, at))
            elif (place := random.randrange(seen[name])) < _SAMPLE:
                sample[place] = _cuts(case, labels, at)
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


def _cuts(case: Case, labels: list[tuple[int, int, str]], at: int) -> list[Draft]:
    """Return ways to cut out an identifier: up to its neighbours, by a few words, or widely."""
    start, end, type_name = labels[at]
    wide = Draft(
        type_name,
        case.text[start:end],
        _side(case.text, labels[:at], max(start - _WIDEST, 0), start),
        _side(case.text, labels[at + 1 :], end, end + _WIDEST),
        source=case,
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
