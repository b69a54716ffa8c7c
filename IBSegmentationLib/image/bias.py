"""MR non-uniformity: the smooth factor whose removal makes the histogram of the tissues sharpest."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from ..arrays.blocks import for_each, slabs
from ..notes import Note
from ..settings import Settings
from .patches import Patches
from .scan import Scan

_DEGREE = 3
_FEWEST_PATCHES = 400
# In log intensity, and finer than any contrast between tissues, so that their peaks do not draw each other.
_KERNEL_WIDTH = 0.02
_STEPS = 16


@dataclass(frozen=True, eq=False)
class BiasField:
    """The exponential of a polynomial, kept within the range that it has where there is tissue."""

    coefficients: np.ndarray
    shape: tuple[int, ...]
    limits: tuple[float, float]

    @property
    def range(self) -> tuple[float, float]:
        return float(np.exp(self.limits[0])), float(np.exp(self.limits[1]))

    @cached_property
    def _planes(self) -> np.ndarray:
        """For each power of the layer's position, the plane that it multiplies."""
        rows, columns = (_powers(np.arange(side), side) for side in self.shape[1:])
        return np.einsum("abk,bj->ajk", np.einsum("abc,ck->abk", self.coefficients, columns), rows).astype(np.float32)

    def removed_from_layers(self, values: np.ndarray, layers: slice) -> np.ndarray:
        weights = _powers(np.arange(layers.start, layers.stop), self.shape[0]).astype(np.float32)
        field = np.einsum("ai,ajk->ijk", weights, self._planes)
        np.exp(np.clip(field, *self.limits, out=field), out=field)
        with np.errstate(over="ignore"):
            return values[layers] / field

    def removed_from(self, values: np.ndarray) -> np.ndarray:
        corrected = np.empty(self.shape, np.result_type(values.dtype, np.float32))
        for_each(lambda layers: np.copyto(corrected[layers], self.removed_from_layers(values, layers)), slabs(values))
        return corrected


def corrected(scan: Scan, settings: Settings) -> Scan:
    """Without MR non-uniformity, if the settings ask for that, and with a note on it."""
    if not settings["correct_bias"]:
        return scan
    field = estimate_bias(Patches(scan))
    if field is None:
        note = "Non-uniformity was not corrected: that needs an MR scan with some hundred voxels of tissue."
        return scan.noting(Note(note))
    low, high = field.range
    note = (
        f"Non-uniformity from {low - 1:+.0%} to {high - 1:+.0%} was removed. Thresholds apply to the corrected image."
    )
    return replace(scan, channels=(field.removed_from(scan.values),), uncorrected=scan.values).noting(Note(note))


def estimate_bias(patches: Patches) -> BiasField | None:
    """None where the image is too small, or has negative values as CT does, which no factor can explain."""
    values = patches.values
    means = values.mean(axis=0, dtype=float) - patches.scaled(np.zeros(1))
    bright = np.quantile(means, 0.95)
    if bright <= 0 or np.mean(means < -0.05 * bright) > 0.05:
        return None
    # Air holds noise alone, and a patch across an edge is no tissue's intensity.
    tissue = np.flatnonzero(patches.whole & (means > 0.2 * bright))
    if len(tissue) < _FEWEST_PATCHES:
        return None
    unevenness = patches.gradient(values[:, tissue])
    flat = tissue[unevenness <= np.quantile(unevenness, 0.5)]

    shape = patches.scan.values.shape
    powers = [_powers(position[flat], side) for position, side in zip(patches.positions, shape, strict=True)]
    terms = [
        term
        for term in product(*(range(min(_DEGREE + 1, side // 4 + 1)) for side in shape))
        if 0 < sum(term) <= _DEGREE
    ]
    basis = np.array([powers[0][a] * powers[1][b] * powers[2][c] for a, b, c in terms]).reshape(-1, len(flat))
    averages = basis.mean(axis=1)
    basis -= averages[:, np.newaxis]
    weights = _sharpening_weights(np.log(means[flat]), basis, np.array([sum(term) for term in terms]))

    coefficients = np.zeros((_DEGREE + 1,) * 3)
    for term, weight in zip(terms, weights, strict=True):
        coefficients[term] = weight
    coefficients[0, 0, 0] = -weights @ averages
    field = weights @ basis
    # Rounded, so that the last bits of the linear algebra, which vary with the thread count, cannot reach the labels.
    return BiasField(coefficients.round(6), shape, (round(float(field.min()), 6), round(float(field.max()), 6)))


def _powers(position: np.ndarray, side: int) -> np.ndarray:
    return ((2 * position + 1) / side - 1) ** np.arange(_DEGREE + 1)[:, np.newaxis]


def _sharpening_weights(logs: np.ndarray, basis: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Minimises the entropy of `logs - weights @ basis` by Newton's method, taking in the higher degrees one by one."""
    weights = np.zeros(len(basis))
    gram = basis @ basis.T
    # A weak pull towards no field, for the terms that the tissue does not pin down.
    ridge = 0.05 * len(logs) * np.eye(len(basis))
    for degree in range(1, _DEGREE + 1):
        free = np.flatnonzero(degrees <= degree)
        block = np.ix_(free, free)
        for _ in range(_STEPS):
            score, curvature = _score(logs - weights @ basis, _KERNEL_WIDTH)
            step = np.linalg.solve((curvature * gram + ridge)[block], (basis @ score - ridge @ weights)[free])
            weights[free] += step
            if step @ gram[block] @ step < 1e-7 * len(logs):
                break
    return weights


def _score(logs: np.ndarray, width: float) -> tuple[np.ndarray, float]:
    """The slope of minus the log density at each value, and its mean curvature, from a Gaussian kernel estimate."""
    cells = ((logs - logs.min()) * (8 / width)).astype(np.intp)
    counts = np.pad(np.bincount(cells), 32)
    distance = np.arange(-32, 33) / 8
    kernel = np.exp(-(distance**2) / 2)
    density, slope, bend = (
        np.convolve(counts, kernel * factor, "valid")[cells]
        for factor in (1, distance / width, (distance**2 - 1) / width**2)
    )
    score = slope / density
    # Where peaks are narrower than the kernel, the score's variance alone would overshoot, onto another tissue's peak.
    return score, float(np.mean(score**2) + max(-np.mean(bend / density), 0))
