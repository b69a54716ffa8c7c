"""Deciding each voxel's class from its own intensity, its neighbours and the control.

Intensities are put on a ladder on which class `k` is centred at `k` and ends at `k + 0.5`. There a voxel is averaged
with its neighbours, the more the noisier the step between its two nearest classes is, and voxels still in doubt are
put to their neighbours' vote. No step loops over the classes, so their number does not affect the time.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ..arrays.blocks import index_type
from ..arrays.tiles import Tile, for_each_tile
from ..image.binning import Bins
from ..image.patches import Patches, neighbour_weights
from ..image.scan import Scan
from ..progress import Progress
from .fusion import Fusion

# The prior on tissue: how strongly a voxel's place on the ladder is tied to each neighbour's, as a precision. The
# voxel's own intensity counts with the squared contrast-to-noise ratio, which is measured.
_COHESION = 6.0
# One pass averages seven voxels. Classes that lie within about twice the noise need more: a voxel takes part in each
# pass whose entry here is above its precision.
_PASS_BELOW = (np.inf, 5.0, 2.0)
# What one neighbour's vote is worth, as log odds.
_VOTE = 1.5
# Averaging narrows the noise, so the odds that an averaged place gives are this much sharper.
_SHARPENING = 4.0
# The flattest share of a class's patches, which show its pure tissue.
_PURE = 0.5
# A boundary may move through mixed voxels, but takes at most this share of a class's pure ones.
_YIELDED = 0.1
_LADDER_ROUNDS = 6
_FEWEST_PATCHES = 20


@dataclass(frozen=True, eq=False)
class _Ladder:
    """`knots` are the intensities at 0.5, 1, 1.5...; `precision[k]` is that of the step from class `k` to `k + 1`."""

    knots: np.ndarray
    precision: np.ndarray
    passes: int

    @property
    def count(self) -> int:
        return len(self.knots) // 2


class ClassRefiner:
    """Holds what is measured once for a scan, whatever the classes."""

    def __init__(self, scan: Scan, control: Bins | None) -> None:
        self._scan, self._weights = scan, neighbour_weights(scan.values.shape, scan.spacing)
        patches = Patches(scan)
        values, self._scaled = patches.values, patches.scaled
        self._noise = patches.noise(values.mean(axis=0))
        self._fusion = None if control is None else Fusion(patches, values, self._noise, control)
        if self._fusion is not None:
            values = self._fusion.patch_values
        means = values.mean(axis=0, dtype=float)
        order = np.argsort(means)
        self._means, self._unevenness, self._noise = means[order], values.std(axis=0)[order], self._noise[order]

    def labels(self, thresholds: np.ndarray, medians: np.ndarray, progress: Progress) -> np.ndarray:
        """The classes that start as the intervals between `thresholds`, whose median intensities are `medians`."""
        labels = np.zeros(self._scan.values.shape, index_type(len(medians)))
        self._fill(labels, self._ladder(thresholds, medians), progress)
        return labels

    def confidence(self, thresholds: np.ndarray, medians: np.ndarray) -> np.ndarray:
        """The probability of each voxel's class against the next best, from 0.5 to 1."""
        confidence = np.zeros(self._scan.values.shape, np.float32)
        self._fill(confidence, self._ladder(thresholds, medians), Progress())
        return confidence

    def _ladder(self, thresholds: np.ndarray, medians: np.ndarray) -> _Ladder:
        """Moves each boundary towards the intensity of a voxel that is half one pure tissue and half the other."""
        boundaries, centres = self._scaled(thresholds), self._scaled(medians)
        lowest, highest = self._limits(boundaries)
        for _ in range(_LADDER_ROUNDS):
            for index, pure in enumerate(self._pure(boundaries)):
                if pure is not None:
                    centres[index] = np.mean(pure)
            boundaries = np.sort(np.clip((centres[:-1] + centres[1:]) / 2, lowest, highest))
        centres = np.clip(centres, np.append(-np.inf, boundaries), np.append(boundaries, np.inf))

        knots = np.empty(2 * len(centres) + 1)
        knots[1::2], knots[2:-1:2] = centres, boundaries
        knots[0], knots[-1] = 2 * knots[1] - knots[2], 2 * knots[-2] - knots[-3]
        noise = np.interp(centres, self._means, self._noise)
        precision = np.clip(np.diff(centres) ** 2 / ((noise[:-1] ** 2 + noise[1:] ** 2) / 2 + 1e-18), 1e-3, 1e6)
        passes = sum(precision.min() < below for below in _PASS_BELOW)
        return _Ladder(knots, np.pad(precision, 1, "edge").astype(np.float32), passes)

    def _limits(self, thresholds: np.ndarray) -> np.ndarray:
        """How low and how high each boundary may go: through mixed voxels, but not through a tissue.

        A threshold that cuts a tissue in two may also slide off it, as far as the noise reaches.
        """
        limits = np.array([thresholds, thresholds])
        noise = np.interp(thresholds, self._means, self._noise)
        for index, (below, above) in enumerate(pairwise(self._pure(thresholds))):
            if below is not None:
                limits[0, index] = np.quantile(below, 1 - _YIELDED)
            if above is not None:
                limits[1, index] = np.quantile(above, _YIELDED)
            if below is not None and above is not None:
                near = np.abs(np.append(below, above) - thresholds[index]) < noise[index] / 2
                if near.mean() > 2 * _YIELDED:
                    limits[:, index] = thresholds[index] - noise[index], thresholds[index] + noise[index]
        return limits

    def _pure(self, boundaries: np.ndarray) -> list[np.ndarray | None]:
        """For each class, the mean intensities of its flattest patches; None where it has too few."""
        splits = np.searchsorted(self._means, boundaries)
        return [
            means[unevenness <= np.quantile(unevenness, _PURE)] if len(means) >= _FEWEST_PATCHES else None
            for means, unevenness in zip(np.split(self._means, splits), np.split(self._unevenness, splits), strict=True)
        ]

    def _fill(self, volume: np.ndarray, ladder: _Ladder, progress: Progress) -> None:
        scan, fusion = self._scan, self._fusion
        everywhere = np.broadcast_to(True, scan.values.shape)
        rungs = np.arange(1, len(ladder.knots) + 1) / 2

        def refine(tile: Tile) -> None:
            if scan.included is not None and not scan.included[tile.core].any():
                return
            included = tile.read(everywhere if scan.included is None else scan.included, False)
            steps = list(tile.steps(self._weights))
            values = np.where(included, self._scaled(tile.read(scan.values, 0)), 0).astype(np.float32, copy=False)
            borrowed = None if fusion is None else fusion.fuse(values, tile.read(fusion.codes, fusion.count), steps)
            own = np.interp(values, ladder.knots, rungs).astype(np.float32)
            precision = ladder.precision.take(own.astype(np.intp), mode="clip")
            if borrowed is not None:
                precision /= 1 - borrowed
            vote = _Vote(
                _averaged(own, precision, included, steps, ladder.passes), precision, included, ladder.count, steps
            )
            tile.write(vote.confidence() if volume.dtype.kind == "f" else vote.labels, volume)

        for_each_tile(refine, scan.values.shape, self._weights, ladder.passes + 2, progress)


