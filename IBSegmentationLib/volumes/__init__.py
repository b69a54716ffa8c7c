"""A volume in patient space, as files and MRML nodes hand it to the methods."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

FLIP_RAS_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
TERMINOLOGY = "TerminologyEntry"


def moved(matrices: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Rows of (x, y, z) under a 4x4 matrix, or under each of a stack of them."""
    return points @ np.swapaxes(matrices[..., :3, :3], -1, -2) + matrices[..., None, :3, 3]


class Warp(Protocol):
    """A non-linear map between a volume's own RAS space and the world. Points are rows of (r, a, s).

    Two warps that compare equal are the same map, and cancel when one volume is aligned with the other.
    """

    def to_world(self, points: np.ndarray) -> np.ndarray: ...

    def from_world(self, points: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Category:
    """A segment of a segmentation. `colour` is red, green and blue from 0 to 1.

    `terminology` is Slicer's serialised entry, which the tag `TERMINOLOGY` holds, or empty.
    """

    name: str
    colour: tuple[float, float, float]
    terminology: str = ""


@dataclass(frozen=True, eq=False)
class Volume:
    """Voxels in (k, j, i) order, and the 4x4 matrix that takes (i, j, k, 1) to RAS millimetres.

    A 2-D image has a k axis of length one, and a colour image a fourth axis of channels. `name` is for messages.
    A segmentation has `categories`: those of its label values that have a name, which may be none.
    """

    voxels: np.ndarray
    ijk_to_ras: np.ndarray
    name: str = ""
    warp: Warp | None = None
    categories: Mapping[int, Category] | None = None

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
