"""Judging outputs that were made elsewhere."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from leakbench import suites
from leakbench.config import load_config
from leakbench.files import DEFAULT_ENCODING
from leakbench.judging import Judge, load_policy
from leakbench.metrics.conventions import start_conventions
from leakbench.model import Case, CaseVerdict, Output, Policy, TargetInfo
from leakbench.runs.arguments import Progress, StrPath, as_list, tracked
from leakbench.runs.folder import Destination
from leakbench.runs.shareable import Sharing
from leakbench.runs.stamp import make_stamp
from leakbench.runs.store import CASES, outputs_name
from leakbench.studies import start_run
from leakbench.studies.run.breakdowns import Breakdowns
from leakbench.studies.run.case_views import rank_as_written
from leakbench.studies.run.scoring import Traces, score_cases
from leakbench.studies.run.study import Run
from leakbench.suites import Reading, Suite
from leakbench.suites.dataframes import as_file
from leakbench.suites.formats import share_fields
from leakbench.suites.jsonl import from_python
from leakbench.suites.labels import place_labels
from leakbench.suites.outputs import OutputSource, StoredOutputs, check_spans
from leakbench.suites.reading import FieldNames, field_pairs
from leakbench.suites.suite import SuiteSource


def load_suite(
    source: SuiteSource = None,
    *,
    encoding: str = DEFAULT_ENCODING,
    offsets: Sequence[str] = (),
    column: str | None = None,
    fields: FieldNames | None = None,
    config: StrPath | None = None,
) -> Suite:
    """Check a suite's file, or some cases, whole. With no source, the bundled suite."""
    limits = load_config(config).limits
    reading = Reading(encoding, limits, as_list(offsets), column, field_pairs(fields))
    return suites.load_suite(source, reading)


def judge(
    case: Case | dict[str, Any],
    output: str | Output | dict[str, Any],
    *,
    policy: StrPath | Policy = "strict",
) -> CaseVerdict:
    """Judge one case, given its redacted text or a whole output. Nothing is written."""
    placed = place_labels(from_python(case, Case, "The case"), "The case")
    fields = {"text": output} if isinstance(output, str) else output
    checked = from_python(fields, Output, "The output")
    check_spans(checked, placed, "The output")
    types = [label.type for label in placed.identifiers]
    return Judge(load_policy(policy), types)(placed, checked).verdict


def score(
    suite: SuiteSource,
    outputs: OutputSource,
    *,
    name: str = "outputs",
    out: StrPath | None = None,
    force: bool = False,
    policy: StrPath | Policy | None = None,
    conventions: Sequence[str] = (),
    by: Sequence[str] = (),
    encoding: str = DEFAULT_ENCODING,
    offsets: Sequence[str] = (),
    output_offsets: Sequence[str] = (),
    column: str | None = None,
    fields: FieldNames | None = None,
    config: StrPath | None = None,
    progress: Progress | None = None,
) -> Run:
    """Judge outputs that were made elsewhere, and write a run folder. `name` names their maker."""
    settings = load_config(config)
    rules = load_policy(policy or settings.defaults.policy)
    reading = Reading(encoding, settings.limits, as_list(offsets), column, field_pairs(fields))
    with as_file(suite) as labelled, as_file(outputs) as redacted:
        reading, of_outputs = share_fields(labelled, redacted, reading)
        cases = suites.load_suite(labelled, replace(reading, by=as_list(by)), check_later=True)
        sharing = Sharing.for_suite(cases)
        counters = start_conventions(as_list(conventions), sharing.types(cases))
        breakdowns = Breakdowns(cases, as_list(by))
        stamp = make_stamp(cases, sharing, TargetInfo(name), rules)
        with start_run(Run, Destination(out, force)) as folder:
            reading = replace(of_outputs, offsets=as_list(output_offsets))
            stored = StoredOutputs(redacted, cases, folder.private_file(outputs_name(0)), reading)

            def results() -> Iterator[tuple[Case, Traces]]:
                for case in tracked(cases, len(cases), progress):
                    folder.add_private(CASES, cases.as_read(case))
                    yield case, [[stored.for_case(case)]]

            ranking = rank_as_written(folder)
            scorecard = score_cases(
                results(), cases, sharing, stamp, counters, breakdowns, folder.add_verdict
            )
            scorecard.notes += [*cases.notes, *stored.notes]
            sharing.save(folder)
            breakdowns.save(folder)
            folder.finish(scorecard).ranking = ranking
    return folder.result
