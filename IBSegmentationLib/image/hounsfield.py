"""The tissues of a CT. Hounsfield units are physical, so the same bounds hold for every patient."""

from collections.abc import Sequence

import numpy as np

from ..arrays.shapes import holes_in_slices, pieces_touching
from ..progress import Progress

GAS, FAT, SOFT_TISSUE, BONE = 1, 2, 3, 4
# The least that fat, soft tissue and bone have.
BOUNDS_HU = (-500, -30, 100)
_CORTEX_HU = 250


def label_ct(values: np.ndarray, body: np.ndarray, spacing: Sequence[float], progress: Progress) -> np.ndarray:
    labels = np.ones(values.shape, np.uint8)
    for bound in BOUNDS_HU[:2]:
        labels += values >= bound
    progress(0.3)
    bone = pieces_touching(body & (values >= BOUNDS_HU[2]), values >= _CORTEX_HU)
    labels[bone | holes_in_slices(bone, 0)] = BONE
    labels *= body
    progress(1)
    return labels
