"""A method's inputs as pairs of scans on one grid: each image to label, and its control. Every front end comes here."""

from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from ..errors import InputError
from ..notes import Note
from ..progress import Progress
from ..settings import Method, Settings, paddings
from ..volumes import Volume
from ..volumes.colour import single_channel, without_repeats
from ..volumes.resampling import resample, same_grid
from .masks import Mask, mask_on
from .padding import find_missing, gaps_in
from .scan import Padding, Scan, checked_array, control_scan, image_scan
from .survey import Survey

ScanPair = tuple[Scan, Scan | None]


def pair_volumes(
    method: Method,
    images: Sequence[Volume],
    controls: Sequence[Volume],
    mask: Mask,
    settings: Settings,
    progress: Progress,
) -> list[ScanPair]:
    """One pair on the first image's grid and, if the method labels the control too, one on the control's."""
    progress(0, "Reading")
    padding, control_padding = paddings(settings)
    keep_whole = mask is not None and method.count == "classes"
    images, scan = _image(images, method, mask, padding, keep_whole, "the image", progress.part(0, 0.2, "Reading"))
    aligning = progress.part(0.2, 1, "Aligning")
    if not method.labels_control:
        are_labels = settings.get("control_is_labels", False)
        return [(scan, _control(controls, images[0], scan, control_padding, aligning, are_labels))]
    if isinstance(mask, str):
        # The anatomy is found once, in the first image: the second may be a CT or a PET scan.
        included = np.ones(scan.values.shape, bool) if scan.included is None else scan.included
        mask = replace(images[0], voxels=scan.uncropped(included))
    controls, second = _image(
        controls, method, mask, control_padding, keep_whole, "the second image", aligning.part(0, 0.3)
    )
    return [
        (scan, _control(controls, images[0], scan, control_padding, aligning.part(0.3, 0.65), twin=second)),
        (second, _control(images, controls[0], second, padding, aligning.part(0.65, 1), twin=scan)),
    ]


def pair_arrays(
    method: Method,
    image: Any,
    control: Any,
    mask: Any,
    spacing: Any,
    channel_axis: int | None,
    settings: Settings,
    progress: Progress,
) -> list[ScanPair]:
    """`pair_volumes` for arrays of one shape, which are volumes on one grid."""
    if channel_axis is not None and not (method.takes_channels or method.takes_any_control):
        raise InputError(
            f"The {method.name} method cuts one intensity scale into intervals, so it takes one channel. "
            "Several can be segmented by split-and-merge, or be the control of one-sided clustering."
        )
    grid, shape = array_volume(image, spacing, channel_axis if method.takes_channels else None)
    name = "the second image" if method.labels_control else "the control"
    controls = [] if control is None else [on_grid(control, grid, shape, name, channel_axis)]
    pairs = pair_volumes(method, [grid], controls, array_mask(mask, grid, shape), settings, progress)
    return [(replace(scan, shape=shape), other) for scan, other in pairs]


def array_volume(image: Any, spacing: Any, channel_axis: int | None = None) -> tuple[Volume, tuple[int, ...]]:
    """An array as a volume, and the shape of one channel."""
    voxels, shape = _voxels(image, channel_axis, "the image")
    sizes = np.ones(len(shape)) if spacing is None else np.asarray(spacing)
    if sizes.dtype.kind not in "iuf" or sizes.shape != (len(shape),) or not np.all(np.isfinite(sizes) & (sizes > 0)):
        raise InputError(f"spacing must be {len(shape)} positive numbers, one for each axis, not {spacing!r}.")
    return Volume(voxels, np.diag([*sizes[::-1], 1.0, 1.0][:4])), shape


def on_grid(array: Any, grid: Volume, shape: tuple[int, ...], name: str, channel_axis: int | None = None) -> Volume:
    """Another array beside the one that `array_volume` made `grid` and `shape` of."""
    voxels, own_shape = _voxels(array, channel_axis, name)
    if own_shape != shape:
        raise InputError(
            f"The image has shape {shape}, but {name} has shape {own_shape}. "
            "Resample it first; nodes.segment and ibseg do that themselves."
        )
    return replace(grid, voxels=voxels)


def array_mask(mask: Any, grid: Volume, shape: tuple[int, ...]) -> Mask:
    return mask if mask is None or isinstance(mask, str) else on_grid(mask, grid, shape, "the mask")


