"""Reads Label Studio's full JSON export. Its shorter ones are plain records."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from leakbench.model import Identifier
from leakbench.suites.jsonl import bad_input, convert
from leakbench.suites.labelled.document import LabelledDocument, Records, label
from leakbench.suites.reading import Reading, Remarks

_OTHER_REGIONS = ("hypertextlabels", "paragraphlabels", "taxonomy", "choices")


class _Region(Struct):
    start: int
    end: int
    labels: list[str] = []
    text: str | None = None


class _AnnotationResult(Struct):
    to_name: str = ""
    value: dict[str, Any] = {}


class _TaskAnnotation(Struct):
    result: list[_AnnotationResult] = []
    was_cancelled: bool = False
    ground_truth: bool = False


class _LabelStudioTask(Struct):
    data: dict[str, Any]
    id: str | None = None
    annotations: list[_TaskAnnotation] = []
    completions: list[_TaskAnnotation] = []  # their name before version 1
    predictions: list[_TaskAnnotation | int] = []

    def annotated(self) -> list[_TaskAnnotation]:
        done = [each for each in self.annotations + self.completions if not each.was_cancelled]
        return [each for each in done if each.ground_truth] or done

    def predicted(self) -> list[_TaskAnnotation]:
        return [each for each in self.predictions if isinstance(each, _TaskAnnotation)][-1:]


def is_label_studio(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and any(
        key in record for key in ("annotations", "completions", "predictions")
    )


def read_label_studio(
    records: Records, reading: Reading, remarks: Remarks
) -> Iterator[LabelledDocument]:
    """Yield each task as a document. A suite prefers annotations, and outputs predictions."""

    def tasks() -> Iterator[tuple[str, _LabelStudioTask]]:
        return ((where, convert(record, _LabelStudioTask, where)) for where, record in records())

    if reading.is_output:
        use_predictions = any(task.predicted() for _, task in tasks())
    else:
        use_predictions = not any(task.annotated() for _, task in tasks())
    for where, task in tasks():
        chosen = task.predicted() if use_predictions else task.annotated()
        if not chosen:
            remarks["tasks skipped as unlabelled or cancelled"] += 1
            continue
        remarks["tasks read from their predictions"] += use_predictions
        remarks["tasks with several annotations, whose labels are joined"] += len(chosen) > 1
        results = [each for one in chosen for each in one.result if _is_span(each)]
        _check_other_regions(chosen, results, where)
        labels = [_label(convert(each.value, _Region, where)) for each in results]
        fields = {each.to_name.lower() for each in results}
        if len(fields) > 1:
            raise bad_input(where, "its labels are on several texts. Export one text a task.")
        yield LabelledDocument(where, _text(task.data, fields, reading, where), labels, id=task.id)


def _check_other_regions(
    chosen: list[_TaskAnnotation], spans: list[_AnnotationResult], where: str
) -> None:
    """Refuse a region that is no span of the text, unless it only says more about one."""
    places = [(each.value.get("start"), each.value.get("end")) for each in spans]
    for value in (each.value for one in chosen for each in one.result if "start" in each.value):
        if (value["start"], value.get("end")) not in places or "startoffset" in value:
            kinds = [name for name in _OTHER_REGIONS if name in value]
            raise bad_input(
                where,
                f"it has a Label Studio region with {f'`{kinds[0]}`' if kinds else 'no `labels`'}, "
                "whose offsets are not those of a plain text. Label the text with <Text> and "
                "<Labels>, and export that.",
            )


def _is_span(result: _AnnotationResult) -> bool:
    """Return whether a result is a span, and not a relation, a choice or a comment."""
    return "labels" in result.value


def _label(region: _Region) -> Identifier:
    return label(region.start, region.end, next(iter(region.labels), None), region.text)


def _text(data: dict[str, Any], labelled: set[str], reading: Reading, where: str) -> str:
    texts = {key: value for key, value in data.items() if isinstance(value, str)}
    if named := reading.named("text") or [*filter(None, [reading.column])]:
        names = [name.strip().lower().removeprefix("data.") for name in named]
    else:
        names = [*labelled, "text", *(texts if len(texts) == 1 else ())]
    for name in names:
        if name in texts:
            return texts[name]
    raise bad_input(where, f"name its text with --column. Its fields are: {', '.join(texts)}.")
