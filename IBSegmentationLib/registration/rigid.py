"""Rigid registration: a wide search on a few classes, a finish on the intensities, and a test of the outcome."""

from dataclasses import dataclass, replace

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..notes import Note
from ..progress import Callback, Progress
from ..volumes import FLIP_RAS_LPS, Volume
from .choice import Choice, choose_pose
from .images import as_transform, as_volume, checked_start
from .levels import read_level
from .matching import shared
from .pairs import Pair, pair_up
from .planes import in_one_plane, is_slice
from .poses import degrees, distances
from .quantising import Quantiser, informative_thresholds
from .support import PARTS

_WORKING_VOXELS = 1 << 21


@dataclass(frozen=True, eq=False)
class Registration:
    """A rigid pose, and how far to trust it.

    Attributes
    ----------
    transform
        From points of the fixed image to points of the moving one, in LPS: what `sitk.Resample` takes.
    moving_to_fixed_ras
        The 4x4 matrix to apply to the moving volume, in RAS.
    nmi_before, nmi_after
        Normalised mutual information, from 1 to 2, of ten classes of each image where they overlap.
    confident
        Whether the parts of the overlap each bear the pose out, and no other pose fits about as well.
    notes
        What moved, why the pose is in doubt, and what was left out.
    """

    transform: sitk.Transform
    moving_to_fixed_ras: np.ndarray
    nmi_before: float
    nmi_after: float
    confident: bool
    notes: tuple[Note, ...]


def register(
    fixed: sitk.Image,
    moving: sitk.Image,
    *,
    fixed_mask: sitk.Image | None = None,
    moving_mask: sitk.Image | None = None,
    start: sitk.Transform | None = None,
    progress: Callback | None = None,
) -> Registration:
    """Finds the rigid pose that aligns two SimpleITK images, both 2-D or both 3-D, of any modalities.

    A mask chooses the voxels to match, and may lie on any grid. `start` is a rigid transform from fixed to moving
    points, which the result includes; the result is `start` itself if nothing better is found.

    >>> found = ib.register(ct, mr)  # doctest: +SKIP
    >>> aligned = sitk.Resample(mr, ct, found.transform)  # doctest: +SKIP
    """
    volumes = as_volume(fixed, "the fixed image"), as_volume(moving, "the moving image")
    masks = [
        None if mask is None else as_volume(mask, f"the {role} mask")
        for mask, role in ((fixed_mask, "fixed"), (moving_mask, "moving"))
    ]
    dimension = fixed.GetDimension()
    if moving.GetDimension() != dimension:
        raise InputError(
            f"The fixed image is {dimension}-D, but the moving image is {moving.GetDimension()}-D. Both must be alike."
        )
    pose = np.eye(4) if start is None else FLIP_RAS_LPS @ checked_start(start, dimension) @ FLIP_RAS_LPS
    return registered(*volumes, masks[0], masks[1], pose, Progress(progress), dimension=dimension)


def register_volumes(
    fixed: Volume,
    moving: Volume,
    *,
    fixed_mask: Volume | None = None,
    moving_mask: Volume | None = None,
    progress: Callback | None = None,
) -> Registration:
    """`register` for volumes, from where they lie. The result applies in the world, after any warp of theirs."""
    return registered(fixed, moving, fixed_mask, moving_mask, np.eye(4), Progress(progress))


def registered(
    fixed: Volume,
    moving: Volume,
    fixed_mask: Volume | None,
    moving_mask: Volume | None,
    start: np.ndarray,
    progress: Progress,
    *,
    dimension: int = 3,
    quantiser: Quantiser = informative_thresholds,
) -> Registration:
    """`start` takes fixed to moving points, in RAS."""
    reading = progress.part(0, 0.1, "Reading")
    reading(0)
    fixed_level, fixed_notes = read_level(fixed, fixed_mask, "the fixed image", _WORKING_VOXELS, reading.part(0, 0.5))
    moving_level, moving_notes = read_level(
        moving, moving_mask, "the moving image", _WORKING_VOXELS, reading.part(0.5, 1)
    )
    # From here on the moving image lies at its start, and poses are in a frame of their own.
    moving_level = replace(moving_level, ijk_to_world=np.linalg.inv(start) @ moving_level.ijk_to_world)
    flat = is_slice(fixed_level) or is_slice(moving_level)
    frame_to_ras = np.eye(4)
    if flat:
        fixed_level, moving_level, frame_to_ras = in_one_plane(fixed_level, moving_level)

    pair = pair_up(fixed_level, moving_level, flat, quantiser, progress.part(0.1, 0.2, "Quantising"))
    choice = choose_pose(pair, progress.part(0.2, 1))
    step = choice.pose if pair.fixed_is_inner else np.linalg.inv(choice.pose)
    pose = start if choice.kept_start else start @ frame_to_ras @ step @ np.linalg.inv(frame_to_ras)
    before, after = 1 + shared(pair.close.tables(np.array([np.eye(4), choice.pose])))
    progress(1, "Checking")
    return Registration(
        as_transform(FLIP_RAS_LPS @ pose @ FLIP_RAS_LPS, dimension),
        np.linalg.inv(pose),
        float(before),
        float(after),
        choice.confident,
        (*_notes(choice, pair), *fixed_notes, *moving_notes),
    )


def _notes(choice: Choice, pair: Pair) -> list[Note]:
    if choice.kept_start:
        notes = ["No pose was found that is reliably better, so the starting pose was kept."]
    else:
        millimetres = distances(choice.pose, np.eye(4), pair.inner_body)
        notes = [
            f"The pose is {millimetres:.1f} mm from the start on average, and turned by {degrees(choice.pose):.1f}°."
        ]
    if choice.mirrored:
        notes.append(
            "Not confident: the images fit better when one is mirrored. Check left and right in their headers."
        )
    elif choice.has_rival:
        notes.append("Not confident: a quite different pose fits about as well. Check the result by eye.")
    elif not choice.confident:
        notes.append(
            f"Not confident: of {PARTS} parts of the overlap, {choice.support.exact} fit best at this pose and "
            f"{choice.support.near} within {choice.support.step:.2g} mm of it. The images may show different anatomy, "
            "be deformed, or have too little in common. Check the result by eye."
        )
    return [Note(notes[0], "chosen"), *(Note(doubt, "doubt") for doubt in notes[1:])]
