"""Recognising the air round a patient, from the voxels on the outside of a scan."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

_LINES = 16
_SAMPLES = 40_000
# Air lies within this share of the intensity range from the bottom.
_DARK = 0.08
# The share of the outside that it makes up: round a whole patient, and at least, beside a cropped one.
_MOST, _SOME = 0.6, 0.15
# Fat and the soft tissues, in Hounsfield units.
FLESH_HU = (-200, 150)
# Air, and what lung is seldom below.
AIR_HU, PURE_AIR_HU = -1000, -950
# Scanners store their units with this added, and some converters leave it so.
_STORED_WATER = 1024


@dataclass(frozen=True)
class Air:
    """Air of a CT; the noise floor of an MR or PET scan; or noise over the whole range, as round an MP2RAGE.

    `level` is its usual intensity and `highest` the top of its noise. `bright` is the scan's top, outliers aside.
    """

    kind: Literal["ct", "dark", "noise"]
    level: float
    highest: float
    bright: float
    # It is too smooth to be known for noise, and may be dark tissue.
    is_doubtful: bool = False


def find_air(values: np.ndarray, missing: np.ndarray | None) -> Air | None:
    """None unless the outside of the scan looks like air, and not merely dark."""
    return _air_in(values, None if missing is None else ~missing)


def _air_in(values: np.ndarray, included: np.ndarray | None) -> Air | None:
    picks = _lattice(values.shape)
    sample = (values[picks].ravel() if included is None else values[picks][included[picks]]).astype(float)
    if len(sample) < 100:
        return None
    low, high = np.quantile(sample, (0.005, 0.995))
    if (water := water_in(sample)) is not None:
        return Air("ct", water + AIR_HU, water + PURE_AIR_HU, high)
    # A little way in, since the voxels beside padding are blended with it.
    outside, beside = _outermost_values(values, included, (2, 3))
    steps = np.abs(outside - beside)
    if len(outside) < 100 or not 0 < high - low < 1e30:
        return None
    if np.median(steps) > 0.12 * (high - low):
        return Air("noise", low, low, high)
    dark, noisy = (np.maximum(outside, beside) <= low + share * (high - low) for share in (_DARK, 4 * _DARK))
    if dark.mean() <= _MOST < noisy.mean():
        dark = noisy
    if dark.mean() < (_SOME if min(values.shape) > 1 else 0.9):
        return None
    bottom, middle, quartile, upper = np.quantile(outside[dark], (0.01, 0.5, 0.75, 0.95))
    # Air holds noise alone, so it lies within a few of its own steps of zero. Dark tissue is far smoother.
    # Where the scale has been shifted, the noise of a magnitude still shows by its lopsided distribution.
    above_floor = middle - bottom if low < 0 and upper - middle > 1.2 * (middle - bottom) else abs(middle)
    is_smooth = above_floor > max(5 * steps[dark].mean(), 0.01 * (high - low))
    # Resampling and many coils smooth it, so what is nearly black on all sides may be air too.
    if is_smooth and (dark.mean() <= _MOST or above_floor > 0.15 * (high - low)):
        return None
    # The tail may hold dark tissue, and the quartile is coarse where air has few values.
    reach = min(1.5 * (upper - middle), max(4 * (quartile - middle), 0.02 * (high - low)))
    return Air("dark", middle, middle + reach, high, is_smooth)


def water_in(sample: np.ndarray) -> int | None:
    """The value of water if these are a CT's, else None."""
    if _is_in_hounsfield_units(sample):
        return 0
    units = sample - _STORED_WATER

    def density(low: float, high: float) -> float:
        return np.count_nonzero((units > low) & (units <= high)) / (high - low)

    # An MR scan may have these values too, but never all its tissues in so narrow a peak.
    denser = max(density(low, low + 100) for low in range(150, 2000, 100))
    is_narrow = max(density(0, 50), density(25, 75)) > max(10 * denser, 15 * density(-500, -200))
    # A body has bone, and skin or fat, where a test object may have one material.
    is_body = density(250, 1500) > 0 and density(-500, -50) > 0
    return _STORED_WATER if is_narrow and is_body and _is_in_hounsfield_units(units) else None


def _is_in_hounsfield_units(sample: np.ndarray) -> bool:
    """By the peaks of flesh and of gas or, in a crop, of fat and of muscle."""
    sample = sample[sample > -1100]

    def share(low: float, high: float) -> float:
        return float(np.count_nonzero((sample > low) & (sample <= high))) / max(len(sample), 1)

    flesh, blurred = share(*FLESH_HU), share(-650, -250)
    has_gas = flesh > max(0.02, 1.5 * blurred) and share(-1100, -700) > max(0.005, 0.7 * blurred)
    return has_gas or (flesh > 0.6 and min(share(-130, -70), share(20, 80)) > max(0.02, 1.5 * share(-55, 5)))


def sample_of(values: np.ndarray, missing: np.ndarray | None) -> np.ndarray:
    """Voxels on a lattice over the whole scan."""
    picks = _lattice(values.shape)
    return (values[picks].ravel() if missing is None else values[picks][~missing[picks]]).astype(float)


def highest_air(values: np.ndarray, included: np.ndarray | None, low: float, high: float) -> float | None:
    """The highest intensity of the air, if the scan lies in air. `low` and `high` bound its range, outliers aside."""
    air = _air_in(values, included)
    if air is None or air.kind == "noise":
        return None
    return float(min(air.highest, low + 2 * _DARK * (high / 2 - low / 2)))


def _lattice(shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    return np.ix_(*_picks(shape, round(_SAMPLES ** (1 / max(sum(side > 1 for side in shape), 1)) / 2)))


def _picks(shape: tuple[int, ...], in_each_half: int) -> list[np.ndarray]:
    """Indices along each axis. Flipping the scan gives the same ones."""
    half = [np.linspace(0, (side - 1) // 2, in_each_half).astype(int) for side in shape]
    return [np.union1d(each, side - 1 - each) for each, side in zip(half, shape, strict=True)]


def _outermost_values(values: np.ndarray, included: np.ndarray | None, depths: tuple[int, ...]) -> np.ndarray:
    """A row for each depth: the voxels so far in from the first and last included one, on lines along each axis."""
    shape, found = values.shape, [np.zeros((len(depths), 0))]
    picks = _picks(shape, _LINES)
    included = np.broadcast_to(True, shape) if included is None else included
    for axis in np.flatnonzero(np.array(shape) > max(*depths, 1)):
        lines = np.ix_(*picks[:axis], np.arange(shape[axis]), *picks[axis + 1 :])
        along, counted = (np.moveaxis(each[lines], axis, -1).reshape(-1, shape[axis]) for each in (values, included))
        for way in (1, -1):
            places = np.minimum(counted[:, ::way].argmax(axis=1) + np.array(depths)[:, np.newaxis], shape[axis] - 1)
            rows = np.arange(len(along))
            found.append(along[:, ::way][rows, places][:, counted[:, ::way][rows, places].all(axis=0)])
    return np.concatenate(found, axis=1)
