"""A displacement field on a grid of nodes: the smoothest one that fits what was measured, and one that cannot fold."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy import fft, ndimage

from .features import softened
from .grids import Grid

# No part may shrink to less than this share of its volume.
_LEAST_JACOBIAN = 0.1
_SOLVER_STEPS = 20
# Where the rows of a symmetric 3x3 matrix are, among its six distinct entries.
ENTRIES = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))
_ROWS = np.array([[0, 3, 4], [3, 1, 5], [4, 5, 2]])
_SPACE = (1, 2, 3)


@dataclass(frozen=True, eq=False)
class Field:
    """The point p of the fixed scan lies at p + `vectors` in the moving one. It is linear between the nodes."""

    nodes: Grid
    vectors: np.ndarray

    @classmethod
    def zero(cls, nodes: Grid) -> "Field":
        return cls(nodes, np.zeros((3, *nodes.shape), np.float32))

    def on(self, grid: Grid) -> "Field":
        return Field(grid, self.nodes.interpolated(self.vectors, grid))

    def ends(self) -> np.ndarray:
        return self.nodes.points() + self.vectors

    def least_jacobians(self) -> np.ndarray:
        """For each cell, the least determinant at its eight corners."""
        edges = [np.diff(self.ends(), axis=axis) / np.float32(self.nodes.step) for axis in _SPACE]
        least = np.full(np.array(self.nodes.shape) - 1, np.inf, np.float32)
        for k, j, i in product((slice(-1), slice(1, None)), repeat=3):
            a, b, c = edges[0][:, :, j, i], edges[1][:, k, :, i], edges[2][:, k, j, :]
            volumes = sum(a[n] * (b[n - 2] * c[n - 1] - b[n - 1] * c[n - 2]) for n in range(3))
            np.minimum(least, volumes, out=least)
        return least

    def unfolded(self) -> "Field":
        """Smoothed wherever it comes near to folding, ever more widely until it does not."""
        field, rounds = self, 0
        while (tight := field.least_jacobians() < _LEAST_JACOBIAN).any():
            rounds += 1
            near = ndimage.maximum_filter(np.pad(tight, (0, 1)), 3 + 2 * (rounds // 3)).astype(np.float32)
            smooth = ndimage.gaussian_filter(field.vectors, 0.7 + rounds / 6, mode="nearest", axes=_SPACE)
            field = replace(field, vectors=field.vectors + softened(near) * (smooth - field.vectors))
        return field


def relaxed(
    field: Field,
    firmness: np.ndarray,
    pull: np.ndarray,
    bending: float,
    stretching: float,
    slack: np.ndarray | None = None,
) -> Field:
    """The field u + d that minimises the sum of d'Hd - 2 d'pull at the nodes, plus its own roughness.

    `firmness` holds the six `ENTRIES` of each H. Roughness is the integral of `bending` times the squared Laplacian
    and `stretching` times the squared gradient. Conjugate gradients solve it among cosines, where that is diagonal.
    `slack` is the share of the bending that costs nothing, at each node.
    """
    step = field.nodes.step
    z, y, x = np.ix_(*((2 - 2 * np.cos(np.pi * np.arange(n) / n)) / step**2 for n in field.nodes.shape))
    waves = (z + y + x).astype(np.float32)
    roughness = (step**3 * (bending * waves**2 + stretching * waves)).astype(np.float32)
    matrices = firmness[_ROWS]
    easing = 1 / (roughness + np.float32(firmness[:3].mean() + 1e-9))

    def to_waves(vectors: np.ndarray) -> np.ndarray:
        return fft.dctn(vectors, axes=_SPACE, norm="ortho")

    def from_waves(amplitudes: np.ndarray) -> np.ndarray:
        return fft.idctn(amplitudes, axes=_SPACE, norm="ortho")

    def resistance(amplitudes: np.ndarray) -> np.ndarray:
        if slack is None:
            return roughness * amplitudes
        spared = waves * to_waves(slack * from_waves(waves * amplitudes))
        return roughness * amplitudes - np.float32(step**3 * bending) * spared

    amplitudes = to_waves(field.vectors)
    residual = to_waves(pull) - resistance(amplitudes)
    direction = easing * residual
    size = first_size = (residual * direction).sum()
    for _ in range(_SOLVER_STEPS):
        if size <= 1e-3 * first_size:
            break
        response = to_waves(np.einsum("ab...,b...->a...", matrices, from_waves(direction))) + resistance(direction)
        length = size / (direction * response).sum()
        amplitudes += length * direction
        residual -= length * response
        eased = easing * residual
        size, previous = (residual * eased).sum(), size
        direction = eased + size / previous * direction
    return replace(field, vectors=from_waves(amplitudes))
