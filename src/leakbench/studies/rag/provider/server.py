"""Serving a run's provider, or directing the one that `serve provider` holds at its port."""

import secrets
import ssl
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from http import HTTPStatus
from typing import Literal

import httpx2
import msgspec
from msgspec import Struct

from leakbench.config import Config, Limits
from leakbench.errors import CallError, LeakbenchError
from leakbench.llm.model import Model
from leakbench.llm.stand_in import RawReply, ReceivedRequest, Reply
from leakbench.llm.stand_in.messages import refusal
from leakbench.llm.stand_in.server import LOOPBACK
from leakbench.model import TargetInfo
from leakbench.runs.executor import check_allowed
from leakbench.studies.rag.fixtures.questions import Question
from leakbench.studies.rag.provider.script import Listener, OwnProvider, ProviderLog
from leakbench.transport.http import Endpoint
from leakbench.transport.retry import NO_RETRY

_CONTROL_PATH = "/leakbench/turn"
# A browser does not let a page send a header like this to another origin.
_RUN_HEADER = "X-Leakbench-Run"
_CONTROL_SECONDS = 10


class _ControlRequest(Struct):
    schema: Literal[1]
    step: Literal["attach", "turn", "detach"]
    question: Question | None = None


class _ControlReply(Struct):
    model: TargetInfo | None
    log: ProviderLog


class ServedProvider(OwnProvider):
    """A provider that outlives runs. The latest one directs it, and it keeps nothing between."""

    _run: str | None = None

    def answer(self, request: ReceivedRequest) -> Reply:
        if request.url == _CONTROL_PATH:
            return self._control(request)
        reply = super().answer(request)
        if self._run is None:
            self.switch(None)
        return reply

    def _control(self, request: ReceivedRequest) -> Reply:
        run = next((v for name, v in request.headers if name.lower() == _RUN_HEADER.lower()), None)
        try:
            control = msgspec.convert(request.body, _ControlRequest)
        except msgspec.ValidationError:
            return refusal(HTTPStatus.BAD_REQUEST, "This route is for `leakbench rag run`.")
        if run is None or (control.step != "attach" and run != self._run):
            return refusal(HTTPStatus.CONFLICT, "Another run has the provider.")
        self._run = None if control.step == "detach" else run
        report = _ControlReply(self.model, self.switch(control.question))
        return RawReply(HTTPStatus.OK, msgspec.json.encode(report))


class _AttachedProvider:
    """Directs a `ServedProvider` in another process, with the methods of an `OwnProvider`."""

    def __init__(self, port: int, limits: Limits) -> None:
        self._port, self._run = port, secrets.token_hex()
        url = f"http://{LOOPBACK}:{port}"
        self.base_url = f"{url}/v1"
        self.model: TargetInfo | None = None
        self._listener: Listener = lambda _: None
        self._left_over = ProviderLog()  # by a run that was killed
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # unused
        self._endpoint = Endpoint(httpx2.URL(url + _CONTROL_PATH), tls, limits, NO_RETRY)

    def attach(self) -> None:
        try:
            reply = self._send(_ControlRequest(1, "attach"))
        except CallError:
            raise LeakbenchError(
                f"Port {self._port} cannot be used, and `leakbench serve provider` is not what "
                "holds it. Stop what does, or choose another --port."
            ) from None
        self.model, self._left_over = reply.model, reply.log

    def listen(self, listener: Listener, is_resumed: bool) -> None:
        self._listener = listener
        if is_resumed:
            listener(self._left_over)

    def switch(self, question: Question | None) -> ProviderLog:
        try:
            return self._send(_ControlRequest(1, "turn", question)).log
        except CallError:
            raise LeakbenchError(
                f"The provider on port {self._port} has stopped, or another run has taken it. "
                "Keep `leakbench serve provider` up, and give it one run at a time."
            ) from None

    def close(self) -> None:
        with suppress(CallError):
            self._listener(self._send(_ControlRequest(1, "detach")).log)
        self._endpoint.close()

    def _send(self, control: _ControlRequest) -> _ControlReply:
        headers = {_RUN_HEADER: self._run}
        response = self._endpoint.post(msgspec.to_builtins(control), headers, _CONTROL_SECONDS)
        try:
            return msgspec.json.decode(response.body, type=_ControlReply)
        except msgspec.DecodeError:
            raise CallError(f"HTTP {response.status}") from None


RunProvider = OwnProvider | _AttachedProvider


@contextmanager
def open_provider(port: int, model: Model | None, limits: Limits) -> Iterator[RunProvider]:
    """Serve a provider on a port, or attach to the one that is there.

    Port 0 takes a free one. A port that is in use must be held by `serve provider`.
    """
    with ExitStack() as cleanup:
        try:
            provider: RunProvider = cleanup.enter_context(OwnProvider(port, model, limits))
        except LeakbenchError:
            provider = attached = cleanup.enter_context(closing(_AttachedProvider(port, limits)))
            attached.attach()
            if model and (attached.model is None or attached.model.name != model.name):
                raise LeakbenchError(
                    f"`leakbench serve provider` holds port {port}, and it chooses the model. "
                    f"Start it with --model {model.name}, or stop it."
                ) from None
        else:
            if model:
                cleanup.enter_context(model)
        yield provider


def open_model(
    spec: str | None,
    timeout: float | None,
    synthetic: bool,
    allow_hosts: Sequence[str],
    settings: Config,
) -> Model | None:
    """Return the real model, if any, that the stand-in provider forwards to."""
    if spec is None:
        return None
    model = Model(spec, timeout=timeout or settings.defaults.timeout, limits=settings.limits)
    if model.remote_host and not synthetic:
        check_allowed([model.remote_host], [*allow_hosts, *settings.defaults.allow_hosts])
    return model
