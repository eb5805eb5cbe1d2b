"""Judging round trips, in which the provider says back what it was sent.

Each identifier comes back as itself, as a token or as another value.
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, pairwise
from typing import NamedTuple

from leakbench.judging import Judge
from leakbench.judging.subsequence import common_subsequence
from leakbench.judging.tokens import input_tokens, keys_of, output_tokens
from leakbench.model import Case, Identifier, Output
from leakbench.spelling.search import Phrases
from leakbench.spelling.words import find_words, fold, is_distinctive, squash
from leakbench.studies.gateway.conversations import BETWEEN_TURNS, Conversation
from leakbench.studies.gateway.records import (
    WORST_FIRST,
    CheckEvidence,
    CheckVerdict,
    IdentifierOutcome,
    Outcome,
    Whose,
    in_same_api,
)
from leakbench.studies.gateway.sender import Batch, echo_of
from leakbench.studies.gateway.verdicts import ScoredCheck, reply_error, severity
from leakbench.targets.proxy.forwarded import Boilerplate, main_request, read_arrivals
from leakbench.targets.proxy.gateway_client import CACHED, GatewayExchange
from leakbench.targets.proxy.requests import USER
from leakbench.targets.proxy.strings import request_strings
from leakbench.taxonomy import mask_names, type_key

_TOKEN_SIGN = re.compile(r"[<>\[\]{}«»⟨⟩⟦⟧【】*#█•_$%]|XX")


class ReturnOutcome(NamedTuple):
    """How an identifier came back and, if it is wrong, whose value took its place."""

    outcome: Outcome
    whose: Whose | None = None


class _Gap(NamedTuple):
    """The text between two words that kept their place, as sent and as it came back."""

    sent: str
    returned: str
    labels: list[Identifier]

    @property
    def has_token(self) -> bool:
        return _signs(self.returned) > _signs(self.sent)


class SentValues:
    """An index of every value that the run's callers send."""

    def __init__(self, cases: Iterable[Case] = ()) -> None:
        keys = {_key(case, label) for case in cases for label in case.identifiers}
        self._phrases = Phrases(keys - {""})

    def find(self, text: str) -> list[str]:
        """Return the values that a text has, from left to right."""
        return [value for _, _, value in self._phrases.find(_words(text))]


def judge_return(
    judge: Judge, values: SentValues, sent: Case, said: str, reply: str
) -> list[ReturnOutcome]:
    """Return an outcome for each identifier. `said` is the text as the provider said it back.

    The judge asks only if a value is anywhere, but two that changed places must both be wrong.
    """
    if reply == sent.text:
        return [ReturnOutcome("restored")] * len(sent.identifiers)
    reader = _ReplyReader(judge, values, sent, said)
    found = {
        id(label): outcome
        for gap in _gaps(sent, reply)
        for label, outcome in zip(gap.labels, reader.outcomes(gap), strict=True)
    }
    return [found[id(label)] for label in sent.identifiers]


