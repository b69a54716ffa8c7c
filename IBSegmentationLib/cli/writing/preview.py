"""A picture of a result: the plain image above, the segments below, and a legend."""

import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from ...image.binning import blend_of_rank_and_intensity
from ...volumes.colour import single_channel
from ..terminal import size_of
from .overlays import Picture
from .planes import Plane, planes_through

TILE = 400
TITLE_HEIGHT = 36
_LEGEND_WIDTH = 400
_LINE_HEIGHT = 24
_OPACITY = 0.55
_TEXT = "#e8e8e8"


def write_preview(pictures: Sequence[Picture], path: Path) -> None:
    blocks = list(map(_block, pictures))
    sheet = Image.new("RGB", (max(block.width for block in blocks), blocks[0].height * len(blocks)))
    for index, block in enumerate(blocks):
        sheet.paste(block, (0, index * block.height))
    sheet.save(path, compress_level=1)


def _block(picture: Picture) -> Image.Image:
    scan = picture.scan
    planes = planes_through(single_channel([scan], "the image")[0], picture.labels, picture.focus)
    span_mm = max(plane.span_mm for plane in planes)
    window = _window(planes, is_whole=picture.focus is not None)
    palette = np.array([(0, 0, 0), *(ImageColor.getrgb(segment["colour"]) for segment in picture.segments)])
    block = Image.new("RGB", (len(planes) * TILE + _LEGEND_WIDTH, TITLE_HEIGHT + 2 * TILE))
    pen = ImageDraw.Draw(block)
    pen.font = ImageFont.load_default(16)
    pen.text((10, TITLE_HEIGHT / 2), picture.title, _TEXT, anchor="lm")
    for column, plane in enumerate(planes):
        shades = np.nan_to_num(np.interp(plane.voxels, *window)).astype(np.uint8)
        grey = plane.drawn(shades, TILE, span_mm, Image.Resampling.BILINEAR)[..., None].repeat(3, axis=-1)
        shown = plane.drawn(plane.labels.astype(np.int32), TILE, span_mm, Image.Resampling.NEAREST)
        tinted = np.where(shown[..., None] > 0, (1 - _OPACITY) * grey + _OPACITY * palette[shown], grey)
        for row, tile in enumerate((grey, tinted.astype(np.uint8))):
            corner = (column * TILE, TITLE_HEIGHT + row * TILE)
            block.paste(Image.fromarray(tile), corner)
            if scan.has_orientation:
                _name_sides(pen, plane, *corner)
    _legend(pen, picture.segments, len(planes) * TILE + 16)
    return block


def _window(planes: Sequence[Plane], *, is_whole: bool) -> tuple[np.ndarray, np.ndarray]:
    """Intensities and their shades of grey, from the voxels on show: all of them, or the segmented ones.

    Half linear and half equalised, so that soft tissue keeps its contrast beside bone in a CT. Voxels count by their
    brightness, since equalising the dark ones would only bring out the noise in the air.
    """
    values = np.concatenate(
        [plane.voxels[np.isfinite(plane.voxels) if is_whole else plane.labels > 0] for plane in planes]
    ).astype(float)
    low, high = np.quantile(values, (0.005, 0.995))
    if low == high:
        return np.array([low]), np.array([128])
    levels, counts = np.unique(values.clip(low, high), return_counts=True)
    return levels, 255 * blend_of_rank_and_intensity(levels, counts * (levels - low), 0.5)


def _name_sides(pen: ImageDraw.ImageDraw, plane: Plane, x: int, y: int) -> None:
    near, middle, far = 12, TILE // 2, TILE - 12
    places = ((near, middle), (middle, near), (far, middle), (middle, far))
    for letter, (right, down) in zip(plane.view.sides, places, strict=True):
        pen.text((x + right, y + down), letter, _TEXT, anchor="mm", stroke_width=2, stroke_fill="black")
    pen.text((x + 8, y + near), plane.view.name, _TEXT, anchor="lm", stroke_width=2, stroke_fill="black")


def _without_accents(name: str) -> str:
    """Pillow's own font would draw a box for an accented letter."""
    letters = unicodedata.normalize("NFKD", name.replace("ß", "ss"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _legend(pen: ImageDraw.ImageDraw, segments: Sequence[Mapping[str, Any]], x: int) -> None:
    shown = segments[: 2 * TILE // _LINE_HEIGHT - 1]
    y = TITLE_HEIGHT + _LINE_HEIGHT // 2
    for segment in shown:
        pen.rectangle((x, y - 8, x + 16, y + 8), segment["colour"])
        pen.text((x + 26, y), f"{_without_accents(segment['name'])}, {size_of(segment)}", _TEXT, anchor="lm")
        y += _LINE_HEIGHT
    if len(segments) > len(shown):
        pen.text((x + 26, y), f"and {len(segments) - len(shown):,} more", _TEXT, anchor="lm")
