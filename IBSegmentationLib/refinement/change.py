"""Where the image shows tissue that the control does not lead one to expect."""

import numpy as np
from scipy import ndimage

from ..binning import Bins
from ..blocks import for_each, slabs
from ..information import dense, joint_counts
from ..scan import Scan
from ..settings import CHANGED_ABOVE

# A pair of class and control bin is wholly suspect when it is this much rarer than if the two were unrelated.
_RARITY = 0.4
# The neighbourhood's radius, in voxels.
_RADIUS = 1.5
# Some tissue looks the same before and after, so a changed neighbourhood need not be suspect throughout.
_SUSPECT_SHARE = 0.45


def change_map(scan: Scan, labels: np.ndarray, count: int, control: Bins) -> np.ndarray:
    """From 0 to 1 for each voxel; 0 where either volume has no data."""
    codes, bins = control.codes, control.count
    change = np.zeros(labels.shape, np.float32)
    counted = (labels > 0) & (codes < bins)
    radius = _RADIUS * np.median(scan.spacing) / np.array(scan.spacing)
    trusted = codes
    # A large change makes its own pairs common, so they are counted again without it.
    for _ in range(2):
        suspicion = _suspicion(dense(joint_counts(labels, trusted, (count + 1, bins))))
        _look_up_pairs(suspicion, labels, codes, change)
        ndimage.gaussian_filter(change, radius, output=change, truncate=2.5)
        change *= counted
        trusted = np.where(change > _SUSPECT_SHARE, codes.dtype.type(bins), codes)
    return np.minimum(change, 1) ** np.float32(np.log(CHANGED_ABOVE) / np.log(_SUSPECT_SHARE))


def _suspicion(table: np.ndarray) -> np.ndarray:
    """For each label and bin, 0 if the pair is as common as chance or more, rising to 1 as it gets rarer."""
    table[0] = 0
    chance = np.outer(table.sum(axis=1), table.sum(axis=0)) / max(table.sum(), 1)
    ratio = (table + 1) / (chance + 1)
    return np.pad(np.clip(np.log(ratio) / np.log(_RARITY), 0, 1), ((0, 0), (0, 1))).astype(np.float32)


def _look_up_pairs(table: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    def look_up(layers: slice) -> None:
        out[layers] = table[rows[layers], columns[layers]]

    for_each(look_up, slabs(out))
