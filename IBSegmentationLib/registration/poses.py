"""Rigid poses as 4x4 matrices, singly or in stacks. Points are rows of (x, y, z)."""

import numpy as np
from scipy.spatial.transform import Rotation

from ..volumes import moved


def shifts(vectors: np.ndarray) -> np.ndarray:
    poses = np.tile(np.eye(4), (*vectors.shape[:-1], 1, 1))
    poses[..., :3, 3] = vectors
    return poses


def turns(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Rotations about `centre`, each about its vector and by that vector's length in radians."""
    rotations = Rotation.from_rotvec(vectors.reshape(-1, 3)).as_matrix().reshape(*vectors.shape, 3)
    poses = shifts(centre - rotations @ centre)
    poses[..., :3, :3] = rotations
    return poses


def distances(poses: np.ndarray, other: np.ndarray, points: np.ndarray) -> np.ndarray:
    """How far apart two poses put the points, on average."""
    return np.linalg.norm(moved(poses - other, points), axis=-1).mean(axis=-1)


def degrees(pose: np.ndarray) -> float:
    """How far a pose turns."""
    return float(np.degrees(Rotation.from_matrix(pose[:3, :3]).magnitude()))


def points_within(voxels: np.ndarray, shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """A point (i, j, k) anywhere in each of the numbered voxels. Centres would make two grids lock together."""
    jitter = (random.random((len(voxels), 3)) - 0.5) * 0.999 * (np.array(shape[::-1]) > 1)
    return np.column_stack(np.unravel_index(voxels, shape)[::-1]) + jitter
