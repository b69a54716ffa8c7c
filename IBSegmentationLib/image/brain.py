"""Finding the brain in an MR head of any contrast, from anatomy alone.

The brain is the largest calm tissue in the head, and the skull round it is dark in every sequence. So the cheapest
surface between the middle of that tissue and the skin, when dark is cheap to cut, follows the skull, and closes its
openings by the shortest way. Lengths are in millimetres, and brightness is relative to that of the brain nearby.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..arrays.cuts import cheapest_enclosure
from ..arrays.shapes import closed, distance_to, filled, grown, grown_within, largest_piece, shrunk
from ..errors import InputError
from ..progress import Progress
from .cells import Cells, between
from .scan import bounding_box

_CELL_MM = 2
# Brightness of bone, the most that fluid has where it is dark, grey and white matter, and the least that fat has.
_BONE, _DARK, _TISSUE, _FAT = 0.2, 0.4, (0.55, 1.5), 1.7
# For a cell of the cut: its worth as tissue, as something dark and as fat, and the least that its side costs.
_TISSUE_GAIN, _DARK_GAIN, _FAT_GAIN, _LEAST_COST = 0.04, -0.2, -0.03, 0.05
# The brain may run out of the scan, at this share of the cost of cutting it.
_FACE_COST = 0.3
_MILLILITRES = (250, 2600)


def find_brain(
    values: np.ndarray, body: np.ndarray, spacing: Sequence[float], name: str, progress: Progress
) -> np.ndarray:
    """`body` is the patient's voxels. The fluid in the ventricles and sulci belongs to the brain."""
    box = bounding_box(body)
    extents = [(part.stop - part.start) * size for part, size in zip(box, spacing, strict=True)]
    if min(body[box].shape) < 4 or min(extents) < 40 or max(extents) > 2500:
        raise _not_found(name, f"it covers {' by '.join(f'{each:.0f}' for each in extents)} mm")
    cells = Cells(body[box].shape, spacing, _CELL_MM, cubic=True)
    means = np.nan_to_num(cells.means(values[box], ~body[box]), posinf=0, neginf=0)
    head = filled(closed(cells.means(body[box]) > 0.5, cells.spacing, 8))
    progress(0.2)
    inside = _brain_in(means, head, cells.spacing, name, progress.part(0.2, 0.9))
    brain = np.zeros(body.shape, bool)
    brain[box] = cells.smoothly(ndimage.gaussian_filter(inside.astype(np.float32), 0.7)) & body[box]
    progress(1)
    return brain


def _brain_in(
    means: np.ndarray, head: np.ndarray, spacing: Sequence[float], name: str, progress: Progress
) -> np.ndarray:
    depth = distance_to(~head, spacing, 20)
    deep = depth > 15
    usual = np.median(means[deep]) if deep.any() else 0
    if not usual > 0:
        raise _not_found(name, "nothing in it is as thick as a head")
    relative = means / _local_mean(np.minimum(means, 2 * usual), deep & (means > 0.3 * usual), spacing, 30)
    tissue = deep & (relative > 0.5)
    from_middle = _distance_from_calmest(relative, tissue, spacing)
    relative /= np.median(relative[tissue & (from_middle < 55)])
    progress(0.3)
    core = (from_middle < 40) & (depth > 19) & (relative > 0.7)
    cranium = _enclosure(relative, core, (depth < 3) | (from_middle > 125))
    progress(0.7)
    relative = means / _local_mean(means, cranium & (relative > 0.5) & (relative < 1.6), spacing, 20)
    tissue = grown(cranium, spacing, 2.3) & (relative > _TISSUE[0])
    brain = filled(closed(largest_piece(grown_within(shrunk(tissue, spacing, 3), tissue, spacing, 5)), spacing, 8))
    millilitres = np.count_nonzero(brain) * np.prod(spacing) / 1000
    if not _MILLILITRES[0] < millilitres < _MILLILITRES[1]:
        raise _not_found(name, f"what is most like one measures {millilitres:,.0f} mL")
    return brain


def _local_mean(values: np.ndarray, where: np.ndarray, spacing: Sequence[float], width: float) -> np.ndarray:
    """Everywhere, a Gaussian mean of the values at `where`."""
    cells = Cells(values.shape, spacing, 8)
    sums, weights = (
        ndimage.gaussian_filter(cells.means(each), [width / size for size in cells.spacing], mode="constant")
        for each in (values * where, where)
    )
    prior = 1e-3 * weights.max()
    return cells.interpolated((sums + prior * sums.sum() / weights.sum()) / (weights + prior))


def _distance_from_calmest(relative: np.ndarray, tissue: np.ndarray, spacing: Sequence[float]) -> np.ndarray:
    """From where the tissue is most even. The face and neck are streaked with fat."""
    unevenness = ndimage.morphological_gradient(relative, 3)[tissue] / relative[tissue]
    calm = tissue.copy()
    calm[tissue] = unevenness <= np.quantile(unevenness, 0.4)
    cells = Cells(calm.shape, spacing, 6)
    density = ndimage.gaussian_filter(cells.means(calm), [25 / size for size in cells.spacing], mode="constant")
    middle = (np.array(np.unravel_index(density.argmax(), density.shape)) + 0.5) * cells.spacing
    first, second, third = np.ix_(
        *(
            ((np.arange(side) + 0.5) * size - at).astype(np.float32) ** 2
            for side, size, at in zip(calm.shape, spacing, middle, strict=True)
        )
    )
    return np.sqrt(first + second + third)


def _enclosure(relative: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """Cuts between every second cell, at the cost of the cheaper of the two steps, so that a thin skull counts."""
    solidity = np.clip((relative - _BONE) / 0.7, 0, 1) ** 2
    gains = np.select(
        [relative < _DARK, relative > _FAT, (relative > _TISSUE[0]) & (relative < _TISSUE[1])],
        list(map(np.float32, (_DARK_GAIN, _FAT_GAIN, _TISSUE_GAIN))),
    )
    nodes = (slice(None, None, 2),) * 3
    gains, costs = ndimage.uniform_filter(gains, 3)[nodes], []
    for axis in range(3):
        lines = (*nodes[:axis], slice(None), *nodes[axis + 1 :])
        solid, bright = (np.moveaxis(each[lines], axis, 0) for each in (solidity, relative))
        steps = np.minimum(solid[1:], solid[:-1]) / (1 + (np.diff(bright, axis=0) / 0.25) ** 2)
        costs.append(np.moveaxis(np.minimum(steps[:-1:2], steps[1::2]) + _LEAST_COST, 0, axis))
        np.moveaxis(gains, axis, 0)[[0, -1]] -= _FACE_COST * solid[[0, -1]] + _LEAST_COST
    enclosed = cheapest_enclosure(inside[nodes], outside[nodes], gains, costs)
    for axis, side in enumerate(relative.shape):
        enclosed = between(enclosed, np.arange(side) / 2, axis)
    return enclosed > 0.4


def _not_found(name: str, reason: str) -> InputError:
    return InputError(
        f"No brain was found in {name}: {reason}. "
        "Check that it is a 3-D MR scan of a head, with its spacing in millimetres, or give a mask of the brain."
    )
