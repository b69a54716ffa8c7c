"""Telling the patient from what surrounds them: air, a CT's table and blankets, the noise round an MP2RAGE."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy import ndimage

from ..arrays.blocks import distinct
from ..arrays.shapes import closed, filled, grown, grown_within, pieces_of, pieces_touching, shrunk
from .air import AIR_HU, FLESH_HU, PURE_AIR_HU, Air, find_air, sample_of
from .cells import Cells

_CELL_MM, _FEWEST_CELLS_ACROSS, _MOST_CELLS = 4, 48, 2_000_000
# Tissue is brighter than this share of the way from dark air to the usual tissue.
_FAINT = 0.2
# Averaged over cells, air varies by less than this share of its contrast with tissue.
_EMPTY = 0.15
# A table's thin top, blurred with the air beside it, is below this.
_SKIN_HU = -300
# Neighbours in noise seldom lie within this share of the range of each other; in a tissue, this many of 26 do.
_ALIKE, _ALIKE_NEIGHBOURS = 0.08, 9


@dataclass(frozen=True, eq=False)
class Foreground:
    """`patient` is in cells. Near its surface, the patient's voxels are those of `signal` above `threshold`."""

    air: Air
    cells: Cells
    patient: np.ndarray
    signal: np.ndarray
    threshold: float

    @cached_property
    def voxels(self) -> np.ndarray:
        near, within = self.near, ~_with_neighbours(~self.patient)
        zones = self.cells.nearest(near.view(np.uint8) + within)
        for layer, values in zip(zones, self.signal, strict=True):
            layer += values > self.threshold
            np.greater(layer, 1, out=layer.view(bool))
        return zones.view(bool)

    def trims(self, mask: np.ndarray) -> bool:
        """Whether a mask takes in surroundings by the way, as a box does. One drawn on anatomy, or on air, is meant."""
        cells = self.cells.means(mask) > 0.5
        return bool(cells.any() and 0.02 < self.near[cells].mean() < 0.98)

    @cached_property
    def near(self) -> np.ndarray:
        return grown(self.patient, (1, 1, 1), 1 if self.air.kind == "ct" else 1.8)


def find_foreground(values: np.ndarray, missing: np.ndarray | None, spacing: Sequence[float]) -> Foreground | None:
    """None for a scan that shows no air round a patient, as a picture, a crop or a stripped brain does not."""
    air = find_air(values, missing)
    if air is None or len(distinct(sample_of(values, missing))) < 32:
        return None
    cells = _cells_for(values.shape, spacing)
    signal = _is_like_its_neighbours(values, air) if air.kind == "noise" else values
    means = cells.means(signal, missing)
    if air.kind == "noise":
        # By chance, a few voxels of noise are like their neighbours.
        means = np.where(np.isnan(means), np.nan, ndimage.uniform_filter(np.nan_to_num(means), 3))
    if air.kind == "ct":
        water = air.level - AIR_HU
        threshold, patient = water + _SKIN_HU, _body_in_ct(means - water, cells.spacing)
    else:
        threshold = 0.5 if air.kind == "noise" else _threshold_in_dark(means, air)
        patient = _body_among(means > threshold, cells.spacing)
    found = Foreground(air, cells, patient, signal, threshold)
    outside = means[~found.near & ~np.isnan(means)]
    if not patient.any() or len(outside) < 0.005 * np.count_nonzero(patient):
        return None
    # Round something as small as a tumour, it is tissue.
    if air.is_doubtful and np.count_nonzero(patient) * cells.millilitres < 1000:
        return None
    return found if air.kind == "ct" or _is_body_in_air(means, patient, outside, air) else None


def _cells_for(shape: Sequence[int], spacing: Sequence[float]) -> Cells:
    extents = [side * size for side, size in zip(shape, spacing, strict=True) if side > 1]
    finest = (math.prod(extents) / _MOST_CELLS) ** (1 / len(extents))
    return Cells(shape, spacing, max(min(_CELL_MM, max(extents) / _FEWEST_CELLS_ACROSS), finest))


def _threshold_in_dark(means: np.ndarray, air: Air) -> float:
    tissue = means[means > air.highest]
    return max(air.highest, air.level + _FAINT * (float(np.median(tissue)) - air.level)) if len(tissue) else air.highest


