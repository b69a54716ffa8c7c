"""A volume in patient space, as files and MRML nodes hand it to the methods."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np


class Warp(Protocol):
    """A non-linear map between a volume's own RAS space and the world. Points are rows of (r, a, s).

    Two warps that compare equal are the same map, and cancel when one volume is aligned with the other.
    """

    def to_world(self, points: np.ndarray) -> np.ndarray: ...

    def from_world(self, points: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Volume:
    """Voxels in (k, j, i) order, and the 4x4 matrix that takes (i, j, k, 1) to RAS millimetres.

    A 2-D image has a k axis of length one. `name` is for messages.
    """

    voxels: np.ndarray
    ijk_to_ras: np.ndarray
    name: str = ""
    warp: Warp | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.voxels.shape[:3]

    @property
    def spacing(self) -> tuple[float, ...]:
        """Voxel size in millimetres, in the array's axis order."""
        return tuple(np.linalg.norm(self.ijk_to_ras[:3, :3], axis=0)[::-1].tolist())

    @property
    def voxel_millilitres(self) -> float:
        return abs(float(np.linalg.det(self.ijk_to_ras[:3, :3]))) / 1000
