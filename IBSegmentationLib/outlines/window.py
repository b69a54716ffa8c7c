"""A box of the canvas round a mark, averaged into a bounded number of cells."""

from functools import cached_property

import numpy as np
from scipy import ndimage

from ..image.scan import bounding_box
from .canvas import Canvas, Mark
from .extents import Extent, around, ends, within
from .lattice import Blur, Links, along_axes


class Window:
    """Sides are named from the mark: `won` is already on its side, and `open` is what it may take."""

    def __init__(self, canvas: Canvas, mark: Mark, box: Extent, cells: int) -> None:
        self.canvas, self.mark, self.box = canvas, mark, box
        self.low, high = ends(box)
        sides = high - self.low
        self.shape = _cell_counts(sides, canvas.spacing, cells)
        self.steps = sides / self.shape
        millimetres = self.steps * canvas.spacing
        self.finest = float(millimetres[np.array(self.shape) > 1].min(initial=millimetres.max()))
        # A structure seen in a thick slice is likely to go on in the next, however thin it is.
        self.sizes = np.minimum(millimetres, max(mark.radius, self.finest))

        self.seeds = self.cells_of(mark.points)
        self.values, self.counted = self._averages()
        self.centres = np.ix_(*(self._samples(axis, 1) for axis in range(3))) if self.steps.max() > 1 else box
        self.won = (canvas.outline[self.centres] == mark.inside) & self.counted
        self.open = self.counted & ~self.won
        self.links = Links(self.counted, self.sizes)

    def _samples(self, axis: int, each: int) -> np.ndarray:
        return self.low[axis] + ((np.arange(self.shape[axis] * each) + 0.5) * self.steps[axis] / each).astype(np.intp)

    def _averages(self) -> tuple[list[np.ndarray], np.ndarray]:
        each = [1 if step == 1 else 2 for step in self.steps]
        where = np.ix_(*(self._samples(axis, each[axis]) for axis in range(3))) if max(each) > 1 else self.box

        def pooled(samples: np.ndarray) -> np.ndarray:
            for axis in np.flatnonzero(np.array(each) > 1):
                before = (slice(None),) * axis
                samples = samples[(*before, slice(0, None, 2))] + samples[(*before, slice(1, None, 2))]
            return samples

        channels, counted = self.canvas.read(where)
        number = pooled(counted.view(np.uint8))
        values = [pooled(channel) / np.maximum(number, 1) for channel in channels]
        counted = 2 * number >= np.prod(each)
        # The mark has data, even where the rest of its cell has none.
        points = within(self.mark.points, self.box) + self.low
        lone = ~counted[self.seeds]
        for cells, own in zip(values, self.canvas.read(tuple(points[lone].T))[0], strict=True):
            cells[tuple(along[lone] for along in self.seeds)] = own
        counted[self.seeds] = True
        return values, counted

    def cells_of(self, points: np.ndarray) -> tuple[np.ndarray, ...]:
        return tuple(((within(points, self.box) + 0.5) / self.steps).astype(np.intp).T)

    def distance_to(self, points: np.ndarray) -> np.ndarray:
        """In mm, from each cell's centre."""
        if len(points) == 1:
            at = (points[0] - self.low + 0.5) / self.steps - 0.5
            squares = [((np.arange(self.shape[axis]) - at[axis]) * self.sizes[axis]) ** 2 for axis in range(3)]
            z, y, x = np.ix_(*(each.astype(np.float32) for each in squares))
            return np.sqrt(z + y + x)
        elsewhere = np.ones(self.shape, bool)
        elsewhere[self.cells_of(points)] = False
        return self.depth(elsewhere)

    def depth(self, cells: np.ndarray) -> np.ndarray:
        """In mm, from each cell to the nearest that is not one of `cells`."""
        if cells.all():
            return np.full(self.shape, np.dot(self.shape, self.sizes), np.float32)
        depth = np.zeros(self.shape, np.float32)
        if cells.any():
            box = around(np.array(ends(bounding_box(cells))), 1, self.shape)
            depth[box] = ndimage.distance_transform_edt(cells[box], self.sizes)
        return depth

    @cached_property
    def away(self) -> np.ndarray:
        """The distance from the mark, in its radii."""
        away = self.distance_to(self.mark.points) / np.float32(self.mark.radius)
        away[self.seeds] = 0
        return away

    @cached_property
    def slopes(self) -> list[tuple[list[np.ndarray], float]]:
        """For each channel, the change per millimetre along each link, and its mean."""
        slopes, links = [], self.links
        for values in self.values:
            steps = [step / length for step, length in zip(links.steps(values), links.lengths, strict=True)]
            slopes.append((steps, float(np.concatenate([*map(np.compress, links.present, steps), [1e-30]]).mean())))
        return slopes

    def blur(self, sigma: float) -> Blur:
        return Blur(self.counted, sigma / self.sizes)

    def spread(self, values: np.ndarray, box: Extent, shape: tuple[int, ...]) -> np.ndarray:
        """Values of these cells, interpolated at the cells of another box."""
        matrices = []
        for axis, along in enumerate(box):
            voxels = along.start + (np.arange(shape[axis]) + 0.5) * (along.stop - along.start) / shape[axis]
            at = np.clip((voxels - self.low[axis]) / self.steps[axis] - 0.5, 0, self.shape[axis] - 1)
            matrices.append(np.maximum(1 - np.abs(at[:, None] - np.arange(self.shape[axis])), 0).astype(np.float32))
        return along_axes(values, matrices)

    def voxels_round(self, cells: Extent, margin: np.ndarray | float) -> Extent:
        low, high = ends(cells)
        corners = np.array([np.floor(low * self.steps), np.ceil(high * self.steps) - 1]) + self.low
        return around(corners, margin, self.canvas.shape)


def _cell_counts(sides: np.ndarray, spacing: np.ndarray, most: int) -> tuple[int, ...]:
    """Cells as near to cubes as can be, and none smaller than a voxel."""
    counts, size = sides, spacing.min()
    while np.prod(counts, dtype=float) > most:
        size *= 1.04
        counts = np.minimum(np.ceil(sides * spacing / size), sides)
    return tuple(int(count) for count in counts)
