"""Where the classes of a scan lie on its scale of intensity, and how many there are.

The mixture is fitted to a sample of voxels, from several starts. A voxel's context is the slope of the image there.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..arrays.blocks import firsts
from ..image.binning import blend_of_rank_and_intensity
from . import solvers
from .costs import interval_costs, squared_error_costs
from .mixture import Mixture, Tissues

# More classes than this are grey levels rather than tissues, and stay near their intervals.
MOST_TISSUES = 12
_LEVELS, _RANK_SHARE = 128, 0.3
# Contexts of equal size, and how many of the steepest may hold the vessels and fat of an MR scan.
_SLOPES, _STEEP = 6, 2
# The table is blurred by this share of the step between tissues, or the exact shape of a sharp peak would take a class.
# It is no wider than a few times the noise, which keeps apart the soft tissues of a CT.
_BLUR, _BLUR_BY_NOISE = 0.12, 2.0
# In MR, a class that holds most of the voxels is often two tissues of low contrast. That costs a fit up to this many
# nats, which rise between these shares.
_DOMINANCE, _DOMINANT = 0.02, (0.6, 0.75)
# A bright class that holds more than this is white matter, not the fluid of a T2 scan.
_MOST_FLUID = 0.2
# A darkest class with fewer voxels than this is drawn into the skirt of the next, unless that is modelled.
_SKIRTED_BELOW = 0.04
# The flattest share of a class's voxels, whose mean is its centre.
_FLAT = 0.35
# Blur erodes a small or thin class, so a boundary leans away from it: by these shares of the step at most, for size and
# for thinness. A class with fewer voxels than `_RARE` is too slight a reason to take any from another.
_LEAN_BY_SIZE, _LEAN_BY_THINNESS, _RARE = 0.36, 0.15, 0.03
# A boundary stays within this share of the step from halfway between the pure tissues.
_LEEWAY = 0.22
# What suggests a third tissue, and each further one: a gain in log-likelihood, and every step over the noise.
_THIRD, _FURTHER = (0.005, 1.0), (0.025, 1.8)
_FLAT_AT_LEAST = 0.05
_MOST_SUGGESTED = 8


class TissueModel:
    """Of a sample of voxels: their `values` with little noise left, on a scale of about 1 round 0; the `slopes` at
    them; the `noise` that they had; and their `categories` in a segmentation, if one guides the classes.

    With `is_mr`, what is bright and steep may be outliers. In CT and PET it is bone or a tumour.
    """

    def __init__(
        self, values: np.ndarray, slopes: np.ndarray, noise: np.ndarray, categories: np.ndarray | None, is_mr: bool
    ) -> None:
        self._is_mr = is_mr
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
        self._lowest, self._highest = self._values[distinct], self._values[distinct + sizes - 1]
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
            tissues = self._best(start)
            centres = self._flat_means(midpoints(tissues.means), tissues.means)
            boundaries = _boundaries(tissues, centres)
        else:
            centres = self._flat_means(midpoints(start), start)
            boundaries = midpoints(centres)
        return np.insert(centres, np.arange(1, count), boundaries)

    def _best(self, start: np.ndarray) -> Tissues:
        count = len(start)
        mixture, dominance = self._mixture(count), _DOMINANCE * (self._is_mr and count > 2)

        def merit(tissues: Tissues) -> float:
            # Two classes that only the noise tells apart are one.
            largest = tissues.mostly.max() / (tissues.mostly.sum() + 1e-12) if self._contrast(tissues) > 1 else 1
            return float(tissues.likelihood - dominance * np.interp(largest, _DOMINANT, (0, 1)))

        starts = np.array([start, *self._starts(count)])
        best = max(mixture.fit(starts), key=merit)
        if self._is_mr and count == 3 and self._is_like_t2(best):
            mirrored = replace(mixture, with_tail=np.ones_like(mixture.with_tail), tail_side=-1)
            other = max(mirrored.fit(starts), key=merit)
            if merit(other) > merit(best):
                return other
        if count == 2:
            return best
        moved = np.array([best.means, [self._ends[0], *best.means[1:]]])
        skirted = max(replace(mixture, skirted=True).fit(moved), key=lambda each: each.likelihood)
        return skirted if skirted.mostly[0] < _SKIRTED_BELOW else best

    def _is_like_t2(self, tissues: Tissues) -> bool:
        """Whether the middle one of three tissues is most of the scan, and the scale reaches further above than below.

        Then the fluid is the bright end, and the dark end may be outliers: bone and vessels.
        """
        _, middle, bright = tissues.mostly
        below, above = np.diff(np.quantile(self._values, (0.07, 0.5, 0.93)))
        return bool(middle > _DOMINANT[0] and bright < _MOST_FLUID and above > below)

    def _are_flat_somewhere(self, tissues: Tissues) -> bool:
        """Whether each inner tissue has flat places of its own. A stretch of mixed voxels has none."""
        tissue = np.searchsorted(midpoints(tissues.means), self._values)
        flat = np.bincount(tissue, self._slopes <= np.median(self._slopes), len(tissues.means))
        return bool(np.all((flat > _FLAT_AT_LEAST * np.bincount(tissue, minlength=len(flat)))[1:-1]))

    def _contrast(self, tissues: Tissues) -> float:
        """The smallest step between two tissues, over the noise there."""
        noise = np.interp(tissues.means, self._levels, self._noise)
        return float(np.min(np.diff(tissues.means) / (np.minimum(noise[:-1], noise[1:]) + 1e-12)))

    def _between_segments(self, count: int) -> np.ndarray:
        """With no more classes than segments, a class may hold several tissues. The bottleneck says which."""
        by_segment = self._table.reshape(len(self._levels), -1, _SLOPES).sum(axis=2) * len(self._values)
        starts = solvers.optimal(interval_costs(np.rint(by_segment).astype(int)), count)[-1]
        return midpoints(self._levels)[starts[1:] - 1]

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
        mixture, best, likelihood = self._mixture(3), 2, -np.inf
        for count in range(2, min(self._most, _MOST_SUGGESTED) + 1):
            if count > best + 2:
                break
            found = max(mixture.fit(np.array(self._starts(count))), key=lambda each: each.likelihood)
            gain, contrast = _THIRD if count == 3 else _FURTHER
            if (
                found.likelihood - likelihood > gain
                and self._contrast(found) > contrast
                and (count <= 3 or self._are_flat_somewhere(found))
            ):
                best = count
            likelihood = max(likelihood, found.likelihood)
        return best

    @property
    def _most(self) -> int:
        return min(MOST_TISSUES, len(self._levels) - 1)

    def _mixture(self, count: int) -> Mixture:
        """Of the table as blurred for this many tissues. Likelihoods compare only on one table."""
        by_step = _BLUR * np.diff(self._k_means[0][count - 1]).min()
        width = np.clip(_BLUR_BY_NOISE * self._usual_noise, by_step / 50, by_step)
        # The blur needs levels to spread into, where there are no voxels.
        reach = width * np.arange(0.5, 4, 0.6)[:, np.newaxis]
        room = np.concatenate([[np.inf], (self._lowest[1:] - self._highest[:-1]) / 2 - width / 4, [np.inf]])
        below, above = (self._lowest - reach)[reach < room[:-1]], (self._highest + reach)[reach < room[1:]]
        levels = np.sort(np.concatenate([below, self._levels, above]))
        kernel = np.exp(-(np.minimum(np.abs(levels[:, np.newaxis] - self._levels) / width, 14) ** 2) / 2)
        kernel *= np.minimum(np.gradient(levels), width)[:, np.newaxis]
        table = (kernel / kernel.sum(axis=0)) @ self._table
        is_steep = np.arange(table.shape[1]) % _SLOPES >= _SLOPES - _STEEP
        return Mixture(levels, table, np.interp(levels, self._levels, self._noise), is_steep & self._is_mr)

    def _starts(self, count: int) -> list[np.ndarray]:
        """From those that favour large tissues to those that favour far ones."""
        with_an_end = [np.append(self._k_means[1][count - 2], end) for end in self._ends]
        return [*(means[count - 1] for means in self._k_means), *with_an_end]

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.quantile(self._values, (1e-4, 1 - 1e-4))

    @cached_property
    def _k_means(self) -> list[list[np.ndarray]]:
        """For each weighting of the levels, the exact k-means for 1, 2, 3... The last spreads crowded levels out."""
        levels, table = self._levels, self._table
        flat = table.reshape(len(levels), -1, _SLOPES)[..., : _SLOPES // 3].sum(axis=(1, 2))
        even = np.gradient(levels) * ((levels >= self._ends[0]) & (levels <= self._ends[1]))
        by_intensity = [_k_means(levels, levels, each + 1e-9) for each in (table.sum(axis=1), flat, flat**0.4, even)]
        return [*by_intensity, _k_means(levels, np.linspace(0, 2, len(levels)), flat**0.4 + 1e-9)]


def _boundaries(tissues: Tissues, centres: np.ndarray) -> np.ndarray:
    sizes = tissues.mostly + 1e-12
    thinness, size_contrast = 1 - tissues.pure / sizes, np.diff(sizes) / (sizes[:-1] + sizes[1:])
    smaller = np.arange(len(size_contrast)) + (size_contrast < 0)
    lean = _LEAN_BY_SIZE * size_contrast * thinness[smaller] - _LEAN_BY_THINNESS * np.diff(thinness)
    lean /= 1 + (_RARE / sizes[smaller]) ** 2
    halfway, leeway = midpoints(tissues.means), _LEEWAY * np.diff(tissues.means)
    leaning = np.clip(midpoints(centres) + lean * np.diff(centres), halfway - leeway, halfway + leeway)
    return np.clip(leaning, centres[:-1], centres[1:])


def midpoints(values: np.ndarray) -> np.ndarray:
    return (values[:-1] + values[1:]) / 2


def _k_means(levels: np.ndarray, places: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    partitions = solvers.optimal(squared_error_costs(places, weights) * 1e6, min(MOST_TISSUES, len(levels)))
    return [np.add.reduceat(weights * levels, starts) / np.add.reduceat(weights, starts) for starts in partitions]
