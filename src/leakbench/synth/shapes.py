"""Fills shapes such as `??-####` with random characters."""

import string
from random import Random

MARKS = {
    "#": string.digits,
    "%": string.digits[1:],
    "?": string.ascii_uppercase,
    "*": string.ascii_uppercase + string.digits,
    "^": string.digits + "abcdef",
}


def fill_shape(shape: str, random: Random) -> str:
    """Replace each mark in a shape with a random character.

    `#` is a digit, `%` one from 1 to 9, `?` a capital, `*` a capital or digit, and `^` hex.
    """
    return "".join([random.choice(MARKS[mark]) if mark in MARKS else mark for mark in shape])
