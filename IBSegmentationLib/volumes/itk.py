"""Between SimpleITK's origin, spacing and direction, and our matrices."""

import numpy as np
import SimpleITK as sitk

from . import FLIP_RAS_LPS


def geometry_of(image: sitk.Image | sitk.ImageFileReader) -> np.ndarray:
    """The matrix from (i, j, k, 1) to RAS, for an image of any dimension."""
    dimension = image.GetDimension()
    spatial = min(dimension, 3)
    axes = np.reshape(image.GetDirection(), (dimension, dimension)) * image.GetSpacing()
    ijk_to_lps = np.eye(4)
    ijk_to_lps[:spatial, :spatial] = axes[:spatial, :spatial]
    ijk_to_lps[:spatial, 3] = image.GetOrigin()[:spatial]
    return FLIP_RAS_LPS @ ijk_to_lps


def as_image(voxels: np.ndarray, ijk_to_world: np.ndarray, dimension: int) -> sitk.Image:
    image = sitk.GetImageFromArray(voxels if dimension == 3 else voxels[0], isVector=voxels.ndim > 3)
    axes = ijk_to_world[:dimension, :dimension]
    spacing = np.linalg.norm(axes, axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((axes / spacing).ravel().tolist())
    image.SetOrigin(ijk_to_world[:dimension, 3].tolist())
    return image
