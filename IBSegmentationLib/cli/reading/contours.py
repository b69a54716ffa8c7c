"""Fills closed, flat contours on a grid. A voxel is inside if its centre is. Points are rows of (k, j, i)."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .layers import Patch

# In voxels: how far a point may lie from its plane, and a plane from its slice.
_TOLERANCE = 0.1
# In voxels. Makes a centre that lies on a contour go the same way every time, whatever the rounding.
_TIE_BREAK = 1e-4
# Contours skip slices, and do not just lie apart, if this many of the gaps between them are the smallest.
_REGULAR_GAPS = 3


@dataclass(frozen=True, eq=False)
class Contour:
    """One that `toggles` takes away what it shares with the others in its plane. Otherwise only a nested one does."""

    points: np.ndarray
    toggles: bool = False

    @cached_property
    def area_vector(self) -> np.ndarray:
        """Of a fan of triangles, all counted the same way round, so that a figure of eight does not cancel."""
        spokes = self.points - self.points[0]
        triangles = np.cross(spokes[:-1], spokes[1:]) / 2
        largest = triangles[np.abs(triangles).sum(axis=1).argmax()]
        return np.sign(triangles @ largest) @ triangles

    @property
    def area(self) -> float:
        return float(np.linalg.norm(self.area_vector))


@dataclass(frozen=True, eq=False)
class Planes:
    """The parallel planes that contours lie in. A point's height is its product with `normal`, which is 1 along `axis`.

    Each plane stands for the heights from its `lower` to its `upper` bound.
    """

    normal: np.ndarray
    axis: int
    heights: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    are_slices: bool

    @classmethod
    def of(cls, contours: Sequence[Contour]) -> list["Planes"]:
        """For each direction in which some were drawn."""
        families, rest = [], list(contours)
        while rest:
            largest = max(rest, key=lambda contour: contour.area)
            axis = int(np.abs(largest.area_vector).argmax())
            normal = largest.area_vector / largest.area_vector[axis]
            if _lies_flat(largest, np.eye(3)[axis]):
                normal = np.eye(3)[axis]
            if not _lies_flat(largest, normal):
                raise ValueError("a contour is not flat")
            families.append(cls._through(normal, axis, [each for each in rest if _lies_flat(each, normal)]))
            rest = [each for each in rest if not _lies_flat(each, normal)]
        return families

    @classmethod
    def _through(cls, normal: np.ndarray, axis: int, contours: Sequence[Contour]) -> "Planes":
        heights = np.sort([contour.points.mean(axis=0) @ normal for contour in contours])
        heights = heights[np.diff(heights, prepend=-np.inf) > _TOLERANCE]
        gaps = np.diff(heights)
        are_slices = np.count_nonzero(normal) == 1 and np.abs(heights - heights.round()).max() <= _TOLERANCE
        # The lower median, since the gaps between two structures are wide.
        usual = np.sort(gaps)[(len(gaps) - 1) // 2] if len(gaps) else 1.0
        if are_slices and (
            gaps.min(initial=np.inf) < 1.5 or np.isclose(gaps, gaps.min(initial=np.inf), atol=0.5).sum() < _REGULAR_GAPS
        ):
            return cls(normal, axis, heights, heights - 0.5, heights + 0.5, are_slices=True)
        # A scan's slices may be thicker in one part, where the wide gap then repeats.
        repeats = np.abs(np.diff(gaps)) <= _TOLERANCE
        closed = gaps <= 1.5 * usual
        closed[1:] |= repeats
        closed[:-1] |= repeats
        reach = np.r_[usual, np.where(closed, gaps, usual), usual] / 2
        return cls(normal, axis, heights, heights - reach[:-1], heights + reach[1:], are_slices=False)


def filled(contours: Sequence[Contour], families: Sequence[Planes], shape: tuple[int, ...]) -> list[Patch]:
    """The voxels of one structure."""
    by_plane = defaultdict(list)
    for contour in contours:
        planes = next(each for each in families if _lies_flat(contour, each.normal))
        by_plane[planes, np.abs(planes.heights - contour.points.mean(axis=0) @ planes.normal).argmin()].append(contour)
    patches = []
    for (planes, index), own in by_plane.items():
        across = [axis for axis in range(3) if axis != planes.axis]
        points = np.concatenate([contour.points[:, across] for contour in own])
        first, end = (
            np.clip(edge, 0, np.take(shape, across)).astype(int)
            for edge in (points.min(axis=0), points.max(axis=0) + 2)
        )
        inside = _combined(own, [_enclosed(contour.points[:, across] - first, tuple(end - first)) for contour in own])
        if not inside.any():
            continue
        rows, columns = np.ogrid[first[0] : end[0], first[1] : end[1]]
        rise = rows * planes.normal[across[0]] + columns * planes.normal[across[1]] + _TIE_BREAK
        start, stop = np.ceil(planes.lower[index] - rise), np.ceil(planes.upper[index] - rise)
        for depth in range(max(int(start.min()), 0), min(int(stop.max()), shape[planes.axis])):
            box: list[int | slice] = list(map(slice, first, end))
            box.insert(planes.axis, depth)
            patches.append(Patch(tuple(box), inside & (start <= depth) & (depth < stop)))
    return patches


def _lies_flat(contour: Contour, normal: np.ndarray) -> bool:
    return bool(np.ptp(contour.points @ normal) <= 2 * _TOLERANCE)


def _enclosed(polygon: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The pixels with an odd number of edges to their left. That also opens a hole that is reached by a keyhole."""
    starts = polygon - _TIE_BREAK
    ends = np.roll(starts, -1, axis=0)
    first, end = np.sort(np.ceil([starts[:, 0], ends[:, 0]]).clip(0, shape[0]).astype(int), axis=0)
    edges = np.repeat(np.arange(len(polygon)), end - first)
    rows = np.arange(len(edges)) - (np.cumsum(end - first) - end)[edges]
    start, step = starts[edges], (ends - starts)[edges]
    columns = np.ceil(start[:, 1] + (rows - start[:, 0]) * step[:, 1] / step[:, 0]).clip(0, shape[1]).astype(int)
    crossings = np.zeros((shape[0], shape[1] + 1), bool)
    np.logical_xor.at(crossings, (rows, columns), True)
    return np.logical_xor.accumulate(crossings, axis=1)[:, :-1]


def _combined(contours: Sequence[Contour], areas: list[np.ndarray]) -> np.ndarray:
    """A contour within another is a hole, and one within a hole an island. Those that overlap in part are joined."""
    if len(areas) == 1 or any(contour.toggles for contour in contours):
        return np.logical_xor.reduce(areas)
    areas = sorted(filter(np.any, areas), key=np.count_nonzero, reverse=True) or areas[:1]
    inside = np.zeros_like(areas[0])
    # For each pixel the smallest contour so far that holds it, from 1.
    owners, sizes, solid = np.zeros(inside.shape, int), [0], [False]
    for area in areas:
        around = owners[area]
        parent = around[0] if around.size and (around == around[0]).all() else 0
        if sizes[parent] != around.size:  # Otherwise it was drawn twice.
            owners[area], inside[area] = len(sizes), not solid[parent]
            sizes.append(around.size)
            solid.append(not solid[parent])
    return inside
