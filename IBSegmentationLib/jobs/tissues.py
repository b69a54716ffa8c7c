"""Masks and named tissues, straight from the scanner: the brain of an MR head, or the body in a CT."""

from dataclasses import fields, replace

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.blocks import look_up
from ..arrays.shapes import grown
from ..classes.bounds_fit import BoundsFit
from ..errors import InputError
from ..image.cells import Cells
from ..image.contrast import FLUID, WHITE_MATTER, BrainContrast, is_plausible
from ..image.hounsfield import BOUNDS_HU, label_ct
from ..image.masks import Mask, mask_on, survey_of
from ..image.pairing import array_mask, array_volume, on_grid
from ..image.scan import Scan, image_scan
from ..image.statistics import statistics_of
from ..image.survey import Survey, check_anatomy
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
    if (water := survey.water) is None:
        raise InputError(
            "The image is not a CT in Hounsfield units, with air at -1000 and water at 0, so the tissues of a body "
            'cannot be named. For an MR head choose "brain"; for any other scan, find classes.'
        )
    inside, notes = mask_on(volume, mask, "the image", progress.part(0, 0.1), survey)
    gaps = survey.gaps + survey.surroundings(None)
    # Whether something is marrow or an organ shows from what lies round it, also outside the mask.
    body = image_scan(survey.channels, None, volume.spacing, gaps, "the image")
    scan = body if inside is None else image_scan(survey.channels, inside, volume.spacing, gaps, "the image")
    del survey, gaps
    labelling = progress.part(0.2, 0.9, "Labelling")
    labels = body.uncropped(label_ct(body.values, water, _counted(body), body.spacing, labelling))
    if water:
        notes.append(Note(f"The values were taken to be Hounsfield units with {water} added.", "chosen"))
    if inside is not None:
        labels *= inside
    return _result_of(BoundsFit(scan.noting(*notes), [water + each for each in BOUNDS_HU]), labels, "body", progress)


def _brain_tissues(volume: Volume, controls: list[Volume], mask: Mask, progress: Progress) -> TissueResult:
    survey = survey_of(volume, "the image")
    brain, inside, notes = _brain_and_mask(volume, survey, mask, progress.part(0, 0.45))
    scan = image_scan(survey.channels, brain, volume.spacing, survey.gaps, "the image")
    # The fit makes copies of its own.
    scan = replace(scan, channels=(survey.channels[0][scan.crop],))
    del survey, brain
    contrast = BrainContrast(scan.values, _counted(scan), scan.spacing)
    notes += contrast.notes
    # A small part of a brain need not hold all three tissues, so they are learnt from the whole.
    fitted = scan.uncropped(contrast.usual())
    if inside is not None and 2 * np.count_nonzero(inside) > scan.voxels:
        fitted &= inside
    classes = _classes_of_tissues(volume, controls, fitted, contrast, progress.part(0.5, 0.9))
    del fitted
    progress(0.9, "Naming")

    if classes is not None:
        labels = look_up(np.array([0, *contrast.tissue_of_class], np.uint8), scan.cropped(classes.labels))
        labels[_counted(scan) & (labels == 0)] = WHITE_MATTER
    else:
        labels = contrast.labels()
        doubt = (
            "Grey and white matter are not distinct in this scan, so they were parted midway between the cortex and "
            f"the deep white matter{', without the control' if controls else ''}. Their volumes are rough."
        )
        notes.append(Note(doubt, "doubt"))
    contrast.tidy(labels)
    wanted = _counted(scan) if inside is None else _counted(scan) & scan.cropped(inside)
    labels *= wanted
    if foreign := np.count_nonzero(wanted) - np.count_nonzero(labels):
        notes.append(
            Note(f"{foreign:,} voxels at the surface are bone, dura or vessels and were left out.", "excluded")
        )
    labels = scan.uncropped(labels)
    if classes is None:
        scan = replace(scan, channels=(scan.values.astype(np.float32),))
        return _result_of(BoundsFit(scan.noting(*notes), contrast.bounds), labels, "brain", progress)
    parts = {field.name: getattr(classes, field.name) for field in fields(Result)}
    parts |= {"labels": labels, "notes": (*notes, *classes.notes), "settings": classes.settings | {"anatomy": "brain"}}
    statistics = statistics_of(scan.cropped(labels), scan.values, 3)
    progress(1, "Naming")
    return TissueResult(**parts, _statistics=statistics, _classes=classes)


def _classes_of_tissues(
    volume: Volume, controls: list[Volume], fitted: np.ndarray, contrast: BrainContrast, progress: Progress
) -> Result | None:
    """Three classes of the `fitted` voxels, which it may clear some of; None unless a brain could have those three."""
    method, order = "one-sided" if controls else "histogram", contrast.tissue_of_class
    # The class at the other end of the scale from fluid.
    farthest = 3 if order[0] == FLUID else 1
    for steps in (progress.part(0, 0.6), progress.part(0.6, 1)):
        classes = segment_volumes(method, volume, controls, replace(volume, voxels=fitted), classes=3, progress=steps)[
            0
        ].result
        sizes = classes.statistics.voxels
        if is_plausible(sizes[np.argsort(order)]):
            return classes
        if sizes[farthest - 1] > 0.08 * sizes.sum():
            break
        # A lesion has taken it.
        fitted &= classes.labels != farthest
        del classes
    return None


def _brain_and_mask(
    volume: Volume, survey: Survey, mask: Mask, progress: Progress
) -> tuple[np.ndarray, np.ndarray | None, list[Note]]:
    """The whole brain, the part of it to label (None for all), and notes."""
    survey.check_is_mr()
    inside, notes = mask_on(volume, "brain" if mask is None else mask, "the image", progress, survey)
    assert inside is not None
    if mask is None:
        return inside, None, notes
    try:
        brain = survey.anatomy("brain", progress)
    except InputError:
        doubt = "No brain was recognised in the image, so all of the mask was taken for brain. Check the tissues."
        return inside, None, [*notes, Note(doubt, "doubt")]
    cells = Cells(volume.shape, volume.spacing, 3)
    given, found = (cells.means(each) > 0.5 for each in (inside, brain))
    # A mask of the brain differs from the one found by a few millimetres, and a box by more.
    if np.count_nonzero(given & ~grown(found, cells.spacing, 8)) > 0.03 * np.count_nonzero(given):
        inside = inside & brain
        if not inside.any():
            raise InputError("The mask lies outside the brain. Give one that covers the part to work on, or none.")
        notes.append(Note("The mask holds more than brain, so only the brain in it was labelled.", "excluded"))
    return brain | inside, inside, notes


def _counted(scan: Scan) -> np.ndarray:
    return np.ones(scan.values.shape, bool) if scan.included is None else scan.included


def _result_of(fit: BoundsFit, labels: np.ndarray, anatomy: str, progress: Progress) -> TissueResult:
    settings = {"anatomy": anatomy}
    statistics = statistics_of(fit.scan.cropped(labels), fit.scan.values, fit.suggested)
    progress(1, "Naming")
    return TissueResult(labels, fit.notes, settings, fit, fit.cut(settings, progress), _statistics=statistics)
