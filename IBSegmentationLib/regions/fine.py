"""The fine regions that refined regions are made of: connected, and with their boundaries on the anatomy."""

from functools import partial

import numpy as np

from ..arrays.blocks import tally
from ..image.binning import Bins
from ..image.patches import neighbour_weights
from ..image.pyramid import Pyramid, levels_of
from ..image.scan import Scan
from ..information.tables import joint_counts
from ..progress import Progress
from .boundaries import refine_regions
from .compact import merge_compactly
from .merging import Hierarchy
from .moments import quick_regions
from .pieces import connected_pieces

FINE_REGIONS = 600
# How far voxels are pooled. Coarser cells lose the faint rim of a tumour.
_MOST_CELLS, _FEWEST_CELLS, _VOXELS_PER_CELL = 900_000, 20_000, 2
# The boxes, as a multiple of the square root of the cells, and how many of them make a fine region.
_BOXES, _BOXES_PER_REGION = 14, 8
# Boxes of fewer cells than the first figure take time and add nothing, but a small image gets so many boxes,
# down to the second figure, below which they would measure noise.
_CELLS_PER_BOX, _ENOUGH_BOXES, _FEWEST_CELLS_PER_BOX = 32, 400, 6
_FEWEST_REGIONS = 64
# The rounds that boundaries move for: of the fine regions, and then of their groups.
_ROUNDS, _LAST_ROUNDS = 3, 3
# The faces of boxes lie further from the anatomy when no pooled step has moved them.
_BOX_ROUNDS = 6


def quickly_refined(scan: Scan, bins: Bins, progress: Progress) -> tuple[np.ndarray, Hierarchy]:
    """All but the last step is done on pooled voxels. Returns each voxel's fine region, and their merges."""
    most = min(max(scan.voxels / _VOXELS_PER_CELL, _FEWEST_CELLS), _MOST_CELLS)
    pyramid = Pyramid(scan, most, progress.part(0, 0.1, "Splitting"))
    boxes = _box_count(pyramid.scan.voxels)
    labels, groups = quick_regions(pyramid.top, boxes, fine_count(boxes), progress.part(0.1, 0.2, "Splitting"))
    labels = _moved_apart(pyramid.scan, pyramid.bins(bins.count), labels, progress.part(0.2, 0.35, "Refining"))
    labels = pyramid.descend(labels, progress.part(0.35, 0.45, "Refining"))
    centres = _centres(bins, pyramid.levels)
    del pyramid
    labels, shades = _moved(scan, bins, labels, groups, _LAST_ROUNDS, progress.part(0.45, 0.75, "Refining"))
    return _merged(scan, bins, centres, labels, shades, progress.part(0.75, 1, "Merging"))


def refined(
    scan: Scan, bins: Bins, labels: np.ndarray, groups: np.ndarray, progress: Progress
) -> tuple[np.ndarray, Hierarchy]:
    """The same from given regions and their groups, both numbered from 1."""
    centres = _centres(bins, levels_of(scan, progress.part(0, 0, "Refining")))
    if groups.max() < len(groups) - 1:
        labels = _moved_apart(scan, bins, labels, progress.part(0, 0.4, "Refining"))
    labels, shades = _moved(scan, bins, labels, groups, _BOX_ROUNDS, progress.part(0.4, 0.8, "Refining"))
    return _merged(scan, bins, centres, labels, shades, progress.part(0.8, 1, "Merging"))


def fine_count(boxes: int) -> int:
    return min(max(boxes // _BOXES_PER_REGION, _FEWEST_REGIONS), boxes, FINE_REGIONS)


def _box_count(cells: int) -> int:
    wanted = min(int(_BOXES * cells**0.5), max(cells // _CELLS_PER_BOX, _ENOUGH_BOXES))
    return min(wanted, max(cells // _FEWEST_CELLS_PER_BOX, 8))


def _centres(bins: Bins, levels: np.ndarray) -> np.ndarray:
    """Where each bin lies along each channel. Those of a single channel are its levels already."""
    if len(levels) == 1:
        return np.arange(bins.count, dtype=float)[np.newaxis]
    return np.array([tally(bins.codes, bins.count + 1, channel)[:-1] for channel in levels]) / bins.sizes


def _moved_apart(scan: Scan, bins: Bins, labels: np.ndarray, progress: Progress) -> np.ndarray:
    """With each region as a group of its own."""
    return _moved(scan, bins, labels, np.arange(int(labels.max()) + 1, dtype=labels.dtype), _ROUNDS, progress)[0]


def _moved(
    scan: Scan, bins: Bins, labels: np.ndarray, groups: np.ndarray, rounds: int, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    return refine_regions(labels, groups, bins, neighbour_weights(labels.shape, scan.spacing), rounds, progress)


def _merged(
    scan: Scan, bins: Bins, centres: np.ndarray, labels: np.ndarray, shades: np.ndarray, progress: Progress
) -> tuple[np.ndarray, Hierarchy]:
    pieces, count, contacts = connected_pieces(labels, shades, scan.spacing, progress.part(0, 0.8))
    table = joint_counts(pieces, bins.codes, (count, bins.count), progress.part(0.8, 0.9))
    return pieces, Hierarchy(table, contacts, partial(merge_compactly, centres), progress.part(0.9, 1))
