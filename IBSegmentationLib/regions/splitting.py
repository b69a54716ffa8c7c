"""Best-first splitting (Bardera et al. 2009, III-A), many boxes at a time.

A box's priority is the least gain on its path from the root. Best-first order cuts boxes by falling priority, so all
boxes above a threshold can be cut together, and put in their exact order afterwards.
"""

import heapq
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..image.binning import Bins
from ..information.curve import TOLERANCE, Curve, ratio
from ..information.tables import efficiency, xlogx
from ..progress import Progress
from .boxes import BOX, measure, parts

Stop = tuple[Literal["count", "mir", "error"], float]

_BETWEEN_REPORTS = 50_000
_NODE = np.dtype(
    [
        ("box", BOX),
        ("priority", np.float64),
        ("first_child", np.int32),
        ("children", np.int32),
        ("parent", np.int32),
    ]
)


@dataclass(frozen=True, eq=False)
class Splitting:
    """The boxes left after best-first cuts, in raster order of their first corners, and the curve up to them."""

    low: np.ndarray
    high: np.ndarray
    curve: Curve


class SplitTree:
    """Grows only as far as the stops asked of it need."""

    def __init__(self, bins: Bins, partition: str, progress: Progress) -> None:
        self._bins, self._partition = bins, partition
        self._nodes, self._size = np.zeros(0, _NODE), 0
        root = measure(bins, np.zeros((1, 3), np.int32), np.array([bins.codes.shape], np.int32), partition, progress)
        self._add(root, np.array([-1]), root["gain"])
        self._voxels, self._cost, self._peak = (root[name][0].item() for name in ("voxels", "cost", "peak"))

    def split(self, stop: Stop, progress: Progress) -> Splitting:
        """Cuts until the stop is met or every box is uniform."""
        needed = self._needed(stop)
        cuts = np.zeros(0, np.intp)
        if needed > 0:
            cuts = self._best_first(self._grow(stop, progress.part(0, 0.9)), progress.part(0.9, 1))
            cuts = cuts[: np.searchsorted(np.cumsum(self._advance(stop, cuts)), needed) + 1]
        nodes = self._nodes[: self._size]
        is_cut = np.zeros(self._size + 1, bool)
        is_cut[cuts], is_cut[-1] = True, True  # the last stands for the root's parent
        leaves = np.flatnonzero(is_cut[nodes["parent"]] & ~is_cut[:-1])
        low, high = nodes["box"]["low"][leaves], nodes["box"]["high"][leaves]
        order = np.argsort(np.ravel_multi_index(tuple(low.T), self._bins.codes.shape))
        progress(1)
        return Splitting(low[order], high[order], self._curve(cuts))

    def _needed(self, stop: Stop) -> float:
        kind, target = stop
        if kind == "count":
            return target - 1
        if kind == "mir":
            return (target - TOLERANCE) * self._cost
        return (1 - target - TOLERANCE) * self._voxels - self._peak

    def _advance(self, stop: Stop, cuts: np.ndarray) -> np.ndarray:
        """How far each cut goes towards the stop."""
        if stop[0] == "count":
            return self._nodes["children"][cuts] - 1
        return -self._change("cost", cuts) if stop[0] == "mir" else self._change("peak", cuts)

    def _change(self, field: str, cuts: np.ndarray) -> np.ndarray:
        """The sum over the children, less the value for the box that was cut."""
        values = self._nodes["box"]["voxels" if field == "size" else field]
        first, children = self._nodes["first_child"][cuts], self._nodes["children"][cuts]
        value = (lambda nodes: xlogx(values[nodes])) if field == "size" else values.__getitem__
        change = -value(cuts).astype(float)
        for child in range(children.max(initial=0)):
            change[child < children] += value(first[child < children] + child)
        return change

    def _grow(self, stop: Stop, progress: Progress) -> float:
        """Cuts every box that the stop may need, and returns a priority below which it needs none."""
        needed = self._needed(stop)
        nodes = self._nodes[: self._size]
        done = np.flatnonzero(nodes["children"])
        priorities, advances = nodes["priority"][done], self._advance(stop, done)
        waiting = np.flatnonzero(nodes["children"] == 0)
        floor = reached = 0.0
        while True:
            if advances.sum() >= needed:
                order = np.argsort(-priorities)
                floor = float(priorities[order[np.searchsorted(np.cumsum(advances[order])[:-1], needed)]])
                priorities, advances = priorities[priorities >= floor], advances[priorities >= floor]
            waiting = waiting[self._nodes["priority"][waiting] >= floor]
            if len(waiting) == 0:
                return floor
            urgency = self._nodes["priority"][waiting]
            reached = max(reached, min(advances[priorities >= urgency.max()].sum() / needed, 1.0))
            # Only the most urgent third: a large box that turns out not to be needed is costly to scan.
            chosen = urgency >= np.quantile(urgency, 2 / 3, method="lower")
            cuts, before = waiting[chosen], self._size
            self._cut(cuts, progress.part(reached, reached))
            waiting = np.append(waiting[~chosen], np.arange(before, self._size))
            priorities, advances = (
                np.append(priorities, urgency[chosen]),
                np.append(advances, self._advance(stop, cuts)),
            )

    def _cut(self, cuts: np.ndarray, progress: Progress) -> None:
        parent, low, high = parts(self._nodes["box"][cuts])
        boxes = measure(self._bins, low, high, self._partition, progress)
        progress(1)
        parent, boxes = parent[boxes["voxels"] > 0], boxes[boxes["voxels"] > 0]
        children = np.bincount(parent, minlength=len(cuts))
        self._nodes["first_child"][cuts] = self._size + np.cumsum(children) - children
        self._nodes["children"][cuts] = children
        self._add(boxes, cuts[parent], np.minimum(boxes["gain"], self._nodes["priority"][cuts[parent]]))

    def _add(self, boxes: np.ndarray, parents: np.ndarray, priorities: np.ndarray) -> None:
        size = self._size + len(boxes)
        if size > len(self._nodes):
            room = np.zeros(size * 3 // 2, _NODE)
            room[: self._size] = self._nodes[: self._size]
            self._nodes = room
        added = self._nodes[self._size : size]
        added["box"], added["parent"], added["priority"] = boxes, parents, priorities
        self._size = size

    def _best_first(self, floor: float, progress: Progress) -> np.ndarray:
        """The cuts of at least this priority, each time the one that gains most. Ties: first in raster order."""
        nodes = self._nodes[: self._size]
        cuts = np.flatnonzero((nodes["children"] > 0) & (nodes["priority"] >= floor))
        if len(cuts) == 0:
            return cuts
        progress(0)
        corners = np.ravel_multi_index(tuple(nodes["box"]["low"][cuts].T), self._bins.codes.shape)
        ranked = cuts[np.lexsort((corners, -nodes["box"]["gain"][cuts]))]
        progress(0)
        rank = np.full(self._size, -1)
        rank[ranked] = np.arange(len(ranked))
        first, ranks = nodes["first_child"][ranked].tolist(), rank.tolist()
        children = nodes["children"][ranked].tolist()
        heap, order = [ranks[0]], []
        while heap:
            best = heapq.heappop(heap)
            order.append(best)
            for child in ranks[first[best] : first[best] + children[best]]:
                if child >= 0:
                    heapq.heappush(heap, child)
            if len(order) % _BETWEEN_REPORTS == 0:
                progress(len(order) / len(ranked))
        return ranked[order]

    def _curve(self, cuts: np.ndarray) -> Curve:
        def running(steps: np.ndarray) -> np.ndarray:
            return np.append(0, np.cumsum(steps))

        counts = 1 + running(self._nodes["children"][cuts] - 1)
        bits = running(np.maximum(-self._change("cost", cuts), 0)) / self._voxels
        box_entropy, bin_entropy = running(-self._change("size", cuts)) / self._voxels, self._cost / self._voxels
        # A quadtree cut that leaves one occupied part does not add to the count.
        counts, first = np.unique(counts, return_index=True)
        return Curve(
            counts, bits[first], ratio(bits, bin_entropy)[first], efficiency(bits, box_entropy, bin_entropy)[first]
        )
