"""A sample of small neighbourhoods, from which noise, non-uniformity and class centres are estimated.

Estimates cost the same whatever the image's size, and only the final pass visits every voxel.
"""

from functools import cached_property
from itertools import product

import numpy as np

from ..arrays.blocks import distinct
from .scan import Scan

_PATCHES = 50_000
_NOISE_LEVELS = 8
_FEWEST_PER_LEVEL = 200
# Where the spread about a patch's mean is this many times that about its median, it is a thin structure's.
_THIN = 1.5
# A neighbour of less weight than this lies across a thick slice.
NEAR = 0.2


def neighbour_weights(shape: tuple[int, ...], spacing: tuple[float, ...]) -> np.ndarray:
    """For each axis, how much a neighbour counts: the inverse square of its distance, with 1 for the nearest."""
    distances = np.where(np.array(shape) > 1, spacing, np.inf)
    return np.where(np.isfinite(distances), (min(distances.min(), 1e300) / distances) ** 2, 0)


def spread(deviations: np.ndarray) -> float:
    """A standard deviation about zero that ignores outliers. Unlike a median it is smooth on whole numbers."""
    sizes = np.abs(deviations)
    scale = float(np.sqrt(np.mean(np.square(sizes[sizes <= np.quantile(sizes, 0.8)])))) / 0.6616
    return float(np.sqrt(np.mean(np.square(sizes[sizes <= 3 * scale]))))


class Patches:
    """Blocks of three voxels a side around included voxels; one voxel thick along the axes of thick slices.

    Arrays have a row for each place in the block and a column for each patch. A place that is not included holds the
    centre's voxel again.
    """

    def __init__(self, scan: Scan) -> None:
        shape = scan.values.shape
        self.scan = scan
        self.offsets = np.array(
            list(product(*((-1, 0, 1) if weight > NEAR else (0,) for weight in neighbour_weights(shape, scan.spacing))))
        )
        self.centre = len(self.offsets) // 2
        centres = _sample(scan)
        self.positions = np.array(np.unravel_index(centres, shape), np.int32)
        steps = (self.offsets @ (shape[1] * shape[2], shape[2], 1)).astype(np.int32)
        self.indices = centres.astype(np.int32) + steps[:, np.newaxis]
        valid = np.ones(self.indices.shape, bool)
        for axis, position in enumerate(self.positions):
            valid[self.offsets[:, axis] < 0] &= position > 0
            valid[self.offsets[:, axis] > 0] &= position < shape[axis] - 1
        if scan.included is not None:
            valid &= self.of(scan.included)
        np.copyto(self.indices, centres.astype(np.int32), where=~valid)
        self.whole = valid.all(axis=0)

        intensities = self.of(scan.values)
        ordered = np.sort(intensities[self.centre]).astype(float)
        low, self._origin, high = ordered[(np.array([0.01, 0.5, 0.99]) * len(ordered)).astype(int)]
        self._unit = (high / 2 - low / 2) or (ordered[-1] / 2 - ordered[0] / 2) or 1.0
        self.values = self.scaled(intensities).astype(np.float32, copy=False)

    def of(self, volume: np.ndarray) -> np.ndarray:
        return np.array([volume.take(row, mode="clip") for row in self.indices])

    @property
    def faces(self) -> np.ndarray:
        """The places that share a face with the centre."""
        return np.flatnonzero(np.abs(self.offsets).sum(axis=1) == 1)

    def scaled(self, intensities: np.ndarray) -> np.ndarray:
        """On the scale of `values`, which single precision serves well whatever the image's own."""
        exact = np.result_type(intensities.dtype, np.float32).type
        with np.errstate(all="ignore"):
            scaled = np.subtract(intensities, exact(self._origin), dtype=exact)
            scaled /= max(exact(self._unit), np.finfo(exact).tiny)
        return np.clip(scaled, -1e9, 1e9, out=scaled)

    def unscaled(self, values: np.ndarray) -> np.ndarray:
        return values * self._unit + self._origin

    def gradient(self, values: np.ndarray) -> np.ndarray:
        """The squared difference between opposite faces. White noise in it is independent of that in `noise`."""
        differences = [values[along > 0].sum(axis=0) - values[along < 0].sum(axis=0) for along in self.offsets.T]
        return np.square(differences).sum(axis=0)

    @cached_property
    def unevenness(self) -> np.ndarray:
        """The standard deviation within each patch."""
        return self.values.std(axis=0, dtype=float)

    @cached_property
    def _noise_by_level(self) -> tuple[np.ndarray, np.ndarray]:
        usable = self.whole if self.whole.mean() > 0.05 else slice(None)
        values = self.values[:, usable].astype(float)
        means, gradient = values.mean(axis=0), self.gradient(values)
        groups = np.array_split(np.argsort(means), np.clip(len(means) // _FEWEST_PER_LEVEL, 1, _NOISE_LEVELS))
        flat = [group[gradient[group] <= np.quantile(gradient[group], 0.3)] for group in groups]
        noise = np.array([_noise_in(values[:, each]) for each in flat])
        # A level that lies between two tissues has edges but no flat place, and stands out from those beside it.
        noise[1:-1] = np.minimum(noise[1:-1], np.maximum(noise[:-2], noise[2:]))
        return np.array([np.median(means[each]) for each in flat]), noise

    def release(self) -> None:
        """Frees the sample. The scale and the noise stay."""
        self.noise(np.zeros(1))
        del self.values, self.indices, self.positions

    def noise(self, intensity: np.ndarray) -> np.ndarray:
        """The standard deviation of the noise at these intensities, measured where the image is flattest."""
        return np.interp(intensity, *self._noise_by_level)


def _noise_in(values: np.ndarray) -> float:
    """Of flat patches. A line or a sheet through a patch has no gradient, but it leaves the patch's median alone."""
    about_mean = spread(values[len(values) // 2] - values.mean(axis=0)) / np.sqrt(max(1 - 1 / len(values), 0.5))
    if len(values) == 1:
        return float(about_mean)
    ordered = np.sort(values, axis=0)
    sizes = np.abs(np.delete(ordered, len(values) // 2, axis=0) - ordered[len(values) // 2])
    about_median = np.sqrt(np.mean(np.square(sizes[sizes <= np.quantile(sizes, 0.6)]))) / 0.4633
    return float(min(about_mean, _THIN * about_median))


def _sample(scan: Scan) -> np.ndarray:
    """Flat indices in rising order. Flipping the scan gives the same voxels."""
    shape, included = scan.values.shape, scan.included
    stretch = scan.voxels / _PATCHES
    if stretch <= 2:
        return np.arange(scan.values.size) if included is None else np.flatnonzero(included)
    # One voxel from each stretch of a corner, out of step with the rows, and its mirror images.
    corner = tuple((side + 1) // 2 for side in shape)
    draws = int(np.prod(corner) / stretch)
    drawn = np.unravel_index(
        ((np.arange(draws) + np.random.default_rng(0).random(draws)) * stretch).astype(int), corner
    )
    mirrored = product(*((along, side - 1 - along) for along, side in zip(drawn, shape, strict=True)))
    picked = distinct(np.array([np.ravel_multi_index(each, shape) for each in mirrored]))
    return picked if included is None else picked[included.take(picked)]
