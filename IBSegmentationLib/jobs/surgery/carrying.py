"""Bringing volumes onto the grid of the new scan through a smooth map, which is worked out on a sparse lattice."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...arrays.blocks import BLOCK, spans
from ...image.scan import bounding_box
from ...progress import Progress
from ...registration.grids import interpolated_at
from ...volumes import Volume, moved

_LATTICE_MM = 3


@dataclass(frozen=True, eq=False)
class Carrier:
    """`sources` holds, for every `strides` voxels of a grid of this `shape`, the point of the world to read there."""

    shape: tuple[int, ...]
    strides: np.ndarray
    sources: np.ndarray

    @classmethod
    def onto(cls, grid: Volume) -> "Carrier":
        """One that moves nothing."""
        strides = np.floor(_LATTICE_MM / np.array(grid.spacing) + 0.1).astype(int).clip(1)
        counts = -(-(np.array(grid.shape) - 1) // strides) + 1
        points = moved(grid.ijk_to_ras, (np.indices(counts).reshape(3, -1).T * strides)[:, ::-1])
        return cls(
            grid.shape, strides, (points if grid.warp is None else grid.warp.to_world(points)).reshape(*counts, 3)
        )

    def through(self, mapping: Callable[[np.ndarray], np.ndarray]) -> "Carrier":
        return Carrier(self.shape, self.strides, mapping(self.sources.reshape(-1, 3)).reshape(self.sources.shape))

    def source_millilitres(self, where: np.ndarray) -> float:
        """The volume that the chosen voxels come from."""
        if not where.any():
            return 0.0
        edges = np.stack([np.gradient(self.sources, stride, axis=axis) for axis, stride in enumerate(self.strides)], -1)
        box = bounding_box(where)
        places = [np.arange(part.start, part.stop) / stride for part, stride in zip(box, self.strides, strict=True)]
        volumes = np.abs((np.cross(edges[..., 0], edges[..., 1]) * edges[..., 2]).sum(axis=-1))
        return float(interpolated_at(volumes, places)[where[box]].sum(dtype=float)) / 1000

    def labels(self, volume: Volume, progress: Progress) -> np.ndarray:
        """The nearest voxel's value, and 0 beyond the volume."""
        return self._carried(volume, volume.voxels.dtype, _nearest, progress)

    def above_half(self, volume: Volume, progress: Progress) -> np.ndarray:
        """Where shares from 0 to 1, interpolated, exceed a half."""
        return self._carried(volume, np.dtype(bool), _above_half, progress)

    def _carried(
        self, volume: Volume, dtype: np.dtype, read: Callable[[np.ndarray, np.ndarray], np.ndarray], progress: Progress
    ) -> np.ndarray:
        carried, painted = np.zeros(self.shape, dtype), volume.voxels != 0
        if not painted.any():
            return carried
        box = bounding_box(painted)
        voxels = np.pad(volume.voxels[box], 1)
        points = self.sources.reshape(-1, 3)
        points = points if volume.warp is None else volume.warp.from_world(points)
        indices = moved(np.linalg.inv(volume.ijk_to_ras), points)[:, ::-1] - [part.start - 1 for part in box]
        indices = np.nan_to_num(indices.T.reshape(3, *self.sources.shape[:3]).astype(np.float32), nan=-1e6)
        # Wide enough that nothing slips between the points of the lattice.
        margin = 2 * np.abs(self.sources[:2, :2, :2] - self.sources[0, 0, 0]).max() / min(volume.spacing) + 1
        near = ((indices > -margin) & (indices < np.reshape(voxels.shape, (3, 1, 1, 1)) + margin)).all(axis=0)
        if not near.any():
            return carried
        cells = bounding_box(near)
        indices = indices[(slice(None), *cells)]
        k, j, i = (
            np.arange(part.start * stride, min((part.stop - 1) * stride + 1, side))
            for part, stride, side in zip(cells, self.strides, self.shape, strict=True)
        )
        for slab in spans(len(k), 8 * BLOCK // max(len(j) * len(i), 1)) if len(j) and len(i) else ():
            progress(slab.start / len(k))
            wanted = (k[slab], j, i)
            places = [
                along / stride - part.start for along, stride, part in zip(wanted, self.strides, cells, strict=True)
            ]
            carried[tuple(slice(along[0], along[-1] + 1) for along in wanted)] = read(
                voxels, interpolated_at(indices, places)
            )
        return carried


def _nearest(voxels: np.ndarray, indices: np.ndarray) -> np.ndarray:
    k, j, i = (
        (along + np.float32(0.501)).clip(0, side - 1).astype(np.intp)
        for along, side in zip(indices, voxels.shape, strict=True)
    )
    return voxels[k, j, i]


def _above_half(voxels: np.ndarray, indices: np.ndarray) -> np.ndarray:
    return ndimage.map_coordinates(voxels, indices, order=1) > 0.5
