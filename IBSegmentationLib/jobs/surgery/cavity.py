"""Where tissue was, and now is fluid, air or blood."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...arrays.shapes import closed, grown, opened, pieces_of, pieces_touching, shrunk
from ...registration.features import gradient
from ...registration.grids import smoothed
from .comparison import Comparison, Expectation

_SMALLEST_ML = 0.15
_DEEP_MM = 5


@dataclass(frozen=True)
class Contrast:
    """The values of air, of fluid and of most tissue in a scan."""

    air: float
    fluid: float
    tissue: float

    @classmethod
    def of(cls, values: np.ndarray, deep: np.ndarray) -> "Contrast":
        """Fluid is dark or bright as the thin sheets of it in the sulci are."""
        thin = np.quantile((values - smoothed(values, 1.2))[deep], (0.03, 0.5, 0.97))
        lowest, dark, tissue, bright = np.quantile(values[deep], (0.001, 0.01, 0.5, 0.99)).tolist()
        is_bright = thin[2] - thin[1] > 1.2 * (thin[1] - thin[0])
        return cls(min(lowest, 0), bright if is_bright else dark, tissue)

    def wetness(self, values: np.ndarray) -> np.ndarray:
        """0 in most tissue and 1 in fluid. Where fluid is bright, air gets as much as it would where fluid is dark."""
        wetness = (values - self.tissue) / np.float32(self.fluid - self.tissue or np.inf)
        return (
            wetness
            if self.fluid < self.tissue
            else np.maximum(wetness, 1.2 * (self.tissue - values) / (self.tissue - self.air))
        )


@dataclass(frozen=True, eq=False)
class Sighting:
    """What the whole brain teaches, and the `seeds`, which are surely cavity, on its grid."""

    expectation: Expectation
    contrast: Contrast
    old_contrast: Contrast
    seeds: np.ndarray


def sighted(whole: Comparison) -> Sighting | None:
    """None if too little brain is in both scans."""
    deep = _deep(whole)
    first = _sighted(whole, deep, whole.tumour)
    if first is None or not first.seeds.any():
        return first
    return _sighted(whole, deep, grown(first.seeds, (whole.grid.step,) * 3, 10)) or first


def _sighted(whole: Comparison, deep: np.ndarray, suspect: np.ndarray) -> Sighting | None:
    step, spacing = whole.grid.step, (whole.grid.step,) * 3
    usable = deep & whole.both & ~suspect
    if np.count_nonzero(usable & ~whole.tumour) < 1000:
        return None
    expectation = Expectation.learnt(whole, usable)
    whole = expectation.evened(whole)
    contrast, old_contrast = Contrast.of(whole.new, usable), Contrast.of(whole.old, usable & ~whole.tumour)
    hollow = contrast.wetness(_with_blanks(whole, contrast)) > 0.7
    was_wet = _was_wet(whole, expectation, contrast, old_contrast, 0.5)
    cores = shrunk(hollow & deep, spacing, step) & ~was_wet & ~grown(was_wet & ~whole.tumour, spacing, step)
    if whole.tumour.any():
        cores |= shrunk(hollow, spacing, step) & whole.tumour & ~was_wet
    pieces, sizes = pieces_of(grown(cores, spacing, step))
    sizes = sizes * step**3 / 1000
    at_tumour = np.bincount(pieces[grown(whole.tumour, spacing, 4)], minlength=len(sizes)) > 0
    if (at_tumour & (sizes >= _SMALLEST_ML)).any():
        sizes = sizes * at_tumour
    return Sighting(expectation, contrast, old_contrast, (sizes >= max(_SMALLEST_ML, 0.15 * sizes.max()))[pieces])


def outlined(near: Comparison, found: Sighting, seeds: np.ndarray) -> np.ndarray:
    """The cavity round the seeds, as each voxel's share in it."""
    near, contrast, spacing = found.expectation.evened(near), found.contrast, (near.grid.step,) * 3
    sharp = _with_blanks(near, contrast)
    new = smoothed(sharp, 0.8 / near.grid.step)
    wetness = contrast.wetness(new)
    inner = shrunk(seeds, spacing, 1.5)
    inner = (inner if inner.any() else seeds) & np.isfinite(new)
    if not inner.any():
        return np.zeros(near.grid.shape, np.float32)
    noise = 1.5 * float(np.nanmedian(np.abs(sharp - new)[inner]))
    level = min(float(np.quantile(wetness[inner], 0.3)), 1.1)
    limit = level - max(0.2, 1.5 * noise / abs(contrast.fluid - contrast.tissue))
    was_wet = _was_wet(near, found.expectation, contrast, found.old_contrast, limit - 0.15)
    hollow = _settled(near, wetness > limit, was_wet)
    # Under the surface only, and straight out from there: the rest is the gap left by sagging.
    deep = _deep(near) | near.tumour
    hollow = pieces_touching(opened(hollow, spacing, 1.5), seeds)
    hollow &= grown(pieces_touching(hollow & deep, seeds), spacing, _DEEP_MM + 1)
    blood = _blood(near, new, hollow, found, noise)
    core = hollow | blood
    if blood.any():
        core |= (
            closed(core, spacing, near.blur.max() + 3)
            & _within_blur(near, hollow, 1.2, 2)
            & _within_blur(near, blood, 1.2, 2)
        )
    return _to_the_wall(near, sharp, ndimage.binary_fill_holes(core), hollow | blood)


def _deep(scans: Comparison) -> np.ndarray:
    spacing = (scans.grid.step,) * 3
    return shrunk(closed(scans.brain, spacing, 4), spacing, _DEEP_MM)


