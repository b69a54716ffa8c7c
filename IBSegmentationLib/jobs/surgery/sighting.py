"""A first look at the whole brain: what its tissue and fluid look like, and where a cavity surely is."""

from dataclasses import dataclass, replace

import numpy as np

from ...arrays.shapes import closed, filled, grown, largest_piece, opened, pieces_of, shrunk
from ...progress import Progress
from ...registration.grids import Grid, smoothed
from .overlap import Expectation, Overlap

# Fluid nearer than this to the surface may be the gap left by sagging.
DEEP_MM = 4
# From this `wetness` on, a voxel is fluid or air.
WET = 0.7
_FEWEST_VOXELS = 1000
# No vessel has this radius.
_VESSEL_MM = 6
# The least seed at the tumour, and anywhere else.
_SMALLEST_ML, _SURE_ML = 0.15, 0.5
# A second cavity must reach both this volume and this share of the first.
_SECOND_ML, _SECOND_SHARE = 1, 0.15


@dataclass(frozen=True)
class Contrast:
    """The values of air, of fluid and of most tissue in a scan."""

    air: float
    fluid: float
    tissue: float

    @classmethod
    def of(cls, values: np.ndarray, deep: np.ndarray) -> "Contrast":
        """Fluid is dark or bright as the thin sheets of it in the sulci are."""
        low, middle, high = np.quantile((values - smoothed(values, 2.5))[deep], (0.05, 0.5, 0.95))
        lowest, dark, tissue, bright = np.quantile(values[deep], (0.001, 0.01, 0.5, 0.99)).tolist()
        return cls(min(lowest, 0), bright if high - middle > 1.2 * (middle - low) else dark, tissue)

    @property
    def fluid_is_bright(self) -> bool:
        return self.fluid > self.tissue

    @property
    def unit(self) -> float:
        return self.tissue - self.air or 1.0

    def wetness(self, values: np.ndarray) -> np.ndarray:
        """0 in most tissue, 1 in fluid, and 1 or more in air."""
        wetness = (values - self.tissue) / np.float32(self.fluid - self.tissue or np.inf)
        return np.maximum(wetness, (self.tissue - values) * (1.1 / self.unit)) if self.fluid_is_bright else wetness


@dataclass(frozen=True, eq=False)
class Sighting:
    """On `grid`: the `seeds`, which are surely cavity, and `solid`, the brain with it but not the fluid round it."""

    expectation: Expectation
    contrast: Contrast
    old_contrast: Contrast
    grid: Grid
    solid: np.ndarray
    opened_cysts: np.ndarray
    seeds: np.ndarray

    def was_wet(self, scans: Overlap, limit: float) -> np.ndarray:
        """Where there was fluid, or something that would now pass for it. Much in a tumour only looks like fluid."""
        wetness = self.old_contrast.wetness(scans.old)
        would_pass = self.contrast.wetness(self.expectation.at(scans.old)[0]) > limit
        was_wet = (would_pass & (wetness > 0.3)) | ((wetness > WET) & ~scans.tumour)
        return (
            was_wet & (self.grid.interpolated(self.opened_cysts, scans.grid) < 0.5)
            if self.opened_cysts.any()
            else was_wet
        )

    def drained(self, scans: Overlap) -> np.ndarray:
        """Where a body of fluid was, and now is ordinary tissue."""
        would_be_wet = self.contrast.wetness(self.expectation.at(scans.old)[0]) > 0.6
        ordinary = np.abs(self.contrast.wetness(smoothed(scans.new, 1 / scans.grid.step))) < 0.4
        return opened((self.old_contrast.wetness(scans.old) > WET) & would_be_wet & ordinary, scans.spacing, 2.5)

    def with_blanks(self, scans: Overlap) -> np.ndarray:
        """The new scan, with air where stripping has cut a hole into it."""
        if not scans.blank.any():
            return scans.new
        hole = scans.blank & closed(np.isfinite(scans.new), scans.spacing, 12)
        return np.where(hole, np.float32(self.contrast.air), scans.new)


