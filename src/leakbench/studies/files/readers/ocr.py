"""Reads the text in pixels, with the models that come inside rapidocr's wheel."""

import hashlib
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageChops, ImageOps

from leakbench.errors import LeakbenchError

_SMALLEST = 7  # pixels, under which no letter can be read
_TILE, _OVERLAP = 2000, 400  # the engine would shrink a larger picture, and lose its small print
_SMALL_SIDE, _MARGIN = 400, 16
_FAINTEST = 6  # of 255
_LEGIBLE, _SURE = 0.5, 0.9  # the engine's scores
_MOST_REMEMBERED = 256

_remembered: dict[bytes, str] = {}


class _Piece(NamedTuple):
    box: Any
    text: str
    score: float


def read_pixels(image: Image.Image) -> str:
    """Return a picture's lines of text. A picture that was read lately is not read again."""
    image = _without_margins(as_rgb(image))
    if min(image.size) < _SMALLEST:
        return ""
    key = hashlib.sha256(b"%d " % image.width + image.tobytes()).digest()
    if key not in _remembered:
        if len(_remembered) == _MOST_REMEMBERED:
            del _remembered[next(iter(_remembered))]
        _remembered[key] = "\n".join(line for tile in _tiles(image) for line in _lines(tile))
    return _remembered[key]


def as_rgb(image: Image.Image) -> Image.Image:
    """Return a picture as it looks, on a background against which it can be seen."""
    if image.mode.startswith(("I", "F")):  # `convert` would clip deep greys to white
        deep = np.asarray(image, dtype=np.float32)
        image = Image.fromarray((deep * (255 / max(float(deep.max()), 1))).astype(np.uint8))
    if image.has_transparency_data:
        image = image.convert("RGBA")
        is_light = np.asarray(image.convert("L"))[np.asarray(image)[..., 3] > 0] > 200
        is_all_light = is_light.size and is_light.all()
        background = Image.new("RGBA", image.size, "black" if is_all_light else "white")
        image = Image.alpha_composite(background, image)
    return image.convert("RGB")


def _without_margins(image: Image.Image) -> Image.Image:
    corner = Image.new("RGB", image.size, image.getpixel((0, 0)))
    ink = ImageChops.difference(image, corner).point(lambda level: 255 * (level > _FAINTEST))
    return image.crop(ink.getbbox() or (0, 0, 0, 0))


def _tiles(image: Image.Image) -> list[Image.Image]:
    if max(image.size) < _SMALL_SIDE:
        return [image.resize((2 * image.width, 2 * image.height), Image.Resampling.LANCZOS)]
    if max(image.size) <= _TILE:
        return [image]
    width, height = image.size
    lefts, tops = (range(0, max(side - _OVERLAP, 1), _TILE - _OVERLAP) for side in image.size)
    boxes = [(x, y, min(x + _TILE, width), min(y + _TILE, height)) for y in tops for x in lefts]
    # The whole is read too, for a long value that a tile's edge cuts.
    return [ImageOps.contain(image, (_TILE, _TILE)), *map(image.crop, boxes)]


def _lines(image: Image.Image) -> list[str]:
    """Read a picture, and read it upside down too if any line is in doubt.

    The engine's own guess at a line's direction is not used, since it turns many long lines over.
    """
    pixels = np.asarray(image)
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    colour = tuple(int(each) for each in np.median(border, axis=0))
    image = ImageOps.expand(image, _MARGIN, colour)
    upright = _pieces(image)
    if all(each.score >= _SURE for each in upright):
        return _joined(upright, _LEGIBLE)
    readings = upright, _pieces(image.rotate(180))
    worse, better = sorted(readings, key=lambda pieces: sum(each.score for each in pieces))
    return _joined(better, _LEGIBLE) + _joined(worse, _SURE)


def _pieces(image: Image.Image) -> list[_Piece]:
    result = _engine()(image, use_cls=False, text_score=0)
    found = zip(result.boxes, result.txts, result.scores, strict=True) if result.txts else ()
    return [_Piece(*each) for each in found]


def _joined(pieces: list[_Piece], least_score: float) -> list[str]:
    """Join the pieces that stand side by side."""
    lines: list[str] = []
    bottom = right = 0.0
    for box, text, _ in (each for each in pieces if each.score >= least_score):
        if lines and box[:, 1].mean() < bottom and box[:, 0].mean() > right:
            lines[-1] += f" {text}"
        else:
            lines.append(text)
        right, bottom = box.max(axis=0)
    return lines


@cache
def _engine() -> Any:
    try:
        from rapidocr import RapidOCR

        return RapidOCR(
            params={
                "Global.log_level": "critical",
                "Global.max_side_len": _TILE + 2 * _MARGIN,
                "Det.limit_side_len": 64,  # by default a narrow strip is enlarged to a page
                "EngineConfig.onnxruntime.intra_op_num_threads": 1,
            }
        )
    except Exception as error:
        raise LeakbenchError(
            f"The OCR engine did not load ({type(error).__name__}). Install `leakbench[files]` "
            "again, or raise `read_memory_bytes` under [limits] in leakbench.toml."
        ) from None
