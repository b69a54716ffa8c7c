"""Measuring many boxes at once: what each holds, and where it is best cut.

A box runs from `low` up to but not including `high`. It is cut at the point `cut` along each axis where that lies
below `high`.
"""

from collections.abc import Iterator

import numpy as np

from ..arrays.blocks import BLOCK, enumerated, firsts, in_parallel, index_type, slabs, spans
from ..image.binning import Bins
from ..information.tables import mixing, rounded, xlogx
from ..progress import SILENT, Progress

BOX = np.dtype(
    [
        ("low", np.int32, 3),
        ("high", np.int32, 3),
        ("cut", np.int32, 3),
        ("voxels", np.int32),
        ("peak", np.int32),  # the voxels in its fullest bin
        ("cost", np.float64),
        ("gain", np.float64),  # rounded, for comparing; -1 where it is uniform and so never cut
    ]
)
# From this size on, slicing a box out on its own is quicker than gathering it with others.
_LARGE = BLOCK // 8

# Sorted keys (box, bin, slab along one axis), their counts, and how many low bits hold the slab.
SlabCounts = tuple[np.ndarray, np.ndarray, int]


def measure(bins: Bins, low: np.ndarray, high: np.ndarray, partition: str, progress: Progress) -> np.ndarray:
    """A `BOX` record for each box."""
    boxes = _measured(bins, low, high, partition == "bsp", progress)
    if partition == "quadtree":
        boxes["cut"] = (low + high + 1) // 2
        parent, part_low, part_high = parts(boxes)
        remaining = np.bincount(parent, _measured(bins, part_low, part_high, False, progress)["cost"], len(boxes))
        boxes["gain"] = rounded(boxes["cost"] - remaining)
    boxes["gain"] = np.where(boxes["peak"] < boxes["voxels"], np.maximum(boxes["gain"], 0), -1)
    return boxes


