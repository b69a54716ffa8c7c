"""SimpleITK images as volumes, and back."""

import numpy as np
import SimpleITK as sitk
from scipy.linalg import polar
from scipy.spatial.transform import Rotation

from ..errors import InputError
from ..image.masks import Mask
from ..volumes import Volume
from ..volumes.itk import geometry_of


def as_volume(image: sitk.Image, name: str) -> Volume:
    """The volume shares the image's memory, so it must not outlive it."""
    if not isinstance(image, sitk.Image):
        raise InputError(
            f"{name.capitalize()} must be a SimpleITK image, which knows where it lies, not a {type(image).__name__}."
        )
    dimension = image.GetDimension()
    if dimension > 3:
        raise InputError(
            f"{name.capitalize()} must be 2-D or 3-D, but its size is {image.GetSize()}. Choose one frame."
        )
    voxels = sitk.GetArrayViewFromImage(image)
    return Volume(voxels if dimension == 3 else voxels[np.newaxis], geometry_of(image))


def as_mask(mask: sitk.Image | str | None, name: str) -> Mask:
    return mask if mask is None or isinstance(mask, str) else as_volume(mask, name)


def as_transform(pose: np.ndarray, dimension: int) -> sitk.Transform:
    shift = pose[:dimension, 3].tolist()
    if dimension == 2:
        return sitk.Euler2DTransform((0, 0), np.arctan2(pose[1, 0], pose[0, 0]), shift)
    # Not Euler angles, which ITK cannot recover from a quarter turn about x, as between axial and coronal scans.
    return sitk.VersorRigid3DTransform(Rotation.from_matrix(pose[:3, :3]).as_quat().tolist(), shift)


def as_pose(transform: sitk.Transform) -> np.ndarray:
    """The matrix of a linear transform of any kind."""
    dimension = transform.GetDimension()
    origin, *ends = (np.array(transform.TransformPoint(p.tolist())) for p in np.eye(dimension + 1, dimension, -1))
    pose = np.eye(4)
    pose[:dimension, :dimension] = (np.array(ends) - origin).T
    pose[:dimension, 3] = origin
    return pose


def checked_start(start: sitk.Transform, dimension: int) -> np.ndarray:
    if not isinstance(start, sitk.Transform) or start.GetDimension() != dimension:
        raise InputError(f"start must be a {dimension}-D SimpleITK transform, like the images.")
    pose = as_pose(start)
    rotation = pose[:3, :3]
    if not (
        start.IsLinear()
        and np.isfinite(pose).all()
        and np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-4)
        and np.linalg.det(rotation) > 0
    ):
        raise InputError("start must be rigid: a rotation and a shift, with no scaling, mirroring or warp.")
    pose[:dimension, :dimension] = polar(rotation[:dimension, :dimension])[0]
    return pose
