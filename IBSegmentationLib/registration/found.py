"""What a registration gives."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ..notes import Note
from ..volumes import Volume, moved


@dataclass(frozen=True, eq=False)
class Deformation:
    """The fixed point p matches the point p + shift(p) of the moving volume, once the rigid part has moved that.

    Attributes
    ----------
    shift
        Vectors (r, a, s) in millimetres along the last axis, on a grid with perpendicular axes, and linear between
        its points. They fade to zero at its faces. In Slicer they are a grid transform from the parent.
    largest_shift
        The longest of them where both images have data, in millimetres.
    unsure
        True where both images have data, but nothing nearby bears the shift out.
    """

    shift: Volume
    largest_shift: float
    unsure: Volume


@dataclass(frozen=True, eq=False)
class Registration:
    """How one image lies on another, and how far to trust that.

    Attributes
    ----------
    transform
        From points of the fixed image to points of the moving one, in LPS: what `sitk.Resample` takes.
    moving_to_fixed_ras
        The 4x4 matrix to apply to the moving volume, in RAS. Of a deformable result, it is the rigid part.
    nmi_before, nmi_after
        Normalised mutual information, from 1 to 2, of ten classes of each image where they overlap.
    confident
        Whether the parts of the overlap each bear the result out, and no other pose fits about as well.
    notes
        What moved, why the pose is in doubt, and what was left out.
    deformation
        What a deformable registration adds to the rigid part, or None.
    """

    transform: sitk.Transform
    moving_to_fixed_ras: np.ndarray
    nmi_before: float
    nmi_after: float
    confident: bool
    notes: tuple[Note, ...]
    deformation: Deformation | None = None

    def to_moving(self, points: np.ndarray) -> np.ndarray:
        """`transform` for many points at once, as rows in RAS."""
        if self.deformation is not None:
            shift = self.deformation.shift
            indices = moved(np.linalg.inv(shift.ijk_to_ras), points).T[::-1]
            parts = [ndimage.map_coordinates(shift.voxels[..., axis], indices, order=1) for axis in range(3)]
            points = points + np.column_stack(parts)
        return moved(np.linalg.inv(self.moving_to_fixed_ras), points)
