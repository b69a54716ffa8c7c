"""The names, colours and tags of a result's segments."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from .. import __version__
from ..result import Result
from ..volumes import TERMINOLOGY, Category
from ..volumes.segments import FORMAT_VERSION, TAG_PREFIX, Segment, label_colour
from .named import TissueResult

# A class takes the name of a control's segment from this overlap on. Two classes cannot both reach it.
COINCIDING_DICE = 0.8
# Such a name describes the intensities of the scan it was made on, so it is not handed on.
_OUR_NAME = re.compile(r"(Class|Region) \d+ \(.*\)")


def describe(result: Result, categories: Mapping[int, Category] | None = None) -> list[Segment]:
    """A segment for each label. The ID and the colour depend on the label alone, and the numbers on its voxels.

    A class that coincides with one of the control's `categories` takes its name, colour and terminology.
    """
    tags, statistics = provenance(result), result.statistics
    if isinstance(result, TissueResult):
        return [
            Segment(f"IBSegmentation_{label}", label, each.name, each.colour, tags | {TERMINOLOGY: each.terminology})
            for label, each in enumerate(result.tissues, 1)
        ]
    if result.ranges is None:
        means = statistics.mean.tolist()
        named = [(f"Region {label} (mean {_number(mean, 4)})", tags) for label, mean in enumerate(means, 1)]
    else:
        ranges = np.column_stack([statistics.minimum, statistics.maximum])
        ends = ranges[statistics.voxels > 0]
        # Ranges that do not overlap can be typed into the Threshold effect, given the digits to tell neighbours apart.
        digits = _digits_to_tell_apart(set(ends.ravel().tolist())) if np.all(ends[:-1, 1] < ends[1:, 0]) else 4
        named = [
            (
                f"Class {label} ({_number(low, digits)} to {_number(high, digits)})",
                {**tags, f"{TAG_PREFIX}range": json.dumps([low, high])},
            )
            if low <= high
            else (f"Class {label} (empty)", tags)
            for label, (low, high) in enumerate(ranges.tolist(), 1)
        ]
    segments = [
        Segment(f"IBSegmentation_{label}", label, name, label_colour(label), own_tags)
        for label, (name, own_tags) in enumerate(named, 1)
    ]
    if categories:
        for label, (value, dice) in result.overlaps().items():
            if dice >= COINCIDING_DICE and value in categories and not _OUR_NAME.fullmatch(categories[value].name):
                category = categories[value]
                own = segments[label - 1]
                coded = own.tags | ({TERMINOLOGY: category.terminology} if category.terminology else {})
                segments[label - 1] = replace(own, name=category.name, colour=category.colour, tags=coded)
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
