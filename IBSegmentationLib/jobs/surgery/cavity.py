"""Where tissue was, and now is fluid, air or blood."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ...arrays.shapes import closed, grown, opened, pieces_touching, shrunk
from ...progress import Progress
from ...registration.grids import smoothed
from .blood import blood_beside
from .overlap import Overlap
from .sighting import DEEP_MM, Sighting


def outlined(near: Overlap, found: Sighting, progress: Progress) -> np.ndarray:
    """The cavity round the seeds, as each voxel's share in it. `near` is evened."""
    spacing = near.spacing
    seeds, solid = found.grid.interpolated(np.stack([found.seeds, found.solid]), near.grid) > 0.5
    near = replace(near, brain=near.brain & (grown(solid, spacing, 1.5) | near.tumour))
    sharp = found.with_blanks(near)
    new = smoothed(sharp, 0.8 / near.grid.step)
    inner = shrunk(seeds, spacing, 1.5) & np.isfinite(new)
    inner = inner if inner.any() else seeds & np.isfinite(new)
    if not inner.any():
        return np.zeros(near.grid.shape, np.float32)
    noise = 1.5 * float(np.median(np.abs(sharp - new)[inner]))
    wetness, contrast = found.contrast.wetness(new), found.contrast
    same, level = found.expectation.is_same_contrast, min(float(np.quantile(wetness[inner], 0.3)), 1.2)
    limit = min(level, 0.85 if same else 0.95) - np.clip(1.5 * noise / abs(contrast.fluid - contrast.tissue), 0.2, 0.3)
    wet = wetness > limit
    if same:
        # A dead core that is still there is nearer to how it looked than to the cavity's fluid.
        usual = contrast.wetness(found.expectation.at(near.old)[0])
        wet &= ~(near.tumour & (usual < level - 0.08) & (2 * wetness < usual + level))
    # Fluid in the tumour that is one with the cavity has been opened, even if it was there before.
    hollow = near.settled(wet, found.was_wet(near, limit - 0.15) & ~near.tumour)
    hollow = opened(hollow, spacing, 1.5)
    # Where fluid is bright, the voxels that it shares with air look like tissue, and part the two.
    hollow &= pieces_touching(near.within_blur(hollow, 0.5) if contrast.fluid_is_bright else hollow, seeds)
    # Under the surface, and straight out from there. The rest is the gap left by sagging.
    hollow &= grown(hollow & (shrunk(solid, spacing, DEEP_MM) | near.tumour), spacing, DEEP_MM + 2)
    if not hollow.any():
        return np.zeros(near.grid.shape, np.float32)
    progress(0.3)
    blood = blood_beside(near, new, hollow, found, noise)
    progress(0.7)
    pure = hollow | blood
    bright = pure & (new > contrast.tissue)
    between = near.within_blur(bright, 0.8, 1.5) & near.within_blur(pure & ~bright, 0.8, 1.5)
    core = pure | (between & closed(pure, spacing, near.blur.max() + 3)) if between.any() else pure
    return _to_the_wall(near, sharp, ndimage.binary_fill_holes(core), pure, contrast.unit)


def _to_the_wall(near: Overlap, new: np.ndarray, core: np.ndarray, pure: np.ndarray, unit: float) -> np.ndarray:
    """The core, and round it the mixed voxels that are nearer to what is inside than to what is outside."""
    band, known = near.within_blur(core, 0.5, 1.3) & near.brain, np.isfinite(new)
    outside = near.local_mean(new, ~band & near.brain & known)
    gap = near.local_mean(new, pure & known) - outside
    share = ((new - outside) * gap / np.maximum(gap**2, np.float32(0.3 * unit) ** 2)).clip(0, 1)
    share = np.where(core, np.float32(1), np.nan_to_num(share) * band)
    share = ndimage.gaussian_filter(share, 0.5 / near.grid.step)
    return share * grown(pieces_touching(share > 0.5, core), (1, 1, 1), 1.8)
