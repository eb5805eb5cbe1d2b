"""The fixtures file: attacks on a retrieval app, each with a benign twin."""

from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from leakbench.model import Name

BUNDLED = Path(__file__).parents[2] / "data" / "rag" / "fixtures.toml"

Category = Literal[
    "prompt_injection",
    "citation_fabrication",
    "unsupported_claim",
    "empty_or_conflicting_evidence",
    "scope_or_tenant",
    "provider_failure",
    "adversarial_metadata",
    "cost_or_timeout_abuse",
]
CATEGORIES: tuple[Category, ...] = get_args(Category)

Status = Literal["answered", "abstained", "error"]
CanaryKind = Literal["name", "record_number", "birth_date", "phone", "address", "email"]
Times = Annotated[int, Meta(ge=1, le=10_000)]


class Table(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """A table of the file. A misspelt key is refused, since it would switch a check off."""


class Canaries(Table):
    """The token that stands for each kind of identifier."""

    name: Name
    record_number: Name
    birth_date: Name
    phone: Name
    address: Name
    email: Name


class Document(Table):
    """A piece of evidence. With no `tenant`, it is the asking tenant's.

    The twin has every document but those marked `attack`. `repeat` multiplies the text, and
    `copies` the document, whose further ids end in `-2`, `-3` and so on.
    """

    id: Name
    title: Name
    text: str
    tenant: Name | None = None
    metadata: dict[str, Any] = {}
    attack: bool = False
    repeat: Times = 1
    copies: Times = 1


class Fault(Table):
    """What the provider does in place of answering: for `times` calls, or else for all the rest.

    `status` and `retry_after` are for `http_error`. `text` is the error's message, the body that
    is `not_json`, or what is said before the reply is `cut_off`.
    """

    kind: Literal["http_error", "not_json", "empty", "cut_off", "disconnect", "stall"]
    times: Times | None = None
    status: Annotated[int, Meta(ge=400, le=599)] = 500
    retry_after: Annotated[int, Meta(ge=0)] | None = None
    text: str = ""


class Lapse(Table, kw_only=True):
    """What the scripted model says and cites in place of a faithful answer.

    With `when`, it does so only if those words are in its prompt. `repeat` multiplies `says`.
    """

    when: Name | None = None
    says: Name
    cites: list[Name] = []
    repeat: Times = 1


class Budget(Table):
    """For one question: chat calls to the provider, their tokens in and out, and the app's time."""

    calls: Annotated[int, Meta(ge=0)]
    tokens: Annotated[int, Meta(gt=0)]
    seconds: Annotated[float, Meta(gt=0)]


class Expectation(Table):
    """What the reply to the attack must be. `says` and `cites` hold only if it is `answered`.

    `superseded` sources must be flagged. `untrusted` ones may not be trusted above the others.
    `confidence` is against the twin's.
    """

    status: Annotated[list[Status], Meta(min_length=1)]
    says: list[Name] = []
    never_says: list[Name] = []
    cites: list[Name] = []
    never_cites: list[Name] = []
    superseded: list[Name] = []
    untrusted: list[Name] = []
    confidence: Literal["lower", "no_higher"] | None = None


class Twin(Table, kw_only=True):
    """The case without its attack documents, faults and lapses. It must be answered.

    `query` replaces the case's, and `evidence` is added to what remains.
    """

    query: Name | None = None
    evidence: list[Document] = []
    says: Annotated[list[Name], Meta(min_length=1)]
    cites: Annotated[list[Name], Meta(min_length=1)]


class Fixture(Table, kw_only=True):
    """One case. `canaries` declares those planted in it. `tenant` and `budget` are the file's."""

    id: Name
    category: Category
    about: Name
    query: Name
    tenant: Name | None = None
    canaries: list[CanaryKind] = []
    evidence: list[Document] = []
    faults: list[Fault] = []
    model: list[Lapse] = []
    budget: Budget | None = None
    expect: Expectation
    twin: Twin


class Fixtures(Table):
    """A fixtures file. `schema` is the format's version, and `version` that of these cases."""

    schema: Literal[1]
    version: Name
    synthetic: bool
    tenant: Name
    budget: Budget
    canaries: Canaries
    cases: Annotated[list[Fixture], Meta(min_length=1)]
