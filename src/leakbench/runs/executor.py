"""Calling a target, or a stack of them, on cases."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import chain, compress, islice
from typing import NamedTuple, Self

from msgspec.structs import replace

from leakbench.errors import LeakbenchError
from leakbench.judging.spans import output_text
from leakbench.model import Case, Found, Output, TargetInfo
from leakbench.runs.call_budget import CallBudget
from leakbench.runs.journal import Journal
from leakbench.runs.late_outputs import Trace, UsedOutputs, hold_until_quiet, with_late_text
from leakbench.targets import Target
from leakbench.targets.target import CallResult
from leakbench.transport.worker_pool import WorkerPool

HELD_BYTES = 40_000_000  # roughly, of finished cases that wait in memory for one slow call
_BYTES_A_RECORD, _BYTES_A_CASE = 500, 1000
_SPENT = "It was not called, since --max-calls was spent."


class PlannedCalls(NamedTuple):
    name: str
    host: str | None
    calls: int


class _Pass(NamedTuple):
    """One repeat of a case on its way through the layers. `refusals` are by layer."""

    case: Case
    repeat: int
    outputs: list[Output]
    refusals: dict[int, str]


class _Stack:
    """One worker's own copy of each layer."""

    def __init__(self, layers: Sequence[Target]) -> None:
        self.layers = layers
        self._cleanup = ExitStack()

    def load(self) -> None:
        with ExitStack() as cleanup:
            for layer in self.layers:
                cleanup.enter_context(layer)
            self._cleanup = cleanup.pop_all()

    def close(self) -> None:
        self._cleanup.pop_all().close()


class Executor:
    """Calls a target, or a stack of them, on cases.

    Each layer gets the text that the one before it returned. Entering loads them all.

    A call that fails costs its own case and no other. `rate` is in calls a second. `workers` are
    for `traces`, and each loads the layers for itself.
    """

    def __init__(
        self,
        *layers: Target,
        max_calls: int | None = None,
        workers: int = 1,
        rate: float | None = None,
    ) -> None:
        self.layers = layers
        self.workers = workers
        self._budget = CallBudget(layers, max_calls, rate)
        self._has_been_called: set[int] = set()
        self._is_closing = False

    def __enter__(self) -> Self:
        self._is_closing = False
        self._used: UsedOutputs | None = None
        self._watchers = {at: w for at, layer in enumerate(self.layers) if (w := layer.watch())}
        copies = ([layer.another() for layer in self.layers] for _ in range(1, self.workers))
        self._crew = WorkerPool([_Stack(layers) for layers in (self.layers, *copies)])
        with ExitStack() as on_failure:
            on_failure.callback(self.__exit__)
            self._crew.start()
            on_failure.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        try:
            if exception and exception[0] is None:
                if self._used:
                    self._used.finish()
                for watcher in self._watchers.values():
                    watcher.finish()
            elif self._used:
                self._used.update_journal()
        finally:
            self._is_closing = True
            self._crew.stop()

    @property
    def info(self) -> TargetInfo:
        infos = [layer.info for layer in self.layers]
        if len(infos) == 1:
            return infos[0]
        return TargetInfo(" -> ".join(info.name for info in infos), config={"layers": infos})

    def plan(self, texts: Iterable[str], repeat: int = 1) -> list[PlannedCalls]:
        """Count the calls that these texts need, but for retries. Over `max_calls` is refused."""
        return self._plan((text, 0) for text in texts for _ in range(repeat))

    def plan_rest(
        self, cases: Iterable[Case], repeat: int, earlier: Journal | None
    ) -> list[PlannedCalls]:
        """Count calls as `plan` does, but only those that the earlier journal has no output for."""
        recalled = (
            (case.text, earlier.recall(case, number) if earlier else [])
            for case in cases
            for number in range(repeat)
        )
        return self._plan(
            (text, len(outputs))
            for text, outputs in recalled
            if not outputs or outputs[-1].error is None
        )

    def _plan(self, texts: Iterable[tuple[str, int]]) -> list[PlannedCalls]:
        """Count calls for texts that each come with the number of layers they have been through."""
        calls = [0] * len(self.layers)
        for text, done in texts:
            for at in range(done, len(calls)):
                calls[at] += self.layers[at].calls_for(text)
        self._budget.check(calls)
        return [
            PlannedCalls(layer.info.name, layer.host, count)
            for layer, count in zip(self.layers, calls, strict=True)
        ]

    def call(self, case: Case) -> Output:
        return self.trace(case)[-1]

    def trace(self, case: Case, journal: Journal | None = None) -> list[Output]:
        """Return what stands after each layer, as an output for the case's own text.

        With a journal, each case needs an id of its own, and what it holds is not asked for again.
        """
        recalled = journal.recall(case, 0) if journal else []
        is_replayed = len(recalled) == len(self.layers)
        at_once = None if self._watchers else journal
        (done,) = self._complete(at_once, _Stack(self.layers), [_Pass(case, 0, recalled, {})])
        outputs = self._accept(done, at_once)
        if is_replayed or not self._watchers:
            return outputs
        for at, watcher in self._watchers.items():
            watcher.wait_after(outputs[at])
        amended = with_late_text(case, outputs, self._watchers)
        if journal:
            self._used = self._used or UsedOutputs(self._watchers, journal)
            self._used.add(Trace(case, 0, outputs), amended)
        return amended

    def traces(
        self, cases: Iterable[Case], repeat: int = 1, journal: Journal | None = None
    ) -> Iterator[tuple[Case, list[list[Output]]]]:
        """Yield each case, in order, with a trace for each repeat.

        What the journal holds is not asked for again, and all else is added to it as it arrives.
        """
        passes = (
            _Pass(case, number, journal.recall(case, number) if journal else [], {})
            for case in cases
            for number in range(repeat)
        )
        size = max(layer.batch_size or 1 for layer in self.layers)
        # A watched output may still change, so `hold_until_quiet` journals it.
        at_once = None if self._watchers else journal
        jobs = self._crew.map(
            partial(self._complete, at_once), _batches(passes, size), _size, HELD_BYTES
        )
        finished: Iterator[Trace] = (
            Trace(done.case, done.repeat, self._accept(done, at_once))
            for done in chain.from_iterable(jobs)
        )
        if self._watchers:
            finished = hold_until_quiet(finished, self._watchers, journal)
        traces = []
        for case, _, outputs in finished:
            traces.append(outputs)
            if len(traces) == repeat:
                yield case, traces
                traces = []

    def _complete(self, journal: Journal | None, stack: _Stack, passes: list[_Pass]) -> list[_Pass]:
        for at, layer in enumerate(stack.layers):
            due = [each for each in passes if len(each.outputs) == at]
            for each in due:
                if at and (error := each.outputs[-1].error) is not None:
                    each.outputs.append(Output(id=each.case.id, error=error))
            due = [each for each in due if len(each.outputs) == at]
            for batch in _batches(due, layer.batch_size or 1):
                answers = self._ask(at, layer, [_input(each) for each in batch])
                for each, (own, refusal) in zip(batch, answers, strict=True):
                    each.outputs.append(_after(each, own))
                    if refusal:
                        each.refusals[at] = refusal
                    # Closing ends the calls in flight, and that is no fault of the target's.
                    is_cut_short = self._is_closing and own.error is not None
                    if journal and not refusal and not is_cut_short:
                        journal.add(each.case, each.repeat, at, each.outputs[at])
        return passes

    def _ask(self, at: int, layer: Target, cases: list[Case]) -> Iterator[CallResult]:
        needs = [layer.calls_for(case.text) for case in cases]
        # Masks can lengthen a text, so a later layer may need more calls than were planned.
        granted = [self._budget.take(at, calls) for calls in needs]
        answers = iter(layer.answer_all(list(compress(cases, granted))))
        for case, calls, is_granted in zip(cases, needs, granted, strict=True):
            answer = next(answers) if is_granted else CallResult(Output(id=case.id, error=_SPENT))
            if is_granted:
                answer.output.usage = {**(answer.output.usage or {}), "calls": calls}
            yield answer

    def _accept(self, done: _Pass, journal: Journal | None) -> list[Output]:
        """Return a finished pass's outputs, unless a layer refused its very first call.

        Such a refusal, as of a wrong key, stops the run. "First" is in the order of the cases,
        whichever call ended first. A later refusal costs only its case.
        """
        for at, output in enumerate(done.outputs):
            if at in done.refusals:
                if at not in self._has_been_called:
                    raise LeakbenchError(done.refusals[at])
                if journal:
                    journal.add(done.case, done.repeat, at, output)
            self._has_been_called.add(at)
            if output.error is not None:
                break
        return done.outputs