def parts(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The parts that the cuts make, box by box: each one's box, low corner and high corner."""
    parent, low, high = np.arange(len(boxes)), boxes["low"], boxes["high"]
    for axis in range(3):
        cut = boxes["cut"][parent, axis]
        source, place = enumerated(1 + (cut < high[:, axis]))
        parent, low, high, cut, upper = parent[source], low[source], high[source], cut[source], place == 1
        low[upper, axis] = cut[upper]
        high[~upper, axis] = cut[~upper]
    return parent, low, high


def painted(
    low: np.ndarray, high: np.ndarray, codes: np.ndarray, excluded: int, progress: Progress = SILENT
) -> np.ndarray:
    """Each voxel's box, or the number of boxes where its code is `excluded`."""
    count = len(low)
    boxes = np.empty(codes.shape, index_type(count))
    for span in spans(count, BLOCK // 4):
        corners = low[span].T.tolist() + high[span].T.tolist()
        for number, (z0, y0, x0, z1, y1, x1) in enumerate(zip(*corners, strict=True), span.start):
            boxes[z0:z1, y0:y1, x0:x1] = number
        progress(span.stop / count)
    np.copyto(boxes, count, where=codes == excluded)
    return boxes


def _measured(bins: Bins, low: np.ndarray, high: np.ndarray, find_cuts: bool, progress: Progress) -> np.ndarray:
    def measure_batch(batch: np.ndarray) -> np.ndarray:
        boxes = np.zeros(len(batch), BOX)
        boxes["low"], boxes["high"], boxes["cut"], boxes["gain"] = low[batch], high[batch], high[batch], -np.inf
        count = _count_one if len(batch) == 1 else _count_many
        for axis, counts in enumerate(count(bins, low[batch], high[batch] - low[batch])):
            cells = _Slabs(counts, len(batch), bins.count)
            if axis == 0:
                cells.describe(boxes)
            if not find_cuts:
                break
            cells.improve_cuts(boxes, axis)
        return boxes

    batches = _batches(high - low)
    measured = np.empty(len(low), BOX)
    measured[np.concatenate(batches)] = np.concatenate(list(in_parallel(measure_batch, batches, progress)))
    return measured


def _batches(sides: np.ndarray) -> list[np.ndarray]:
    """Large boxes alone, and small ones with others of similar length."""
    volumes = sides.prod(axis=1, dtype=np.int64)
    large, small = np.flatnonzero(volumes >= _LARGE), np.flatnonzero(volumes < _LARGE)
    longest = sides[small].max(axis=1)
    order = np.argsort(longest.astype(np.int16), kind="stable")
    batch = np.cumsum(volumes[small][order]) // BLOCK
    # A batch's tables are as long as its longest box, which matters only when there are many.
    if len(small) * longest.max(initial=0) > BLOCK:
        batch += np.log2(longest[order]).astype(int) // 3
    return [*large[:, np.newaxis], *np.split(small[order], firsts(batch))[1:]]


def _count_one(bins: Bins, low: np.ndarray, sides: np.ndarray) -> Iterator[SlabCounts]:
    codes = bins.codes[tuple(slice(start, start + side) for start, side in zip(low[0], sides[0], strict=True))]
    width = bins.count + 1
    offsets = np.ogrid[tuple(slice(0, side * width, width) for side in codes.shape)]
    tables = [np.zeros(side * width, np.int64) for side in codes.shape]
    for layers in slabs(codes):
        block = codes[layers].astype(np.intp)
        for table, offset in zip(tables, (offsets[0][layers], offsets[1], offsets[2]), strict=True):
            table += np.bincount((block + offset).reshape(-1), minlength=len(table))
    for table in tables:
        by_bin = table.reshape(-1, width).T
        code, slab = np.nonzero(by_bin)
        shift = by_bin.shape[1].bit_length()
        yield code << shift | slab, by_bin[code, slab], shift


def _count_many(bins: Bins, low: np.ndarray, sides: np.ndarray) -> Iterator[SlabCounts]:
    _, height, width = bins.codes.shape
    box, place = enumerated(sides[:, 0] * sides[:, 1])
    layer, row = np.divmod(place, sides[box, 1])
    lengths = sides[box, 2]
    starts = np.cumsum(lengths) - lengths
    corner = (low[:, 0].astype(np.intp) * height + low[:, 1]) * width + low[:, 2]
    line = np.repeat(np.arange(len(box)), lengths)
    column = np.arange(len(line)) - starts[line]
    codes = bins.codes.take((corner[box] + (layer * height + row) * width)[line] + column)

    shift = int(sides.max()).bit_length()
    dtype = np.uint32 if len(low) * (bins.count + 1) << shift < 2**32 else np.int64
    groups = ((box * (bins.count + 1)).astype(dtype)[line] + codes) << shift
    for slab in (layer.astype(dtype)[line], row.astype(dtype)[line], column.astype(dtype)):
        slab |= groups
        slab.sort()
        first = firsts(slab)
        yield slab[first].astype(np.intp), np.diff(first, append=len(slab)), shift


class _Slabs:
    """The occupied cells of some boxes' slab histograms along one axis. A group is one bin of one box."""

    def __init__(self, slab_counts: SlabCounts, boxes: int, bin_count: int) -> None:
        keys, counts, self.shift = slab_counts
        first = firsts(keys >> self.shift)
        box, code = np.divmod(keys[first] >> self.shift, bin_count + 1)
        cells = np.diff(first, append=len(keys))
        self.group = np.repeat(np.arange(len(first)), cells)
        self.counts = counts * (code < bin_count)[self.group]
        self.totals = np.add.reduceat(self.counts, first)
        self.box, self.boxes = box, boxes
        self.slab = keys & ((1 << self.shift) - 1)

    def describe(self, boxes: np.ndarray) -> None:
        first = firsts(self.box)
        boxes["voxels"] = np.add.reduceat(self.totals, first)
        boxes["peak"] = np.maximum.reduceat(self.totals, first)
        boxes["cost"] = xlogx(boxes["voxels"]) - np.add.reduceat(xlogx(self.totals), first)

    def improve_cuts(self, boxes: np.ndarray, axis: int) -> None:
        """Takes this axis's best cut where it beats the box's best so far. Ties: the first axis, the lowest cut."""
        total = self.totals[self.group]
        passed = np.cumsum(self.counts) - (np.cumsum(self.totals) - self.totals)[self.group]
        # The gain is the mixing of the two sides' sizes less that of each bin's two parts, which is zero after the
        # last cell of a group: so the change from the cell before is right at the start of a group too.
        changes = np.diff(mixing(passed, total - passed), prepend=0)
        length = int(self.slab.max()) + 1
        cell = (self.box * length)[self.group] + self.slab

        def swept(weights: np.ndarray) -> np.ndarray:
            return np.bincount(cell, weights, self.boxes * length).reshape(-1, length).cumsum(axis=1)

        below = swept(self.counts).astype(np.intp)
        above = below[:, -1:] - below
        gains = np.where((below > 0) & (above > 0), rounded(mixing(below, above) - swept(changes)), -np.inf)
        slab, gain = gains.argmax(axis=1), gains.max(axis=1)
        better = gain > boxes["gain"]
        boxes["gain"][better] = gain[better]
        boxes["cut"][better] = boxes["high"][better]
        boxes["cut"][better, axis] = boxes["low"][better, axis] + slab[better] + 1
