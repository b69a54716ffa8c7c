"""Where tissue was, and now is fluid, air or blood."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ...arrays.shapes import closed, grown, opened, pieces_of, pieces_touching, shrunk
from ...progress import Progress
from ...registration.features import dot, gradient
from ...registration.grids import smoothed
from .overlap import Overlap
from .sighting import DEEP_MM, Sighting

# Intensities are shares of the way from air to tissue. Blood differs from tissue by this, and varies by the next.
_UNLIKE_TISSUE, _EVEN = 0.15, 0.06
_BLOOD_LEVELS = 3
_LEAST_BLOOD_MM3 = 20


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
    hollow = _settled(near, wet, found.was_wet(near, limit - 0.15) & ~near.tumour)
    hollow = opened(hollow, spacing, 1.5)
    # Where fluid is bright, the voxels that it shares with air look like tissue, and part the two.
    hollow &= pieces_touching(near.within_blur(hollow, 0.5) if contrast.fluid_is_bright else hollow, seeds)
    # Under the surface, and straight out from there. The rest is the gap left by sagging.
    hollow &= grown(hollow & (shrunk(solid, spacing, DEEP_MM) | near.tumour), spacing, DEEP_MM + 2)
    if not hollow.any():
        return np.zeros(near.grid.shape, np.float32)
    progress(0.3)
    blood = _blood(near, new, hollow, found, noise)
    progress(0.7)
    pure = hollow | blood
    bright = pure & (new > contrast.tissue)
    between = near.within_blur(bright, 0.8, 1.5) & near.within_blur(pure & ~bright, 0.8, 1.5)
    core = pure | (between & closed(pure, spacing, near.blur.max() + 3)) if between.any() else pure
    return _to_the_wall(near, sharp, ndimage.binary_fill_holes(core), pure, contrast.unit)


def _settled(
    near: Overlap, looks_so: np.ndarray, looked_so: np.ndarray, silent: np.ndarray | None = None
) -> np.ndarray:
    """What has come to look so. What did before, as a dead core or a ventricle may, goes with its surroundings."""
    looks_so = looks_so & near.brain
    changed = looks_so & ~looked_so
    against = ~looks_so if silent is None else ~(looks_so | silent)
    cells = near.grid.with_step(3)
    votes = cells.gathered(changed - np.where(near.tumour, np.float32(0.3), np.float32(1)) * against, near.grid)
    votes = ndimage.gaussian_filter(votes, 0.7) + 0.2 * ndimage.gaussian_filter(votes, 2.5)
    return changed | (looks_so & (cells.interpolated(votes, near.grid) > 0))


def _blood(near: Overlap, new: np.ndarray, hollow: np.ndarray, found: Sighting, noise: float) -> np.ndarray:
    """Even pools beside the hollow. In the same contrast they show as a change, and otherwise only by their edges."""
    contrast, unit, same = found.contrast, found.contrast.unit, found.expectation.is_same_contrast
    usual, spread = found.expectation.at(near.old)
    # An edge that is a little out of place is no change.
    odd = np.abs(new - usual) > np.maximum(2.5 * spread, 0.05 * unit) + 0.7 * _steepness(near, np.nan_to_num(usual))
    clear = near.brain & ~near.within_blur(hollow, 0.5) & np.isfinite(new)
    touching = near.within_blur(hollow, 1, 2)
    unlike_tissue = (
        contrast.tissue - new if contrast.fluid_is_bright else new - contrast.tissue
    ) > _UNLIKE_TISSUE * unit
    candidates = clear & near.within_blur(hollow, 0.7, 5) & unlike_tissue
    candidates &= odd & (_steepness(near, new) < 0.05 * unit) if same else _steepness(near, new) < 0.03 * unit
    # Blood lies where something was taken out. Oedema, which may look like it, lies round that.
    likely = near.tumour | closed(hollow, near.spacing, 10)
    blood, tolerance = np.zeros_like(hollow), max(_EVEN * unit, noise)
    for _ in range(_BLOOD_LEVELS):
        values = new[candidates & likely]
        values = values if len(values) * near.grid.step**3 >= _LEAST_BLOOD_MM3 else new[candidates]
        if len(values) * near.grid.step**3 < _LEAST_BLOOD_MM3:
            break
        off = np.abs(new - _commonest(values, tolerance))
        pools = _settled(near, (off < 2 * tolerance) & clear, ~odd, ~clear) if same else (off < tolerance) & clear
        pieces, sizes = pieces_of(opened(pools, near.spacing, 1.5))
        votes = np.bincount(pieces[candidates & (off < tolerance)], minlength=len(sizes)) * (sizes > 0)
        candidates &= off > 1.5 * tolerance
        for piece in np.argsort(-votes, kind="stable")[: min(3, np.count_nonzero(votes))]:
            pool = pieces == piece
            rim = near.within_blur(pool, 0.7, 2) & ~near.within_blur(pool, 0.3) & near.brain & np.isfinite(new)
            if sizes[piece] > 1.5 * np.count_nonzero(hollow) or _share(touching, rim) < 0.15:
                continue
            if near.tumour.any() and _share(likely, pool) < 0.6:
                continue
            if same:
                is_blood = off[pool].mean() < 0.6 * np.abs(new - usual)[pool].mean()
            else:
                is_blood = _share((off > 2 * tolerance) | ~clear, rim) > 0.8
            blood |= pool & is_blood
    return blood


def _steepness(near: Overlap, values: np.ndarray) -> np.ndarray:
    slopes = gradient(values)
    return np.sqrt(dot(slopes, slopes)) / np.float32(near.grid.step)


def _commonest(values: np.ndarray, width: float) -> float:
    values = np.sort(values)
    return float(
        values[(np.searchsorted(values, values + width / 2) - np.searchsorted(values, values - width / 2)).argmax()]
    )


def _share(where: np.ndarray, among: np.ndarray) -> float:
    return int(np.count_nonzero(where & among)) / max(int(np.count_nonzero(among)), 1)


def _to_the_wall(near: Overlap, new: np.ndarray, core: np.ndarray, pure: np.ndarray, unit: float) -> np.ndarray:
    """The core, and round it the mixed voxels that are nearer to what is inside than to what is outside."""
    band, known = near.within_blur(core, 0.5, 1.3) & near.brain, np.isfinite(new)
    outside = near.local_mean(new, ~band & near.brain & known)
    gap = near.local_mean(new, pure & known) - outside
    share = ((new - outside) * gap / np.maximum(gap**2, np.float32(0.3 * unit) ** 2)).clip(0, 1)
    share = np.where(core, np.float32(1), np.nan_to_num(share) * band)
    share = ndimage.gaussian_filter(share, 0.5 / near.grid.step)
    return share * grown(pieces_touching(share > 0.5, core), (1, 1, 1), 1.8)
