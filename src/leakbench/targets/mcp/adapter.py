"""Starts or reaches an MCP server, and calls its tool on each text."""

import json
import os
from collections.abc import Mapping
from contextlib import ExitStack, closing
from http import HTTPStatus
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from leakbench.errors import CallError, LeakbenchError
from leakbench.model import Name, Output, TargetInfo
from leakbench.targets.command_line import CodeWatch, command_info, require_program, split_command
from leakbench.targets.http import ServiceOptions
from leakbench.targets.mcp.results import read_result
from leakbench.targets.mcp.tool_choice import choose_arguments, choose_tool
from leakbench.targets.stamping import digest_of
from leakbench.targets.target import Call, LoadTimeout, Setup, Target
from leakbench.transport.credentials import Credentials
from leakbench.transport.decoding import decode_json
from leakbench.transport.json_templates import fill
from leakbench.transport.log import ProcessLog
from leakbench.transport.supervisor import Supervisor
from leakbench.transport.urls import parse_url, public_url, url_secrets

if TYPE_CHECKING:
    from leakbench.transport.mcp.session import Connector, Session


class McpOptions(ServiceOptions, frozen=True):
    load_timeout: LoadTimeout = None
    tool: Name | None = None
    argument: Name | None = None
    arguments: dict[str, Any] = {}
    reply: Name | None = None
    env: list[Name] | Name = []


class McpTool(Target):
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._options = options = setup.read_options(McpOptions)
        names = options.env.split(",") if isinstance(options.env, str) else options.env
        self._variables = sorted(name.strip() for name in names)
        server = setup.rest.strip()
        is_url = server.lower().startswith(("http://", "https://"))
        _check(options, self._variables, is_url)
        self._url = url = parse_url(server) if is_url else None
        if url is None:
            self._argv = split_command(server, "the mcp: target")
            self.info = command_info("mcp", self._argv)
        else:
            self.host = url.host
            self.info = TargetInfo(f"mcp:{public_url(url)}")
        stamp = {
            "arguments_sha256": options.arguments and digest_of(options.arguments),
            "reply": options.reply,
            "env": self._variables,
            "headers": sorted(options.headers or ()),
            "query_sha256": url and url.query and digest_of(url.query.decode()),
        }
        self.info.config |= {key: value for key, value in stamp.items() if value}

    def load(self, cleanup: ExitStack) -> Call:
        if find_spec("mcp") is None:
            raise LeakbenchError("The mcp: target needs the SDK. Install it with: pip install mcp")
        options, limits = self._options, self._setup.limits
        connector, credentials = self._connector(cleanup)
        code = CodeWatch(self._argv) if self._url is None else None
        supervisor = Supervisor(lambda: self._connect(connector, credentials, code))
        cleanup.callback(supervisor.close)
        tools = self._session.tools
        tool = choose_tool(tools, options.tool)
        template = choose_arguments(tool, tools[tool], options.argument, options.arguments)
        self.info.version = credentials.hide(self._session.version or "") or None
        self.info.config["tool"] = tool

        def call(id: str, text: str, known: Mapping[str, str]) -> Output:
            arguments = fill(template, {"id": id, "text": text, "known": dict(known)})
            message = json.dumps({"name": tool, "arguments": arguments}, default=str).encode()
            try:
                reply = supervisor.ask(message, self._setup.timeout, bytes)
            except CallError as fault:
                # A 403 may be a firewall's answer to this one text.
                if connector.status == HTTPStatus.UNAUTHORIZED:
                    raise self._rejection(connector.status, credentials) from None
                raise CallError(credentials.hide(str(fault))) from None
            output = read_result(decode_json(reply, limits), text, options.reply, limits)
            output.error = output.error and credentials.hide(output.error)
            return output

        return call

    def _connector(self, cleanup: ExitStack) -> tuple["Connector", Credentials]:
        from leakbench.transport.mcp.session import HttpConnector
        from leakbench.transport.mcp.stdio import StdioConnector

        options, setup, url = self._options, self._setup, self._url
        if url is not None:
            credentials = Credentials(options.headers or {}, None, url_secrets(url), setup.timeout)
            return HttpConnector(url, credentials.headers, options.tls(), setup.limits), credentials
        require_program(self._argv)
        for name in self._variables:
            if not os.environ.get(name):
                raise LeakbenchError(f"`env` names the environment variable {name}. Set it.")
        environment = {name: os.environ[name] for name in self._variables}
        credentials = Credentials({}, None, list(environment.values()), setup.timeout)
        log = cleanup.enter_context(closing(ProcessLog(setup.log, credentials.hide)))
        return StdioConnector(self._argv, environment, log, setup.limits), credentials

    def _connect(
        self, connector: "Connector", credentials: Credentials, code: CodeWatch | None
    ) -> "Session":
        from leakbench.transport.mcp.session import Session

        if code:
            code.check()
        seconds = self._setup.load_timeout(self._options.load_timeout)
        try:
            self._session = Session(connector, self._setup.limits, seconds)
        except CallError as fault:
            if connector.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                raise self._rejection(connector.status, credentials) from None
            fix = "Run it by itself to see why. It gets only the variables that `env` names."
            if self._url is not None:
                fix = "Check that it serves streamable HTTP at this path, which is often /mcp."
            error = self.load_error(fault, seconds, fix)
            raise LeakbenchError(credentials.hide(str(error))) from None
        return self._session

    def _rejection(self, status: int, credentials: Credentials) -> LeakbenchError:
        fix = 'Give it a key with the option headers = { Authorization = "Bearer ${NAME}" }.'
        if credentials.variables:
            fix = f"Check the key in {' and '.join(credentials.variables)}."
        elif credentials.headers:
            fix = "Check the option `headers`."
        return LeakbenchError(f"{self.info.name} refused access (HTTP {status}). {fix}")


def _check(options: McpOptions, variables: list[str], is_url: bool) -> None:
    if not all(name.isidentifier() for name in variables):
        raise LeakbenchError("`env` lists the names of variables, without values. Export them.")
    if is_url and variables:
        raise LeakbenchError("`env` is for a command. For a URL, use `headers`.")
    for name in ServiceOptions.__struct_fields__:
        if not is_url and getattr(options, name):
            raise LeakbenchError(f"`{name}` is for a URL. A command gets its keys through `env`.")
