"""A phantom head in two contrasts, put in known poses."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from IBSegmentationLib.phantom import head_pair

FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])
POINTS = np.random.default_rng(1).uniform(-45, 45, (50, 3))


@cache
def heads():
    """Voxels of 3 mm, centred on the origin."""
    return head_pair(64)


def pose(degrees=(0, 0, 0), shift=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_rotvec(degrees, degrees=True).as_matrix()
    matrix[:3, 3] = shift
    return matrix


FAR = pose((35, -25, 30), (25, -20, 18))


def placed(volume, matrix):
    return replace(volume, ijk_to_ras=matrix @ volume.ijk_to_ras)


def cropped(volume, crop):
    corner = [part.start or 0 for part in crop[::-1]]
    return replace(volume, voxels=volume.voxels[crop], ijk_to_ras=volume.ijk_to_ras @ pose(shift=corner))


def error_mm(found, displacement):
    """How far the head stays from home when it is displaced and then moved as found."""
    left = found.moving_to_fixed_ras @ displacement - np.eye(4)
    return np.linalg.norm(POINTS @ left[:3, :3].T + left[:3, 3], axis=1).mean()


def itk(volume):
    image = sitk.GetImageFromArray(volume.voxels)
    grid = FLIP @ volume.ijk_to_ras
    spacing = np.linalg.norm(grid[:3, :3], axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((grid[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(grid[:3, 3].tolist())
    return image


@dataclass(frozen=True)
class Slide:
    """A warp that is really a shift."""

    shift: tuple[float, float, float]

    def to_world(self, points):
        return points + self.shift

    def from_world(self, points):
        return points - self.shift
