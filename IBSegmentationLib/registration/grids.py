"""Grids of cubic voxels along the axes of one frame, and scans read at their points.

Points and vectors are in millimetres, with their components first and in the array's axis order.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import ndimage, sparse

from ..volumes import moved
from .levels import Level
from .poses import shifts

# Turns a matrix on (x, y, z, 1) into one on (z, y, x, 1), and back.
REVERSED = np.eye(4)[[2, 1, 0, 3]]
# The deviation of the blur that a voxel stands for, as a share of its width.
_BLUR = 0.4


@dataclass(frozen=True, eq=False)
class Grid:
    first: np.ndarray
    step: float
    shape: tuple[int, ...]

    @classmethod
    def covering(cls, low: np.ndarray, high: np.ndarray, step: float) -> "Grid":
        counts = np.ceil((high - low) / step - 1e-6).astype(int).clip(1) + 1
        return cls((low + high - step * (counts - 1)) / 2, step, tuple(counts.tolist()))

    @classmethod
    def within(cls, low: np.ndarray, high: np.ndarray, finest: float, points: int) -> "Grid":
        """One that covers a box with about so many points, unless that takes a step below `finest`."""
        return cls.covering(low, high, float(max((np.prod(high - low) / points) ** (1 / 3), finest)))

    @property
    def last(self) -> np.ndarray:
        return self.first + self.step * (np.array(self.shape) - 1)

    @property
    def ijk_to_frame(self) -> np.ndarray:
        return shifts(self.first[::-1]) @ np.diag([self.step, self.step, self.step, 1])

    def with_step(self, step: float) -> "Grid":
        return Grid.covering(self.first, self.last, step)

    def widened(self, points: int) -> "Grid":
        return Grid(self.first - points * self.step, self.step, tuple(side + 2 * points for side in self.shape))

    def box_of(self, low: np.ndarray, high: np.ndarray) -> tuple[slice, ...]:
        """The least part of this grid that covers a box, as far as it reaches."""
        starts = np.floor((low - self.first) / self.step).astype(int).clip(0)
        stops = np.minimum(np.ceil((high - self.first) / self.step).astype(int) + 1, self.shape)
        return tuple(map(slice, starts.tolist(), stops.tolist()))

    def part(self, box: tuple[slice, ...]) -> "Grid":
        starts = np.array([each.start for each in box])
        return Grid(self.first + self.step * starts, self.step, tuple(each.stop - each.start for each in box))

    def points(self) -> np.ndarray:
        return np.indices(self.shape, np.float32) * np.float32(self.step) + self.first.astype(np.float32).reshape(
            3, 1, 1, 1
        )

    def interpolated(self, values: np.ndarray, onto: "Grid") -> np.ndarray:
        """Values at our points, in the last three axes, at those of another grid. The outermost hold beyond."""
        return interpolated_at(values, self._places_of(onto))

    def gathered(self, values: np.ndarray, source: "Grid") -> np.ndarray:
        """Sums of the values on a finer grid, each shared among our points as `interpolated` would weigh them."""
        return _along_axes(values, [tent.T.tocsr() for tent in map(_tent, self._places_of(source), self.shape)])

    def _places_of(self, other: "Grid") -> list[np.ndarray]:
        starts = zip(other.first - self.first, other.shape, strict=True)
        return [(start + other.step * np.arange(count)) / self.step for start, count in starts]


def interpolated_at(values: np.ndarray, places: list[np.ndarray]) -> np.ndarray:
    """Linear interpolation at every combination of fractional indices along the last three axes."""
    return _along_axes(values, list(map(_tent, places, values.shape[-3:])))


def _tent(places: np.ndarray, count: int) -> sparse.csr_array:
    weights = 1 - np.abs(places.clip(0, count - 1)[:, None] - np.arange(count))
    return sparse.csr_array(weights.clip(0).astype(np.float32))


def _along_axes(values: np.ndarray, matrices: list[sparse.csr_array]) -> np.ndarray:
    if values.ndim > 3:
        return np.stack([_along_axes(each, matrices) for each in values])
    values = values.astype(np.float32, copy=False)
    # The last axis takes a transposed copy, so it goes when the array is smallest.
    for axis in (0, 1, 2) if matrices[0].shape[0] < matrices[0].shape[1] else (2, 1, 0):
        front = np.moveaxis(values, axis, 0)
        values = np.moveaxis((matrices[axis] @ front.reshape(len(front), -1)).reshape(-1, *front.shape[1:]), 0, axis)
    return np.ascontiguousarray(values)


def bounds(level: Level, where: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The lowest and highest corner of a box in the frame that holds the chosen voxels."""
    points = moved(level.ijk_to_world, np.argwhere(where)[:, ::-1])[:, ::-1]
    return points.min(axis=0), points.max(axis=0)


def cropped(level: Level, low: np.ndarray, high: np.ndarray) -> Level:
    """The part of a level that holds a box in the frame."""
    corners = np.array(list(product(*zip(low[::-1], high[::-1], strict=True))))
    indices = moved(np.linalg.inv(level.ijk_to_world), corners)[:, ::-1]
    first = np.floor(indices.min(axis=0)).astype(int).clip(0, np.array(level.values.shape) - 1)
    crop = tuple(map(slice, first, np.maximum(np.ceil(indices.max(axis=0)).astype(int), first) + 1))
    return Level(level.values[crop], level.padding[crop], level.ijk_to_world @ shifts(first[::-1].astype(float)))


def as_sharp_as(level: Level, other: Level, step: float) -> Level:
    """A level that shows no more detail than a grid with this step holds, nor, in any direction, than the other."""
    level = level.reduced(np.floor(step / level.spacing + 0.2).astype(int).clip(1, level.values.shape))
    directions = level.ijk_to_world[:3, 2::-1] / level.spacing
    widths = np.maximum(np.linalg.norm(directions.T @ other.ijk_to_world[:3, :3], axis=1), step)
    deviations = _BLUR * np.sqrt((widths**2 - level.spacing**2).clip(0)) / level.spacing
    deviations[deviations < 0.3] = 0
    return replace(level, values=smoothed(level.values, deviations)) if deviations.any() else level


def smoothed(values: np.ndarray, deviations: np.ndarray | float) -> np.ndarray:
    """A Gaussian blur in which NaN stays where it is, and counts for nothing."""
    missing = np.isnan(values)
    sums, weights = (
        ndimage.gaussian_filter(each, deviations, output=np.float32, truncate=2.5)
        for each in (np.where(missing, np.float32(0), values), ~missing)
    )
    weights[missing] = np.nan
    return sums / weights


def values_at(values: np.ndarray, ijk_to_frame: np.ndarray, points: np.ndarray, order: int = 1) -> np.ndarray:
    """Linear interpolation, with NaN beyond the outer faces of the voxels."""
    matrix = (REVERSED @ np.linalg.inv(ijk_to_frame) @ REVERSED).astype(np.float32)
    indices = np.stack([row[0] * points[0] + row[1] * points[1] + row[2] * points[2] + row[3] for row in matrix[:3]])
    found = ndimage.map_coordinates(values, indices, np.float32, order, mode="nearest")
    for along, count in zip(indices, values.shape, strict=True):
        found[(along < -0.5) | (along > count - 0.5)] = np.nan
    return found
