"""How large a thing a mark may mean."""

import numpy as np
from scipy.spatial import KDTree

from .canvas import Canvas, Mark
from .extents import around, ends


def gap_to_side(canvas: Canvas, mark: Mark) -> float:
    """The distance in mm from the mark's farthest point to what is on its side already; infinite if nothing is."""
    if canvas.bounds is None:
        return np.inf
    reach = 4 * canvas.voxel
    while True:
        box = around(mark.points, reach / canvas.spacing, canvas.shape)
        low, high = ends(box)
        strides = np.maximum((high - low) // 32, 1)
        found = np.argwhere(canvas.outline[box][tuple(slice(None, None, each) for each in strides)] == mark.inside)
        tree = KDTree((found * strides + low) * canvas.spacing, balanced_tree=False, compact_nodes=False)
        gap = float(tree.query(mark.points * canvas.spacing)[0].max())
        if gap <= reach or tuple(high - low) == canvas.shape:
            return gap
        reach *= 2


def radii_to_try(canvas: Canvas, mark: Mark) -> np.ndarray:
    """A correction is about as thick as its gap to the outline. A new structure may have any size."""
    gap, least = mark.gap, 1.5 * canvas.voxel
    most = max(0.3 * (np.array(canvas.shape) * canvas.spacing)[canvas.axes].max(initial=0), 1.01 * least)
    if not mark.inside:
        return np.array([min(gap, 2 * most)])
    if not np.isfinite(gap):
        return least * 2 ** np.arange(0, np.log2(most / least), 0.5)
    radii = min(gap, 2 * most) / 1.6 ** np.arange(-1, 12)
    count = 5 if gap < 4 * canvas.thickness else len(radii)
    return radii[: min(count, max(np.count_nonzero(radii >= 0.8 * least), 2))]
