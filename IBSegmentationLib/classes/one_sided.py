"""Clustering a table's rows so that they keep what they say about its columns."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ..information.curve import Curve, ratio
from ..information.tables import Table, dense, efficiency, entropy, pool_rows
from ..progress import SILENT, Progress
from . import solvers
from .costs import interval_costs

_SOLVED_AT_ONCE = 16


class RowClustering:
    """Solves for as many counts as it is asked about."""

    def __init__(self, table: Table, solver: str, progress: Progress = SILENT) -> None:
        self.table = table
        self._costs = interval_costs(table, progress)
        self._partitions = solvers.greedy(self._costs) if solver == "greedy" else []
        self._sizes, self._column_entropy = table.sum(axis=1), entropy(table.sum(axis=0))
        self._bits = float(
            solvers.gains(self._costs, [np.arange(1), np.arange(table.shape[0])])[-1] / self._sizes.sum()
        )

    def partitions(self, most: int) -> list[np.ndarray]:
        """Those into 1 to `most` intervals."""
        found = self._partitions
        if len(found) < min(most, len(self._sizes)):
            found = self._partitions = solvers.optimal(self._costs, min(max(most, _SOLVED_AT_ONCE), len(self._sizes)))
        return found[:most]

    def curve_up_to(self, most: int) -> Curve:
        partitions = self.partitions(most)
        bits = solvers.gains(self._costs, partitions) / self._sizes.sum()
        row_entropies = np.array([entropy(np.add.reduceat(self._sizes, starts)) for starts in partitions])
        alpha = efficiency(bits, row_entropies, self._column_entropy)
        return Curve(np.arange(1, len(bits) + 1), bits, ratio(bits, self._bits), alpha)

    @cached_property
    def curve(self) -> Curve:
        return self.curve_up_to(len(self._sizes))

    def errors(self) -> Iterator[float]:
        """For each count, the probability of error in guessing the column from the interval."""
        for starts in self.partitions(len(self._sizes)):
            pooled = pool_rows(self.table, solvers.interval_of_row(starts, self.table.shape[0]))
            yield 1 - dense(pooled.max(axis=1)).sum() / pooled.sum()
