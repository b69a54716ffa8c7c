"""Where a change surely is: even stretches of one scan whose look in the other is found nowhere else."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, reduce

import numpy as np
from scipy import ndimage

from ..arrays.blocks import for_each, spans
from ..image.scan import Scan
from .change_lumps import Box

LEVELS = 40
# A cell is two voxels wide: one where the scan is no longer than this, and more where there would be too many.
_COARSE = 128
_MOST_CELLS = 1_500_000
_SAMPLE = 100_000
# Tiles along the longest side. A place is judged by what lies beyond the tiles that touch its own.
_TILES = 6
# Intensities this many levels apart are much the same, which allows for non-uniformity.
_TOLERANCE = 1.0
# A window is even if it varies by less than this many levels, or this many times the noise.
_EVEN_LEVELS, _EVEN_NOISE = 1.5, 1.6
# For an odd pair, then for a unique one: how rare it is elsewhere beside the usual pair, and how much commoner here.
_GRADES = ((0.04, 0.3), (0.01, 3.0))
ODD, UNIQUE = 1, 2
_PRIOR = 0.1
# A label contradicts an intensity when it is this much less typical of it than of another.
_UNTYPICAL = 0.1


class Windows:
    """Cells of whole voxels, as near to cubes as can be, and the overlapping windows of two cells a side."""

    def __init__(self, scan: Scan, included: np.ndarray | None) -> None:
        shape = np.array(scan.values.shape)
        spacing = np.where(shape > 1, scan.spacing, np.inf)
        # Rounded, so that the unit of length cannot tip a ratio over.
        self.spacing = np.minimum(spacing / min(spacing.min(), 1e300), 1e6).round(4)
        self.side = 1 if np.max(shape * self.spacing * (shape > 1)) <= _COARSE else 2
        while np.prod(shape // self._steps(shape)) > _MOST_CELLS:
            self.side += 1
        self.steps = self._steps(shape)
        self.shape = shape // self.steps
        # A thick slice is a window's depth already.
        self.axes = np.flatnonzero((self.spacing < 1.5 * max(self.side, 2)) & (self.shape > 1))
        self.has_data = np.ones(self.shape, bool) if included is None else self.means(included) > 0.999
        self.whole_windows = np.logical_and.reduce(list(self.corners(self.has_data)))

    def _steps(self, shape: np.ndarray) -> np.ndarray:
        return np.clip(np.rint(self.side / self.spacing), 1, shape).astype(int)

    def samples(self, volume: np.ndarray) -> np.ndarray:
        """One voxel of each cell."""
        return volume[tuple(slice(0, count * step, step) for count, step in zip(self.shape, self.steps, strict=True))]

    def means(self, volume: np.ndarray, scale: "LevelScale | None" = None) -> np.ndarray:
        means = np.empty(self.shape, np.float32)
        depth, height, width = self.steps

        def pool(layers: slice) -> None:
            part = volume[layers.start * depth : layers.stop * depth, : self.shape[1] * height, : self.shape[2] * width]
            part = part.astype(np.float32) if scale is None else scale.fractions(part)
            part = part.reshape(-1, depth, *part.shape[1:]).sum(axis=1)
            part = reduce(np.add, (part[:, start::height] for start in range(height)))
            means[layers] = sum(part[:, :, start::width] for start in range(width)) / self.steps.prod()

        for_each(pool, spans(len(means), 2))
        return means

    def corners(self, cells: np.ndarray) -> Iterator[np.ndarray]:
        """For each place in a window, that cell of every window."""
        reach = np.isin(range(3), self.axes).astype(int)
        for corner in np.ndindex(*(reach + 1)):
            yield cells[tuple(map(slice, corner, corner + self.shape - reach))]

    def voxels(self, box: Box, windows: np.ndarray) -> tuple[Box, np.ndarray]:
        """The voxels under some windows of a box, and their own box."""
        for axis in self.axes:
            windows = np.insert(windows, 0, False, axis) | np.insert(windows, windows.shape[axis], False, axis)
        for along, step in enumerate(self.steps):
            windows = windows.repeat(step, along)
        start = self.steps * [part.start for part in box]
        return tuple(map(slice, start, start + windows.shape)), windows

    @cached_property
    def tiles(self) -> list[np.ndarray]:
        """For each axis, the tile of each cell."""
        lengths = np.where(self.shape > 1, self.steps * self.spacing, 0)
        width = max((self.shape * lengths).max() / _TILES, 1)
        return [
            ((np.arange(n) + 0.5) * length / width).astype(np.int32)
            for n, length in zip(self.shape, lengths, strict=True)
        ]


class LevelScale:
    """From intensities to levels. Crowded ranges, such as soft tissue in CT, get more levels than their width."""

    count = LEVELS
    _FINE = 1024

    def __init__(self, sample: np.ndarray) -> None:
        low, high = np.quantile(sample.astype(float) / 4, (0.001, 0.999))
        # Room for what is darker or brighter than nearly everything.
        self._low, self._width = low - (high - low) / 10, 1.2 * (high - low) or 1.0
        crowding = np.sqrt(np.bincount(self.fractions(sample).astype(np.intp), minlength=self._FINE))
        crowding = ndimage.gaussian_filter1d(crowding, 8)
        self._levels = (np.cumsum(crowding / crowding.mean() + 1) * (LEVELS - 1) / (2 * self._FINE)).astype(np.float32)

    def fractions(self, values: np.ndarray) -> np.ndarray:
        """On a fine scale that is linear, so that voxels can be averaged on it."""
        exact = np.result_type(values.dtype, np.float32).type
        with np.errstate(all="ignore"):
            fine = np.multiply(values, 0.25, dtype=exact)
            fine -= exact(self._low)
            fine *= exact(self._FINE / self._width)
        # Unlike clipping, these turn NaN into a number.
        return np.fmin(np.fmax(fine, 0, out=fine), self._FINE - 1, out=fine).astype(np.float32, copy=False)

    def of_fractions(self, fractions: np.ndarray) -> np.ndarray:
        return self._levels.take(fractions.astype(np.intp))

    def codes(self, values: np.ndarray) -> np.ndarray:
        return np.rint(self.of_fractions(self.fractions(values))).astype(np.uint8)


class Numbering:
    """From a segmentation's labels to 0, 1, 2..."""

    def __init__(self, sample: np.ndarray) -> None:
        self._labels = np.unique(sample)
        self.count = len(self._labels)

    def codes(self, values: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._labels[:-1], values).astype(np.uint16)


