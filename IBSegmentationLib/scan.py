"""An input array, checked and cut down to the voxels that count."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .errors import InputError
from .padding import find_missing
from .settings import MAX_VOXELS

Padding = float | str | None


@dataclass(frozen=True, eq=False)
class Scan:
    """A private, C-ordered, 3-D copy of the part `crop` of an array of `shape`.

    `included` is None when every voxel of that part counts.
    """

    values: np.ndarray
    included: np.ndarray | None
    shape: tuple[int, ...]
    crop: tuple[slice, ...]
    spacing: tuple[float, ...]
    notes: tuple[str, ...]

    @cached_property
    def voxels(self) -> int:
        return self.values.size if self.included is None else int(np.count_nonzero(self.included))

    def cropped(self, whole: np.ndarray) -> np.ndarray:
        return _in_3d(whole)[self.crop]

    def uncropped(self, part: np.ndarray) -> np.ndarray:
        """An array of the input's shape that is zero outside the crop."""
        if part.size == np.prod(self.shape):
            return part.reshape(self.shape)
        whole = np.zeros(self.shape, part.dtype)
        _in_3d(whole)[self.crop] = part
        return whole


def read_image(image: Any, mask: Any, spacing: Any, padding: Padding, name: str = "the image") -> Scan:
    array = checked_array(image, name)
    volume = _in_3d(array)
    included = None if mask is None else _in_3d(_checked_mask(mask, array.shape))
    missing, notes = find_missing(volume, padding, name, included)
    if missing is not None:
        included = ~missing if included is None else included & ~missing
    crop = (slice(None),) * 3
    if included is not None:
        if not included.any():
            raise InputError(f"No voxel is left to segment: {' '.join(notes)}")
        crop = bounding_box(included)
        included = None if included[crop].all() else included[crop].copy()
    return Scan(_copy(volume[crop]), included, array.shape, crop, _checked_spacing(spacing, array.ndim), tuple(notes))


def read_control(control: Any, image: Scan, padding: Padding, name: str = "the control") -> Scan:
    """The control where the image counts, on the image's crop."""
    array = checked_array(control, name)
    _check_same_shape(array.shape, image.shape, name)
    volume = _in_3d(array)
    counted = None
    if image.voxels < volume.size:
        counted = _in_3d(
            image.uncropped(np.ones(image.values.shape, bool) if image.included is None else image.included)
        )
    missing, notes = find_missing(volume, padding, name, counted)
    included = image.included
    if missing is not None:
        included = ~missing[image.crop] if included is None else included & ~missing[image.crop]
        if not included.any():
            raise InputError(
                f"{name.capitalize()} has no data where the image has. If the two lie apart, register them first."
            )
    return Scan(_copy(volume[image.crop]), included, image.shape, image.crop, image.spacing, tuple(notes))


def checked_array(image: Any, name: str) -> np.ndarray:
    array = np.asarray(image)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name.capitalize()} must be an array of real numbers, not of {array.dtype}.")
    if array.ndim not in (2, 3):
        raise InputError(f"{name.capitalize()} must be 2-D or 3-D, but its shape is {array.shape}. Choose one frame.")
    if array.size == 0:
        raise InputError(f"{name.capitalize()} is empty: its shape is {array.shape}.")
    if array.size > MAX_VOXELS:
        raise InputError(f"{name.capitalize()} has {array.size:,} voxels; the limit is {MAX_VOXELS:,}. Crop it.")
    if np.ma.is_masked(image):
        return np.where(np.ma.getmaskarray(image), np.nan, array)
    return array.view(np.uint8) if array.dtype == bool else array


def bounding_box(included: np.ndarray) -> tuple[slice, ...]:
    plane = included.any(axis=0)
    occupied = (included.any(axis=(1, 2)), plane.any(axis=1), plane.any(axis=0))
    return tuple(slice(int(along.argmax()), len(along) - int(along[::-1].argmax())) for along in occupied)


def _in_3d(array: np.ndarray) -> np.ndarray:
    return array if array.ndim == 3 else array[np.newaxis]


def _copy(values: np.ndarray) -> np.ndarray:
    dtype = values.dtype.newbyteorder("=")
    if dtype.kind == "f":
        dtype = np.dtype(np.float32 if dtype.itemsize <= 4 else np.float64)
    return np.array(values, dtype, order="C")


def _checked_mask(mask: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = checked_array(mask, "the mask")
    _check_same_shape(array.shape, shape, "the mask")
    inside = array != 0
    if array.dtype.kind == "f":
        inside &= ~np.isnan(array)
    if not inside.any():
        raise InputError("The mask is empty. Give one that covers the voxels to segment, or none.")
    return inside


def _check_same_shape(shape: tuple[int, ...], image_shape: tuple[int, ...], name: str) -> None:
    if shape != image_shape:
        raise InputError(
            f"The image has shape {image_shape}, but {name} has shape {shape}. "
            "Resample it first; nodes.segment and ibseg do that themselves."
        )


def _checked_spacing(spacing: Any, dimensions: int) -> tuple[float, ...]:
    sizes = np.ones(dimensions) if spacing is None else np.asarray(spacing)
    if sizes.dtype.kind not in "iuf" or sizes.shape != (dimensions,) or not np.all(np.isfinite(sizes) & (sizes > 0)):
        raise InputError(f"spacing must be {dimensions} positive numbers, one for each axis, not {spacing!r}.")
    return (1.0,) * (3 - dimensions) + tuple(map(float, sizes))