def sighted(whole: Overlap, progress: Progress) -> Sighting | None:
    """None if too little brain is in both scans."""
    spacing = whole.spacing
    healthy = shrunk(closed(whole.brain, spacing, 4), spacing, DEEP_MM + 1) & whole.both & ~whole.tumour
    if np.count_nonzero(healthy) < _FEWEST_VOXELS:
        return None
    old_contrast = Contrast.of(whole.old, healthy)
    solid = _envelope(whole, old_contrast.wetness(whole.old) < 0.6, whole.tumour)

    none = np.zeros_like(solid)

    def look(usable: np.ndarray) -> Sighting:
        expectation = Expectation.learnt(whole, usable)
        evened = expectation.evened(whole)
        found = Sighting(expectation, Contrast.of(evened.new, usable), old_contrast, whole.grid, solid, none, none)
        found = replace(found, opened_cysts=_opened_cysts(evened, found))
        hollow = found.contrast.wetness(found.with_blanks(evened)) > (0.55 if expectation.is_same_contrast else 0.65)
        # The first envelope may hold some skull, and so now some of the gap. A thick hollow well inside is no gap.
        inner = grown(shrunk(hollow, spacing, 3) & shrunk(solid, spacing, 10), spacing, 9) & hollow
        found = replace(found, solid=solid & _envelope(whole, solid & ~hollow, whole.tumour | inner))
        return replace(found, seeds=_seeds(evened, found, hollow))

    progress(0.2)
    first = look(healthy)
    progress(0.6)
    # The cavity must not teach what is usual. What is left of the tumour, away from it, may.
    usable = (healthy | (whole.tumour & whole.both)) & ~grown(first.seeds, spacing, 10)
    return look(usable) if first.seeds.any() and np.count_nonzero(usable) >= _FEWEST_VOXELS else first


def _envelope(whole: Overlap, tissue: np.ndarray, besides: np.ndarray) -> np.ndarray:
    """The largest body of tissue, with its sulci and ventricles."""
    body = largest_piece(opened(tissue, whole.spacing, 2.7)) | besides
    return filled(closed(body, whole.spacing, 12))


def _opened_cysts(whole: Overlap, found: Sighting) -> np.ndarray:
    """Those that have fallen in and taken in air. What is left of one is a cavity, unlike air in a ventricle."""
    new, spacing = found.contrast, whole.spacing
    pieces, sizes = pieces_of(opened(found.old_contrast.wetness(whole.old) > WET, spacing, 3))
    air = found.with_blanks(whole) < (new.air + min(new.fluid, new.tissue)) / 2
    dry, aired = (np.bincount(pieces[each], minlength=len(sizes)) for each in (new.wetness(whole.new) < WET, air))
    millilitres = whole.grid.step**3 / 1000
    chosen = (sizes > 0) & (dry > 0.4 * sizes) & (dry * millilitres > _SURE_ML) & (aired * millilitres > _SMALLEST_ML)
    return grown(chosen[pieces], spacing, 4)


def _seeds(whole: Overlap, found: Sighting, hollow: np.ndarray) -> np.ndarray:
    step, spacing = whole.grid.step, whole.spacing
    lesion = whole.tumour | found.opened_cysts
    hollow = hollow & (shrunk(found.solid, spacing, DEEP_MM) | whole.tumour) & np.isfinite(whole.old)
    # Elsewhere, also what is partly fluid, and vessels that one contrast shows bright and another dark.
    usual = found.contrast.wetness(found.expectation.at(whole.old)[0]) > 0.4
    usual &= ~grown(shrunk(hollow, spacing, _VESSEL_MM), spacing, _VESSEL_MM)
    usual |= found.old_contrast.wetness(whole.old) > 0.5
    cores = shrunk(hollow, spacing, step) & ~np.where(lesion, found.was_wet(whole, 0.5), grown(usual, spacing, step))
    pieces, counts = pieces_of(grown(cores, spacing, step))
    sizes = counts * step**3 / 1000
    at_lesion = np.bincount(pieces[grown(lesion, spacing, 4)], minlength=len(sizes)) > 0
    likely = at_lesion & (sizes >= _SMALLEST_ML)
    sizes = sizes * (likely if likely.any() else sizes >= _SURE_ML)
    return ((sizes > 0) & (sizes >= min(sizes.max(), max(_SECOND_ML, _SECOND_SHARE * sizes.max()))))[pieces]
