"""Boxes of voxels, as one slice for each of three axes."""

import numpy as np

from ..image.scan import bounding_box

Extent = tuple[slice, ...]


def between(low: np.ndarray, high: np.ndarray) -> Extent:
    return tuple(slice(int(start), int(stop)) for start, stop in zip(low, high, strict=True))


def ends(box: Extent) -> tuple[np.ndarray, np.ndarray]:
    return np.array([along.start for along in box]), np.array([along.stop for along in box])


def around(points: np.ndarray, margin: np.ndarray | float, shape: tuple[int, ...]) -> Extent:
    """The box that reaches `margin` voxels beyond the points, within an array of `shape`."""
    reach = np.ceil(margin)
    return between(np.maximum(points.min(axis=0) - reach, 0), np.minimum(points.max(axis=0) + reach + 1, shape))


def joined(first: Extent | None, second: Extent) -> Extent:
    if first is None:
        return second
    return tuple(slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in zip(first, second, strict=True))


def shifted(box: Extent, by: np.ndarray) -> Extent:
    low, high = ends(box)
    return between(low + by, high + by)


def occupied(voxels: np.ndarray) -> Extent | None:
    return bounding_box(voxels) if voxels.any() else None


def within(points: np.ndarray, box: Extent) -> np.ndarray:
    """The points that lie in the box, counted from its first voxel."""
    low, high = ends(box)
    return points[np.all((points >= low) & (points < high), axis=1)] - low


def inner_faces(box: Extent, limits: Extent) -> list[tuple]:
    """As indices into the box, its faces beyond which `limits` go on."""
    return [
        (*[slice(None)] * axis, face)
        for axis, (along, limit) in enumerate(zip(box, limits, strict=True))
        for face, is_inner in ((0, along.start > limit.start), (-1, along.stop < limit.stop))
        if is_inner
    ]
