"""The voxels that one mark moves into the outline, or out of it."""

import numpy as np
from scipy import ndimage

from .canvas import Canvas, Mark
from .extents import Extent, around, within


def correct(canvas: Canvas, mark: Mark) -> tuple[Extent, np.ndarray, float]:
    """A box, the voxels in it that change sides, and the radius that the mark was taken to have."""
    box = around(mark.points, np.minimum(40 / canvas.spacing, 32), canvas.shape)
    at = tuple(within(mark.points, box).T)
    counted = canvas.counts(box)
    alike = counted & (canvas.outline[box] != mark.inside)
    for channel in canvas.channels:
        values = ndimage.median_filter(np.where(counted, channel[box], channel[box][at].mean()).astype(np.float32), 3)
        alike &= np.abs(values - values[at].mean()) <= 1.5 * values[counted].std()
    for other in canvas.marks:
        if other.inside != mark.inside:
            alike[tuple(within(other.points, box).T)] = False
    alike[at] = canvas.outline[box][at] != mark.inside
    pieces = ndimage.label(alike)[0]
    return box, np.isin(pieces, pieces[at]) & alike, 0.0
