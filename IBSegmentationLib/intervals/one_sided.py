"""Clustering a table's rows so that they keep what they say about its columns."""

from collections.abc import Iterator

import numpy as np

from ..curve import Curve, ratio
from ..information import Table, dense, efficiency, entropy, pool_rows
from ..progress import SILENT, Progress
from . import solvers
from .costs import interval_costs


class RowClustering:
    """`partitions[k - 1]` has `k` intervals."""

    def __init__(self, table: Table, solver: str, progress: Progress = SILENT) -> None:
        self.table = table
        costs = interval_costs(table, progress)
        self.partitions = solvers.greedy(costs) if solver == "greedy" else solvers.optimal(costs)

        rows, sizes = table.shape[0], table.sum(axis=1)
        bits = solvers.gains(costs, self.partitions) / sizes.sum()
        row_entropies = np.array([entropy(np.add.reduceat(sizes, starts)) for starts in self.partitions])
        alpha = efficiency(bits, row_entropies, entropy(table.sum(axis=0)))
        self.curve = Curve(np.arange(1, rows + 1), bits, ratio(bits, bits[-1]), alpha)

    def errors(self) -> Iterator[float]:
        """For each count, the probability of error in guessing the column from the interval."""
        for starts in self.partitions:
            pooled = pool_rows(self.table, solvers.interval_of_row(starts, self.table.shape[0]))
            yield 1 - dense(pooled.max(axis=1)).sum() / pooled.sum()
