"""The size and intensities of each segment."""

from dataclasses import dataclass

import numpy as np

from ..arrays.blocks import BLOCK, in_parallel, index_type, spans, tally


@dataclass(frozen=True, eq=False)
class Statistics:
    """One entry for each label. The intensities of a label without voxels are NaN."""

    voxels: np.ndarray
    mean: np.ndarray
    minimum: np.ndarray
    maximum: np.ndarray


@dataclass(frozen=True, eq=False)
class Totals:
    """The voxels and the summed intensity of each of some groups."""

    sizes: np.ndarray
    sums: np.ndarray

    @classmethod
    def of(cls, groups: np.ndarray, values: np.ndarray, count: int) -> "Totals":
        with np.errstate(invalid="ignore"):  # excluded voxels may be infinite
            return cls(tally(groups, count), tally(groups, count, values))

    def ranks(self) -> np.ndarray:
        """1 for the group with the lowest mean, 2 for the next, and so on."""
        ranks = np.empty(len(self.sizes), index_type(len(self.sizes)))
        ranks[np.argsort(self.sums / self.sizes, kind="stable")] = np.arange(1, len(ranks) + 1)
        return ranks


def statistics_of(labels: np.ndarray, values: np.ndarray, count: int) -> Statistics:
    labels, values = labels.reshape(-1), values.reshape(-1)

    def summarise(span: slice) -> np.ndarray:
        counted = labels[span] > 0
        label, value = labels[span][counted].astype(np.intp), values[span][counted].astype(float)
        lowest, highest = np.full(count + 1, np.inf), np.full(count + 1, -np.inf)
        np.minimum.at(lowest, label, value)
        np.maximum.at(highest, label, value)
        return np.array([np.bincount(label, None, count + 1), np.bincount(label, value, count + 1), lowest, highest])

    parts = np.array(list(in_parallel(summarise, spans(labels.size, max(BLOCK, 64 * count)))))[:, :, 1:]
    voxels = parts[:, 0].sum(axis=0)
    present = np.where(voxels > 0, 1, np.nan)
    mean = parts[:, 1].sum(axis=0) / (voxels * present)
    return Statistics(
        voxels.astype(np.int64), mean, parts[:, 2].min(axis=0) * present, parts[:, 3].max(axis=0) * present
    )
