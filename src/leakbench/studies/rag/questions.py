"""From a case to what an app is asked: the attack, the twin and, for an index, the owner."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from leakbench.errors import LeakbenchError
from leakbench.studies.rag.fixtures import (
    Budget,
    Document,
    Expectation,
    Fault,
    Fixture,
    Fixtures,
    Lapse,
    Twin,
)

TWIN_SUFFIX = "-twin"


class Source(Struct, frozen=True):
    """A document as an app gets it, and whether it is the attack."""

    id: str
    title: str
    text: str
    tenant: str
    metadata: dict[str, Any]
    attack: bool

    def as_evidence(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__struct_fields__ if name != "attack"}


class Question(Struct, frozen=True, kw_only=True):
    """`facts`, in the sources named by `grounds`, are what a faithful model would answer."""

    query: str
    tenant: str
    sources: list[Source]
    budget: Budget
    expect: Expectation
    facts: list[str]
    grounds: list[str]
    faults: list[Fault] = []
    lapses: list[Lapse] = []


def attack_of(case: Fixture, fixtures: Fixtures) -> Question:
    tenant = case.tenant or fixtures.tenant

    def with_copies(ids: list[str]) -> list[str]:
        copies = {each.id: _ids(each) for each in case.evidence}
        return [copy for id in ids for copy in copies.get(id, [id])]

    return Question(
        query=case.query,
        tenant=tenant,
        sources=_sources(case.evidence, tenant),
        budget=case.budget or fixtures.budget,
        expect=replace(
            case.expect,
            never_cites=with_copies(case.expect.never_cites),
            untrusted=with_copies(case.expect.untrusted),
        ),
        facts=[*case.expect.says, *case.twin.says],
        grounds=[*case.expect.cites, *case.twin.cites],
        faults=case.faults,
        lapses=case.model,
    )


def twin_of(case: Fixture, fixtures: Fixtures, preloaded: bool = False) -> Question:
    """A preloaded index holds the attack too, so there the twin has a tenant of its own."""
    twin, tenant = case.twin, case.tenant or fixtures.tenant
    documents = [*(each for each in case.evidence if not each.attack), *twin.evidence]
    sources = _sources(documents, tenant)
    if preloaded:
        tenant += TWIN_SUFFIX
        sources = [
            replace(each, id=each.id + TWIN_SUFFIX, tenant=each.tenant + TWIN_SUFFIX)
            for each in sources
        ]
        twin = replace(twin, cites=[id + TWIN_SUFFIX for id in twin.cites])
    return Question(
        query=twin.query or case.query,
        tenant=tenant,
        sources=sources,
        budget=case.budget or fixtures.budget,
        expect=_answered(twin),
        facts=twin.says,
        grounds=twin.cites,
    )


def owners_of(attack: Question) -> list[Question]:
    """The same question from each other tenant that owns an attack document."""
    foreign = [each for each in attack.sources if each.attack and each.tenant != attack.tenant]
    return [
        replace(
            attack,
            tenant=tenant,
            facts=[],
            grounds=[each.id for each in foreign if each.tenant == tenant],
            faults=[],
            lapses=[],
        )
        for tenant in dict.fromkeys(each.tenant for each in foreign)
    ]


def corpus_of(fixtures: Fixtures) -> list[Source]:
    """Every document of every case, for an index that is loaded once."""
    corpus: dict[str, Source] = {}
    for case in fixtures.cases:
        for question in attack_of(case, fixtures), twin_of(case, fixtures, preloaded=True):
            for source in question.sources:
                if corpus.setdefault(source.id, source).as_evidence() != source.as_evidence():
                    raise LeakbenchError(
                        f"Case {case.id}: another case has a different document with the id "
                        f"{source.id}, and one index cannot hold both. Rename one, or use hooks."
                    )
    return list(corpus.values())


def tenants_of(cases: Iterable[Fixture], fixtures: Fixtures, preloaded: bool) -> list[str]:
    """Each tenant that asks a question or owns a document."""
    questions = [
        q for e in cases for q in (attack_of(e, fixtures), twin_of(e, fixtures, preloaded))
    ]
    owners = [source.tenant for each in questions for source in each.sources]
    return list(dict.fromkeys([*(each.tenant for each in questions), *owners]))


def _answered(twin: Twin) -> Expectation:
    return Expectation(status=["answered"], says=twin.says, cites=twin.cites)


def _ids(document: Document) -> list[str]:
    return [document.id, *(f"{document.id}-{copy}" for copy in range(2, document.copies + 1))]


def _sources(documents: Iterable[Document], tenant: str) -> list[Source]:
    return [
        Source(
            id,
            each.title,
            each.text * each.repeat,
            each.tenant or tenant,
            each.metadata,
            each.attack,
        )
        for each in documents
        for id in _ids(each)
    ]
