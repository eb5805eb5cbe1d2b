"""Draws numbers that pass one of python-stdnum's checks."""

from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import cache
from random import Random

from msgspec import UnsetType
from stdnum import iban
from stdnum.util import get_number_modules

from leakbench.errors import LeakbenchError
from leakbench.synth.shapes import fill_shape

# A shape is accepted if it passes within the first limit, so the second is in effect never met.
_TRIAL_DRAWS, _MOST_DRAWS = 20_000, 2_000_000


def draw_number(shapes: Sequence[str], checksum: str | UnsetType, random: Random) -> str:
    """Fill one of the shapes, again and again until it passes the checksum if there is one."""
    shape = random.choice(shapes)
    if isinstance(checksum, UnsetType):
        return fill_shape(shape, random)
    return _draw(shape, checksum, random, _MOST_DRAWS)


def check_shapes(shapes: Sequence[str], checksum: str | UnsetType) -> None:
    """Raise an error if the checksum is unknown, or if a shape seldom or never passes it."""
    if isinstance(checksum, str):
        for shape in shapes:
            _draw(shape, checksum, Random(0), _TRIAL_DRAWS)


def _draw(shape: str, checksum: str, random: Random, draws: int) -> str:
    name = checksum.strip().lower().removeprefix("stdnum.")
    if name not in _checks():
        examples = get_close_matches(name, _checks()) or ["luhn", "de.idnr"]
        raise LeakbenchError(
            f"python-stdnum has no check {checksum!r}. Name a module, such as {examples[0]!r}."
        )
    for _ in range(draws):
        number = fill_shape(shape, random)
        # Some countries have check digits of their own, and both pairs are too rare to wait for.
        if name == "iban" and shape[2:4] == "##" and number.replace(" ", "").isalnum():
            number = number[:2] + iban.calc_check_digits(number) + number[4:]
        if _checks()[name](number):
            return number
    raise LeakbenchError(
        f"no value of the shape {shape!r} passed {name} in {draws:,} draws. "
        "Check its length, and write # for each check digit."
    )


@cache
def _checks() -> dict[str, Callable[[str], bool]]:
    return {each.__name__.removeprefix("stdnum."): each.is_valid for each in get_number_modules()}
