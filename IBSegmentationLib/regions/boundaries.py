"""Moving the boundaries of regions from the faces of boxes onto the anatomy.

A boundary voxel goes to the neighbouring region whose histogram explains it and its neighbours best, against the pull
of the labels round it. The histograms hold the noise, so in a noisy image that pull counts for more by itself.
"""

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


def refine_regions(
    raw: np.ndarray, groups: np.ndarray, bins: Bins, weights: np.ndarray, rounds: int, progress: Progress
) -> np.ndarray:
    """Moves the boundaries between groups of regions, by up to two voxels in a round.

    `raw` holds regions from 1 and `groups` the group of each, with 0 in both for what is not included. `weights` are
    the neighbours' by axis.
    """
    front = _Front(raw, groups, bins, weights)
    for done in range(rounds):
        if not front.advance(progress.part(done / rounds, (done + 1) / rounds)):
            break
    return front.labels()


class _Front:
    """The labels, flat and with a margin, and the voxels that may want to change."""

    def __init__(self, raw: np.ndarray, groups: np.ndarray, bins: Bins, weights: np.ndarray) -> None:
        # Odd sides make odd and even indices a checkerboard, whose two colours take turns.
        margins = [(1, 2 - side % 2) if side > 1 else (0, 0) for side in raw.shape]
        self._regions = np.pad(raw, margins).reshape(-1)
        labels = np.pad(look_up(groups, raw), margins)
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

    def advance(self, progress: Progress) -> bool:
        """Visits each waiting voxel once, and says whether enough moved to go on."""
        sizes = self._table.sum(axis=1, keepdims=True)
        overall = self._table.sum(axis=0) / sizes.sum()
        shares = (1 - _STRAYS) * (self._table + overall) / (sizes + 1) + _STRAYS * overall
        fitness = np.log(shares + (overall == 0)).astype(np.float32).reshape(-1)
        moved = 0
        for colour in (0, 1):
            blocks = [slice(span.start + colour, span.stop, 2) for span in spans(len(self._labels), 4 * BLOCK)]
            part = progress.part(colour / 2, (colour + 1) / 2)
            moves = list(in_parallel(lambda block: self._proposals(block, fitness), blocks, part))
            moved += self._move(*(np.concatenate(each) for each in zip(*moves, strict=True)))
        return moved > sizes.sum() / 5000

    def _proposals(self, block: slice, fitness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The waiting voxels of a block that are better off in another region, and that region."""
        voxels = block.start + 2 * np.flatnonzero(self._waiting[block] & (self._labels[block] > 0))
        self._waiting[block] = False
        own = self._labels.take(voxels)
        beside = self._around(self._labels, voxels, self._steps[: self._faces])

        # The rival is the region on most faces; among equals, one picked by the voxel's place.
        others = (beside != own) & (beside > 0)
        support = sum((beside == each).view(np.uint8) for each in beside) * others
        rival, most = own.copy(), np.zeros(len(own), np.uint8)
        for label, faces in zip(beside, support, strict=True):
            np.copyto(rival, label, where=faces > most)
            np.maximum(most, faces, out=most)
        contested = np.flatnonzero(most)
        voxels, own, rival, beside = voxels[contested], own[contested], rival[contested], beside[:, contested]

        around = np.concatenate([beside, self._around(self._labels, voxels, self._steps[self._faces :])])
        votes = (around == rival).view(np.int8) - (around == own).view(np.int8)
        odds = np.einsum("n,nv->v", _VOTE * self._weights, votes.astype(np.float32))
        rows = np.array([rival, own], np.intp) * self._table.shape[1]

        def evidence(code: np.ndarray) -> np.ndarray:
            for_rival, for_own = fitness.take(rows + code, mode="clip")
            return for_rival - for_own

        odds += evidence(self._codes.take(voxels))
        codes = self._around(self._codes, voxels, self._steps[: self._faces])
        for code, label, weight in zip(codes, beside, self._weights, strict=False):
            odds += np.clip(evidence(code), -_BORROWED, _BORROWED) * (label > 0) * (_NEIGHBOUR_SHARE * weight)
        return voxels[odds > 0], rival[odds > 0]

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
