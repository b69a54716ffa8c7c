"""Numbering regions by brightness. Numbers break ties later on, and these do not depend on which way the scan lies."""

import numpy as np

from ..arrays.blocks import look_up
from ..image.statistics import Totals
from ..information.curve import suggested_count
from .merging import WORTHWHILE

# The groups, as a multiple of the suggested count.
_GROUPS, _MOST_GROUPS = 4, 24


def labels_by_brightness(totals: Totals, regions: np.ndarray) -> np.ndarray:
    """Each box's label, given its region, and then 0 for the excluded voxels. Their totals, if given, come last."""
    sizes, sums = (np.bincount(regions, each[: len(regions)]) for each in (totals.sizes, totals.sums))
    ranks = Totals(sizes, sums).ranks()
    return np.append(ranks[regions], ranks.dtype.type(0))


def group_count(bits: np.ndarray, regions: int) -> int:
    """Groups of regions have surer histograms, which outvote noise. `bits` is what 1, 2, 3... of them keep."""
    return min(_GROUPS * suggested_count(bits, WORTHWHILE), _MOST_GROUPS, regions)


def grouped_labels(
    boxes: np.ndarray, totals: Totals, regions: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each voxel's label and each label's group, given each voxel's box and each box's region and group."""
    labels, group_labels = (labels_by_brightness(totals, each) for each in (regions, groups))
    group_of = np.zeros(int(labels.max()) + 1, group_labels.dtype)
    group_of[labels] = group_labels
    return look_up(labels, boxes), group_of
