"""The fine regions that refined regions are made of: connected, and with their boundaries on the anatomy."""

import numpy as np

from ..arrays.blocks import index_type, look_up
from ..image.binning import Bins
from ..image.patches import neighbour_weights
from ..image.pyramid import Pyramid
from ..image.scan import Scan
from ..image.statistics import Totals
from ..information.tables import joint_counts
from ..progress import Progress
from .boundaries import refine_regions
from .merging import Hierarchy
from .moments import quick_regions
from .pieces import connected_pieces

FINE_REGIONS = 600
# How far voxels are pooled. Coarser cells lose the faint rim of a tumour.
_MOST_CELLS, _FEWEST_CELLS, _VOXELS_PER_CELL = 900_000, 20_000, 2
# The boxes, as a multiple of the square root of the cells, and how many of them make a fine region.
_BOXES, _BOXES_PER_REGION = 14, 8
# Smaller boxes than this would measure noise.
_CELLS_PER_BOX = 6
# The rounds that boundaries move for: of the fine regions, and then of their groups.
_ROUNDS, _LAST_ROUNDS = 3, 3
# The faces of boxes lie further from the anatomy when no pooled step has moved them.
_BOX_ROUNDS = 6
# The groups, as a multiple of the suggested count.
_GROUPS = 2


def quickly_refined(scan: Scan, bins: Bins, progress: Progress) -> tuple[np.ndarray, Hierarchy]:
    """All but the last step is done on pooled voxels. Returns each voxel's fine region, and their merges."""
    most = min(max(scan.voxels / _VOXELS_PER_CELL, _FEWEST_CELLS), _MOST_CELLS)
    pyramid = Pyramid(scan, most, progress.part(0, 0.1, "Splitting"))
    boxes = min(int(_BOXES * pyramid.scan.voxels**0.5), max(pyramid.scan.voxels // _CELLS_PER_BOX, 8))
    labels = quick_regions(pyramid.top, boxes, fine_count(boxes), progress.part(0.1, 0.2, "Splitting"))
    labels, groups = _grouped(pyramid.scan, pyramid.bins(bins.count), labels, progress.part(0.2, 0.35, "Refining"))
    labels = pyramid.descend(labels, progress.part(0.35, 0.45, "Refining"))
    del pyramid
    labels = _moved(scan, bins, labels, groups, _LAST_ROUNDS, progress.part(0.45, 0.75, "Refining"))
    return _merged(scan, bins, labels, groups, progress.part(0.75, 1, "Merging"))


def refined(scan: Scan, bins: Bins, labels: np.ndarray, progress: Progress) -> tuple[np.ndarray, Hierarchy]:
    """The same from given regions, numbered from 1. When they are many, each is refined on its own."""
    if (count := int(labels.max())) > FINE_REGIONS:
        groups = np.arange(count + 1, dtype=labels.dtype)
    else:
        labels, groups = _grouped(scan, bins, labels, progress.part(0, 0.5, "Refining"))
    labels = _moved(scan, bins, labels, groups, _BOX_ROUNDS, progress.part(0.5, 0.8, "Refining"))
    return _merged(scan, bins, labels, groups, progress.part(0.8, 1, "Merging"))


def fine_count(boxes: int) -> int:
    return min(max(boxes // _BOXES_PER_REGION, 32), boxes, FINE_REGIONS)


def labels_by_brightness(totals: Totals, regions: np.ndarray) -> np.ndarray:
    """Each box's label, given its region, and 0 for the excluded voxels, whose totals come last."""
    ranks = Totals(np.bincount(regions, totals.sizes[:-1]), np.bincount(regions, totals.sums[:-1])).ranks()
    return np.append(ranks[regions], ranks.dtype.type(0))


def _grouped(scan: Scan, bins: Bins, labels: np.ndarray, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    """Refines the regions, and finds the suggested groups of them, whose histograms are surer and outvote noise."""
    alone = np.arange(int(labels.max()) + 1, dtype=labels.dtype)
    labels = _moved(scan, bins, labels, alone, _ROUNDS, progress.part(0, 0.7))
    pieces, draft = _merged(scan, bins, labels, alone, progress.part(0.7, 1))
    group = draft.regions(min(draft.suggested * _GROUPS, len(draft.curve.counts)))
    groups = np.roll(labels_by_brightness(Totals.of(pieces, scan.values, len(group) + 1), group), 1)
    count = len(groups) - 1
    return look_up(np.roll(np.arange(count + 1, dtype=index_type(count)), -1), pieces), groups


def _moved(
    scan: Scan, bins: Bins, labels: np.ndarray, groups: np.ndarray, rounds: int, progress: Progress
) -> np.ndarray:
    return refine_regions(labels, groups, bins, neighbour_weights(labels.shape, scan.spacing), rounds, progress)


def _merged(
    scan: Scan, bins: Bins, labels: np.ndarray, groups: np.ndarray, progress: Progress
) -> tuple[np.ndarray, Hierarchy]:
    pieces, count, contacts = connected_pieces(labels, groups, scan.spacing, progress.part(0, 0.8))
    table = joint_counts(pieces, bins.codes, (count, bins.count), progress.part(0.8, 0.9))
    return pieces, Hierarchy(table, contacts, "compact", progress.part(0.9, 1))
