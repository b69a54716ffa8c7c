"""Where the classes of a CT lie.

Its soft tissues are a few units apart, and gas and bone a thousand away, with every mix between. No one mixture weighs
both fairly. But the units are physical: gas, fat and bone are known by their ranges, and the rest by their peaks.
"""

import numpy as np
from scipy import ndimage

from . import solvers
from .costs import squared_error_costs
from .tissue_model import midpoints

# Classes are placed on a scale that is linear within about this many units of water, and logarithmic beyond.
_LINEAR_HU = 70
_GRID = np.linspace(-4, 4, 201)
_GAS_BELOW, _FAT, _SOFT, _BONE_ABOVE = -400, (-200, -35), (-35, 300), 200
# The share of the voxels that makes gas or bone a tissue, and of the flat flesh that makes fat or a peak one.
_PRESENT, _PRESENT_IN_FLESH = 0.002, 0.01
# Between two tissues the flat voxels thin out to less than this share of the lower peak.
_VALLEY = 0.6


class CtModel:
    """Of a sample of patches in Hounsfield units: their `means`, and the `slopes` in them. `water` is on the scale of
    the intensities that `ladder` gives.
    """

    def __init__(self, means: np.ndarray, slopes: np.ndarray, water: float) -> None:
        self._water = water
        is_flesh = (means > _FAT[0]) & (means < _SOFT[1])
        limits = np.quantile(slopes[is_flesh], (0.5, 0.2)) if is_flesh.any() else (0, 0)
        flat, flattest = (means[is_flesh & (slopes <= limit)] for limit in limits)
        fat, peaks = flat[flat < _FAT[1]], _peaks(flattest)
        gas, bone = means[means < _GAS_BELOW], means[means > max(_BONE_ABOVE, 1.5 * _units(max(peaks, default=0)))]
        ends = [each for each in (gas, bone) if len(each) > _PRESENT * len(means)]
        known = [_place(np.median(each)) for each in ends + [fat] * (len(fat) > _PRESENT_IN_FLESH * len(flat))]
        self._centres = np.sort(known + peaks)
        # Flesh alone is on one scale, and is served better by the mixture.
        self.applies = bool(ends and peaks)
        # Flat voxels are pure, and so count for more.
        self._weights = _histogram(flat) + 0.2 * _histogram(means) + 1e-6

    @property
    def suggested(self) -> int:
        return len(self._centres)

    def ladder(self, count: int) -> np.ndarray:
        """As `TissueModel.ladder`. Fewer classes than tissues join the most alike, and more divide the most varied."""
        between = np.searchsorted(_GRID, midpoints(self._centres))
        costs = squared_error_costs(_GRID, self._weights)
        if count < self.suggested:
            costs[np.setdiff1d(np.arange(1, len(_GRID)), between)] = np.inf
        else:
            for at in between:
                costs[:at, at + 1 :] = np.inf
        starts = solvers.optimal(costs, count)[-1]
        centres = np.add.reduceat(self._weights * _GRID, starts) / np.add.reduceat(self._weights, starts)
        boundaries = midpoints(_GRID)[starts[1:] - 1]
        return self._water + _units(np.insert(centres, np.arange(1, count), boundaries))


def _place(units: np.ndarray) -> np.ndarray:
    return np.arcsinh(units / _LINEAR_HU)


def _units(place: np.ndarray | float) -> np.ndarray:
    return _LINEAR_HU * np.sinh(place)


def _histogram(units: np.ndarray) -> np.ndarray:
    counts = np.bincount(np.searchsorted(midpoints(_GRID), _place(units)), minlength=len(_GRID))
    return ndimage.gaussian_filter1d(counts.astype(float), 1.2)


def _peaks(units: np.ndarray) -> list[float]:
    """The places of soft tissues: each has a valley between it and any higher peak, and enough voxels above that."""
    counts, fewest, found = _histogram(units), max(_PRESENT_IN_FLESH * len(units), 20), []
    is_top = (counts > np.roll(counts, 1)) & (counts >= np.roll(counts, -1))
    for at in np.flatnonzero(is_top & (_units(_GRID) > _SOFT[0])):
        sides = (counts[at::-1], counts[at:])
        valley = max(side[: np.argmax(side > side[0])].min() if side.max() > side[0] else 0 for side in sides)
        above = sum((side[: np.argmax(side <= valley)] - valley).sum() for side in sides)
        if valley < _VALLEY * counts[at] and above > fewest:
            found.append(float(_GRID[at]))
    return found