@dataclass(frozen=True, eq=False)
class Look:
    """One volume: each whole window's level, and how even the window is, from 0 to 1."""

    values: np.ndarray
    scale: LevelScale | Numbering
    codes: np.ndarray
    evenness: np.ndarray

    @property
    def tolerance(self) -> float:
        """0 for labels."""
        return _TOLERANCE if isinstance(self.scale, LevelScale) else 0

    @classmethod
    def of_intensities(cls, values: np.ndarray, cells: Windows) -> "Look":
        sample = cells.samples(values)[cells.has_data]
        scale = LevelScale(sample[:: len(sample) // _SAMPLE + 1])
        levels = scale.of_fractions(cells.means(values, scale))
        mean, square = (
            reduce(np.add, cells.corners(each))[cells.whole_windows] / 2 ** len(cells.axes)
            for each in (levels, levels**2)
        )
        variance = np.maximum(square - mean**2, 0)
        noise = np.quantile(variance[:: len(variance) // _SAMPLE + 1], 0.2)
        limit = np.float32(max(_EVEN_LEVELS**2, _EVEN_NOISE**2 * noise))
        return cls(values, scale, np.rint(mean).astype(np.uint8), 1 / (1 + np.square(np.square(variance / limit))))

    @classmethod
    def of_labels(cls, values: np.ndarray, cells: Windows) -> "Look":
        sample = cells.samples(values)
        scale = Numbering(sample[cells.has_data])
        corners = [each[cells.whole_windows] for each in cells.corners(sample)]
        first = corners[0]
        is_even = np.logical_and.reduce([first == each for each in corners])
        return cls(values, scale, scale.codes(first), is_even.astype(np.float32))


def seeds(cells: Windows, image: Look, control: Look) -> np.ndarray:
    """For each whole window, whether its pair of levels is usual (0), `ODD` or `UNIQUE`."""
    grid = tuple(int(each[-1]) + 1 for each in cells.tiles)
    along = np.ix_(*(each[:count] for each, count in zip(cells.tiles, cells.whole_windows.shape, strict=True)))
    tiles = ((along[0] * grid[1] + along[1]) * grid[2] + along[2])[cells.whole_windows]
    shape = (*grid, image.scale.count, control.scale.count)
    entries = (tiles * shape[3] + image.codes).astype(np.intp) * shape[4] + control.codes
    found = np.zeros(len(entries), np.uint8)
    for known, other_axis in ((image, 4), (control, 3)):
        counts = np.bincount(entries, known.evenness, np.prod(shape)).astype(np.float32).reshape(shape)
        counts = blur(LEVELS, image.tolerance) @ counts @ blur(shape[4], control.tolerance)
        everywhere = counts.sum(axis=(0, 1, 2))
        if known is image and not control.tolerance:
            # A label may well occur in one place only, so it is judged by its own intensities.
            typical = everywhere / (everywhere.sum(axis=1, keepdims=True) + 1)
            grades = np.broadcast_to(np.uint8(UNIQUE) * (typical < _UNTYPICAL * typical.max(axis=0)), shape)
        else:
            here = 27 * ndimage.uniform_filter(counts, (3, 3, 3, 1, 1), mode="constant")
            elsewhere = np.maximum(everywhere - here, 0) + _PRIOR
            commonest = elsewhere.max(axis=other_axis, keepdims=True)
            grades = np.zeros(shape, np.uint8)
            for rare, local in _GRADES:
                grades += (elsewhere < rare * commonest) & (here > local * elsewhere)
        np.maximum(found, grades.take(entries) * (known.evenness > 0.5), out=found)
    # An odd pair is too weak a sign unless the image is even there.
    return found * ((found == UNIQUE) | (image.evenness > 0.5))


@cache
def blur(count: int, width: float) -> np.ndarray:
    """The matrix that spreads counts over neighbouring levels."""
    identity = np.eye(count, dtype=np.float32)
    return ndimage.gaussian_filter1d(identity, width) if width else identity
