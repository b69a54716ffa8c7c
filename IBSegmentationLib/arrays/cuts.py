"""The cheapest surface between two sets of voxels."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

# SciPy takes whole numbers, which also makes the cut exact.
_STEPS = 300


def cheapest_enclosure(
    inside: np.ndarray, outside: np.ndarray, gains: np.ndarray, costs: Sequence[np.ndarray]
) -> np.ndarray:
    """The voxels, with all of `inside` and no others of `outside`, whose `gains` most exceed the cost of their surface.

    `costs[axis]` is for parting each voxel from the next along that axis. All are of the order of 1 at most.
    """
    free = ~(inside | outside)
    count = np.count_nonzero(free) + 2
    nodes = (~inside).astype(np.int32)
    nodes[free] = own = np.arange(2, count, dtype=np.int32)
    gain = np.rint(gains[free] * _STEPS).astype(np.int32)
    links = [(np.where(gain > 0, np.int32(0), own), np.where(gain > 0, own, np.int32(1)), np.abs(gain))]
    for axis, cost in enumerate(costs):
        along = np.moveaxis(nodes, axis, 0)
        differ = along[:-1] != along[1:]
        first, second = along[:-1][differ], along[1:][differ]
        capacity = np.rint(np.moveaxis(cost, axis, 0)[differ] * _STEPS).astype(np.int32)
        links += [(first, second, capacity), (second, first, capacity)]
    tails, heads, capacities = map(np.concatenate, zip(*links, strict=True))
    del links
    graph = sparse.csr_array((capacities, (tails, heads)), (count, count))
    del tails, heads, capacities
    spare = graph - maximum_flow(graph, 0, 1).flow
    spare.eliminate_zeros()
    reached = np.zeros(count, bool)
    reached[breadth_first_order(spare, 0, return_predecessors=False)] = True
    return reached[nodes]
