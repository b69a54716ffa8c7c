"""Which of the carried tumour is not there, though it is no cavity either: the walls have fallen in over it."""

import numpy as np

from ...arrays.shapes import closed, distance_to, grown
from .overlap import Overlap
from .sighting import Sighting

# A lining of the cavity this thin is within the registration's error at the wall, unless it looks like the tumour.
_THIN_MM = 2.0
# Thick slices add this share of their width to it.
_THIN_VOXELS = 0.35
# How far its look moves that limit, either way.
_SWAY_MM = 1.8


def gone(near: Overlap, found: Sighting, cavity: np.ndarray) -> np.ndarray:
    """`near` is evened."""
    spacing, unit = near.spacing, found.contrast.unit
    thin = _THIN_MM + _THIN_VOXELS * float(near.blur.max())
    left = near.tumour & ~cavity
    # The gaps in a ragged outline do not make it thin.
    body = closed(near.tumour, spacing, 2.5)
    thickness = distance_to(cavity, spacing, 8) + distance_to(~body, spacing, 8) - near.grid.step
    clear = np.isfinite(near.new) & ~near.within_blur(cavity, 0.5, 0.6)
    usual = found.expectation.at(near.old)[0]
    solid = left & clear & (thickness > thin + _SWAY_MM)
    if found.expectation.is_same_contrast:
        inside = usual
    else:
        inside = np.full_like(usual, np.median(near.new[solid]) if solid.any() else np.nan)
    outside = near.local_mean(near.new, clear & near.brain & ~grown(near.tumour, spacing, 1.5))
    # From -1 where it looks like its surroundings to 1 where it looks like the tumour, and near 0 if those are alike.
    gap = inside - outside
    look = ((2 * near.new - inside - outside) * gap / (gap**2 + np.float32(0.15 * unit) ** 2)).clip(-1, 1)
    look = np.nan_to_num(near.local_mean(look, left & clear & np.isfinite(look)))
    lining = left & (thickness + _SWAY_MM * look < thin) & grown(cavity, spacing, thin + _SWAY_MM)
    emptied = near.blank
    if found.expectation.is_same_contrast:
        emptied = emptied | (found.contrast.wetness(near.new) > found.contrast.wetness(usual).clip(0) + 0.6)
    return lining | (left & (emptied | grown(found.drained(near), spacing, 1.5)))
