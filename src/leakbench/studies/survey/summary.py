"""A survey. With no labels, all that a case can do is error."""

from pathlib import Path

from leakbench.report.console import plural
from leakbench.report.folders import SurveyFolder
from leakbench.report.summaries.summary import Cell, Check, Name, Summary, Table, check


def summarise(path: Path) -> Summary:
    survey = SurveyFolder(path)
    card, counts = survey.scorecard, survey.scorecard.counts
    cases = [(each.id, len(each.lost), each.errored) for each in survey.verdicts()]
    types: list[list[Cell]] = [
        [Name(name), each.detections, each.documents] for name, each in card.by_type.items()
    ]
    return Summary(
        folder=survey,
        headline=[
            f"{plural(counts.detections, 'detection')} in {counts.documents_with_detection:,} of "
            f"{plural(counts.cases, 'untouched document')}."
        ],
        rates={
            "Documents with a detection": card.metrics["documents_with_detection"],
            "Letters and digits taken": card.metrics["text_taken"],
        },
        tables=[Table("Detections by type", ["Type", "Detections", "Documents"], types)],
        checks=[
            check(id, [], errored) if errored else Check(id, "skipped", ["no labels to check"])
            for id, _, errored in cases
        ],
        rows=[("case", "ranges_taken", "errored"), *cases],
    )
