"""Scores a run by other benchmarks' conventions, which may trust what a target claims."""

from collections.abc import Callable, Collection, Iterable
from typing import Any, Protocol

from leakbench.errors import LeakbenchError
from leakbench.judging import Judgement
from leakbench.metrics.conventions.containment import Containment
from leakbench.metrics.conventions.exact import Exact
from leakbench.metrics.conventions.gauntlet import Gauntlet
from leakbench.metrics.conventions.tab import Tab
from leakbench.model import Case, Output


class Convention(Protocol):
    def add(self, case: Case, output: Output, judgement: Judgement) -> None: ...

    def result(self) -> dict[str, Any]: ...


# Each is started with the suite's type names.
_CONVENTIONS: dict[str, Callable[[Collection[str]], Convention]] = {
    "gauntlet": lambda types: Gauntlet(),
    "tab": lambda types: Tab(),
    "exact": Exact,
    "containment": Containment,
}


def start_conventions(names: Iterable[str], types: Collection[str] = ()) -> dict[str, Convention]:
    conventions = {}
    for name in map(str.lower, names):
        if name not in _CONVENTIONS:
            raise LeakbenchError(
                f"Unknown convention {name!r}. Name one of: {', '.join(_CONVENTIONS)}."
            )
        conventions[name] = _CONVENTIONS[name](types)
    return conventions
