"""Merging refined regions again, now that their boundaries are real.

By loss alone, two tissues of like brightness join through any thin neck, and a tumour's cavity ends up in the
ventricles. So each loss is weighed against the boundary that the merge removes, which keeps regions compact.
"""

import numpy as np

from ..arrays.blocks import look_up, tally
from ..arrays.runs import components
from ..image.binning import Bins
from ..image.lattice import lattice_stride, thickened, thinned
from ..image.patches import neighbour_weights
from ..image.scan import Scan
from ..information.tables import joint_counts, rounded, row_costs
from ..progress import Progress
from .boundaries import refine_regions

_WIDEST_STRIDE = 3


class Regrouping:
    """Refines the regions 1 to `count` in `raw`, 255 at most, and merges them down to one."""

    def __init__(self, scan: Scan, raw: np.ndarray, count: int, bins: Bins, rounds: int, progress: Progress) -> None:
        # The rounds after regrouping settle the detail, but move a boundary by a few voxels only.
        stride = tuple(min(step, _WIDEST_STRIDE) for step in lattice_stride(scan))
        if not tally(thinned(raw, stride), count + 1)[1:].all():
            stride = (1, 1, 1)
        spacing = tuple(np.multiply(scan.spacing, stride))
        bins, labels = bins.with_codes(thinned(bins.codes, stride)), thinned(raw, stride)
        labels = refine_regions(labels, count, bins, neighbour_weights(labels.shape, spacing), rounds, progress)
        self._fine, self._count = thickened(labels, stride, raw.shape), count
        if scan.included is not None:
            np.copyto(self._fine, raw, where=(self._fine == 0) | (raw == 0))
        table = joint_counts(labels, bins.codes, (count + 1, bins.count))[1:]
        areas = _shared_areas(labels, count, spacing)
        # Regions in separate pieces of a mask count as touching along one edge of the smaller.
        first, second = np.nonzero(areas)
        piece, sizes = components(first, second, count), table.sum(axis=1)
        areas += (piece[:, np.newaxis] != piece) * np.minimum.outer(sizes, sizes) ** (1 / 3)
        costs, scores = row_costs(table), np.full((count, count), np.inf)

        def score(region: int) -> None:
            others = np.flatnonzero(areas[region])
            losses = rounded(row_costs(table[others] + table[region]) - costs[others] - costs[region])
            scores[region, others] = scores[others, region] = losses / np.sqrt(areas[region, others])

        for region in range(count):
            score(region)
        self._merges = []
        for _ in range(count - 1):
            kept, absorbed = divmod(int(scores.argmin()), count)
            self._merges.append((kept, absorbed))
            table[kept] += table[absorbed]
            costs[kept] = row_costs(table[kept])
            areas[kept] = areas[:, kept] = areas[kept] + areas[absorbed]
            areas[absorbed] = areas[:, absorbed] = areas[kept, kept] = 0
            scores[absorbed] = scores[:, absorbed] = np.inf
            score(kept)

    def labels(self, count: int) -> np.ndarray:
        """Each voxel's group, from 1 to `count`."""
        group = np.arange(self._count)
        for kept, absorbed in self._merges[: self._count - count]:
            group[group == absorbed] = kept
        return look_up(np.append(0, np.unique(group, return_inverse=True)[1] + 1).astype(np.uint8), self._fine)


def _shared_areas(labels: np.ndarray, count: int, spacing: tuple[float, ...]) -> np.ndarray:
    """Between each two regions, in units of a voxel's largest face."""
    areas = np.zeros((count + 1, count + 1))
    for axis, thickness in enumerate(spacing):
        before, after = (labels[(slice(None),) * axis + (part,)] for part in (slice(-1), slice(1, None)))
        differ = before != after
        areas += joint_counts(before[differ], after[differ], (count + 1, count + 1)) * (min(spacing) / thickness)
    return (areas + areas.T)[1:, 1:]
