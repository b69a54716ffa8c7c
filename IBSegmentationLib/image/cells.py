"""A coarse copy of a volume, on which shapes are found cheaply, and the way back to its voxels."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import ndimage


class Cells:
    """Boxes of whole voxels, about `millimetres` wide. They lie symmetrically, so a flipped volume has the same ones.

    A slice that is thicker than that is one cell or, if they are to be `cubic`, repeated in several.
    """

    def __init__(self, shape: Sequence[int], spacing: Sequence[float], millimetres: float, cubic: bool = False) -> None:
        self._shape = tuple(shape)
        self._widths, self._starts, sizes = [], [], []
        for side, size in zip(shape, spacing, strict=True):
            step = min(max(millimetres / size, 0 if cubic else 1), side)
            count, width = round(side / step), max(round(step), 1)
            count += count % 2 * ((side - width) % 2)
            half = np.rint((np.arange((count + 1) // 2) + 0.5) * side / count - width / 2).clip(0).astype(int)
            self._starts.append(np.append(half, side - width - half[: count // 2][::-1]))
            self._widths.append(width)
            sizes.append(size * side / count)
        self.spacing = tuple(sizes)
        self.shape = tuple(len(starts) for starts in self._starts)
        self.millilitres = math.prod(sizes) / 1000

    def means(self, values: np.ndarray, missing: np.ndarray | None = None) -> np.ndarray:
        """Of the voxels that are not missing; NaN where more than half are."""
        means = np.empty(self.shape, np.float32)
        with np.errstate(all="ignore"):
            for index, start in enumerate(self._starts[0]):
                layers = slice(start, start + self._widths[0])
                if missing is None or not missing[layers].any():
                    means[index] = self._plane(values[layers])
                else:
                    present = ~missing[layers]
                    share = self._plane(present)
                    means[index] = np.where(
                        share < 0.5, np.nan, self._plane(np.where(present, values[layers], 0)) / share
                    )
        return means

    def nearest(self, cells: np.ndarray) -> np.ndarray:
        """Each voxel takes the value of its cell."""
        for axis in (2, 1, 0):
            cells = cells.take(np.rint(self._places(axis)).astype(int), axis)
        return cells

    def interpolated(self, cells: np.ndarray) -> np.ndarray:
        for axis in (2, 1, 0):
            cells = between(cells, self._places(axis), axis)
        return cells

    def smoothly(self, inside: np.ndarray) -> np.ndarray:
        """The voxels where the cells' values, from 0 to 1, interpolate to more than a half."""
        places = [self._places(axis) for axis in range(3)]
        voxels = np.empty(self._shape, bool)
        for layer in range(len(voxels)):
            plane = between(inside, places[0][layer : layer + 1], 0)
            voxels[layer] = between(between(plane, places[2], 2), places[1], 1)[0] > 0.5
        return voxels

    def _plane(self, layers: np.ndarray) -> np.ndarray:
        plane = layers.sum(axis=0, dtype=np.float32)
        for axis in (0, 1):
            starts = self._starts[axis + 1]
            plane = np.add.reduce([plane.take(starts + step, axis) for step in range(self._widths[axis + 1])])
        return plane / math.prod(self._widths)

    def _places(self, axis: int) -> np.ndarray:
        """Where each voxel lies, in cells."""
        voxels, count = np.arange(self._shape[axis]), self.shape[axis]
        centres = self._starts[axis] + (self._widths[axis] - 1) / 2
        if count > len(voxels):
            centres = (np.arange(count) + 0.5) * len(voxels) / count - 0.5
        # A voxel midway between two cells goes to the inner one, from either end.
        return np.interp(voxels + 1e-3 * np.sign(voxels.mean() - voxels), centres, np.arange(count))


def local_mean(values: np.ndarray, where: np.ndarray, spacing: Sequence[float], width: float) -> np.ndarray:
    """Everywhere, a Gaussian mean of the values at `where`."""
    cells = Cells(values.shape, spacing, 8)
    sums, weights = (
        ndimage.gaussian_filter(cells.means(each), [width / size for size in cells.spacing], mode="constant")
        for each in (values * where, where)
    )
    prior = 1e-3 * weights.max()
    return cells.interpolated((sums + prior * sums.sum() / weights.sum()) / (weights + prior))


def between(values: np.ndarray, places: np.ndarray, axis: int) -> np.ndarray:
    """Linear interpolation along one axis."""
    below = places.astype(int)
    share = (places - below).astype(np.float32).reshape([-1 if each == axis else 1 for each in range(3)])
    return values.take(below, axis) * (1 - share) + values.take(below + 1, axis, mode="clip") * share
