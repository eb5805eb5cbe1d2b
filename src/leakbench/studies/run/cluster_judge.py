"""The judge, run on a cluster's workers a little ahead of the tally."""

from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from leakbench.errors import LeakbenchError
from leakbench.judging import JUDGE_VERSION, Judge, Judgement
from leakbench.model import Case, Output, Policy, Stamp
from leakbench.runs.executor import HELD_BYTES, bytes_held
from leakbench.runs.shareable import Sharing
from leakbench.studies.run.scoring import Traces
from leakbench.suites import Suite
from leakbench.transport.cluster import Cluster, WorkersKilledError
from leakbench.transport.worker_pool import WorkerPool

# A task costs this process as much as judging several notes, so each takes many.
_CASES_A_TASK, _CHARACTERS_A_TASK = 64, 250_000
_MOST_TASKS = 32

Results = list[tuple[Case, Traces]]


class _Task(Struct):
    judge_version: int
    policy: Policy
    types: list[str]
    year: int
    cases: list[tuple[Case, list[Output]]]


class ClusterJudge:
    """A judge that works on a cluster's workers.

    Pass the results through `ahead`, and call this like a `Judge` on each as it comes out.
    """

    def __init__(self, cluster: Cluster, stamp: Stamp, suite: Suite, sharing: Sharing) -> None:
        self._cluster, self._sharing = cluster, sharing
        self._rules = JUDGE_VERSION, stamp.policy, sorted(suite.types), int(stamp.time[:4])
        self._ready: dict[int, Judgement] = {}
        self._crew = WorkerPool([_Slot() for _ in range(min(cluster.slots, _MOST_TASKS))])
        self._crew.start()

    def __call__(self, case: Case, output: Output) -> Judgement:
        return self._ready.pop(id(output))

    def ahead(self, results: Iterable[tuple[Case, Traces]]) -> Iterator[tuple[Case, Traces]]:
        for group, ready in self._crew.map(self._send, _groups(results), _size, HELD_BYTES):
            self._ready |= ready
            yield from group

    def close(self) -> None:
        self._crew.stop()

    def _send(self, _: "_Slot", group: Results) -> tuple[Results, dict[int, Judgement]]:
        cases = [
            (self._sharing.with_names(case), [each for trace in traces for each in trace])
            for case, traces in group
        ]
        task = msgspec.json.encode(_Task(*self._rules, cases))
        try:
            judgements = self._cluster.call(_judge, task)
        except WorkersKilledError:  # that is no fault of the target's, so it costs no case
            judgements = _judge(task)
        keys = [id(output) for _, outputs in cases for output in outputs]
        return group, dict(zip(keys, judgements, strict=True))


class _Slot:
    """A place for a task in flight. It has nothing to load."""

    def load(self) -> None: ...

    def close(self) -> None: ...


def _judge(message: bytes) -> list[Judgement]:
    task = msgspec.json.decode(message, type=_Task)
    if task.judge_version != JUDGE_VERSION:
        raise LeakbenchError("Its judge is another version. Install the same leakbench on each.")
    judge = Judge(task.policy, task.types, year=task.year)
    return [judge(case, output) for case, outputs in task.cases for output in outputs]


def _groups(results: Iterable[tuple[Case, Traces]]) -> Iterator[Results]:
    group: Results = []
    characters = 0
    for case, traces in results:
        group.append((case, traces))
        characters += len(case.text)
        if len(group) == _CASES_A_TASK or characters >= _CHARACTERS_A_TASK:
            yield group
            group, characters = [], 0
    if group:
        yield group


def _size(judged: tuple[Results, object]) -> int:
    return sum(bytes_held(case, trace) for case, traces in judged[0] for trace in traces)
