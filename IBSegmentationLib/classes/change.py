"""Where the image shows tissue that the control does not lead one to expect."""

from functools import partial

import numpy as np
from scipy import ndimage

from ..arrays.blocks import for_each, spans
from ..image.scan import Scan
from ..information.tables import dense, joint_counts
from ..settings import CHANGED_ABOVE
from .control import Control

# A pair of class and control bin is wholly suspect when it is this much rarer than if the two were unrelated.
_RARITY = 0.4
# It also is when the bin is this much less typical of the class than of another: from not at all, to wholly.
_UNTYPICAL = (0.2, 0.1)
# The neighbourhood's radius in voxels, and at how many radii it ends.
_RADIUS, _TRUNCATE = 1.5, 2.5
# Some tissue looks the same before and after, so a changed neighbourhood need not be suspect throughout.
_SUSPECT_SHARE = 0.45


def change_map(scan: Scan, labels: np.ndarray, count: int, control: Control) -> np.ndarray:
    """From 0 to 1 for each voxel; 0 where either volume has no data."""
    codes, bins = control.guide.codes, control.guide.count
    change = np.zeros(labels.shape, np.float32)
    radius = _RADIUS * np.median(scan.spacing) / np.array(scan.spacing)
    margin = int(np.ceil(_TRUNCATE * radius[0]))
    trusted = codes.copy()

    def smooth(suspicion: np.ndarray, layers: slice) -> None:
        start = max(layers.start - margin, 0)
        around = slice(start, layers.stop + margin)
        cells = np.multiply(labels[around], bins + 1, dtype=np.intp)
        cells += codes[around]
        share = ndimage.gaussian_filter(suspicion.take(cells, mode="clip"), radius, truncate=_TRUNCATE)
        share = share[layers.start - start : layers.stop - start] * ((labels[layers] > 0) & (codes[layers] < bins))
        np.copyto(trusted[layers], bins, where=share > _SUSPECT_SHARE)
        change[layers] = np.minimum(share, 1) ** np.float32(np.log(CHANGED_ABOVE) / np.log(_SUSPECT_SHARE))

    # A large change makes its own pairs common, so they are counted again without it.
    for _ in range(2):
        suspicion = _suspicion(dense(joint_counts(labels, trusted, (count + 1, bins))))
        for_each(partial(smooth, suspicion), spans(len(labels), 6 * margin))
    return change


def _suspicion(table: np.ndarray) -> np.ndarray:
    """For each label and bin, from 0 for a usual pair to 1 for one that should not occur."""
    table[0] = 0
    chance = np.outer(table.sum(axis=1), table.sum(axis=0)) / max(table.sum(), 1)
    ratio = (table + 1) / (chance + 1)
    # Where a good part of a small tumour is resected, its bins are in fluid no more rarely than by chance. But they
    # are far more typical of what is left of the tumour.
    against_best = ratio / ratio.max(axis=0)
    suspicion = np.maximum(_ramp(ratio, 1, _RARITY), _ramp(against_best, *_UNTYPICAL))
    return np.pad(suspicion, ((0, 0), (0, 1))).astype(np.float32)


def _ramp(ratio: np.ndarray, none_at: float, full_at: float) -> np.ndarray:
    return np.clip(np.log(ratio / none_at) / np.log(full_at / none_at), 0, 1)
