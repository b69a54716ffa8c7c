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
    sample = sample_of(values, missing)
    if len(sample) < 100:
        return None
    low, high = np.quantile(sample, (0.005, 0.995))
    if is_ct(sample):
        return Air("ct", -1000, -950, high)
    # A little way in, since the voxels beside padding are blended with it.
    outside, beside = _outermost_values(values, None if missing is None else ~missing, (2, 3))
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


def is_ct(sample: np.ndarray) -> bool:
    """Whether the values are Hounsfield units: peaks of flesh and of gas or, in a crop, of fat and of muscle."""
    sample = sample[sample > -1100]

    def share(low: float, high: float) -> float:
        return float(np.count_nonzero((sample > low) & (sample <= high))) / max(len(sample), 1)

    flesh, blurred = share(*FLESH_HU), share(-650, -250)
    has_gas = flesh > max(0.02, 1.5 * blurred) and share(-1100, -700) > max(0.005, 0.7 * blurred)
    return has_gas or (flesh > 0.6 and min(share(-130, -70), share(20, 80)) > max(0.02, 1.5 * share(-55, 5)))


def sample_of(values: np.ndarray, missing: np.ndarray | None) -> np.ndarray:
    """Voxels on a lattice over the whole scan."""
    picks = np.ix_(*_picks(values.shape, round(_SAMPLES ** (1 / max(sum(side > 1 for side in values.shape), 1)) / 2)))
    return (values[picks].ravel() if missing is None else values[picks][~missing[picks]]).astype(float)


def highest_air(values: np.ndarray, included: np.ndarray | None, low: float, high: float) -> float | None:
    """The highest intensity of the air, if the scan lies in air. `low` and `high` bound its range, outliers aside."""
    outside = _outermost_values(values, included, (0,))[0] / 2
    limit = low / 2 + _DARK * (high / 2 - low / 2)
    dark = outside[outside <= limit]
    if len(dark) <= _MOST * len(outside):
        return None
    middle, upper = np.quantile(dark, (0.5, 0.95))
    return 2 * float(min(middle + 2.5 * (upper - middle), limit))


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
