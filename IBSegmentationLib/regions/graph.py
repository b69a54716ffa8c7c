"""Which boxes may merge. An edge list is a pair of arrays, with the lower box number of each edge in the first."""

import numpy as np
from scipy import sparse

from ..arrays.blocks import BLOCK, distinct, firsts, in_parallel, spans
from ..arrays.runs import Runs, components
from ..information.tables import Table, dense
from ..progress import Progress

Edges = tuple[np.ndarray, np.ndarray]
# Edges, and the area of the boundary that each stands for.
Contacts = tuple[np.ndarray, np.ndarray, np.ndarray]

# A separate piece of the mask is an island when it has less than this share of the largest piece's voxels.
_ISLAND_SHARE = 0.05
_HOSTS = 1024
# The area that pieces which do not touch are said to share.
_NO_AREA = 1e-12


def adjacent(boxes: np.ndarray, count: int, progress: Progress) -> Edges:
    """The boxes whose included voxels share a face. The value `count` in `boxes` marks the excluded ones."""

    def pairs_in(layers: slice) -> np.ndarray:
        slab = boxes[layers.start : layers.stop + 1]
        runs = Runs(slab)
        within_row = np.flatnonzero(runs.starts % slab.shape[2])
        found = []
        for run, beside in [(within_row, runs.starts[within_row] - 1), *runs.beside(np.arange(len(runs.starts)))]:
            own, other = runs.values[run], slab.take(beside)
            differ = np.flatnonzero(own != other)
            found.append(_packed(own[differ], other[differ], count + 1))
        return distinct(np.concatenate(found))

    slabs = spans(len(boxes), max(4 * BLOCK // boxes[0].size, 8))
    first, second = _unpacked(np.concatenate(list(in_parallel(pairs_in, slabs, progress))), count + 1)
    return first[second < count], second[second < count]


def simplified(first: np.ndarray, second: np.ndarray, count: int) -> Edges:
    """Without loops and repeats."""
    return _unpacked(_packed(first[first != second], second[first != second], count), count)


def pooled(first: np.ndarray, second: np.ndarray, areas: np.ndarray, count: int) -> Contacts:
    """Without loops, and with repeats added up. `areas` may have several rows, of anything that adds up as they do."""
    apart = (first != second).nonzero()[0]
    packed = (np.minimum(first, second).astype(np.int64, copy=False) * count + np.maximum(first, second)).take(apart)
    shift = len(first).bit_length()
    if 2 * count.bit_length() + shift < 64:
        # Sorting values is several times quicker than sorting by them.
        keys = packed << shift | apart
        keys.sort()
        packed, order = keys >> shift, keys & (1 << shift) - 1
    else:
        order = np.argsort(packed, kind="stable")
        packed, order = packed[order], apart[order]
    starts = firsts(packed)
    packed = packed.take(starts)
    lower = packed // count
    return lower, packed - lower * count, np.add.reduceat(areas.take(order, -1), starts, -1)


def _packed(first: np.ndarray, second: np.ndarray, count: int) -> np.ndarray:
    dtype = np.uint32 if count < 2**16 else np.int64
    return np.minimum(first, second).astype(dtype) * dtype(count) + np.maximum(first, second).astype(dtype)


def _unpacked(packed: np.ndarray, count: int) -> Edges:
    first, second = np.divmod(distinct(packed), packed.dtype.type(count))
    return first.astype(np.int32), second.astype(np.int32)


def connect_pieces(table: Table, contacts: Contacts) -> tuple[np.ndarray, Contacts]:
    """Ties each box outside the mask's largest piece to the large box in it that is most like it.

    Islands are joined to that box outright, so that they never use up the count. Boxes of larger pieces only become
    its neighbours. Returns each box's new number, and the contacts between those.
    """
    count, sizes = table.shape[0], table.sum(axis=1)
    piece = components(*contacts[:2], count)
    piece_sizes = np.bincount(piece, sizes)
    apart = np.flatnonzero(piece != piece_sizes.argmax())
    if len(apart) == 0:
        return np.arange(count), contacts
    mainland = np.flatnonzero(piece == piece_sizes.argmax())
    hosts = mainland[np.argsort(-sizes[mainland], kind="stable")[:_HOSTS]]
    host = hosts[_likeliest(sparse.csr_array(table[apart]), dense(table[hosts]))]

    is_island = piece_sizes[piece[apart]] < _ISLAND_SHARE * piece_sizes.max()
    joined = np.arange(count)
    joined[apart[is_island]] = host[is_island]
    number = np.unique(joined, return_inverse=True)[1]
    # An island's own edges would tie its hosts to each other, though they do not touch.
    real = joined[contacts[0]] == contacts[0]
    ties = apart, host, np.full(len(apart), _NO_AREA)
    first, second, areas = (np.append(each[real], more) for each, more in zip(contacts, ties, strict=True))
    return number, pooled(number[first], number[second], areas, count)


def _likeliest(guests: Table, hosts: np.ndarray) -> np.ndarray:
    """For each guest histogram, the host's that explains it best. Nearby bins count a little, to break ties."""
    codes = np.arange(hosts.shape[1])
    nearness = 1 / (1 + np.abs(codes[:, np.newaxis] - codes)) ** 2
    shares = hosts / (hosts.sum(axis=1, keepdims=True) + 1)
    log_shares = np.log(shares + 0.05 * (sparse.csr_array(shares) @ nearness)).T
    return np.concatenate([(guests[span] @ log_shares).argmax(axis=1) for span in spans(guests.shape[0], 1024)])
