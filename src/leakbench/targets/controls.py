"""Implements `none` and `erase`, which remove nothing and everything."""

from contextlib import ExitStack

from leakbench.model import Output, TargetInfo
from leakbench.targets.target import Call, Options, Setup, Target


class _Control(Target):
    def __init__(self, setup: Setup) -> None:
        setup.read_options(Options)
        self.info = TargetInfo(setup.kind)


class Unchanged(_Control):
    def load(self, cleanup: ExitStack) -> Call:
        return lambda id, text, known: Output(text=text)


class Erase(_Control):
    def load(self, cleanup: ExitStack) -> Call:
        return lambda id, text, known: Output(text="")
