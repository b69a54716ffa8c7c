"""Smoothing, random walks and shortest paths on a small grid of cells."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage, sparse

_FAR = np.float32(1e4)


class Links:
    """The pairs of neighbouring cells that both count. A value for each link is one flat array for each axis."""

    def __init__(self, counted: np.ndarray, sizes: np.ndarray) -> None:
        self.shape = counted.shape
        axes = [axis for axis, side in enumerate(self.shape) if side > 1]
        self.strides = [int(np.prod(self.shape[axis + 1 :])) for axis in axes]
        self.lengths = [float(sizes[axis]) for axis in axes]
        self.present = []
        for axis, stride in zip(axes, self.strides, strict=True):
            first = counted.copy()
            np.moveaxis(first, axis, 0)[-1] = False
            self.present.append(first.ravel()[:-stride] & counted.ravel()[stride:])
        self._absent = [~present * _FAR for present in self.present]

    def steps(self, values: np.ndarray) -> list[np.ndarray]:
        flat = values.ravel()
        return [np.abs(flat[stride:] - flat[:-stride]) for stride in self.strides]

    def within(self, cells: np.ndarray) -> list[np.ndarray]:
        flat = cells.ravel()
        return [flat[stride:] & flat[:-stride] for stride in self.strides]

    def across(self, first: np.ndarray, second: np.ndarray) -> list[np.ndarray]:
        """The links that join a cell of one set to a cell of the other."""
        a, b = first.ravel(), second.ravel()
        return [
            (a[stride:] & b[:-stride] | b[stride:] & a[:-stride]) & present
            for stride, present in zip(self.strides, self.present, strict=True)
        ]

    def at_cells(self, values: Sequence[np.ndarray]) -> np.ndarray:
        """The mean of each cell's links, of which an absent one is zero."""
        total = np.zeros(np.prod(self.shape), np.float32)
        for stride, present, each in zip(self.strides, self.present, values, strict=True):
            share = each * present / (2 * len(self.strides))
            total[stride:] += share
            total[:-stride] += share
        return total.reshape(self.shape)

    def walk(self, ease: Sequence[np.ndarray], hold: np.ndarray, prize: np.ndarray, reach: float) -> np.ndarray:
        """The mean `prize` where a walk from each cell stops. It stops after about `reach` / sqrt(`hold`)."""
        size, unit = prize.size, min(self.lengths, default=1)
        bands = np.zeros((2 * len(self.strides), size), np.float32)
        leak = (unit / reach) ** 2
        total = (hold * np.float32(leak)).ravel()
        source = total * prize.ravel()
        for index, stride in enumerate(self.strides):
            weight = ease[index] * self.present[index] * np.float32((unit / self.lengths[index]) ** 2)
            bands[2 * index, stride:] = bands[2 * index + 1, :-stride] = weight
        total = total + bands.sum(axis=0)
        offsets = [sign * stride for stride in self.strides for sign in (1, -1)]
        # Second-order Richardson steps converge like conjugate gradients, with no sum whose order could vary.
        slowest = 1 / (1 + leak / max(len(offsets), 1))
        boost = float(2 / (1 + np.sqrt(1 - slowest**2)))
        neighbours, share = sparse.dia_array((bands, offsets), shape=(size, size)), boost / total
        source *= share
        now = before = prize.ravel()
        for _ in range(int(min(6 * reach / unit + 4, 50))):
            after = neighbours @ now
            after *= share
            after += source
            after -= (boost - 1) * before
            now, before = after, now
        return np.clip(now, 0, 1).reshape(self.shape)

    def cheapest(self, start: np.ndarray, onward: Sequence[np.ndarray], back: Sequence[np.ndarray]) -> np.ndarray:
        """The least cost of a path from `start`, given each link's cost towards its higher and its lower index."""
        best = np.where(start, np.float32(0), _FAR).ravel()
        moves = []
        for stride, absent, up, down in zip(self.strides, self._absent, onward, back, strict=True):
            moves += [(best[stride:], best[:-stride], up + absent), (best[:-stride], best[stride:], down + absent)]
        for _ in range(int(0.8 * max(self.shape)) + 2):
            for ends, origins, costs in moves:
                np.minimum(ends, origins + costs, out=ends)
        return best.reshape(self.shape)

    def climb(self, start: np.ndarray, height: np.ndarray) -> np.ndarray:
        """The least that a path from `start` must go uphill."""
        flat = height.ravel()
        rises = [flat[stride:] - flat[:-stride] for stride in self.strides]
        return self.cheapest(start, [np.maximum(rise, 0) for rise in rises], [np.maximum(-rise, 0) for rise in rises])

    def travel(self, start: np.ndarray, slowness: np.ndarray, power: int) -> np.ndarray:
        """The shortest path from `start`, where a millimetre costs the mean slowness to that power."""
        flat = slowness.ravel() / 2
        costs = [
            (flat[stride:] + flat[:-stride]) ** power * length
            for stride, length in zip(self.strides, self.lengths, strict=True)
        ]
        return self.cheapest(start, costs, costs)


def along_axes(values: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    first, second, third = matrices
    values = second @ (values.astype(np.float32, copy=False) @ third.T)
    return (first @ values.reshape(len(values), -1)).reshape(-1, *values.shape[1:])


class Blur:
    """A Gaussian mean over the cells that count."""

    def __init__(self, counted: np.ndarray, sigmas: np.ndarray) -> None:
        self._matrices = []
        for side, sigma in zip(counted.shape, sigmas, strict=True):
            offsets = np.subtract.outer(np.arange(side), np.arange(side)) / sigma
            self._matrices.append(np.where(np.abs(offsets) < 4, np.exp(-0.5 * offsets**2), 0).astype(np.float32))
        self._counted = counted.astype(np.float32)
        self._total = along_axes(self._counted, self._matrices) + 1e-6

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return along_axes(values * self._counted, self._matrices) / self._total


def joined_to(voxels: np.ndarray, seeds: np.ndarray | tuple) -> np.ndarray:
    """The connected pieces that hold a seed."""
    pieces, count = ndimage.label(voxels)
    kept = np.zeros(count + 1, bool)
    kept[pieces[seeds]] = True
    kept[0] = False
    return kept[pieces]


def grown(voxels: np.ndarray) -> np.ndarray:
    """With the voxels that share a face with them. Shifts are ten times as fast as `binary_dilation`."""
    larger = voxels.copy()
    for axis in range(voxels.ndim):
        to, origin = np.moveaxis(larger, axis, 0), np.moveaxis(voxels, axis, 0)
        to[1:] |= origin[:-1]
        to[:-1] |= origin[1:]
    return larger