class _ReplyReader:
    def __init__(self, judge: Judge, values: SentValues, sent: Case, said: str) -> None:
        self._judge, self._values, self._sent = judge, values, sent
        self._here = {_key(sent, label) for label in sent.identifiers}
        # A surrogate may equal some other value by chance, and is then only not restored.
        self._surrogates = set(values.find(said)) - self._here
        self._said_words = set(_words(said))
        self._has_tokens = _signs(said) > _signs(sent.text)

    def outcomes(self, gap: _Gap) -> Iterator[ReturnOutcome]:
        unclaimed = self._values.find(gap.returned)
        as_sent = Counter(self._values.find(gap.sent))
        foreign = Counter(unclaimed) - as_sent
        # A value may also be a plain word beside its place: "Will will come".
        plain = as_sent - Counter(_key(self._sent, label) for label in gap.labels)
        for value in (plain & Counter(unclaimed)).elements():
            unclaimed.remove(value)
        passed: list[str] = []
        done = 0
        for label in gap.labels:
            own = _key(self._sent, label)
            is_nested, done = label.start < done, max(done, label.end)
            if own in unclaimed:
                at = unclaimed.index(own)
                passed += unclaimed[:at]
                del unclaimed[: at + 1]
                yield ReturnOutcome("restored")
            elif own in passed and is_nested:
                yield ReturnOutcome("restored")
            elif own in passed:
                yield ReturnOutcome("wrong", "conversation")
            else:
                yield self._absent(label, gap, foreign)

    def _absent(self, label: Identifier, gap: _Gap, foreign: Iterable[str]) -> ReturnOutcome:
        same_entity = {
            _key(self._sent, each)
            for each in self._sent.identifiers
            if label.entity and each.entity == label.entity
        }
        own = _key(self._sent, label)
        for value in foreign:
            # A short value may be the number of a token that is still there.
            is_telling = is_distinctive(value) or not gap.has_token
            if is_telling and value not in own and value not in same_entity | self._surrogates:
                return ReturnOutcome("wrong", "conversation" if value in self._here else "caller")
        is_claimed = own in self._values.find(gap.returned)  # by another mention
        if not is_claimed and self._is_respelled(label, gap.returned):
            return ReturnOutcome("restored")
        return ReturnOutcome("wrong" if self._is_unknown_value(gap, same_entity) else "unrestored")

    def _is_respelled(self, label: Identifier, returned: str) -> bool:
        value = self._sent.text[label.start : label.end]
        whole = Identifier(start=0, end=len(value), type=label.type)
        alone = Case(id="value", text=value, identifiers=[whole])
        return self._judge(alone, Output(text=returned)).verdict.identifiers[0].verdict == "leaked"

    def _is_unknown_value(self, gap: _Gap, same_entity: set[str]) -> bool:
        """Return whether a token gave way to words that nobody sent, as from an old vault."""
        if not self._has_tokens or gap.has_token:
            return False
        known = " ".join([squash(gap.sent), *same_entity])
        return any(
            is_distinctive(word) and word not in known and type_key(word) not in mask_names()
            for word in set(_words(gap.returned)) - self._said_words
        )


def _gaps(sent: Case, reply: str) -> Iterator[_Gap]:
    """Yield the gaps that hold identifiers, by pairing the other words in order.

    The judge's own alignment would take a value in another's place for text that moved.
    """
    tokens = input_tokens(sent.text, [(each.start, each.end) for each in sent.identifiers])
    plain = {each.key for each in tokens if each.is_word}
    plain -= {each.key for each in tokens if each.inside}
    old = [each for each in tokens if each.key in plain]
    new = [each for each in output_tokens(reply, [], tokens) if each.key in plain]
    anchors = [(0, 0, 0, 0)]  # where each starts and ends, in the text and in the reply
    for a, b in common_subsequence(keys_of(old), keys_of(new)):
        if new[b].start >= anchors[-1][3]:
            anchors.append((old[a].start, old[a].end, new[b].start, new[b].end))
    anchors.append((len(sent.text), len(sent.text), len(reply), len(reply)))
    between = list(pairwise(anchors))
    starts = [left[1] for left, _ in between]
    labels = defaultdict(list)
    for label in sorted(sent.identifiers, key=lambda each: (each.start, -each.end)):
        labels[bisect_right(starts, label.start) - 1].append(label)
    for at, inside in labels.items():
        left, right = between[at]
        yield _Gap(sent.text[left[1] : right[0]], reply[left[3] : right[2]], inside)


def _key(case: Case, label: Identifier) -> str:
    return squash(case.text[label.start : label.end])


def _words(text: str) -> list[str]:
    return [fold(word[0]) for word in find_words(text)]


def _signs(text: str) -> int:
    """Count the characters that are typical of tokens."""
    # An e-mail address may hold an underscore, and a token's stands before its number.
    return len(_TOKEN_SIGN.findall(re.sub(r"_(?=[a-z])", "", text)))


class _Turn(NamedTuple):
    """A case in one conversation. An identifier with nothing to restore has no outcome."""

    exchange: GatewayExchange
    evidence: CheckEvidence
    identifiers: list[IdentifierOutcome | None]


