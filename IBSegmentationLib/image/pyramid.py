"""A scan at coarser and coarser steps, for the work that needs its layout but not its detail.

Voxels are pooled and never skipped, so that a sheet one voxel thick still shows wherever it lies.
"""

import math
from dataclasses import replace

import numpy as np

from ..arrays.blocks import BLOCK, for_each, look_up, spans, tally
from ..progress import Progress
from .binning import Bins, Distribution
from .channels import bins_of
from .scan import Scan

_LEVELS = 255


def levels_of(scan: Scan, progress: Progress) -> np.ndarray:
    """Each channel as bytes that rise with intensity from 1 to 255, and 0 where it is not included."""
    levels = np.empty((len(scan.channels), *scan.values.shape), np.uint8)
    for channel, target in zip(scan.channels, levels, strict=True):
        progress(0)
        bins = Distribution(replace(scan, channels=(channel,))).bins(_LEVELS, _LEVELS, "auto")
        progress(0)
        level = np.append(np.linspace(1, _LEVELS, bins.count).round(), 0).astype(np.uint8)
        target[...] = look_up(bins.by_atom(level), bins.atoms)
    return levels


class Pyramid:
    """A scan's levels, halved along one axis after another, evenly in space, until about `most` cells count.

    `levels` are the voxels' own, and `top` the cells'.
    """

    def __init__(self, scan: Scan, most: float, progress: Progress) -> None:
        self.stride = [1, 1, 1]
        self.top = self.levels = levels_of(scan, progress)
        self._below: list[tuple[int, np.ndarray]] = []
        while scan.voxels > most * math.prod(self.stride):
            progress(1 - 1 / math.prod(self.stride))
            axes = [axis for axis in range(3) if self.top.shape[axis + 1] > 1]
            axis = min(axes, key=lambda axis: self.stride[axis] * scan.spacing[axis])
            self._below.append((axis, self.top))
            self.top = _halved(self.top, axis)
            self.stride[axis] *= 2
        included = None if scan.included is None else self.top[0] > 0
        spacing = tuple(np.multiply(scan.spacing, self.stride).tolist())
        self.scan = Scan(tuple(self.top), included, self.top.shape[1:], (slice(None),) * 3, spacing, ())

    def bins(self, count: int) -> Bins:
        """Of the top's cells. Levels follow the histogram already, so these are of equal width."""
        return bins_of(self.scan, {"bins": count, "binning": "uniform"}, count)

    def descend(self, labels: np.ndarray, progress: Progress) -> np.ndarray:
        """Labels for the voxels, from those of the top's cells, with 0 for what is not included.

        Each half of a cell keeps the cell's label, or takes that of the next cell on its side if it is more like it.
        """
        sizes = np.maximum(tally(labels, int(labels.max()) + 1), 1)
        means = np.rint([tally(labels, len(sizes), channel) / sizes for channel in self.top]).astype(np.uint8)
        for done, (axis, levels) in enumerate(reversed(self._below), 1):
            share = 2.0 ** (done - len(self._below))
            labels = _doubled(labels, means, levels, axis, progress.part(share / 2, share))
        return labels


def _sheaves(shape: tuple[int, ...], axis: int) -> list[tuple[slice, ...]]:
    """Blocks that are whole along `axis`."""
    across = int(axis == 0)
    step = 4 * BLOCK * shape[across] // math.prod(shape)
    return [(slice(None),) * across + (span,) for span in spans(shape[across], step)]


def _halved(levels: np.ndarray, axis: int) -> np.ndarray:
    shape = list(levels.shape)
    shape[axis + 1] = (shape[axis + 1] + 1) // 2
    halved = np.empty(shape, np.uint8)

    def pool(block: tuple[slice, ...]) -> None:
        for channel, target in zip(levels, halved, strict=True):
            source, pooled = channel[block].swapaxes(0, axis), target[block].swapaxes(0, axis)
            first, second = source[:-1:2], source[1::2]
            # A voxel whose partner is left out stands for both.
            first, second = first | second * (first == 0), second | first * (second == 0)
            pooled[-1] = source[-1]
            pooled[: len(first)] = (first | second) - ((first ^ second) >> 1)

    for_each(pool, _sheaves(levels.shape[1:], axis))
    return halved


def _doubled(labels: np.ndarray, means: np.ndarray, levels: np.ndarray, axis: int, progress: Progress) -> np.ndarray:
    doubled = np.empty(levels.shape[1:], labels.dtype)

    def choose(block: tuple[slice, ...]) -> None:
        cells = labels[block].swapaxes(0, axis)
        cells = np.concatenate([cells[:1], cells, cells[-1:]])
        expected = [mean.take(cells.swapaxes(0, axis)).swapaxes(0, axis) for mean in means]
        for half in (0, 1):
            seen = [channel[block].swapaxes(0, axis)[half::2].copy("K") for channel in levels]
            own, beside = slice(1, 1 + len(seen[0])), slice(2 * half, 2 * half + len(seen[0]))
            moves = _distance(seen, expected, beside) < _distance(seen, expected, own)
            moves &= cells[beside] > 0
            chosen = cells[own] + (cells[beside] - cells[own]) * moves
            doubled[block].swapaxes(0, axis)[half::2] = chosen * (seen[0] > 0)

    for_each(choose, _sheaves(doubled.shape, axis), progress)
    return doubled


def _distance(seen: list[np.ndarray], expected: list[np.ndarray], where: slice) -> np.ndarray:
    gaps = [np.maximum(a, b[where]) - np.minimum(a, b[where]) for a, b in zip(seen, expected, strict=True)]
    return gaps[0] if len(gaps) == 1 else np.square(gaps, dtype=np.int32).sum(axis=0, dtype=np.int32)
