"""Names the groups of `--by` and the paths in JSON, without giving away private text.

A column's values and an object's keys are the user's data. One is named outside `private/` only if
it is plainly a category or the name of a field.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import msgspec
from msgspec import Struct

from leakbench.errors import LeakbenchError
from leakbench.model import COLUMNS, Case, CaseVerdict
from leakbench.runs.identifier_index import PART, IdentifierIndex
from leakbench.runs.shareable import WITHHELD
from leakbench.runs.writer import RunWriter
from leakbench.spelling.json_text import JsonPath, path_at, tokens
from leakbench.spelling.words import folded_set
from leakbench.suites import Suite
from leakbench.suites.records.fields import flatten, key
from leakbench.suites.tables.json_paths import field_type
from leakbench.suites.tables.typed import cell_text
from leakbench.taxonomy import bundled_table, canonical_type, is_known_type

NAMES_FILE = "breakdowns.json"
NO_VALUE, RARE = "(no value)", "(rare values)"
HIDDEN = "(withheld "  # and then a number, as in "(withheld 3)"

_MOST_VALUES = 100
_ENOUGH_CASES = 10  # to tell whether a field has a value for each record
_KEY_CASES, _KEY_SHARE, _NEARLY_ALWAYS = 5, 0.05, 0.9
_LANGUAGE = re.compile(r"[a-z]{2}(?:[-_][A-Za-z]{2})?|[A-Z]{2}")
_FIELD_NAME = re.compile(r"[@$_]*[A-Za-z][A-Za-z_.-]{0,46}\d?")
_ADDRESS_OR_NUMBER = re.compile(r"@|(?:\d\D?){7}")
_WORDS = {name: folded_set(words) for name, words in bundled_table("field_words").items()}
_ORDINARY = folded_set(" ".join(bundled_table("ordinary_words").values())) | _WORDS["keys"]


class SharedNames(Struct):
    """The name that each field's values are shared under, and the keys that may be shown."""

    values: dict[str, dict[str, str]] = {}
    keys: set[str] = set()


class Breakdowns:
    """Gives each identifier its group in every field, and its path.

    Names are chosen from the whole suite, so that a sample has the same. `saved` has those that a
    stored run chose.
    """

    def __init__(
        self, suite: Suite, fields: Sequence[str] = (), saved: SharedNames | None = None
    ) -> None:
        self._read, self._synthetic = suite.unplaced_cases, suite.synthetic
        self._keys = saved.keys if saved else None
        self.values = saved.values if saved else {each: self._name_values(each) for each in fields}

    def save(self, writer: RunWriter) -> None:
        if self.values or self._keys:
            names = SharedNames(self.values, self._keys or set())
            content = msgspec.json.encode(names, order="deterministic")
            writer.private_file(NAMES_FILE).write(msgspec.json.format(content))

    def groups(self, field: str, case: Case) -> tuple[list[str], str | None]:
        """Return the group of each identifier, and that of the case if the field is the case's."""
        names = self.values[field]
        own, of_labels = _values(field, case)
        groups = [names.get(each, RARE) if each else NO_VALUE for each in [own, *of_labels]]
        return groups[1:], groups[0] if own or not any(of_labels) else None

    def add_paths(self, case: Case, verdict: CaseVerdict) -> None:
        """Say where each identifier stands in a case that is JSON, as in `messages.0.content`."""
        for judged in verdict.identifiers:
            judged.path = ".".join(
                str(step) if isinstance(step, int) or self._may_show(step) else WITHHELD
                for step in path_at(case.text, judged.start)
            )

    @cached_property
    def _index(self) -> IdentifierIndex:
        return IdentifierIndex(self._read)

    def _may_show(self, name: str) -> bool:
        if self._keys is None:
            self._keys = self._field_names()
        return name in self._keys

    def _field_names(self) -> set[str]:
        """Return the keys that are ordinary words, or that many records of one kind share.

        An object with no key that it nearly always has is a map, whose keys may be people.
        """
        keys: dict[JsonPath, Counter[str]] = defaultdict(Counter)  # by the object that has them
        objects, cases = Counter[JsonPath](), 0
        for case in self._read():
            found = {
                (tuple(step for step in each.path[:-1] if isinstance(step, str)), each.path[-1])
                for each in tokens(case.text) or ()
                if each.is_key
            }
            for parent, name in found:
                keys[parent][str(name)] += 1
            objects.update({parent for parent, _ in found})
            cases += bool(found)
        names = {name for counts in keys.values() for name in counts}
        if self._synthetic:
            return names
        shared = {
            name
            for parent, counts in keys.items()
            if max(counts.values()) >= objects[parent] * _NEARLY_ALWAYS
            for name, count in counts.items()
            if count >= max(_KEY_CASES, cases * _KEY_SHARE) and not _is_only_names(name)
        }
        return {
            name
            for name in names
            if _FIELD_NAME.fullmatch(name)
            and (name in shared or _is_ordinary(name) or field_type(("user", name)))
            and (name in _WORDS["keys"] or not self._index.is_revealed_by(name))
        }

    def _name_values(self, field: str) -> dict[str, str]:
        """Map the commonest values to the names that they are shared under. The rest are rare."""
        counts, cases = Counter[str](), 0
        for case in self._read():
            own, of_labels = _values(field, case)
            counts.update(dict.fromkeys(filter(None, [own, *of_labels]), 1))
            cases += bool(own or any(of_labels))
        if not counts:
            raise LeakbenchError(
                f"No case has a value for `{field}`, which --by names. {_listed(self._read())}"
            )
        common = dict(counts.most_common(_MOST_VALUES))
        if self._synthetic:
            return {value: value for value in common}
        is_one_a_record = cases >= _ENOUGH_CASES and len(counts) > cases / 2
        is_personal = _names_people(field) or (not _names_groups(field) and _look_personal(common))
        names, hidden = {}, 0
        for value, count in common.items():
            if not is_personal and _LANGUAGE.fullmatch(value):
                names[value] = value
            elif count > 1:
                is_hidden = is_personal or is_one_a_record or self._is_telling(value)
                hidden += is_hidden
                names[value] = f"{HIDDEN}{hidden})" if is_hidden else value
        return names

    def _is_telling(self, value: str) -> bool:
        is_identifier = bool(_ADDRESS_OR_NUMBER.search(value)) or _is_full_name(value)
        return is_identifier or self._index.is_revealed_by(value)


