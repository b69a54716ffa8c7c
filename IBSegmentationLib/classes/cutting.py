"""A partition of both sides of a table that is cut one boundary at a time, each for the price of a few rows."""

from dataclasses import dataclass

import numpy as np

from ..information.tables import mixing, rounded, xlogx

Partition = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Cutting:
    """Side 0 is the rows. `below[i, j]` counts the first `i` rows and `j` columns; `bounds` end with each side's size.

    `gains[side][i]` is what a boundary before bin `i` would add to `information`. Like `entropies`, the sum of both
    sides' entropies, these are in bits times the table's total.
    """

    below: np.ndarray
    bounds: tuple[np.ndarray, ...]
    gains: tuple[np.ndarray, ...]
    information: float
    entropies: float

    @classmethod
    def of(cls, table: np.ndarray) -> "Cutting":
        """With one interval a side, where no cut gains anything."""
        below = np.pad(table.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
        bounds = tuple(np.array([0, size]) for size in table.shape)
        return cls(below, bounds, tuple(np.zeros(size) for size in table.shape), 0.0, 0.0)

    @property
    def partition(self) -> Partition:
        return self.bounds[0][:-1], self.bounds[1][:-1]

    def best_cut(self) -> tuple[int, int]:
        """The side and the bin. Ties: rows first, lowest first."""
        gains = np.maximum(rounded(np.concatenate(self.gains)), 0)
        rows = len(self.gains[0])
        gains[self.bounds[0][:-1]] = gains[rows + self.bounds[1][:-1]] = -1
        best = int(gains.argmax())
        return (0, best) if best < rows else (1, best - rows)

    def cut_to(self, partition: Partition) -> "Cutting":
        """To a partition that has all of this one's boundaries."""
        cutting = self
        for side, starts in enumerate(partition):
            for at in np.setdiff1d(starts, self.bounds[side], assume_unique=True).tolist():
                cutting = cutting.cut(side, at)
        return cutting

    def cut(self, side: int, at: int) -> "Cutting":
        below = self.below.T if side else self.below
        own, other = self.bounds[side], self.bounds[1 - side]
        place = int(own.searchsorted(at))
        start, stop = own[place - 1], own[place]

        # On this side, the gains change only within the interval that is cut.
        rows = below[start : stop + 1, other]
        rows = np.concatenate([rows[:, 1:] - rows[:, :-1], rows[:, -1:]], axis=1)
        ends = np.array([0, at - start, stop - start])
        part = (np.arange(stop - start) >= at - start).astype(np.intp)
        mixed = mixing(rows[:-1] - rows[ends[part]], rows[ends[part + 1]] - rows[:-1])
        own_gains = self.gains[side].copy()
        own_gains[start:stop] = mixed[:, -1] - mixed[:, :-1].sum(axis=1)

        # On the other side, only through that interval and its two parts.
        strips = below[[stop, at, stop], :] - below[[start, start, at], :]
        interval = np.repeat(np.arange(len(other) - 1), other[1:] - other[:-1])
        mixed = mixing(strips[:, :-1] - strips[:, other[interval]], strips[:, other[interval + 1]] - strips[:, :-1])
        other_gains = self.gains[1 - side] + (mixed[0] - mixed[1] - mixed[2])

        whole, first, second = xlogx(strips[:, -1]).tolist()
        order = -1 if side else 1
        return Cutting(
            self.below,
            (np.concatenate([own[:place], [at], own[place:]]), other)[::order],
            (own_gains, other_gains)[::order],
            self.information + float(self.gains[side][at]),
            self.entropies + whole - first - second,
        )
