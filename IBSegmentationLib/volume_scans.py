"""Reading volumes in patient space as scans on one grid."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .alignment import resample, same_grid
from .errors import InputError
from .padding import find_missing
from .progress import Progress
from .scan import Padding, Scan, checked_array, read_control, read_image
from .volumes import Volume

_LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)  # ITU-R BT.709


def image_scan(volumes: Sequence[Volume], mask: Volume | None, padding: Padding, name: str, progress: Progress) -> Scan:
    """On the first volume's grid."""
    grid = volumes[0]
    channels, padding, notes = _channels_on(grid, volumes, padding, name, progress.part(0, 0.5))
    inside = None if mask is None else mask.voxels
    if mask is not None and not same_grid(mask, grid):
        inside = resample(mask, grid, nearest=True, outside=0, progress=progress.part(0.5, 1))
        if mask.voxels.any() and not inside.any():
            raise InputError(f"The mask does not overlap {name}. Check that it belongs to this scan, or register them.")
        notes.append(f"The mask was resampled onto the grid of {name} (nearest neighbour).")
    scan = read_image(channels, inside, grid.spacing, padding, name)
    if len(volumes) > 1:
        # Padding, and what lies outside a volume, is NaN by now and has been noted as what it is.
        scan = replace(scan, notes=("Only voxels with data in every volume were segmented.",) if scan.notes else ())
    return scan.noting(*notes)


def control_scan(
    volumes: Sequence[Volume],
    grid: Volume,
    image: Scan,
    padding: Padding,
    are_labels: bool,
    progress: Progress,
    twin: Scan | None = None,
) -> Scan:
    """`twin` is the control read as an image, on its own grid."""
    channels, padding, notes = _channels_on(grid, volumes, padding, "the control", progress, are_labels)
    scan = read_control(channels, image, padding, twin=None if notes else twin)
    # Without `read_control`'s count of NaN, which would be of the ones made here.
    return replace(scan, notes=tuple(notes)) if notes else scan


def single_channel(volumes: Sequence[Volume], name: str) -> tuple[Volume, list[str]]:
    """For the methods that cut one intensity scale into intervals."""
    if len(volumes) > 1:
        raise InputError(
            f"{len(volumes)} volumes were given as {name}, but this method takes one. Several can be segmented by "
            "split-merge, or be the control of one-sided."
        )
    volume = volumes[0]
    if volume.voxels.ndim == 3:
        return volume, []
    colours = volume.voxels
    if colours.shape[3] not in (1, 3, 4):
        raise InputError(f"{name.capitalize()} has {colours.shape[3]} channels, but this method takes one.")
    grey = colours[..., 0].astype(np.float32)
    if colours.shape[3] >= 3:
        # As differences from red, so that a grey picture saved in colour keeps its exact values.
        grey = grey + _LUMINANCE[1] * (colours[..., 1] - grey) + _LUMINANCE[2] * (colours[..., 2] - grey)
    return replace(volume, voxels=grey), [f"{name.capitalize()} is in colour; its luminance was used."]


def _channels_on(
    grid: Volume, volumes: Sequence[Volume], padding: Padding, name: str, progress: Progress, are_labels: bool = False
) -> tuple[list[np.ndarray], Padding, list[str]]:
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
            notes.append(f"{own_name.capitalize()} was resampled onto the grid of the image.")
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
