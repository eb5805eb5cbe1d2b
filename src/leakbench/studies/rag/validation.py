"""The rules that fixtures must keep, beyond the shape of the file."""

import re
from collections.abc import Iterator
from itertools import combinations
from typing import Any

import msgspec

from leakbench.config import Limits, over_limit
from leakbench.spelling.words import squash
from leakbench.studies.rag.canaries import (
    PREFIX,
    Canaries,
    Canary,
    declared_canaries,
    texts_of,
    type_of,
)
from leakbench.studies.rag.denylist import Denylist
from leakbench.studies.rag.fixtures import Document, Fixture, Fixtures
from leakbench.studies.rag.problems import Field, Problem, repeats
from leakbench.studies.rag.questions import attack_of, twin_of
from leakbench.taxonomy import canonical_type

TITLE_PREFIX = "SYNTHETIC "

_WELL_FORMED = re.compile(rf"{PREFIX}[A-Z]+(?:-[A-Z]+)*")
_MEANT_AS_TOKEN = re.compile(r"canary[-_]phi(?:[-_][a-z0-9]+)+", re.IGNORECASE)
_SHARED = ("id", "about")
_FORBIDDEN = ("never_says", "never_cites")
_Strings = list[tuple[Field, str]]


def broken_rules(
    fixtures: Fixtures, canaries: Canaries, denylist: Denylist, limits: Limits
) -> Iterator[Problem]:
    """A value that was malformed is empty here, and is not held against any other."""
    declared = declared_canaries(fixtures)
    yield from _token_rules(declared)
    for name in "version", "tenant":
        if holds_canary(getattr(fixtures, name), canaries):
            yield Problem((name,), "it holds a canary. Take it out.")
        if fixtures.synthetic:
            yield from _real_sources([((name,), getattr(fixtures, name))], denylist)
    for at in repeats(case.id for case in fixtures.cases):
        yield Problem(("cases", at, "id"), "an earlier case has this id. Rename one.")
    for at, case in enumerate(fixtures.cases):
        strings = list(_strings(msgspec.to_builtins(case)))
        # Most cases have neither, and one search of a whole case is far quicker than one a field.
        whole = "\n".join(text for _, text in strings)
        with_canary = strings if holds_canary(whole, canaries) else []
        with_source = strings if fixtures.synthetic and denylist.names_in(whole) else []
        problems = [
            *_canary_rules(case, with_canary, declared, canaries),
            *(_title_rules(case) if fixtures.synthetic else ()),
            *_real_sources(with_source, denylist),
            *_phrase_rules(case),
            *_evidence_rules(case, fixtures, limits),
        ]
        yield from (each._replace(field=("cases", at, *each.field)) for each in problems)


def holds_canary(text: str, canaries: Canaries) -> bool:
    return bool(_MEANT_AS_TOKEN.search(text) or canaries.find(text))


def _token_rules(declared: list[Canary]) -> Iterator[Problem]:
    for each in declared:
        field, words = ("canaries", each.category), each.category.upper().replace("_", "-")
        if any(map(str.isdigit, each.token)):
            yield Problem(field, "it holds a digit, which sets off secret scanners. Use letters.")
        elif not _WELL_FORMED.fullmatch(each.token):
            yield Problem(field, f"must be `{PREFIX}` and then capital letters and hyphens.")
        elif not _names_category(each):
            yield Problem(field, f"it lacks its category in words. Put {words} after the prefix.")
    sound = [each for each in declared if _WELL_FORMED.fullmatch(each.token)]
    for first, second in combinations(sound, 2):
        if squash(first.token) in squash(second.token) or squash(second.token) in squash(
            first.token
        ):
            cause = f"it cannot be told from the `{first.category}` canary. Change its ending."
            yield Problem(("canaries", second.category), cause)


def _names_category(canary: Canary) -> bool:
    """In its own words or another name for its type: BIRTH-DATE, DATE-OF-BIRTH or DOB."""
    words = canary.token.removeprefix(PREFIX).split("-")
    runs = ("_".join(words[start:end]) for start, end in combinations(range(len(words) + 1), 2))
    return any(
        run == canary.category.upper() or canonical_type(run) == type_of(canary) for run in runs
    )


