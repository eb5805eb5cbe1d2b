"""Calls two real redactors of files, as `py:` targets in an environment of their own.

nophi uses PyMuPDF, which is AGPL, so leakbench never imports it.
"""

from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any


@cache
def _analyzer() -> Any:
    from presidio_analyzer import AnalyzerEngine

    return AnalyzerEngine()


def nophi(source: Path, target: Path) -> None:
    """Call nophi's handler with a local Presidio, since its own command downloads models."""
    from nophi.redactor import build_anonymizer, make_operators

    kind = Path(source).suffix[1:]
    handler = import_module(f"nophi.handlers.{kind}")
    process = getattr(handler, f"process_{kind}")
    document, _ = process(source, _analyzer(), None, build_anonymizer(), make_operators(None))
    getattr(handler, f"write_{kind}")(document, target)


def presidio_image_redactor(source: Path, target: Path) -> None:
    from PIL import Image
    from presidio_image_redactor import ImageAnalyzerEngine, ImageRedactorEngine

    engine = ImageRedactorEngine(ImageAnalyzerEngine(_analyzer()))
    engine.redact(Image.open(source), (0, 0, 0)).save(target)
