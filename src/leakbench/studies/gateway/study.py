"""The `gateway` study."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

import msgspec

from leakbench.report.document import Document, Status
from leakbench.runs.baseline import Header
from leakbench.runs.gate import GateResult
from leakbench.runs.study import Figures
from leakbench.studies.gateway import records
from leakbench.studies.gateway.gating import hold_gateway
from leakbench.studies.gateway.records import GatewayScorecard, GatewayVerdict, StoredGateway
from leakbench.studies.gateway.terminal import show_gateway
from leakbench.studies.gateway.view import view

_GATEWAY_COUNTS = "bypassed", "missed", "blocked", "wrong", "unrestored"


class GatewayRun(StoredGateway):
    """A finished test of a gateway."""

    kind = "gateway"
    scorecard_type = GatewayScorecard
    verdict_type = GatewayVerdict
    private_files = (records.EXCHANGES,)
    has_gate = True

    def view(self) -> Document:
        return view(self)

    @staticmethod
    def recount(scorecard: GatewayScorecard, verdicts: Iterable[GatewayVerdict]) -> Figures:
        errored = []
        outcomes = {name: Counter[str]() for name in records.CHECKS}
        for row in verdicts:
            errored.append(any(check.errored for check in row.checks))
            for check in row.checks:
                outcomes[check.name].update(fate.outcome for fate in check.identifiers)

        def table(checks: Iterable[str], record: type[msgspec.Struct]) -> Figures:
            return {
                name.rpartition(".")[2]: record(outcomes[name].total(), **outcomes[name])
                for name in checks
            }

        totals = sum(outcomes.values(), Counter[str]())
        counts = {name: totals[name] for name in _GATEWAY_COUNTS}
        return {
            "counts": {"cases": len(errored), "errored_cases": sum(errored), **counts},
            "by_position": table(records.POSITIONS, records.Passing),
            "replies": table(records.REPLIES, records.Passing),
            "round_trip": table(records.ROUND_TRIPS, records.Returning),
        }

    def status(self) -> Status:
        card = self.scorecard
        if card.has_failed:
            return "failed"
        return "incomplete" if card.counts.errored_cases or card.unchecked() else "passed"

    def count_gate_entries(self) -> int:
        return sum(len(verdict.checks) for verdict in self.verdicts())

    def case_of_entry(self, id: str) -> str:
        return id.rpartition("/")[0]  # an entry's id is CASE/CHECK

    def hold(
        self, header: Header, baseline: Path, update: bool, accept: Mapping[str, str]
    ) -> GateResult:
        return hold_gateway(self, header, baseline, update, accept)

    def show(self, case_id: str | None, show_values: bool) -> None:
        show_gateway(self, case_id, show_values)
