"""The names, colours and tags of a result's segments."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .. import __version__
from ..result import Result
from ..volumes import Category
from ..volumes.segments import FORMAT_VERSION, TAG_PREFIX, Segment, label_colour

# A class takes the name of a control's segment from this overlap on. Two classes cannot both reach it.
COINCIDING_DICE = 0.8
# Such a name describes the intensities of the scan it was made on, so it is not handed on.
_OUR_NAME = re.compile(r"(Class|Region) \d+ \(.*\)")


def describe(result: Result, categories: Mapping[int, Category] | None = None) -> list[Segment]:
    """A segment for each label. The ID and the colour depend on the label alone.

    A class that coincides with one of the control's `categories` takes its name and colour.
    """
    tags = provenance(result)
    if result.ranges is None:
        means = np.asarray(result.statistics.mean).tolist()
        named = [(f"Region {label} (mean {_number(mean, 4)})", tags) for label, mean in enumerate(means, 1)]
    else:
        ranges = np.asarray(result.ranges).tolist()
        # Only raw ranges can be typed into the Threshold effect, which needs enough digits to tell neighbours apart.
        is_raw = not (result.settings.get("refine") or result.settings.get("correct_bias"))
        digits = _digits_to_tell_apart({value for ends in ranges for value in ends}) if is_raw else 4
        named = [
            (
                f"Class {label} ({_number(low, digits)} to {_number(high, digits)})",
                {**tags, f"{TAG_PREFIX}range": json.dumps([low, high])},
            )
            for label, (low, high) in enumerate(ranges, 1)
        ]
    segments = [
        Segment(f"IBSegmentation_{label}", label, name, label_colour(label), own_tags)
        for label, (name, own_tags) in enumerate(named, 1)
    ]
    if categories:
        for label, (value, dice) in result.overlaps().items():
            if dice >= COINCIDING_DICE and value in categories and not _OUR_NAME.fullmatch(categories[value].name):
                category = categories[value]
                segments[label - 1] = replace(segments[label - 1], name=category.name, colour=category.colour)
    return segments


def provenance(result: Result) -> dict[str, str]:
    """How the result was made. No value holds a `|` or a line break, which would end a tag in a `.seg.nrrd`."""
    return {
        f"{TAG_PREFIX}method": result.method,
        f"{TAG_PREFIX}settings": json.dumps(result.settings, sort_keys=True),
        f"{TAG_PREFIX}version": __version__,
        f"{TAG_PREFIX}format": str(FORMAT_VERSION),
    }


def _number(value: float, digits: int) -> str:
    """`value` to so many significant digits, but with all of those before the point."""
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"


def _digits_to_tell_apart(values: set[float]) -> int:
    return next((digits for digits in range(4, 17) if len({_number(v, digits) for v in values}) == len(values)), 17)
