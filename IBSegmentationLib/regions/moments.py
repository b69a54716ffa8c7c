"""A quick split-and-merge, which knows each box by the mean and variance of its levels alone.

That is the papers' information for histograms of Gaussian shape. Sums over any box come from a table of running sums,
so trying a cut costs the same however large the box is.
"""

import numpy as np

from ..arrays.blocks import enumerated
from ..image.statistics import Totals
from ..progress import Progress
from .boxes import painted
from .graph import adjacent
from .labelling import group_count, grouped_labels
from .merging import merge_in_batches, roots, undone

# Added to every variance, in squared levels: what bins could not tell apart is not told apart here either.
_BLUR = 9.0
# The share of the boxes that are cut in a round, and of the regions that may merge in one.
_CUT_SHARE, _MERGE_SHARE = 0.5, 0.7
_NO_GAIN = 1e-6


def quick_regions(levels: np.ndarray, boxes: int, regions: int, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
    """About so many regions, from 1, and 0 where `levels` is; and the group of each, numbered alike.

    The first axis of `levels` is for the channels.
    """
    low, high, table = _split(_running_sums(levels), boxes, progress.part(0, 0.5))
    count = len(table)
    volume = painted(low, high, levels[0], 0)
    edges = adjacent(volume, count, progress.part(0.5, 0.6))
    contacts = (*edges, np.ones(len(edges[0]), np.float32))
    merges = merge_in_batches(table, contacts, _costs, _MERGE_SHARE, 1, progress.part(0.6, 1))
    # Separate pieces of a mask never merge here, and come on top of both counts.
    groups = group_count(undone(merges["loss"]), regions)
    partitions = (roots(merges[: max(len(merges) + 1 - left, 0)], count) for left in (regions, groups))
    return grouped_labels(volume, Totals(table[:, 0], table[:, 1]), *partitions)


def _costs(table: np.ndarray) -> np.ndarray:
    """A row holds the number of cells, the sum of each channel, and that of its squares."""
    channels, cells = table.shape[1] // 2, np.maximum(table[:, 0], 1)
    spread = 1.0
    for channel in range(1, channels + 1):
        spread = spread * (table[:, channels + channel] / cells - (table[:, channel] / cells) ** 2 + _BLUR)
    return table[:, 0] * np.log(spread)


def _running_sums(levels: np.ndarray) -> np.ndarray:
    """At each corner of a cell, the row of the box from the origin to there."""
    sums = np.zeros((*np.add(levels.shape[1:], 1), 1 + 2 * len(levels)))
    for column, terms in enumerate([levels[0] > 0, *levels, *np.square(levels, dtype=np.uint16)]):
        sums[1:, 1:, 1:, column] = terms
    for layer in range(2, len(sums)):
        sums[layer] += sums[layer - 1]
    sums[1:].cumsum(1, out=sums[1:])
    sums[1:].cumsum(2, out=sums[1:])
    return sums


def _split(sums: np.ndarray, most: int, progress: Progress) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The low and high corners of the boxes, and their rows. Those that gain most are cut first."""
    low, high = np.zeros((2, most, 3), np.intp)
    table, below = np.zeros((2, most, sums.shape[-1]))
    gains, (axes, cuts) = np.zeros(most), np.zeros((2, most), np.intp)
    high[0], table[0] = np.subtract(sums.shape[:3], 1), sums[-1, -1, -1]
    count, new = 1, np.zeros(1, np.intp)
    while count < most:
        gains[new], axes[new], cuts[new], below[new] = _best_cuts(sums, low[new], high[new], table[new])
        chosen = np.argsort(-gains[:count], kind="stable")[: min(int(count * _CUT_SHARE) + 8, most - count)]
        chosen = chosen[gains[chosen] > _NO_GAIN * table[chosen, 0]]
        if len(chosen) == 0:
            break
        upper, axis = np.arange(count, count + len(chosen)), axes[chosen]
        low[upper], high[upper], table[upper] = low[chosen], high[chosen], table[chosen] - below[chosen]
        low[upper, axis] = high[chosen, axis] = cuts[chosen]
        table[chosen] = below[chosen]
        count, new = count + len(chosen), np.concatenate([chosen, upper])
        progress(count / most)
    return low[:count], high[:count], table[:count]


def _best_cuts(sums: np.ndarray, low: np.ndarray, high: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each box: what its best cut gains, the axis, the place, and the row of the part below it."""
    steps = np.array([sums.shape[1] * sums.shape[2], sums.shape[2], 1])
    rows, sides = sums.reshape(-1, sums.shape[-1]), high - low
    # One line for each box and axis, with a place on it for each plane from the box's first.
    line, place = enumerated(sides.reshape(-1))
    box, axis = np.divmod(line, 3)
    corner = (low @ steps).take(box) + place * steps.take(axis)
    up, across = ((sides * steps)[:, others].take(line) for others in ([1, 2, 0], [2, 0, 1]))
    below = rows.take(corner, 0) + rows.take(corner + up + across, 0)
    below -= rows.take(corner + up, 0) + rows.take(corner + across, 0)
    below -= below.take(np.arange(len(line)) - place, 0)
    gains = _costs(table).take(box) - _costs(below) - _costs(table.take(box, 0) - below)
    lengths = sides.sum(axis=1)
    starts = np.cumsum(lengths) - lengths
    tops = np.flatnonzero(gains == np.maximum.reduceat(gains, starts).take(box))
    best = tops[np.searchsorted(tops, starts)]
    return gains[best], axis[best], low.take(line[best]) + place[best], below[best]