def _averaged(
    own: np.ndarray, precision: np.ndarray, included: np.ndarray, steps: list[tuple[int, float]], passes: int
) -> np.ndarray:
    """Each voxel's place after its neighbours have pulled on it.

    The pull grows up to a distance of one class (more, if the noise is wider than that) and is gone at twice that, so
    that an edge between distant classes does not grow a shell of those between.
    """
    reach = 2 * np.maximum(1.5 / np.sqrt(precision), 1)
    stiffness = precision + np.float32(_COHESION * (1 + 2 * sum(weight for _, weight in steps)))
    place = own
    for below in _PASS_BELOW[:passes]:
        pull = precision * (own - place)
        for step, weight in steps:
            gap = place[step:] - place[:-step]
            limit = np.minimum(reach[step:], reach[:-step])
            limit *= included[step:] & included[:-step]
            size = np.abs(gap)
            limit -= size
            np.minimum(size, limit, out=size)
            np.copysign(np.maximum(size, 0, out=size), gap, out=gap)
            gap *= np.float32(_COHESION * weight)
            pull[:-step] += gap
            pull[step:] -= gap
        pull /= stiffness
        pull *= precision < below
        place = place + pull
    return place


class _Vote:
    """Settles each voxel between its two nearest classes."""

    def __init__(
        self, place: np.ndarray, precision: np.ndarray, included: np.ndarray, count: int, steps: list[tuple[int, float]]
    ) -> None:
        self._included, self._steps = included, steps
        self._lower = np.clip(np.floor(place), 1, count - 1).astype(index_type(count))
        self._odds = (place - self._lower - np.float32(0.5)) * precision * np.float32(_SHARPENING)
        self.labels = (self._lower + (self._odds >= 0)) * included
        # Half of the voxels at a time, so that two neighbours do not just swap.
        for half in (0, 1):
            turn = np.s_[half::2]
            self.labels[turn] = ((self._lower + (self._with_votes() >= 0)) * included)[turn]

    def confidence(self) -> np.ndarray:
        odds = np.where(self.labels > self._lower, 1, -1) * self._with_votes()
        return self._included / (1 + np.exp(-np.clip(odds, 0, 30)))

    def _with_votes(self) -> np.ndarray:
        """The log odds for the upper class, with the votes of the neighbours that are in either."""
        odds, lower, upper = self._odds.copy(), self._lower, self._lower + 1
        for step, weight in self._steps:
            votes = np.zeros(len(odds), np.int8)
            for here, there in ((np.s_[step:], np.s_[:-step]), (np.s_[:-step], np.s_[step:])):
                votes[here] += (self.labels[there] == upper[here]).view(np.int8)
                votes[here] -= (self.labels[there] == lower[here]).view(np.int8)
            odds += votes * np.float32(_VOTE * weight)
        return odds
