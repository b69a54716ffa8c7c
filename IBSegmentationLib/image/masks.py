"""Which voxels of an image a mask selects."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..notes import Note
from ..progress import SILENT, Progress
from ..volumes import Volume
from ..volumes.colour import single_channel
from ..volumes.resampling import resample, same_grid
from .scan import checked_array
from .survey import Survey

# A volume whose non-zero voxels are meant, or one of `settings.ANATOMIES`, to be found in the image.
Mask = Volume | str | None
_SAMPLES_PER_AXIS = 128


def selected(mask: np.ndarray) -> np.ndarray:
    """All but zero and NaN."""
    return (mask > 0) | (mask < 0) if mask.dtype.kind == "f" else mask != 0


def mask_on(
    grid: Volume, mask: Mask, name: str, progress: Progress = SILENT, survey: Survey | None = None
) -> tuple[np.ndarray | None, list[Note]]:
    """The selected voxels on the grid of the image called `name`; None without a mask.

    `survey` is that of the image, if it has been made already.
    """
    if mask is None:
        return None, []
    if isinstance(mask, str):
        inside = (survey or survey_of(grid, name)).anatomy(mask, progress)
        millilitres = np.count_nonzero(inside) * grid.voxel_millilitres
        return inside, [
            Note(f"The {mask} was found in {name}: {millilitres:,.0f} mL. The rest was left out.", "excluded")
        ]
    inside = selected(checked_array(mask.voxels, "the mask"))
    if not inside.any():
        raise InputError(f"The mask is empty. Give one that covers the part of {name} to work on, or none.")
    if same_grid(mask, grid):
        return inside, []
    inside = resample(replace(mask, voxels=inside), grid, nearest=True, outside=0, progress=progress)
    if not inside.any():
        raise InputError(f"The mask does not overlap {name}. Check that it belongs to this scan, or register them.")
    return inside, [Note(f"The mask was resampled onto the grid of {name} (nearest neighbour).")]


def survey_of(volume: Volume, name: str) -> Survey:
    return Survey([checked_array(single_channel([volume], name)[0].voxels, name)], volume.spacing, "auto", name)


def labels_outside(volume: Volume, labels: np.ndarray) -> set[int]:
    """The labels whose voxels are mostly not the patient's."""
    steps = [1 + side // _SAMPLES_PER_AXIS for side in volume.shape]
    picks = tuple(slice(None, None, step) for step in steps)
    thinned = Volume(volume.voxels[picks], volume.ijk_to_ras @ np.diag([*steps[::-1], 1]))
    sizes = np.bincount(labels[picks].ravel())
    inside = np.bincount(labels[picks][survey_of(thinned, "the image").body()], minlength=len(sizes))
    return set(np.flatnonzero(2 * inside < sizes).tolist())
