"""Bring one volume onto the grid of another, through their positions in patient space."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import product

import numpy as np

from ..errors import InputError
from ..progress import SILENT, Progress
from ..settings import MAX_VOXELS
from . import Volume, moved

# In voxels. Far above the rounding of a file header, far below anything that interpolation would change.
_TOLERANCE = 0.01
# In voxels. Makes a point midway between two voxels go the same way every time, whatever the rounding.
_TIE_BREAK = 1e-6
# Voxels between two progress reports. A warp takes far longer for each.
_AFFINE_SLAB = 2**22
_WARPED_SLAB = 2**16


def same_grid(a: Volume, b: Volume) -> bool:
    """Whether equal indices mean the same place in both volumes."""
    return a.shape == b.shape and a.warp == b.warp and _agree(_index_map(a, b), np.eye(4), b.shape)


def resample(source: Volume, onto: Volume, *, nearest: bool, outside: float, progress: Progress = SILENT) -> np.ndarray:
    """The values of `source` at the voxel centres of `onto`, and `outside` beyond the outer faces of its voxels.

    Nearest-neighbour sampling keeps the type. Linear interpolation gives floats, and NaN wherever one takes part.
    Grids whose voxel centres coincide (cropped, flipped or transposed copies) are never interpolated.
    """
    dtype = source.voxels.dtype.newbyteorder("=") if nearest else np.result_type(source.voxels.dtype, np.float32)
    if same_grid(source, onto):
        return source.voxels.astype(dtype)

    import SimpleITK as sitk  # Slow to import, and arrays never need it.

    warped = source.warp != onto.warp
    index_map = _index_map(source, onto)
    if not warped and _agree(index_map, index_map.round(), onto.shape):
        index_map, nearest = index_map.round(), True
    nudge = _TIE_BREAK if nearest else 0.0
    affine = sitk.AffineTransform(index_map[:3, :3].ravel().tolist(), (index_map[:3, 3] + nudge).tolist())

    # ITK works on indices here, with the geometry in the transform, since its images cannot be sheared.
    itk_dtype = np.promote_types(dtype, np.float32 if dtype.kind == "f" else np.uint8 if dtype.kind == "b" else dtype)
    image = sitk.GetImageFromArray(source.voxels.astype(itk_dtype, copy=False), isVector=False)
    resampler = sitk.ResampleImageFilter()
    resampler.SetInterpolator(sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear)
    resampler.SetDefaultPixelValue(float(outside))

    values = np.empty(onto.shape, dtype)
    slices, rows, columns = onto.shape
    step = max(1, (_WARPED_SLAB if warped else _AFFINE_SLAB) // (rows * columns))
    for start in range(0, slices, step):
        progress(start / slices)
        stop = min(start + step, slices)
        resampler.SetSize((columns, rows, stop - start))
        resampler.SetOutputOrigin((0, 0, start))
        if warped:
            field = sitk.GetImageFromArray(_shifts_in_slab(source, onto, start, stop) + nudge, isVector=True)
            field.SetOrigin((0, 0, start))
        resampler.SetTransform(sitk.DisplacementFieldTransform(field) if warped else affine)
        slab = resampler.Execute(image)
        values[start:stop] = sitk.GetArrayViewFromImage(slab)
    progress(1)
    return values


def grid_around(lattice: Volume, volumes: Iterable[Volume]) -> Volume:
    """The grid of `lattice`, grown or shrunk by whole voxels to cover `volumes`.

    They share its warp, or it has none.
    """
    reach = []
    for volume in volumes:
        warp = volume.warp if volume.warp != lattice.warp else None
        # A warp may bulge anywhere, so it is sampled all over and given a margin.
        margin, samples = (0.1, 9) if warp else (0, 2)
        axes = [np.linspace(-margin, 1 + margin, samples) * length - 0.5 for length in volume.shape[::-1]]
        points = moved(volume.ijk_to_ras, np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 3))
        reach.append(moved(np.linalg.inv(lattice.ijk_to_ras), warp.to_world(points) if warp else points))
    edges = np.round(np.concatenate(reach) + 0.5, 3)
    first, end = np.floor(edges.min(axis=0)), np.ceil(edges.max(axis=0))
    shape = [int(length) for length in (end - first)[::-1]]
    if math.prod(shape) > MAX_VOXELS:
        raise InputError(f'"{lattice.name}" is too small or too fine for the space that it must cover.')
    shift = np.eye(4)
    shift[:3, 3] = first
    return replace(lattice, voxels=np.broadcast_to(False, shape), ijk_to_ras=lattice.ijk_to_ras @ shift)


def _ras_to_ijk(volume: Volume) -> np.ndarray:
    if not np.isfinite(volume.ijk_to_ras).all() or volume.voxel_millilitres == 0:
        raise InputError(f"The voxels of {volume.name or 'a volume'} have no size. Check its spacing and directions.")
    return np.linalg.inv(volume.ijk_to_ras)


def _index_map(source: Volume, onto: Volume) -> np.ndarray:
    """The matrix from indices of `onto` to indices of `source`, leaving warps aside."""
    return _ras_to_ijk(source) @ onto.ijk_to_ras


def _agree(first: np.ndarray, second: np.ndarray, shape: tuple[int, ...]) -> bool:
    corners = np.array(list(product(*((0, length - 1) for length in shape[::-1]))))
    return bool(np.abs(moved(first - second, corners)).max() <= _TOLERANCE)


def _shifts_in_slab(source: Volume, onto: Volume, start: int, stop: int) -> np.ndarray:
    """The way from indices of `onto`, in slices `start` to `stop`, to indices of `source`."""
    _, rows, columns = onto.shape
    indices = np.moveaxis(np.mgrid[start:stop, :rows, :columns][::-1], 0, -1).astype(float, order="C")
    points = moved(onto.ijk_to_ras, indices.reshape(-1, 3))
    if onto.warp is not None:
        points = onto.warp.to_world(points)
    if source.warp is not None:
        points = source.warp.from_world(points)
    return moved(_ras_to_ijk(source), points).reshape(indices.shape) - indices
