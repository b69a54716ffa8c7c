"""Which voxels of an image a mask selects."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..notes import Note
from ..progress import SILENT, Progress
from ..volumes import Volume
from ..volumes.resampling import resample, same_grid
from .scan import checked_array


def selected(mask: np.ndarray) -> np.ndarray:
    """All but zero and NaN."""
    return (mask > 0) | (mask < 0) if mask.dtype.kind == "f" else mask != 0


def mask_on(
    grid: Volume, mask: Volume | None, name: str, progress: Progress = SILENT
) -> tuple[np.ndarray | None, list[Note]]:
    """The selected voxels on the grid of the image called `name`; None without a mask."""
    if mask is None:
        return None, []
    inside = selected(checked_array(mask.voxels, "the mask"))
    if not inside.any():
        raise InputError(f"The mask is empty. Give one that covers the part of {name} to work on, or none.")
    if same_grid(mask, grid):
        return inside, []
    inside = resample(replace(mask, voxels=inside), grid, nearest=True, outside=0, progress=progress)
    if not inside.any():
        raise InputError(f"The mask does not overlap {name}. Check that it belongs to this scan, or register them.")
    return inside, [Note(f"The mask was resampled onto the grid of {name} (nearest neighbour).")]
