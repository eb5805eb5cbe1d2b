"""The records. Offsets count Unicode code points, and ends are exclusive."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

Offset = Annotated[int, Meta(ge=0)]
Name = Annotated[str, Meta(min_length=1)]
Range = tuple[int, int]
Scope = Literal["deterministic", "reasoning", "quasi"]
Verdict = Literal["removed", "partial", "leaked", "errored"]
Reason = Literal[
    "plain-hash",
    "copy",
    "respelled",
    "same-digits",
    "similar",
    "repeated-line",
    "generic-words",
    "policy",
]
Allowance = Literal["year", "age", "state", "zip3", "card-last-four", "other-date", "plain-hash"]
PseudonymRate = Literal["consistency", "distinctness", "intervals_kept"]
PseudonymOutcome = Literal["kept", "unknown", "broken"]  # best first

VERDICTS: tuple[Verdict, ...] = ("removed", "partial", "leaked", "errored")  # best first
SOURCE_ID = "source_id"  # in a case's `meta`: the id that its row had in the user's own table
COLUMNS = "columns"  # in a case's `meta`: other cells of its row
ANY_TYPE = "ANY"
UNPLACED = -1  # the offsets of a label that is given by value, until it is found in the text


class Record(Struct, omit_defaults=True):
    """A record that is written without the fields that hold their defaults."""


class Identifier(Record, kw_only=True, forbid_unknown_fields=True, gc=False):
    """Text that must go. Give `start` and `end`, or a `value` to label each of its occurrences."""

    start: Offset = UNPLACED
    end: Offset = UNPLACED
    type: Name
    value: str | None = None
    scope: Scope = "deterministic"
    entity: str | None = None
    expected_miss: bool = False
    meta: dict[str, Any] | None = None


class Keep(Record, kw_only=True, forbid_unknown_fields=True, gc=False):
    """Text that must stay. Give `start` and `end`, or a `value`."""

    start: Offset = UNPLACED
    end: Offset = UNPLACED
    value: str | None = None
    meta: dict[str, Any] | None = None


class Case(Record, kw_only=True, forbid_unknown_fields=True):
    """One labelled document: a line of a suite."""

    schema: Literal[1] = 1
    id: Name
    text: str
    identifiers: list[Identifier] = []
    keep: list[Keep] = []
    surface: str | None = None
    synthetic: bool = False
    known: dict[str, str] = {}
    twin: str | None = None
    partly_labelled: bool = False
    meta: dict[str, Any] = {}


class Span(Record, gc=False):
    """A range of the input that a target would mask."""

    start: Offset
    end: Offset
    type: str = ""
    score: float | None = None


class Found(Record, gc=False):
    """A value that a target says it removed. Verdicts never rest on it."""

    value: str
    type: str = ""


class Output(Record, kw_only=True):
    """What a target returned for a case: `text`, `spans` or both, or else an `error`."""

    id: str = ""
    text: str | None = None
    spans: list[Span] | None = None
    error: str | None = None
    found: list[Found] | None = None
    usage: dict[str, Any] | None = None


class IdentifierVerdict(Record, gc=False):
    """The verdict on one identifier.

    `remains` holds the ranges that a partial leak left, and `runs` counts verdicts over repeats.
    Where repeats differ in what they left, `remains_by_repeat` has the ranges of each partial leak.
    `reason` explains a verdict that is not plain to see. `path` is its place in a JSON case.
    """

    start: int
    end: int
    type: str
    verdict: Verdict
    remains: list[Range] | None = None
    expected_miss: bool = False
    runs: dict[str, int] | None = None
    remains_by_repeat: list[list[Range]] | None = None
    reason: Reason | None = None
    path: str | None = None


class KeepVerdict(Record, gc=False):
    """Whether a keep label was kept. `runs` counts `kept` and `damaged` over repeats."""

    start: int
    end: int
    kept: bool
    runs: dict[str, int] | None = None


class StructureCheck(Record, gc=False):
    """Whether an output still parses, with the keys of its case. `runs` counts over repeats."""

    kept: bool
    runs: dict[str, int] | None = None


class PseudonymCheck(Record, gc=False):
    """One value's consistency, one entity's distinctness, or the interval between two dates.

    `start` and `end` give the first mention of the value or entity, or the second of the dates.
    Unless it was `kept`, `mentions` has those that show why. `runs` counts outcomes over repeats.
    """

    rate: PseudonymRate
    start: int
    end: int
    outcome: PseudonymOutcome
    mentions: list[Range] | None = None
    runs: dict[str, int] | None = None


class CaseVerdict(Record):
    """A line of `verdicts.jsonl`. It holds no document text.

    `lost` holds the ranges taken outside identifiers, and `lost_again` those of them that more than
    one repeat took. `hash` covers the case's text and labels. For a stack, `layers` holds the
    verdicts after each layer but the last. Only a case that is JSON has a `structure`.
    """

    id: str
    identifiers: list[IdentifierVerdict]
    keep: list[KeepVerdict]
    lost: list[Range]
    lost_again: list[Range] | None = None
    errored: bool = False
    partly_labelled: bool = False
    hash: str = ""
    layers: list["CaseVerdict"] = []
    pseudonyms: list[PseudonymCheck] | None = None
    structure: StructureCheck | None = None


class Rate(Struct):
    """A share from 0 to 1 with its 95% interval. Over a zero denominator, `value` is null."""

    value: float | None
    low: float
    high: float
    numerator: int
    denominator: int


class Policy(Struct, frozen=True, forbid_unknown_fields=True):
    """The residue that counts as removed, and the types that the user means to remove."""

    name: str = "strict"
    allow: tuple[Allowance, ...] = ()
    types: tuple[str, ...] = ()


class TargetInfo(Struct):
    """What a stamp says of a target. It holds no secret and no document text."""

    name: str
    version: str | None = None
    config: dict[str, Any] = {}


class Stamp(Struct, kw_only=True):
    """What made a result. `key_id` tells apart the secrets that key ids and hashes."""

    leakbench_version: str
    leakbench_commit: str | None
    judge_version: int
    caller_commit: str | None
    caller_dirty: bool | None
    target: TargetInfo
    suite_sha256: str
    synthetic: bool
    policy: Policy
    seed: int
    rows: int | None
    repeat: int
    key_id: str | None
    time: str
    self_reported: bool = False


class Counts(Struct):
    cases: int = 0
    errored_cases: int = 0
    identifiers: int = 0
    removed: int = 0
    partial: int = 0
    leaked: int = 0
    errored: int = 0
    keep: int = 0
    keep_damaged: int = 0
    expected_misses: int = 0
    planted: int = 0
    partly_labelled_cases: int = 0
    unchanged_outputs: int = 0
    empty_outputs: int = 0
    rewritten_outputs: int = 0


class Slice(Record):
    """The results for one group of identifiers. Only a group of whole cases has keep labels."""

    identifiers: int
    removed: int
    partial: int
    leaked: int
    errored: int
    recall: Rate
    lenient_recall: Rate
    over_redaction: Rate | None = None


class Cause(Struct):
    """A group of misses that share a type and some `traits`. Its words hold no private text.

    A miss belongs to the cause of lowest `order` that fits it. `recall` is that of the identifiers
    that would fit, whatever is left of them. `type` is `ANY` if the cause spans types.
    """

    type: str
    description: str
    misses: int
    recall: Rate
    traits: list[str]
    order: int


class Usage(Record):
    """What the calls cost. `invented` counts a model's findings that were not in the text."""

    calls: int | None = None
    seconds: float | None = None
    median_seconds: float | None = None
    p95_seconds: float | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    invented: int | None = None


class Layer(Struct):
    """The results after one layer of a stack, against the original text. `usage` is its own."""

    target: str
    metrics: dict[str, Rate]
    by_scope: dict[str, Slice]
    errored_cases: int
    usage: Usage


class Scorecard(Struct, kw_only=True):
    """A run's `scorecard.json`. `bounds` names metrics that are only an upper or lower bound."""

    schema: Literal[1] = 1
    kind: str = "run"
    stamp: Stamp
    counts: Counts
    metrics: dict[str, Rate]
    bounds: dict[str, Literal["lower", "upper"]] = {}
    by_type: dict[str, Slice]
    by_scope: dict[str, Slice]
    by_surface: dict[str, Slice]
    by_category: dict[str, dict[str, Slice]] = {}
    by_field: dict[str, dict[str, Slice]] = {}
    by_path: dict[str, Slice] = {}
    causes: list[Cause] = []
    layers: list[Layer] = []
    usage: Usage = field(default_factory=Usage)
    conventions: dict[str, dict[str, Any]] = {}
    notes: list[str] = []
