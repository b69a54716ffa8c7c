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
    tails, heads, capacities = [], [], []
    for axis, cost in enumerate(costs):
        along, cost = np.moveaxis(nodes, axis, 0), np.moveaxis(cost, axis, 0)
        for first, second in ((along[:-1], along[1:]), (along[1:], along[:-1])):
            linked = (first > 1) & (second > 1)
            tails.append(first[linked])
            heads.append(second[linked])
            capacities.append(np.rint(cost[linked] * _STEPS).astype(np.int32))
            # A side that is shared with a fixed voxel is a gain or a loss like any other.
            for fixed, sign in ((0, 1), (1, -1)):
                beside = (first > 1) & (second == fixed)
                gain[first[beside] - 2] += sign * np.rint(cost[beside] * _STEPS).astype(np.int32)
    tails.append(np.where(gain > 0, np.int32(0), own))
    heads.append(np.where(gain > 0, own, np.int32(1)))
    capacities.append(np.abs(gain))
    graph = sparse.csr_array(
        (np.concatenate(capacities), (np.concatenate(tails), np.concatenate(heads))), (count, count)
    )
    del tails, heads, capacities
    spare = graph - maximum_flow(graph, 0, 1).flow
    spare.eliminate_zeros()
    reached = np.zeros(count, bool)
    reached[breadth_first_order(spare, 0, return_predecessors=False)] = True
    return reached[nodes]
