"""Colour images: their alpha, their luminance, and the grey ones that were only saved in colour."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..notes import Note
from . import Volume

_LUMINANCE = np.array([0.2126, 0.7152, 0.0722], np.float32)  # ITU-R BT.709


def is_colour(voxels: np.ndarray) -> bool:
    """Whether the last axis of an image that does not say what its components are holds RGB or RGBA."""
    return voxels.dtype == np.uint8 and voxels.shape[-1] in (3, 4)


def without_alpha(colours: np.ndarray) -> np.ndarray:
    """RGB, or plain values if all is grey, from a last axis of grey or RGB and perhaps alpha. Transparent is NaN."""
    if colours.shape[-1] in (2, 4):
        colours, opaque = colours[..., :-1], colours[..., -1:] != 0
        if not opaque.all():
            colours = np.where(opaque, colours, np.float32(np.nan))
    return without_repeats(colours)


def without_repeats(channels: np.ndarray) -> np.ndarray:
    """Plain values, if the channels along the last axis are all the same."""
    first, *others = np.moveaxis(channels, -1, 0)
    return first if all(np.array_equal(first, other, equal_nan=True) for other in others) else channels


def single_channel(volumes: Sequence[Volume], name: str) -> tuple[Volume, list[Note]]:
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
        # As differences from red, so that the grey parts of a picture keep their exact values.
        grey = grey + _LUMINANCE[1] * (colours[..., 1] - grey) + _LUMINANCE[2] * (colours[..., 2] - grey)
    return replace(volume, voxels=grey), [Note(f"{name.capitalize()} is in colour; its luminance was used.")]
