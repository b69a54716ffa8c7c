"""The few classes that say most about where in an image a voxel lies (Rigau et al. 2004, section 3)."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..methods import cluster_histogram
from ..progress import Callback, Progress
from ..volumes import Volume
from .images import as_volume
from .levels import Level, level_of, plain, without_data
from .matching import NO_DATA

FEW_CLASSES = 5
_FITTED_VOXELS = 1 << 16
_BOXES = 300
_BINS = 64

# Gives the thresholds between the classes of a level, for each of several counts.
Quantiser = Callable[[Level, Sequence[int]], list[np.ndarray]]


def quantise(
    image: sitk.Image, classes: int = FEW_CLASSES, *, mask: sitk.Image | None = None, progress: Callback | None = None
) -> sitk.Image:
    """`quantise_volume` for a SimpleITK image."""
    within = None if mask is None else as_volume(mask, "the mask")
    labels = quantise_volume(as_volume(image, "the image"), classes, mask=within, progress=progress).voxels
    quantised = sitk.GetImageFromArray(labels.reshape(image.GetSize()[::-1]), isVector=False)
    quantised.CopyInformation(image)
    return quantised


def quantise_volume(
    volume: Volume, classes: int = FEW_CLASSES, *, mask: Volume | None = None, progress: Callback | None = None
) -> Volume:
    """The volume as classes from 1 by rising intensity, and 0 where it has no data, on its own grid.

    There are fewer than `classes` only if the volume has too few distinct values.
    """
    if not isinstance(classes, int | np.integer) or not 2 <= classes <= _BINS // 2:
        raise InputError(f"classes must be a whole number from 2 to {_BINS // 2}, not {classes!r}.")
    report = Progress(progress, "Quantising")
    report(0)
    # The classes stay on the volume's own grid, under its warp.
    grey = replace(plain(replace(volume, warp=None), "the image")[0], warp=volume.warp)
    missing = without_data(grey, mask, "auto" if volume.categories is None else None, "the image")[0]
    report(0.3)
    level = level_of(grey, missing, None, "the image", _FITTED_VOXELS)
    thresholds = informative_thresholds(level, [classes])[0]
    report(0.7)
    labels = classify(grey.voxels, thresholds)
    if missing is not None:
        labels[missing] = NO_DATA
    report(1)
    return replace(volume, voxels=labels, categories=None)


def informative_thresholds(level: Level, counts: Sequence[int]) -> list[np.ndarray]:
    small = level.within(_FITTED_VOXELS)
    values = small.values
    if not np.any(values > np.fmin.reduce(values, axis=None)):
        return [np.array([np.nanmean(level.values)]) for _ in counts]
    fit = cluster_histogram(
        values,
        2,
        spacing=small.spacing,
        split_regions=min(_BOXES, max(np.count_nonzero(~np.isnan(values)) // 8, 2)),
        merge_regions=None,
        bins=_BINS,
        padding=None,
        refine=False,
    )
    return [np.asarray(fit.recut(min(count, len(fit.bin_edges) - 1)).thresholds) for count in counts]


def classify(values: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    classes = np.ones(values.shape, np.uint8)
    for threshold in thresholds:
        classes += values >= threshold
    classes[np.isnan(values)] = NO_DATA
    return classes
