"""Composes the bundled carrier texts, which hold no identifier."""

import re
from math import prod
from pathlib import Path
from random import Random

from leakbench.config import read_toml
from leakbench.errors import LeakbenchError
from leakbench.files import file_sha256
from leakbench.suites.documents import DEFAULT_ROWS, SourceText, TextSample
from leakbench.synth.locales import Locale
from leakbench.synth.records import Carriers

_FOLDER = Path(__file__).parents[1] / "data" / "carriers"
_DRAWS_A_ROW = 1000  # limited, since different paragraphs can add up to one text
_GAP = re.compile(r"\{(\w+)\}")


def compose_carriers(source: str | Locale, rows: int | None, seed: int) -> TextSample:
    """Return distinct texts of a bundled set or a locale. A smaller sample starts a larger one."""
    if isinstance(source, Locale):
        path, carriers = source.path, source.file.carriers
    else:
        path = _FOLDER / f"{source}.toml"
        carriers = read_toml(path, Carriers)
    name, paragraphs = path.stem, carriers.paragraphs
    if missing := set(_GAP.findall(" ".join(carriers.texts))) - paragraphs.keys():
        raise LeakbenchError(f"{path}, carriers.paragraphs: add a list named {min(missing)}.")
    total = sum(
        prod(len(set(paragraphs[gap])) for gap in _GAP.findall(text))
        for text in set(map(str.strip, carriers.texts))
    )
    rows = rows or min(DEFAULT_ROWS, total)
    if rows > total:
        raise LeakbenchError(
            f"The bundled {name} texts make {total:,} distinct rows, not {rows:,}. "
            "Lower --rows, or name a corpus."
        )
    random = Random(f"carriers {seed}")
    texts: dict[str, None] = {}
    for _ in range(rows * _DRAWS_A_ROW):
        if len(texts) == rows:
            break
        text = random.choice(carriers.texts).strip()
        texts[_GAP.sub(lambda gap: random.choice(paragraphs[gap[1]]), text)] = None
    documents = [SourceText(f"{name}-{number}", text) for number, text in enumerate(texts, 1)]
    return TextSample(documents, file_sha256(path), None, total, {})
