"""Every second or third voxel of a large scan, for the steps that need its layout but not its detail."""

import math

import numpy as np

from .scan import Scan

_LATTICE_VOXELS = 1_000_000


def lattice_stride(scan: Scan) -> tuple[int, ...]:
    """Steps that thin the included voxels evenly in space."""
    stride = [1, 1, 1]
    while scan.voxels > _LATTICE_VOXELS * math.prod(stride):
        axes = [axis for axis in range(3) if stride[axis] < scan.values.shape[axis]]
        stride[min(axes, key=lambda axis: (stride[axis] + 1) * scan.spacing[axis])] += 1
    return tuple(stride)


def thinned(volume: np.ndarray, stride: tuple[int, ...]) -> np.ndarray:
    return np.ascontiguousarray(volume[:: stride[0], :: stride[1], :: stride[2]])
