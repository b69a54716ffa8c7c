"""Merging fine regions into whole structures.

By loss of information alone, like tissues join through any thin neck, and a lesion's faint rim goes to the tissue
round it. So each loss is weighed by what the two regions and their boundaries are like.
"""

from functools import partial

import numpy as np

from ..information.tables import Table, dense, xlogx
from ..progress import Progress
from .graph import Contacts
from .merging import merge_in_batches

# The powers of the factors in a price. They were fitted on the scans and photographs that docs/regions.md names.
_RARER, _COMMONER, _MIXED = 1.6, -0.35, 0.15
# What keeps each from zero: bits lost by a voxel, bits of rarity, and a share of the mean contrast.
_LEAST_LOSS, _LEAST_RARITY, _LEAST_CONTRAST = 0.15, 0.03, 0.5
# At this size a histogram is half trusted.
_FEW_VOXELS = 16
# The share of the regions that may merge in a round.
_SHARE = 0.4


def merge_compactly(centres: np.ndarray, table: Table, contacts: Contacts, progress: Progress) -> np.ndarray:
    """Every merge. `centres` has a row for each channel, with the level of each bin."""
    table, (first, second, areas) = dense(table), contacts
    histogram, sizes = table.sum(axis=0), table.sum(axis=1)
    # Fine regions are thin, so their means stay a measure of the step across a boundary when its sides have grown.
    means = np.einsum("rb,cb->rc", table, centres) / sizes[:, np.newaxis]
    steps = areas * np.linalg.norm(means[first] - means[second], axis=1)
    steps *= areas.sum() / max(steps.sum(), 1e-9)
    prices = partial(_prices, np.log2(histogram.sum() / np.maximum(histogram, 1)))
    rows = np.column_stack([table, sizes])
    return merge_in_batches(rows, (first, second, np.array([areas, steps])), _costs, _SHARE, 1, progress, prices)


def _costs(rows: np.ndarray) -> np.ndarray:
    """`row_costs`, for histograms that end in their sum."""
    terms = xlogx(rows)
    return terms[:, -1] - np.einsum("rb->r", terms[:, :-1])


def _prices(
    surprise: np.ndarray, rows: np.ndarray, costs: np.ndarray, contacts: Contacts, losses: np.ndarray
) -> np.ndarray:
    """`surprise` is that of each bin in the whole image, in bits."""
    first, second, (areas, steps) = contacts
    count, sizes = len(rows), np.maximum(rows[:, -1], 1)
    boundary = np.bincount(first, areas, count) + np.bincount(second, areas, count) + 1
    outline = (np.bincount(first, steps, count) + np.bincount(second, steps, count)) / boundary + _LEAST_CONTRAST
    # The divergence of each histogram from the whole image's.
    rarity = (np.einsum("rb,b->r", rows[:, :-1], surprise) - costs) / sizes + _LEAST_RARITY
    smaller = np.where(sizes.take(first) < sizes.take(second), first, second)
    larger = first + second - smaller
    rarities = rarity.take(first), rarity.take(second)
    # The histogram of a few voxels is rare by chance, so there the step counts in its place.
    doubt = _FEW_VOXELS / (sizes.take(smaller) + _FEW_VOXELS)
    # Ordinary regions become one before a lesion's rim has to choose between them and the lesion.
    by_histograms = np.maximum(*rarities) ** _RARER * np.minimum(*rarities) ** _COMMONER
    # A wide histogram explains anything, and would swallow its neighbours.
    by_histograms *= np.exp(_MIXED * costs / sizes).take(larger)
    return (
        # Even two regions with one histogram cost something, or no neck would be thin enough to part them.
        (losses + _LEAST_LOSS / (1 / sizes.take(first) + 1 / sizes.take(second)))
        * (np.minimum(boundary.take(first), boundary.take(second)) / areas)
        # A region with a sharp outline is a thing of its own.
        * outline.take(smaller)
        * (steps / areas + _LEAST_CONTRAST) ** doubt
        * by_histograms ** (1 - doubt)
    )
