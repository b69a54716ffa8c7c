"""Tidying away the small pieces that moving a region's boundary cuts off it."""

import numpy as np

from ..arrays.blocks import enumerated, firsts
from ..arrays.runs import Runs
from ..progress import Progress

# A piece with less than this share of the voxels of its region's largest is a crumb.
_CRUMB = 0.05


def without_crumbs(labels: np.ndarray, count: int, progress: Progress) -> np.ndarray:
    """Gives each crumb to the region that it touches most, in place. Islands of the mask touch none, and stay."""
    voxels, crumb = _crumbs(labels, count, progress)
    flat = labels.reshape(-1)
    neighbours = []
    for position, side, stride in zip(
        np.unravel_index(voxels, labels.shape), labels.shape, labels.strides, strict=True
    ):
        step = stride // labels.itemsize
        neighbours += [voxels - step * (position > 0), voxels + step * (position < side - 1)]
    around, former = np.array(neighbours), flat[voxels]

    flat[voxels] = 0
    # A crumb among crumbs is settled once they are.
    while (beside := flat[around]).any():
        touching = np.nonzero(beside)
        pairs, contact = np.unique(crumb[touching[1]] * (count + 1) + beside[touching], return_counts=True)
        piece, region = np.divmod(pairs, count + 1)
        order = np.lexsort((-contact, piece))
        best = order[firsts(piece[order])]
        host = np.zeros(crumb.max() + 1, labels.dtype)
        host[piece[best]] = region[best]
        flat[voxels] = host[crumb]
        waiting = host[crumb] == 0
        voxels, crumb, around, former = voxels[waiting], crumb[waiting], around[:, waiting], former[waiting]
    flat[voxels] = former
    return labels


def _crumbs(labels: np.ndarray, count: int, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    """The flat index of each voxel in a crumb, and that crumb's number."""
    runs = Runs(labels)
    piece, lengths = runs.pieces(progress), runs.lengths
    sizes = np.bincount(piece, lengths)
    region = np.zeros(len(sizes), labels.dtype)
    region[piece] = runs.values
    largest = np.zeros(count + 1)
    np.maximum.at(largest, region, sizes)
    loose = np.flatnonzero(((sizes < _CRUMB * largest[region]) & (region > 0))[piece])
    run, place = enumerated(lengths[loose])
    return runs.starts[loose][run] + place, piece[loose][run].astype(np.int64)
