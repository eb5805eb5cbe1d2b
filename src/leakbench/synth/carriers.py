"""Composes the bundled carrier texts, which hold no identifier."""

import re
from math import prod
from pathlib import Path
from random import Random

from msgspec import Struct

from leakbench.config import read_toml
from leakbench.errors import LeakbenchError
from leakbench.files import file_sha256
from leakbench.suites.documents import DEFAULT_ROWS, SourceText, TextSample

_FOLDER = Path(__file__).parents[1] / "data" / "carriers"
_GAP = re.compile(r"\{(\w+)\}")


class Carriers(Struct, forbid_unknown_fields=True):
    """Holds texts in which each `{name}` stands for one of the paragraphs of that name."""

    texts: list[str]
    paragraphs: dict[str, list[str]]


def compose_carriers(name: str, rows: int | None, seed: int) -> TextSample:
    """Return distinct carrier texts. A smaller sample is the start of a larger one."""
    path = _FOLDER / f"{name}.toml"
    carriers, rows = read_toml(path, Carriers), rows or DEFAULT_ROWS
    paragraphs = carriers.paragraphs
    total = sum(prod(len(paragraphs[gap]) for gap in _GAP.findall(it)) for it in carriers.texts)
    if rows > total:
        raise LeakbenchError(
            f"The bundled {name} texts make {total:,} distinct rows, not {rows:,}. "
            "Lower --rows, or name a corpus."
        )
    random = Random(f"carriers {seed}")
    texts: dict[str, None] = {}
    while len(texts) < rows:
        text = random.choice(carriers.texts).strip()
        texts[_GAP.sub(lambda gap: random.choice(paragraphs[gap[1]]), text)] = None
    documents = [SourceText(f"{name}-{number}", text) for number, text in enumerate(texts, 1)]
    return TextSample(documents, file_sha256(path), None, total, {})
