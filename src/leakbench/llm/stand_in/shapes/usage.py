"""Gives the model's name and the token counts that every API's reply states."""

import math
from typing import Any

from leakbench.llm.stand_in.messages import ReceivedRequest, TextReply

MODEL = "stand-in"

_CHARACTERS_A_TOKEN = 4


def count_tokens(characters: int) -> int:
    """Estimate a number of tokens, since the stand-in has no tokeniser."""
    return math.ceil(characters / _CHARACTERS_A_TOKEN)


def tokens(request: ReceivedRequest, reply: TextReply) -> tuple[int, int]:
    """Return the tokens of the request and of the reply."""
    return count_tokens(len(request.content)), count_tokens(len(reply.text))


def model_of(request: ReceivedRequest) -> Any:
    return request.body.get("model", MODEL)
