"""Pure tissues, their mixes, noise and outliers, fitted to a table of intensity against context.

The tissues are the same in every context, but their shares differ: flat places hold mostly pure tissue, and slopes
mostly mixes. Only neighbours in intensity mix. Their mixes may pile up towards either one but have no peak between, so
it does not pay to take them for a tissue.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

# The mixes of two tissues are counted in this many steps.
_STEPS = 8
# The share of the voxels that may have any intensity at all.
_STRAYS = 1e-4
# A tail of outliers falls off from the middle of the scale as a sum of exponentials of these lengths.
_TAIL_LENGTHS = np.array([[0.3], [1.0]])
# In the first rounds the means stand still, or a large tissue would draw a rare one in before the noise is known.
_ROUNDS, _STILL_ROUNDS = 46, 8
# At least this share of a voxel's noise is left in the table.
_NOISE_LEFT = 0.25


@dataclass(frozen=True, eq=False)
class Tissues:
    """The rising intensities of the pure tissues; the share of the voxels that are each one `pure`, and `mostly` that
    one; and the log-likelihood of a voxel, in nats.
    """

    means: np.ndarray
    pure: np.ndarray
    mostly: np.ndarray
    likelihood: float


@dataclass(frozen=True, eq=False)
class Mixture:
    """`table` holds the share of the voxels at each of the rising `levels` (rows) and in each context. The levels span
    about -1 to 1, and `noise` is that at each.

    The contexts `with_tail` may hold any share of outliers on the `tail_side`: 1 for bright, -1 for dark. With
    `skirted`, the second tissue may trail off steeply towards the first.
    """

    levels: np.ndarray
    table: np.ndarray
    noise: np.ndarray
    with_tail: np.ndarray
    tail_side: int = 1
    skirted: bool = False

    def fit(self, means: np.ndarray) -> list[Tissues]:
        """By expectation-maximisation from each row of `means`. Arrays have a layer for each."""
        levels, means, (starts, count) = self.levels, np.sort(means), means.shape
        parts, shapes = self._components(count)
        tails = np.exp(-np.minimum(np.abs(levels) / _TAIL_LENGTHS, 100)) / _TAIL_LENGTHS * (levels * self.tail_side > 0)
        densities = np.empty((starts, len(shapes), len(levels)))
        densities[:, len(parts) :] = tails
        allowed = np.ones((shapes.shape[1], self.table.shape[1]))
        allowed[-len(tails) :] = 0.2 * self.with_tail
        shares = allowed / allowed.sum(axis=0)
        strays = (_STRAYS / np.pi / (1 + levels**2))[:, np.newaxis]
        least = np.maximum(np.gradient(levels) ** 2 / 3, (_NOISE_LEFT * self.noise) ** 2) + 1e-12
        common = (np.diff(means).min(axis=1, keepdims=True) / 5) ** 2
        widening = np.zeros((starts, len(parts)))
        for turn in range(_ROUNDS):
            # Each step of a mix is widened to meet the next.
            widening[:, count:] = np.repeat((np.diff(means) / _STEPS / 2) ** 2, _STEPS, axis=1)
            places = means @ parts.T
            variance = np.maximum(common, np.interp(places, levels, least)) + widening
            residuals = levels - places[..., np.newaxis]
            densities[:, : len(parts)] = np.exp(np.maximum(residuals**2 / (-2 * variance[..., np.newaxis]), -100))
            densities[:, : len(parts)] /= np.sqrt(2 * np.pi * variance)[..., np.newaxis]
            weights = shapes @ shares
            expected = densities.mT @ weights + strays
            ratio = self.table / expected
            shares = shares * (shapes.T @ (densities @ ratio)) + 1e-30 * allowed
            shares /= shares.sum(axis=1, keepdims=True)
            owned = (densities * (weights @ ratio.mT))[:, : len(parts)]
            sizes, shifts, squares = (np.sum(owned * residuals**power, axis=2) for power in range(3))
            if turn >= _STILL_ROUNDS:
                normal = (parts.T * (sizes / variance)[:, np.newaxis]) @ parts + 1e-6 * np.eye(count)
                means = np.sort(means + np.linalg.solve(normal, ((shifts / variance) @ parts)[..., np.newaxis])[..., 0])
            common = (np.sum(squares - widening * sizes, axis=1) / (sizes.sum(axis=1) + 1e-12))[:, np.newaxis]
        found = (means, sizes[:, :count], sizes @ (parts > 0.5), np.sum(self.table * np.log(expected), axis=(1, 2)))
        # Rounded, so that the last bits of the linear algebra, which vary with the threads, cannot reach the labels.
        return [Tissues(*each) for each in zip(*(column.round(8) for column in found), strict=True)]

    def _components(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """For the pure tissues and then each step of each mix, its parts of each tissue. For those and then the tails,
        its part in each shape.

        A shape is a pure tissue, a tail, or the mixes of two tissues: even, or piling up towards one or the other.
        """
        steps = (np.arange(_STEPS) + 0.5) / _STEPS
        places = np.append(np.arange(count), np.arange(count - 1)[:, np.newaxis] + steps)
        parts = np.maximum(1 - np.abs(places[:, np.newaxis] - np.arange(count)), 0)
        mixes = np.column_stack([np.ones(_STEPS), steps**2, (1 - steps) ** 2, steps**8])
        mixes /= mixes.sum(axis=0)
        first = mixes if self.skirted else mixes[:, :-1]
        return parts, block_diag(np.eye(count), first, *[mixes[:, :-1]] * (count - 2), np.eye(len(_TAIL_LENGTHS)))
