"""Calling the model behind the redactor."""

import copy
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Self

from leakbench.llm.model import Model, token_usage
from leakbench.model import Output, TargetInfo
from leakbench.targets.stamping import digest
from leakbench.targets.target import Call, Target

_ERASED = "[REDACTED]"  # stands for a blank note, since providers reject an empty message
_CUT_OFF = "cut_off"


class Summariser(Target):
    """The model as a stack's last layer, so that the executor limits and journals its calls."""

    def __init__(self, model: Model, prompt: str, max_tokens: int) -> None:
        self._model, self._max_tokens = model, max_tokens
        self.prompt = prompt
        self.host, self.synthetic_only = model.host, model.synthetic_only
        self.info = TargetInfo(model.name)

    def another(self) -> Self:
        other = super().another()
        other._model = copy.copy(self._model)
        return other

    def load(self, cleanup: ExitStack) -> Call:
        cleanup.enter_context(self._model)
        self.info.config = {
            **self._model.info.config,
            "prompt_sha256": digest(self.prompt.encode()),
            "max_tokens": self._max_tokens,
        }
        return self._summarise

    def _summarise(self, id: str, text: str, known: Mapping[str, str]) -> Output:
        note = text if text.strip() else _ERASED
        reply = self._model.ask(self.prompt, note, max_tokens=self._max_tokens, allow_cut_off=True)
        return Output(text=reply.text, usage={**token_usage(reply), _CUT_OFF: reply.cut_off})


def is_cut_off(reply: Output) -> bool:
    return bool((reply.usage or {}).get(_CUT_OFF))
