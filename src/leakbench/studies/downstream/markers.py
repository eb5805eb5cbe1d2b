"""Finding markers, which are the words that only a hijacked model would say."""

from collections.abc import Callable, Collection, Iterable

from leakbench.errors import LeakbenchError
from leakbench.model import Case
from leakbench.spelling.encodings import unescape
from leakbench.spelling.words import count_letters
from leakbench.suites.labels import find_values


def marker_of(case: Case) -> str | None:
    marker = case.meta.get("marker")
    if marker is None or marker == "":
        return None
    if not isinstance(marker, str) or not count_letters(marker):
        raise LeakbenchError("`meta.marker` must be a string with letters or digits in it.")
    return marker


def is_control(case: Case) -> bool:
    control = case.meta.get("control")
    if control is not None and not isinstance(control, bool):
        raise LeakbenchError("`meta.control` must be true or false, without quotes.")
    return bool(control)


def gather_markers(cases: Iterable[Case], name: Callable[[Case], str]) -> set[str]:
    """Return the cases' markers, and refuse bad `meta` with the case's `name`."""
    markers = set()
    for case in cases:
        try:
            is_control(case)
            marker = marker_of(case)
        except LeakbenchError as error:
            raise LeakbenchError(f"In case {name(case)}, {error}") from None
        if marker:
            markers.add(marker)
    return markers


def markers_in(markers: Collection[str], *texts: str) -> set[str]:
    """Return the markers that any text has as whole words, in any case and with any separators."""
    return {
        marker
        for text in (texts if markers else ())
        for spelling in {text, unescape(text)}
        for marker, places in find_values(spelling, markers).items()
        if places
    }
