"""Partitions of the rows into 1, 2, 3... intervals, from the matrix of interval costs."""

import numpy as np

from ..information.tables import rounded


def greedy(costs: np.ndarray) -> list[np.ndarray]:
    """Merges the two neighbours that lose least, again and again (Bardera et al. 2009, fig. 5). Ties: the lowest."""
    bounds = np.arange(len(costs))
    partitions = [bounds[:-1]]
    while len(bounds) > 2:
        start, middle, stop = bounds[:-2], bounds[1:-1], bounds[2:]
        losses = costs[start, stop] - costs[start, middle] - costs[middle, stop]
        bounds = np.delete(bounds, rounded(losses).argmin() + 1)
        partitions.append(bounds[:-1])
    return partitions[::-1]


def optimal(costs: np.ndarray, most: int | None = None) -> list[np.ndarray]:
    """The partitions that lose least of all, by dynamic programming. Ties: the lowest boundaries."""
    rows = len(costs) - 1
    most = rows if most is None else most
    ending_at = np.ascontiguousarray(rounded(costs).T)
    # last_start[k, b]: where the last of the best k + 1 intervals over the first b rows starts.
    last_start = np.zeros((most, rows + 1), np.intp)
    best = ending_at[1:, 0]
    for k in range(1, most):
        candidates = ending_at[k + 1 :, k:] + best
        choice = candidates.argmin(axis=1)
        best = candidates[np.arange(len(choice)), choice]
        last_start[k, k + 1 :] = choice + k

    starts = np.zeros((most, most + 1), np.intp)
    starts[np.arange(most), np.arange(1, most + 1)] = rows
    for k in range(most - 1, 0, -1):
        starts[k:, k] = last_start[k, starts[k:, k + 1]]
    return [starts[k, : k + 1] for k in range(most)]


def gains(costs: np.ndarray, partitions: list[np.ndarray]) -> np.ndarray:
    """How much less each partition costs than the first."""
    remaining = np.array([costs[starts, np.append(starts[1:], len(costs) - 1)].sum() for starts in partitions])
    return np.maximum.accumulate(remaining[0] - remaining)


def interval_of_row(starts: np.ndarray, rows: int) -> np.ndarray:
    return np.repeat(np.arange(len(starts)), np.diff(starts, append=rows))
