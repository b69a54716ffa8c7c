"""Generated whole patients, with what surrounds them."""

from functools import cache

import numpy as np
from scipy import ndimage

from IBSegmentationLib.phantom import head_pair

# The means of air, fluid, grey matter, white matter, a tumour, skull and scalp.
CONTRASTS = {
    "T1": (0, 200, 520, 760, 1200, 60, 950),
    "T2": (0, 1150, 520, 360, 870, 40, 600),
    "FLAIR": (0, 90, 620, 480, 1000, 40, 500),
}
HEAD_SPACING = (190 / 72,) * 3
CT_SPACING = (5, 2.5, 2.5)


@cache
def head_labels():
    brain = np.pad(head_pair(72).labels, 6).astype(int)
    outside = ndimage.distance_transform_edt(brain == 0, HEAD_SPACING)
    return np.select([outside == 0, outside < 6.5, outside < 13], [brain, 5, 6])


def head(contrast="T1", noise=20):
    real, imaginary = np.random.default_rng(0).normal(0, noise, (2, *head_labels().shape))
    return np.hypot(np.array(CONTRASTS[contrast])[head_labels()] + real, imaginary).astype(np.float32)


def chest():
    """A CT with a table, a blanket and padding, and its tissues. The lungs and the spine run out of the scan."""
    _, y, x = np.indices((16, 128, 140)) * np.reshape(CT_SPACING, (3, 1, 1, 1))
    x, y = x - 172, y - 150
    trunk, spine = np.hypot(x / 140, y / 100), np.hypot(x, y - 55)
    lungs = np.hypot((np.abs(x) - 65) / 38, y / 55) < 1
    tissues = np.select([spine < 20, lungs, trunk < 0.87, trunk < 1], [4, 1, 3, 2])
    units = np.array([-1000, -850, -100, 45, 160])[tissues]
    units[(spine > 16) & (spine < 20)] = 700
    units[(trunk > 1.08) & (trunk < 1.15) & (y < 0)] = -900
    units[(np.abs(np.abs(y - 125) - 14) < 2) & (np.abs(x) < 120)] = 250
    units = units + np.random.default_rng(0).normal(0, 10, units.shape)
    return np.where(np.hypot(x, y) < 185, units, -3024).astype(np.int16), tissues
