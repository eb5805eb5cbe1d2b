"""The `gateway` study."""

from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from leakbench.report.document import Document, Status
from leakbench.runs.baseline import Header
from leakbench.runs.gate import GateResult
from leakbench.runs.study import Figures
from leakbench.studies.gateway.gating import hold_gateway
from leakbench.studies.gateway.records import (
    CHECKS,
    EXCHANGES,
    GatewayScorecard,
    GatewayVerdict,
    Outcome,
    StoredGateway,
)
from leakbench.studies.gateway.tally import count_outcomes
from leakbench.studies.gateway.view import view


class GatewayRun(StoredGateway):
    """A finished test of a gateway."""

    kind = "gateway"
    scorecard_type = GatewayScorecard
    verdict_type = GatewayVerdict
    private_files = (EXCHANGES,)
    has_gate = True

    def view(self) -> Document:
        return view(self)

    @staticmethod
    def recount(scorecard: GatewayScorecard, verdicts: Iterable[GatewayVerdict]) -> Figures:
        errored = []
        outcomes = {name: Counter[Outcome]() for name in CHECKS}
        for verdict in verdicts:
            errored.append(any(check.errored for check in verdict.checks))
            for check in verdict.checks:
                outcomes[check.name].update(each.outcome for each in check.identifiers)
        figures = count_outcomes(outcomes)
        figures["counts"].update(cases=len(errored), errored_cases=sum(errored))
        return figures

    def status(self) -> Status:
        card = self.scorecard
        if card.has_failed:
            return "failed"
        return "incomplete" if card.unchecked() or self.was_already_finished else super().status()

    def count_gate_entries(self) -> int:
        return sum(len(verdict.checks) for verdict in self.verdicts())

    def case_of_entry(self, id: str) -> str:
        return id.rpartition("/")[0]  # an entry's id is CASE/CHECK

    def hold(
        self, header: Header, baseline: Path, update: bool, accept: Mapping[str, str]
    ) -> GateResult:
        return hold_gateway(self, header, baseline, update, accept)