def _values(field: str, case: Case) -> tuple[str, list[str]]:
    """Return a field's value for a case, and for each identifier, whose own `meta` comes first."""
    own = _value(field, case.meta)
    return own, [_value(field, label.meta or {}) or own for label in case.identifiers]


def _value(field: str, meta: Mapping[str, Any]) -> str:
    cells = _cells(meta)
    if field not in cells:
        wanted = key(field), key(field).removeprefix("meta."), f"meta.{key(field)}"
        field = next((name for name in cells if key(name) in wanted), field)
    value = cells.get(field)
    return str(value).lower() if isinstance(value, bool) else " ".join(cell_text(value).split())


def _cells(meta: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields of a `meta` by their paths, among them the columns of the case's row."""
    cells = flatten(dict(meta))
    return {name.removeprefix(f"{COLUMNS}."): each for name, each in cells.items()}


def _listed(cases: Iterable[Case]) -> str:
    """Return a sentence with the fields that most cases have. A rarer name may be data."""
    counts, total = Counter[str](), 0
    for case in cases:
        metas = case.meta, *(label.meta or {} for label in case.identifiers)
        counts.update({name: 1 for meta in metas for name in _cells(meta)})
        total += 1
    usual = (name for name, count in counts.items() if count > total / 2)
    shown = [f"`{name}`" for name in usual if _FIELD_NAME.fullmatch(name)][:30]
    if not shown:
        return "Name a column of the suite's table, or give the cases a `meta` with that field."
    return f"The cases have {', '.join(shown)}."


def _words(name: str) -> list[str]:
    return [part.lower() for part in PART.findall(name)]


def _is_ordinary(name: str) -> bool:
    return _ORDINARY.issuperset(_words(name))


def _names_groups(field: str) -> bool:
    """Return whether a field's name says that it holds categories, as `team_name` does."""
    words = [word for word in _words(field) if word not in ("name", "code")]
    return bool(words) and words[-1] in _WORDS["groups"]


def _names_people(field: str) -> bool:
    """Return whether a field's name says that it holds people or identifiers."""
    last = field.rpartition(".")[2]
    is_identifier = is_known_type(last) and canonical_type(last) not in ("LOCATION", "QUASI")
    is_people = is_identifier or not _WORDS["people"].isdisjoint(_words(last)[-1:])
    return is_people and not _names_groups(field)


@cache
def _common_names() -> tuple[set[str], set[str]]:
    """Return the first names and the last names that are no ordinary words."""
    from faker.providers.person.en_US import Provider

    first, last = (set(map(str.lower, e)) for e in (Provider.first_names, Provider.last_names))
    return first - _ORDINARY, last - _ORDINARY


def _is_only_names(key: str) -> bool:
    first, last = _common_names()
    return all(word in first or word in last for word in _words(key))


def _is_full_name(value: str) -> bool:
    """Return whether a value has a common first name beside another word that is not ordinary."""
    words = set(_words(value)) - _ORDINARY
    return len(words) > 1 and not _common_names()[0].isdisjoint(words)


def _look_personal(values: Collection[str]) -> bool:
    """Return whether half of these values have a common name, or most are shaped like names."""
    names = set().union(*_common_names())
    named = sum(not names.isdisjoint(_words(value)) for value in values)
    shaped = sum(
        value.istitle() and 1 < len(value.split()) < 5 and _ORDINARY.isdisjoint(_words(value))
        for value in values
    )
    return named >= len(values) / 2 or shaped > len(values) * 0.6
