"""Finding the voxels that hold no data."""

from collections.abc import Sequence
from functools import reduce
from itertools import product
from operator import and_, or_

import numpy as np

from ..arrays.blocks import distinct
from ..arrays.runs import Runs
from ..notes import Note

_CORNER_SIDE = 3
_CORNER_SHARE = 0.75
# With this few values the image is a labelmap or a noiseless phantom, whose background is a class like any other.
_FEW_VALUES = 32
# Unless it alone is below this, where scanners put their padding and no CT has data.
_BELOW_AIR = -1100

# Voxels that do not count, and the reason, worded to follow "These voxels".
Gap = tuple[np.ndarray, str]


def find_missing(
    channels: Sequence[np.ndarray], padding: float | str | None, name: str, mask: np.ndarray | None = None
) -> tuple[np.ndarray | None, list[Note]]:
    """Which voxels of a 3-D image are padding or not finite (None if none are), and notes on those in the mask."""
    return left_out(gaps_in(channels, padding), name, mask)


def gaps_in(channels: Sequence[np.ndarray], padding: float | str | None) -> list[Gap]:
    """A voxel is padding only if it is so in every channel: pure red is no padding, though its green is zero."""
    kinds = []
    if floats := [channel for channel in channels if channel.dtype.kind == "f"]:
        kinds.append((reduce(or_, (~np.isfinite(channel) for channel in floats)), "are NaN or infinite"))
    values = [surrounding_value(channel) if padding == "auto" else padding for channel in channels]
    if all(value is not None for value in values):
        equal = reduce(and_, (channel == value for channel, value in zip(channels, values, strict=True)))
        named = ", ".join(dict.fromkeys(f"{value:g}" for value in values))
        if padding == "auto":
            kinds.append((_outer_part(equal), f"are padding (the value {named}, which surrounds it)"))
        else:
            kinds.append((equal, f"are padding (the value {named})"))
    return kinds


def left_out(gaps: Sequence[Gap], name: str, mask: np.ndarray | None) -> tuple[np.ndarray | None, list[Note]]:
    """The union of the gaps that reach into the mask (None if none do), and a note on each."""
    missing, notes = None, []
    for voxels, reason in gaps:
        count = np.count_nonzero(voxels if mask is None else voxels & mask)
        if count:
            missing = voxels if missing is None else missing | voxels
            notes.append(Note(f"{count:,} voxels of {name} {reason} and were left out.", "excluded"))
    return missing, notes


def surrounding_value(image: np.ndarray) -> np.generic | None:
    """The value that fills the image's corners, if there is one."""
    ends = (slice(_CORNER_SIDE), slice(-_CORNER_SIDE, None))
    corners = np.concatenate([image[corner].ravel() for corner in product(ends, repeat=3)])
    values, counts = np.unique(corners, return_counts=True)
    value = values[counts.argmax()]
    if counts.max() < _CORNER_SHARE * corners.size or not np.isfinite(value):
        return None
    for sample in (image[::5, ::7, ::3], image):
        present = distinct(sample)
        present = present[np.isfinite(present) & (present != value)]
        if len(present) >= _FEW_VALUES:
            return value
    return value if float(value) < _BELOW_AIR and len(present) and present[0] >= _BELOW_AIR else None


def _outer_part(equal: np.ndarray) -> np.ndarray:
    """The true voxels that are connected to an edge of the volume. A face would not do: anatomy is cut by faces."""
    sides = [side for side in equal.shape if side > 1]
    shape = (1,) * (3 - len(sides)) + tuple(sides)
    runs = Runs(np.ascontiguousarray(equal).reshape(shape))
    true = np.flatnonzero(runs.values)
    layer, row, column = np.unravel_index(runs.starts[true], shape)
    borders = ((column == 0) | (column + runs.lengths[true] == shape[2])).astype(np.int8)
    borders += (row == 0) | (row == shape[1] - 1)
    borders += (layer == 0) | (layer == shape[0] - 1)
    borders -= len(sides) == 1
    pieces = runs.pieces()
    outer = np.zeros(pieces.max() + 1, bool)
    outer[pieces[true[borders >= 2]]] = True
    return runs.paint(outer[pieces]).reshape(equal.shape)
