"""Blood in a cavity: even pools beside its fluid. It may be as bright as anything, so no value gives it away."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...arrays.shapes import closed, grown, opened, pieces_of
from ...registration.features import dot, gradient
from .overlap import Overlap
from .sighting import Sighting

# Intensities are shares of the way from air to tissue. Most blood differs from tissue by this, and varies by the next.
_UNLIKE_TISSUE, _EVEN = 0.15, 0.055
_LEVELS, _POOLS_AT_A_LEVEL = 3, 3
_LEAST_MM3, _LEAST_SMOOTH_MM3 = 20, 300
# A smooth pool's slopes are within this many times those of the cavity's fluid. A tumour's are steeper.
_SMOOTH = 3.2
# Smoothness tells nothing unless the fluid's slopes are below this share of the tissue's.
_TELLING = 0.6
# The shares of a pool's rim that must differ from it: if that is all the evidence, and if it is smooth too.
_EDGED, _PARTLY_EDGED = 0.8, 0.55
# Blood correlates by less than this with the tumour whose place it has taken.
_SAME_PATTERN = 0.72


def blood_beside(near: Overlap, new: np.ndarray, hollow: np.ndarray, found: Sighting, noise: float) -> np.ndarray:
    """`new` is the new scan, a little smoothed."""
    search = _BloodSearch(near, new, hollow, found, max(_EVEN * found.contrast.unit, noise))
    blood, candidates = np.zeros_like(hollow), search.candidates()
    for _ in range(_LEVELS):
        values = new[candidates & search.likely]
        values = values if len(values) * near.grid.step**3 >= _LEAST_MM3 else new[candidates]
        if len(values) * near.grid.step**3 < _LEAST_MM3:
            break
        level = _commonest(values, search.tolerance)
        blood |= search.pools_at(level, candidates)
        candidates &= np.abs(new - level) > 1.5 * search.tolerance
    return blood


@dataclass(frozen=True, eq=False)
class _BloodSearch:
    near: Overlap
    new: np.ndarray
    hollow: np.ndarray
    found: Sighting
    tolerance: float

    @cached_property
    def clear(self) -> np.ndarray:
        return self.near.brain & ~self.near.within_blur(self.hollow, 0.5) & np.isfinite(self.new)

    @cached_property
    def touching(self) -> np.ndarray:
        return self.near.within_blur(self.hollow, 1, 2)

    @cached_property
    def likely(self) -> np.ndarray:
        """Blood lies where something was taken out. Oedema, which may look like it, lies round that."""
        return self.near.tumour | closed(self.hollow, self.near.spacing, 10)

    @cached_property
    def expected(self) -> tuple[np.ndarray, np.ndarray]:
        return self.found.expectation.at(self.near.old)

    @cached_property
    def change(self) -> np.ndarray:
        return np.abs(self.new - self.expected[0])

    @cached_property
    def odd(self) -> np.ndarray:
        usual, spread = self.expected
        # An edge that is a little out of place is no change.
        slip = 0.7 * _steepness(self.near, np.nan_to_num(usual))
        return self.change > np.maximum(2.5 * spread, 0.05 * self.found.contrast.unit) + slip

    @cached_property
    def steepness(self) -> np.ndarray:
        return _steepness(self.near, self.new)

    @cached_property
    def smooth(self) -> np.ndarray:
        fluid = ~self.near.within_blur(~self.hollow, 0.7, 1.5) & np.isfinite(self.steepness)
        tissue = self.clear & np.isfinite(self.steepness)
        if not (fluid.any() and tissue.any()):
            return np.zeros_like(fluid)
        in_fluid, in_tissue = (np.quantile(self.steepness[each], 0.3) for each in (fluid, tissue))
        return (self.steepness < min(_SMOOTH * in_fluid, in_tissue)) & (in_fluid < _TELLING * in_tissue)

    def unlike_tissue(self, values: np.ndarray | float) -> np.ndarray:
        contrast = self.found.contrast
        return np.greater((values - contrast.tissue) * (-1) ** contrast.fluid_is_bright, _UNLIKE_TISSUE * contrast.unit)

    def candidates(self) -> np.ndarray:
        unit, same = self.found.contrast.unit, self.found.expectation.is_same_contrast
        if same:
            even = self.odd & (self.steepness < 0.05 * unit)
            at_any_level = even | (self.smooth & (self.change > self.tolerance))
        else:
            even, at_any_level = self.steepness < 0.03 * unit, self.smooth
        possible = (at_any_level & self.likely) | (even & self.unlike_tissue(self.new))
        return possible & self.clear & self.near.within_blur(self.hollow, 0.7, 5)

    def pools_at(self, level: float, candidates: np.ndarray) -> np.ndarray:
        """In the same contrast they show as a change, and otherwise only by their edges and their smoothness."""
        near, off, same = self.near, np.abs(self.new - level), self.found.expectation.is_same_contrast
        alike = (off < self.tolerance) & self.clear
        # Beyond there, a pool may run into tissue of its own value.
        confined = alike & grown(self.likely, near.spacing, 1.5)
        if same:
            confined &= near.local_mean(self.change - off, confined & np.isfinite(self.change)) > 0.3 * self.tolerance
        tries = [confined]
        if self.unlike_tissue(level):
            wide = (off < 2 * self.tolerance) & self.clear
            tries.append(near.settled(wide, ~self.odd, ~self.clear) if same else alike)
        blood = np.zeros_like(alike)
        for pools in tries:
            pieces, sizes = pieces_of(opened(pools, near.spacing, 1.5))
            votes = np.bincount(pieces[candidates & alike], minlength=len(sizes)) * (sizes > 0)
            for piece in np.argsort(-votes, kind="stable")[: min(_POOLS_AT_A_LEVEL, np.count_nonzero(votes))]:
                if self._is_blood(pool := pieces == piece, level, off):
                    blood |= pool
        return blood

    def _is_blood(self, pool: np.ndarray, level: float, off: np.ndarray) -> bool:
        near, size = self.near, np.count_nonzero(pool)
        rim = near.within_blur(pool, 0.7, 2) & ~near.within_blur(pool, 0.3) & near.brain & np.isfinite(self.new)
        if size > 1.5 * np.count_nonzero(self.hollow) or _share(self.touching, rim) < 0.15:
            return False
        if near.tumour.any() and _share(self.likely, pool) < 0.6:
            return False
        edged = _share((off > 2 * self.tolerance) | ~self.clear, rim)
        is_smooth = size * near.grid.step**3 >= _LEAST_SMOOTH_MM3 and _share(self.smooth, pool) > 0.3
        is_still_pool = is_smooth and edged > _PARTLY_EDGED
        if self.found.expectation.is_same_contrast:
            is_new = off[pool].mean() < 0.6 * self.change[pool].mean()
            return bool(
                is_new
                and not self._repeats_tumour(pool)
                and (is_still_pool or edged > _EDGED or self.unlike_tissue(level))
            )
        return bool(is_still_pool or (edged > _EDGED and self.unlike_tissue(level)))

    def _repeats_tumour(self, pool: np.ndarray) -> bool:
        """A remnant may take up more or less contrast agent than before, but it keeps its pattern."""
        usual = self.expected[0]
        around = grown(pool, self.near.spacing, 2) & self.near.tumour & self.clear & np.isfinite(usual)
        if np.count_nonzero(around) * self.near.grid.step**3 < _LEAST_SMOOTH_MM3:
            return False
        (before, shared), (_, after) = np.cov(usual[around], self.new[around])
        return bool(shared > _SAME_PATTERN * np.sqrt(before * after))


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
