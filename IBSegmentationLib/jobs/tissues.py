"""Masks and named tissues, straight from the scanner: the brain of an MR head, or the body in a CT."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.blocks import look_up
from ..arrays.shapes import closed, distance_to, filled
from ..classes.hounsfield_fit import HounsfieldFit
from ..errors import InputError
from ..image.cells import Cells
from ..image.hounsfield import label_ct
from ..image.masks import Mask, mask_on, survey_of
from ..image.pairing import array_mask, array_volume, on_grid
from ..image.scan import image_scan
from ..image.survey import check_anatomy
from ..notes import Note
from ..progress import Callback, Progress
from ..result import Result
from ..volumes import Volume
from .named import TissueResult
from .segmenting import Outcome, Volumes, listed, segment_volumes


def find_mask(
    image: ArrayLike, anatomy: str, *, spacing: ArrayLike | None = None, progress: Callback | None = None
) -> np.ndarray:
    """Find the brain in an MR head, or the patient in any scan.

    Parameters
    ----------
    image : array_like
        In any orientation. For the brain it is 3-D, of any MR contrast, and may be stripped already.
    anatomy : {"brain", "body"}
        The brain includes its ventricles and sulci. The body includes lungs and gas, and is all of a crop with no air.
    spacing : sequence of float, optional
        The voxel size in millimetres, in the array's axis order; 1 by default.
    progress : callable, optional
        Called with the fraction done and the stage's name. Raising from it cancels.

    Returns
    -------
    numpy.ndarray
        Boolean, of the image's shape.

    Raises
    ------
    InputError
        If the image shows no brain.
    """
    volume, shape = array_volume(image, spacing)
    return find_volume_mask(volume, anatomy, progress=progress).voxels.reshape(shape)


def find_tissues(
    image: ArrayLike,
    anatomy: str,
    *,
    spacing: ArrayLike | None = None,
    control: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    progress: Callback | None = None,
) -> TissueResult:
    """Label the tissues of an MR head or of a CT, with the same numbers and names for every patient.

    Parameters
    ----------
    image : array_like
        A whole scan, in any orientation.
    anatomy : {"brain", "body"}
        In an MR head of any contrast: 1 fluid, 2 grey matter, 3 white matter.
        In a CT in Hounsfield units: 1 lung and gas, 2 fat, 3 soft tissue, 4 bone.
    spacing : sequence of float, optional
        The voxel size in millimetres, in the array's axis order; 1 by default.
    control : array_like, optional
        For the brain, a second, aligned scan that guides the classes.
    mask : array_like, optional
        Only its non-zero voxels are labelled. A mask of the brain takes the place of the one that would be found.
    progress : callable, optional
        Called with the fraction done and the stage's name. Raising from it cancels.

    Returns
    -------
    Result
        With `names`, of which the first names label 1. Label 0 is outside.

    Raises
    ------
    InputError
        If the image is not what `anatomy` says.
    """
    volume, shape = array_volume(image, spacing)
    guide = None if control is None else on_grid(control, volume, shape, "the control")
    result = find_volume_tissues(volume, anatomy, guide, array_mask(mask, volume, shape), progress=progress).result
    assert isinstance(result, TissueResult)
    return replace(result, labels=result.labels.reshape(shape))


def find_volume_mask(volume: Volume, anatomy: str, *, progress: Callback | None = None) -> Volume:
    """`find_mask` for a volume: boolean voxels on its grid."""
    return replace(volume, voxels=survey_of(volume, "the image").anatomy(anatomy, Progress(progress)), categories=None)


def find_volume_tissues(
    volume: Volume, anatomy: str, control: Volumes | None = None, mask: Mask = None, *, progress: Callback | None = None
) -> Outcome:
    """`find_tissues` for volumes. The control and the mask may lie on any grid."""
    check_anatomy(anatomy)
    mask = None if mask == anatomy else mask
    if anatomy == "brain":
        return Outcome(volume, _brain_tissues(volume, listed(control), mask, Progress(progress)))
    if listed(control):
        raise InputError("The tissues of a CT follow from its Hounsfield units, so they take no control. Leave it out.")
    return Outcome(volume, _body_tissues(volume, mask, Progress(progress)))


def _body_tissues(volume: Volume, mask: Mask, progress: Progress) -> TissueResult:
    progress(0, "Finding the body")
    survey = survey_of(volume, "the image")
    if not survey.is_ct:
        raise InputError(
            "The image is not a CT in Hounsfield units, with air at -1000 and water at 0, so the tissues of a body "
            'cannot be named. For an MR head choose "brain"; for any other scan, find classes.'
        )
    inside, notes = mask_on(volume, mask, "the image", progress.part(0, 0.1), survey)
    scan = image_scan(survey.channels, inside, volume.spacing, survey.gaps + survey.surroundings(None), "the image")
    del survey
    included = np.ones(scan.values.shape, bool) if scan.included is None else scan.included
    labels = label_ct(scan.values, included, scan.spacing, progress.part(0.2, 0.9, "Labelling"))
    fit, settings = HounsfieldFit(scan), {"anatomy": "body"}
    cut = fit.cut(settings, progress)
    progress(1, "Labelling")
    return TissueResult(scan.uncropped(labels), (*fit.notes, *notes), settings, fit, cut)


def _brain_tissues(volume: Volume, controls: list[Volume], mask: Mask, progress: Progress) -> TissueResult:
    inside, notes = mask_on(volume, "brain" if mask is None else mask, "the image", progress.part(0, 0.4))
    assert inside is not None
    (outcome,) = segment_volumes(
        "one-sided" if controls else "histogram",
        volume,
        controls,
        replace(volume, voxels=inside),
        classes=3,
        progress=progress.part(0.4, 0.95),
    )
    classes = outcome.result
    order = _classes_by_anatomy(classes.labels, inside, volume.spacing)
    parts: dict[str, Any] = {field.name: getattr(classes, field.name) for field in fields(Result)}
    if order != (0, 1, 2):
        parts["labels"] = look_up(np.append(0, np.argsort(order) + 1).astype(np.uint8), classes.labels)
    if order == (0, 2, 1):
        doubt = "Grey and white matter differ little in this contrast, which is like FLAIR. Measure them on a T1 scan."
        notes.append(Note(doubt, "doubt"))
    parts |= {"notes": (*notes, *classes.notes), "settings": classes.settings | {"anatomy": "brain"}}
    progress(1, "Naming")
    return TissueResult(**parts, _classes=classes, _class_of_tissue=order)


def _classes_by_anatomy(labels: np.ndarray, brain: np.ndarray, spacing: tuple[float, ...]) -> tuple[int, ...]:
    """Which of three classes, by rising intensity, are fluid, grey and white matter.

    White matter alone keeps away from the surface. Its rank gives the contrast: T2 or PD, FLAIR, or T1.
    """
    cells = Cells(labels.shape, spacing, 3, cubic=True)
    depth = distance_to(~filled(closed(cells.means(brain) > 0.5, cells.spacing, 8)), cells.spacing, 25)
    rim, deep = (depth > 0) & (depth < 7), (depth > 12) & (depth < 25)
    shares = [cells.means(labels == label) for label in (1, 2, 3)]
    white = np.argmax(
        [share[deep].sum() / max(deep.sum(), 1) - share[rim].sum() / max(rim.sum(), 1) for share in shares]
    )
    return ((2, 1, 0), (0, 2, 1), (0, 1, 2))[white]
