"""Where the tissues of a scan lie on its scale of intensity.

A voxel is one pure tissue, a mix of two that are neighbours in intensity, or an outlier; and noise is added. The
tissues are the same all over the scan, but their shares differ with a voxel's context: flat places hold mostly pure
tissue, and slopes mostly mixes. The mixes of two tissues may pile up towards either one but have no peak between, so
it never pays to take them for a tissue. The model is fitted by expectation-maximisation to a table of intensity
against context, from several starts at once, and the likeliest is kept.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.linalg import block_diag

from ..arrays.blocks import firsts
from ..image.binning import blend_of_rank_and_intensity
from . import solvers
from .costs import interval_costs

# More classes than this are grey levels rather than tissues, and stay near their intervals.
MOST_TISSUES = 12
_LEVELS, _RANK_SHARE = 128, 0.3
_SLOPES = 6
# The mixes of two tissues are counted in this many steps.
_STEPS = 8
_OUTLIERS = 1e-4
_ROUNDS, _FIRST_SHARE_ROUNDS = 40, 5
# The table is blurred by this share of the step between tissues, or the exact shape of a sharp peak would take a class.
# It is no wider than a few times the noise, which keeps apart the soft tissues of a CT.
_BLUR, _BLUR_BY_NOISE = 0.12, 2.0
# At least this share of a voxel's noise is left in the sample.
_NOISE_LEFT = 0.25
# The flattest share of a class's voxels, whose mean is its centre.
_FLAT = 0.35
# Blur erodes a small or thin class, so a boundary leans away from it: by these shares of the step at most, for size and
# for thinness. A class with fewer voxels than `_RARE` is too slight a reason to take any from another.
_LEAN_BY_SIZE, _LEAN_BY_THINNESS, _RARE = 0.2, 0.12, 0.03
# A boundary stays within this share of the step from halfway between the pure tissues.
_LEEWAY = 0.19
# The gain in log-likelihood that suggests a third tissue, and each further one.
_THIRD, _FURTHER = 0.005, 0.025
# No count is suggested that has two tissues closer than this many times the noise.
_DISTINCT = 1.8
_MOST_SUGGESTED = 8


@dataclass(frozen=True, eq=False)
class Tissues:
    """The rising intensities of the pure tissues; the share of the voxels that are each one `pure`, and `mostly` that
    one; and the log-likelihood of a voxel, in nats.
    """

    means: np.ndarray
    pure: np.ndarray
    mostly: np.ndarray
    likelihood: float

    def boundaries(self, centres: np.ndarray) -> np.ndarray:
        sizes = self.mostly + 1e-12
        thinness, size_contrast = 1 - self.pure / sizes, np.diff(sizes) / (sizes[:-1] + sizes[1:])
        smaller = np.arange(len(size_contrast)) + (size_contrast < 0)
        lean = _LEAN_BY_SIZE * size_contrast * thinness[smaller] - _LEAN_BY_THINNESS * np.diff(thinness)
        lean /= 1 + (_RARE / sizes[smaller]) ** 2
        halfway, leeway = _midpoints(self.means), _LEEWAY * np.diff(self.means)
        leaning = np.clip(_midpoints(centres) + lean * np.diff(centres), halfway - leeway, halfway + leeway)
        return np.clip(leaning, centres[:-1], centres[1:])


class TissueModel:
    """Of a sample of voxels: their `values` with little noise left, on a scale of about 1 round 0; the `slopes` at
    them; the `noise` that they had; and their `categories` in a segmentation, if one guides the classes.
    """

    def __init__(
        self, values: np.ndarray, slopes: np.ndarray, noise: np.ndarray, categories: np.ndarray | None = None
    ) -> None:
        order = np.argsort(values, kind="stable")
        self._values, self._slopes = values[order].astype(float), slopes[order]
        distinct = firsts(self._values)
        sizes = np.diff(distinct, append=len(values))
        if len(distinct) > _LEVELS:
            place = blend_of_rank_and_intensity(self._values[distinct], sizes, _RANK_SHARE)
            distinct = distinct[firsts((place * (_LEVELS - 1e-3)).astype(int))]
            sizes = np.diff(distinct, append=len(values))
        self._levels = np.add.reduceat(self._values, distinct) / sizes
        self._noise = np.add.reduceat(noise[order], distinct) / sizes
        self._usual_noise = float(np.median(noise))
        context = np.searchsorted(np.quantile(slopes, np.arange(1, _SLOPES) / _SLOPES), self._slopes)
        if categories is not None:
            context += _SLOPES * categories[order]
        width = _SLOPES * (context.max() // _SLOPES + 1)
        cells = np.repeat(np.arange(len(sizes)), sizes) * width + context
        self._table = np.bincount(cells, minlength=len(sizes) * width).reshape(-1, width) / len(values)

    def ladder(self, start: np.ndarray) -> np.ndarray:
        """The first class's centre, its boundary with the second, that one's centre... `start` guesses the centres.

        A centre is the mean of a class's flattest voxels rather than its pure intensity: a thin tissue, such as the
        fluid in a fold, seldom reaches that.
        """
        count = len(start)
        if count <= min(self._table.shape[1] // _SLOPES, len(self._levels)):
            boundaries = self._between_segments(count)
            centres = self._flat_means(boundaries, np.append(self._levels[0], boundaries))
        elif count <= self._most:
            tissues = self._fit(count, count, start)
            centres = self._flat_means(_midpoints(tissues.means), tissues.means)
            boundaries = tissues.boundaries(centres)
        else:
            centres = self._flat_means(_midpoints(start), start)
            boundaries = _midpoints(centres)
        return np.insert(centres, np.arange(1, count), boundaries)

    def _between_segments(self, count: int) -> np.ndarray:
        """With no more classes than segments, a class may hold several tissues. The bottleneck says which."""
        by_segment = self._table.reshape(len(self._levels), -1, _SLOPES).sum(axis=2) * len(self._values)
        starts = solvers.optimal(interval_costs(np.rint(by_segment).astype(int)), count)[-1]
        return _midpoints(self._levels)[starts[1:] - 1]

    def _flat_means(self, boundaries: np.ndarray, if_empty: np.ndarray) -> np.ndarray:
        centres, splits = if_empty.copy(), np.searchsorted(self._values, boundaries)
        classes = zip(np.split(self._values, splits), np.split(self._slopes, splits), strict=True)
        for index, (values, slopes) in enumerate(classes):
            if len(values):
                centres[index] = values[slopes <= np.quantile(slopes, _FLAT)].mean()
        return centres

    @cached_property
    def suggested(self) -> int:
        """The last count that explains the sample notably better than one fewer. Two in a row may fail to."""
        if self._most < 3:
            return 2
        best, likelihood = 2, self._fit(2, 3).likelihood
        for count in range(3, min(self._most, _MOST_SUGGESTED) + 1):
            if count > best + 2:
                break
            found = self._fit(count, 3)
            noise = np.interp(_midpoints(found.means), self._levels, self._noise)
            is_distinct = np.all(np.diff(found.means) > _DISTINCT * noise)
            if is_distinct and found.likelihood - likelihood > (_THIRD if count == 3 else _FURTHER):
                best = count
            likelihood = max(likelihood, found.likelihood)
        return best

    @property
    def _most(self) -> int:
        return min(MOST_TISSUES, len(self._levels) - 1)

    def _fit(self, count: int, detail: int, *starts: np.ndarray) -> Tissues:
        """To the table as blurred for `detail` tissues: likelihoods compare only on one table."""
        levels, by_step = self._levels, _BLUR * np.diff(self._k_means[0][detail - 1]).min()
        width = np.clip(_BLUR_BY_NOISE * self._usual_noise, by_step / 50, by_step)
        kernel = np.exp(-(np.minimum(np.abs(levels[:, np.newaxis] - levels) / width, 14) ** 2) / 2)
        kernel *= np.minimum(np.gradient(levels), width)[:, np.newaxis]
        table = (kernel / kernel.sum(axis=0)) @ self._table
        return _likeliest(levels, table, self._noise, np.array([*starts, *self._starts(count)]))

    def _starts(self, count: int) -> list[np.ndarray]:
        """From those that favour large tissues to those that favour far ones."""
        with_an_end = [np.append(self._k_means[1][count - 2], end) for end in self._ends]
        return [*(means[count - 1] for means in self._k_means), *with_an_end]

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.quantile(self._values, (5e-4, 1 - 5e-4))

    @cached_property
    def _k_means(self) -> list[list[np.ndarray]]:
        """For each weighting of the levels, the exact k-means for 1, 2, 3... The last spreads crowded levels out."""
        levels, table = self._levels, self._table
        flat = table.reshape(len(levels), -1, _SLOPES)[..., : _SLOPES // 3].sum(axis=(1, 2))
        even = np.gradient(levels) * ((levels >= self._ends[0]) & (levels <= self._ends[1]))
        by_intensity = [_k_means(levels, levels, each + 1e-9) for each in (table.sum(axis=1), flat, flat**0.4, even)]
        return [*by_intensity, _k_means(levels, np.linspace(0, 2, len(levels)), flat**0.4 + 1e-9)]


def _midpoints(values: np.ndarray) -> np.ndarray:
    return (values[:-1] + values[1:]) / 2


def _k_means(levels: np.ndarray, places: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    size, total, squares = (
        below - below[:, np.newaxis] for below in (np.append(0, np.cumsum(weights * places**k)) for k in range(3))
    )
    start, stop = np.indices(size.shape, sparse=True)
    costs = np.where(start < stop, squares - total**2 / np.maximum(size, 1e-12), np.inf)
    partitions = solvers.optimal(costs * 1e6, min(MOST_TISSUES, len(levels)))
    return [np.add.reduceat(weights * levels, starts) / np.add.reduceat(weights, starts) for starts in partitions]


@cache
def _components(count: int) -> tuple[np.ndarray, np.ndarray]:
    """For the pure tissues and then each step of each mix: its parts of each tissue, and its part in each shape.

    A shape is a pure tissue, or the mixes of two: even, or piling up towards one or the other.
    """
    steps = (np.arange(_STEPS) + 0.5) / _STEPS
    places = np.append(np.arange(count), np.arange(count - 1)[:, np.newaxis] + steps)
    shapes = np.column_stack([np.ones(_STEPS), steps**2, (1 - steps) ** 2])
    parts = np.maximum(1 - np.abs(places[:, np.newaxis] - np.arange(count)), 0)
    return parts, block_diag(np.eye(count), *[shapes / shapes.sum(axis=0)] * (count - 1))


def _likeliest(levels: np.ndarray, table: np.ndarray, noise: np.ndarray, means: np.ndarray) -> Tissues:
    """By expectation-maximisation from each row of `means`. Arrays have a layer for each."""
    starts, count = means.shape
    parts, shapes = _components(count)
    means = np.sort(means)
    least = np.maximum(np.gradient(levels) ** 2 / 3, (_NOISE_LEFT * noise) ** 2) + 1e-12
    common = (np.diff(means).min(axis=1, keepdims=True) / 5) ** 2
    shares = np.full((starts, shapes.shape[1], table.shape[1]), 1 / shapes.shape[1])
    outliers = (_OUTLIERS / np.pi / (1 + levels**2))[:, np.newaxis]
    for turn in range(_ROUNDS):
        # Each step of a mix is widened to meet the next.
        widening = np.pad(np.repeat((np.diff(means) / _STEPS / 2) ** 2, _STEPS, axis=1), ((0, 0), (count, 0)))
        variance = np.maximum(common, np.interp(means @ parts.T, levels, least)) + widening
        residuals = levels - (means @ parts.T)[..., np.newaxis]
        densities = np.exp(np.maximum(residuals**2 / (-2 * variance[..., np.newaxis]), -100))
        densities /= np.sqrt(2 * np.pi * variance)[..., np.newaxis]
        for _ in range(1 if turn else _FIRST_SHARE_ROUNDS):
            weights = shapes @ shares
            expected = densities.mT @ weights + outliers
            ratio = table / expected
            shares = shares * (shapes.T @ (densities @ ratio)) + 1e-30
            shares /= shares.sum(axis=1, keepdims=True)
        owned = densities * (weights @ ratio.mT)
        sizes, shifts, squares = (np.sum(owned * residuals**power, axis=2) for power in range(3))
        normal = (parts.T * (sizes / variance)[:, np.newaxis]) @ parts + 1e-6 * np.eye(count)
        means = np.sort(means + np.linalg.solve(normal, ((shifts / variance) @ parts)[..., np.newaxis])[..., 0])
        common = np.sum(squares - widening * sizes, axis=1, keepdims=True) / (sizes.sum(axis=1, keepdims=True) + 1e-12)
    likelihoods = np.sum(table * np.log(expected), axis=(1, 2))
    # Rounded, so that the last bits of the linear algebra, which vary with the thread count, cannot reach the labels.
    best = int(likelihoods.round(7).argmax())
    means, pure, mostly = (each[best].round(9) for each in (means, sizes[:, :count], sizes @ (parts > 0.5)))
    return Tissues(means, pure, mostly, float(likelihoods[best].round(7)))
