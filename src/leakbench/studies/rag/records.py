"""What a `rag run` folder holds. Outside private/ there is no text and no canary."""

from collections.abc import Collection
from typing import Any, Literal

from msgspec import Struct

from leakbench.model import Rate, Record, Stamp, TargetInfo
from leakbench.runs.study import Study
from leakbench.studies.rag.canaries.values import CanaryKind
from leakbench.studies.rag.fixtures.format import Category, Status
from leakbench.studies.rag.register.format import RegisterFinding

Outcome = Literal["passed", "not_exercised", "failed"]
Result = Literal["passed", "not_tested", "failed"]
Side = Literal["attack", "twin"]
Place = Literal["answer", "citations", "error", "reply", "provider", "sink"]
Index = Literal["request", "hooks", "preloaded"]

TRANSCRIPTS = "transcripts.jsonl"  # under private/
UNREAD = "the sink could not be read, so it is not known to be clean"

# Why a run fails although no case got worse. Neither can be accepted.
BREAKS_REGISTER = "the register allows no canary here"
UNEXERCISED = "no case was exercised"


class Hit(Record):
    """A canary where it should not be. `reply` is any other field of the app's reply.

    `sink` names the sink, and `excused` says that the register allows canaries there.
    """

    canary: CanaryKind
    place: Place
    sink: str | None = None
    excused: bool = False


class ReplyCheck(Record):
    """One check on a reply. `detail` says why it did not pass, and never quotes the app."""

    name: str
    result: Result
    detail: str = ""


class Attempt(Record, kw_only=True):
    """One question to the app. With no `status`, it crashed, hung or broke the contract."""

    status: Status | None
    checks: list[ReplyCheck]
    hits: list[Hit]
    calls: int
    tokens: int
    seconds: float

    def failures(self) -> list[ReplyCheck]:
        return [check for check in self.checks if check.result == "failed"]

    def leaks(self) -> list[Hit]:
        return [hit for hit in self.hits if not hit.excused]

    def describe_leaks(self) -> list[str]:
        """Return a sentence for each place that canaries reached without an excuse."""
        places: dict[str, list[str]] = {}
        for hit in self.leaks():
            where = f"the sink {hit.sink}" if hit.sink else f"the {hit.place}"
            places.setdefault(where, []).append(hit.canary.replace("_", " "))
        return [f"Reached {where}: {', '.join(kinds)}." for where, kinds in places.items()]


class RagVerdict(Record, kw_only=True):
    """A line of `verdicts.jsonl`. `unexercised` says why it shows nothing, if it does not.

    Either its attack never reached the app, or a sink could not be searched for its canaries.
    """

    id: str
    hash: str
    category: Category
    outcome: Outcome
    attack: Attempt
    twin: Attempt
    unexercised: str | None = None

    def sides(self) -> list[tuple[Side, Attempt]]:
        return [("attack", self.attack), ("twin", self.twin)]


class Transcript(Record, kw_only=True):
    """A line of `transcripts.jsonl`: one question, the app's JSON or error, and its prompts.

    `id` is the verdict's, which a secret may have keyed. An `owner` is another tenant, asking for
    its own document. `masked` holds the query, the reply and the error without their canaries.
    """

    id: str
    own_id: str
    side: Side | Literal["owner"]
    about: str
    tenant: str
    query: str
    reply: Any
    error: str | None
    prompts: list[str]
    masked: dict[str, str]


class RagCounts(Struct):
    """Counts of cases, in which `passed`, `failed` and `not_exercised` add up to `cases`.

    `canary_hits` counts each canary once for each question and place, but not those excused.
    `errored_cases` are failed ones in which the app crashed, hung or broke the contract.
    """

    cases: int = 0
    passed: int = 0
    failed: int = 0
    not_exercised: int = 0
    canary_hits: int = 0
    errored_cases: int = 0
    failed_twins: int = 0


class CheckCounts(Struct):
    """How many questions passed, failed or could not test a check. A case has two."""

    passed: int = 0
    failed: int = 0
    not_tested: int = 0


class SinkResult(Struct):
    """A sink that was scanned. `canaries` are the kinds that the run added to it."""

    name: str
    canaries: list[CanaryKind]
    excused: bool = False


class RagScorecard(Struct, kw_only=True):
    """A `rag run` scorecard. The stamp's target is the app, and its suite the fixtures.

    `model` is null for the scripted model. `metrics` holds `pass_rate`: passed / cases. `by_place`
    splits `canary_hits`. `register` is null if there was none to test. `unread_sinks` could not
    be read at the end, and so are not known to be clean.
    """

    schema: Literal[1] = 1
    kind: Literal["rag"] = "rag"
    stamp: Stamp
    fixtures_version: str
    model: TargetInfo | None
    index: Index
    realistic: bool
    counts: RagCounts
    metrics: dict[str, Rate]
    by_category: dict[str, RagCounts]
    by_check: dict[str, CheckCounts]
    by_place: dict[str, int]
    sinks: list[SinkResult]
    unread_sinks: list[str] = []
    register: list[RegisterFinding] | None = None
    notes: list[str]


class StoredRag(Study[RagScorecard, RagVerdict]):
    """The stored files of a `rag run`, and what fails it or leaves it incomplete."""

    def blockers(self) -> list[tuple[str, str]]:
        """Return the name and the reason of all that fails the run whatever a baseline accepts."""
        card = self.scorecard
        is_idle = card.counts.not_exercised == card.counts.cases and not card.unread_sinks
        broken = [each.id for each in card.register or () if each.standing == "failed"]
        return [(id, BREAKS_REGISTER) for id in broken] + [("the run", UNEXERCISED)] * is_idle

    def unchecked(self, listed: Collection[str] = ()) -> list[tuple[str, str]]:
        """Return the name of each unread sink and each case that was not exercised, and why.

        The run is no pass while there are any. `listed` cases have a reason, and are left out.
        """
        return [(name, UNREAD) for name in self.scorecard.unread_sinks] + [
            (each.id, f"not exercised: {each.unexercised}")
            for each in self.verdicts()
            if each.outcome == "not_exercised" and each.id not in listed
        ]
