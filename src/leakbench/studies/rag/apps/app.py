"""Opening an app and its hooks from a SPEC or a table under [apps]."""

import json
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from leakbench.config import CONFIG_NAME, Config
from leakbench.errors import CallError, LeakbenchError
from leakbench.model import TargetInfo
from leakbench.studies.rag.apps.http import Access, Service
from leakbench.studies.rag.records import Index
from leakbench.targets.command import Command
from leakbench.targets.hosted import Hosted, HostedOptions
from leakbench.targets.standalone.app import FINISH, FLUSH, READY
from leakbench.targets.target import Setup, Target
from leakbench.transport.decoding import decode_json
from leakbench.transport.json_templates import placeholders
from leakbench.transport.urls import parse_url

ASK, INGEST, CLEANUP = "ask", "ingest", "cleanup"

_WEB = ("http", "https")
_FORMS = "py:FILE.py:NAME, py:MODULE:NAME, cmd:COMMAND or a URL"


def index_of(settings: Mapping[str, Any]) -> Index:
    """Return how the documents reach the app."""
    if settings.get("preloaded", False) not in (True, False):
        raise LeakbenchError("`preloaded` must be true or false.")
    if (INGEST in settings) != (CLEANUP in settings):
        raise LeakbenchError(
            "An app needs both hooks, `ingest` and `cleanup`, or one case's documents would stay "
            "for the next."
        )
    if INGEST in settings and settings.get("preloaded"):
        raise LeakbenchError("An index is either preloaded or filled by hooks. Leave one out.")
    if INGEST in settings:
        return "hooks"
    return "preloaded" if settings.get("preloaded") else "request"


class App:
    """An app and its hooks, which are loaded on entering. `settings` is its table, with `spec`."""

    def __init__(
        self,
        name: str,
        settings: Mapping[str, Any],
        tenants: list[str],
        config: Config,
        timeout: float,
        log: Path | None,
    ) -> None:
        self.index, self._limits = index_of(settings), config.limits
        own = {key: settings[key] for key in settings if key not in (INGEST, CLEANUP, "preloaded")}
        if name not in config.apps and ":" not in name:
            named = f": {', '.join(config.apps)}" if config.apps else ""
            raise LeakbenchError(
                f"--app takes {_FORMS}, or a name under [apps] in {CONFIG_NAME}{named}."
            )
        setups = {ASK: _setup(own, "the app", config, timeout, log)}
        for role in (INGEST, CLEANUP) if self.index == "hooks" else ():
            table = settings[role] if isinstance(settings[role], dict) else {"spec": settings[role]}
            setups[role] = _inherit(_setup(table, f"`{role}`", config, timeout, log), setups[ASK])
        self._targets = _open(setups, tenants)
        self.targets = list(dict.fromkeys(self._targets.values()))
        self._name = name if name in config.apps else None
        self._check_evidence()

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            for target in self.targets:
                cleanup.enter_context(target)
                if isinstance(target, Hosted):
                    cleanup.callback(_signal, target, FINISH)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    @property
    def info(self) -> TargetInfo:
        info = self._targets[ASK].info
        if self._name is None:
            return info
        return TargetInfo(self._name, info.version, info.config | {"spec": info.name})

    def get_ready(self) -> None:
        """Restart a function that crashed, so that loading it is not the next question's time."""
        if isinstance(self._targets[ASK], Hosted):
            _signal(self._targets[ASK], READY)

    def flush(self) -> None:
        """Have each `py:` function write out its buffered logs, which a kill would lose."""
        for target in self.targets:
            if isinstance(target, Hosted):
                _signal(target, FLUSH)

    def call(self, role: str, request: Mapping[str, Any]) -> Any:
        """Call the app or a hook, and return the app's JSON. A crash or hang raises `CallError`."""
        output = self._targets[role](role, json.dumps(request, default=str), {"role": role})
        if role != ASK:
            return None
        try:
            return decode_json((output.text or "").encode(), self._limits)
        except CallError as error:
            raise CallError(f"{error}\n{output.text}") from None

    def _check_evidence(self) -> None:
        asked = self._targets[ASK]
        body = asked.options.body if isinstance(asked, Service) else None
        if self.index == "request" and body and "evidence" not in placeholders(body):
            raise LeakbenchError(
                'The documents would never reach this app. Put "{evidence}" in `body`, give it '
                "`ingest` and `cleanup` hooks, or load `leakbench rag corpus` into its index and "
                "add --preloaded."
            )


def _signal(target: Target, role: str) -> None:
    with suppress(CallError):
        target(role, "null", {"role": role})


def _setup(
    table: Mapping[str, Any], what: str, config: Config, timeout: float, log: Path | None
) -> Setup:
    spec = table.get("spec")
    kind, _, rest = spec.partition(":") if isinstance(spec, str) else ("", "", "")
    source, _, name = rest.rpartition(":")
    is_function = bool(source) and all(part.isidentifier() for part in name.split("."))
    if kind not in ("py", "cmd", *_WEB) or (kind == "py" and not is_function):
        raise LeakbenchError(f"Write the `spec` of {what} as {_FORMS}.")
    options = {key: value for key, value in table.items() if key != "spec"}
    return Setup(kind, rest, options, config.limits, timeout, log)


def _inherit(hook: Setup, app: Setup) -> Setup:
    """Give a hook its app's interpreter, or its credentials if it is at the same service."""
    shared: tuple[str, ...] = ()
    if hook.kind == app.kind == "py":
        shared = HostedOptions.__struct_fields__
    elif hook.kind == app.kind in _WEB and _service(hook) == _service(app):
        shared = Access.__struct_fields__
    inherited = {key: value for key, value in app.options.items() if key in shared}
    return replace(hook, options={**inherited, **hook.options})


def _service(setup: Setup) -> bytes:
    return parse_url(f"{setup.kind}:{setup.rest}").netloc


def _open(setups: Mapping[str, Setup], tenants: list[str]) -> dict[str, Target]:
    """Return the target for each role. Functions of one module share a process."""
    targets: dict[str, Target] = {}
    modules: dict[str, dict[str, str]] = {}
    for role, setup in setups.items():
        if setup.kind == "py":
            source, _, name = setup.rest.rpartition(":")
            modules.setdefault(source, {})[role] = name
        else:
            is_web = setup.kind in _WEB
            targets[role] = Service(setup, role != ASK, tenants) if is_web else Command(setup)
    for source, names in modules.items():
        setup = setups[next(iter(names))]
        info, arguments = TargetInfo(f"py:{setup.rest}"), {"source": source, "names": names}
        hosted = Hosted(setup, setup.read_options(HostedOptions), info, "app", arguments)
        targets |= dict.fromkeys(names, hosted)
    return targets
