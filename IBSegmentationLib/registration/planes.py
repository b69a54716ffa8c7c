"""Single slices, which move only within their plane."""

import numpy as np

from ..errors import InputError
from .levels import Level

_PARALLEL = np.cos(np.radians(1))


def is_slice(level: Level) -> bool:
    return 1 in level.values.shape


def in_one_plane(fixed: Level, moving: Level) -> tuple[Level, Level, np.ndarray]:
    """Both slices in the x-y plane of a new frame, and the matrix from that frame to the world."""
    for level, name in ((fixed, "fixed"), (moving, "moving")):
        if level.values.shape.count(1) > 1:
            raise InputError(f"The {name} image is a single row of voxels, which is too little to register.")
        if not is_slice(level):
            raise InputError(
                f"The {name} image is a volume, but the other is a single slice. Register two volumes or two slices."
            )
    fixed, moving = _with_one_k(fixed), _with_one_k(moving)
    normal = _normal(fixed)
    if abs(normal @ _normal(moving)) < _PARALLEL:
        raise InputError("The two slices are not parallel. Slices can be registered only within their plane.")
    along = fixed.ijk_to_world[:3, 0] / fixed.spacing[2]
    frame = np.eye(4)
    frame[:3, :3] = np.column_stack([along, np.cross(normal, along), normal])
    return _projected(fixed, frame), _projected(moving, frame), frame


def _with_one_k(level: Level) -> Level:
    order = sorted(range(3), key=lambda axis: level.values.shape[axis] > 1)
    columns = [2 - axis for axis in order[::-1]]
    return Level(level.values.transpose(order), level.padding.transpose(order), level.ijk_to_world[:, [*columns, 3]])


def _normal(level: Level) -> np.ndarray:
    normal = np.cross(level.ijk_to_world[:3, 0], level.ijk_to_world[:3, 1])
    return normal / np.linalg.norm(normal)


def _projected(level: Level, frame: np.ndarray) -> Level:
    grid = np.diag([1, 1, level.spacing[1:].min(), 1])
    grid[:2, [0, 1, 3]] = (frame.T @ level.ijk_to_world)[:2, [0, 1, 3]]
    return Level(level.values, level.padding, grid)
