"""Morphology on 3-D boolean arrays, with balls whose radii are in the unit of `spacing`."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

_FAR = 30_000


def distance_to(where: np.ndarray, spacing: Sequence[float], reach: float) -> np.ndarray:
    """The distance to the nearest true voxel, exact up to `reach`. For a short reach, far faster than SciPy's."""
    return np.sqrt(_squared_distances(where, spacing, reach), dtype=np.float32) * np.float32(reach / 100)


def grown(where: np.ndarray, spacing: Sequence[float], radius: float) -> np.ndarray:
    return _squared_distances(where, spacing, radius) <= 100**2


def shrunk(where: np.ndarray, spacing: Sequence[float], radius: float) -> np.ndarray:
    """What a face of the array cuts is taken to go on beyond it."""
    return ~grown(~where, spacing, radius)


def opened(where: np.ndarray, spacing: Sequence[float], radius: float) -> np.ndarray:
    return grown(shrunk(where, spacing, radius), spacing, radius)


def closed(where: np.ndarray, spacing: Sequence[float], radius: float) -> np.ndarray:
    margins = [int(radius / size) if side > 1 else 0 for side, size in zip(where.shape, spacing, strict=True)]
    padded = np.pad(where, [(margin, margin) for margin in margins])
    inner = tuple(slice(margin, margin + side) for margin, side in zip(margins, where.shape, strict=True))
    return shrunk(grown(padded, spacing, radius), spacing, radius)[inner]


def grown_within(where: np.ndarray, allowed: np.ndarray, spacing: Sequence[float], distance: float) -> np.ndarray:
    """Grown along paths that stay in `allowed`, so never across a gap."""
    step = min(spacing)
    for taken in range(1, round(distance / step) + 1):
        for axis, size in enumerate(spacing):
            if round(taken * step / size) > round((taken - 1) * step / size):
                wider = where.copy()
                source, target = np.moveaxis(where, axis, 0), np.moveaxis(wider, axis, 0)
                target[1:] |= source[:-1]
                target[:-1] |= source[1:]
                where = where | (wider & allowed)
    return where


def pieces_of(where: np.ndarray, axis: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The connected pieces, numbered from 1, and the size of each; 0 for the rest. With `axis`, in slices across it."""
    pieces = ndimage.label(where, _neighbours(axis))[0]
    return pieces, np.bincount(pieces[where], minlength=1)


def largest_piece(where: np.ndarray) -> np.ndarray:
    pieces, sizes = pieces_of(where)
    return where & (pieces == sizes.argmax())


def pieces_touching(where: np.ndarray, seeds: np.ndarray, axis: int | None = None) -> np.ndarray:
    pieces, sizes = pieces_of(where, axis)
    return (np.bincount(pieces[seeds & where], minlength=len(sizes)) > 0)[pieces]


def holes_in_slices(where: np.ndarray, axis: int) -> np.ndarray:
    """The false voxels that are enclosed within their slice across `axis`."""
    pieces, count = ndimage.label(~where, _neighbours(axis))
    enclosed = np.arange(count + 1) > 0
    for other in {0, 1, 2} - {axis}:
        enclosed[pieces.take([0, -1], other)] = False
    return enclosed[pieces]


def filled(where: np.ndarray) -> np.ndarray:
    """With all that is enclosed in a slice across any axis: lungs are open to the outside in 3-D."""
    return where | holes_in_slices(where, 0) | holes_in_slices(where, 1) | holes_in_slices(where, 2)


def _neighbours(axis: int | None) -> np.ndarray:
    structure = ndimage.generate_binary_structure(3, 1)
    if axis is not None:
        np.moveaxis(structure, axis, 0)[[0, 2]] = False
    return structure


def _squared_distances(where: np.ndarray, spacing: Sequence[float], reach: float) -> np.ndarray:
    """In hundredths of `reach`."""
    squares = (~where).astype(np.uint16) * np.uint16(_FAR)
    for axis, size in enumerate(spacing):
        source = np.moveaxis(squares.copy(), axis, 0)
        target = np.moveaxis(squares, axis, 0)
        for step in range(1, min(int(reach / size + 1e-6), len(source) - 1) + 1):
            further = source + np.uint16(round((100 * step * size / reach) ** 2))
            np.minimum(target[step:], further[:-step], out=target[step:])
            np.minimum(target[:-step], further[step:], out=target[:-step])
    return squares
