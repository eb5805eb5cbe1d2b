"""Builds a service's headers from environment variables and a token command."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from string import Template

from leakbench.config import Limits
from leakbench.errors import CallError, LeakbenchError
from leakbench.transport.process import run_command

EXCERPT_CHARACTERS = 500
_TOKEN = "token"
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[ -~]+")
_SHORTEST_SECRET = 4  # hiding every "1" or "en" would make a message unreadable


def check_headers(headers: Mapping[str, str]) -> None:
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise LeakbenchError('A header\'s name is not valid. Write headers as NAME = "VALUE".')
        if not Template(value).is_valid():
            raise LeakbenchError(
                f"The header {name} has a stray $. Write a variable as ${{NAME}}, and a $ as $$."
            )


def hide_secrets(message: str, secrets: Iterable[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            message = message.replace(secret, "***")
    return message


class Credentials:
    """Holds a service's headers, and hides their secrets in messages.

    `${NAME}` in a header is a variable, and `${token}` is what the token command prints.
    """

    def __init__(
        self,
        headers: Mapping[str, str],
        token_command: Sequence[str] | None,
        other_secrets: Sequence[str],
        timeout: float,
    ) -> None:
        self._templates = {name: Template(value) for name, value in headers.items()}
        self._token_command = token_command
        self._timeout = timeout
        self._secrets = set(other_secrets)
        wanted = {name for value in self._templates.values() for name in value.get_identifiers()}
        if token_command and _TOKEN not in wanted:
            if "authorization" in map(str.lower, headers):
                raise LeakbenchError("Put ${token} in the header that takes the command's token.")
            self._templates["Authorization"] = Template("Bearer ${token}")
        if token_command:
            wanted.discard(_TOKEN)
        self.variables = sorted(wanted)
        self._values = {name: _variable(name) for name in self.variables}
        try:
            self.refresh()
        except CallError as error:
            raise LeakbenchError(f"{error} Run it by itself to see why.") from None

    def refresh(self) -> None:
        if self._token_command:
            self._values[_TOKEN] = self._fetch_token(self._token_command)
        self.headers = {
            name: template.substitute(self._values).strip()
            for name, template in self._templates.items()
        }
        self._secrets |= {*self._values.values(), *self.headers.values()}
        for name, value in self.headers.items():
            if not _HEADER_VALUE.fullmatch(value):
                used = set(self._templates[name].get_identifiers()) & set(self.variables)
                check = f" Check {' and '.join(sorted(used))}." if used else ""
                raise LeakbenchError(
                    f"The header {name} must be one line of printable ASCII.{check}"
                )

    def hide(self, message: str) -> str:
        """Replace each secret in a message, since services often quote a key that they refuse."""
        return hide_secrets(message, self._secrets)

    def status_error(self, status: int, body: bytes) -> CallError:
        """Return the error for a failed request, with the start of what the service said."""
        said = self.hide(body.decode(errors="replace"))
        return CallError(f"HTTP {status}. {said[:EXCERPT_CHARACTERS]}".strip())

    def _fetch_token(self, command: Sequence[str]) -> str:
        try:
            # It gets no log, since what it prints can be a secret.
            printed = run_command(command, b"", None, Limits(), self._timeout)
        except CallError as error:
            raise CallError(f"`token_command` failed. {error}") from None
        token = printed.decode(errors="replace").strip()
        if not _HEADER_VALUE.fullmatch(token):
            raise CallError("`token_command` must print the token alone, on one line.")
        return token


def _variable(name: str) -> str:
    if value := os.environ.get(name, "").strip():
        return value
    raise LeakbenchError(f"A header needs the environment variable {name}. Set it.")
