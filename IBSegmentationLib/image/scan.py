"""An input array, checked and cut down to the voxels that count."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..errors import InputError
from ..notes import Note
from ..settings import MAX_CHANNELS, MAX_VOXELS
from .air import sample_of, water_in
from .padding import Gap, left_out

Padding = float | str | None


@dataclass(frozen=True, eq=False)
class Scan:
    """Private, C-ordered, 3-D copies of the part `crop` of each channel of an image of `shape`.

    `included` is None when every voxel of that part counts. `uncorrected` holds the first channel as it was given, if
    non-uniformity has been removed from it. `whole` is the scan without its mask, where that is kept: what is usual
    in an image is not judged from a small part of it.
    """

    channels: tuple[np.ndarray, ...]
    included: np.ndarray | None
    shape: tuple[int, ...]
    crop: tuple[slice, ...]
    spacing: tuple[float, ...]
    notes: tuple[Note, ...]
    uncorrected: np.ndarray | None = None
    whole: "Scan | None" = None

    @property
    def values(self) -> np.ndarray:
        """The first channel."""
        return self.channels[0]

    @property
    def given_values(self) -> np.ndarray:
        """The first channel, as it was given."""
        return self.values if self.uncorrected is None else self.uncorrected

    @cached_property
    def voxels(self) -> int:
        return self.values.size if self.included is None else int(np.count_nonzero(self.included))

    @cached_property
    def water(self) -> float | None:
        """The value of water, if this is a CT. The air and all else within the crop help to tell."""
        return water_in(sample_of((self.whole or self).given_values, None))

    def noting(self, *notes: Note) -> "Scan":
        return replace(self, notes=(*self.notes, *notes))

    def cropped(self, whole: np.ndarray) -> np.ndarray:
        return _in_3d(whole)[self.crop]

    def uncropped(self, part: np.ndarray) -> np.ndarray:
        """An array of the input's shape that is zero outside the crop."""
        if part.size == np.prod(self.shape):
            return part.reshape(self.shape)
        whole = np.zeros(self.shape, part.dtype)
        _in_3d(whole)[self.crop] = part
        return whole


def image_scan(
    channels: Sequence[np.ndarray],
    included: np.ndarray | None,
    spacing: tuple[float, ...],
    gaps: Sequence[Gap],
    name: str,
) -> Scan:
    """`included` is the mask, if there is one."""
    _check_channels(channels, name)
    missing, notes = left_out(gaps, name, included)
    if missing is not None:
        included = ~missing if included is None else included & ~missing
    crop: tuple[slice, ...] = (slice(None),) * 3
    if included is not None:
        if not included.any():
            raise InputError(f"No voxel is left to segment: {' '.join(notes)}")
        crop = bounding_box(included)
        included = None if included[crop].all() else included[crop].copy()
    copies = tuple(_copy(volume[crop]) for volume in channels)
    return Scan(copies, included, channels[0].shape, crop, spacing, tuple(notes))


def control_scan(channels: Sequence[np.ndarray], image: Scan, gaps: Sequence[Gap], twin: Scan | None) -> Scan:
    """The control where the image counts, on the image's crop. The overlap is left for the fit to report.

    `twin` is the same array read as an image, whose copies are shared where they can be.
    """
    _check_channels(channels, "the control")
    missing, notes = left_out(gaps, "the control", None)
    included = image.included
    if missing is not None:
        included = ~missing[image.crop] if included is None else included & ~missing[image.crop]
        if not included.any():
            raise InputError("The control has no data where the image has: they do not overlap. Register them first.")
    if twin is not None and twin.crop == image.crop:
        is_same = included is not None and twin.included is not None and np.array_equal(included, twin.included)
        return replace(twin, included=twin.included if is_same else included, notes=tuple(notes))
    copies = tuple(_copy(volume[image.crop]) for volume in channels)
    return Scan(copies, included, image.shape, image.crop, image.spacing, tuple(notes))


def _check_channels(channels: Sequence[np.ndarray], name: str) -> None:
    if not 1 <= len(channels) <= MAX_CHANNELS:
        raise InputError(f"{name.capitalize()} has {len(channels)} channels; from 1 to {MAX_CHANNELS} are possible.")


def checked_array(image: Any, name: str) -> np.ndarray:
    array = np.asarray(image)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name.capitalize()} must be an array of real numbers, not of {array.dtype}.")
    if array.ndim not in (2, 3):
        raise InputError(
            f"{name.capitalize()} must be 2-D or 3-D, but its shape is {array.shape}. "
            "Choose one frame, or name the axis of its channels with channel_axis."
        )
    if array.size == 0:
        raise InputError(f"{name.capitalize()} is empty: its shape is {array.shape}.")
    if array.size > MAX_VOXELS:
        raise InputError(f"{name.capitalize()} has {array.size:,} voxels; the limit is {MAX_VOXELS:,}. Crop it.")
    if np.ma.is_masked(image):
        return np.where(np.ma.getmaskarray(image), np.nan, array)
    return array.view(np.uint8) if array.dtype == bool else array


def bounding_box(included: np.ndarray) -> tuple[slice, ...]:
    plane = np.asarray(included.any(axis=0))
    occupied: Any = (included.any(axis=(1, 2)), plane.any(axis=1), plane.any(axis=0))
    return tuple(slice(int(along.argmax()), len(along) - int(along[::-1].argmax())) for along in occupied)


def _in_3d(array: np.ndarray) -> np.ndarray:
    return array if array.ndim == 3 else array[np.newaxis]


def _copy(values: np.ndarray) -> np.ndarray:
    dtype = values.dtype.newbyteorder("=")
    if dtype.kind == "f":
        dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return np.array(values, dtype, order="C")