def _voxels(image: Any, channel_axis: int | None, name: str) -> tuple[np.ndarray, tuple[int, ...]]:
    """An array as a volume holds it, and the shape of one channel."""
    if channel_axis is None:
        voxels = checked_array(image, name)
        shape = voxels.shape
    else:
        array = np.asanyarray(image)
        if not isinstance(channel_axis, Integral) or not -array.ndim <= channel_axis < array.ndim:
            raise InputError(f"channel_axis is {channel_axis!r}, but {name} has {array.ndim} axes.")
        if array.size == 0:
            raise InputError(f"{name.capitalize()} is empty: its shape is {array.shape}.")
        voxels = np.moveaxis(array, channel_axis, -1)
        shape = checked_array(voxels[..., 0], name).shape
        voxels = voxels if np.ma.is_masked(voxels) else without_repeats(voxels)
    return voxels if len(shape) == 3 else voxels[np.newaxis], shape


def _image(
    volumes: Sequence[Volume],
    method: Method,
    mask: Mask,
    padding: Padding,
    keep_whole: bool,
    name: str,
    progress: Progress,
) -> tuple[Sequence[Volume], Scan]:
    """The volumes as the method takes them, and their scan on the first one's grid."""
    converted: list[Note] = []
    if not method.takes_channels:
        grey, converted = single_channel(volumes, name)
        volumes = [grey]
    grid = volumes[0]
    channels, unfound, notes = _channels_on(grid, volumes, padding, name, progress.part(0, 0.5))
    survey = Survey(channels, grid.spacing, unfound, name)
    inside, resampled = mask_on(grid, mask, name, progress.part(0.5, 1), survey if padding == "auto" else None)

    def scan_within(region: np.ndarray | None) -> Scan:
        gaps = survey.gaps + (survey.surroundings(region) if padding == "auto" else [])
        return image_scan(channels, region, grid.spacing, gaps, name)

    scan = replace(scan_within(inside), whole=scan_within(None) if keep_whole else None)
    if len(volumes) > 1 and scan.notes:
        # Padding, and what lies outside a volume, is NaN by now and has been noted as what it is.
        scan = replace(scan, notes=(Note("Only voxels with data in every volume were segmented.", "excluded"),))
    return volumes, scan.noting(*notes, *resampled, *converted)


def _control(
    volumes: Sequence[Volume],
    grid: Volume,
    image: Scan,
    padding: Padding,
    progress: Progress,
    are_labels: bool = False,
    twin: Scan | None = None,
) -> Scan | None:
    """`twin` is the control read as an image, on its own grid."""
    if not volumes:
        return None
    channels, padding, notes = _channels_on(grid, volumes, padding, "the control", progress, are_labels)
    # Its air stays: that the control has air where the image has tissue is evidence too.
    gaps = gaps_in(channels, padding)
    scan = control_scan(channels, image, gaps, None if notes else twin)
    if image.whole is not None:
        scan = replace(
            scan, whole=control_scan(channels, image.whole, gaps, twin.whole if twin and not notes else None)
        )
    # Without `control_scan`'s count of NaN, which would be of the ones made here.
    return replace(scan, notes=tuple(notes)) if notes else scan


def _channels_on(
    grid: Volume, volumes: Sequence[Volume], padding: Padding, name: str, progress: Progress, are_labels: bool = False
) -> tuple[list[np.ndarray], Padding, list[Note]]:
    """Every channel on the grid, the padding that is still to be looked for, and notes."""
    if len(volumes) == 1 and same_grid(volumes[0], grid):
        return _channels(volumes[0], name), padding, []
    aligned, notes = [], []
    for index, volume in enumerate(volumes):
        own_name = name if len(volumes) == 1 else f"volume {index + 1} of {name}"
        channels = _channels(volume, own_name)
        # Padding is found first, since interpolation would blend it into the data.
        missing, found = find_missing(channels, padding, own_name)
        notes += found
        if missing is not None:
            channels = [np.where(missing, np.float32(np.nan), channel) for channel in channels]
        if not same_grid(volume, grid):
            notes.append(Note(f"{own_name.capitalize()} was resampled onto the grid of the image."))
            part = progress.part(index / len(volumes), (index + 1) / len(volumes))
            channels = [_resampled(replace(volume, voxels=each), grid, are_labels, part) for each in channels]
        aligned += channels
    return aligned, None, notes


def _resampled(volume: Volume, grid: Volume, are_labels: bool, progress: Progress) -> np.ndarray:
    # A segmentation is stored cropped to its segments, so beyond its extent is its background, not a lack of data.
    return resample(volume, grid, nearest=are_labels, outside=0 if are_labels else np.nan, progress=progress)


def _channels(volume: Volume, name: str) -> list[np.ndarray]:
    channels = [volume.voxels] if volume.voxels.ndim == 3 else np.moveaxis(volume.voxels, 3, 0)
    return [checked_array(channel, name) for channel in channels]