def _body_among(solid: np.ndarray, spacing: Sequence[float]) -> np.ndarray:
    """The sizeable pieces, with the dark things in them: bone, lung and gas."""
    pieces, sizes = pieces_of(solid)
    return filled(closed((sizes > 0.002 * sizes.max())[pieces], spacing, 2 * min(spacing)))


def _is_body_in_air(means: np.ndarray, patient: np.ndarray, outside: np.ndarray, air: Air) -> bool:
    """Whether these are one or two thick bodies with nothing round them, not cells, vessels or a hot spot in tissue."""
    inner = ~_with_neighbours(~patient)
    if np.sort(pieces_of(inner)[1])[-2:].sum() < 0.4 * np.count_nonzero(patient):
        return False
    low, usual, high = np.nanquantile(means[inner], (0.02, 0.5, 0.98))
    level, brightest = np.quantile(outside, (0.5, 0.9))
    # A body of one tissue is a test object, and its background is the other class.
    is_varied = air.kind == "noise" or high - low > 0.25 * (high - level)
    return bool(is_varied and brightest - level < _EMPTY * (usual - level))


def _body_in_ct(means: np.ndarray, spacing: Sequence[float]) -> np.ndarray:
    solid = means > _SKIN_HU
    # A table is thin sheets and rails, and a body is thick and mostly flesh.
    radius = 1.5 * min(spacing)
    pieces, sizes = pieces_of(shrunk(solid, spacing, radius))
    flesh = np.bincount(pieces[(means > FLESH_HU[0]) & (means < FLESH_HU[1])], minlength=len(sizes))
    thick = np.bincount(pieces[shrunk(solid, spacing, 2 * radius)], minlength=len(sizes)) > 0
    body = (thick & (sizes > 0.002 * sizes.max()) & (flesh > 0.3 * sizes))[pieces]
    # Back out to the skin, and on into nose, ears and fingers.
    body = grown_within(body, solid, spacing, radius + min(spacing))
    stout = ndimage.binary_opening(solid, np.ones([min(side, 2) for side in solid.shape], bool))
    body = grown_within(grown_within(body, stout, spacing, 5 * radius), solid, spacing, min(spacing))
    enclosing = filled(closed(body, spacing, radius))

    # What is left is air if it is as dark as air: a crop may cut through lung or bowel.
    pieces, sizes = pieces_of(~enclosing)
    present = ~np.isnan(means)
    pure = np.bincount(pieces[means < PURE_AIR_HU], minlength=len(sizes))
    is_air = (sizes > 0) & (10 * pure >= np.bincount(pieces[present], minlength=len(sizes)))
    outside = is_air[pieces]
    # Also a wide gap between the limbs, which is enclosed in some slices.
    wide = pieces_touching(shrunk(means < PURE_AIR_HU, spacing, radius), outside)
    outside |= grown(wide, spacing, 2 * radius) & ~body
    # And a pocket under the back.
    shallow = grown(outside, spacing, 2 * radius) & ~body & (means < PURE_AIR_HU + 50)
    return ~grown_within(outside, shallow, spacing, 10 * radius)


def _is_like_its_neighbours(values: np.ndarray, air: Air) -> np.ndarray:
    with np.errstate(all="ignore"):
        levels = ((values - np.float32(air.level)) * np.float32(100 / (air.bright - air.level))).clip(0, 100)
        levels = levels.astype(np.int8)
    alike = np.zeros(values.shape, np.uint8)
    ahead = {-1: slice(1, None), 0: slice(None), 1: slice(-1)}
    for offset in product((-1, 0, 1), repeat=3):
        if offset > (0, 0, 0):
            first, second = tuple(ahead[step] for step in offset), tuple(ahead[-step] for step in offset)
            near = np.abs(levels[first] - levels[second]) <= 100 * _ALIKE
            alike[first] += near
            alike[second] += near
    return alike >= _ALIKE_NEIGHBOURS


def _with_neighbours(cells: np.ndarray) -> np.ndarray:
    return grown(cells, (1, 1, 1), 1.8)
