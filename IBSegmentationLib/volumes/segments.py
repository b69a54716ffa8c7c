"""A segment as it is written, the same in Slicer and in files: its ID, name, colour and tags."""

import colorsys
from dataclasses import dataclass

# Past this count a labelmap is made in place of segments: Slicer draws and lists each segment on its own.
MAX_SEGMENTS = 1000
TAG_PREFIX = "IBSegmentation."
# The tag of a segment that is mostly air, table or padding. Its surface would be a box round the others.
SURROUNDS = f"{TAG_PREFIX}surrounds"
# Raised when the meaning of a tag changes.
FORMAT_VERSION = 1

# Multiples of these fractions never repeat and stay evenly spread, so close labels get distant colours.
_HUE_STEP = (5**0.5 - 1) / 2
_SATURATION_STEP = 2**0.5 - 1
_BRIGHTNESS_STEP = 3**0.5 - 1


@dataclass(frozen=True)
class Segment:
    """`label` is the segment's value in the labels; `colour` is red, green and blue from 0 to 1."""

    id: str
    label: int
    name: str
    colour: tuple[float, float, float]
    tags: dict[str, str]


def label_colour(label: int) -> tuple[float, float, float]:
    steps = label - 1
    red, green, blue = colorsys.hsv_to_rgb(
        (0.58 + steps * _HUE_STEP) % 1,
        0.8 - 0.35 * (steps * _SATURATION_STEP % 1),
        0.97 - 0.3 * (steps * _BRIGHTNESS_STEP % 1),
    )
    # Whole 8-bit levels come back unchanged from Slicer's colour pickers and tables.
    return round(red * 255) / 255, round(green * 255) / 255, round(blue * 255) / 255
