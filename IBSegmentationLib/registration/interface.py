"""Registration as it is called: on SimpleITK images, or on volumes."""

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..image.masks import Mask
from ..progress import Callback, Progress
from ..volumes import FLIP_RAS_LPS, Volume
from .deformable import deformed
from .found import Registration
from .images import as_mask, as_volume, checked_start
from .rigid import registered


def register(
    fixed: sitk.Image,
    moving: sitk.Image,
    *,
    fixed_mask: sitk.Image | str | None = None,
    moving_mask: sitk.Image | str | None = None,
    start: sitk.Transform | None = None,
    deformable: bool = False,
    progress: Callback | None = None,
) -> Registration:
    """Aligns two SimpleITK images, both 2-D or both 3-D, of any modalities.

    A mask chooses the voxels to match: an image on any grid, "brain" or "body". `start` is a rigid transform from fixed
    to moving points, which the result includes; the result is `start` itself if nothing better is found. With
    `deformable`, 3-D images are then matched place by place, and the transform is the rigid one after a displacement
    field.

    >>> found = ib.register(ct, mr)  # doctest: +SKIP
    >>> aligned = sitk.Resample(mr, ct, found.transform)  # doctest: +SKIP
    """
    volumes = as_volume(fixed, "the fixed image"), as_volume(moving, "the moving image")
    masks = as_mask(fixed_mask, "the fixed mask"), as_mask(moving_mask, "the moving mask")
    dimension = fixed.GetDimension()
    if moving.GetDimension() != dimension:
        raise InputError(
            f"The fixed image is {dimension}-D, but the moving image is {moving.GetDimension()}-D. Both must be alike."
        )
    pose = np.eye(4) if start is None else FLIP_RAS_LPS @ checked_start(start, dimension) @ FLIP_RAS_LPS
    if deformable:
        return deformed(*volumes, *masks, pose, Progress(progress))
    return registered(*volumes, *masks, pose, Progress(progress), dimension=dimension)


def register_volumes(
    fixed: Volume,
    moving: Volume,
    *,
    fixed_mask: Mask = None,
    moving_mask: Mask = None,
    deformable: bool = False,
    progress: Callback | None = None,
) -> Registration:
    """`register` for volumes, from where they lie. The result applies in the world, after any warp of theirs."""
    run = deformed if deformable else registered
    return run(fixed, moving, fixed_mask, moving_mask, np.eye(4), Progress(progress))
