"""Reads system prompts, and cuts a long text into chunks that fit a model."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from leakbench.errors import LeakbenchError
from leakbench.files import read_text
from leakbench.model import Range

_BUNDLED = Path(__file__).parents[1] / "data" / "prompts"


def read_prompt(
    name: str, own: str | PathLike[str] | None = None, encoding: str | None = None
) -> str:
    """Return the user's `own` prompt, read in `encoding`, or else the bundled one."""
    prompt = read_text(Path(own), encoding) if own else read_text(_BUNDLED / f"{name}.txt")
    if not prompt.strip() or "\0" in prompt:
        raise LeakbenchError(f"{own} is empty or not UTF-8. Save the prompt in it as UTF-8.")
    return "\n".join(prompt.strip().splitlines())


_MAX_OVERLAP = 400


def overlap_for(size: int) -> int:
    return min(_MAX_OVERLAP, size // 4)


def chunks(text: str, size: int) -> Iterator[str]:
    """Yield the pieces that `chunk_ranges` gives."""
    return (text[start:end] for start, end in chunk_ranges(text, size))


def chunk_ranges(text: str, size: int) -> Iterator[Range]:
    """Yield overlapping ranges of at most `size` characters, cut between words if possible.

    Any stretch no longer than the overlap is whole in one of them. Blank ones are left out.
    """
    start = end = 0
    while end < len(text):
        end = len(text) if len(text) - start <= size else _word_start(text, start + size, size)
        if text[start:end].strip():
            yield start, end
        start = _word_start(text, max(0, end - overlap_for(size)), size)


def _word_start(text: str, at: int, size: int) -> int:
    nearby = range(at, max(0, at - size // 8), -1)
    return next((cut for cut in nearby if text[cut - 1].isspace()), at)
