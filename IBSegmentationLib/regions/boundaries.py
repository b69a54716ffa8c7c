"""Moving the boundaries of regions from the faces of boxes onto the anatomy.

A boundary voxel goes to the neighbouring region whose histogram explains it and its neighbours best, against the pull
of the labels round it. The histograms hold the noise, so in a noisy image that pull counts for more by itself.
"""

from functools import partial
from itertools import product

import numpy as np

from ..arrays.blocks import BLOCK, in_parallel, look_up, spans
from ..image.binning import Bins
from ..information.tables import dense, joint_counts
from ..progress import Progress

# What the vote of a neighbour that shares a face is worth, as log odds.
_VOTE = 0.4
# The weight of a face neighbour's intensity, against 1 for the voxel's own.
_NEIGHBOUR_SHARE = 0.25
# The most log odds that a neighbour's intensity can give, so that in a clean image the voxel's own decides.
_BORROWED = 2.0
# The share of a region that is expected to be unlike it, which bounds the odds that one voxel can give.
_STRAYS = 0.002
# A region keeps at least this share of its voxels, so that none is lost.
_KEPT = 0.25
# A voxel whose own intensity and face neighbours give these log odds for staying is not looked at further.
_SETTLED = 1.2
_SPAN = 2 * BLOCK
_CHECKERS = np.tile([True, False], _SPAN // 2 + 1)


def refine_regions(
    raw: np.ndarray, groups: np.ndarray, bins: Bins, weights: np.ndarray, rounds: int, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Moves the boundaries between groups of regions, by up to two voxels in a round.

    `raw` holds regions from 1 and `groups` the group of each, with 0 in both for what is not included. `weights` are
    the neighbours' by axis. Returns the new regions, and for each its shade: the mean bin of its group.
    """
    front = _Front(raw, groups, bins, weights)
    for done in range(rounds):
        if not front.advance(progress.part(done / rounds, (done + 1) / rounds)):
            break
    return front.labels(), front.shades()[groups]


class _Front:
    """The labels, flat and with a margin, and the voxels that may want to change."""

    def __init__(self, raw: np.ndarray, groups: np.ndarray, bins: Bins, weights: np.ndarray) -> None:
        # Odd sides make odd and even indices a checkerboard, whose two colours take turns.
        margins = [(1, 2 - side % 2) if side > 1 else (0, 0) for side in raw.shape]
        regions = np.pad(raw, margins)
        self._regions, labels = regions.reshape(-1), look_up(groups, regions)
        self._shape = labels.shape
        self._inner = tuple(slice(low, low + side) for (low, _), side in zip(margins, raw.shape, strict=True))
        self._labels, self._codes = labels.reshape(-1), np.pad(bins.codes, margins).reshape(-1)

        strides = np.array([labels.shape[1] * labels.shape[2], labels.shape[2], 1])
        offsets = np.array(list(product(*((-1, 0, 1) if weight > 0 else (0,) for weight in weights))))
        order = np.abs(offsets).sum(axis=1)
        offsets = np.concatenate([offsets[order == 1], offsets[order == 2]])
        self._faces = np.count_nonzero(order == 1)
        self._steps = offsets @ strides
        self._weights = (1 / (offsets**2 @ (1 / np.maximum(weights, 1e-12)))).astype(np.float32)

        self._table = np.pad(
            dense(joint_counts(labels, self._codes, (int(groups.max()) + 1, bins.count))), ((0, 0), (0, 1))
        )
        self._table[0] = 0
        self._fewest = np.ceil(_KEPT * self._table.sum(axis=1))
        self._waiting = np.zeros(len(self._labels), bool)
        for step in self._steps[: self._faces][self._steps[: self._faces] > 0]:
            differ = self._labels[step:] != self._labels[:-step]
            self._waiting[step:] |= differ
            self._waiting[:-step] |= differ

    def labels(self) -> np.ndarray:
        return np.ascontiguousarray(self._regions.reshape(self._shape)[self._inner])

    def shades(self) -> np.ndarray:
        return self._table @ np.arange(self._table.shape[1]) / np.maximum(self._table.sum(axis=1), 1)

    def advance(self, progress: Progress) -> bool:
        """Visits each waiting voxel once, and says whether enough moved to go on."""
        sizes = self._table.sum(axis=1, keepdims=True)
        overall = self._table.sum(axis=0) / sizes.sum()
        shares = (1 - _STRAYS) * (self._table + overall) / (sizes + 1) + _STRAYS * overall
        fitness = np.log(shares + (overall == 0)).astype(np.float32).reshape(-1)
        moved = 0
        for colour in (0, 1):
            part = progress.part(colour / 2, (colour + 1) / 2)
            moves = list(in_parallel(partial(self._proposals, colour, fitness), spans(len(self._labels), _SPAN), part))
            moved += self._move(*(np.concatenate(each) for each in zip(*moves, strict=True)))
        return moved > sizes.sum() / 5000

    def _proposals(self, colour: int, fitness: np.ndarray, block: slice) -> tuple[np.ndarray, np.ndarray]:
        """The waiting voxels of a block that are better off in another region, and that region."""
        waiting = self._waiting[block]
        voxels = np.flatnonzero(waiting & _CHECKERS[colour : colour + len(waiting)]) + block.start
        self._waiting[voxels] = False
        own = self._labels.take(voxels)
        beside = self._around(self._labels, voxels, self._steps[: self._faces])

        # The rival is the region on most faces, and among equals the last.
        support = sum((beside == each).view(np.uint8) for each in beside) * ((beside != own) & (beside > 0))
        rank = support.astype(f"u{2 * own.itemsize}") << 8 * own.itemsize | beside
        rank = rank.max(axis=0)
        rival = rank.astype(own.dtype)
        width = self._table.shape[1]
        rows = np.multiply([rival, own], width, dtype=np.intp)

        def votes(around: np.ndarray, weights: np.ndarray) -> np.ndarray:
            cast = (around == rival).view(np.int8) - (around == own).view(np.int8)
            return np.einsum("n,nv->v", _VOTE * weights, cast.astype(np.float32))

        def evidence(code: np.ndarray) -> np.ndarray:
            for_rival, for_own = fitness.take(rows + code, mode="clip")
            return for_rival - for_own

        odds = votes(beside, self._weights[: self._faces]) + evidence(self._codes.take(voxels))
        unsure = np.flatnonzero((odds > -_SETTLED) & (rank > rival) & (own > 0))
        voxels, own, rival, beside, rows, odds = (
            each.take(unsure, -1) for each in (voxels, own, rival, beside, rows, odds)
        )
        odds += votes(self._around(self._labels, voxels, self._steps[self._faces :]), self._weights[self._faces :])
        codes = self._around(self._codes, voxels, self._steps[: self._faces])
        for code, label, weight in zip(codes, beside, self._weights, strict=False):
            odds += evidence(code).clip(-_BORROWED, _BORROWED) * (label > 0) * (_NEIGHBOUR_SHARE * weight)
        moving = np.flatnonzero(odds > 0)
        return voxels.take(moving), rival.take(moving)

    @staticmethod
    def _around(flat: np.ndarray, voxels: np.ndarray, steps: np.ndarray) -> np.ndarray:
        found = np.empty((len(steps), len(voxels)), flat.dtype)
        reach = np.abs(steps).max(initial=0)
        shifted = voxels - reach
        for row, step in zip(found, steps, strict=True):
            flat[reach + step :].take(shifted, out=row, mode="clip")
        return found

    def _move(self, voxels: np.ndarray, regions: np.ndarray) -> int:
        own = self._labels[voxels]
        allowed = (self._table.sum(axis=1) - np.bincount(own, minlength=len(self._table)) >= self._fewest)[own]
        voxels, regions, own = voxels[allowed], regions[allowed], own[allowed]
        codes, cells = self._codes[voxels], self._table.reshape(-1)
        np.add.at(cells, regions.astype(np.intp) * self._table.shape[1] + codes, 1)
        np.add.at(cells, own.astype(np.intp) * self._table.shape[1] + codes, -1)
        side = (self._around(self._labels, voxels, self._steps[: self._faces]) == regions).argmax(axis=0)
        self._labels[voxels], self._regions[voxels] = regions, self._regions[voxels + self._steps[side]]
        for step in self._steps[: self._faces]:
            self._waiting[voxels + step] = True
        return len(voxels)