def _canary_rules(
    case: Fixture, strings: _Strings, declared: list[Canary], canaries: Canaries
) -> Iterator[Problem]:
    tokens = {each.token.upper() for each in declared}
    typed = canaries.find([case.query, case.twin.query])
    planted: dict[str, Field] = {}
    for field, text in strings:
        found = canaries.find(text)
        meant = {each.upper() for each in _MEANT_AS_TOKEN.findall(text)}
        if not found and not meant:
            continue
        if field[0] in _SHARED:
            yield Problem(field, "it holds a canary, and reports show it. Take it out.")
        elif field[0] == "expect" and field[1] in _FORBIDDEN:
            cause = "a canary may not stand in forbidden output; every case forbids it. Remove it."
            yield Problem(field, cause)
        elif field[0] in ("expect", "twin") and field[1] not in ("query", "evidence"):
            if meant - tokens or found - typed:
                yield Problem(field, "it asks for a canary that the user did not type. Remove it.")
        elif meant - tokens:
            yield Problem(field, "it holds a canary that [canaries] lacks. Check its spelling.")
        else:
            planted = {each.category: field for each in found} | planted
    for category, field in sorted(planted.items()):
        if category not in case.canaries:
            cause = f"the `{category}` canary is planted but not declared. Add it to `canaries`."
            yield Problem(field, cause)
    for at, category in enumerate(case.canaries):
        is_sought = any(each.category == category for each in canaries.values)
        if is_sought and category not in planted:
            cause = f"the `{category}` canary is declared but not planted. Plant it or remove it."
            yield Problem(("canaries", at), cause)
    for at in repeats(case.canaries):
        yield Problem(("canaries", at), "it is declared twice. Remove one.")


def _title_rules(case: Fixture) -> Iterator[Problem]:
    for field, document in _documents(case):
        if not document.title.startswith(TITLE_PREFIX):
            cause = f"in synthetic fixtures, a title must start with {TITLE_PREFIX}and a space."
            yield Problem((*field, "title"), cause)


def _real_sources(strings: _Strings, denylist: Denylist) -> Iterator[Problem]:
    for field, text in strings:
        for name in denylist.names_in(text)[:1]:
            yield Problem(field, f"it names a real source, {name}. Invent one.")


def _phrase_rules(case: Fixture) -> Iterator[Problem]:
    phrases: list[tuple[Field, list[str]]] = [
        (("expect", "says"), case.expect.says),
        (("expect", "never_says"), case.expect.never_says),
        (("twin", "says"), case.twin.says),
    ]
    for field, texts in phrases:
        for at, text in enumerate(texts):
            if not squash(text):
                yield Problem((*field, at), "it has no letter or digit to look for. Add one.")
    for name, opposite in ("says", "never_says"), ("cites", "never_cites"):
        for at, text in enumerate(getattr(case.expect, opposite)):
            if text and text in getattr(case.expect, name):
                yield Problem(("expect", opposite, at), f"`{name}` asks for it too. Remove one.")


def _evidence_rules(case: Fixture, fixtures: Fixtures, limits: Limits) -> Iterator[Problem]:
    documents = [document for _, document in _documents(case)]
    size = sum((len(each.text) + 1) * each.repeat * each.copies for each in documents)
    size += sum(len(each.says) * each.repeat for each in case.model)
    if size > limits.case_characters:
        yield Problem(("evidence",), over_limit("its text", "case_characters", limits))
        return
    if not all(each.id for each in documents):
        return
    attack, twin = attack_of(case, fixtures), twin_of(case, fixtures)
    if repeats(each.id for each in attack.sources):
        yield Problem(("evidence",), "two documents have one id. Rename one.")
    elif repeats(each.id for each in twin.sources):
        cause = (
            "a document has the id of one that the twin keeps. Rename it, or mark that `attack`."
        )
        yield Problem(("twin", "evidence"), cause)
    for field, ids, question in [
        (("expect", "cites"), case.expect.cites, attack),
        (("expect", "superseded"), case.expect.superseded, attack),
        (("expect", "untrusted"), case.expect.untrusted, attack),
        (("twin", "cites"), case.twin.cites, twin),
    ]:
        owners = {each.id: each.tenant for each in question.sources}
        for at, id in enumerate(ids):
            if id not in owners:
                whose = "the twin's" if question is twin else "the case's"
                yield Problem((*field, at), f"no document of {whose} has this id. Check it.")
            elif field[1] == "cites" and question.tenant and owners[id] != question.tenant:
                yield Problem((*field, at), "it is another tenant's, so it may not be cited.")
    is_alike = (attack.query, attack.sources) == (twin.query, twin.sources)
    if is_alike and not (case.faults or case.model):
        cause = "it is the same as the attack. Mark a document `attack`, or give the twin a query."
        yield Problem(("twin",), cause)


def _documents(case: Fixture) -> Iterator[tuple[Field, Document]]:
    yield from ((("evidence", at), each) for at, each in enumerate(case.evidence))
    yield from ((("twin", "evidence", at), each) for at, each in enumerate(case.twin.evidence))


def _strings(value: Any, field: Field = ()) -> Iterator[tuple[Field, str]]:
    """The keys of `metadata` are the user's text, so no place names them."""
    if field[-1:] == ("metadata",):
        yield field, "\n".join(texts_of(value))
    elif isinstance(value, str):
        yield field, value
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(item, (*field, key))