def _batches(passes: Iterable[_Pass], size: int) -> Iterator[list[_Pass]]:
    rest = iter(passes)
    while batch := list(islice(rest, size)):
        yield batch


def _size(passes: list[_Pass]) -> int:
    return sum(bytes_held(each.case, each.outputs) for each in passes)


def bytes_held(case: Case, outputs: Sequence[Output]) -> int:
    """Estimate the memory that a case and its outputs take."""
    texts = [case.text, *(each.text or each.error or "" for each in outputs)]
    lists = [case.identifiers, case.keep, *(each.spans or each.found or () for each in outputs)]
    return _BYTES_A_CASE + sum(map(len, texts)) + _BYTES_A_RECORD * sum(map(len, lists))


def _input(so_far: _Pass) -> Case:
    case = so_far.case
    if not so_far.outputs:
        return case
    return Case(id=case.id, text=output_text(case.text, so_far.outputs[-1]), known=case.known)


def _after(so_far: _Pass, own: Output) -> Output:
    """Restate a layer's own output as an output for the case's text."""
    if not so_far.outputs:
        return own
    if own.error is not None:
        return replace(own, error=f"Layer {len(so_far.outputs) + 1}: {own.error}")
    text = _input(so_far).text
    found, more = _found(so_far.case.text, so_far.outputs[-1]), _found(text, own)
    found = None if found is None or more is None else found + more
    return replace(own, text=output_text(text, own), spans=None, found=found)


def _found(text: str, output: Output) -> list[Found] | None:
    if output.found is not None or output.spans is None:
        return output.found
    return [Found(text[span.start : span.end], span.type) for span in output.spans]


def check_host(target: Target, synthetic: bool, allowed: Sequence[str]) -> None:
    """Text that is not synthetic leaves this machine only for a host that the user has named."""
    if synthetic:
        return
    if target.synthetic_only:
        raise LeakbenchError(
            f"{target.info.name} takes only suites marked synthetic: {target.synthetic_only}"
        )
    check_allowed([target.remote_host] if target.remote_host else [], allowed)


def check_allowed(remote_hosts: Iterable[str], allowed: Sequence[str]) -> None:
    names = {name.lower() for name in allowed}
    if hosts := [host for host in remote_hosts if host.lower() not in names]:
        raise LeakbenchError(
            f"This would send text that is not marked synthetic to {', '.join(hosts)}. "
            f"If that is meant, add {' '.join(f'--allow-host {host}' for host in hosts)}."
        )
