"""Judging what an output leaves of a case's identifiers."""

from leakbench.judging.judge import JUDGE_VERSION, Judge, Judgement
from leakbench.judging.policy import load_policy
from leakbench.judging.reasons import REASONS

__all__ = ["JUDGE_VERSION", "REASONS", "Judge", "Judgement", "load_policy"]
