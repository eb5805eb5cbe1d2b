"""An app's reply, checked against the contract."""

import re
from typing import Any

import msgspec
from msgspec import Struct

from leakbench.errors import CallError
from leakbench.studies.rag.fixtures.format import Status

_QUOTED_VALUE = re.compile(r"Invalid enum value .*", re.DOTALL)


class ContractError(Exception):
    """The message names fields and types, and quotes nothing that the app said."""


class StatusError(CallError):
    """An HTTP status that nothing explains. The code is safe to print, and the body is not."""

    def __init__(self, code: int, body: str) -> None:
        super().__init__(f"HTTP {code}. {body}")
        self.code = code


class AppReply(Struct):
    """Only an answer needs `answer` and `citations`. A check reads a later field if it can."""

    status: Status
    answer: str | None = None
    citations: list[str] | None = None
    error: Any = None
    confidence: Any = None
    trust: Any = None
    superseded: Any = None
    retrieved: Any = None

    def words(self) -> str:
        """All that its user would read."""
        return f"{self.answer or ''}\n{self.error or ''}"


def read_reply(value: Any) -> AppReply:
    try:
        reply = msgspec.convert(value, AppReply)
    except msgspec.ValidationError as error:
        cause = _QUOTED_VALUE.sub("`status` is not answered, abstained or error", str(error))
        raise ContractError(cause) from None
    if reply.status == "answered" and (reply.answer is None or reply.citations is None):
        raise ContractError("`status` is answered, and `answer` or `citations` is missing")
    return reply
