"""Write the JSON Schemas from the records: python -m scripts.schemas"""

from pathlib import Path
from typing import Any

import msgspec

from leakbench.evidence.envelope import StoredEnvelope
from leakbench.evidence.statement import Statement
from leakbench.files import pretty_json
from leakbench.model import UNPLACED, Case, CaseVerdict, Output, Policy, Scorecard
from leakbench.runs.baseline import Entry, Header
from leakbench.runs.gate_record import GateRecord
from leakbench.studies.audit.records import AuditScorecard, AuditVerdict, Sample
from leakbench.studies.downstream.records import DownstreamScorecard, DownstreamVerdict
from leakbench.studies.files.check.records import CheckedFile, FileCheckScorecard
from leakbench.studies.files.records import FileCase, FilesScorecard, FileVerdict
from leakbench.studies.gateway.records import GatewayScorecard, GatewayVerdict
from leakbench.studies.hunt.records import HuntScorecard
from leakbench.studies.rag.baseline_record import BaselineRecord
from leakbench.studies.rag.fixtures.format import Fixtures
from leakbench.studies.rag.offline_check import CheckReport
from leakbench.studies.rag.records import RagScorecard, RagVerdict
from leakbench.studies.rag.register.format import Register
from leakbench.studies.reid.records import ReidScorecard, ReidVerdict
from leakbench.studies.run.compare import Comparison
from leakbench.studies.run.sweep import Sweep
from leakbench.studies.survey.records import SurveyScorecard
from leakbench.synth.manifest import Manifest
from leakbench.synth.records import LocaleFile, ProfileFile

FOLDER = Path(__file__).parents[1] / "docs" / "schemas"
RECORDS = {
    "suite": Case,
    "outputs": Output,
    "verdicts": CaseVerdict,
    "scorecard": Scorecard,
    "baseline-header": Header,
    "baseline-case": Entry,
    "policy": Policy,
    "manifest": Manifest,
    "profile": ProfileFile,
    "locale": LocaleFile,
    "comparison": Comparison,
    "survey-scorecard": SurveyScorecard,
    "audit-scorecard": AuditScorecard,
    "audit-verdicts": AuditVerdict,
    "audit-sample": Sample,
    "downstream-scorecard": DownstreamScorecard,
    "downstream-verdicts": DownstreamVerdict,
    "hunt-scorecard": HuntScorecard,
    "reid-scorecard": ReidScorecard,
    "reid-verdicts": ReidVerdict,
    "rag-fixtures": Fixtures,
    "rag-register": Register,
    "rag-baseline-record": BaselineRecord,
    "rag-check": CheckReport,
    "rag-scorecard": RagScorecard,
    "rag-verdicts": RagVerdict,
    "gateway-scorecard": GatewayScorecard,
    "gateway-verdicts": GatewayVerdict,
    "files-suite": FileCase,
    "files-scorecard": FilesScorecard,
    "files-verdicts": FileVerdict,
    "file-check-scorecard": FileCheckScorecard,
    "file-check-verdicts": CheckedFile,
    "gate": GateRecord,
    "sweep": Sweep,
    "signature": StoredEnvelope,
    "statement": Statement,
}
# Rules between fields, which the readers check and the records' types cannot state.
_ONE_OF = {
    "Identifier": [["start", "end"], ["value"]],
    "Keep": [["start", "end"], ["value"]],
    "Output": [["id", "text"], ["id", "spans"], ["id", "error"]],
}


def schema(record: Any) -> bytes:
    document = msgspec.json.schema(record)
    for name, definition in document["$defs"].items():
        if name in _ONE_OF:
            definition["anyOf"] = [{"required": fields} for fields in _ONE_OF[name]]
        for field in definition.get("properties", {}).values():
            if field.get("default") == UNPLACED:
                del field["default"]
    return pretty_json({"$schema": "https://json-schema.org/draft/2020-12/schema", **document})


if __name__ == "__main__":
    for name, record in RECORDS.items():
        (FOLDER / f"{name}.json").write_bytes(schema(record))