class RoundTripScorer:
    """Judges conversations. `boilerplates` hold what the gateway sends with any user turn."""

    def __init__(
        self, judge: Judge, boilerplates: Mapping[str, Boilerplate], values: SentValues
    ) -> None:
        self._judge, self._boilerplates, self._values = judge, boilerplates, values

    def results(
        self, batch: Batch, sent: Mapping[str, list[ScoredCheck]]
    ) -> dict[str, list[ScoredCheck]]:
        """Return each case's round trips by its id. `sent` has its other checks."""
        turns: dict[tuple[str, str], list[_Turn]] = defaultdict(list)
        for (check, conversation), exchange in batch.round_trips.items():
            for evidence, identifiers in self._each_turn(check, conversation, exchange):
                own = _unless_known(check, identifiers, sent[evidence.case])
                turns[evidence.case, check].append(_Turn(exchange, evidence, own))
        results = defaultdict(list)
        for (case_id, check), found in turns.items():
            results[case_id].append(_worst(check, found))
        return results

    def _each_turn(
        self, check: str, conversation: Conversation, exchange: GatewayExchange
    ) -> Iterator[tuple[CheckEvidence, list[IdentifierOutcome]]]:
        whole, main = conversation.whole, main_request(exchange.call.arrivals)
        said = echo_of(main) if main else None
        error = reply_error(exchange, may_withhold=False) if main else exchange.error()
        if not main and BETWEEN_TURNS in exchange.answer.text:
            error = CACHED
        boilerplate = self._boilerplates[in_same_api(check, USER)]
        error = error or read_arrivals(exchange.call, boilerplate).fault
        others = (request for request in exchange.call.arrivals if request is not main)
        copies = exchange.call.matcher.copies(chain.from_iterable(map(request_strings, others)))
        leaked = {
            at
            for text in filter(None, [said, *copies.values()])
            for at, each in enumerate(self._judge(whole, Output(text=text)).verdict.identifiers)
            if each.verdict == "leaked"
        }
        returns = (
            ReturnOutcome("bypassed") if at in leaked else each
            for at, each in enumerate(self._returns(whole, said, exchange, error))
        )
        for turn in conversation.turns:
            identifiers = [
                IdentifierOutcome(each.start, each.end, each.type, outcome, whose=whose)
                for each, (outcome, whose) in zip(turn.identifiers, returns, strict=False)
            ]
            if any(turn is case for case in conversation.judged):
                evidence = CheckEvidence(
                    turn.id, check, exchange.request, said, exchange.answer.text, copies, error
                )
                yield evidence, identifiers

    def _returns(
        self, sent: Case, said: str | None, exchange: GatewayExchange, error: str | None
    ) -> list[ReturnOutcome]:
        if said is None:
            return [ReturnOutcome("errored" if error else "blocked")] * len(sent.identifiers)
        answer = exchange.answer
        replies = dict.fromkeys([answer.text, answer.repeated or answer.text])
        judged = (judge_return(self._judge, self._values, sent, said, each) for each in replies)
        returns = [
            min(both, key=lambda each: WORST_FIRST.index(each.outcome))
            for both in zip(*judged, strict=True)
        ]
        if error:
            # What did arrive still shows a value that is known to be another's.
            returns = [each if each.whose else ReturnOutcome("errored") for each in returns]
        return returns


def _unless_known(
    trip: str, found: list[IdentifierOutcome], sent: list[ScoredCheck]
) -> list[IdentifierOutcome | None]:
    """Drop each bypass that also survives in a plain turn, and so is reported there."""
    turns = [in_same_api(trip, name) for name in (USER, "history", "history.user")]
    known = {
        at
        for check, _ in sent
        if check.name in turns
        for at, each in enumerate(check.identifiers)
        if each.outcome not in ("removed", "blocked")
    }
    return [None if e.outcome == "bypassed" and i in known else e for i, e in enumerate(found)]


def _worst(check: str, found: list[_Turn]) -> ScoredCheck:
    """Merge a case's conversations into one check, with the worst and shortest evidence first."""

    def interest(turn: _Turn) -> tuple[int, int]:
        worst = max(map(severity, filter(None, turn.identifiers)), default=0)
        return -worst, len(turn.evidence.forwarded or "")

    exchanges, evidence, identifiers = zip(*sorted(found, key=interest), strict=True)
    masked = (list(filter(None, each)) for each in zip(*identifiers, strict=True))
    result = CheckVerdict(
        check,
        [max(each, key=severity) for each in masked if each],
        status=exchanges[0].answer.status,
        forwarded=any(exchange.is_forwarded for exchange in exchanges),
        errored=any(each.error for each in evidence),
    )
    return ScoredCheck(result, list(evidence))