def _was_wet(scans: Comparison, expectation: Expectation, new: Contrast, old: Contrast, limit: float) -> np.ndarray:
    """Where there was fluid, or would seem to be now. In a tumour that takes both, as much in it looks like fluid."""
    wetness, would_seem = old.wetness(scans.old), new.wetness(expectation.at(scans.old)[0]) > limit
    return (would_seem & (wetness > 0.3)) | ((wetness > 0.7) & ~scans.tumour)


def _with_blanks(scans: Comparison, contrast: Contrast) -> np.ndarray:
    """The new scan, with air where stripping has cut a hole into it."""
    if not scans.blank.any():
        return scans.new
    hole = scans.blank & closed(np.isfinite(scans.new), (scans.grid.step,) * 3, 12)
    return np.where(hole, np.float32(contrast.air), scans.new)


def _settled(
    near: Comparison, looks_so: np.ndarray, looked_so: np.ndarray, silent: np.ndarray | bool = False
) -> np.ndarray:
    """What has come to look so. What did before, as a dead core or a ventricle may, goes with its surroundings."""
    looks_so = looks_so & near.brain
    changed, undecided = looks_so & ~looked_so, looks_so & looked_so
    votes = changed - np.where(near.tumour, np.float32(0.3), np.float32(1)) * ~(looks_so | silent)
    cells = near.grid.with_step(3)
    votes = cells.gathered(votes, near.grid)
    votes = ndimage.gaussian_filter(votes, 0.7) + 0.2 * ndimage.gaussian_filter(votes, 2.5)
    return changed | (undecided & (cells.interpolated(votes, near.grid) > 0))


def _blood(near: Comparison, new: np.ndarray, hollow: np.ndarray, found: Sighting, noise: float) -> np.ndarray:
    """An even pool beside the hollow. In the same contrast it shows as a change, and otherwise only by its edge."""
    step, spacing, contrast = near.grid.step, (near.grid.step,) * 3, found.contrast
    unit = contrast.tissue - contrast.air
    usual, spread = found.expectation.at(near.old)
    clear = near.brain & ~_within_blur(near, hollow, 0.7) & np.isfinite(new)
    beside = _within_blur(near, hollow, 0.7, 5) & clear
    slopes = np.linalg.norm(gradient(new), axis=0) / step
    unlike_tissue = (np.abs(new - contrast.tissue) > 0.18 * unit) & (
        (new > contrast.tissue) == (contrast.fluid < contrast.tissue)
    )
    same = found.expectation.is_same_contrast
    slack = 0.7 * np.linalg.norm(gradient(np.nan_to_num(usual)), axis=0) / step
    odd = np.abs(new - usual) > np.maximum(2.5 * spread, 0.05 * unit) + slack
    candidates = beside & unlike_tissue & (slopes < 0.03 * unit) & (odd | (not same))
    blood = np.zeros_like(hollow)
    tolerance = max(0.06 * unit, noise)
    for _ in range(2):
        values = np.sort(new[candidates])
        if len(values) * step**3 < 20:
            break
        level = values[
            (np.searchsorted(values, values + tolerance / 2) - np.searchsorted(values, values - tolerance / 2)).argmax()
        ]
        off = np.abs(new - level)
        alike = (off < tolerance * (2 if same else 1)) & clear
        pool = _settled(near, alike, ~odd, ~clear) if same else alike
        pieces, _ = pieces_of(opened(pool, spacing, 1.5))
        votes = np.bincount(pieces[candidates & (pieces > 0)], minlength=1)
        candidates &= off > 1.5 * tolerance
        if not votes.any():
            continue
        pool = pieces == votes.argmax()
        rim = _within_blur(near, pool, 0.7, 2) & ~_within_blur(near, pool, 0.3) & np.isfinite(new)
        contact = np.mean(_within_blur(near, hollow, 1, 2)[rim])
        distinct = np.mean(off[rim & clear] > 2 * tolerance)
        fit = np.mean(off[pool]) / np.nanmean(np.abs(new - usual)[pool])
        size = pool.sum() / hollow.sum()
        ok = contact > 0.15 and size < 1.5 and (fit < 0.6 if same else distinct > 0.75)
        if ok:
            blood |= pool
    return blood


def _within_blur(near: Comparison, where: np.ndarray, voxels: float, millimetres: float = 1) -> np.ndarray:
    """Grown by so many of the new scan's voxels, and a millimetre."""
    return grown(where, near.grid.step / (voxels * near.blur + millimetres), 1)


def _to_the_wall(near: Comparison, new: np.ndarray, core: np.ndarray, pure: np.ndarray) -> np.ndarray:
    """The core, and round it the mixed voxels that are nearer to what is inside than to what is outside."""
    band = _within_blur(near, core, 0.5, 1.6) & near.brain
    known = np.isfinite(new)
    inside = _local_mean(near, new, pure & known)
    wall = ~band & near.brain & known
    outside = _local_mean(near, new, wall)
    gap = inside - outside
    share = ((new - outside) * gap / (gap**2 + np.float32(1e-12))).clip(0, 1)
    share = np.where(core, np.float32(1), np.nan_to_num(share) * band)
    share = ndimage.gaussian_filter(share, 0.6 / near.grid.step)
    return share * grown(pieces_touching(share > 0.5, core), (1, 1, 1), 1.8)


def _local_mean(near: Comparison, values: np.ndarray, where: np.ndarray) -> np.ndarray:
    cells = near.grid.with_step(2.5)
    sums = ndimage.gaussian_filter(
        cells.gathered(np.stack([np.where(where, values, 0), where]), near.grid), 0.6, axes=(1, 2, 3)
    )
    total, weight = cells.interpolated(sums, near.grid)
    return total / np.where(weight > 0, weight, np.float32(np.nan))
