"""Recognising the air round a patient. It fills much of a scan, and its streaks and noise are not worth a segment."""

import numpy as np

from .scan import Scan

_LINES = 16
# Air lies within this share of the intensity range from the bottom, and makes up most of the image's outside.
_DARK, _OUTSIDE = 0.08, 0.6


def highest_air(scan: Scan, low: float, high: float) -> float | None:
    """The highest intensity of the air, if the scan lies in air. `low` and `high` bound its range, outliers aside."""
    outside = _outermost_values(scan) / 2
    limit = low / 2 + _DARK * (high / 2 - low / 2)
    dark = outside[outside <= limit]
    if len(dark) <= _OUTSIDE * len(outside):
        return None
    middle, upper = np.quantile(dark, (0.5, 0.95))
    return 2 * float(min(middle + 2.5 * (upper - middle), limit))


def _outermost_values(scan: Scan) -> np.ndarray:
    """The first and last included voxel on a grid of lines along each axis. Flipping the scan gives the same ones."""
    shape, found = scan.values.shape, [np.zeros(0)]
    half = [np.linspace(0, (side - 1) // 2, _LINES).astype(int) for side in shape]
    picks = [np.union1d(each, side - 1 - each) for each, side in zip(half, shape, strict=True)]
    for axis in np.flatnonzero(np.array(shape) > 1):
        lines = np.ix_(*picks[:axis], np.arange(shape[axis]), *picks[axis + 1 :])
        included = np.broadcast_to(True, shape) if scan.included is None else scan.included
        values, counted = (
            np.moveaxis(each[lines], axis, -1).reshape(-1, shape[axis]) for each in (scan.values, included)
        )
        used = np.flatnonzero(counted.any(axis=1))
        found += [values[used, counted[used].argmax(axis=1)], values[used, -1 - counted[used, ::-1].argmax(axis=1)]]
    return np.concatenate(found)
