"""Numbers and names as words, written the same way in every format."""

import unicodedata
from collections.abc import Iterable

from leakbench.model import TargetInfo
from leakbench.report.document import Badge, Share

SELF_REPORTED = "Self-reported: the target was sent the labels and graded itself."


def visible(text: str) -> str:
    """Return the text on one line, with control and invisible characters written as escapes."""
    if text.isprintable():
        return text
    return "".join(
        character
        if character == " " or unicodedata.category(character)[0] not in "CZ"
        else character.encode("unicode_escape").decode()
        for character in text
    )


def percent(share: float) -> str:
    """Format a share. It is never rounded to 0% or 100%, which would hide a leak."""
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else f"{share:.1%}"


def interval(share: Share) -> str:
    return f"({percent(share.low)} to {percent(share.high)})"


def figure(value: str | Share | Badge) -> str:
    """Format a headline's value, or any share with its interval."""
    if isinstance(value, str):
        return value
    if isinstance(value, Badge):
        return value.word
    return "n/a" if value.value is None else f"{percent(value.value)} {interval(value)}"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def duration(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def clipped(text: str, width: int = 120) -> str:
    return text if len(text) <= width else f"{text[:width]}…"


def quoted(text: str, width: int = 60) -> str:
    return f'"{text}"' if len(text) <= width else f'"{text[:width]}..."'


def listing(names: Iterable[str], most: int = 20) -> str:
    """Join the first `most` distinct names, and count the rest."""
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    return ", ".join(clipped(name, 40) for name in distinct[:most]) + more


def words_of(key: str) -> str:
    return key.replace("_", " ")


def target_name(target: TargetInfo) -> str:
    """Return a target's name and version, with its model if the name does not say it."""
    model = target.config.get("model")
    with_model = f"({model})" if isinstance(model, str) and model not in target.name else None
    if target.name == "outputs":  # what `score` stores if it is given no name
        return "A redactor's saved outputs"
    return " ".join(filter(None, [target.name, target.version, with_model]))
