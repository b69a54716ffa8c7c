"""Agreement between two segmentations of one image. Apart from `dice`, the label values themselves do not matter."""

from typing import Any

import numpy as np
from scipy import sparse

from .errors import InputError
from .information.tables import entropy


def dice(first: Any, second: Any) -> float:
    """The overlap of two sets of voxels (non-zero is inside), from 0 to 1. Two empty sets agree."""
    first, second = (each != 0 for each in _same_shape(first, second))
    sizes = np.count_nonzero(first) + np.count_nonzero(second)
    return float(2 * np.count_nonzero(first & second) / sizes) if sizes else 1.0


def lce(first: Any, second: Any) -> float:
    """Local consistency error (Bardera et al. 2009, eq. 17): 0 if each place is a refinement one way or the other."""
    shared, own, other = _overlaps(first, second)
    return float(np.average(1 - shared / np.minimum(own, other), weights=shared))


def gce(first: Any, second: Any) -> float:
    """Global consistency error (Bardera et al. 2009, eq. 18): 0 if one is a refinement of the other."""
    shared, own, other = _overlaps(first, second)
    return float(min(np.average(1 - shared / sizes, weights=shared) for sizes in (own, other)))


def rand_index(first: Any, second: Any) -> float:
    """The share of pairs of voxels that both put together or both keep apart."""
    shared, own, other = _overlaps(first, second)
    voxels = float(shared.sum())
    disagreeing = np.sum(shared * (own + other - 2.0 * shared))
    return float(1 - disagreeing / (voxels * (voxels - 1))) if voxels > 1 else 1.0


def variation_of_information(first: Any, second: Any) -> float:
    """The sum of the two conditional entropies, in bits."""
    table = _contingency(first, second)
    return max(2 * entropy(table.data) - entropy(table.sum(axis=0)) - entropy(table.sum(axis=1)), 0.0)


def covering(segmentation: Any, reference: Any) -> float:
    """How well the reference's regions are covered: each one's best Jaccard overlap, weighted by its size."""
    table = _contingency(segmentation, reference)
    sizes = table.sum(axis=0)
    best = np.zeros(len(sizes))
    np.maximum.at(best, table.col, table.data / (table.sum(axis=1)[table.row] + sizes[table.col] - table.data))
    return float(np.average(best, weights=sizes))


def _overlaps(first: Any, second: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each two regions that meet: the voxels they share, and the size of each."""
    table = _contingency(first, second)
    return table.data, table.sum(axis=1)[table.row], table.sum(axis=0)[table.col]


def _contingency(first: Any, second: Any) -> sparse.coo_array:
    rows, columns = (np.unique(each.ravel(), return_inverse=True)[1] for each in _same_shape(first, second))
    return sparse.csr_array((np.ones(len(rows), np.int64), (rows, columns))).tocoo()


def _same_shape(first: Any, second: Any) -> tuple[np.ndarray, np.ndarray]:
    first, second = np.asarray(first), np.asarray(second)
    if first.shape != second.shape or first.size == 0:
        raise InputError(
            f"Two segmentations must have one shape and not be empty, not {first.shape} and {second.shape}."
        )
    return first, second
