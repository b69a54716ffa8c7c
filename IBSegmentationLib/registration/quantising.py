"""The few classes that say most about where in an image a voxel lies (Rigau et al. 2004, section 3)."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from ..image.masks import Mask
from ..image.pairing import pair_volumes
from ..methods import cluster_histogram, segment_pairs
from ..progress import Callback, Progress
from ..settings import METHODS, resolve
from ..volumes import Volume
from .images import as_mask, as_volume
from .levels import Level
from .matching import NO_DATA

FEW_CLASSES = 5
_FITTED_VOXELS = 1 << 16
_BOXES = 300
_BINS = 64

# Gives the thresholds between the classes of a level, for each of several counts.
Quantiser = Callable[[Level, Sequence[int]], list[np.ndarray]]


def quantise(
    image: sitk.Image,
    classes: int = FEW_CLASSES,
    *,
    mask: sitk.Image | str | None = None,
    progress: Callback | None = None,
) -> sitk.Image:
    """`quantise_volume` for a SimpleITK image."""
    within = as_mask(mask, "the mask")
    labels = quantise_volume(as_volume(image, "the image"), classes, mask=within, progress=progress).voxels
    quantised = sitk.GetImageFromArray(labels.reshape(image.GetSize()[::-1]), isVector=False)
    quantised.CopyInformation(image)
    return quantised


def quantise_volume(
    volume: Volume, classes: int = FEW_CLASSES, *, mask: Mask = None, progress: Callback | None = None
) -> Volume:
    """The volume as classes from 1 by rising intensity, and 0 where it has no data, on its own grid."""
    method, steps = METHODS["histogram"], Progress(progress)
    settings = resolve(method.name, {"classes": classes, "merge_regions": None, "refine": False})
    pairs = pair_volumes(method, [volume], [], mask, settings, steps.part(0, 0.1))
    (result,) = segment_pairs(method, pairs, settings, steps.part(0.1, 1))
    return replace(volume, voxels=result.labels, categories=None)


def informative_thresholds(level: Level, counts: Sequence[int]) -> list[np.ndarray]:
    small = level.within(_FITTED_VOXELS)
    values = small.values
    if not np.any(values > np.fmin.reduce(values, axis=None)):
        return [np.array([np.nanmean(level.values)]) for _ in counts]
    fit = cluster_histogram(
        values,
        2,
        spacing=small.spacing,
        split_regions=min(_BOXES, max(int(np.count_nonzero(~np.isnan(values))) // 8, 2)),
        merge_regions=None,
        bins=_BINS,
        padding=None,
        refine=False,
    )
    return [np.asarray(fit.recut(min(count, int(fit.curve.counts[-1]))).thresholds) for count in counts]


def classify(values: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    classes = np.ones(values.shape, np.uint8)
    for threshold in thresholds:
        classes += values >= threshold
    classes[np.isnan(values)] = NO_DATA
    return classes
